"""Halide's 3 x 3 box blur. As there, sums are 16 bits wide: pixels above 21,845 can wrap."""

from __future__ import annotations

from schedc import *
from schedc.stdlib.prefetch import prefetch_offset_from_access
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
    """One pass over the image, which keeps only the last three rows of `across`."""
    first_rows, down = algorithm.find_loop("y", many=True)
    p = cut_loop(algorithm, first_rows, 2)
    ahead = p.forward(first_rows).next()
    p = fuse(shift_loop(p, ahead, 0), ahead, down)
    p = fuse(p, *p.forward(ahead).body())
    p = resize_dim(p, "across", 0, 3, 0, fold=True)
    line = platform.cache_line // 2  # in pixels
    p = simplify(resize_dim(p, "across", 1, f"(W + {line - 1}) / {line} * {line}", 0))
    for access in p.forward(ahead).find("image[_]"), "out[_] = _":
        p = prefetch_offset_from_access(p, access, [1, 0], 3, platform.prefetch)
    for row in p.find_loop("x", many=True):
        p = vectorize(p, row, platform, interleave=2)
    return p
