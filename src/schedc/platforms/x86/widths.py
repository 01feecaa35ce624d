"""Spellings that change the width of x86's integer lanes, between a register and a bundle."""

from __future__ import annotations

from functools import partial

from schedc.platforms.kit.operations import NARROW_INTEGERS, bits
from schedc.platforms.kit.typed import Spellings
from schedc.platforms.x86.intrinsics import Shape


def spellings(v: Shape) -> Spellings:
    table: Spellings = {}
    if v.family != "f" and v.is_full:
        for narrow in (kind for kind in NARROW_INTEGERS if bits(kind) < v.element <= 32):
            table[f"widen_{narrow}"] = partial(_widen, v, narrow)
        for element in (each for each in (16, 32) if each > v.element):
            table[f"pack_i{element}"] = _pack(v, element)
    if v.element == 16:  # gcc would make several shifts and sums of a factor that it could see
        table["mul_by"] = v.op("mullo", "{a}", v.op("adds", v.splat("{K}"), v.splat(0)))
    return table | ({"mul_pairs": _mul_pairs(v)} if v.type == "i32" and v.is_full else {})


def _mul_pairs(v: Shape) -> str:
    """The factors are zipped within blocks, and so the sums' blocks take turns."""
    steps = []
    for name in ("lo", "hi"):
        zipped = (v.call(f"unpack{name}_epi16", *pair) for pair in (("{a}", "{c}"), ("{b}", "{d}")))
        steps.append(f"{v.c_type} schedc_{name} = {v.call('madd_epi16', *zipped)};")
    for k in range(2):
        if v.width == 256:
            value = v.call("permute2x128_si256", "schedc_lo", "schedc_hi", ("0x20", "0x31")[k])
        else:
            order = [start + 8 * k + word for start in (0, 16, 4, 20) for word in range(4)]
            value = v.call("permutex2var_epi32", "schedc_lo", v.words(order), "schedc_hi")
        steps.append(f"{{dst{k}}} = {value};")
    return f"{{ {' '.join(steps)} }}"


def _widen(v: Shape, narrow: str, part: int) -> str:
    size = v.lanes * bits(narrow)
    block, within = divmod(part * size, max(size, 128))
    extract = "extracti128_si256" if v.width == 256 else "extracti32x4_epi32"
    piece = v.call("extracti64x4_epi64" if size == 256 else extract, "{a}", block)
    piece = f"_mm_unpackhi_epi64({piece}, {piece})" if within else piece
    return v.call(f"cvtep{narrow[0]}{bits(narrow)}_epi{v.element}", piece)


def _pack(v: Shape, element: int) -> str:
    """Packing stays within 16-byte blocks, and so one permutation follows."""
    count, blocks = element // v.element, v.width // 128
    values = [f"{{a{k}}}" for k in range(count)]
    if count == 4:
        values = [v.call("packs_epi32", *values[:2]), v.call("packs_epi32", *values[2:])]
    value = v.call(f"pack{'us' if v.family == 'ui' else 's'}_epi{2 * v.element}", *values)
    if (v.width, count) == (256, 2):
        return v.call("permute4x64_epi64", value, "0xd8")
    words = 4 // count
    starts = [4 * block + words * k for k in range(count) for block in range(blocks)]
    return v.permuted(value, [start + word for start in starts for word in range(words)])
