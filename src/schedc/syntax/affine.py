"""Which arithmetic, as it is written, stays within what proofs know exactly."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from schedc.errors import SchedcTypeError
from schedc.ir import build
from schedc.ir.nodes import Cast, Const, Expr, Op, Read
from schedc.ir.operators import OPERATORS
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import with_operands

_ON_BITS = ("&", "<<", ">>")


class NotAffine(SchedcTypeError):
    """Where it need not be affine, it is computed as data."""


def not_affine(e: Expr, problem: str, hint: str = "") -> NotAffine:
    message = f"`{expr_text(e)}` {problem}, where a control value is needed"
    return NotAffine(message, at=e, hint=hint)


def terms(*exprs: Expr) -> Iterator[Expr]:
    """What the arithmetic in some expressions combines."""
    pending = list(exprs)
    while pending:
        e = pending.pop()
        if isinstance(e, Op) and not e.type.is_bool:
            pending += e.args
        else:
            yield control_in(e) or e


def control_in(e: Expr) -> Expr | None:
    """The control value that this data is, if it is one."""
    return e.arg if type(e) is Cast and e.type.is_literal and e.arg.type.is_control else None


def has_variable(*exprs: Expr) -> bool:
    """Whether they combine an integer control value that is no literal and no element."""
    return any(t.type.is_index and not isinstance(t, Const | Read) for t in terms(*exprs))


def is_control(*exprs: Expr) -> bool:
    """Whether they are meant as control values, as far as they themselves show."""
    return has_variable(*exprs) or all(term.type is Scalar.INT for term in terms(*exprs))


def is_division(e: Expr) -> bool:
    return type(e) is Op and e.op == "/"


def has_wide_remainder(e: Expr) -> bool:
    """Whether it takes a `%` of more than an element, which as control is done in 64 bits."""
    if not isinstance(e, Op) or e.type.is_bool:
        return False
    return (e.op == "%" and type(e.args[0]) is Op) or any(map(has_wide_remainder, e.args))


def require_control_operator(e: Op) -> None:
    if OPERATORS[e.op].on_control is None and e.op not in ("//", *_ON_BITS):
        raise not_affine(e, "is an operation on data")


def control_operation(e: Op, args: Sequence[Expr]) -> Expr:
    """The operation on these control values."""
    if e.op in _ON_BITS:
        return _as_arithmetic(e, *args)
    if e.op == "*" and all(build.constant_value(a) is None for a in args):
        hint = "one side of a control `*` must be a constant"
        raise NotAffine(f"`{expr_text(e)}` multiplies two variables", at=e, hint=hint)
    if e.op in ("/", "//", "%") and (not (divisor := build.constant_value(args[1])) or divisor < 0):
        error = SchedcTypeError if e.op == "/" and divisor is not None else NotAffine
        raise error(f"`{expr_text(e)}` needs a positive constant on the right of `{e.op}`", at=e)
    if e.op == "//":
        return Op("/", tuple(args), Scalar.INDEX, e.span, e.tag)
    return with_operands(e, args)


def _as_arithmetic(e: Op, value: Expr, right: Expr) -> Op:
    """A shift by a constant, or a mask of the low bits. Those of an element stay data."""
    constant = build.constant_value(right)
    if constant is not None and constant >= 0 and Read not in map(type, terms(value)):
        if e.op == "&" and (constant + 1).bit_count() == 1 and constant < 1 << 62:
            return build.op("%", value, constant + 1, span=e.span)
        if e.op != "&" and constant < 63:
            return build.op("*" if e.op == "<<" else "/", value, 1 << constant, span=e.span)
    raise not_affine(e, "is an operation on data")
