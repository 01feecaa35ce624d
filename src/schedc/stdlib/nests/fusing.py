"""Running loops in step, and shrinking the buffers between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from schedc import Index, Procedure, Range, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor, ForCursor, IfCursor, StmtCursor
from schedc.authoring.queries import footprint
from schedc.errors import SchedcValueError
from schedc.stdlib.arguments import expect, library_op, loop_in, one_in
from schedc.stdlib.steps import cut_out, moved_down_to
from schedc.stdlib.traversal import Surroundings, position, preceding, users


@library_op
def fuse_loops(
    proc: Procedure, loops: Sequence[ForCursor | str], delays: Sequence[int] | None = None
) -> tuple[Procedure, ForCursor]:
    """Make one loop of several in a row, and give it too. Each runs its trip `i` at `i + delay`.

    The trips that come before all have begun, or after one has ended, stay as loops of their own.
    Statements between the loops move before them.
    """
    expect(loops, list | tuple, "a list of loops")
    found = [loop_in(proc, loop) for loop in loops]
    delays = [0] * len(found) if delays is None else delays
    expect(delays, list | tuple, "a list of delays")
    if not found or len(delays) != len(found):
        raise SchedcValueError("expected at least one loop, and one delay for each")
    if found != [s for s in found[0].expand(0, None) if s in found]:
        raise SchedulingError("the loops must be in one block, and in order", at=found[0].span())
    start, end = common_range(found, delays)
    # What lies between the loops goes first, then their first trips, middles and last trips.
    ranks = {s: 0 for s in preceding(found[-1])[position(found[0]) :] if s not in found}
    steady = []
    for loop, delay in zip(found, delays):
        place = Surroundings(proc.forward(loop))
        proc, middle = cut_out(proc, loop, start - delay, end - delay)
        ranks |= {part: 2 + position(part) - position(middle) for part in place.block(proc)}
        steady.append(middle)
    proc = _sorted(proc, ranks)
    for loop, delay in zip(steady[1:], delays[1:]):
        if delay != delays[0]:
            proc = primitives.shift_loop(proc, loop, start - delays[0])
        proc = primitives.fuse(proc, steady[0], loop)
    proc = primitives.tidy(proc, steady[0], keep_loops=True)
    return proc, proc.forward(steady[0])


def common_range(loops: Sequence[ForCursor], delays: Sequence[int]) -> Range:
    """When all are running. `fuse_loops` must prove that its ends are in order."""
    starts = [loop.lo() + delay for loop, delay in zip(loops, delays)]
    ends = [loop.hi() + delay for loop, delay in zip(loops, delays)]
    return Range(*(loops[0].resolve_index(e) for e in (Index.max(*starts), Index.min(*ends))))


def _sorted(proc: Procedure, ranks: dict[StmtCursor, int]) -> Procedure:
    """Adjacent statements, stably by rank."""
    order = sorted(ranks, key=lambda s: position(proc.forward(s)))
    for k, s in enumerate(order):
        for _ in (earlier for earlier in order[:k] if ranks[earlier] > ranks[s]):
            proc = primitives.reorder_stmts(proc, proc.forward(s).expand(1, 0))
    return proc


@library_op
def shrink_buffer(proc: Procedure, alloc: AllocCursor | str) -> Procedure:
    """Move an allocation into the innermost loop that needs it for no more than a trip, and drop
    the dimensions of which it then needs one element. An array moves only if it shrinks."""
    alloc = one_in(proc, alloc, AllocCursor, "an allocation")
    result = proc
    while len(found := users(alloc)) == 1:
        if not isinstance(scope := found[0], ForCursor | IfCursor):
            break
        if isinstance(scope, IfCursor) and scope.orelse():
            break
        try:
            proc = primitives.sink_alloc(moved_down_to(proc, alloc, scope), alloc)
        except SchedulingError:
            break
        sunk = proc.forward(alloc)
        proc, alloc = _without_points(proc, sunk)
        if alloc is not sunk or not alloc.is_tensor() or all(e.constant() for e in alloc.shape()):
            result = proc
    return result


def _without_points(proc: Procedure, alloc: AllocCursor) -> tuple[Procedure, AllocCursor]:
    if not alloc.is_tensor():
        return proc, alloc
    dims = footprint(alloc.expand(0, None)[1:], alloc).dims()
    scope = cast(ForCursor, alloc.parent())
    for dim, index in reversed(list(enumerate(dims))):
        if isinstance(index, Index) and isinstance(scope, ForCursor) and index.depends_on(scope):
            proc = primitives.resize_dim(proc, alloc, dim, 1, index)
            proc = primitives.tidy(proc, scope, keep_loops=True)
            proc = primitives.unroll_buffer(proc, alloc, dim)
            alloc = proc.forward(scope).body()[0]
    return proc, alloc
