"""Floating-point functions with IEEE 754's answers where Python's would raise."""

from __future__ import annotations

import math
from collections.abc import Callable


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def floor_divide(a: float, b: float) -> float:
    return a // b if b else divide(a, b)


def remainder(a: float, b: float) -> float:
    return a % b if b else math.nan


def sqrt(x: float) -> float:
    return math.sqrt(x) if x >= 0 else math.nan


def rsqrt(x: float) -> float:
    return divide(1.0, sqrt(x))


def _logarithm(function: Callable[[float], float], pole: float) -> Callable[[float], float]:
    return lambda x: function(x) if x > pole else -math.inf if x == pole else math.nan


def _growing(function: Callable[[float], float]) -> Callable[[float], float]:
    def result(x: float) -> float:
        try:
            return function(x)
        except OverflowError:
            return math.inf

    return result


def _periodic(function: Callable[[float], float]) -> Callable[[float], float]:
    return lambda x: math.nan if math.isinf(x) else function(x)


def whole(function: Callable[[float], int]) -> Callable[[float], float]:
    """A way of rounding to an integer, as one that gives a float and keeps the sign of a zero."""
    return lambda x: math.copysign(function(x), x) if math.isfinite(x) else x


log, log2, log1p = _logarithm(math.log, 0), _logarithm(math.log2, 0), _logarithm(math.log1p, -1)
exp, exp2, expm1 = map(_growing, (math.exp, math.exp2, math.expm1))
sin, cos = map(_periodic, (math.sin, math.cos))


def power(a: float, b: float) -> float:
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        if a < 0 and b % 1:
            return math.nan
        return math.copysign(math.inf, a) if b % 2 == 1 else math.inf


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
