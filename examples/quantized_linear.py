"""A quantised linear layer with bias, scale and ReLU: one source for AMX, SME and Gemmini."""

from __future__ import annotations

from schedc import *
from schedc.stdlib.auto import autoschedule


@proc
def quantized_linear(
    rows: size,
    outputs: size,
    inputs: size,
    x: i8[rows, inputs],
    w: i8[outputs, inputs],
    bias: i32[outputs],
    scale: f32,
    y: i8[rows, outputs],
):
    for r in range(rows):
        for o in range(outputs):
            total = bias[o]
            for k in range(inputs):
                total += i32(x[r, k]) * i32(w[o, k])
            y[r, o] = i8(min(max(round(f32(total) * scale), 0.0), 127.0))


algorithm = quantized_linear


def schedule(platform):
    return autoschedule(algorithm, platform)
