"""Dividing integers by a constant with one high multiplication."""

from __future__ import annotations

from collections.abc import Callable


def reciprocal(divisor: int, width: int, signed: bool) -> tuple[int, int]:
    """`m` and `s` such that `x * m >> (width + s)` is `x // divisor` for each `x >= 0` in range.

    `m` is below `2 ** width` for a signed type, and below twice that for an unsigned one. For a
    negative `x`, one more than the shifted product is the quotient rounded toward zero.
    """
    largest = 1 << width - signed
    shift = 0
    while True:
        scale = 1 << width + shift
        multiplier = scale // divisor + 1
        if (multiplier * divisor - scale) * largest <= scale:
            return multiplier, shift
        shift += 1


def quotient_from_high(
    multiplier: int,
    shift: int,
    width: int,
    signed: bool,
    combine: Callable[[str, str, str], str],
    right: Callable[[str, int], str],
) -> str:
    """C for the quotient of `a`, given `high`, the upper half of its product with the multiplier.

    `combine` spells "add" or "sub" of two vectors, and `right` the type's own right shift.
    """
    # Where the multiplier's top bit does not fit, its share of the product is `a` itself.
    overflows = multiplier >> width - signed
    if signed:
        floor = right(combine("add", "high", "a") if overflows else "high", shift)
        return combine("sub", floor, right("a", width - 1))
    if overflows:
        mean = combine("add", right(combine("sub", "a", "high"), 1), "high")
        return right(mean, shift - 1)
    return right("high", shift)
