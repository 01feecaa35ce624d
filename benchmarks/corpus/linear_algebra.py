from __future__ import annotations

import numpy as np
from scipy.linalg import blas

from corpus.case import case


@case({"m": 600, "n": 500}, lambda x, y, A: blas.sger(1.0, y, x, a=A.T, overwrite_a=True).T)
def rank_one_update(m: size, n: size, x: f32[m], y: f32[n], A: f32[m, n]):
    for j in range(n):
        for i in range(m):
            A[i, j] += x[i] * y[j]


@case({"m": 1900, "n": 2100}, lambda A, x: (A @ x) @ A)
def normal_product(m: size, n: size, A: f64[m, n], x: f64[n], y: f64[n]):
    t: f64[m]
    for i in range(m):
        t[i] = 0.0
        for j in range(n):
            t[i] += A[i, j] * x[j]
    for j in range(n):
        s = 0.0
        for i in range(m):
            s += A[i, j] * t[i]
        y[j] = s


@case(
    {"n": 700},
    lambda L, b: blas.dtrsv(L.T, b, trans=1),
    L=lambda rng: np.tril(rng.random((700, 700))) + 700 * np.eye(700),
)
def forward_substitution(n: size, L: f64[n, n], b: f64[n], x: f64[n]):
    for i in range(n):
        x[i] = b[i]
        for j in range(i):
            x[i] -= L[i, j] * x[j]
        x[i] = x[i] / L[i, i]
