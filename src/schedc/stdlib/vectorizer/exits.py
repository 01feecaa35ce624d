"""The stage for an inner loop that each lane leaves in its own time, as by a `break`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import TypeGuard, cast

from schedc import Procedure, SchedulingError
from schedc.authoring.cursors import AllocCursor, Cursor, ForCursor, IfCursor, StmtCursor
from schedc.authoring.primitives import (
    delete_buffer,
    divide_loop,
    flatten_branch,
    rearrange_dim,
    reorder_stmts,
    set_memory,
    sink_alloc,
    stop_when_idle,
)
from schedc.errors import warn
from schedc.stdlib.nests.moving import lift_loop
from schedc.stdlib.traversal import accesses, inner_blocks, lineage, solid, walk_stmts
from schedc.stdlib.vectorizer.dividing import Surroundings
from schedc.stdlib.vectorizer.plans import Plan
from schedc.stdlib.vectorizer.preparing import divides, is_exit_test, is_one_vector
from schedc.stdlib.vectorizer.terms import Lanes, compared_data


def leave_together(
    proc: Procedure, loop: ForCursor, plan: Plan
) -> tuple[Procedure, list[ForCursor]]:
    """Bring each such loop outside the lanes, and stop it when the last lane has left.

    Gives the loops over the lanes of one vector that this makes, which share their locals in
    registers, or none if there is no such loop. The trips past the last whole vector stay scalar.
    """
    if not (first := next(_diverging(proc.forward(loop)), None)):
        return proc, []
    loop, new = proc.forward(loop), proc
    with suppress(SchedulingError):
        if not is_one_vector(loop, plan.lanes):
            names, is_whole = [f"{loop.name()}o", f"{loop.name()}i"], divides(plan.lanes, loop)
            new = divide_loop(proc, loop, plan.lanes, names, tail="cut", perfect=is_whole)
            loop = new.forward(loop).body()[0]
        new = _with_lanes_inside(new, loop, plan)
        return new, _loops_named(loop.name(), Surroundings(loop), new)
    warn(f"loop `{first.name()}` runs all its trips, even when every lane has left it")
    return proc, []


def _diverging(lanes: ForCursor) -> Iterator[ForCursor]:
    reader = Lanes(lanes, 1, ())
    for s in walk_stmts(lanes.body()):
        if isinstance(s, ForCursor) and any(
            map(reader.parts_lanes, filter(is_exit_test, s.body()))
        ):
            yield s


def _with_lanes_inside(proc: Procedure, lanes: ForCursor, plan: Plan) -> Procedure:
    made, name = Surroundings(lanes), lanes.name()
    for alloc in _allocs(lanes):
        proc = _sunk(proc, proc.forward(alloc))
    allocs = _allocs(proc.forward(lanes))
    while found := next((k for s in _loops_named(name, made, proc) for k in _diverging(s)), None):
        around = list(takewhile(lambda s: not _is_named(s, name), lineage(found)))
        try:
            proc = _stopping(proc, around)
        except SchedulingError:  # with no `if` round it, all lanes enter the loop
            for s in around:
                if isinstance(s, IfCursor) and compared_data(s.cond()):
                    proc = flatten_branch(proc, s)
            proc = _stopping(proc, around)
    for old in allocs:
        new = proc.forward(old)
        if (rank := _rank(new)) > _rank(old):
            proc = rearrange_dim(proc, new, [*range(1, rank), 0]) if rank > 1 else proc
            proc = set_memory(proc, new, plan.selector.home(new.type().spelling()))
    return proc


def _allocs(loop: ForCursor) -> list[AllocCursor]:
    return [s for s in walk_stmts(loop.body()) if isinstance(s, AllocCursor)]


def _sunk(proc: Procedure, alloc: AllocCursor) -> Procedure:
    """A scalar that just one branch uses is declared there, so that masks need not preserve it."""
    found = _users(alloc)
    if alloc.is_tensor() or len(found) != 1 or not inner_blocks(found[0]):
        return proc
    with suppress(SchedulingError):
        new = proc
        while new.forward(alloc).next() != new.forward(found[0]):
            new = reorder_stmts(new, new.forward(alloc).expand(0, 1))
        proc = sink_alloc(new, alloc)
        for block in inner_blocks(proc.forward(found[0])):
            copy = cast(AllocCursor, proc.forward(block[0]))
            proc = _sunk(proc, copy) if _users(copy) else delete_buffer(proc, copy)
    return proc


def _users(alloc: AllocCursor) -> list[StmtCursor]:
    return [s for s in alloc.expand(0, None) if any(a.buffer() == alloc for a in accesses(s))]


def _stopping(proc: Procedure, around: list[Cursor]) -> Procedure:
    """`around` is the loop that is to stop, and then what lies between it and the lanes."""
    loops = [s for s in around if isinstance(s, ForCursor)]
    for loop in reversed(loops):
        proc = lift_loop(proc, loop)
    return stop_when_idle(proc, loops[0], solid(loops[0].body())[0])


def _rank(alloc: AllocCursor) -> int:
    return len(alloc.shape()) if alloc.is_tensor() else 0


def _is_named(s: Cursor, name: str) -> TypeGuard[ForCursor]:
    return isinstance(s, ForCursor) and s.name() == name


def _loops_named(name: str, made: Surroundings, proc: Procedure) -> list[ForCursor]:
    return [s for s in walk_stmts(made.block(proc)) if _is_named(s, name)]
