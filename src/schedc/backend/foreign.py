"""The C that instructions, memories and externs bring with them, and the names that it uses."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from inspect import getclosurevars
from types import CodeType, FunctionType

from schedc.backend.ctext import called_names, file_level_names, identifiers, macros
from schedc.backend.frame import Spelling
from schedc.backend.names import KEYWORDS, runtime_names
from schedc.backend.scalar import c_type
from schedc.ir.extern import extern_precision
from schedc.ir.memory import MemoryClass
from schedc.ir.node import InstrInfo
from schedc.ir.nodes import Alloc, Call, ExternCall, Proc
from schedc.ir.traverse import exprs_in, walk_stmts

_WORD = re.compile(r"[^\W\d]\w*")
_CALLED_OR_TYPE = re.compile(r"\b[A-Za-z_]\w*(?=\()|\b[A-Za-z_]\w*_t\b")
_PROSE = re.compile(r"[^;=(\[]*\w \w+ \w[^;=(\[]*")
_MEMBER = re.compile(r"(?:\.|->)\s*([^\W\d]\w*)")
_INCLUDED = re.compile(r'#\s*include\s*"([^"\n]+)"')


class ForeignCode:
    """What the statements of some settled procedures bring, and their dialect.

    globals: the file-level C.
    declared: the names that it, OpenMP or a GPU's headers declare, which no function may have.
    spelled: the names that it may mention within a function, which no variable may have.
    members: the names of structs' members, which no buffer that is a macro may have.
    """

    def __init__(self, procs: Sequence[Proc], dialect: Spelling) -> None:
        body = [s for proc in procs for s in proc.body]
        stmts = list(walk_stmts(body))
        callees = dict.fromkeys(s.callee for s in stmts if isinstance(s, Call))
        instrs = {callee: callee.instr for callee in callees if callee.instr}
        memories: dict[MemoryClass, None] = dict.fromkeys(
            [p.mem for holder in (*procs, *instrs) for p in holder.params if p.mem]
            + [s.mem for s in stmts if isinstance(s, Alloc)]
        )
        externs = dict.fromkeys(
            (e.function, extern_precision(e.type.concrete))
            for e in exprs_in(body)
            if type(e) is ExternCall
        )
        texts = [memory.global_() for memory in memories]
        texts += [info.c_global for info in instrs.values()]
        texts += [extern.globl(c_type(kind)) for extern, kind in externs]
        self.globals = _merged(text for text in texts if text and text.strip())

        templates = " ".join(info.template for info in instrs.values())
        self.members = {"data", "strides", *_MEMBER.findall(" ".join([templates, *self.globals]))}
        self.declared = {*runtime_names(procs), *getattr(dialect, "reserved_names", ())}
        self.spelled: set[str] = set()
        for text in _with_headers([*self.globals, dialect.preamble(), dialect.prelude()]):
            declared, mentioned = _names_of_global(text)
            self.declared |= declared
            self.spelled |= mentioned
        self.spelled.update(self.declared, *map(_names_in_template, instrs.values()))
        own = {extern for extern, _ in externs if not extern.is_stock}
        kinds: list[type] = [*memories, *map(type, own)]
        self.spelled.update(*map(_names_in_class, kinds), *(_words(vars(e).values()) for e in own))
        forms = [form.template for form in dialect.operator_forms.values()]
        if rules := dialect.hardware_loops:
            forms += [re.sub(r"\{\w+\}|\\g<\w+>", " ", form.replacement) for form in rules.forms]
        self.spelled |= identifiers(" ".join([dialect.float_test, *forms]))


def _with_headers(texts: Iterable[str]) -> list[str]:
    """The texts, and the headers that they include by full path, and theirs."""
    found, seen = [(text, "") for text in texts], set[str]()
    for text, folder in found:
        for path in (os.path.join(folder, name) for name in _INCLUDED.findall(text)):
            if os.path.isabs(path) and os.path.realpath(path) not in seen:
                seen.add(os.path.realpath(path))
                # The C compiler will report a header that cannot be read, if the line is live.
                with suppress(OSError), open(path, errors="replace") as header:
                    found.append((header.read(), os.path.dirname(path)))
    return [text for text, _ in found]


@lru_cache(maxsize=256)
def _names_of_global(text: str) -> tuple[set[str], set[str]]:
    """What it declares, and what it calls or its macros mention."""
    defined = macros(text)
    declared = file_level_names(text) | set(defined)
    return declared - KEYWORDS, called_names(text).union(*defined.values())


@lru_cache(maxsize=1024)
def _names_in_template(info: InstrInfo) -> set[str]:
    return identifiers(" ".join(text for text, _ in info.pieces()))


@lru_cache(maxsize=64)
def _names_in_class(kind: type) -> set[str]:
    """The names that a memory or an extern may spell.

    Its text cannot be had before the names are chosen, since it is given them and may keep state.
    So this looks at the strings in its code. Our own classes spell only functions and types.
    """
    names: set[str] = set()
    for base in kind.__mro__[:-1]:
        members = [value for name, value in vars(base).items() if not name.startswith("__")]
        if base.__module__.startswith("schedc."):
            names.update(_CALLED_OR_TYPE.findall(" ".join(_strings(members))))
        else:
            names |= _words(members)
    return names


def _words(values: Iterable[object]) -> set[str]:
    return set(_WORD.findall(" ".join(_strings(values))))


def _strings(values: Iterable[object]) -> Iterator[str]:
    """The strings among these values, in their code and in the helpers that it uses, but prose."""
    pending, functions = list(values), set[FunctionType]()
    while pending:
        match value := pending.pop():
            case str() if not _PROSE.fullmatch(value):
                yield value
            case tuple():
                pending += value
            case CodeType():
                pending += value.co_consts
            case classmethod() | staticmethod():
                pending.append(value.__func__)
            case FunctionType() if value not in functions:
                functions.add(value)
                pending += [c for c in value.__code__.co_consts if c is not value.__doc__]
                with suppress(ValueError):  # it names a variable that is not yet set
                    closure, used, *_ = getclosurevars(value)
                    home = value.__module__
                    outer = [*closure.values(), *used.values()]
                    pending += [v for v in outer if getattr(v, "__module__", home) == home]


def _merged(texts: Iterable[str]) -> list[str]:
    """Each text once, in order. Texts that only include headers are merged line by line."""
    parts: dict[str, None] = {}
    for text in texts:
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        only_includes = all(line.startswith("#include") for line in lines)
        parts.update(dict.fromkeys(lines if only_includes else [text.strip()]))
    return list(parts)
