"""Sequences for sin and cos: whole quarter turns are taken off, and choose a series and a sign."""

from __future__ import annotations

import math

from schedc.ir.math_functions import moderate_angles
from schedc.sequences import coefficients
from schedc.sequences.lanes import Code, Floats

# pi / 2 as a sum of three floats.
_QUARTER_TURN = {
    32: (1.5707963705062866, -4.371138828673793e-08, -1.7151245100058819e-15),
    64: (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33),
}


def _turned_sine(c: Code, x: Floats, quarters: int, is_moderate: bool) -> Floats:
    """sin(|x| + `quarters` pi / 2)."""
    a, shift = c.let("a", x.magnitude()), c.rounding_constant(quarters)
    t = c.let("t", a.mad(2 / math.pi, shift))
    n = c.let("n", t - shift)
    r = a
    for part in _QUARTER_TURN[c.width]:
        r = c.let("r", n.fma(-part, r))
    if not is_moderate:
        limit = moderate_angles(c.format)[1]
        c.mend(
            c.floats(limit) < a,
            (a, r, t),
            f"if (!({{0}} > {c.literal(limit)})) continue;",
            "double rest;",
            f"{{2}} = {c.literal(shift)} + schedc_quarter_turns({{0}}, &rest);",
            "{1} = rest;",
        )
    z = c.let("z", r * r)
    sine = c.let("sine", (c.polynomial(z, coefficients.SIN[c.width]) * z).mad(r, r))
    cosine = c.polynomial(z, (1.0, *coefficients.COS[c.width]))
    y = c.let("y", (t.as_bits() << c.width - 1 < 0).select(cosine, sine))
    return (y.as_bits() ^ t.as_bits() << c.width - 2 & c.format.sign).as_floats()


def _sine(c: Code, x: Floats, is_moderate: bool) -> Floats:
    return (c.let("y", _turned_sine(c, x, 0, is_moderate)).as_bits() ^ x.sign_bit()).as_floats()


def sin(c: Code, x: Floats) -> Floats:
    return _sine(c, x, is_moderate=False)


def approx_sin(c: Code, x: Floats) -> Floats:
    return _sine(c, x, is_moderate=True)


def cos(c: Code, x: Floats) -> Floats:
    return _turned_sine(c, x, 1, is_moderate=False)


def approx_cos(c: Code, x: Floats) -> Floats:
    return _turned_sine(c, x, 1, is_moderate=True)
