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

QUERIES, KEYS = 64, 96  # in a block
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
                fade: f32[QUERIES]
                for i in seq(0, QUERIES):
                    fade[i] = peak[i]
                for key in seq(0, min(KEYS, n - KEYS * kb)):
                    for i in seq(0, QUERIES):
                        score[key, i] = 0.0
                        for d in seq(0, 64):
                            score[key, i] += k[h, KEYS * kb + key, d] * query[d, i]
                        peak[i] = max(peak[i], score[key, i])
                for i in seq(0, QUERIES):
                    fade[i] = exp2(fade[i] - peak[i], approx=True)
                    total[i] = total[i] * fade[i]
                for j in seq(0, min(KEYS, n - KEYS * kb)):
                    for i in seq(0, QUERIES):
                        score[j, i] = exp2(score[j, i] - peak[i], approx=True)
                        total[i] += score[j, i]
                for feature in seq(0, 64):
                    for i in seq(0, QUERIES):
                        mixed[feature, i] = mixed[feature, i] * fade[i]
                        for j in seq(0, min(KEYS, n - KEYS * kb)):
                            mixed[feature, i] += v[h, KEYS * kb + j, feature] * score[j, i]

            for r in seq(0, min(QUERIES, n - QUERIES * qb)):
                share: f32
                share = 1.0 / total[r]
                for d in seq(0, 64):
                    o[h, QUERIES * qb + r, d] = mixed[d, r] * share


algorithm = attention


def schedule(platform, rows=6, threads=False):
    """Each product is a function of its own, so that its tile has all the registers."""
    p = lift_alloc(algorithm, "score")
    for loop, name in ("key", "score_keys"), ("feature", "mix_values"):
        p, tiles = register_block(p, loop, platform, rows, platform.register_count // 8)
        p, _ = outline(p, [tiles.strips], name)
    for loop in p.find_loop("i", many=True):
        p = vectorize(p, loop, platform, interleave=4)
    return tidy(parallelize_loop(p, "qb") if threads else p)
