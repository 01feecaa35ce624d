"""`softmax(q @ k.T / 8) @ v` for each head, a block of scores at a time.

Each block of queries keeps the greatest score so far, and sums that are relative to it. Its arrays
are transposed, so a vector's lanes are queries: no step sums across lanes, and k and v are read
where they lie.
"""

from __future__ import annotations

import math

from schedc import *
from schedc.stdlib.blocking import register_block
from schedc.stdlib.scheduling import *

QUERIES, KEYS = 64, 48  # in a block
SCALE = math.log2(math.e) / 8  # for powers of two


@proc
def attention(
    heads: size,
    n: size,
    q: f32[heads, n, 64],
    k: f32[heads, n, 64],
    v: f32[heads, n, 64],
    o: f32[heads, n, 64],
):
    for h in seq(0, heads):
        for qb in seq(0, (n + QUERIES - 1) / QUERIES):
            query: f32[64, QUERIES]
            mixed: f32[64, QUERIES]
            peak: f32[QUERIES]
            total: f32[QUERIES]
            for i in seq(0, QUERIES):
                peak[i] = -inf
                total[i] = 0.0
            for d in seq(0, 64):
                for i in seq(0, QUERIES):
                    mixed[d, i] = 0.0
            for r in seq(0, QUERIES):  # the last block repeats the last query
                for d in seq(0, 64):
                    query[d, r] = q[h, min(QUERIES * qb + r, n - 1), d] * SCALE

            for kb in seq(0, (n + KEYS - 1) / KEYS):
                score: f32[KEYS, QUERIES]
                higher: f32[QUERIES]
                fade: f32[QUERIES]
                for j in seq(0, min(KEYS, n - KEYS * kb)):
                    for i in seq(0, QUERIES):
                        score[j, i] = 0.0
                        for d in seq(0, 64):
                            score[j, i] += k[h, KEYS * kb + j, d] * query[d, i]
                for i in seq(0, QUERIES):
                    higher[i] = peak[i]
                for j in seq(0, min(KEYS, n - KEYS * kb)):
                    for i in seq(0, QUERIES):
                        higher[i] = max(higher[i], score[j, i])
                for i in seq(0, QUERIES):
                    fade[i] = exp2(peak[i] - higher[i], approx=True)
                    peak[i] = higher[i]
                    total[i] = total[i] * fade[i]
                for j in seq(0, min(KEYS, n - KEYS * kb)):
                    for i in seq(0, QUERIES):
                        score[j, i] = exp2(score[j, i] - peak[i], approx=True)
                        total[i] += score[j, i]
                for d in seq(0, 64):
                    for i in seq(0, QUERIES):
                        mixed[d, i] = mixed[d, i] * fade[i]
                        for j in seq(0, min(KEYS, n - KEYS * kb)):
                            mixed[d, i] += v[h, KEYS * kb + j, d] * score[j, i]

            for r in seq(0, min(QUERIES, n - QUERIES * qb)):
                for d in seq(0, 64):
                    o[h, QUERIES * qb + r, d] = mixed[d, r] / total[r]


algorithm = attention


def schedule(platform, rows=6, threads=False):
    p = algorithm
    for product in p.find("score[_] += _"), p.find("mixed[_] += _"):
        summing = product.parent()
        p = fission(p, summing.before(), n_lifts=2)
        nest = p.forward(summing).parent().parent()
        p, _ = register_block(p, nest, platform, rows, platform.register_count // 8)
    for loop in p.find_loop("i", many=True):
        p = vectorize(p, loop, platform, interleave=4)
    return parallelize_loop(p, "qb") if threads else p
