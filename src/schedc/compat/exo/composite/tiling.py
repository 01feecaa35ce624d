"""Tiling nests whose sizes need not be multiples of the tile."""

from __future__ import annotations

from collections.abc import Sequence

from schedc import Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import Cursor, ForCursor, IfCursor
from schedc.compat.exo.composite.fissioning import isolate, lift_own_allocs, split_after
from schedc.compat.exo.composite.wrappers import divide_loop_
from schedc.errors import SchedcValueError
from schedc.stdlib.arguments import expect, expect_count, library_op, loop_in
from schedc.stdlib.ranges import divides
from schedc.stdlib.traversal import inner_stmts, substance, uses_variable

__all__ = ["tile_loops", "tile_loops_bottom_up"]


@library_op
def tile_loops(
    proc: Procedure, loop_tile_pairs: Sequence[tuple[Cursor | str, int]], perfect: bool = False
) -> tuple[Procedure, list[ForCursor]]:
    """Divide each `(loop, size)`, outermost first, and sink the inner loops, which it also gives.

    Tails are cut off where there may be any; `perfect` refuses them. If loops were sunk, the result
    is simplified.
    """
    expect(perfect, bool, "True or False for `perfect`")
    if not all(isinstance(pair, Sequence) and len(pair) == 2 for pair in loop_tile_pairs):
        raise SchedcValueError(f"expected pairs of a loop and a size, not {loop_tile_pairs!r}")
    inners: list[ForCursor] = []
    for loop, size in [(loop_in(proc, loop), size) for loop, size in loop_tile_pairs]:
        expect_count(size, "size")
        tail = "perfect" if perfect or divides(size, proc.forward(loop)) else "cut"
        proc, (outer, inner, _) = divide_loop_(proc, loop, size, tail, True)
        for _ in range(len(inners)):
            proc = isolate(lift_own_allocs(proc, proc.forward(outer).parent()), outer)
            crossed = proc.forward(outer).parent()
            # A split makes a new loop of its second part, and that may be the part that sinks.
            if isinstance(crossed, ForCursor):
                inners = [crossed if old.name() == crossed.name() else old for old in inners]
            proc = primitives.lift_scope(proc, outer)
        inners.append(inner)
    proc = primitives.simplify(proc) if len(inners) > 1 else proc
    return proc, [proc.forward(inner) for inner in inners]


@library_op
def tile_loops_bottom_up(
    proc: Procedure, loop: Cursor | str, tiles: Sequence[int | None]
) -> Procedure:
    """Tile a perfect nest from the inside, each tail under an if. None leaves a level whole."""
    nest = [loop_in(proc, loop)]
    while len(nest) < len(tiles):
        body = substance(nest[-1].body())
        if len(body) != 1 or not isinstance(body[0], ForCursor):
            raise SchedulingError(
                f"loop `{nest[-1].name()}` does not hold just one loop", at=nest[-1].span()
            )
        nest.append(body[0])
    sunk: set[str] = set()
    for level, size in reversed(list(zip(nest, tiles))):
        parts = [level]
        if size is not None:
            proc, (_, inner, tail) = divide_loop_(proc, level, size, "cut_and_guard", rc=True)
            parts = [inner, tail.body()[0]]
        for part in parts:
            proc = _sink(proc, part, sunk)
        sunk.add(parts[0].name())
    return proc


def _sink(proc: Procedure, loop: Cursor, sunk: set[str]) -> Procedure:
    """Move the loop inside all the loops and ifs in it, down to the loops that are named."""
    loop = loop_in(proc, loop)
    body = substance(loop.body())
    if not all(_can_rise(s, loop, sunk) for s in body):
        return proc
    for scope in body:
        proc = primitives.lift_scope(split_after(proc, scope), scope)
        proc = _sink(proc, substance(inner_stmts(proc.forward(scope)))[0], sunk)
    return proc


def _can_rise(stmt: Cursor, loop: ForCursor, sunk: set[str]) -> bool:
    if isinstance(stmt, ForCursor):
        return stmt.name() not in sunk and bool(substance(stmt.body()))
    if not isinstance(stmt, IfCursor) or stmt.orelse() or not substance(stmt.body()):
        return False
    return not uses_variable(stmt.cond(), loop)
