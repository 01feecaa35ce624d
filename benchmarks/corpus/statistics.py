from __future__ import annotations

import numpy as np
import scipy.cluster.vq
import scipy.spatial.distance

from corpus.case import case


@case(
    {"n": 2000, "d": 100},
    lambda x: (x - x.mean(0)) / x.std(0),
    share=lambda rng: np.array(1 / 2000, np.float32),
)
def standardize(n: size, d: size, share: f32, x: f32[n, d], z: f32[n, d]):
    for j in range(d):
        mean = 0.0
        for i in range(n):
            mean += x[i, j]
        mean *= share
        squares = 0.0
        for i in range(n):
            squares += (x[i, j] - mean) * (x[i, j] - mean)
        scale = 1.0 / sqrt(squares * share)
        for i in range(n):
            z[i, j] = (x[i, j] - mean) * scale


@case({"n": 5000, "k": 32, "d": 12}, lambda x, centres: scipy.cluster.vq.vq(x, centres, False)[1])
def nearest_centre(n: size, k: size, d: size, x: f32[n, d], centres: f32[k, d], far: f32[n]):
    for i in range(n):
        least: f32 = inf
        for c in range(k):
            squares = 0.0
            for j in range(d):
                gap = x[i, j] - centres[c, j]
                squares += gap * gap
            least = min(least, squares)
        far[i] = sqrt(least)


@case({"m": 300, "n": 400, "d": 64}, lambda a, b: scipy.spatial.distance.cdist(a, b, "cityblock"))
def manhattan(m: size, n: size, d: size, a: f64[m, d], b: f64[n, d], out: f64[m, n]):
    for i in range(m):
        for j in range(n):
            out[i, j] = 0.0
            for k in range(d):
                out[i, j] += abs(a[i, k] - b[j, k])
