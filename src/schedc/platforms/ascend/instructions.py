"""The instructions that are not lane-by-lane work: copies, ordering, and regrouping lanes."""

from __future__ import annotations

from functools import cache

from schedc import Procedure, instr_from_source
from schedc.errors import SchedcValueError, entry_point
from schedc.platforms.ascend.memories import LANES, UB, VECTOR_BYTES, VREG
from schedc.platforms.kit.operations import TYPES, bits

PARTS = VECTOR_BYTES // LANES
MOST_ROWS = 4095  # the bursts of one copy
ALL = "schedc_all"  # the mask of every lane, which each vector scope declares


def _instruction(head: str, lines: list[str], template: str) -> Procedure:
    source = f"def {head}:\n" + "".join(f"    {line}\n" for line in lines)
    return instr_from_source(source, template, names={"UB": UB, "VREG": VREG}, requires=("cce",))


def _ordering(name: str, template: str) -> Procedure:
    return _instruction(f"{name}()", ["noop()"], template)


def _flag(verb: str, name: str, source: str, target: str) -> Procedure:
    return _ordering(f"{verb}_{name}", f"{verb}_flag(PIPE_{source}, PIPE_{target}, EVENT_ID0);")


set_copied_in, wait_copied_in = (_flag(v, "copied_in", "MTE2", "V") for v in ("set", "wait"))
set_computed, wait_computed = (_flag(v, "computed", "V", "MTE3") for v in ("set", "wait"))
wait_for_all_pipes = _ordering("wait_for_all_pipes", "pipe_barrier(PIPE_ALL);")
# Scalar code reaches global memory through a cache, and copies do not.
clean_cache = _ordering(
    "clean_cache",
    "dcci((__gm__ void *)0, cache_line_t::ENTIRE_DATA_CACHE, dcci_dst_t::CACHELINE_OUT);",
)
store_load_barrier = _ordering("store_load_barrier", "mem_bar(VST_VLD);")
open_vector_scope = _ordering(
    "open_vector_scope", f"__VEC_SCOPE__ {{{{\n    vector_bool {ALL} = pset_b8(PAT_ALL);"
)
close_vector_scope = _ordering("close_vector_scope", "}}")
# The vector unit has no cache to fill.
prefetch = _instruction("prefetch(A: R, locality_hint: size)", ["noop(A, locality_hint)"], "")


@entry_point
def copy_in(precision: str, width: int | None = None) -> Procedure:
    """From global memory to UB: `n` adjacent elements, or `n` rows of `width`, end to end.

    One copy takes at most 4095 rows.
    """
    return _copy(precision, width, is_inward=True)


@entry_point
def copy_out(precision: str, width: int | None = None) -> Procedure:
    """The reverse of `copy_in`."""
    return _copy(precision, width, is_inward=False)


@cache
def _copy(precision: str, width: int | None, is_inward: bool) -> Procedure:
    if precision not in TYPES or not (width is None or (type(width) is int and width > 0)):
        raise SchedcValueError(
            f"there is no copy of {precision!r} in rows of {width!r}",
            hint='give a type such as "f32", and a positive width or none',
        )
    size = bits(precision) // 8
    if width is None:
        extents, elements, loops = ("n", "n"), ["chip[i]", "far[i]"], "for i in seq(0, n):"
        bursts, strides = f"1, {size} * {{n}}", "0, 0"
    else:
        extents, elements = (f"{width} * n", f"n, {width}"), [f"chip[{width} * r + i]", "far[r, i]"]
        loops = f"for r in seq(0, n):\n        for i in seq(0, {width}):"
        bursts, strides = f"{{n}}, {size * width}", f"{size} * {{far:stride0}}, {size * width}"
    places = ["(__ubuf__ uint8_t *)&{chip_data}", "(__gm__ uint8_t *)&{far_data}"]
    if is_inward:
        call = f"copy_gm_to_ubuf_align_v2({', '.join(places)}, 0, {bursts}, 0, 0, false, 0, "
    else:
        call = f"copy_ubuf_to_gm_align_v2({', '.join(places[::-1])}, 0, {bursts}, 0, "
    name = f"copy_{'in' if is_inward else 'out'}_{precision}{f'x{width}' if width else ''}"
    return _instruction(
        f"{name}(n: size, chip: [{precision}][{extents[0]}] @ UB, "
        f"far: [{precision}][{extents[1]}])",
        [
            f"assert stride(chip, 0) == 1 and stride(far, {int(bool(width))}) == 1",
            "assert aligned(chip, 32)" + (f" and n <= {MOST_ROWS}" if width else ""),
            f"{loops} {' = '.join(elements if is_inward else elements[::-1])}",
        ],
        f"{call}{strides});",
    )


_BYTES = f"[f8e4m3][{VECTOR_BYTES}]"

load_bytes = _instruction(
    f"load_bytes(dst: {_BYTES} @ VREG, src: {_BYTES} @ UB)",
    [
        "assert stride(dst, 0) == 1 and stride(src, 0) == 1 and aligned(src, 32)",
        f"for i in seq(0, {VECTOR_BYTES}): dst[i] = src[i]",
    ],
    "vlds((vector_u8 &){dst_data}, &{src_data}, 0, NORM);",
)

widen_parts = tuple(
    _instruction(
        f"widen_part_{part}(dst: [f32][{LANES}] @ VREG, src: {_BYTES} @ VREG)",
        [
            "assert stride(dst, 0) == 1 and stride(src, 0) == 1",
            f"for i in seq(0, {LANES}): dst[i] = f32(src[{PARTS} * i + {part}])",
        ],
        f"vcvt({{dst_data}}, {{src_data}}, {ALL}, PART_P{part});",
    )
    for part in range(PARTS)
)
"""Each takes every fourth byte of a register to f32."""

interleave_parts = _instruction(
    f"interleave_parts(dst: f32[{PARTS}, {LANES}] @ VREG, src: f32[{PARTS}, {LANES}] @ VREG)",
    [
        f"for k in seq(0, {PARTS}):",
        f"    for i in seq(0, {LANES}):",
        f"        dst[({PARTS} * i + k) / {LANES}, ({PARTS} * i + k) % {LANES}] = src[k, i]",
    ],
    "vector_f32 even_low, even_high, odd_low, odd_high;\n"
    "vintlv(even_low, even_high, {src}[0], {src}[2]);\n"
    "vintlv(odd_low, odd_high, {src}[1], {src}[3]);\n"
    "vintlv({dst}[0], {dst}[1], even_low, odd_low);\n"
    "vintlv({dst}[2], {dst}[3], even_high, odd_high);",
)
"""Puts the lanes of four parts back in the order of their bytes."""
