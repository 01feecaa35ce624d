"""What integer data means, as affine terms. Every result wraps, as it does when it is run.

What is not affine is an unknown function of its operands, held within its known bounds.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

from schedc.analysis.arithmetic import COMPARISONS
from schedc.arith.terms import (
    ZERO,
    Affine,
    Formula,
    Lookup,
    all_of,
    at_most,
    choice,
    equal,
    less,
    number,
    within,
)
from schedc.errors import SchedcTypeError
from schedc.ir.nodes import Bitcast, Cast, Const, Expr, Op, Read
from schedc.ir.numbers import convert
from schedc.ir.precision import settled_expr
from schedc.ir.scalars import Scalar

if TYPE_CHECKING:
    from schedc.analysis.context import Context


@dataclass(unsafe_hash=True, repr=False)
class Computed:
    """The function of a `Lookup` that stands for data."""

    key: Hashable


def unknown(context: Context, kind: Scalar) -> Affine:
    """Any value of the type, and on each trip another."""
    trips = [Affine.of(loop.variable) for loop in context.loops]
    return _some(object(), trips, *kind.limits)


def value_as(context: Context, e: Expr, kind: Scalar) -> Affine:
    """The value of data, once it is converted to an integer type."""
    try:
        return _value(context, settled_expr(Cast(e, kind)))
    except SchedcTypeError:  # a schedule has yet to put its types right
        return unknown(context, kind)


def truth(context: Context, comparison: Op) -> Formula | None:
    """What a comparison of data says, if it is one of integers."""
    try:
        settled = settled_expr(comparison)
    except SchedcTypeError:
        return None
    if not (isinstance(settled, Op) and settled.args[0].type.is_integer):
        return None
    return COMPARISONS[settled.op](*(_value(context, arg) for arg in settled.args))


def at_least(value: Affine, bound: Affine) -> Affine:
    return choice(less(value, bound), bound, value)


def up_to(value: Affine, bound: Affine) -> Affine:
    return choice(less(bound, value), bound, value)


def _some(key: Hashable, args: Iterable[Affine], least: int, greatest: int) -> Affine:
    # The range may hold only under the facts here, so it is part of the function's name.
    return Affine.of(Lookup(Computed((key, least, greatest)), tuple(args), least, greatest))


def _value(context: Context, e: Expr) -> Affine:
    kind = e.type
    match e:
        case _ if kind.is_control:
            return context.term(e)
        case Const():
            return number(int(convert(e.value, kind)))
        case Read():
            return context.element(e)
        case Cast() if e.arg.type.is_control and kind is Scalar.I64:
            return context.term(e.arg)
        case Cast() | Bitcast() if e.arg.type.is_integer or e.arg.type.is_control:
            return _wrapped(context, _value(context, e.arg), kind)
        case Cast():
            least, greatest = (int(convert(end, kind)) for end in _float_range(e.arg))
            trips = [Affine.of(loop.variable) for loop in context.loops]
            return _some(object(), trips, min(least, 0), max(greatest, 0))  # NaN gives 0
        case Op("if", (then, condition, otherwise)):
            sides = _value(context, then), _value(context, otherwise)
            return choice(context.formula(condition), *sides)
        case Op():
            args = [_value(context, arg) for arg in e.args]
            return _wrapped(context, _exact(context, e.op, kind, args[0], args[-1]), kind)
    return unknown(context, kind)


def _wrapped(context: Context, term: Affine, kind: Scalar) -> Affine:
    least, greatest = kind.limits
    fits = within(least, term, greatest + 1)
    if context.facts.evidently(fits):
        return term
    # The solver finds the first case far easier, and nearly always it is the one that matters.
    return choice(fits, term, (term - least) % (1 << kind.bits) + least)


def _exact(context: Context, op: str, kind: Scalar, a: Affine, b: Affine) -> Affine:
    """An operator's result before it wraps."""
    constant = b.value
    match op:
        case "+" | "-":
            return a.plus(b, 1 if op == "+" else -1)
        case "neg":
            return -a
        case "abs":
            return at_least(a, -a)
        case "max" | "maximum":
            return at_least(a, b)
        case "min" | "minimum":
            return up_to(a, b)
        case "*" | "&" | "|" | "^" if a.value is not None and constant is None:
            return _exact(context, op, kind, b, a)
        case "*" if constant is not None:
            return a * constant
        case "<<" | ">>" if constant is not None and 0 <= constant < kind.bits:
            return a * (1 << constant) if op == "<<" else a // (1 << constant)
        case "&" if constant is not None and constant >= 0 and constant & constant + 1 == 0:
            return a % (constant + 1)
        case "//" | "%" if constant is not None and constant > 0:
            return a // constant if op == "//" else a % constant
        case "/" if constant is not None and constant > 0:
            return choice(less(a, 0), -(-a // constant), a // constant)
    return _bounded(context, op, kind, a, b)


def _bounded(context: Context, op: str, kind: Scalar, a: Affine, b: Affine) -> Affine:
    """The result of an operator that is not affine."""
    ranges = _range(context, a, kind), _range(context, b, kind)
    (least_a, most_a), (least_b, most_b) = ranges
    result = _some((op, kind), (a, b), *kind.limits)

    def between_0_and(end: Affine, condition: Formula, otherwise: Affine = result) -> Affine:
        return choice(condition, up_to(at_least(result, ZERO), end), otherwise)

    match op:
        case "&":
            result = between_0_and(a, at_most(0, a))
            return between_0_and(b, at_most(0, b), result)
        case "%":
            return between_0_and(b - 1, less(0, b), choice(equal(b, 0), ZERO, result))
        case ">>":
            return between_0_and(a, at_most(0, a))
        case "/" | "//":
            return between_0_and(a, all_of([at_most(0, a), at_most(0, b)]))
        case "|" | "^" if min(least_a, least_b) >= 0:
            return _some(op, (a, b), 0, (1 << max(most_a, most_b).bit_length()) - 1)
        case "<<" if min(least_a, least_b) >= 0 and most_b < kind.bits:
            return _some(op, (a, b), least_a << least_b, most_a << most_b)
        case "*":
            corners = [x * y for x, y in product(*ranges)]
            return _some(op, (a, b), min(corners), max(corners))
    return result


def _range(context: Context, term: Affine, kind: Scalar) -> tuple[int, int]:
    least, greatest = kind.limits
    low, high = context.facts.least(term), context.facts.greatest(term)
    low = least if low is None else max(low, least)
    high = greatest if high is None else min(high, greatest)
    # In code that never runs the bounds may cross, and an empty range would prove anything.
    return (low, high) if low <= high else kind.limits


def _float_range(e: Expr) -> tuple[float, float]:
    """Bounds, from clamps to literals, that a float lies within unless it is NaN."""
    match e:
        case Op("max" | "min" | "maximum" | "minimum", (x, Const() as c) | (Const() as c, x)):
            limit = float(convert(c.value, c.type))
            least, greatest = _float_range(x)
            if limit == limit and e.op in ("max", "maximum"):
                return limit, max(greatest, limit)
            if limit == limit:
                return min(least, limit), limit
        case Op("floor" | "ceil" | "trunc" | "round", (x,)):
            least, greatest = _float_range(x)
            if math.isfinite(least + greatest):
                return float(math.floor(least)), float(math.ceil(greatest))
    return -math.inf, math.inf
