"""Dividing integers by a constant with one high multiplication."""

from __future__ import annotations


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
