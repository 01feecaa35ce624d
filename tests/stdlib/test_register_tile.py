from __future__ import annotations

import numpy as np
import pytest

from schedc import SchedulingError, check_equivalent, proc
from schedc.platforms import get
from schedc.stdlib.blocking import register_tile
from schedc.stdlib.scheduling import set_precision


@proc
def nearest(n: size, points: f32[2, 3], centres: f32[n, 3, 16], least: f32[2, 16]):
    for r in range(2):
        for j in range(16):
            best: f32 = inf
            for c in range(n):
                distance: f32 = 0.0
                for d in range(3):
                    distance += abs(points[r, d] - centres[c, d, j])
                best = min(best, distance)
            least[r, j] = best


@pytest.mark.parametrize("target", ["c", "avx2"])
@pytest.mark.parametrize("nest", ["r", "j"])
def test_a_sum_within_a_minimum_stays_in_registers(target, nest):
    p, rng = register_tile(nearest, nest, get(target)), np.random.default_rng(0)
    points, centres = rng.random((2, 3), np.float32), rng.random((5, 3, 16), np.float32)
    least = np.empty((2, 16), np.float32)
    p.compile(target)(5, points, centres, least)
    assert np.allclose(least, abs(points[:, None, :, None] - centres).sum(2).min(1))
    assert p.find("distance: _").mem() is get(target).memory


@proc
def filtered(n: size, taps: ui8[n, 16], x: i16[n, 2], y: i32[8]):
    for j in range(8):
        total: i32 = 0
        for b in range(n):
            for k in range(2):
                total += i32(taps[b, 2 * j + k]) * i32(x[b, k])
        y[j] = total


def test_an_operand_is_widened_for_the_dot_product_only_if_it_fits():
    cpu = get("avx2")
    dot = cpu.instruction("dot_into_i16_right_shared", "i32")
    p = register_tile(filtered, "j", cpu, dot=dot)
    assert p.find(f"{dot.name()}(_)")
    check_equivalent(filtered, p, target="avx2", trials=20)
    for kind in "i32", "ui16":
        with pytest.raises(SchedulingError, match="does not fit"):
            register_tile(set_precision(filtered, "taps", kind), "j", cpu, dot=dot)
    with pytest.raises(SchedulingError, match="nothing here sums"):
        register_tile(nearest, "r", cpu, dot=dot)


@proc
def running(n: size, x: f32[n + 9]):
    for j in range(8):
        x[j + 1] = x[j]
    for i in range(8 * n):
        x[0] = 1.0


@pytest.mark.parametrize(("loop", "message"), [("j", "depend|side by side"), ("i", "constant")])
def test_what_is_no_tile_is_refused(loop, message):
    with pytest.raises(SchedulingError, match=message):
        register_tile(running, loop, get("avx2"))
