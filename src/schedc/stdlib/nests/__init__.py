"""Rewrites of whole loop nests, perfect or not."""

from schedc.stdlib.nests.borders import split_borders
from schedc.stdlib.nests.fusing import fuse_loops, shrink_buffer
from schedc.stdlib.nests.moving import distribute, jam, lift_loop

__all__ = ["distribute", "fuse_loops", "jam", "lift_loop", "shrink_buffer", "split_borders"]
