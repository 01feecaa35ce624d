"""Plain nests. Each has sizes to schedule for, and library calls that its schedule must make."""

from __future__ import annotations

from schedc import proc

NESTS = {}


def nest(calls, **sizes):
    def register(source):
        NESTS[source.__name__] = proc(source), sizes, calls.split()
        return NESTS[source.__name__][0]

    return register


@nest("lift_loop vectorize jam", m=500, n=400)
def column_sums(m: size, n: size, a: f32[m, n], w: f32[m], y: f32[n]):
    for j in range(n):
        s = 0.0
        for i in range(m):
            s += max(a[i, j], w[i])
        y[j] = s


@nest("fuse_loops shrink_buffer vectorize", n=10_000)
def chained(n: size, x: f32[n], y: f32[n]):
    t: f32[n]
    for i in range(n):
        t[i] = x[i] * x[i]
    for i in range(n):
        y[i] = t[i] + x[i]


@nest("specialize fuse_loops resize_dim split_borders vectorize", m=500, n=500)
def clamped_blur(m: size, n: size, x: i32[m, n], y: i32[m, n]):
    t: i32[m, n]
    for i in range(m):
        for j in range(n):
            t[i, j] = x[i, max(j - 2, 0)] + x[i, min(j + 1, n - 1)]
    for i in range(m):
        for j in range(n):
            y[i, j] = t[max(i - 1, 0), j] - t[min(i + 2, m - 1), j]


@nest("divide_loop fuse_loops vectorize", steps=10, n=2000)
def sweeps(steps: size, n: size, a: i32[n + 2, n], b: i32[n + 2, n]):
    for t in range(steps):
        for i in range(1, n + 1):
            for j in range(n):
                b[i, j] = a[i - 1, j] - a[i + 1, j]
        for i in range(1, n + 1):
            for j in range(n):
                a[i, j] = b[i - 1, j] ^ b[i + 1, j]


@nest("split_borders vectorize", n=5000, w=20)
def guarded_window(n: size, w: size, x: f32[n], y: f32[n]):
    for i in range(n):
        y[i] = 0.0
        for k in range(w):
            if i - k >= 0:
                y[i] = max(y[i], x[i - k])


@nest("unroll_nest vectorize", m=100, n=300)
def erode(m: size, n: size, x: f32[m + 1, n + 2], y: f32[m, n]):
    for di in range(2):
        for dj in range(3):
            for i in range(m):
                for j in range(n):
                    y[i, j] = min(y[i, j], x[i + di, j + dj])


@nest("unroll_nest vectorize", n=1000)
def weighted_window(n: size, x: f32[n + 2], y: f32[n]):
    for i in range(n):
        for k in range(3):
            y[i] += x[i + k] * f32(k - 2)


@nest("block_product", m=200, n=300, d=12)
def farthest(m: size, n: size, d: size, a: f32[m, d], b: f32[n, d], y: f32[m, n]):
    for i in range(m):
        for j in range(n):
            for k in range(d):
                y[i, j] = max(y[i, j], abs(a[i, k] - b[j, k]))


@nest("cut_tiles transpose_in_registers vectorize", n=40)
def plus_transpose(n: size, x: f32[n, n], y: f32[n, n]):
    for i in range(n):
        for j in range(n):
            y[i, j] = x[i, j] + x[j, i]


@nest("strip_mine lift_loop transpose_in_registers", m=2000, n=2000)
def transpose(m: size, n: size, x: i32[m, n], y: i32[n, m]):
    for i in range(m):
        for j in range(n):
            y[j, i] = x[i, j]


@nest("cut_loop vectorize", n=100)
def shortest_paths(n: size, d: i32[n, n]):
    for k in range(n):
        for i in range(n):
            for j in range(n):
                d[i, j] = min(d[i, j], d[i, k] + d[k, j])


@nest("strip_mine distribute vectorize", n=10_000)
def smoothed(n: size, x: f32[n], y: f32[n]):
    s: f32 = 0.0
    for i in range(n):
        s = 0.5 * s + sqrt(abs(x[i]))
        y[i] = 1.0 / (1.0 + s)


@nest("split_reduction jam", n=1_000_000)
def histogram(n: size, x: ui8[n], counts: i32[16]):
    for i in range(n):
        counts[x[i] >> 4] += 1


@nest("prefetch_ahead vectorize", n=1000, d=64)
def picked_rows(n: size, d: size, picks: ui16[n], table: f32[65536, d], y: f32[n, d]):
    for i in range(n):
        for j in range(d):
            y[i, j] = table[picks[i], j]


@proc
def _doubled(n: size, x: [f32][n]):
    for i in range(n):
        x[i] += x[i]


@nest("inline specialize vectorize", m=10, n=1000)
def any_strides(m: size, n: size, x: [f32][m, n]):
    for i in range(m):
        _doubled(n, x[i, :])
