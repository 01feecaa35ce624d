"""exp2, exp, log2, tanh and rsqrt. Their bounds are in the operator table.

Each takes the code being written and its operand, and gives its result.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from schedc.ir.numbers import decode
from schedc.sequences import coefficients
from schedc.sequences.lanes import Bits, Code, Floats

LN2 = math.log(2)
# ln 2 in two parts. The first is short enough that its product with any exponent is exact.
_LN2_PARTS = {
    32: (0.693145751953125, 1.4286068e-06),
    64: (0.6931471803691238, 1.9082149292705877e-10),
}
# A table of 2^(j/32) leaves so little to the polynomial that its degree is 2. Exponents then have
# five more bits, so the first part of ln 2 has fewer.
_POWERS = tuple(2 ** (j / 32) for j in range(32))
_SHORTER_LN2_PARTS = (0.693115234375, 3.1946183e-05)


def _rounding_constant(c: Code, offset: int) -> float:
    """Adding this leaves, in a float's low bits, the nearest integer plus `offset`."""
    return 1.5 * 2.0**c.format.fraction_bits + offset


def _exponent_range(c: Code) -> tuple[float, float]:
    """Powers of two that round to zero and to infinity."""
    return float(-c.format.bias - c.format.fraction_bits - 1), float(c.format.bias + 2)


def _power_of_two(c: Code, biased: Bits) -> Floats:
    return (biased << c.format.fraction_bits).as_floats()


def _scale_in_two_steps(c: Code, p: Floats, t: Floats) -> Floats:
    """p * 2^n, where `t` holds n plus twice the bias. Half of n is always a normal exponent."""
    half = c.let("half", t.as_bits() >> 1)
    rest = c.let("rest", t.as_bits() - half)
    return p * _power_of_two(c, half) * _power_of_two(c, rest)


def _exp2_by_scaling(c: Code, x: Floats, series: Sequence[float]) -> Floats:
    n = c.let("n", x.apply("round"))
    return c.polynomial(c.let("f", x - n), (1.0, *series)).apply("scale", n)


def exp2(c: Code, x: Floats) -> Floats:
    series = coefficients.EXP2[c.width]
    if c.has("scale"):
        return _exp2_by_scaling(c, x, series)
    low, high = _exponent_range(c)
    x = c.let("x", c.let("x", x.at_least(low)).at_most(high))
    shift = _rounding_constant(c, 2 * c.format.bias)
    t = c.let("t", x + shift)
    f = c.let("f", x - (t - shift))
    return _scale_in_two_steps(c, c.polynomial(f, (1.0, *series)), t)


def _times_series(c: Code, s: Floats, f: Floats, series: Sequence[float]) -> Floats:
    """s (1 + f P(f)), without rounding the sum in parentheses."""
    return s.mad(c.polynomial(f, series) * f, s)


def _exp2_by_table(c: Code, x: Floats) -> Floats:
    t = c.let("t", x.apply("add_down", c.floats(_rounding_constant(c, 0) / 32)))
    s = c.let("s", t.as_bits().look_up(_POWERS))
    f = c.let("f", x.apply("past_32nd"))
    return _times_series(c, s, f, coefficients.STEP_EXP2).apply("scale_by_floor", x)


def approx_exp2(c: Code, x: Floats) -> Floats:
    if c.width == 32 and all(map(c.has, ("look_up", "add_down", "past_32nd", "scale_by_floor"))):
        return _exp2_by_table(c, x)
    series = coefficients.SHORT_EXP2[c.width]
    if c.has("scale"):
        return _exp2_by_scaling(c, x, series)
    # At the clamp the polynomial is exactly 1, and the integer sum below exactly 0.
    x = c.let("x", x.max(float(-c.format.bias)))
    shift = _rounding_constant(c, 0)
    t = c.let("t", x + shift)
    p = c.polynomial(c.let("f", x - (t - shift)), (1.0, *series))
    return (p.as_bits() + (t.as_bits() << c.format.fraction_bits)).as_floats()


def _reduce(c: Code, x: Floats, offset: int) -> tuple[Floats, Floats, Floats]:
    """Split x into n ln 2 + r. Gives n + `offset` in a float's low bits, n and r."""
    return _split(c, x, _rounding_constant(c, offset), _LN2_PARTS[c.width])


def _split(
    c: Code, x: Floats, shift: float, ln2_parts: tuple[float, float]
) -> tuple[Floats, Floats, Floats]:
    """As `_reduce`, where n is a multiple of the last place of `shift`."""
    high, low = ln2_parts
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
    t, _, r = _split(c, x, _rounding_constant(c, 0) / 32, _SHORTER_LN2_PARTS)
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
    return p * _power_of_two(c, t.as_bits())


def _small_integer(c: Code, n: Bits, offset: int = 0) -> Floats:
    """n - `offset` as a float, for an n that fits the fraction."""
    unit = 2.0**c.format.fraction_bits
    return (n | c.bits_of(unit)).as_floats() - (unit + offset)


def _log2_parts(c: Code, x: Floats, series: Sequence[float]) -> tuple[Floats, Floats]:
    """For a positive normal x, an integer and a part within ±1/2 whose sum is log2 x."""
    root_half = c.bits_of(math.sqrt(0.5))
    moved = c.let("moved", x.as_bits() + (c.bits_of(1.0) - root_half))
    e = c.let("e", _small_integer(c, moved >> c.format.fraction_bits, c.format.bias))
    fraction = moved & (1 << c.format.fraction_bits) - 1
    f = c.let("f", (fraction + root_half).as_floats() - 1.0)
    return e, c.let("p", c.polynomial(f, series).mad(f, f))


def log2(c: Code, x: Floats) -> Floats:
    form = c.format
    bits = c.let("bits", x.as_bits())
    subnormal = bits < 1 << form.fraction_bits
    normal = c.let("normal", subnormal.select(_small_integer(c, bits), x))
    e, part = _log2_parts(c, normal, coefficients.LOG2[c.width])
    e = c.let("e", e - subnormal.select(c.floats(form.bias + form.fraction_bits - 1), c.floats(0)))
    y = c.let("y", (bits < form.overflow).select(e + part, x))
    y = c.let("y", (bits < 0).select(c.floats(math.nan), y))
    return (bits & form.sign - 1 < 1).select(c.floats(-math.inf), y)


def approx_log2(c: Code, x: Floats) -> Floats:
    e, part = _log2_parts(c, x, coefficients.SHORT_LOG2[c.width])
    return e + part


def _magnitude(c: Code, x: Floats) -> Floats:
    return c.let("a", (x.as_bits() & c.format.sign - 1).as_floats())


def _with_sign_of(c: Code, magnitude: Floats, x: Floats) -> Floats:
    return (magnitude.as_bits() | x.as_bits() & c.format.sign).as_floats()


def _doubled_expm1(c: Code, a: Floats) -> Floats:
    """e^2a - 1, for a ≥ 0. It stops growing once tanh a has rounded to 1."""
    doubled = c.let("doubled", c.let("doubled", a + a).at_most(float(c.format.fraction_bits)))
    t, _, r = _reduce(c, doubled, c.format.bias)
    s = c.let("s", _power_of_two(c, t.as_bits()))
    return c.let("e", _expm1(c, r).mad(s, s - 1.0))


def tanh(c: Code, x: Floats) -> Floats:
    a = _magnitude(c, x)
    large = c.let("large", c.floats(1) - c.floats(2) / (_doubled_expm1(c, a) + 2.0))
    z = c.let("z", a * a)
    small = c.let("small", (c.polynomial(z, coefficients.TANH[c.width]) * z).mad(a, a))
    return _with_sign_of(c, c.let("a", (a < coefficients.TANH_SWITCH).select(small, large)), x)


def approx_tanh(c: Code, x: Floats) -> Floats:
    e = _doubled_expm1(c, _magnitude(c, x))
    return _with_sign_of(c, e / (e + 2.0), x)


def rsqrt(c: Code, x: Floats) -> Floats:
    return c.floats(1) / x.apply("sqrt")


def approx_rsqrt(c: Code, x: Floats) -> Floats:
    if not c.has("rsqrt_estimate"):
        return rsqrt(c, x)
    y = c.let("y", x.apply("rsqrt_estimate"))
    # One step of third order, since Newton's own leaves more than 4 ULP of an 11-bit estimate.
    e = c.let("e", (x * y).mad(y, -1.0))
    return (y * e).mad(c.polynomial(e, (-0.5, 0.375)), y)


FUNCTIONS = {
    function.__name__: function
    for pair in (
        (exp2, approx_exp2),
        (exp, approx_exp),
        (log2, approx_log2),
        (tanh, approx_tanh),
        (rsqrt, approx_rsqrt),
    )
    for function in pair
}
