"""A tile of any computation, with its locals in registers."""

from __future__ import annotations

from schedc import ExoType, Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor, BlockCursor, ForCursor, ReduceCursor
from schedc.platforms import Platform
from schedc.platforms.kit.operations import limits
from schedc.stdlib.arguments import expect, library_op, loop_in
from schedc.stdlib.blocking.packing import stage
from schedc.stdlib.lanes import lockstep
from schedc.stdlib.traversal import (
    Surroundings,
    inner_loops,
    loops_in,
    reads_in,
    solid,
    stmts_in,
    trips,
    unused_name,
)
from schedc.stdlib.vectorize import vectorize


@library_op
def register_tile(
    proc: Procedure, nest: ForCursor | str, platform: Platform, *, dot: Procedure | None = None
) -> Procedure:
    """Run all the trips of a short loop side by side in vectors, with its locals in registers.

    If it holds just another loop, the outer one gives the tile's rows and that one its columns.
    The body may be anything that `vectorize` takes, such as sums within sums. `dot` is a dot
    product, for the loops that add to a local as it does.
    """
    loop = loop_in(proc, nest)
    expect(platform, Platform, "a Platform, such as `native()`")
    expect(dot, Procedure | None, "an instruction for `dot`")
    surroundings, inner = Surroundings(loop), inner_loops(loop)
    is_nest = len(inner) == len(solid(loop.body())) == 1
    rows, columns = ([loop], inner[0]) if is_nest else ([], loop)
    lanes = platform.vector_width()
    counts = [*map(_constant_trips, rows), _constant_trips(columns) // lanes, lanes]
    lane_name = unused_name(loop, "lane")  # `lockstep` makes new loops, known only by this
    names = [f"{columns.name()}v", lane_name]
    proc = primitives.divide_loop(proc, columns, lanes, names, perfect=True)
    lane = proc.forward(columns).body()[0]
    for lifted in [columns, lane, lane] if rows else [lane]:
        proc = primitives.lift_scope(proc, lifted)
    for each, count in zip((*rows, columns, lane), counts):
        proc = lockstep(proc, each, count)

    for s in stmts_in(surroundings.block(proc), AllocCursor):
        if s.is_tensor() and s.shape()[-1].constant() == lanes:
            proc = primitives.set_memory(proc, s, platform.registers(s.type(), lanes).memory)
    loops = [s for s in loops_in(surroundings.block(proc)) if s.name() == lane_name]
    summing = [each for each in loops if dot and _sums(each.body()) == _sums(dot.body())]
    if dot and not summing:
        raise SchedulingError(f"nothing here sums as `{dot.name()}` does", at=loop.span())
    for lane in loops:
        if dot and lane in summing:
            proc = _by_dot(proc, lane, len(rows) + 1, dot, platform)
        else:
            proc = vectorize(proc, lane, platform, interleave=1)
    return primitives.tidy(proc, surroundings.block(proc))


def _constant_trips(loop: ForCursor) -> int:
    if (count := trips(loop).constant()) is None:
        raise SchedulingError(
            f"loop `{loop.name()}` does not have a constant number of trips",
            at=loop.span(),
            hint="divide_loop makes such loops",
        )
    return count


def _sums(stmts: BlockCursor) -> list[ExoType]:
    return [s.type() for s in stmts_in(stmts, ReduceCursor)]


def _require_fit(own: ExoType, wanted: ExoType, loop: ForCursor) -> None:
    """`set_precision` would narrow the values without a word."""
    if own is wanted:
        return
    if own.is_integer() and wanted.is_integer():
        (least, most), (low, high) = limits(own.spelling()), limits(wanted.spelling())
        if low <= least and most <= high:
            return
    message = f"a factor of type {own.spelling()} does not fit the {wanted.spelling()} of `dot`"
    raise SchedulingError(message, at=loop.span())


def _by_dot(
    proc: Procedure, lane: ForCursor, depth: int, dot: Procedure, platform: Platform
) -> Procedure:
    """The loop round the tile's own is the one that the instruction sums."""
    summed = proc.forward(lane)
    for _ in range(depth + 1):
        summed = loop_in(proc, summed.parent())
    for _ in range(depth + 1):
        proc = primitives.reorder_loops(proc, summed)
    reads = (reads_in(loop) for loop in (proc.forward(lane), dot.body()[0]))
    for name, operand in {own.name(): its.buffer() for own, its in zip(*reads)}.items():
        if operand.mem().is_register():
            proc, copy = stage(proc, lane.as_block(), name, f"{name}_part", 1)
            _require_fit(copy.alloc.type(), operand.type(), proc.forward(lane))
            proc = primitives.set_precision(proc, copy.alloc, operand.type())
            proc = primitives.set_memory(proc, copy.alloc, operand.mem())
            proc = vectorize(proc, loop_in(proc, copy.load), platform)
    return primitives.replace(proc, lane, dot)
