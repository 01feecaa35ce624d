"""C += A @ B at any size: blocked for the caches, with B packed and a tile of C in registers."""

from __future__ import annotations

from schedc import *
from schedc import Window
from schedc.stdlib.blocking import block_loops, pack, register_block
from schedc.stdlib.prefetch import insert_prefetch, prefetch_offset_from_access
from schedc.stdlib.scheduling import *


@proc
def sgemm(M: size, N: size, K: size, A: f32[M, K], B: f32[K, N], C: f32[M, N]):
    for i in seq(0, M):
        for j in seq(0, N):
            for k in seq(0, K):
                C[i, j] += A[i, k] * B[k, j]


algorithm = sgemm


def schedule(platform, rows=6, depth=520, width=None, threads=False):
    """A few columns past the last whole vector would waste its lanes, so they are dot products."""
    lanes = platform.vector_width()
    extra = f"N % {lanes}"
    has_few = f"N > {lanes} and 0 < {extra} and {extra} <= min({min(4, lanes // 2)}, K / 16)"
    p = specialize(algorithm, algorithm.body(), f"{has_few} and M > 96" if threads else has_few)
    p = cut_loop(p, "j", f"N - {extra}")
    p = fission(p, p.find_loop("j").after())
    most, few, every = p.find_loop("i", many=True)

    product = set_window(set_window(rename(algorithm, "product"), "B"), "C")
    product = product.add_assertion("stride(B, 1) == 1 and stride(C, 1) == 1")
    tiled = tiled_schedule(product, platform, rows, depth, width, threads)
    for nest in most, every:
        p = call_eqv(replace(p, nest, product), "product(_)", tiled)

    p, _ = pack(shift_loop(p, "j", 0), few, "B", "columns", order=[1, 0])
    p = divide_loop(p, few, 4, ["io", "ii"], tail="cut")
    p = unroll_loop(reorder_loops(reorder_loops(p, "ii j"), "ii k"), "ii")
    for k in p.find_loop("k", many=True):
        p = vectorize(p, k, platform, interleave=1)
    return tidy(parallelize_loop(p, few) if threads else p)


def tiled_schedule(product, platform, rows, depth, width, threads):
    """A copy of B does not pay if B is small, or if one strip of A reads it just once."""
    vectors = platform.register_count // 8  # three quarters of the registers hold sums
    # The widest vectors use B up faster than L3 supplies it, so their block must fit in L2.
    width = width or (256 if platform.vector_width() > 8 else 512)
    direct, _ = register_block(rename(product, "sgemm_direct"), "i", platform, rows, vectors)
    large = packed_schedule(product, platform, rows, vectors, depth, width, threads)

    is_small = "M <= 96 and N <= 96 and K <= 96" if threads else f"M <= {rows} or max(N, K) <= 96"
    p = specialize(product, product.body(), is_small)
    for version in direct, large:
        p = call_eqv(replace(p, "for i in _: _", product), "product(_)", version)
    return tidy(rename(p, "sgemm_tiled"))


def packed_schedule(product, platform, rows, vectors, depth, width, threads):
    """A `depth` by `width` block of B stays in cache while strips of `rows` rows of A go by.

    A depth that is no power of two keeps the panels out of each other's cache sets.
    """
    panel = vectors * platform.vector_width()
    p, blocked = block_loops(rename(product, "sgemm_packed"), "i", {"k": depth, "j": width})
    p, packed = pack(p, blocked.nest, "B", "panels", platform, panel=panel)
    p = prefetch_offset_from_access(p, packed.load.find("B[_]"), [4, 0], 2, platform.prefetch)
    p = lift_alloc(p, packed.alloc, n_lifts=2)
    p, tiles = register_block(p, blocked.nest, platform, rows, vectors, prefetch=True)

    # Each full tile fetches its share of the next strip of A.
    share, line = depth * panel // width, platform.cache_line // 4
    p = insert_pass(p, tiles.reductions[0].before())
    spot = p.forward(tiles.reductions[0]).prev()
    p = add_loop(add_loop(p, spot, "row", rows), spot, "line", max(1, -(-share // line)))
    A, io, ko, jio, row, part = map(p.forward(spot).lookup, ["A", "io", "ko", "jio", "row", "line"])
    place = Window(A, [rows * (io + 1) + row, depth * ko + share * jio + line * part])
    p = delete_pass(insert_prefetch(p, spot.before(), place, 2, platform.prefetch))

    if threads:
        p = parallelize_loop(parallelize_loop(p, packed.load), tiles.strips)
    return tidy(p)
