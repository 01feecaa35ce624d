"""The sum of each bag's rows of a table: sums stay in registers, and later rows are prefetched."""

from __future__ import annotations

from schedc import *
from schedc.stdlib.prefetch import prefetch_ahead
from schedc.stdlib.scheduling import *
from schedc.stdlib.stdlib import unroll_and_jam


@proc
def embedding_bag(
    bags: size,
    nnz: size,
    rows: size,
    dim: size,
    table: f32[rows, dim],
    idx: i32[nnz],
    offsets: i32[bags + 1],
    out: f32[bags, dim],
):
    assert all(0 <= idx[k] < rows for k in seq(0, nnz))
    assert all(0 <= offsets[b] <= nnz for b in seq(0, bags + 1))
    for b in seq(0, bags):
        for d in seq(0, dim):
            total: f32
            total = 0.0
            for k in seq(offsets[b], offsets[b + 1]):
                total += table[idx[k], d]
            out[b, d] = total


algorithm = embedding_bag


def schedule(platform, distance=16):
    """A pass over a bag sums 8 vectors of columns. Passes of 4, 2, 1 and a part do the rest."""
    p, made = vectorize(algorithm, "d", platform, interleave=1, tail="mask", rc=True)
    columns, groups = made.loop, []
    for vectors in 8, 4, 2:
        p = unroll_and_jam(p, columns, vectors, unroll=(True, False, True))
        groups.append(p.forward(columns).find("for k in _: _").body()[0])
        columns = p.forward(columns).next()

    for bag in p.find_loop("k", many=True):
        p = prefetch_ahead(p, "table[_]", bag, distance, platform)

    for group in groups:  # not every target has arrays of registers
        p = simplify(unroll_loop(p, group))
        p = unroll_buffer(p, p.forward(group.parent().parent()).find("total: _"), 0)
    return p
