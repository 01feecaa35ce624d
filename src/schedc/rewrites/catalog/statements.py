"""The primitives on straight-line code."""

from __future__ import annotations

from typing import Any

from schedc.handles.cursors import BlockCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import AssignCursor, ForCursor, ReduceCursor
from schedc.rewrites.arguments import (
    AssignCursorA,
    AssignOrReduceCursorA,
    BlockCursorA,
    ForCursorA,
    OneOrListA,
    OptionalA,
)
from schedc.rewrites.operation import Arguments, sched_op

__all__ = [
    "fold_into_reduce",
    "inline_assign",
    "lift_reduce_constant",
    "merge_writes",
    "reorder_stmts",
    "simplify",
    "split_write",
    "tidy",
]


def _LoopsA(value: Any, arguments: Arguments) -> bool | list[ForCursor]:
    return value if isinstance(value, bool) else OneOrListA(ForCursorA)(value, arguments)


@sched_op([])
def simplify(proc: Procedure) -> Procedure:
    """Put the indices and conditions of the body and the asserts in normal form, and fold literals.

    A sum becomes its constant, then its terms by rising coefficient, ties by name. The ranges of
    loops settle `/`, `%`, `max` and `min` where they can. Under `if e == 3`, `e` becomes `3`. An if
    on a literal is resolved, and a loop with literal bounds and no trips goes. Guards that are
    merely provable are left to `tidy` and `eliminate_dead_code`.

    No result changes by a bit, so on floats `x + 0.0` and `x * 0.0` stay.

    Example:
        def clear(n: size, x: f32[n, 4]):
            for i in seq(0, n):
                for j in seq(0, 2 + 2):
                    x[(4 * i + j) / 4, (4 * i + j) % 4] = 0.0

        p = simplify(p)
    """
    from schedc.rewrites.simplification.statements import simplify

    return simplify(proc)


@sched_op([OptionalA(BlockCursorA()), _LoopsA])
def tidy(
    proc: Procedure, block: BlockCursor | None = None, keep_loops: bool | list[ForCursor] = False
) -> Procedure:
    """Write a block, or the whole body, as a person would.

    It does what `simplify` does, with the asserts and the guards taken into account too. A sum has
    its largest steps first and its constant last. A test whose outcome is certain goes, and so does
    a loop that does nothing. A `seq` or `par` loop of exactly one trip gives way to its body.
    `keep_loops` lists loops that are to stay unless the code round them is dead, so that cursors to
    them survive; `True` keeps all.

    Example:
        def clear(n: size, x: f32[n]):
            assert n % 4 == 0
            for io in seq(0, n / 4):
                for once in seq(0, 1):
                    for ii in seq(0, 4):
                        if ii + 4 * (io + once) < n:
                            x[ii + 4 * (io + once) + 0] = 0.0

        p = tidy(p)
    """
    from schedc.rewrites.simplification.statements import tidy

    return tidy(proc, block, keep_loops)


@sched_op([BlockCursorA(block_size=2)])
def reorder_stmts(proc: Procedure, block_cursor: BlockCursor) -> Procedure:
    """Swap two statements that commute. No-ops between them stay between them.

    Example:
        def both(x: f32[2], y: f32[2]):
            x[0] = 1.0
            y[0] = x[1]

        p = reorder_stmts(p, p.find("x[_] = _").expand(0, 1))
    """
    from schedc.rewrites.statements.motion import reorder_stmts

    return reorder_stmts(proc, block_cursor)


@sched_op([AssignCursorA])
def inline_assign(proc: Procedure, alloc_cursor: AssignCursor) -> Procedure:
    """Delete an assignment, and put its right side for identical reads later in the block.

    Nothing else may see the value that was stored, and the right side must be the same at each
    use. Where the store converted its value, the uses get a cast. The allocation stays.

    Example:
        def square(x: f32[1], y: f32[1]):
            t: f32
            t = x[0] + 1.0
            y[0] = t * t

        p = inline_assign(p, "t = _")
    """
    from schedc.rewrites.statements.motion import inline_assign

    return inline_assign(proc, alloc_cursor)


@sched_op([BlockCursorA(block_size=2)])
def merge_writes(proc: Procedure, block_cursor: BlockCursor) -> Procedure:
    """Make one write of two to the same place. The second must not read it.

    Anything and then `= c` gives `= c`; `= b` and `+= c` give `= b + c`; `+= b` and `+= c` give
    `+= b + c`.

    Example:
        def total(x: f32[2], y: f32):
            y = x[0]
            y += x[1]

        p = merge_writes(p, p.find("y = _").expand(0, 1))
    """
    from schedc.rewrites.statements.writes import merge_writes

    return merge_writes(proc, block_cursor)


@sched_op([AssignOrReduceCursorA])
def split_write(proc: Procedure, stmt: AssignCursor | ReduceCursor) -> Procedure:
    """`x = b + c` becomes `x = b` and `x += c`; `x += b + c` becomes `x += b` and `x += c`.

    Example:
        def total(x: f32[2], y: f32):
            y = x[0] + x[1]

        p = split_write(p, "y = _")
    """
    from schedc.rewrites.statements.writes import split_write

    return split_write(proc, stmt)


@sched_op([AssignCursorA])
def fold_into_reduce(proc: Procedure, assign: AssignCursor) -> Procedure:
    """`x = x + e` becomes `x += e`.

    Example:
        def bump(x: f32[2]):
            x[0] = x[0] + x[1]

        p = fold_into_reduce(p, "x[_] = _")
    """
    from schedc.rewrites.statements.writes import fold_into_reduce

    return fold_into_reduce(proc, assign)


@sched_op([BlockCursorA(block_size=2)])
def lift_reduce_constant(proc: Procedure, block_cursor: BlockCursor) -> Procedure:
    """Take a common factor out of a sum: `x = 0.0` and a loop of `x += c * e`.

    The loop then adds `e`, and `x = c * x` follows it. Like any regrouping of a floating-point
    sum this changes its rounding. If the sum may have no terms and the factor may be infinite or
    NaN, only a sum other than 0 is scaled.

    Example:
        def scaled_sum(n: size, c: f32, x: f32[n], y: f32):
            y = 0.0
            for i in seq(0, n):
                y += c * x[i]

        p = lift_reduce_constant(p, p.find("y = _").expand(0, 1))
    """
    from schedc.rewrites.statements.writes import lift_reduce_constant

    return lift_reduce_constant(proc, block_cursor)
