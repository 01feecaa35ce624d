"""A 16-bit blur and an unsharp mask, scheduled in Halide's terms."""

from __future__ import annotations

from schedc import *
from schedc.libs.memories import AVX2, DRAM_STACK
from schedc.platforms.x86 import *
from schedc.stdlib.halide_scheduling_ops import *
from schedc.stdlib.scheduling import *
from schedc.stdlib.stdlib import vectorize


@proc
def blur(H: size, W: size, out: ui16[H, W], image: ui16[H + 2, W + 2]):
    assert H % 4 == 0
    assert W % 32 == 0
    across: ui16[H + 2, W]
    for y in seq(0, H + 2):
        for x in seq(0, W):
            across[y, x] = (image[y, x] + image[y, x + 1] + image[y, x + 2]) / 3.0
    for y in seq(0, H):
        for x in seq(0, W):
            out[y, x] = (across[y, x] + across[y + 1, x] + across[y + 2, x]) / 3.0


@proc
def unsharp(H: size, W: size, out: f32[3, H, W], image: f32[3, H + 2, W + 2]):
    assert H % 4 == 0
    gray: f32[H + 2, W + 2]
    for y in seq(0, H + 2):
        for x in seq(0, W + 2):
            gray[y, x] = 0.25 * image[0, y, x] + 0.5 * image[1, y, x] + 0.25 * image[2, y, x]
    down: f32[H, W + 2]
    for y in seq(0, H):
        for x in seq(0, W + 2):
            down[y, x] = 0.5 * gray[y + 1, x] + 0.25 * (gray[y, x] + gray[y + 2, x])
    soft: f32[H, W]
    for y in seq(0, H):
        for x in seq(0, W):
            soft[y, x] = 0.5 * down[y, x + 1] + 0.25 * (down[y, x] + down[y, x + 2])
    ratio: f32[H, W]
    for y in seq(0, H):
        for x in seq(0, W):
            ratio[y, x] = (2.0 * gray[y + 1, x + 1] - soft[y, x]) / gray[y + 1, x + 1]
    for y in seq(0, H):
        for c in seq(0, 3):
            for x in seq(0, W):
                out[c, y, x] = ratio[y, x] * image[c, y + 1, x + 1]


def third_rule(p, e):
    return [e.lhs()] if isinstance(e, BinaryOpCursor) and e.op() == "/" else None


def tiled_blur():
    p = halide_tile(rename(blur, "tiled_blur"), "out", "y", "x", "yi", "xi", 4, 32)
    p = halide_compute_and_store_at_same(p, "across", "out", "x")
    p = set_memory(reorder_loops(p, "xi yi"), "across", DRAM_STACK)
    library = [mm256_loadu_si256, mm256_storeu_si256, mm256_add_epi16, avx2_ui16_divide_by_3]
    for loop in p.find_loop("xi", many=True):
        p = vectorize(p, loop, 16, "ui16", AVX2, library, [third_rule], tail="perfect")
    return halide_parallel(simplify(p), "y")


def sliding_blur():
    p = halide_split(rename(blur, "sliding_blur"), "out", "y", "y", "yi", 4)
    p = halide_compute_and_store_at(p, "across", "out", "yi", "y")
    return resize_dim(p, "across", 0, 3, 0, fold=True)


def sliding_unsharp():
    p = halide_split(rename(unsharp, "sliding_unsharp"), "out", "y", "y", "yi", 4)
    p = halide_fully_inline(p, "soft", "ratio")
    p = halide_compute_and_store_at(p, "ratio", "out", "yi", "y")
    p = halide_compute_and_store_at(p, "down", "out", "yi", "y")
    p = halide_compute_and_store_at(p, "gray", "out", "yi", "y")
    for name, rows in ("ratio", 1), ("down", 1), ("gray", 3):
        p = resize_dim(p, name, 0, rows, 0, fold=True)
    return halide_parallel(simplify(p), "y")


blur_in_tiles, blur_by_rows, unsharp_by_rows = tiled_blur(), sliding_blur(), sliding_unsharp()
