"""A polynomial of rows picked from a large table. The hardware cannot guess which row is next."""

from __future__ import annotations

from math import factorial

from schedc import *
from schedc.stdlib.prefetch import prefetch_ahead
from schedc.stdlib.scheduling import *

C0, C1, C2, C3, C4, C5, C6, C7, C8 = COEFFICIENTS = [1 / factorial(k) for k in range(9)]  # of exp


@proc
def gather(n: size, rows: size, dim: size, table: f32[rows, dim], idx: i32[n], out: f32[n, dim]):
    assert all(0 <= idx[k] < rows for k in seq(0, n))
    for k in seq(0, n):
        for d in seq(0, dim):
            x: f32
            x = table[idx[k], d]
            high: f32
            high = C4 + x * (C5 + x * (C6 + x * (C7 + x * C8)))
            out[k, d] = C0 + x * (C1 + x * (C2 + x * (C3 + x * high)))


algorithm = gather


def schedule(platform, distance=16):
    """`distance` is how many rows ahead to prefetch. With 0 there is no prefetch."""
    p = algorithm
    if distance:
        p = prefetch_ahead(p, "table[_]", "k", distance, platform)
    return vectorize(p, "d", platform)
