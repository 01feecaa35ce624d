"""Whole programs in Exo's style, run as C against NumPy. They use only Exo's names."""

from importlib import import_module

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

from schedc.stdlib.inspection import CallCursor, nlr_stmts


def program(module, name):
    return getattr(import_module(f"tests.exo_programs.{module}"), name)


def whole_numbers(*shape, dtype=np.float32, seed=0):
    """Small ones, so that every order of summation gives the same bits."""
    return np.random.default_rng([seed, *shape]).integers(-4, 5, shape).astype(dtype)


def instructions(p):
    callees = [s.subproc() for s in nlr_stmts(p) if isinstance(s, CallCursor)]
    return {n for q in callees for n in ([q.name()] if q.is_instr() else instructions(q))}


@pytest.mark.parametrize(
    "target, masked", [("avx2", "masked_fma"), ("avx512", "mm512_mask_fmadd_ps")]
)
def test_sgemm(target, masked):
    p = program("sgemm", f"sgemm_{target}")
    assert masked in instructions(p)
    kernel = p.compile(target, opt="-O1")
    for M, N, K in (1, 1, 1), (3, 32, 8), (7, 61, 19), (6, 35, 16):
        A, B, C = whole_numbers(M, K), whole_numbers(K, N, seed=1), whole_numbers(M, N, seed=2)
        expected = C + A @ B
        kernel(M, N, K, A, B, C)
        assert_array_equal(C, expected)


def vectors(n, dtype=np.float32):
    return whole_numbers(n, dtype=dtype), whole_numbers(n, dtype=dtype, seed=1)


def axpy(kernel, n, dtype):
    x, y = vectors(n, dtype)
    expected = y + 3 * x
    kernel(n, 3.0, x, y)
    return y, expected


def dot(kernel, n):
    (x, y), total = vectors(n), np.ones((), np.float32)
    kernel(n, x, y, total)
    return total, x @ y


def asum(kernel, n):
    x, total = whole_numbers(n), np.ones((), np.float32)
    kernel(n, x, total)
    return total, abs(x).sum()


def rot(kernel, n):
    x, y = vectors(n)
    expected = 2 * x + 3 * y, 2 * y - 3 * x
    kernel(n, x, y, 2.0, 3.0)
    return (x, y), expected


def hadamard(kernel, n):
    x, y = vectors(n)
    expected = 3 * x * y
    kernel(n, np.float32([3]), x, y)
    return y, expected


def gemv(kernel, n):
    A, x, y = whole_numbers(5, n), whole_numbers(n), whole_numbers(5)
    expected = y + A @ x
    kernel(5, n, A, x, y)
    return y, expected


def ger(kernel, n):
    A, x, y = whole_numbers(5, n), whole_numbers(5), whole_numbers(n)
    expected = A + np.outer(x, y)
    kernel(5, n, x, y, A)
    return A, expected


def trmv(kernel, n):
    A, (x, y) = whole_numbers(n, n), vectors(n)
    expected = y + np.tril(A) @ x
    kernel(n, A, x, y)
    return y, expected


BLAS = {
    "saxpy": lambda kernel, n: axpy(kernel, n, np.float32),
    "daxpy": lambda kernel, n: axpy(kernel, n, np.float64),
    "sdot": dot,
    "sasum": asum,
    "srot": rot,
    "last_masked": hadamard,
    "all_masked": hadamard,
    "sgemv": gemv,
    "sger": ger,
    "strmv": trmv,
}


@pytest.mark.parametrize("name", BLAS)
def test_blas(name):
    kernel = program("blas", name).compile("avx2", opt="-O1")
    for n in 1, 8, 23, 48, 61:
        assert_array_equal(*BLAS[name](kernel, n))


@pytest.mark.parametrize("name", ["blur_in_tiles", "blur_by_rows"])
def test_blur(name):
    image = np.random.default_rng(0).integers(0, 20_000, (14, 66), np.uint16)
    across = sliding_window_view(image, 3, axis=1).sum(-1) // 3
    out = np.zeros((12, 64), np.uint16)
    program("images", name).compile("avx2", opt="-O1")(12, 64, out, image)
    assert_array_equal(out, sliding_window_view(across, 3, axis=0).sum(-1) // 3)


def test_unsharp_mask():
    p = program("images", "unsharp_by_rows")
    assert str(p.find("gray: _").shape()[0]) == "3"
    image = np.random.default_rng(0).uniform(1, 2, (3, 10, 9)).astype(np.float32)
    taps = np.array([0.25, 0.5, 0.25])
    gray = np.tensordot(taps, image, 1)
    soft = sliding_window_view(gray, (3, 3)) @ taps @ taps
    out = np.zeros((3, 8, 7), np.float32)
    p.compile("c", opt="-O1")(8, 7, out, image)
    assert_allclose(out, (2 - soft / gray[1:-1, 1:-1]) * image[:, 1:-1, 1:-1], rtol=1e-5)


def test_accelerator():
    p = program("accelerator", "offloaded")
    assert instructions(p) == {"set_gain", "set_stride", "dma_in", "clear", "mac", "drain"}
    A, B, out = whole_numbers(8, 12), whole_numbers(12, 4), np.zeros((8, 4), np.float32)
    p.compile("c", opt="-O1")(2, 3, 0.5, A, B, out)
    expected = np.maximum(0.5 * A @ B, 0)
    expected[:, 0] = np.minimum(expected[:, 0], 6)
    assert_array_equal(out, expected)


def test_convolution():
    image, weights, bias = whole_numbers(5, 6, 4), whole_numbers(3, 3, 4, 32), whole_numbers(32)
    out = np.zeros((3, 4, 32), np.float32)
    program("convolution", "fast_conv").compile("avx512", opt="-O1")(
        3, 4, image, weights, bias, out
    )
    patches = sliding_window_view(image, (3, 3), axis=(0, 1))
    assert_array_equal(out, np.maximum(np.einsum("yxcij,ijco->yxo", patches, weights) + bias, 0))
