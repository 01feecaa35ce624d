"""The least and the greatest value that an index takes as some loops run, as expressions."""

from __future__ import annotations

from collections.abc import Sequence

from schedc.analysis.normal_form import normalized
from schedc.ir.binding import expr_symbols
from schedc.ir.build import as_expr, div, op, sub
from schedc.ir.nodes import Expr, For, Op, Var
from schedc.ir.sums import Sum, expr_of, sum_of

_MOST_CASES = 3  # each `min` that a sum is moved into doubles its length


def extreme(e: Expr, loops: Sequence[For], upper: bool) -> Expr | None:
    """A bound that holds on every trip of the loops, given outermost first. None if there is none.

    Inner variables go first, so that what their ranges share with the index cancels.
    """
    for loop in reversed(loops):
        if (bound := _without(normalized(e), loop, upper)) is None:
            return None
        e = bound
    return normalized(e)


def _without(e: Expr, loop: For, upper: bool) -> Expr | None:
    total = sum_of(e)
    moving = total.only(lambda part: loop.name in expr_symbols(part))
    choices = [part for part in moving.terms if isinstance(part, Op) and part.op in ("min", "max")]
    if len(moving.terms) > 1 and 0 < len(choices) <= _MOST_CASES:
        # `4 * i + min(4, n - 4 * i)` is `min(4 * i + 4, n)`, whose bound is tighter.
        choice, factor = choices[0], total.terms[choices[0]]
        rest = total - Sum[Expr]({choice: factor})
        name = choice.op if factor > 0 else "max" if choice.op == "min" else "min"
        cases = [expr_of(rest.plus(sum_of(arg), factor)) for arg in choice.args]
        return _end_of_part(op(name, *cases), loop, upper)
    bound = total - moving
    for part, factor in moving.terms.items():
        if (end := _end_of_part(part, loop, upper == (factor > 0))) is None:
            return None
        bound = bound.plus(sum_of(end), factor)
    return expr_of(bound)


def _end_of_part(part: Expr, loop: For, upper: bool) -> Expr | None:
    match part:
        case Var():
            return sub(loop.hi, 1) if upper else loop.lo
        case Op("%", (_, divisor)):
            return sub(divisor, 1) if upper else as_expr(0)
        case Op("/", (numerator, divisor)):
            end = _without(numerator, loop, upper)
            return end and div(end, divisor)
        case Op("min" | "max", args):
            a, b = (_without(arg, loop, upper) for arg in args)
            if a and b:
                return op(part.op, a, b)
            if upper == (part.op == "min"):  # either operand bounds it
                return a or b
    return None
