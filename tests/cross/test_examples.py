"""The examples' own schedules on NEON, SVE and RVV, at odd sizes and several register lengths."""

import re
from functools import cache

import numpy as np
import pytest

from examples import exp2, mx_dequant, sgemm, softmax, to_half
from schedc import platforms
from schedc.platforms.rvv import platforms as rvv
from schedc.platforms.sve import platforms as sve
from tests.support.numbers import assert_same, every_value, quietly, samples
from tests.support.toolchains import need_target

TARGETS = {
    "neon": ["neon"],
    "sve": [sve.emulated(bits) for bits in (128, 256, 2048)],
    "rvv": [rvv.emulated(bits) for bits in (128, 256, 1024)],
}
pytestmark = pytest.mark.parametrize("name", TARGETS)


@cache
def kernels(example, name, opt="-O3"):
    """One build, run at each length."""
    need_target(name)
    p = example.schedule(platforms.get(name))
    return [p.compile(target=target, opt=opt) for target in TARGETS[name]]


def test_exp2(name):
    for kernel in kernels(exp2, name):
        for n in 1, 7, 20_011:
            x = np.linspace(-126, 127, n, dtype="f4")
            y = np.zeros_like(x)
            kernel(x=x, y=y)
            assert (abs(y - np.exp2(x.astype(float))) <= 4 * np.spacing(y)).all()
    assert re.search(
        r"prefetch\.r" if name == "rvv" else r"(?i)prfm\s+pldl1keep", kernel.assembly()
    )


def test_softmax(name):
    for kernel in kernels(softmax, name):
        for columns in 1, 3, 109:
            x = np.random.default_rng(columns).normal(0, 9, (3, columns)).astype("f4")
            x[1, 1::2] = -np.inf
            y = np.full_like(x, np.nan)
            kernel(x=x, y=y)
            weights = np.exp(x.astype(float) - x.max(axis=1, keepdims=True))
            np.testing.assert_allclose(y, weights / weights.sum(axis=1, keepdims=True), rtol=1e-5)


@quietly
def test_mx_dequant_is_exact_on_every_pair_of_bytes(name):
    q = np.tile(every_value("f8e4m3"), (256, 1))
    scale = np.repeat(every_value("e8m0")[:, None], 8, axis=1)
    wanted = (q.astype(float) * scale[:, :1].astype(float)).astype("f4")
    for kernel in kernels(mx_dequant, name):
        y = np.zeros(q.shape, "f4")
        kernel(q=q, scale=scale, y=y)
        assert_same(y.ravel(), wanted.ravel(), "mx_dequant", q.ravel())


@quietly
def test_to_half(name):
    for kernel in kernels(to_half, name):
        for x in samples("f32")[:1], samples("f32")[: len(samples("f32")) - 2 | 1]:
            y = np.zeros(len(x), np.float16)
            kernel(bits=x.view(np.uint32), y=y)
            assert_same(y, x.astype(np.float16), "to_half", x)


def test_sgemm(name):
    rng = np.random.default_rng(0)
    for kernel in kernels(sgemm, name, "-O1"):
        for m, n, k in (1, 1, 1), (17, 31, 9), (7, 259, 515):
            shapes = (m, k), (k, n), (m, n)
            a, b, c = (rng.integers(-4, 5, shape).astype("f4") for shape in shapes)
            wanted = c + a @ b  # small whole numbers sum exactly in any order
            kernel(A=a, B=b, C=c)
            np.testing.assert_array_equal(c, wanted)
