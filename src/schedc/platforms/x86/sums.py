"""x86's dot products and sums of absolute differences."""

from __future__ import annotations

from schedc.platforms.kit import Operation
from schedc.platforms.kit.spelling import Calls, Function
from schedc.platforms.kit.typed import Spellings
from schedc.platforms.x86.intrinsics import Shape

# `vpsadbw` sums eight bytes, so only every other 32-bit lane gains anything.
SAD = {
    "sad_into_even": Operation(
        "dst: i32, a: ui8[4 * W], b: ui8[4 * W]",
        "dst[2 * i] += abs(i32(a[8 * i + k]) - i32(b[8 * i + k]))",
        trips="W / 2",
        inner=(("k", "8"),),
    )
}


def _pinned(v: Shape, total: str) -> Calls:
    """gcc otherwise carries a loop's total twice, as 32- and as 64-bit lanes, and spills."""
    barrier = ("#ifndef SCHEDC_X86_MODEL_H", '__asm__ ("" : "+v"(a));', "#endif", "return a;")
    return Function(v.c_type, f"schedc_pin_{v.width}", f"{v.c_type} a", barrier).of(total)


def spellings(v: Shape) -> Spellings:
    if v.type == "f32" and "avx512bf16" in v.features:
        return {"pairs_into_bf16_flushing": "_mm512_dpbf16_ps({dst}, (__m512bh){a}, (__m512bh){b})"}
    if v.type != "i32":
        return {}
    dots = {name: _pinned(v, total) for name, total in _dots(v).items()}
    return {"sad_into_even": v.op("add", "{dst}", v.call("sad_epu8", "{a}", "{b}")), **dots}


def _dots(v: Shape) -> dict[str, str]:
    if v.features.isdisjoint(("avx512vnni", "avxvnni")):
        pairs, ones = v.call("maddubs_epi16", "{a}", "{b}"), v.like("i16").splat(1)
        fours = v.like("i16").op("add", pairs, v.call("maddubs_epi16", "{c}", "{d}"))
        factors = {
            "dot_into_i16": ("{a}", "{b}"),
            "dot_small": (pairs, ones),
            "dot_small_twice": (fours, ones),
        }
        return {name: v.op("add", "{dst}", v.call("madd_epi16", *f)) for name, f in factors.items()}
    form = "" if v.width == 512 else "_avx"
    of_bytes = v.op(f"dpbusd{form}", "{dst}", "{a}", "{b}")
    of_pairs = v.op(f"dpwssd{form}", "{dst}", "{a}", "{b}")
    return {"dot_into_i16": of_pairs, "dot_into_ui8_i8": of_bytes, "dot_small": of_bytes}
