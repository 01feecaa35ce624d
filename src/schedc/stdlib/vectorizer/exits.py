"""The stage for an inner loop that each lane leaves in its own time, as by a `break`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import cast

from schedc import ExoType, Procedure, SchedulingError
from schedc.authoring.cursors import (
    AllocCursor,
    AssignCursor,
    BinaryOpCursor,
    Cursor,
    ForCursor,
    IfCursor,
    LiteralCursor,
)
from schedc.authoring.primitives import (
    delete_buffer,
    rearrange_dim,
    reorder_loops,
    set_memory,
    set_precision,
    sink_alloc,
    stop_when_idle,
)
from schedc.errors import warn
from schedc.stdlib.nests.moving import lift_loop
from schedc.stdlib.steps import divided, moved_down_to
from schedc.stdlib.traversal import (
    Surroundings,
    accesses,
    copies_of,
    inner_blocks,
    inner_stmts,
    lineage,
    loops_in,
    solid,
    stmts_in,
    users,
)
from schedc.stdlib.vectorizer.plans import Plan
from schedc.stdlib.vectorizer.preparing import flattened, is_exit_test, is_one_vector
from schedc.stdlib.vectorizer.terms import Lanes, compared_data

TOGETHER = 2  # vectors, so that one's arithmetic hides the other's latency


def leave_together(
    proc: Procedure, loop: ForCursor, plan: Plan
) -> tuple[Procedure, list[ForCursor]]:
    """Bring each such loop outside the lanes, and stop it when the last lane has left.

    Gives the loops over the lanes of one vector that this makes, which share their locals in
    registers, or none if there is no such loop. The trips past the last whole vector stay scalar.
    """
    if not (first := next(_diverging(proc.forward(loop)), None)):
        return proc, []
    with suppress(SchedulingError):
        new, groups = _divided(proc, proc.forward(loop), plan)
        places = {lanes: Surroundings(group) for group, lanes in groups}
        for group, lanes in groups:
            new = _with_lanes_inside(new, new.forward(group), new.forward(lanes), plan)
        return new, [s for lanes, made in places.items() for s in copies_of(lanes, made.block(new))]
    warn(f"loop `{first.name()}` runs all its trips, even when every lane has left it")
    return proc, []


def _diverging(lanes: ForCursor) -> Iterator[ForCursor]:
    reader = Lanes(lanes)
    for s in loops_in(lanes.body()):
        if any(map(reader.parts_lanes, filter(is_exit_test, s.body()))):
            yield s


def _divided(
    proc: Procedure, loop: ForCursor, plan: Plan
) -> tuple[Procedure, list[tuple[ForCursor, ForCursor]]]:
    """Gives the nests whose trips are to run together, several vectors and then one, each with
    its loop over the lanes."""
    if is_one_vector(loop, plan.lanes):
        return proc, [(loop, loop)]
    name, options = loop.name(), plan.options
    together = (options.interleave or TOGETHER) if options.platform.register_arrays else 1
    proc, main, _ = divided(proc, loop, plan.lanes)
    if not 1 < together <= (main.hi().constant() or together):
        return proc, [(main.body()[0], main.body()[0])]
    proc, main, rest = divided(proc, main, together, [f"{name}o", f"{name}u"])
    group, single = main.body()[0], rest.body() if rest else []
    return proc, [(group, group.body()[0]), *((lanes, lanes) for lanes in single)]


def _with_lanes_inside(
    proc: Procedure, group: ForCursor, lanes: ForCursor, plan: Plan
) -> Procedure:
    """`group` is the loop over the lanes, or one over several vectors that is round it."""
    made, depth = Surroundings(group), 1 + (group != lanes)
    for alloc in stmts_in([group], AllocCursor):
        proc = _sunk(proc, proc.forward(alloc))
    allocs = stmts_in([proc.forward(group)], AllocCursor)
    if plan.lanes < plan.options.platform.vector_width("i32"):
        for flag in filter(_is_flag, allocs):  # its masks are then as wide as the data
            proc = set_precision(proc, flag, "i64")
    while around := _path_to_exit(copies_of(lanes, made.block(proc))):
        try:
            proc = _stopping(proc, around, depth)
        except SchedulingError:  # with no `if` round it, all lanes enter the loop
            for s in around:
                if isinstance(s, IfCursor) and compared_data(s.cond()):
                    proc = flattened(proc, s)
            proc = _stopping(proc, around, depth)
    for old in allocs:
        new = proc.forward(old)
        if (rank := _rank(new)) > _rank(old):
            order = sorted(range(rank), key=lambda dim: dim == depth - 1)  # the lanes go last
            proc = rearrange_dim(proc, new, order) if _rank(old) else proc
            proc = set_memory(proc, new, plan.selector.home(new.type().spelling()))
    return proc


def _path_to_exit(copies: list[ForCursor]) -> list[Cursor]:
    """The first loop that some lanes leave, if any, and what lies between it and the lanes."""
    return next((lineage(loop, lanes) for lanes in copies for loop in _diverging(lanes)), [])


def _sunk(proc: Procedure, alloc: AllocCursor) -> Procedure:
    """A scalar that just one branch uses is declared there, so that masks need not preserve it."""
    found = users(alloc)
    if alloc.is_tensor() or len(found) != 1 or not inner_blocks(found[0]):
        return proc
    with suppress(SchedulingError):
        proc = sink_alloc(moved_down_to(proc, alloc, found[0]), alloc)
        for block in inner_blocks(proc.forward(found[0])):
            copy = cast(AllocCursor, proc.forward(block[0]))
            proc = _sunk(proc, copy) if users(copy) else delete_buffer(proc, copy)
    return proc


def _is_flag(alloc: AllocCursor) -> bool:
    """Whether it is only ever set to 0 or 1 and compared with those, so that any type will do."""

    def is_bit(e: Cursor) -> bool:
        return isinstance(e, LiteralCursor) and e.value() in (0, 1)

    def is_plain(use: Cursor) -> bool:
        if isinstance(use, AssignCursor):
            return is_bit(use.rhs())
        test = use.parent()
        return isinstance(test, BinaryOpCursor) and test.op() == "==" and is_bit(test.rhs())

    uses = (a for s in users(alloc) for a in accesses(s) if a.buffer() == alloc)
    return alloc.type() is ExoType.I32 and all(map(is_plain, uses))


def _stopping(proc: Procedure, around: list[Cursor], depth: int) -> Procedure:
    """`around` is the loop that is to stop, and then what lies between it and the lanes."""
    loops = [s for s in around if isinstance(s, ForCursor)]
    for loop in reversed(loops):
        proc = lift_loop(proc, loop, depth)
    proc = stop_when_idle(proc, loops[0], solid(loops[0].body())[0])
    probe = inner_stmts(proc.forward(loops[0]).body()[0])[-1]
    return reorder_loops(proc, probe) if depth > 1 else proc  # so that its lanes are combined once


def _rank(alloc: AllocCursor) -> int:
    return len(alloc.shape()) if alloc.is_tensor() else 0
