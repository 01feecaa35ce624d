"""Halide's 3 x 3 box blur. As there, sums are 16 bits wide: pixels above 21,845 can wrap."""

from __future__ import annotations

from schedc import *
from schedc.stdlib.halide_scheduling_ops import halide_fully_inline
from schedc.stdlib.prefetch import insert_prefetch
from schedc.stdlib.scheduling import *


@proc
def blur(H: size, W: size, image: ui16[H + 2, W + 2], out: ui16[H, W]):
    across: ui16[H + 2, W]
    for y in seq(0, H + 2):
        for x in seq(0, W):
            across[y, x] = ui16(image[y, x] + image[y, x + 1] + image[y, x + 2]) / 3
    for y in seq(0, H):
        for x in seq(0, W):
            out[y, x] = ui16(across[y, x] + across[y + 1, x] + across[y + 2, x]) / 3


algorithm = blur


def schedule(platform):
    """A taller strip repeats fewer sums, but rows that are n × 2 KiB apart share cache sets."""
    p = halide_fully_inline(algorithm, "across", "out")
    p = specialize(p, p.body(), "(W + 16) % 1024 < 32")
    for down, rows in zip(p.find_loop("y", many=True), (4, 8)):
        p = in_strips(p, down, rows, platform)
    for loop in p.find_loop("x", many=True):
        p = vectorize(p, loop, platform)
    return p


def in_strips(p, down, rows, platform):
    """`rows` rows at a time, with `across` in registers and the next strip prefetched."""
    p = divide_loop(p, down, rows, ["yo", "yi"], tail="cut")
    within = p.forward(down).body()[0]
    p = simplify(unroll_loop(reorder_loops(p, within), within))
    strip = p.forward(down).body()[0]

    # Inlining made a copy of each sum for each row that reads it.
    copies = {}
    for third in strip.find("ui16(image[_] + image[_] + image[_]) / 3", many=True):
        copies.setdefault(str(third), []).append(third)
    for same in copies.values():
        p = bind_expr(p, same, "across")

    for row, store in enumerate(strip.body(), rows):
        for place in f"image[{rows} * yo + {row + 2}, x]", f"out[{rows} * yo + {row}, x]":
            p = insert_prefetch(p, store.before(), place, 2, platform.prefetch)
    return p
