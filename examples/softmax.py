"""The softmax of each row. An entry of -inf gives 0."""

from __future__ import annotations

from schedc import *
from schedc.stdlib.gpu import map_rows
from schedc.stdlib.prefetch import prefetch_offset_from_access
from schedc.stdlib.scheduling import *


@proc
def softmax(rows: size, cols: size, x: f32[rows, cols], y: f32[rows, cols]):
    for r in seq(0, rows):
        peak: f32
        peak = -inf
        for i in seq(0, cols):
            peak = max(peak, x[r, i])
        total: f32
        total = 0.0
        for j in seq(0, cols):
            weight: f32
            weight = exp(x[r, j] - peak, approx=True)
            y[r, j] = weight
            total += weight
        share: f32
        share = 1.0 / total
        for k in seq(0, cols):
            y[r, k] = y[r, k] * share


algorithm = softmax


def schedule(platform):
    if platform.is_gpu:
        return map_rows(algorithm, "r", platform)
    p = algorithm
    # The exponential leaves time to fetch the next row, unless it would take many hints a line.
    if not platform.hardware_loops and 8 * platform.vector_width() >= platform.cache_line:
        p = prefetch_offset_from_access(p, "x[r, j]", [1, 0], 3, platform.prefetch)
    for loop in "ijk":
        p = vectorize(p, loop, platform, interleave=1 if platform.hardware_loops else 4)
    return mark_hardware_loops(p, platform)
