"""Sequences that round to an integer, for targets that have no instruction for it."""

from __future__ import annotations

from schedc.sequences.lanes import Code, Floats


def _nearest_size(c: Code, size: Floats) -> Floats:
    """Adding `unit` rounds away the fraction. A number that is as large has none."""
    unit = 2.0**c.format.fraction_bits
    return c.let("rounded", (size < unit).select(size + unit - unit, size))


def round(c: Code, x: Floats) -> Floats:
    """The nearest integer, of two the even one."""
    if c.has("round"):
        return x.apply("round")
    return _nearest_size(c, c.let("size", x.magnitude())).signed_as(x)


def _unit_step(c: Code, low: Floats, high: Floats) -> Floats:
    return (low < high).select(c.floats(1), c.floats(0))


def floor(c: Code, x: Floats) -> Floats:
    n = c.let("n", round(c, x))
    return n - _unit_step(c, x, n)


def ceil(c: Code, x: Floats) -> Floats:
    n = c.let("n", round(c, x))
    return (n + _unit_step(c, n, x)).signed_as(x)


def trunc(c: Code, x: Floats) -> Floats:
    size = c.let("size", x.magnitude())
    n = _nearest_size(c, size)
    return (n - _unit_step(c, size, n)).signed_as(x)
