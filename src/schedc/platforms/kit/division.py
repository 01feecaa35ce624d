"""Recipes for integer quotients and remainders. By a constant, they take one multiplication."""

from __future__ import annotations

from schedc.platforms.kit.instructions import is_statement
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


def floor_divide_by(op: Speller) -> str:
    """Flipping the bits of a negative number, before and after, makes truncation a floor."""
    if op.constant.bit_count() == 1:
        return op.with_constant(op.constant.bit_length() - 1)("shr_by")
    if op.type[0] == "u":
        return op("div_by")
    sign = op.with_constant(op.element - 1)("shr_by", a="a")
    quotient = op("xor", a=op("div_by", a=op("xor", a="a", b="sign")), b="sign")
    steps = (f"{op.c_type} sign = {sign};", f"return {quotient};")
    return op.function(f"floordiv_by_{op.constant}", *steps, a=op.c_type)


def remainder_by(op: Speller) -> str:
    if op.constant.bit_count() == 1:
        return op("and", b=op.splat(op.constant - 1))
    return op("sub", b=op("mul", a=op("floordiv_by"), b=op.splat("{K}")))


def floor_divide(op: Speller) -> str | None:
    """One less than the truncated quotient, where what is left has the other sign than `b`."""
    quotient, zero = op("div", a="a", b="b"), op("zero")
    if op.type[0] == "u":
        return op("div")
    if is_statement(quotient):
        return None
    step = op.with_constant(op.element - 1)("shr_by", a=op("xor", a="rest", b="b"))
    for tested in ("rest", "b"):
        step = op("if_equal", a=tested, b=zero, c=zero, d=step)
    steps = (
        f"{op.c_type} quotient = {quotient};",
        f"{op.c_type} rest = {op('sub', a='a', b=op('mul', a='quotient', b='b'))};",
        f"return {op('add', a='quotient', b=step)};",
    )
    return op.function("floordiv", *steps, a=op.c_type, b=op.c_type)


def remainder(op: Speller) -> str:
    rest, zero = op("sub", b=op("mul", a=op("floordiv"))), op("zero")
    return op("if_equal", a="{b}", b=zero, c=zero, d=rest)
