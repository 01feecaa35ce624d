from __future__ import annotations

import numpy as np
import scipy.signal

from corpus.case import case


@case({"n": 20000, "lags": 100}, lambda x, n: np.correlate(x, x[:n]))
def autocorrelation(n: size, lags: size, x: f32[n + lags - 1], r: f32[lags]):
    for lag in range(lags):
        r[lag] = 0.0
    for i in range(n):
        for lag in range(lags):
            r[lag] += x[i] * x[i + lag]


@case(
    {"channels": 32, "n": 4800},
    lambda x: scipy.signal.sosfilt(np.float32([[0.2, 0.4, 0.2, 1, -0.4, 0.2]]), x),
)
def biquad(channels: size, n: size, x: f32[channels, n], y: f32[channels, n]):
    for c in range(channels):
        first: f32 = 0.0
        second: f32 = 0.0
        for i in range(n):
            out = 0.2 * x[c, i] + first
            first = 0.4 * x[c, i] + 0.4 * out + second
            second = 0.2 * x[c, i] - 0.2 * out
            y[c, i] = out
