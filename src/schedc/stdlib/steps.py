"""Small steps that many schedules take. Most also give cursors to what they made."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple, cast

from schedc import Index, Memory, Procedure, Window
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    AllocCursor,
    BlockCursor,
    Cursor,
    ExprCursor,
    ForCursor,
    InvalidCursor,
    ReadCursor,
    StmtCursor,
)
from schedc.stdlib.ranges import divides
from schedc.stdlib.traversal import (
    Access,
    Surroundings,
    accesses,
    exprs_in,
    loops_around,
    position,
    stmts_in,
    uses_variable,
    walk_stmts,
)


class Packed(NamedTuple):
    """A copy that was not needed is an invalid cursor."""

    alloc: AllocCursor
    load: Cursor
    block: BlockCursor
    store: Cursor


def divided(
    proc: Procedure, loop: ForCursor, factor: int, names: Sequence[str] = (), tail: str = "cut"
) -> tuple[Procedure, ForCursor, Any]:
    """`divide_loop`, with no tail if none is needed. By default `i` becomes `io` and `ii`.

    Gives the outer loop, and what follows it for the trips left over, if anything does.
    """
    is_exact = divides(factor, proc.forward(loop))
    names = list(names) or [f"{loop.name()}o", f"{loop.name()}i"]
    proc = primitives.divide_loop(proc, loop, factor, names, tail=tail, perfect=is_exact)
    outer = proc.forward(loop)
    return proc, outer, None if is_exact or tail == "guard" else outer.next()


def cut_out(
    proc: Procedure, loop: ForCursor, start: Index, end: Index
) -> tuple[Procedure, ForCursor]:
    """Give the trips from `start` up to `end` a loop of their own. No empty end is cut off."""
    if not loop.proves(end == loop.hi()):
        proc = primitives.cut_loop(proc, loop, end)
    if loop.proves(start == loop.lo()):
        return proc, proc.forward(loop)
    proc = primitives.cut_loop(proc, loop, start)
    return proc, cast(ForCursor, proc.forward(loop).next())


def bound(proc: Procedure, exprs: Sequence[ExprCursor], name: str) -> tuple[Procedure, Any]:
    """`bind_expr`. Gives the new assignment, whose allocation is just before it."""
    proc = primitives.bind_expr(proc, list(exprs), name)
    alloc = next(exprs_in(proc.forward(exprs[0]), ReadCursor)).buffer()
    return proc, cast(AllocCursor, alloc).next()


def staged(
    proc: Procedure,
    code: StmtCursor | BlockCursor,
    window: Window | str,
    name: str,
    accum: bool = False,
    new_iters: list[str] | None = None,
) -> tuple[Procedure, Packed]:
    """`stage_mem`. Gives the new buffer, the copies to it and from it, and the code between."""
    old = proc.forward(code).as_block()
    proc = primitives.stage_mem(proc, old, window, name, accum, new_iters)
    made = Surroundings(old).block(proc)
    start = position(proc.forward(old[0])) - position(made[0])
    end = start + len(old)
    load = made[start - 1] if start > 1 else InvalidCursor()
    store = made[-1] if end < len(made) else InvalidCursor()
    return proc, Packed(made[0], load, made[start:end], store)


def moved_down_to(proc: Procedure, stmt: StmtCursor, later: StmtCursor) -> Procedure:
    """Move a statement past those that follow it, until `later` is next."""
    while proc.forward(stmt).next() != proc.forward(later):
        proc = primitives.reorder_stmts(proc, proc.forward(stmt).expand(0, 1))
    return proc


def moved_up_to(proc: Procedure, stmt: StmtCursor, earlier: StmtCursor) -> Procedure:
    """Move a statement before `earlier`, if it comes after that."""
    while position(proc.forward(stmt)) > position(proc.forward(earlier)):
        proc = primitives.reorder_stmts(proc, proc.forward(stmt).expand(1, 0))
    return proc


def with_separate_registers(
    proc: Procedure, place: Surroundings, is_single: Callable[[type[Memory]], bool]
) -> Procedure:
    """Where C has no arrays of a memory's registers, give each register a buffer of its own.

    The loops that pick among them are written out.
    """

    def picks(proc: Procedure) -> list[tuple[Access, ExprCursor]]:
        """Each use of such an array, with each index that chooses a register."""
        block = place.block(proc)
        allocs = {s for s in stmts_in(block, AllocCursor) if is_single(s.mem())}
        uses = (use for use in accesses(block) if use.buffer() in allocs)
        return [(use, i) for use in uses for i in _leading_points(use)]

    picking = {s for use, i in picks(proc) for s in loops_around(use) if uses_variable(i, s)}
    for loop in walk_stmts(place.block(proc), node_first=False):
        if loop in picking:
            proc = primitives.unroll_loop(proc, loop)
    proc = primitives.tidy(proc, place.block(proc), keep_loops=True)
    while arrays := dict.fromkeys(use.buffer() for use, _ in picks(proc)):
        for alloc in arrays:
            proc = primitives.unroll_buffer(proc, alloc, 0)
    return proc


def _leading_points(use: Access) -> list[Any]:
    """Its indices up to the first range. The last is always within a register."""
    indices: list[Any] = list(use.idx())
    return list(takewhile(lambda index: not isinstance(index, tuple), indices[:-1]))
