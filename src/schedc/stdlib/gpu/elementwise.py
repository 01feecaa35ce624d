"""Loops whose trips are independent."""

from __future__ import annotations

from schedc import Procedure
from schedc.authoring.cursors import ForCursor
from schedc.authoring.primitives import bind_loop, tidy
from schedc.platforms.gpu import GpuPlatform
from schedc.stdlib.arguments import expect_count, library_op, loop_in
from schedc.stdlib.gpu.spreading import (
    Tile,
    assert_aligned,
    expect_gpu,
    spread,
    variants,
    widest_vector,
)
from schedc.stdlib.traversal import inner_loop, trips


@library_op
def map_elements(
    p: Procedure, loop: ForCursor | str, platform: GpuPlatform, threads: int = 256, vectors: int = 4
) -> Procedure:
    """Run a loop on blocks of `threads` threads, each of which takes `vectors` 16-byte vectors.

    Up to two loops that hold nothing else become further dimensions of the grid. The arrays that
    the loop runs along are asserted to be aligned. Rows that are no whole number of vectors get a
    second kernel, which takes single elements.
    """
    loop = loop_in(p, loop)
    expect_gpu(platform)
    expect_count(threads, "threads")
    expect_count(vectors, "vectors")
    lanes = widest_vector([loop], platform)
    p, loop = assert_aligned(p, loop, [loop], lanes)
    outer, depth = loop, 0
    while depth < 2 and isinstance(parent := outer.parent(), ForCursor) and len(parent.body()) == 1:
        outer, depth = parent, depth + 1
    is_whole = trips(loop) % lanes == 0
    p, nests = variants(p, outer, [is_whole] if depth and not loop.proves(is_whole) else [])
    for nest, tile in zip(
        nests, [Tile(threads, vectors, lanes), Tile(threads, vectors * lanes, 1)]
    ):
        for _ in range(depth):
            p, nest = bind_loop(p, nest, "block"), inner_loop(p.forward(nest))
        p, _ = spread(p, nest, platform, tile)
        p = bind_loop(p, nest, "block")
    return tidy(p)
