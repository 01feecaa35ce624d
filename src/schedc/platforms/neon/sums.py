"""NEON's dot products and 2 x 2 tiles, by the extension that has each."""

from __future__ import annotations

from collections.abc import Collection

from schedc.platforms.kit import Operation
from schedc.platforms.kit.shaped import DOTS
from schedc.platforms.kit.typed import Spellings

TILES = {
    f"tile_into_{name}": Operation(
        f"dst: i32, a: {DOTS[name][0]}[16], b: {DOTS[name][1]}[16]",
        "dst[2 * i + j] += i32(a[8 * i + k]) * i32(b[8 * j + k])",
        trips="2",
        inner=(("j", "2"), ("k", "8")),
    )
    for name in ("i8", "ui8", "ui8_i8")
}


def _unsigned(intrinsic: str, operands: str = "{a}, {b}") -> str:
    """An unsigned sum into the signed `{dst}`. Unlike gcc's signed one, it may wrap."""
    return f"vreinterpretq_s32_u32({intrinsic}(vreinterpretq_u32_s32({{dst}}), {operands}))"


def _products(suffix: str) -> tuple[str, str]:
    low = f"vmull_{suffix}(vget_low_{suffix}({{a}}), vget_low_{suffix}({{b}}))"
    return low, f"vmull_high_{suffix}({{a}}, {{b}})"


def _dot_of_bytes(sign: str) -> str:
    sums = (f"vpaddlq_{sign}16({half})" for half in _products(f"{sign}8"))
    total = f"vpaddq_{sign}32({', '.join(sums)})"
    return _unsigned("vaddq_u32", f"(uint32x4_t){total}")


_PAIRS = f"vreinterpretq_u32_s32(vpaddq_s32({', '.join(_products('s16'))}))"
_BF16 = "vbfdotq_f32({dst}, vreinterpretq_bf16_s32({a}), vreinterpretq_bf16_s32({b}))"
_BY_EXTENSION: dict[tuple[str, str], Spellings] = {
    ("i32", ""): {
        "dot_into_i16": _unsigned("vaddq_u32", _PAIRS),
        "dot_into_i8": _dot_of_bytes("s"),
        "dot_into_ui8": _dot_of_bytes("u"),
        "sum_into_i16": "vpadalq_s16({dst}, {a})",
        "sum_into_i8": "vpadalq_s16({dst}, vpaddlq_s8({a}))",
        "sum_into_ui8": _unsigned("vpadalq_u16", "vpaddlq_u8({a})"),
    },
    ("i32", "dotprod"): {
        "dot_into_i8": "vdotq_s32({dst}, {a}, {b})",
        "dot_into_ui8": _unsigned("vdotq_u32"),
    },
    ("i32", "i8mm"): {
        "dot_into_ui8_i8": "vusdotq_s32({dst}, {a}, {b})",
        "tile_into_i8": "vmmlaq_s32({dst}, {a}, {b})",
        "tile_into_ui8": _unsigned("vmmlaq_u32"),
        "tile_into_ui8_i8": "vusmmlaq_s32({dst}, {a}, {b})",
    },
    ("f32", "bf16"): {"pairs_into_bf16_flushing": _BF16},
}


def spellings(precision: str, features: Collection[str]) -> Spellings:
    table: Spellings = {}
    for (kind, extension), given in _BY_EXTENSION.items():
        table |= given if kind == precision and extension in ("", *features) else {}
    return table
