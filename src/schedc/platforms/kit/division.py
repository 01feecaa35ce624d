"""Dividing integers by a constant with one high multiplication."""

from __future__ import annotations

from schedc.platforms.kit.spelling import Speller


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


def divide_by(op: Speller) -> str:
    """`{a}` divided by the speller's constant, from `mul_high` and `shift_right`."""

    def right(value: str, count: int) -> str:
        return op("shift_right", a=value, count=str(count)) if count else value

    if op.constant == 1:
        return "{a}"
    is_signed = op.type[0] == "i"
    multiplier, shift = reciprocal(op.constant, op.element, is_signed)
    high = op("mul_high", a="a", b=op("broadcast", s=f"{multiplier % (1 << op.element)}u"))
    # Where the multiplier's top bit does not fit, its share of the product is `a` itself.
    overflows = multiplier >> op.element - is_signed
    if is_signed:
        floor = right(op("add", a="high", b="a") if overflows else "high", shift)
        quotient = op("sub", a=floor, b=right("a", op.element - 1))
    elif overflows:
        quotient = right(op("add", a=right(op("sub", a="a", b="high"), 1), b="high"), shift - 1)
    else:
        quotient = right("high", shift)
    steps = (f"{op.c_type} high = {high};", f"return {quotient};")
    return op.function(f"div_by_{op.constant}", *steps, a=op.c_type)
