"""Narrow f32 weights, held as integers, to f16."""

from __future__ import annotations

from schedc import *
from schedc.stdlib.gpu import map_elements
from schedc.stdlib.scheduling import *


@proc
def to_half(n: size, bits: ui32[n], y: f16[n]):
    for i in seq(0, n):
        y[i] = f16(bitcast(f32, bits[i]))


algorithm = to_half


def schedule(platform):
    if platform.is_gpu:
        return map_elements(algorithm, "i", platform)
    p = vectorize(algorithm, "i", platform, interleave=1 if platform.hardware_loops else 4)
    return mark_hardware_loops(p, platform)
