"""The application's kernels. The build calls `schedule` once for each target."""

from __future__ import annotations

from schedc import *
from schedc.stdlib.scheduling import *


@proc
def saxpy(n: size, a: f32, x: f32[n], y: f32[n]):
    for i in seq(0, n):
        y[i] += a * x[i]


@proc
def decay(n: size, x: f32[n], y: f32[n]):
    for i in seq(0, n):
        y[i] = exp2(-x[i], approx=True)


def schedule(platform):
    return [vectorize(p, "i", platform) for p in (saxpy, decay)]
