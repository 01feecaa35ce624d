"""The primitives on no-ops."""

from __future__ import annotations

from typing import Any

from schedc.handles.cursors import GapCursor
from schedc.handles.procedure import Procedure
from schedc.rewrites.arguments import AnyA, BoolA, GapCursorA, ListA, ProcA
from schedc.rewrites.operation import sched_op

__all__ = ["delete_pass", "insert_noop", "insert_noop_call", "insert_pass"]


@sched_op([GapCursorA])
def insert_pass(proc: Procedure, gap_cursor: GapCursor) -> Procedure:
    """Put a `pass` in the gap.

    Example:
        def clear(x: f32[4]):
            x[0] = 0.0

        p = insert_pass(p, p.find("x[_] = _").after())
    """
    from schedc.rewrites.noops import insert_pass

    return insert_pass(proc, gap_cursor)


@sched_op([])
def delete_pass(proc: Procedure) -> Procedure:
    """Remove every `pass`, and every loop that holds nothing else. A branch keeps its last one.

    Example:
        def clear(n: size, x: f32[4]):
            pass
            x[0] = 0.0
            for i in seq(0, n):
                pass

        p = delete_pass(p)
    """
    from schedc.rewrites.noops import delete_pass

    return delete_pass(proc)


@sched_op([GapCursorA, ListA(AnyA), BoolA, BoolA])
def insert_noop(
    proc: Procedure, gap: GapCursor, *exprs: object, rc: bool = False, required: bool = False
) -> Any:
    """Put `noop(*exprs)` in the gap, to be replaced later by a hint such as a prefetch.

    An operand is a number, a string, or a cursor: to an expression, to a write (for its target),
    or to an argument, allocation, window or loop (for its name). Buffer operands are not read, and
    may be out of bounds. With `required` the no-op is a synchronisation point that no rewrite may
    drop. With `rc` the result is `proc, (noop,)`.

    Example:
        def copy(n: size, x: f32[n], y: f32[n]):
            for i in seq(0, n):
                y[i] = x[i]

        p = insert_noop(p, p.find("y[_] = _").before(), "x[i + 64]", 3)
    """
    from schedc.rewrites.noops import insert_noop

    return insert_noop(proc, gap, *exprs, rc=rc, required=required)


@sched_op([GapCursorA, ProcA, ListA(AnyA)])
def insert_noop_call(
    proc: Procedure, gap_cursor: GapCursor, instr: Procedure, args: list[object]
) -> Procedure:
    """Put a call in the gap, of a procedure whose body is only `pass` or `noop`.

    Example:
        def copy(n: size, x: f32[n], y: f32[n]):
            for i in seq(0, n):
                y[i] = x[i]

        from schedc.platforms.portable import prefetch
        p = insert_noop_call(p, p.find("y[_] = _").before(), prefetch, ["x[i + 64]", "3"])
    """
    from schedc.rewrites.noops import insert_noop_call

    return insert_noop_call(proc, gap_cursor, instr, args)
