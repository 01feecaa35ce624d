"""One procedure's C, with the compiler and the flags that will build it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from schedc.backend.library import Unit
from schedc.ir.node import LoopMode
from schedc.ir.nodes import For, Proc
from schedc.ir.traverse import reachable_procs, walk_stmts
from schedc.runtime.building import build
from schedc.runtime.signature import Signature
from schedc.runtime.targets import Target
from schedc.runtime.tools import chosen_compiler, find_compiler
from schedc.runtime.words import WordLayout


def shipped_source(name: str) -> str:
    return files("schedc.runtime").joinpath(name).read_text(encoding="utf-8")


class Program:
    """What a `Runner` is given.

    `source` ends with `schedc_entry(words)`. `signature.bind(args, kwargs)` checks a call, and
    `layout.pack` makes the words from what that gives.
    """

    def __init__(self, proc: Proc, unit: Unit, target: Target, cc: str | None, opt: str) -> None:
        self.proc = proc
        self.unit = unit
        self.target = target
        self.description = f"`{proc.name}` for target `{target.name}`"
        self.signature = Signature.of(proc)
        self.layout = WordLayout(proc, unit)
        self.source = unit.source + self.layout.entry_source()
        self.suffix = target.dialect.suffix
        self.compiler = (
            chosen_compiler(cc, target.compilers)
            if cc
            else find_compiler(target.compilers, f"target `{target.name}`")
        )
        self.flags = (
            opt,
            *target.flags,
            *target.exact_math_flags,
            *(target.thread_flags if _has_parallel_loop(proc) else ()),
            *(("-Werror=implicit-function-declaration",) if self.suffix == ".c" else ()),
        )

    def build(self, sources: Mapping[str, str], flags: Sequence[str], suffix: str) -> Path:
        """Compile sources, named without their suffix, into one cached file."""
        named = {stem + self.suffix: text for stem, text in sources.items()}
        return build(self.compiler, [*self.flags, *flags], named, suffix, self.description)


def _has_parallel_loop(proc: Proc) -> bool:
    return any(
        isinstance(s, For) and s.mode is LoopMode.PAR
        for callee in reachable_procs([proc])
        if callee.instr is None
        for s in walk_stmts(callee.body)
    )
