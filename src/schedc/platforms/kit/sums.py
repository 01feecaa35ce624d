"""Recipes for dot products, on targets that lack the instruction."""

from __future__ import annotations

from collections.abc import Iterator

from schedc.platforms.kit.shaped import DOTS
from schedc.platforms.kit.spelling import Speller


def _parts(wide: Speller, narrow: Speller, value: str) -> Iterator[str]:
    """The first narrow element of each wide lane, extended; then the second, and so on."""
    holder = wide if narrow.type[0] == "i" else wide.on(f"u{wide.type}")
    packed, spare = holder.view(value, narrow), wide.element - narrow.element
    for above in range(spare, -1, -narrow.element):
        if above == spare and holder is not wide:
            part = holder("and", a=packed, b=holder.splat((1 << narrow.element) - 1))
        else:
            top = holder("shift_left", a=packed, count=str(above)) if above else packed
            part = holder("shift_right", a=top, count=str(spare))
        yield wide.view(part, holder)


def by_parts(op: Speller, name: str) -> str:
    """Bytes go by way of a 16-bit dot product, if there is one."""
    a, b = (op.filled(kind) for kind in DOTS[name])
    has_pairs = name != "i16" and op.given("dot_into_i16")
    wide, steps = op.filled("i16") if has_pairs else op, []
    for x, y in zip(_parts(wide, a, "a"), _parts(wide, b, "b")):
        if has_pairs:
            steps.append(f"dst = {op('dot_into_i16', dst='dst', a=x, b=y)};")
        else:
            steps.append(f"dst = {op('add', a='dst', b=op('mul', a=x, b=y))};")
    return op.function(f"dot_{name}", *steps, "return dst;", dst=op.c_type, a=a.c_type, b=b.c_type)


def _repeated(op: Speller, pointer: str) -> str:
    """The four bytes at `pointer`, in each lane of an i32 register."""
    steps = ("int32_t word;", "__builtin_memcpy(&word, s, 4);", f"return {op.splat('word')};")
    return op.function("repeat", *steps, s="const void *").replace("{s}", pointer)


def shared(op: Speller, name: str, side: str) -> str:
    operand, kind = ("a", DOTS[name][0]) if side == "left" else ("b", DOTS[name][1])
    factor = op.filled(kind).view(_repeated(op, f"{{{operand}}}"), op)
    return op(f"dot_into_{name}", **{operand: factor})


def of_part(op: Speller, part: str) -> str:
    """A dot product with the low or the high bits of each byte."""
    codes = op.filled("ui8")
    return op(
        "dot_small", a=codes("and", b=codes.splat("{K}")) if part == "low" else codes("shr_by")
    )


def of_nibbles(op: Speller) -> str:
    """A nibble is a signed byte too. `dot_small_twice` sums four products in 16 bits."""
    codes, signed = op.filled("ui8"), op.filled("i8")
    low, high = codes("and", b=codes.splat(15)), codes.with_constant(4)("shr_by")
    b, c = (signed.view(_repeated(op, pointer), op) for pointer in ("{b}", "{c}"))
    if op.given("dot_small_twice"):
        return op("dot_small_twice", a=low, b=b, c=high, d=c)
    name = "dot_small"
    if op.given("dot_into_i8"):
        name, low, high = "dot_into_i8", signed.view(low, codes), signed.view(high, codes)
    return op(name, dst=op(name, a=low, b=b), a=high, b=c)


def with_ones(op: Speller, kind: str) -> str:
    if kind == "ui8" and op.given("dot_small"):
        return op("dot_small", b=op.filled("i8").splat(1))
    if kind == "i8" and op.given("dot_small"):
        return op("dot_small", a=op.filled("ui8").splat(1), b="{a}")
    return op(f"dot_into_{kind}", b=op.filled(kind).splat(1))


def of_bf16(op: Speller, flushing: str, side: str | None) -> str:
    words, halves = op.on("i32"), op.filled("ui16")
    factors = {
        name: _repeated(words, f"{{{name}}}")
        if side == own_side
        else words.view(halves("load", src=f"{{{name}}}"), halves)
        for name, own_side in (("a", "left"), ("b", "right"))
    }
    return op(f"pairs_into_bf16{flushing}", **factors)


def bf16_pairs(op: Speller) -> str:
    """A bf16 is the upper half of an f32."""
    words = op.on("i32")
    first = [op.view(words("shift_left", a=x, count="16"), words) for x in "ab"]
    second = [op.view(words("and", a=x, b=words.splat(-(1 << 16))), words) for x in "ab"]
    steps = [f"dst = {op('fma', a=a, b=b, c='dst')};" for a, b in (first, second)]
    pairs = words.c_type
    return op.function("dot_bf16", *steps, "return dst;", dst=op.c_type, a=pairs, b=pairs)
