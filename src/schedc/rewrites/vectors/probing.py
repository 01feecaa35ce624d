"""Copies of a loop's body that only find out which way its tests go."""

from __future__ import annotations

from collections.abc import Iterable

from schedc.analysis.flow import require_set
from schedc.errors import SchedulingError
from schedc.ir import build
from schedc.ir.binding import clone, stmt_symbols
from schedc.ir.hints import is_noop, is_pass, solid
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import Alloc, Assign, Expr, For, If, Proc, Read, Reduce, Stmt
from schedc.ir.paths import walk_paths
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, blocks, exprs_in, map_stmts, parts_of, walk_stmts


def scalar(name: Sym, kind: Scalar) -> Read:
    return Read(name, (), kind)


def declared_in(block: Iterable[Stmt]) -> set[Sym]:
    return {s.name for s in walk_stmts(block) if isinstance(s, Alloc | For)}


def is_zero(count: Read) -> Expr:
    return build.op("==", count, build.literal(0))


def cleared(count: Read) -> Stmt:
    return Assign(count, build.literal(0))


def sliced(block: Block, result: Sym, private: set[Sym]) -> Block:
    """What goes into `result`. The only other writes left are to the `private` buffers it needs."""
    needed = {result}

    def kept(s: Stmt) -> Block:
        if is_noop(s):
            return () if is_pass(s) or stmt_symbols(s) & private else (s,)
        if isinstance(s, For | If):
            return (s,) if any(solid(inner) for _, inner in blocks(s)) else ()
        if isinstance(s, Assign | Reduce):
            return (s,) if s.target.name in needed else ()
        return (s,) if isinstance(s, Alloc) and s.name in needed else ()

    while True:
        part = map_stmts(block, kept)
        read = {e.name for e in exprs_in(part) if isinstance(e, Read)} & private
        if read <= needed:
            return part
        needed |= read


def loop_like(loop: For, body: Iterable[Stmt]) -> Stmt:
    """A new loop over the same range."""
    return clone([For(loop.name, loop.lo, loop.hi, build.or_pass(body), loop.mode, loop.span)])[0]


def require_sequential(loop: For) -> None:
    if loop.mode is not LoopMode.SEQ:
        raise SchedulingError(f"loop `{loop.name}` is not a `seq` loop", at=loop)


def require_reads_set(proc: Proc, stmts: Iterable[Stmt]) -> None:
    """These statements now run where they might not have, and must not meet an unset value."""
    tags = {s.tag for s in stmts if not is_noop(s)}
    for path, s in walk_paths(proc):
        if s.tag in tags:
            names = {e.name for e in parts_of(s.operands) if isinstance(e, Read)}
            require_set(proc, path, names, lambda read: read.stmts[-1].tag in tags)
