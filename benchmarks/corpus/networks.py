from __future__ import annotations

import numpy as np
import torch.nn.functional as F
from torch import from_numpy as tensor

from corpus.case import case


@case(
    {"rows": 256, "n": 768},
    lambda x, gain, bias: F.layer_norm(tensor(x), gain.shape, tensor(gain), tensor(bias)),
    share=lambda rng: np.array(1 / 768, np.float32),
)
def layer_norm(
    rows: size, n: size, share: f32, x: f32[rows, n], gain: f32[n], bias: f32[n], y: f32[rows, n]
):
    mean: f32[rows]
    variance: f32[rows]
    for r in range(rows):
        mean[r] = 0.0
        for i in range(n):
            mean[r] += x[r, i] * share
    for r in range(rows):
        variance[r] = 0.0
        for i in range(n):
            variance[r] += (x[r, i] - mean[r]) * (x[r, i] - mean[r]) * share
    for r in range(rows):
        for i in range(n):
            y[r, i] = (x[r, i] - mean[r]) / sqrt(variance[r] + 1e-5) * gain[i] + bias[i]


@case({"C": 64, "H": 56, "W": 56}, lambda x: F.max_pool2d(tensor(x), 2))
def max_pool(C: size, H: size, W: size, x: f32[C, 2 * H, 2 * W], y: f32[C, H, W]):
    for c in range(C):
        for i in range(H):
            for j in range(W):
                y[c, i, j] = -inf
                for di in range(2):
                    for dj in range(2):
                        y[c, i, j] = max(y[c, i, j], x[c, 2 * i + di, 2 * j + dj])


@case(
    {"bags": 512, "each": 20, "rows": 200_000, "dim": 64},
    lambda table, picks: F.embedding_bag(tensor(picks), tensor(table), mode="sum"),
    picks=lambda rng: rng.integers(0, 200_000, (512, 20), np.int32),
)
def embedding_sum(
    bags: size,
    each: size,
    rows: size,
    dim: size,
    table: f32[rows, dim],
    picks: i32[bags, each],
    out: f32[bags, dim],
):
    assert all(0 <= picks[b, k] < rows for b in seq(0, bags) for k in seq(0, each))
    for b in range(bags):
        for d in range(dim):
            out[b, d] = 0.0
        for k in range(each):
            for d in range(dim):
                out[b, d] += table[picks[b, k], d]
