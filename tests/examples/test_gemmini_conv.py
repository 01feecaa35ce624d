import numpy as np

from examples import gemmini_conv
from schedc import platforms
from schedc.platforms.gemmini.counting import count_instructions


def test_it_equals_numpy_and_configures_once():
    p, rng = gemmini_conv.schedule(platforms.get("gemmini")), np.random.default_rng(0)
    for rows, cols, act in (1, 1, True), (3, 16, False), (2, 37, True):
        x = rng.integers(-128, 128, (rows + 2, cols + 2, 64), np.int8)
        w = rng.integers(-128, 128, (9, 64, 64), np.int8)
        bias = rng.integers(-(10**5), 10**5, (1, 64), np.int32)
        y, on_host = np.zeros((2, rows, cols, 64), np.int8)
        counts = count_instructions(p, rows, cols, 2.0**-10, act, x, w, bias, y)
        gemmini_conv.algorithm(rows, cols, 2.0**-10, act, x, w, bias, on_host)
        views = [x[r : r + rows, c : c + cols].astype(np.int32) for r, c in np.ndindex(3, 3)]
        sums = bias + sum(map(np.matmul, views, w))
        assert np.array_equal(y, np.clip(np.rint(sums / 1024), 0 if act else -128, 127))
        assert np.array_equal(y, on_host)
        assert (counts.configurations, counts.fences) == (5, 2)
