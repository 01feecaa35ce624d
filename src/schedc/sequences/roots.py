"""Sequences for the reciprocal square root."""

from __future__ import annotations

from schedc.sequences.lanes import Code, Floats


def rsqrt(c: Code, x: Floats) -> Floats:
    return c.floats(1) / x.apply("sqrt")


def approx_rsqrt(c: Code, x: Floats) -> Floats:
    if not c.has("rsqrt_estimate"):
        return rsqrt(c, x)
    y = c.let("y", x.apply("rsqrt_estimate"))
    # One step of third order, since Newton's own leaves more than 4 ULP of an 11-bit estimate.
    e = c.let("e", (x * y).mad(y, -1.0))
    return (y * e).mad(c.polynomial(e, (-0.5, 0.375)), y)
