"""The products that `autoschedule` blocks, each run at sizes other than those it was made for."""

import os
from dataclasses import replace

import numpy as np
import pytest

from schedc import SchedcError
from schedc.platforms import get, native
from schedc.stdlib.auto import Goal, autoschedule, block_products
from schedc.stdlib.blocking import block_dots, block_product
from tests.support.comparison import assert_same
from tests.support.snippets import snippet
from tests.support.toolchains import need_target

EXHAUSTIVE = bool(os.environ.get("SCHEDC_EXHAUSTIVE"))
SIZES = [(1, 1, 1), (6, 16, 8), (7, 35, 21), (14, 9, 70)]
LOOPS = "for i in range(M):\n for j in range(N):\n  for k in range(K):\n   "


def convolved(a, b, c):
    rows = np.pad(a, [(1, 1), (0, 0)])
    return np.maximum(sum(rows[d : d + len(a)] @ b[d] for d in range(3)), 0)


# The arrays, the body, NumPy's result, and the sizes that it is scheduled for.
CASES = {
    "turned and scaled": (
        "A: f64[K, M], B: f64[N, K], C: f64[M, N]",
        "for k in range(K):\n for i in range(M):\n  a = A[k, i]\n  for j in range(N):\n"
        "   C[i, j] = C[i, j] - a * B[j, k] * 2.0",
        lambda a, b, c: c - 2 * a.T @ b.T,
        (200, 200, 2000),
    ),
    "convolution": (
        "A: f32[M, K], B: f32[3, K, N], C: f32[M, N]",
        "for i in range(M):\n for j in range(N):\n  s = 0.0\n  for k in range(K):\n"
        "   for d in range(3):\n    if 0 <= i + d - 1 < M:\n"
        "     s += A[i + d - 1, k] * B[d, k, j]\n  C[i, j] = max(s, 0.0)",
        convolved,
        (200, 64, 64),
    ),
    "triangular result": (
        "A: f32[M, K], B: f32[K, M], C: f32[M, M]",
        LOOPS.replace("range(N)", "range(i + 1)") + "C[i, j] += A[i, k] * B[k, j]",
        lambda a, b, c: c + np.tril(a @ b),
        (200, 1, 200),
    ),
    "triangular factor": (
        "A: f32[M, M], B: f32[M, N], C: f32[M, N]",
        LOOPS.replace("range(K)", "range(i + 1)") + "C[i, j] += A[i, k] * B[k, j]",
        lambda a, b, c: c + np.tril(a) @ b,
        (200, 200, 1),
    ),
    "shortest paths": (
        "A: f32[M, K], B: f32[K, N], C: f32[M, N]",
        LOOPS + "C[i, j] = min(C[i, j], A[i, k] + B[k, j])",
        lambda a, b, c: np.minimum(c, (a[..., None] + b).min(1)),
        (200, 200, 200),
    ),
    "few rows": (
        "A: f32[M, K], B: f32[K, N], C: f32[M, N]",
        LOOPS + "C[i, j] += A[i, k] * B[k, j]",
        lambda a, b, c: c + a @ b,
        (3, 1024, 1024),
    ),
    "few rows of bytes": (
        "A: f32[M, 2 * K], B: i8[N, K], C: f32[M, N]",
        LOOPS + "C[i, j] += A[i, 2 * k] * f32(B[j, k])",
        lambda a, b, c: c + a[:, ::2] @ b.T,
        (3, 1024, 1024),
    ),
    "one row": (
        "A: f32[K], B: i8[N, K], C: f32[N]",
        "for j in range(N):\n for k in range(K):\n  C[j] += A[k] * f32(B[j, k])",
        lambda a, b, c: c + b @ a,
        (1, 1024, 1024),
    ),
    "integers": (
        "A: i8[M, K], B: i8[N, K], C: i32[M, N]",
        LOOPS + "C[i, j] += (A[i, k] - 3) * B[j, k]",
        lambda a, b, c: c + (a - 3) @ b.T,
        (200, 200, 200),
    ),
}


def algorithm(name):
    return snippet(f"M: size, N: size, K: size, {CASES[name][0]}", CASES[name][1])


def check(name, p, target):
    kernel, rng = p.compile(target=target, opt="-O1"), np.random.default_rng(0)
    for values in SIZES:
        sizes, arrays = dict(zip("MNK", values)), {}
        for arg in p.args()[3:]:
            shape = [eval(str(extent), dict(sizes)) for extent in arg.shape()]
            kind = arg.type().spelling()
            arrays[arg.name()] = rng.integers(-99, 99, shape).astype(
                f"{kind[0]}{int(kind[1:]) // 8}"
            )
        wanted = CASES[name][2](*(array.astype("f8") for array in arrays.values()))
        kernel(**sizes, **arrays)
        assert (arrays["C"] == wanted).all(), values


def blocked(name, platform):
    p = block_products(algorithm(name), Goal(platform, dict(zip("MNK", CASES[name][3]))))
    assert "C_tile" in str(p) or "s_tile" in str(p), p.history().script()
    return p


@pytest.mark.parametrize("name", CASES)
def test_each_shape_is_blocked_and_right_at_every_size(name):
    check(name, blocked(name, native()), "native")


OTHERS = ["c", "avx512_vnni", "neon_dot", "sve256", "rvv"]
SAMPLE = [("integers", "avx512_vnni"), ("convolution", "sve256"), ("few rows of bytes", "c")]


@pytest.mark.parametrize(
    "name, platform", [(n, p) for n in CASES for p in OTHERS] if EXHAUSTIVE else SAMPLE
)
def test_other_platforms(name, platform):
    need_target(platform)
    check(name, blocked(name, get(platform)), platform)


def test_what_a_triangle_leaves_out_is_never_multiplied():
    p = autoschedule(algorithm("triangular factor"), native(), threads=2)
    A, B, C = np.ones((9, 9), "f4"), np.ones((9, 20), "f4"), np.zeros((9, 20), "f4")
    A[np.triu_indices(9, 1)], B[8] = np.nan, np.inf
    p(K=1, A=A, B=B, C=C)
    assert (C[:8] == np.arange(1, 9)[:, None]).all()


def test_a_product_that_reads_what_it_writes_is_left_alone():
    body = LOOPS.replace("N", "M").replace("K", "M") + "C[i, j] += C[i, k] * C[k, j]"
    p = snippet("M: size, C: f32[M, M]", body)
    assert block_products(p, Goal(native())) == p


@pytest.mark.parametrize(
    "function, loops, options, message",
    [
        (block_product, "iik", {}, "must move the target"),
        (block_product, "jij", {}, "within loop `j`"),
        (block_product, "iij", {"tile": 6}, "two numbers"),
        (block_product, "iij", {"blocks": {"i": 8}}, "neither the columns nor summed"),
        (block_product, "iij", {"kernel": "add"}, "does not have the arithmetic"),
        (block_dots, ["i", None, "j"], {}, "one row"),
    ],
)
def test_refusals(function, loops, options, message):
    with pytest.raises(SchedcError, match=message):
        function(algorithm("few rows"), "C[_] += _", *loops, native(), **options)


def test_a_product_is_blocked_where_registers_form_no_arrays():
    arrays = "M: size, N: size, K: size, A: f32[M, K], B: f32[K, N], C: f32[M, N]"
    p = snippet(arrays, LOOPS + "C[i, j] += A[i, k] * B[k, j]")
    platform = replace(get("avx2"), register_arrays=False)
    q = block_product(p, "C[_] += _", "i", "i", "j", platform, tile=(2, 2))
    registers = [s for s in q.find_all("_: _") if s.mem() is platform.memory]
    assert registers and all(len(s.shape()) == 1 for s in registers)
    assert_same(p, q)
