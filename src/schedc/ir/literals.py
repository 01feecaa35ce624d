"""What literals mean beside integers. docs/numbers.md states these rules as a table.

A control value among data, which is a `Cast` to `LITERAL`, has no type of its own either. Nor has
a choice between literals, or arithmetic on such things. These are said to *vary*.
"""

from __future__ import annotations

from collections.abc import Sequence

from schedc.ir.nodes import Cast, Const, Expr, Op
from schedc.ir.numbers import Number, convert
from schedc.ir.operators import OPERATORS, Operands
from schedc.ir.scalars import Scalar

_MAX_SHIFT = 1024  # no type holds a number that is shifted further
_BITWISE = ("&", "|", "^")
_WRAPPING = ("+", "-", "*")


def exact_value(e: Expr) -> Number | None:
    """The value that Python gives an expression of literals; None if it calls or varies."""
    if type(e) is Const:
        return e.value
    if type(e) is not Op or e.op == "if" or not (operator := OPERATORS[e.op]).on_signed:
        return None
    values = [value for arg in e.args if (value := exact_value(arg)) is not None]
    if len(values) < len(e.args):
        return None
    result: Number
    if operator.on_floats and float in map(type, values):
        result = operator.on_floats.python(*(convert(value, Scalar.F64) for value in values))
    elif not all(map(is_whole, values)):
        return None
    elif e.op in ("<<", ">>") and (count := int(values[1])) >= 64:
        count = min(count, _MAX_SHIFT)
        result = int(values[0]) << count if e.op == "<<" else int(values[0]) >> count
    else:
        result = operator.on_signed.python(*map(int, values))
    return result


def varies(e: Expr) -> bool:
    """Whether an expression of type `LITERAL` depends on anything but literals."""
    return type(e) is Cast or e.type.is_bool or any(map(varies, e.operands))


def python_type(e: Expr) -> Scalar:
    """`i64` where Python would make an `int` of an expression of type `LITERAL`, and else `f64`."""
    match e:
        case Const():
            is_integer = isinstance(e.value, int)
        case Cast():
            is_integer = e.arg.type.is_control
        case Op() if OPERATORS[e.op].on_signed:
            kinds = [python_type(arg) for arg in e.args if arg.type.is_data]
            is_integer = needs_integers(e.op) or Scalar.F64 not in kinds
        case _:
            is_integer = False
    return Scalar.I64 if is_integer else Scalar.F64


def possible_values(e: Expr) -> list[Number | None]:
    """Values of an expression of type `LITERAL` that span all the others. None is any float."""
    if type(e) is Op and e.op == "if":
        return possible_values(e.args[0]) + possible_values(e.args[2])
    if (value := exact_value(e)) is not None:
        return [value]
    return [*Scalar.I64.limits] if python_type(e) is Scalar.I64 else [None]


def is_whole(value: Number | None) -> bool:
    return isinstance(value, int) or (value is not None and value.is_integer())


def holds(kind: Scalar, value: Number) -> bool:
    least, greatest = kind.limits
    return least <= value <= greatest


def needs_integers(op: str | None) -> bool:
    return op is not None and OPERATORS[op].data is Operands.INTEGERS


def working_type(
    op: str | None, kind: Scalar, args: Sequence[Expr], to_integer: bool = True
) -> Scalar | None:
    """The type in which an operation works that would work in this integer type but for literals.

    `op` is None for an extern. There is no such type if a literal is too large.
    """
    to_integer = to_integer or needs_integers(op)
    if op and not OPERATORS[op].on_signed:
        return Scalar.F64
    values = [value for arg in args if arg.type.is_literal for value in possible_values(arg)]
    if op in _WRAPPING or needs_integers(op) or kind.bits == 64:
        # As in NumPy, an integer that varies takes the type that it meets.
        values = [] if values == [*Scalar.I64.limits] else values
    integers = [
        v
        for v in values
        if isinstance(v, int) or (v is not None and to_integer and is_whole(v) and holds(kind, v))
    ]
    if len(integers) < len(values):
        return Scalar.F64
    misfits = [v for v in integers if not holds(kind, v)]
    least_signed = -(1 << kind.bits - 1)
    if all(op in _BITWISE and least_signed <= v < 0 for v in misfits):
        return kind
    if kind.bits < 64:
        wider = (kind.promoted, Scalar.I64)
        return next((t for t in wider if all(holds(t, v) for v in integers)), None)
    may_wrap = op in _BITWISE or (op in _WRAPPING and to_integer)
    return kind if may_wrap and all(least_signed <= v < 1 << 64 for v in misfits) else None


def integer_test(op: str, kind: Scalar, value: Number) -> tuple[str, int]:
    """`x op value` for an integer `x`, as a comparison with a number that its type holds."""
    least, greatest = kind.limits
    test = OPERATORS[op].meaning(kind).python
    if least <= value <= greatest:
        if is_whole(value):
            return op, int(value)
        below = int(value // 1)
        if test(below, value) != test(below + 1, value):
            return "<=" if test(below, value) else ">", below
    return ">=" if test(least, value) else "<", least  # always, or never
