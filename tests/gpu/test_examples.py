"""The examples' GPU schedules against NumPy, and what their machine code does with memory."""

import re
from functools import cache

import ml_dtypes
import numpy as np
import pytest

from examples import exp2, mx_dequant, softmax, to_half, transpose
from schedc import SchedcError
from schedc.platforms import native
from schedc.stdlib.gpu import map_elements, map_rows
from schedc.stdlib.scheduling import vectorize
from tests.support.gpu import (
    AMDGCN,
    CUDA,
    PLACES,
    kernel,
    platform_at,
    run,
    sass,
)
from tests.support.numbers import assert_same, quietly, samples
from tests.support.toolchains import need_programs, needs_nvcc

RNG = np.random.default_rng(4)
NVIDIA = ["cuda_model", "on_device"]


@cache
def scheduled(example, platform):
    return example.schedule(platform)


def run_example(example, place, **arguments):
    run(scheduled(example, platform_at(place)), place, **arguments)


@pytest.mark.parametrize("place", NVIDIA)
def test_exp2(place):
    for n in 3, 4096, 9001:
        x, y = RNG.uniform(-126, 127, n).astype(np.float32), np.zeros(n, np.float32)
        x[0] = -np.inf
        run_example(exp2, place, x=x, y=y)
        np.testing.assert_array_max_ulp(y, np.exp2(x.astype(np.float64)).astype(np.float32), 4)


@pytest.mark.parametrize("place", NVIDIA)
@quietly
def test_to_half(place):
    x = np.resize(samples("f32"), len(samples("f32")) | 3)
    y = np.zeros(len(x), np.float16)
    run_example(to_half, place, bits=x.view(np.uint32), y=y)
    assert_same(y, x.astype(np.float16), "to_half", x)


@pytest.mark.parametrize("place", NVIDIA)
@quietly
def test_mx_dequant_is_exact_for_every_pair_of_bytes(place):
    q = np.resize(np.arange(256, dtype=np.uint8), (2, 129 * 256)).view(ml_dtypes.float8_e4m3fn)
    scale = (np.arange(2 * 129 * 8) // 8).astype(np.uint8).view(ml_dtypes.float8_e8m0fnu)
    scale, y = scale.reshape(2, -1), np.zeros(q.shape, np.float32)
    run_example(mx_dequant, place, q=q, scale=scale, y=y)
    assert_same(y, q.astype(np.float32) * scale.astype(np.float32).repeat(32, 1), "mx_dequant")


@pytest.mark.parametrize("place", PLACES)
def test_softmax_in_each_of_its_kernels(place):
    for cols in (1028, 4099) if place == "amdgcn_model" else (1, 1024, 1028, 16384, 16388, 4099):
        x = RNG.normal(0, 5, (2, cols)).astype(np.float32)
        x[1, 1::3] = -np.inf
        y, weights = np.ones_like(x), np.exp(x.astype(np.float64) - x.max(1, keepdims=True))
        run_example(softmax, place, x=x, y=y)
        np.testing.assert_allclose(y, weights / weights.sum(1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize("place", NVIDIA)
def test_transpose(place):
    for shape in (1, 1), (70, 131):
        x, y = RNG.random(shape, np.float32), np.zeros(shape[::-1], np.float32)
        run_example(transpose, place, x=x, y=y)
        assert np.array_equal(y, x.T)


def test_transpose_on_a_cpu():
    x, y = RNG.random((70, 131), np.float32), np.zeros((131, 70), np.float32)
    transpose.schedule(native())(x=x, y=y)
    assert np.array_equal(y, x.T)


@pytest.mark.parametrize("place", NVIDIA)
def test_map_elements_in_place_with_ragged_rows_and_a_window(place):
    gpu = platform_at(place)
    signature = "m: size, n: size, a: f32, x: [f32][m, n + 1], bias: f32[m], y: f32[m, n]"
    loops = "for i in seq(0, m):\n    for t in seq(0, n):\n        "
    plain = kernel(signature, loops + "y[i, t] += a * x[i, t] - x[i, t + 1] + bias[i]")
    p = map_elements(plain, "t", gpu, threads=32, vectors=2)
    for n in 300, 301:
        x, bias, y = (RNG.random(shape, np.float32) for shape in ((2, n + 1), 2, (2, n)))
        wanted = y + (np.float32(3) * x[:, :-1] - x[:, 1:] + bias[:, None])
        run(p, place, a=3.0, x=x, bias=bias, y=y)
        assert np.array_equal(y, wanted)


LAYER_NORM = """\
for r in seq(0, rows):
    mean[r] = 0.0
    square: f32
    square = 0.0
    for i in seq(0, 200):
        mean[r] += x[r, i] / 200.0
        square += x[r, i] * x[r, i] / 200.0
    for i in seq(0, 200):
        x[r, i] = (x[r, i] - mean[r]) * rsqrt(square - mean[r] * mean[r]) * gain[i]"""


@pytest.mark.parametrize("place", NVIDIA)
def test_map_rows_on_another_algorithm(place):
    plain = kernel("rows: size, x: f32[rows, 200], gain: f32[200], mean: f32[rows]", LAYER_NORM)
    p = map_rows(plain, "r", platform_at(place))
    assert str(p).count("in blocks") == 1
    x, gain, mean = (RNG.random(shape, np.float32) for shape in ((3, 200), 200, 3))
    means, wanted = x.mean(1), (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) * gain
    run(p, place, x=x, gain=gain, mean=mean)
    np.testing.assert_allclose(mean, means, rtol=1e-5)
    np.testing.assert_allclose(x, wanted, atol=1e-4)


def test_bad_requests_are_clear_errors():
    total = kernel("n: size, x: f32[n], s: f32", "for i in seq(0, n):\n    s += x[i]")
    for reason, attempt in {
        "a GPU platform": lambda: map_elements(exp2.algorithm, "i", "cuda"),
        "use map_elements or": lambda: vectorize(exp2.algorithm, "i", CUDA),
        "at least 1": lambda: map_elements(exp2.algorithm, "i", CUDA, threads=0),
        "must hold loops": lambda: map_rows(exp2.algorithm, "i", CUDA),
        "whole warps of 64": lambda: map_rows(softmax.algorithm, "r", AMDGCN, [(32, 4)]),
        "run in parallel": lambda: map_elements(total, "i", CUDA).compile(target="cuda"),
    }.items():
        with pytest.raises(SchedcError, match=reason):
            attempt()


@needs_nvcc
@pytest.mark.parametrize(
    "example, traffic",
    [
        (exp2, [{"LDG.128": 4, "STG.128": 4}]),
        (to_half, [{"LDG.128": 4, "STG.64": 4}]),
        (mx_dequant, [{"LDG": 4, "LDG.U8": 4, "STG.128": 4}]),
        (softmax, [{"LDG.128": n, "STG.128": n} for n in (4, 4, 8)]),
        (transpose, [{"LDG": 16, "STG": 16}]),
    ],
)
def test_sass_moves_each_element_once_in_wide_accesses(example, traffic):
    kernels = sass(scheduled(example, CUDA).c_code_str("cuda"))
    assert all(registers <= 64 and not local for _, registers, local in kernels.values())
    for name, wanted in zip(sorted(kernels), traffic):
        moves = [re.sub(r"\.E|\.CONSTANT", "", op) for op in kernels[name][0] if op[2:3] == "G"]
        assert {op: moves.count(op) for op in moves} == wanted
        assert moves == sorted(moves, key=lambda op: op[:3])  # all loads are in flight at once


@pytest.mark.parametrize("example", [exp2, to_half, mx_dequant, softmax, transpose])
def test_gfx942_keeps_everything_in_registers(example):
    need_programs("clang")
    assembly = scheduled(example, AMDGCN).compile(target="amdgcn").assembly()
    assert set(re.findall(r"\.private_segment_fixed_size: (\d+)", assembly)) == {"0"}
    assert set(re.findall(r"\.wavefront_size: (\d+)", assembly)) == {"64"}
    assert example is transpose or re.search("global_(load|store)_dwordx4", assembly)
