"""Data values as Python numbers: their bits, and the conversions between them.

A value of an integer type is an `int` in that type's range. A value of any other precision is a
`float` that the format holds exactly.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from schedc.ir.scalars import FloatFormat, Scalar

Number = int | float
Converter = Callable[[Any], Any]


FORMATS = {kind: kind.format for kind in Scalar if kind.format}
"""Every floating-point precision but e8m0, which has an exponent and nothing else."""

_E8M0_BIAS, _E8M0_NAN = 127, 255
_DOUBLE = FORMATS[Scalar.F64]
_F64, _F32, _U64 = struct.Struct("<d"), struct.Struct("<f"), struct.Struct("<Q")


def encode(value: Number, kind: Scalar) -> int:
    """The bits, as an unsigned integer, of `value` converted to `kind`."""
    if kind.is_integer:
        return int(convert(value, kind)) & (1 << kind.bits) - 1
    if isinstance(value, int):
        value = _nearest_double(value) if kind is Scalar.F64 else _odd_double(value)
    form = FORMATS.get(kind)
    if form is None:
        return _encode_power(value)
    sign = form.sign if math.copysign(1.0, value) < 0 else 0
    return sign | _encode_magnitude(abs(value), form)


def decode(bits: int, kind: Scalar) -> Number:
    """The value of type `kind` that has these bits."""
    if kind.is_integer:
        return convert(bits, kind)
    form = FORMATS.get(kind)
    if form is None:
        return math.nan if bits == _E8M0_NAN else math.ldexp(1.0, bits - _E8M0_BIAS)
    code = bits & form.sign - 1
    exponent, fraction = divmod(code, 1 << form.fraction_bits)
    if code >= form.overflow:  # a NaN keeps its payload, so that a bitcast loses nothing
        payload = fraction << _DOUBLE.fraction_bits - form.fraction_bits
        magnitude: float = _F64.unpack(_U64.pack(_DOUBLE.overflow | payload))[0]
    else:
        significand = fraction | (exponent > 0) << form.fraction_bits
        magnitude = math.ldexp(significand, max(exponent, 1) - form.bias - form.fraction_bits)
    return -magnitude if bits & form.sign else magnitude


def convert(value: Number, kind: Scalar) -> Number:
    """Any Python number converted to `kind`, rounded once. This is also what a literal means."""
    result: Number = _narrowing(isinstance(value, int), kind)(value)
    return result


def float_literal(value: float, kind: Scalar) -> str:
    """The shortest C literal that is exactly this finite f32 or f64 value."""
    if kind is Scalar.F64:
        return repr(value)
    if value.is_integer() and abs(value) <= 2**32:
        return f"{value!r}f"
    for digits in range(6 if abs(value) > 1e-37 else 1, 18):  # `g` drops trailing zeros
        near = float(f"{value:.{digits}g}")
        # C rounds the decimal once, so the double between must not be what breaks a tie.
        sides = (math.nextafter(near, -math.inf), math.nextafter(near, math.inf))
        if all(convert(side, kind) == value for side in sides):
            break
    return f"{near!r}f"


def converter(source: Scalar, destination: Scalar) -> Converter:
    """The function that converts a value of one precision to another."""
    source, destination = (Scalar.I64 if t.is_control else t for t in (source, destination))
    if source is destination or (destination is Scalar.F64 and not source.is_integer):
        return _unchanged
    return _narrowing(source.is_integer, destination)


def bitcaster(source: Scalar, destination: Scalar) -> Converter:
    """The function that reads the bits of a value of one precision as another."""
    return lambda value: decode(encode(value, source), destination)


def rounder(kind: Scalar) -> Converter:
    """The function that fits the result of Python's arithmetic into `kind`."""
    return _narrowing(True, kind) if kind.is_integer else converter(Scalar.F64, kind)


def _unchanged(value: Number) -> Number:
    return value


@cache
def _narrowing(from_integer: bool, kind: Scalar) -> Converter:
    if kind.is_integer:
        least, greatest = kind.limits
        if from_integer:
            mask = greatest - least
            return lambda value: (value - least & mask) + least
        return partial(_saturate, least, greatest)
    if kind is Scalar.F64:
        return _nearest_double
    if kind is Scalar.F32:
        return (lambda value: _nearest_f32(_odd_double(value))) if from_integer else _nearest_f32
    value_of = cache(partial(decode, kind=kind))  # there are at most 65,536 codes
    return lambda value: value_of(encode(value, kind))


def _saturate(least: int, greatest: int, value: float) -> int:
    if least < value < greatest:
        return int(value)
    return 0 if value != value else least if value <= least else greatest


def _nearest_f32(value: float) -> float:
    try:
        rounded: float = _F32.unpack(_F32.pack(value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)
    return rounded


def _nearest_double(value: Number) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _odd_double(value: int) -> float:
    """The integer rounded to odd: rounding that again, to fewer digits, is as rounding once."""
    excess = value.bit_length() - 53
    if excess > 0:
        value = (value >> excess | (value & (1 << excess) - 1 != 0)) << excess
    return _nearest_double(value)


def _encode_magnitude(value: float, form: FloatFormat) -> int:
    if value != value:
        fraction: int = _U64.unpack(_F64.pack(value))[0] - _DOUBLE.overflow
        payload = fraction >> _DOUBLE.fraction_bits - form.fraction_bits
        return form.overflow | payload if payload else form.quiet_nan
    if value == math.inf:
        return form.overflow
    if value == 0:
        return 0
    exponent = max(math.frexp(value)[1] - 1, 1 - form.bias)
    significand = round(math.ldexp(value, form.fraction_bits - exponent))  # ties go to even
    return min((exponent + form.bias - 1 << form.fraction_bits) + significand, form.overflow)


def _encode_power(value: float) -> int:
    """The nearest power of two, ties upward. Zero, negatives and overflow give NaN."""
    if not 0 < value < math.inf:
        return _E8M0_NAN
    fraction, exponent = math.frexp(value)
    return min(max(exponent - (fraction < 0.75) + _E8M0_BIAS, 0), _E8M0_NAN)
