"""Sequences that take a logarithm: log2, log, log1p and pow."""

from __future__ import annotations

import math
from collections.abc import Sequence

from schedc.ir.numbers import convert
from schedc.sequences import coefficients, rounding
from schedc.sequences.exponentials import LN2_PARTS, exp_of_sum
from schedc.sequences.lanes import Bits, Code, Floats, Mask


def _small_integer(c: Code, n: Bits, offset: int = 0) -> Floats:
    """n - `offset` as a float, for an n that fits the fraction."""
    unit = 2.0**c.format.fraction_bits
    return (n | c.bits_of(unit)).as_floats() - (unit + offset)


def _split(c: Code, x: Floats) -> tuple[Floats, Floats]:
    """For a positive normal x, e and f such that x = 2^e (1 + f), with 1 + f within √2 of 1."""
    root_half = c.bits_of(math.sqrt(0.5))
    moved = c.let("moved", x.as_bits() + (c.bits_of(1.0) - root_half))
    e = c.let("e", _small_integer(c, moved >> c.format.fraction_bits, c.format.bias))
    fraction = moved & (1 << c.format.fraction_bits) - 1
    return e, c.let("f", (fraction + root_half).as_floats() - 1.0)


def _split_any(c: Code, x: Floats) -> tuple[Floats, Floats]:
    """As `_split`, for a subnormal too, on which it does no arithmetic."""
    form = c.format
    subnormal = x.as_bits() < 1 << form.fraction_bits
    e, f = _split(c, c.let("normal", subnormal.select(_small_integer(c, x.as_bits()), x)))
    places = subnormal.select(c.floats(form.bias + form.fraction_bits - 1), c.floats(0))
    return c.let("e", e - places), f


def _is_special(c: Code, x: Floats) -> Mask:
    """Whether it is anything but positive and normal. The sum makes those the least integers."""
    shift = c.format.sign - (1 << c.format.fraction_bits)
    return x.as_bits() + shift > c.format.overflow - 1 + shift


def _with_special_values(c: Code, x: Floats, logarithm: Floats) -> Floats:
    """`logarithm`, where x is positive and finite."""
    bits = c.let("bits", x.as_bits())
    y = c.let("y", (bits < c.format.overflow).select(logarithm, x))
    y = c.let("y", (bits < 0).select(c.floats(math.nan), y))
    return (bits & c.format.sign - 1 < 1).select(c.floats(-math.inf), y)


def _binary(c: Code, e: Floats, f: Floats, series: Sequence[float]) -> Floats:
    return e + c.let("p", c.polynomial(f, series).mad(f, f))


def log2(c: Code, x: Floats) -> Floats:
    series = coefficients.LOG2[c.width]
    c.usually(lambda: _is_special(c, x), lambda: _binary(c, *_split(c, x), series))
    return _with_special_values(c, x, _binary(c, *_split_any(c, x), series))


def approx_log2(c: Code, x: Floats) -> Floats:
    return _binary(c, *_split(c, x), coefficients.SHORT_LOG2[c.width])


def _natural(c: Code, e: Floats, f: Floats, extra: Floats | None = None) -> Floats:
    """e ln 2 + ln(1 + f) + `extra`, the smallest terms first."""
    high, low = LN2_PARTS[c.width]
    rest = c.let("rest", e * low if extra is None else e.mad(low, extra))
    tail = c.let("tail", c.polynomial(f, coefficients.LOG[c.width]).mad(f * f, rest))
    return e.mad(high, f + tail)


def log(c: Code, x: Floats) -> Floats:
    c.usually(lambda: _is_special(c, x), lambda: approx_log(c, x))
    return _with_special_values(c, x, _natural(c, *_split_any(c, x)))


def approx_log(c: Code, x: Floats) -> Floats:
    return _natural(c, *_split(c, x))


def _log1p(c: Code, x: Floats, u: Floats) -> Floats:
    """`u` is 1 + x, rounded. What that lost is put back by the slope, 1 / u."""
    e, f = _split(c, u)
    # Four times 2^-e is a normal number, whatever e is.
    fourfold = ((f + 1.0).as_bits() - u.as_bits() + c.bits_of(4.0)).as_floats()
    lost = c.let("lost", (x - (u - 1.0)) * fourfold)
    return _natural(c, e, f, lost * c.polynomial(f, (0.25, -0.25, 0.2)))


def log1p(c: Code, x: Floats) -> Floats:
    u = c.let("u", x + 1.0)
    c.usually(lambda: _is_special(c, u), lambda: _log1p(c, x, u).signed_as(x))
    return c.let("y", _with_special_values(c, u, _log1p(c, x, u))).signed_as(x)


def approx_log1p(c: Code, x: Floats) -> Floats:
    return _log1p(c, x, c.let("u", x + 1.0)).signed_as(x)


def _long_log(c: Code, e: Floats, f: Floats) -> tuple[Floats, Floats]:
    """e ln 2 + ln(1 + f) as a sum of two floats, with a dozen more bits than one holds.

    For s = f / (1 + f/2), ln(1 + f) is s + s^3 / 12 + s^5 P(s^2). Each `_low` is a rounding error.
    """
    inverse = c.let("inverse", c.floats(1) / f.mad(0.5, 1.0))
    s = c.let("s", f * inverse)
    s_low = c.let("s_low", s.fma(f * -0.5, f - s) * inverse)
    z = c.let("z", s * s)
    cube = c.let("cube", z * s)
    cube_low = c.let("cube_low", s.product_error(s, z).mad(s, z.product_error(s, cube)))
    twelfth = float(convert(1 / 12, c.kind))
    term = c.let("term", cube * twelfth)
    low = c.let("low", cube_low.mad(twelfth, cube.product_error(twelfth, term)))
    low = c.let("low", s_low.mad(c.polynomial(z, (1.0, 0.25, 0.0625)), low))
    ln2_high, ln2_low = LN2_PARTS[c.width]
    total, lost = c.exact_sum("part", s, term)
    total, more = c.exact_sum("total", c.let("whole", e * ln2_high), total)
    low = c.let("low", e.mad(ln2_low, low + (lost + more)))
    low = c.let("low", c.polynomial(z, coefficients.LONG_LOG[c.width]).mad(cube, low))
    high, lost = c.exact_sum("high", total, low)
    return high, c.let("low", lost)


def _raised(c: Code, high: Floats, low: Floats, y: Floats) -> Floats:
    """e^(y (high + low))."""
    product = c.let("product", high * y)
    return exp_of_sum(c, product, c.let("low", low.mad(y, high.product_error(y, product))))


def approx_pow(c: Code, x: Floats, y: Floats) -> Floats:
    return _raised(c, *_long_log(c, *_split(c, x)), y)


def pow(c: Code, x: Floats, y: Floats) -> Floats:
    """C's special values. An infinite exponent acts as a huge even one."""
    c.usually(lambda: _is_special(c, x + (y - y)), lambda: approx_pow(c, x, y))
    a = c.let("a", x.magnitude())
    huge = 2.0 ** (c.format.fraction_bits + 20)
    y = c.let("y", x.equals(1.0).select(c.floats(0), c.let("y", y.at_least(-huge)).at_most(huge)))
    high, low = _long_log(c, *_split_any(c, a))
    high = c.let("high", (a.as_bits() < c.format.overflow).select(high, a))
    high = c.let("high", (a.as_bits() < 1).select(c.floats(-math.inf), high))
    power = c.let("power", _raised(c, high, low, y))
    halved = c.let("halved", y * 0.5)
    is_odd = (halved - rounding.round(c, halved)).magnitude().equals(0.5)
    power = c.let("power", is_odd.select(power.signed_as(x), power))
    # As signed integers, the negative floats come first, from -0 to -inf. Less 1, -0 comes last.
    has_no_root = x.as_bits() - 1 < c.bits_of(-math.inf) - 1
    root = c.let("root", has_no_root.select(c.floats(math.nan), power))
    power = c.let("power", rounding.round(c, y).equals(y).select(power, root))
    return y.equals(0.0).select(c.floats(1), power)
