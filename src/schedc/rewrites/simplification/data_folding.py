"""Folding data expressions without changing a bit of any result.

`x + 0.0` and `x * 0.0` stay: the first turns -0.0 into 0.0, and the second depends on the sign of
`x` and on whether it is finite.
"""

from __future__ import annotations

import math

from schedc.ir.equivalence import fold_negated_literal
from schedc.ir.literals import exact_value, varies
from schedc.ir.node import number_key
from schedc.ir.nodes import Cast, Const, Expr, ExternCall, Op, Read
from schedc.ir.numbers import Number, convert, converter
from schedc.ir.operators import OPERATORS, evaluator
from schedc.ir.precision import (
    depends_on_use,
    literal_precision,
    operand_precision,
    unlike_operands,
)
from schedc.ir.scalars import Scalar, common_precision
from schedc.ir.traverse import with_operands

_ARITHMETIC = ("+", "-", "*", "/", "neg")


def fold_data(e: Expr, destination: Scalar) -> Expr:
    """An expression that gives what `e` does, once both are converted to `destination`."""
    e = fold_negated_literal(e)
    match e:
        case Cast(Const(int(number)), Scalar.LITERAL) if 0 <= number < 128 or destination.is_float:
            return Const(number, Scalar.LITERAL, e.span, e.tag)
    if e.type.is_literal and varies(e):
        return e
    if type(e) is Cast and e.type.is_data:
        return with_operands(e, [fold_data(e.arg, e.type.concrete)])
    if (type(e) is not Op and type(e) is not ExternCall) or not e.args:
        return e
    match e:
        case Op("if", (then, Const(is_taken), otherwise)) if _is_plain_float(then, otherwise):
            side = then if is_taken else otherwise
            return fold_data(side if side.type is e.type else Cast(side, e.type), destination)
    if destination.is_integer and e.type.is_literal:
        if (value := exact_value(e)) is None or not abs(value) < 1 << 64:
            return e
        return Const(value, Scalar.LITERAL, e.span, e.tag)
    if not (destination.is_integer and e.type.is_integer) and depends_on_use(e):
        return e
    default = literal_precision(destination)
    kind = operand_precision(e, default)
    if kind.is_storage:
        return e
    beside = common_precision([a.type for a in e.args])
    if beside.is_integer and not kind.is_integer:  # a float literal beside an integer
        return e
    new = with_operands(e, [a if type(a) is Read else fold_data(a, kind) for a in e.args])
    if new.type.is_literal and not e.type.is_literal:  # literals alone are computed otherwise
        return e
    if type(new) is Op and new.op in _ARITHMETIC and Const in map(type, new.args):
        folded = _literal_result(new, kind, destination) or _without_identity(
            new, kind, destination
        )
        if folded is not None:
            return folded
    if new is e:
        return e
    # An operand that became a literal, or lost its promotion, may have changed the operator's type.
    same_precision = operand_precision(new, default) is kind
    return new if same_precision and (unlike_operands(e) or not unlike_operands(new)) else e


def _is_plain_float(*sides: Expr) -> bool:
    """Whether either can stand for a choice between them, with at most a cast."""
    typed = [side for side in sides if not side.type.is_literal]
    return bool(typed) and all(side.type.is_float and type(side) is Read for side in typed)


def _value(e: Expr, kind: Scalar) -> Number | None:
    return convert(e.value, kind) if type(e) is Const and e.type.is_literal else None


def _literal_result(e: Op, kind: Scalar, destination: Scalar) -> Const | None:
    """A literal with all of a double's digits, since set_precision may yet widen its context."""
    if not (e.args[0].type.is_literal and e.args[-1].type.is_literal):
        return None
    values = [_value(arg, kind) for arg in e.args]
    if None in values:
        return None
    result = evaluator(e.op, kind)(*values)
    written = [arg.value for arg in e.args if isinstance(arg, Const)]
    in_doubles = OPERATORS[e.op].meaning(Scalar.F64).python
    candidates = [in_doubles(*(convert(value, Scalar.F64) for value in written))]
    if all(isinstance(value, int) for value in written) and abs(candidates[0]) < 2**53:
        whole = int(candidates[0])
        candidates[:0] = [whole] if whole == candidates[0] else []
    wanted = number_key(converter(kind, destination)(result))
    for value in candidates:
        if math.isfinite(value) and number_key(convert(value, destination)) == wanted:
            return Const(value, Scalar.LITERAL, span=e.span, tag=e.tag)
    return None


def _without_identity(e: Op, kind: Scalar, destination: Scalar) -> Expr | None:
    if len(e.args) != 2:
        return None
    orders = [e.args, e.args[::-1]] if e.op in ("+", "*") else [e.args]
    for x, literal in orders:
        value = _value(literal, kind)
        if value not in (0, 1) or x.type.concrete.promoted is not kind:
            continue
        neutral = convert({"+": -0.0, "-": 0.0}.get(e.op, 1.0), kind)
        if number_key(value) == number_key(neutral):
            return x
        if e.op == "*" and kind.is_integer and value == 0 and destination is not Scalar.E8M0:
            return Const(0, Scalar.LITERAL, span=e.span, tag=e.tag)
    return None
