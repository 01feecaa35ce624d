"""The one allocator of C names."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from schedc.ir.node import LoopMode
from schedc.ir.nodes import For, Proc
from schedc.ir.traverse import reachable_procs, walk_stmts

CONTEXT = "ctxt"

KEYWORDS = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using
    virtual void volatile wchar_t while xor xor_eq
    """.split()  # noqa: SIM905
)

# The implementation's prefixes, the x86 intrinsics' and our own: no suffix can make these safe.
_RESERVED_PREFIX = re.compile(r"_[_A-Z]|_mm\d*_|schedc_|SCHEDC_|EXO_|\d|$")


class _SystemNames(NamedTuple):
    variables: frozenset[str]  # what nothing may be called
    functions: frozenset[str]  # those of the C library's usual headers
    file_level: frozenset[str]  # both of those
    openmp: frozenset[str]  # what its runtimes define or call


@cache
def _system_names() -> _SystemNames:
    with open(os.path.join(os.path.dirname(__file__), "libc_names.txt"), encoding="utf-8") as file:
        text = file.read()
    _, macros_and_types, functions, linked = (frozenset(p.split()) for p in text.split("\n\n"))
    variables = macros_and_types | KEYWORDS
    return _SystemNames(variables, functions, variables | functions, linked)


def runtime_names(procs: Iterable[Proc]) -> frozenset[str]:
    """The symbols that the procedures rely on and do not name, and that an export would replace."""
    stmts = (s for proc in reachable_procs(procs) for s in walk_stmts(proc.body))
    has_threads = any(isinstance(s, For) and s.mode is LoopMode.PAR for s in stmts)
    return _system_names().openmp if has_threads else frozenset()


def is_library_function(name: str) -> bool:
    return name in _system_names().functions


def _ascii_letter(char: str) -> str:
    if char.isascii():
        return char if char.isalnum() else "_"
    match unicodedata.name(char, "").split():
        case ["GREEK" | "LATIN", case, "LETTER", letter, *_] if letter.isalpha():
            letter = {"SHARP": "SS", "LAMDA": "LAMBDA"}.get(letter, letter)
            return letter.lower() if case == "SMALL" else letter.title()
    return f"u{ord(char):04x}"


def _unprefixed(name: str) -> str:
    return f"v_{name.lstrip('_')}" if _RESERVED_PREFIX.match(name) else name


def exported_name(name: str, taken: Collection[str] = ()) -> str:
    """A procedure's name in C. It is the Python name unless the system or `taken` has it."""
    name = _unprefixed(re.sub(r"\W", "_", name))
    while name in _system_names().file_level or name in taken or name == CONTEXT:
        name += "_"
    return name


class Names:
    """Hands out names that hide nothing in scope, and nothing in `taken`."""

    def __init__(self, taken: Iterable[str] = (), *, file_level: bool = False) -> None:
        system = _system_names()
        self._forbidden = system.file_level if file_level else system.variables
        self._given: set[str] = set()
        self._last_suffix = dict.fromkeys((CONTEXT, *taken), 0)  # for each name in scope
        self._undo: list[tuple[str, int | None]] = []

    def declare(self, wish: str) -> str:
        if not (wish.isascii() and wish.isidentifier()):
            wish = "".join(map(_ascii_letter, wish))
        name = wish = _unprefixed(wish)
        suffix = self._last_suffix.get(wish, 0)
        while name in self._last_suffix or name in self._forbidden:
            suffix += 1
            name = _unprefixed(f"{wish.rstrip('_')}_{suffix}")
        self._given.add(name)
        self._record(name, 0)
        self._record(wish, suffix)
        return name

    def reserve(self, words: set[str]) -> set[str]:
        """Keep these from variables until the scope ends. The result is those already given."""
        in_scope = words & self._last_suffix.keys()
        for word in words - in_scope:
            self._record(word, 0)
        return in_scope & self._given

    def _record(self, name: str, suffix: int) -> None:
        self._undo.append((name, self._last_suffix.get(name)))
        self._last_suffix[name] = suffix

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Names declared within it are free again afterwards."""
        mark = len(self._undo)
        yield
        while len(self._undo) > mark:
            name, suffix = self._undo.pop()
            if suffix is None:
                del self._last_suffix[name]
            else:
                self._last_suffix[name] = suffix
