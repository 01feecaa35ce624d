"""The primitives on the way to vector code."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from schedc.handles.cursors import BlockCursor, ExprCursor, StmtCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import (
    AllocCursor,
    AssignCursor,
    ForCursor,
    IfCursor,
    ReduceCursor,
)
from schedc.handles.types import ExoType
from schedc.ir.memory import DRAM, MemoryClass
from schedc.ir.scalars import Scalar
from schedc.rewrites.arguments import (
    AllocCursorA,
    AnyA,
    AssignCursorA,
    AssignOrReduceCursorA,
    BlockCursorA,
    BoolA,
    DictA,
    EnumA,
    ExprCursorA,
    ForCursorA,
    IfCursorA,
    ListA,
    MemoryA,
    OneOrListA,
    OptionalA,
    PosIntA,
    PrecisionA,
    StmtCursorA,
)
from schedc.rewrites.operation import Arguments, sched_op

if TYPE_CHECKING:
    from schedc.rewrites.vectors.conversions import Routes

__all__ = [
    "bind_operands",
    "carry_in_scalar",
    "fold_branch",
    "fold_extremum",
    "hoist_scalars",
    "isolate_update",
    "lift_conditional",
    "pick_winner",
    "predicate_branch",
    "screen_trips",
    "split_reduction",
    "spread_lanes",
    "stop_when_idle",
    "write_casts",
]


def _SourceA(value: Any, arguments: Arguments) -> Scalar:
    return Scalar.INDEX if value in ("index", ExoType.Index) else PrecisionA(value, arguments)


def _CombinerA(value: Any, arguments: Arguments) -> str:
    from schedc.ir.reductions import COMBINERS

    return EnumA(*COMBINERS)(value, arguments)


_RoutesA = DictA(_SourceA, DictA(PrecisionA, PrecisionA))


@sched_op([AssignOrReduceCursorA])
def carry_in_scalar(proc: Procedure, write: AssignCursor | ReduceCursor) -> Procedure:
    """Keep what a write stores in a scalar too, so that the next trip need not load it back.

    The write must be directly in a loop, and the only one there to touch those elements. Reads of
    the last trip's element, up to and in the write itself, become reads of the scalar.

    Example:
        def running_sum(n: size, x: f32[n]):
            for i in seq(1, n):
                x[i] = x[i - 1] + x[i]

        p = carry_in_scalar(p, "x[_] = _")
    """
    from schedc.rewrites.vectors.carries import carry_in_scalar

    return carry_in_scalar(proc, write)


@sched_op([AssignOrReduceCursorA])
def isolate_update(proc: Procedure, update: AssignCursor | ReduceCursor) -> Procedure:
    """Make the other statements of a block read copies of a scalar, taken right beside its update.

    The update, which must be the block's only write to the scalar, becomes `s = s op step` or
    `s = step`. A chain such as `s = s + a - b` is regrouped for that. If earlier statements read
    the scalar, the update moves before them.

    Example:
        def offsets(n: size, length: i32[n], start: i32[n], total: i32):
            for i in seq(0, n):
                start[i] = total
                total += length[i] + 1

        p = isolate_update(p, "total += _")
    """
    from schedc.rewrites.vectors.carries import isolate_update

    return isolate_update(proc, update)


@sched_op([StmtCursorA])
def lift_conditional(proc: Procedure, stmt: StmtCursor) -> Procedure:
    """Compute a statement's first `a if c else b` by an `if` before it, into a new scalar.

    If that is all of an assignment's right side, the `if` assigns the target itself. One on the
    right of an `and` or an `or` is passed over, since it may not be evaluated. An assignment of
    a `select`, `max` or `min` that may leave its target as it is counts as a conditional.

    Example:
        def shift(n: size, x: f32[n], y: f32[n]):
            for i in seq(0, n):
                y[i] += x[i + 1] if i + 1 < n else 0.0

        p = lift_conditional(p, "y[_] += _")
    """
    from schedc.rewrites.vectors.conditionals import lift_conditional

    return lift_conditional(proc, stmt)


@sched_op([IfCursorA])
def fold_branch(proc: Procedure, if_cursor: IfCursor) -> Procedure:
    """Make one write of an `if` on data whose sides write one integer, by a conditional expression.

    A side that does nothing stores the old value back, or adds 0. The place must be in bounds
    whichever way the test goes.

    Example:
        def threshold(x: ui8[8], y: ui8[8]):
            for i in seq(0, 8):
                if x[i] > 127:
                    y[i] = 255

        p = fold_branch(p, "if _: _")
    """
    from schedc.rewrites.vectors.conditionals import fold_branch

    return fold_branch(proc, if_cursor)


@sched_op([BlockCursorA(), _RoutesA, _RoutesA])
def write_casts(
    proc: Procedure, block: BlockCursor, casts: Routes | None = None, bitcasts: Routes | None = None
) -> Procedure:
    """Write every conversion as a cast, and every `x += e` as `x = x + e`.

    Each operator then works in the type of its operands, and one on f16 or bf16 shows the wider
    arithmetic that it stands for. `casts[a][b]` names a type through which each conversion from
    `a` to `b` is to pass, which must change no value. A plain copy counts as a conversion, and `a`
    may be `"index"`. `bitcasts` likewise names integers of the same width.

    Example:
        def halve(x: f16[8], y: i32[8]):
            for i in seq(0, 8):
                y[i] = x[i]

        p = write_casts(p, p.body(), casts={"f16": {"i32": "f32"}})
    """
    from schedc.rewrites.vectors.conversions import write_casts

    return write_casts(proc, block, casts, bitcasts)


@sched_op([ForCursorA, PosIntA, ListA(AllocCursorA), ListA(AssignOrReduceCursorA)])
def spread_lanes(
    proc: Procedure,
    loop: ForCursor,
    lanes: int,
    buffers: Sequence[AllocCursor] = (),
    joined: Sequence[AssignCursor | ReduceCursor] = (),
) -> Procedure:
    """Replace a loop of 1 to `lanes` trips by one loop of `lanes` trips round each statement.

    A local buffer gains a last dimension for the lanes if it differs from lane to lane, or is among
    `buffers`. Of an outer buffer among those, spare lanes may read the elements that it has for
    them. Loops and ifs that do not depend on the lane stay outside the new loops. A hint, or a loop
    or an if of hints, runs once, for lane 0. Each write in `joined` stays in one loop with the
    write before it.

    If the loop may be short, or its body is one `if` that cuts it short, then the spare lanes load
    zero and store nothing. No trip may need what an earlier trip does later.

    Example:
        def double(n: size, x: f32[n]):
            assert n <= 8
            for i in seq(0, n):
                t: f32
                t = x[i]
                x[i] = t + t

        p = spread_lanes(p, "i", 8)
    """
    from schedc.rewrites.vectors.lockstep import spread_lanes

    return spread_lanes(proc, loop, lanes, buffers, joined)


@sched_op([ForCursorA, ListA(ExprCursorA), ListA(MemoryA)])
def bind_operands(
    proc: Procedure, loop: ForCursor, exprs: list[ExprCursor], memories: list[MemoryClass]
) -> Procedure:
    """Compute each expression into a new scalar in its memory, just before its assignment.

    This is `bind_expr` for many nested expressions at once. One that is listed twice is passed
    through two scalars. It then undoes `write_casts` where that changes nothing: casts
    that an assignment or a literal implies are dropped, and `x = x + e` becomes `x += e`.

    Example:
        def scale(x: f32[8], y: f32[8]):
            for i in seq(0, 8):
                y[i] = x[i] * x[i] + y[i]

        p = bind_operands(p, "i", ["x[_]", "x[_] #1", "_ * _"], [DRAM] * 3)
    """
    from schedc.rewrites.vectors.operands import bind_operands

    return bind_operands(proc, loop, exprs, memories)


@sched_op([ForCursorA, ListA(AssignCursorA), OptionalA(ListA(PosIntA))])
def hoist_scalars(
    proc: Procedure,
    loop: ForCursor,
    assignments: list[AssignCursor],
    copies: list[int] | None = None,
) -> Procedure:
    """Move assignments to a loop's own scalars before the loop, with their declarations.

    Each must be its scalar's only write. Its value must be in bounds before the loop, and may use
    nothing that the loop declares or changes but the scalars listed before it. Equal values share
    a scalar. `copies` says of each how many it becomes, which the loop's trips read in turn.

    Example:
        def scale(n: size, a: f32, x: f32[n]):
            for i in seq(0, n):
                factor: f32
                factor = 1.0 / a
                x[i] = x[i] * factor

        p = hoist_scalars(p, "i", ["factor = _"])
    """
    from schedc.rewrites.vectors.operands import hoist_scalars

    return hoist_scalars(proc, loop, assignments, copies)


@sched_op([ForCursorA, AssignOrReduceCursorA, PosIntA, MemoryA, OptionalA(ForCursorA), AnyA])
def split_reduction(
    proc: Procedure,
    loop: ForCursor,
    stmt: AssignCursor | ReduceCursor,
    parts: int,
    memory: MemoryClass = DRAM,
    by: ForCursor | None = None,
    slot: object = None,
) -> Procedure:
    """Reduce into `parts` accumulators in turn, and combine them after the loop.

    `stmt` is a reduction within `loop`; others by the same operator into the same place go
    with it. The trips of `by`, which is `loop` or a loop within it, take the accumulators in turn,
    unless `slot` is an index that says which each takes, as `i % 32 / 4` does for a dot product.
    Each index of the target that changes within the loop gives the accumulators another dimension.
    Nothing else in the loop may touch what is reduced into. The reduction is reordered.

    Example:
        def largest(n: size, x: f32[n], m: f32):
            for i in seq(0, n):
                m = max(m, x[i])

        p = split_reduction(p, "i", "m = _", 4)
    """
    from schedc.rewrites.vectors.partial_reductions import split_reduction

    return split_reduction(proc, loop, stmt, parts, memory, by, slot)


@sched_op([IfCursorA, DictA(PrecisionA, PrecisionA), BoolA, ListA(_CombinerA)])
def predicate_branch(
    proc: Procedure,
    if_cursor: IfCursor,
    holders: dict[Scalar, Scalar] | None = None,
    match_widths: bool = False,
    reductions: Sequence[str] = (),
) -> Procedure:
    """Compute both sides of an `if` on data, and choose between the values that they write.

    What is left of the `if` is a choice between two scalars for each write. A write that only one
    side makes stores the old value back on the other, and a `+=` adds nothing. Every access must be
    in bounds whichever way the test goes.

    `holders` gives, for some types, a wider one in which their values are compared and chosen.
    With `match_widths`, each choice tests values as wide as those that it chooses between.
    `reductions` names operators, such as `"max"`. `x = max(x, e)` is then treated as `+=` is,
    unless that could change a bit.

    Example:
        def leaky(x: f16[8], y: f16[8]):
            for i in seq(0, 8):
                if x[i] > 0.0:
                    y[i] = x[i]
                else:
                    y[i] = 0.1 * x[i]

        p = predicate_branch(p, "if _: _", holders={"f16": "f32"})
    """
    from schedc.rewrites.vectors.predication import predicate_branch

    return predicate_branch(proc, if_cursor, holders, match_widths, reductions)


@sched_op([IfCursorA])
def fold_extremum(proc: Procedure, if_cursor: IfCursor) -> Procedure:
    """`if x > m: m = x` becomes `m = max(m, x)`, which is defined as just that; and so for `min`.

    Example:
        def largest(n: size, x: f32[n], m: f32):
            for i in seq(0, n):
                if x[i] > m:
                    m = x[i]

        p = fold_extremum(p, "if _: _")
    """
    from schedc.rewrites.vectors.predication import fold_extremum

    return fold_extremum(proc, if_cursor)


@sched_op([ForCursorA, OneOrListA(StmtCursorA), OptionalA(PrecisionA)])
def screen_trips(
    proc: Procedure, loop: ForCursor, rare: list[StmtCursor], precision: Scalar | None = None
) -> Procedure:
    """Count the trips that would take a rare branch, and if none would, run the loop without those.

    A branch of an `if` is rare if it directly holds one of the statements. The count is of type
    `precision`, i32 by default, and is taken by a loop that changes nothing else. What that loop
    reads must be in bounds and set in every trip, even after a `break`. The rest of the body may
    change a scalar that a test reads, but no such element of an array. A cursor to the loop
    forwards to the one that counts.

    Example:
        def find(x: f32[32], at: i32):
            for i in seq(0, 32):
                if x[i] < 0.0:
                    at = i
                    break

        p = screen_trips(p, "i", "at = _")
    """
    from schedc.rewrites.vectors.searches import screen_trips

    return screen_trips(proc, loop, rare, precision)


@sched_op([ForCursorA, IfCursorA])
def stop_when_idle(proc: Procedure, loop: ForCursor, guard: IfCursor) -> Procedure:
    """Leave a loop as soon as a trip would find `guard` false throughout.

    All the loop's work must be under that `if`, with only loops and ifs between. None of those may
    use the loop's variable, so that one idle trip shows all the later ones to be idle.

    Example:
        def halve(x: f32[8]):
            for k in seq(0, 100):
                for i in seq(0, 8):
                    if x[i] > 1.0:
                        x[i] = 0.5 * x[i]

        p = stop_when_idle(p, "k", "if _: _")
    """
    from schedc.rewrites.vectors.searches import stop_when_idle

    return stop_when_idle(proc, loop, guard)


@sched_op([ForCursorA])
def pick_winner(proc: Procedure, loop: ForCursor) -> Procedure:
    """Find, by reductions, the last trip that would write anything, and run that trip alone.

    All writes but those to locals must be assignments in one branch of an `if`, to places that no
    trip changes or reads. One may be a record, as in `if v > best: best = v`, with any of
    `< <= > >=`, or the place of one, as in `if x[i] > x[k]: k = i`. Then a first loop finds the
    best score, and a second the trip that has it. Ties and NaNs go as they did. A cursor to the
    loop forwards to the first.

    Example:
        def argmax(n: size, x: f32[n], best: f32, at: i64):
            for i in seq(0, n):
                if x[i] > best:
                    best = x[i]
                    at = i

        p = pick_winner(p, "i")
    """
    from schedc.rewrites.vectors.winners import pick_winner

    return pick_winner(proc, loop)
