"""Sequences that raise e or 2 to a power: exp2, exp, expm1, tanh and erf."""

from __future__ import annotations

import math
from collections.abc import Sequence

from schedc.ir.numbers import decode
from schedc.sequences import coefficients
from schedc.sequences.lanes import Code, Floats

LN2 = math.log(2)
# ln 2 in two parts. The first is short enough that its product with any exponent is exact.
LN2_PARTS = {
    32: (0.693145751953125, 1.4286068e-06),
    64: (0.6931471803691238, 1.9082149292705877e-10),
}
# A table of 2^(j/32) leaves so little to the polynomial that its degree is 2. Exponents then have
# five more bits, so the first part of ln 2 has fewer.
_POWERS = tuple(2 ** (j / 32) for j in range(32))
_SHORTER_LN2_PARTS = (0.693115234375, 3.1946183e-05)


def _exponent_range(c: Code) -> tuple[float, float]:
    """Powers of two that round to zero and to infinity."""
    return float(-c.format.bias - c.format.fraction_bits - 1), float(c.format.bias + 2)


def _scale_in_two_steps(c: Code, p: Floats, t: Floats) -> Floats:
    """p * 2^n, where `t` holds n plus twice the bias. Half of n is always a normal exponent."""
    half = c.let("half", t.as_bits() >> 1)
    rest = c.let("rest", t.as_bits() - half)
    return p * c.power_of_two(half) * c.power_of_two(rest)


def _exp2_by_scaling(c: Code, x: Floats, series: Sequence[float]) -> Floats:
    n = c.let("n", x.apply("round"))
    return c.polynomial(c.let("f", x - n), (1.0, *series)).apply("scale", n)


def exp2(c: Code, x: Floats) -> Floats:
    series = coefficients.EXP2[c.width]
    if c.has("scale"):
        return _exp2_by_scaling(c, x, series)
    low, high = _exponent_range(c)
    x = c.let("x", c.let("x", x.at_least(low)).at_most(high))
    shift = c.rounding_constant(2 * c.format.bias)
    t = c.let("t", x + shift)
    f = c.let("f", x - (t - shift))
    return _scale_in_two_steps(c, c.polynomial(f, (1.0, *series)), t)


def _times_series(c: Code, s: Floats, f: Floats, series: Sequence[float]) -> Floats:
    """s (1 + f P(f)), without rounding the sum in parentheses."""
    return s.mad(c.polynomial(f, series) * f, s)


def _exp2_by_table(c: Code, x: Floats) -> Floats:
    t = c.let("t", x.apply("add_down", c.floats(c.rounding_constant() / 32)))
    s = c.let("s", t.as_bits().look_up(_POWERS))
    f = c.let("f", x.apply("past_32nd"))
    return _times_series(c, s, f, coefficients.STEP_EXP2).apply("scale_by_floor", x)


def _exp2_in_range(c: Code, x: Floats, longest: int = 12) -> Floats:
    shift = c.rounding_constant()
    t = c.let("t", x + shift)
    f = c.let("f", x - (t - shift))
    p = c.polynomial(f, (1.0, *coefficients.SHORT_EXP2[c.width]), longest)
    return (p.as_bits() + (t.as_bits() << c.format.fraction_bits)).as_floats()


def approx_exp2(c: Code, x: Floats) -> Floats:
    if c.width == 32 and all(map(c.has, ("look_up", "add_down", "past_32nd", "scale_by_floor"))):
        return _exp2_by_table(c, x)
    series = coefficients.SHORT_EXP2[c.width]
    if c.has("scale"):
        return _exp2_by_scaling(c, x, series)
    # At the clamp the polynomial is exactly 1, and the integer sum exactly 0.
    return _exp2_in_range(c, c.let("x", x.max(float(-c.format.bias))))


def _reduce(c: Code, x: Floats, offset: int, by_table: bool = False) -> tuple[Floats, ...]:
    """Split x into n ln 2 + r. Gives n + `offset` in a float's low bits, n and r.

    For the table, n is a multiple of 1/32.
    """
    high, low = _SHORTER_LN2_PARTS if by_table else LN2_PARTS[c.width]
    shift = c.rounding_constant(offset) / (32 if by_table else 1)
    t = c.let("t", x.mad(1 / LN2, shift))
    n = c.let("n", t - shift)
    return t, n, c.let("r", n.mad(-low, c.let("r", n.mad(-high, x))))


def _expm1(c: Code, r: Floats) -> Floats:
    return c.let("p", c.polynomial(r, coefficients.EXPM1[c.width]).mad(r * r, r))


def exp(c: Code, x: Floats) -> Floats:
    low, high = _exponent_range(c)
    x = c.let("x", c.let("x", x.at_least(low * LN2)).at_most(high * LN2))
    t, n, r = _reduce(c, x, 2 * c.format.bias)
    p = c.let("p", _expm1(c, r) + 1.0)
    return p.apply("scale", n) if c.has("scale") else _scale_in_two_steps(c, p, t)


def _exp_by_table(c: Code, x: Floats) -> Floats:
    t, _, r = _reduce(c, x, 0, by_table=True)
    # Shifting n into the exponent leaves j in the fraction, so each entry is less by as much.
    places = c.format.fraction_bits - 5
    table = [decode(c.bits_of(power) - (j << places), c.kind) for j, power in enumerate(_POWERS)]
    s = c.let("s", (t.as_bits().look_up(table).as_bits() + (t.as_bits() << places)).as_floats())
    return _times_series(c, s, r, coefficients.STEP_EXP)


def approx_exp(c: Code, x: Floats) -> Floats:
    x = c.let("x", x.max(-c.format.bias * LN2))  # where the power of two has all its bits clear
    if c.width == 32 and c.has("look_up"):
        return _exp_by_table(c, x)
    t, _, r = _reduce(c, x, c.format.bias)
    p = c.polynomial(r, (1.0, *coefficients.SHORT_EXP[c.width]))
    return p * c.power_of_two(t.as_bits())


def _reduce_in_parts(c: Code, x: Floats, extra: Floats | None, offset: int) -> tuple[Floats, ...]:
    """As `_reduce` of x + `extra`, but gives e^r - 1 for r: an exact head and a small tail."""
    high, low = LN2_PARTS[c.width]
    shift = c.rounding_constant(offset)
    t = c.let("t", x.mad(1 / LN2, shift))
    n = c.let("n", t - shift)
    head = c.let("head", n.mad(-high, x))
    rest = c.let("rest", n * -low if extra is None else n.mad(-low, extra))
    r = c.let("r", head + rest)
    tail = c.let("tail", c.polynomial(r, coefficients.EXPM1[c.width]).mad(r * r, rest))
    return t, n, head, tail


def expm1(c: Code, x: Floats) -> Floats:
    form = c.format
    within = c.let("within", x.at_least(-(form.fraction_bits + 4) * LN2))
    within = c.let("within", within.at_most((form.bias + 1.25) * LN2))
    # Half the result is found, since 2^n itself may overflow where the result does not.
    t, _, head, tail = _reduce_in_parts(c, within, None, form.bias - 1)
    s = c.let("s", c.power_of_two(t.as_bits()))
    half = c.let("half", tail.mad(s, head.mad(s, s - 0.5)))
    return (x.magnitude() < 0.5 ** (form.fraction_bits + 2)).select(x, half + half)


def exp_of_sum(c: Code, high: Floats, low: Floats) -> Floats:
    """e^(high + low), so nearly rounded once that an exact power comes out exact."""
    least, greatest = (exponent * LN2 for exponent in _exponent_range(c))
    low = c.let("low", (high.magnitude() < -least).select(low, c.floats(0)))
    high = c.let("high", c.let("high", high.at_least(least)).at_most(greatest))
    t, n, head, tail = _reduce_in_parts(c, high, low, 2 * c.format.bias)
    p, lost = c.exact_sum("p", c.floats(1), head)
    p = c.let("p", p + (lost + tail))
    return p.apply("scale", n) if c.has("scale") else _scale_in_two_steps(c, p, t)


def _doubled_expm1(c: Code, a: Floats) -> Floats:
    """e^2a - 1, for a ≥ 0. It stops growing once tanh a has rounded to 1."""
    doubled = c.let("doubled", c.let("doubled", a + a).at_most(float(c.format.fraction_bits)))
    t, _, r = _reduce(c, doubled, c.format.bias)
    s = c.let("s", c.power_of_two(t.as_bits()))
    return c.let("e", _expm1(c, r).mad(s, s - 1.0))


def tanh(c: Code, x: Floats) -> Floats:
    a = c.let("a", x.magnitude())
    large = c.let("large", c.floats(1) - c.floats(2) / (_doubled_expm1(c, a) + 2.0))
    z = c.let("z", a * a)
    small = c.let("small", (c.polynomial(z, coefficients.TANH[c.width]) * z).mad(a, a))
    return c.let("a", (a < coefficients.TANH_SWITCH).select(small, large)).signed_as(x)


def approx_tanh(c: Code, x: Floats) -> Floats:
    e = _doubled_expm1(c, c.let("a", x.magnitude()))
    return (e / (e + 2.0)).signed_as(x)


def erf(c: Code, x: Floats) -> Floats:
    """A series up to 1, and past that 1 - 2^P. Two polynomials in a row call for trees."""
    a = c.let("a", x.magnitude())
    past = c.let("past", a.at_most(coefficients.ERF_END[c.width]) - 1.0)
    exponent = c.polynomial(past, coefficients.LOG2_ERFC[c.width], longest=6)
    series = c.polynomial(c.let("z", a * a), coefficients.ERF[c.width], longest=8)
    small = c.let("small", series.mad(a, a))
    large = c.let("large", c.floats(1) - _exp2_in_range(c, exponent, longest=6))
    return c.let("a", (c.floats(1) < a).select(large, small)).signed_as(x)
