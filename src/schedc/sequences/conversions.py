"""Conversions between f32 and the types that fit a 32-bit lane.

A narrow float lies in the low bits of its lane, with the rest clear. An integer fills its lane.
None of these depends on subnormal arithmetic.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from schedc.ir.numbers import FORMATS
from schedc.ir.scalars import FloatFormat, Scalar
from schedc.sequences.lanes import Bits, Code, Floats, Value

_SINGLE = FORMATS[Scalar.F32]
_HALF_FRACTION = 1 << _SINGLE.fraction_bits - 1


def _rebias(form: FloatFormat) -> int:
    return _SINGLE.bias - form.bias << _SINGLE.fraction_bits


def _sign_distance(form: FloatFormat) -> int:
    return _SINGLE.sign.bit_length() - form.sign.bit_length()


def _widen(form: FloatFormat, c: Code, x: Bits) -> Floats:
    least_normal = 2.0 ** (1 - form.bias)
    code = c.let("code", x & form.sign - 1)
    moved = c.let("moved", code << _SINGLE.fraction_bits - form.fraction_bits)
    subnormal = c.let("subnormal", (moved + c.bits_of(least_normal)).as_floats() - least_normal)
    y = c.let(
        "y", (code < 1 << form.fraction_bits).select(subnormal.as_bits(), moved + _rebias(form))
    )
    y = c.let("y", (code < form.overflow).select(y, moved | _SINGLE.overflow))
    return (y | (x & form.sign) << _sign_distance(form)).as_floats()


def _round_off(bits: Bits, count: int, offset: int = 0) -> Bits:
    """Add `offset`, then drop `count` low bits, to nearest even."""
    return bits + ((1 << count - 1) - 1 + offset) + (bits >> count & 1) >> count


def _narrow(form: FloatFormat, c: Code, x: Floats) -> Bits:
    least_normal = 2.0 ** (1 - form.bias)
    dropped = _SINGLE.fraction_bits - form.fraction_bits
    size = c.let("size", x.as_bits() & _SINGLE.sign - 1)
    y = c.let("y", _round_off(size, dropped, -_rebias(form)))
    # The last place of `anchor` is the format's least subnormal, so the addition does the rounding.
    anchor = least_normal * 2.0**dropped
    subnormal = c.let("subnormal", (size.as_floats() + anchor).as_bits() - c.bits_of(anchor))
    y = c.let("y", (size < c.bits_of(least_normal)).select(subnormal, y))
    y = c.let("y", (y < form.overflow).select(y, c.bits(form.overflow)))
    if form.has_infinity:
        y = c.let("y", (size > _SINGLE.overflow).select(c.bits(form.quiet_nan), y))
    return y | x.as_bits() >> _sign_distance(form) & form.sign


def _f32_from_bf16(c: Code, x: Bits) -> Floats:
    return (x << 16).as_floats()


def _bf16_from_f32(c: Code, x: Floats) -> Bits:
    bits = c.let("bits", x.as_bits())
    is_nan = bits & _SINGLE.sign - 1 > _SINGLE.overflow
    return is_nan.select((bits | _HALF_FRACTION) >> 16, _round_off(bits, 16))


def _f32_from_e8m0(c: Code, x: Bits) -> Floats:
    # One fraction bit turns code 0 from zero into 2^-127, and code 255 from infinity into NaN.
    at_an_end = x + 1 & 254 < 1
    return (x << 23 | at_an_end.select(c.bits(_HALF_FRACTION), c.bits(0))).as_floats()


def _e8m0_from_f32(c: Code, x: Floats) -> Bits:
    bits = c.let("bits", x.as_bits())
    y = c.let("y", bits + _HALF_FRACTION >> 23)
    y = c.let("y", (bits < c.bits_of(1.5 * 2.0**-127)).select(c.bits(0), y))
    y = c.let("y", (bits < _SINGLE.overflow).select(y, c.bits(255)))
    return (bits > 0).select(y, c.bits(255))


def _saturate(kind: Scalar, c: Code, x: Floats) -> Bits:
    least, greatest = kind.limits
    x = c.let("x", (x.as_bits() & _SINGLE.sign - 1 > _SINGLE.overflow).select(c.floats(0), x))
    x = c.let("x", x.max(float(least)))
    if kind.is_narrow_integer:
        return x.at_most(float(greatest)).truncate()
    y = x.truncate()
    if not kind.is_signed:
        y = c.let("y", (x < 2.0**31).select(y, (x - 2.0**31).truncate() | 1 << 31))
    return (x < float(greatest + 1)).select(y, c.bits(greatest))


def _f32_from_ui32(c: Code, x: Bits) -> Floats:
    return (x >> 16).to_floats().mad(65536.0, (x & 0xFFFF).to_floats())  # only the sum rounds


_MINIFLOATS = [kind for kind, form in FORMATS.items() if form.bias < _SINGLE.bias]

WIDENINGS: dict[str, Callable[..., Value]] = {
    **{f"f32_from_{kind}": partial(_widen, FORMATS[kind]) for kind in _MINIFLOATS},
    "f32_from_bf16": _f32_from_bf16,
    "f32_from_e8m0": _f32_from_e8m0,
    "f32_from_ui32": _f32_from_ui32,
}

NARROWINGS: dict[str, Callable[..., Value]] = {
    **{f"{kind}_from_f32": partial(_narrow, FORMATS[kind]) for kind in _MINIFLOATS},
    "bf16_from_f32": _bf16_from_f32,
    "e8m0_from_f32": _e8m0_from_f32,
    **{f"{t}_from_f32": partial(_saturate, t) for t in Scalar if t.is_integer and t.bits <= 32},
}
