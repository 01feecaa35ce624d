"""The C expression for each literal, operator, conversion and bitcast."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

from schedc.backend.cexpr import POSTFIX, PRECEDENCE, UNARY, Expr
from schedc.backend.scalar.c_types import c_type
from schedc.backend.scalar.support import conversion_routine, operator_routine, routines_named_in
from schedc.ir.numbers import Number, convert, float_literal
from schedc.ir.operators import OPERATORS
from schedc.ir.scalars import Scalar

_NATIVE_FLOATS = (Scalar.F32, Scalar.F64)


class Form(NamedTuple):
    """C text with a hole for each operand. Precedences are C's; the higher binds tighter."""

    template: str
    precedence: int = POSTFIX
    operand_precedences: tuple[int, ...] = ()  # an operand below its own needs parentheses

    @property
    def routines(self) -> tuple[str, ...]:
        return routines_named_in(self.template)

    def apply(self, *operands: Expr) -> Expr:
        pairs = zip(operands, self.operand_precedences, strict=True)
        texts = [operand.within(needed) for operand, needed in pairs]
        return Expr(self.template.format(*texts), self.precedence)

    def then(self, outer: Form) -> Form:
        """`outer`, which takes one operand, applied to this form."""
        both = outer.apply(Expr(self.template, self.precedence))
        return Form(both.text, both.precedence, self.operand_precedences)


_UNCHANGED = Form("{0}", UNARY, (UNARY,))


def call_form(function: str, arity: int) -> Form:
    holes = ", ".join(f"{{{position}}}" for position in range(arity))
    return Form(f"{function}({holes})", POSTFIX, (0,) * arity)


def _cast(kind: Scalar) -> Form:
    return Form(f"({c_type(kind)}){{0}}", UNARY, (UNARY,))


def literal_form(value: Number, kind: Scalar) -> Form:
    """A literal converted to `kind`, with every digit that the type holds."""
    value = convert(value, kind)
    if isinstance(value, int):
        text = _integer_literal(value, kind)
    elif kind not in _NATIVE_FLOATS:
        return literal_form(value, Scalar.F32).then(conversion_form(Scalar.F32, kind))
    elif math.isfinite(value):
        text = float_literal(value, kind)
    else:
        suffix = "f" if kind is Scalar.F32 else ""
        magnitude = f'nan{suffix}("")' if math.isnan(value) else f"huge_val{suffix}()"
        text = f"{'-' if value < 0 else ''}__builtin_{magnitude}"
    return Form(text, UNARY if text.startswith("-") else POSTFIX)


def _integer_literal(value: int, kind: Scalar) -> str:
    if kind.is_narrow_integer:
        return str(value)
    if kind.is_signed and value == kind.limits[0]:
        return f"INT{kind.bits}_MIN"
    if kind.bits == 64:
        return f"{'-' * (value < 0)}{'' if kind.is_signed else 'U'}INT64_C({abs(value)})"
    return str(value) if kind.is_signed else f"{value}u"


@cache
def operator_form(name: str, kind: Scalar) -> Form:
    """An operator on settled operands of precision `kind`."""
    op = OPERATORS[name]
    c = op.meaning(kind).c
    # Compilers warn of an integer comparison whose answer they can see, so those are calls too.
    if kind in _NATIVE_FLOATS or (kind.is_integer and not op.gives_bool):
        if c == "-a":
            return Form("-{0}", UNARY, (POSTFIX,))
        if c == f"a {name} b":
            own = PRECEDENCE[name]
            needed = (UNARY, UNARY) if name in "&|^" else (own, own + 1)  # for -Wparentheses
            return Form(f"{{0}} {name} {{1}}", own, needed)
    return call_form(operator_routine(name, kind), op.arity)


def adds_in_place(kind: Scalar) -> bool:
    """Whether C's `+=` on this precision means what ours does."""
    return kind in _NATIVE_FLOATS or (kind.is_integer and not (kind.is_signed and kind.bits >= 32))


@cache
def conversion_form(source: Scalar, destination: Scalar) -> Form:
    if source is destination:
        return _UNCHANGED
    if source.is_integer and destination.is_integer:
        return _cast(destination)
    if not source.is_integer and source not in _NATIVE_FLOATS:
        widen = call_form(conversion_routine(source, Scalar.F32), 1)
        if destination is Scalar.F32:
            return widen
        return widen.then(conversion_form(Scalar.F32, destination))
    if destination in _NATIVE_FLOATS and not (source.is_integer and source.bits == 64):
        return _cast(destination)
    if destination.is_integer or destination in _NATIVE_FLOATS or source is Scalar.F32:
        return call_form(conversion_routine(source, destination), 1)
    return _to_odd_f32(source).then(conversion_form(Scalar.F32, destination))


def _to_odd_f32(source: Scalar) -> Form:
    """To f32 in such a way that a second rounding, to a narrower float, is as good as one."""
    if source.is_narrow_integer:
        return _cast(Scalar.F32)
    from_f64 = call_form("schedc_odd_f32_from_f64", 1)
    if source is Scalar.F64:
        return from_f64
    if source.bits == 32:
        return _cast(Scalar.F64).then(from_f64)
    return call_form(f"schedc_odd_f64_from_{source}", 1).then(from_f64)


@cache
def bitcast_form(source: Scalar, destination: Scalar) -> Form:
    if source is destination:
        return _UNCHANGED
    if {source, destination}.isdisjoint((Scalar.F16, *_NATIVE_FLOATS)):  # both are integers in C
        return _cast(destination)
    if source is Scalar.F16:
        return call_form("schedc_f16_as_ui16", 1).then(bitcast_form(Scalar.UI16, destination))
    return call_form(f"schedc_{source}_as_{destination}", 1)
