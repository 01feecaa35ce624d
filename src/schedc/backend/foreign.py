"""The C that instructions, memories and externs bring with them, and the names that it uses."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from types import CodeType

from schedc.backend.ctext import identifiers
from schedc.backend.scalar import c_type
from schedc.ir.extern import extern_precision
from schedc.ir.memory import MemoryClass
from schedc.ir.nodes import Alloc, Call, ExternCall, Proc
from schedc.ir.traverse import exprs_in, walk_stmts

_CALLED_OR_TYPE = re.compile(r"\b[A-Za-z_]\w*(?=\()|\b[A-Za-z_]\w*_t\b")
_MACRO = re.compile(r"#\s*define\s+(\w+)")


class ForeignCode:
    """What a settled procedure's own statements bring. Its callees bring their own."""

    def __init__(self, proc: Proc) -> None:
        stmts = list(walk_stmts(proc.body))
        callees = dict.fromkeys(s.callee for s in stmts if isinstance(s, Call))
        instrs = {callee: callee.instr for callee in callees if callee.instr}
        memories: dict[MemoryClass, None] = dict.fromkeys(
            [p.mem for holder in (proc, *instrs) for p in holder.params if p.mem]
            + [s.mem for s in stmts if isinstance(s, Alloc)]
        )
        externs = dict.fromkeys(
            (e.function, extern_precision(e.type.concrete))
            for e in exprs_in(proc.body)
            if type(e) is ExternCall
        )
        texts = [memory.global_() for memory in memories]
        texts += [info.c_global for info in instrs.values()]
        texts += [extern.globl(c_type(kind)) for extern, kind in externs]
        self.globals = [text for text in texts if text and text.strip()]

        self.names: set[str] = set()  # what no variable of the procedure may be called
        for info in instrs.values():
            self.names |= identifiers(" ".join(t for t, _ in info.pieces()))
        kinds: list[type] = [*memories, *(type(extern) for extern, _ in externs)]
        self.names.update(*map(_names_in_methods, kinds))
        self.names.update(extern.name() for extern, _ in externs)
        for text in self.globals:
            self.names.update(_CALLED_OR_TYPE.findall(text))
        # What no variable in the whole file may be called.
        self.macros = {name for text in self.globals for name in _MACRO.findall(text)}
        self.names |= self.macros


@lru_cache(maxsize=64)
def _names_in_methods(kind: type) -> frozenset[str]:
    """The C functions and types that a memory or an extern may spell.

    Its text cannot be had before the names are chosen, since it is given them and may keep state.
    So this looks at the string constants of its methods.
    """
    methods = [getattr(m, "__func__", m) for base in kind.__mro__ for m in vars(base).values()]
    constants = [getattr(method, "__code__", None) for method in methods]
    names: set[str] = set()
    while constants:
        match constants.pop():
            case CodeType() as code:
                constants += code.co_consts
            case str(text):
                names.update(_CALLED_OR_TYPE.findall(text))
    return frozenset(names)


def merged_globals(texts: Iterable[str]) -> list[str]:
    """Each text once, in order. Texts that only include headers are merged line by line."""
    parts: dict[str, None] = {}
    for text in texts:
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        only_includes = all(line.startswith("#include") for line in lines)
        parts.update(dict.fromkeys(lines if only_includes else [text.strip()]))
    return list(parts)
