"""The primitives on expressions."""

from __future__ import annotations

from schedc.handles.cursors import BlockCursor, ExprCursor, StmtCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import ForCursor
from schedc.ir.scalars import Scalar
from schedc.rewrites.arguments import (
    AnyA,
    CursorA,
    ExprCursorA,
    ExprCursorsA,
    ForCursorA,
    ListA,
    NameA,
    OneOrListA,
    OptionalA,
    PosIntA,
    PrecisionA,
    StmtCursorA,
)
from schedc.rewrites.operation import sched_op

__all__ = [
    "bind_expr",
    "commute_expr",
    "left_reassociate_expr",
    "precompute",
    "rewrite_expr",
    "use_approx",
]


@sched_op([ExprCursorsA(all_matches=False), NameA])
def bind_expr(proc: Procedure, expr_cursors: list[ExprCursor], new_name: str) -> Procedure:
    """Compute a data expression once, into a new scalar, and read that at each cursor.

    A pattern means its first match. The scalar has the type of the leftmost operand (`R` for a
    literal) if that gives the same bits, and otherwise the type in which the value is computed.

    Example:
        def axpy(a: f32, x: f32[1], y: f32[1]):
            y[0] += a * x[0]

        p = bind_expr(p, "a * _", "product")
    """
    from schedc.rewrites.expressions.bind_expr import bind_expr

    return bind_expr(proc, expr_cursors, new_name)


@sched_op([ExprCursorsA(all_matches=True)])
def commute_expr(proc: Procedure, expr_cursors: list[ExprCursor]) -> Procedure:
    """Swap the operands of each data `+` or `*`. A pattern means all its matches.

    Example:
        def scale(a: f32, x: f32[1]):
            x[0] = x[0] * a

        p = commute_expr(p, "_ * a")
    """
    from schedc.rewrites.expressions.in_place import commute_expr

    return commute_expr(proc, expr_cursors)


@sched_op([ExprCursorA])
def left_reassociate_expr(proc: Procedure, expr: ExprCursor) -> Procedure:
    """`a + (b + c)` becomes `a + b + c`, and `*` likewise. Floating-point rounding changes.

    Example:
        def total(x: f32[3], y: f32):
            y = x[0] + (x[1] + x[2])

        p = left_reassociate_expr(p, "_ + _")
    """
    from schedc.rewrites.expressions.in_place import left_reassociate_expr

    return left_reassociate_expr(proc, expr)


@sched_op([ExprCursorA, AnyA])
def rewrite_expr(proc: Procedure, expr_cursor: ExprCursor, new_expr: object) -> Procedure:
    """Replace a control expression, or integer data, by another that is provably equal there.

    For data the proof is bit for bit, and takes each read to have any value of its type. It is of
    the whole statement, so the two may differ in bits that a later conversion drops.

    Example:
        def clear(n: size, x: f32[n]):
            assert n % 4 == 0
            for i in seq(0, n / 4 * 4):
                x[i] = 0.0

        p = rewrite_expr(p, p.find_loop("i").hi(), "n")
    """
    from schedc.rewrites.expressions.in_place import rewrite_expr

    return rewrite_expr(proc, expr_cursor, new_expr)


@sched_op(
    [OneOrListA(CursorA((ExprCursor, StmtCursor, BlockCursor), "an expression or statements"))]
)
def use_approx(proc: Procedure, cursor: list[ExprCursor | StmtCursor | BlockCursor]) -> Procedure:
    """Give `approx=True` to every math function in an expression, a statement or a block.

    Example:
        def decay(n: size, x: f32[n]):
            for i in seq(0, n):
                x[i] = exp2(x[i])

        p = use_approx(p, "exp2(_)")
    """
    from schedc.rewrites.expressions.in_place import use_approx

    return use_approx(proc, cursor)


@sched_op(
    [
        ExprCursorsA(all_matches=False),
        StmtCursorA,
        ListA(ForCursorA),
        NameA,
        OptionalA(ListA(PosIntA)),
        OptionalA(PrecisionA),
    ]
)
def precompute(
    proc: Procedure,
    expr_cursors: list[ExprCursor],
    scope: StmtCursor,
    loops: list[ForCursor],
    new_name: str,
    multiples: list[int] | None = None,
    precision: Scalar | None = None,
) -> Procedure:
    """Compute an expression before `scope`, into an array with a dimension for each of `loops`.

    The cursors are copies of the expression in one statement. Of what `scope` declares, it may use
    only the variables of those loops, and their bounds may use none. Tests of those variables that
    guard the statement also guard the computing. With `multiples`, each extent is rounded up to its
    multiple, and the elements that are not computed are zero. An integer may be kept in another
    `precision` that is sure to hold it.

    Example:
        def outer(n: size, a: f32, x: f32[n], y: f32[n, n]):
            for i in seq(0, n):
                for j in seq(0, n):
                    y[i, j] = a * x[j] * x[i]

        p = precompute(p, "a * x[j]", "for i in _: _", ["j"], "scaled")
    """
    from schedc.rewrites.expressions.precomputing import precompute

    return precompute(proc, expr_cursors, scope, loops, new_name, multiples, precision)
