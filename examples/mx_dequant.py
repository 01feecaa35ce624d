"""MXFP8 dequantisation: E4M3 values, with one E8M0 scale for each 32, to f32."""

from __future__ import annotations

from schedc import *
from schedc.stdlib.blocking import strip_mine
from schedc.stdlib.gpu import map_elements
from schedc.stdlib.scheduling import *


@proc
def mx_dequant(
    rows: size,
    blocks: size,
    q: f8e4m3[rows, 32 * blocks],
    scale: e8m0[rows, blocks],
    y: f32[rows, 32 * blocks],
):
    for r in seq(0, rows):
        for j in seq(0, 32 * blocks):
            y[r, j] = f32(q[r, j]) * f32(scale[r, j / 32])


algorithm = mx_dequant


def schedule(platform):
    if platform.is_gpu:
        return map_elements(algorithm, "j", platform)
    if platform.name == "ascend":
        return mark_hardware_loops(on_ascend(platform), platform)
    p = simplify(divide_loop(algorithm, "j", 32, ["b", "i"], perfect=True))
    return mark_hardware_loops(one_block(p, "i", platform), platform)


def one_block(p, loop, platform):
    """A block is a few vectors, which share one decoded scale."""
    p, parts = vectorize(p, loop, platform, rc=True)
    return tidy(unroll_loop(p, parts.loop) if parts.loop else p)


def ascend_tiles():
    """Tiles of up to 128 rows: eight blocks wide, and then one wide for the blocks left over."""
    p = divide_loop(algorithm, "j", 256, ["wide", "j"], tail="cut")
    p = simplify(divide_loop(p, "j #1", 32, ["narrow", "j"], perfect=True))
    p = fission(p, p.find_loop("wide").after())
    for _ in range(2):
        p, strip = strip_mine(p, "r", 128)
        p = reorder_loops(p, strip.inner)
    return p, p.find_loop("ri", many=True)


def on_ascend(platform):
    from schedc.platforms.ascend import decode_scales, move_on_chip, scale_by_groups

    p, (wide, narrow) = ascend_tiles()
    p, groups = decode_scales(move_on_chip(p, wide), wide)
    p = scale_by_groups(p, groups)
    p, groups = decode_scales(move_on_chip(p, narrow), narrow)
    return one_block(p, groups.body()[0], platform)
