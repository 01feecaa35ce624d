"""Rewrites of whole loop nests, perfect or not."""

from schedc.stdlib.nests.borders import split_borders
from schedc.stdlib.nests.fusing import fuse_loops, shrink_buffer
from schedc.stdlib.nests.moving import distribute, jam, lift_loop, unroll_nest
from schedc.stdlib.nests.tiles import cut_tiles, transpose_in_registers

__all__ = [
    "cut_tiles",
    "distribute",
    "fuse_loops",
    "jam",
    "lift_loop",
    "shrink_buffer",
    "split_borders",
    "transpose_in_registers",
    "unroll_nest",
]
