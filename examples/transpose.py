"""A transpose. On a GPU each tile turns in shared memory, so that both sides are coalesced."""

from __future__ import annotations

from schedc import *
from schedc.authoring.queries import footprint
from schedc.stdlib.gpu import insert_barrier
from schedc.stdlib.scheduling import *

TILE = 64
ROWS_AT_ONCE = 4


@proc
def transpose(rows: size, cols: size, x: f32[rows, cols], y: f32[cols, rows]):
    for j in seq(0, cols):
        for i in seq(0, rows):
            y[j, i] = x[i, j]


algorithm = transpose


def schedule(platform):
    p = divide_loop(algorithm, "j", TILE, ["jo", "ji"])
    p = divide_loop(p, "i", TILE, ["io", "ii"])
    p = lift_scope(lift_scope(p, "io"), "io")
    if not platform.is_gpu:
        return tidy(p)

    nest = p.find_loop("ji")
    p = tidy(stage_mem(p, nest, footprint(nest, "x"), "tile"))
    p = set_memory(p, "tile", platform.shared)
    p = resize_dim(p, "tile", 1, TILE + 1, 0)  # so that a column lies in different banks
    load = p.find("tile: _").next()
    store = load.next()
    for nest, across in (load, "i1"), (store, "ii"):
        p = bind_loop(p, across, "thread")
        p = divide_loop(p, nest, ROWS_AT_ONCE, ["step", "row"], perfect=True)
        p = bind_loop(p, p.forward(nest).body()[0], "thread")
    p = insert_barrier(p, p.forward(store).before(), platform.barrier)
    return tidy(bind_loop(bind_loop(p, "jo", "block"), "io", "block"))
