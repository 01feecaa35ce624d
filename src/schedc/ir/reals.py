"""Floating-point functions with IEEE 754's answers where Python's would raise."""

from __future__ import annotations

import math


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def sqrt(x: float) -> float:
    return math.sqrt(x) if x >= 0 else math.nan


def rsqrt(x: float) -> float:
    return divide(1.0, sqrt(x))


def log2(x: float) -> float:
    if x > 0:
        return math.log2(x)
    return -math.inf if x == 0 else math.nan


def exp(x: float) -> float:
    try:
        return math.exp(x)
    except OverflowError:
        return math.inf


def exp2(x: float) -> float:
    return math.inf if x >= 1024 else math.exp2(x)


def fma(a: float, b: float, c: float) -> float:
    """`a * b + c`, rounded once to a double."""
    if not (a and b and math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    (an, ad), (bn, bd), (cn, cd) = (x.as_integer_ratio() for x in (a, b, c))
    numerator = an * bn * cd + cn * ad * bd
    try:
        return numerator / (ad * bd * cd)
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf


def narrow_fma(a: float, b: float, c: float) -> float:
    """`a * b + c` for f32 or narrower, rounded to odd so that it can be rounded again."""
    product = a * b  # exact
    total = product + c
    part = total - product
    error = (product - (total - part)) + (c - part)
    if error and math.isfinite(total) and total / math.ulp(total) % 2 == 0:
        return math.nextafter(total, error * math.inf)
    return total
