"""A plain product reaches each matrix unit, and gives NumPy's result."""

from __future__ import annotations

import numpy as np
import pytest

from benchmarks.matrix_units import unit_counts
from examples import quantized_linear
from schedc import *
from schedc.errors import MemGenError
from schedc.platforms import get
from schedc.stdlib.auto import autoschedule
from schedc.stdlib.blocking import tensorize
from schedc.stdlib.scheduling import *
from tests.auto.test_autoschedule import replayed
from tests.stdlib.test_tensorize import NUMPY, check_product, product
from tests.support.snippets import snippet
from tests.support.toolchains import need_target

pytestmark = pytest.mark.filterwarnings("error")
UNITS = ["amx", "sme", "gemmini"]
SIZES = [(1, 1, 1), (33, 47, 70), (64, 64, 128), (130, 150, 20)]
AS_STORED, TURNED = "A[i, k] * B[k, j]", "B[j, k] * A[i, k]"


@pytest.mark.parametrize(
    "name, left, right, term, order",
    [
        ("amx", "i8", "i8", AS_STORED, "ijk"),
        ("amx", "ui8", "i8", "i32(B[j, k]) * i32(A[i, k])", "kji"),
        ("amx", "bf16", "bf16", "f32(A[i, k]) * f32(B[k, j])", "ikj"),
        ("sme", "f32", "f32", TURNED, "jik"),
        ("sme", "i8", "i8", AS_STORED, "ikj"),
        ("sme", "i8", "ui8", "i32(A[i, k]) * i32(B[j, k])", "ijk"),
        ("gemmini", "i8", "i8", AS_STORED, "ijk"),
        ("gemmini", "i8", "i8", TURNED, "kij"),
    ],
)
def test_a_plain_product_reaches_the_unit(name, left, right, term, order):
    need_target(name)
    p = product(left, right, "f32" if "f" in left else "i32", term, order)
    q = autoschedule(p, get(name), flush_subnormals=left == "bf16")
    assert "tensorize(" in q.history().script()
    few, many = (unit_counts(q, get(name), M=n, N=n, K=n) for n in (128, 256))
    assert many["products"] == 8 * few["products"] > 0
    assert many["configurations"] == few["configurations"] > 0
    check_product(q, name, SIZES, "-O1")


@pytest.mark.parametrize("name", UNITS)
def test_the_quantized_layer(name):
    need_target(name)
    fast, rng = quantized_linear.schedule(get(name)), np.random.default_rng(0)
    assert name != "gemmini" or replayed(fast) == fast
    assert unit_counts(fast, get(name), rows=16, outputs=16, inputs=64)["products"]
    for rows, outputs, inputs in (1, 1, 1), (37, 150, 201):
        x, w = (rng.integers(-128, 128, (n, inputs), np.int8) for n in (rows, outputs))
        bias, y = rng.integers(-9999, 9999, outputs, np.int32), np.zeros((rows, outputs), np.int8)
        fast.compile(name, opt="-O1")(x=x, w=w, bias=bias, scale=2**-10, y=y)
        totals = (x.astype(np.int32) @ w.T.astype(np.int32) + bias).astype(np.float32)
        assert (y == np.rint(totals * 2**-10).clip(0, 127)).all()


@pytest.mark.parametrize("name", UNITS)
def test_a_padded_convolution_of_a_batch(name):
    need_target(name)
    p = snippet(
        "B: size, n: size, C: size, O: size, x: i8[B, n, C], w: i8[3, C, O], y: i32[B, n, O]",
        """
        for b in range(B):
            for t in range(n):
                for o in range(O):
                    y[b, t, o] = 0
                    for d in range(3):
                        for c in range(C):
                            if 0 <= t + d - 1 < n:
                                y[b, t, o] += x[b, t + d - 1, c] * w[d, c, o]
        """,
    )
    q, rng = autoschedule(p, get(name)), np.random.default_rng(0)
    assert unit_counts(q, get(name), B=1, n=16, C=64, O=16)["products"], q.history().script()
    x, w = (rng.integers(-128, 128, shape, np.int8) for shape in [(2, 37, 70), (3, 70, 19)])
    q.compile(name, opt="-O1")(x=x, w=w, y=(y := np.ones((2, 37, 19), np.int32)))
    padded = np.pad(x.astype(np.int32), [(0, 0), (1, 1), (0, 0)])
    assert (y == sum(padded[:, d : d + 37] @ w[d] for d in range(3))).all()


@pytest.mark.parametrize("name", UNITS)
def test_threads_share_a_product_if_each_has_a_unit(name):
    need_target(name)
    q = autoschedule(product(), get(name), dict(M=256, N=8192, K=256), threads=2)
    assert "tensorize(" in q.history().script()
    assert (" par(" in str(q)) == (name != "gemmini")
    assert name != "amx" or replayed(q) == q
    check_product(q, name, [(300, 40, 70)], "-O1")


def test_bf16_needs_leave_to_flush():
    p = product("bf16", "bf16", "f32", "f32(A[i, k]) * f32(B[k, j])")
    assert "tensorize" not in autoschedule(p, get("amx")).history().script()


@pytest.mark.parametrize("name", ["amx", "sme"])
def test_each_product_does_what_its_body_says_at_its_types_limits(name):
    need_target(name)
    rng = np.random.default_rng(0)
    for instr in get(name).matrix_unit.products:
        total, left, right = (arg.type().spelling() for arg in instr.args())
        p = product(left, right, total, f"{total}(A[i, k]) * {total}(B[k, j])")
        p = p.partial_eval(M=16, N=16, K=64)
        q = tensorize(p, "i", instr, moves=get(name).matrix_unit.moves, tile=(1, 1))

        def extremes(kind, shape):
            limits = np.iinfo(np.int8 if "f" in kind else NUMPY[kind])
            return rng.choice([limits.min, limits.max, 1, 0], shape).astype(NUMPY[kind])

        A, B, C = extremes(left, (16, 64)), extremes(right, (64, 16)), extremes(total, (16, 16))
        q.compile(name, opt="-O1")(A, B, got := C.copy())
        q.interpret(A, B, C)
        assert (got == C).all(), instr.name()


@pytest.mark.parametrize("name", UNITS)
def test_more_tiles_than_there_are_is_an_error(name):
    p = product().partial_eval(M=256, N=256, K=64)
    q = tensorize(p, "i", get(name).matrix_unit.products[name == "sme"], tile=(9, 8))
    with pytest.raises(MemGenError, match=r"in use|past the capacity"):
        q.c_code_str(name)


@pytest.mark.parametrize("name, setting", [("amx", "tile_configure"), ("gemmini", "config_matmul")])
def test_the_configuration_cannot_be_taken_away(name, setting):
    q = tensorize(product(), "i", get(name).matrix_unit.products[0])
    with pytest.raises(SchedulingError):
        delete_config(q, f"{setting}()")


def test_a_second_product_finds_sme_configured_by_the_first():
    nest = "for i in range(16):\n for j in range(16):\n  for k in range(8):\n"
    body = "".join(f"{nest}   {c}[i, j] += A[k, i] * A[k, j]\n" for c in "CD")
    p = snippet("A: f32[8, 16], C: f32[16, 16], D: f32[16, 16]", body)
    for loop in p.body():
        p = tensorize(p, loop, get("sme").matrix_unit.products[0], tile=(1, 1))
    assert p.c_code_str("sme").count("svmopa") == 2


def test_a_triangle_of_results():
    body = "for i in range(19):\n for j in range(i + 1):\n  for k in range(16):\n"
    p = snippet("A: i8[19, 16], C: i32[19, 19]", body + "   C[i, j] += A[i, k] * A[j, k]")
    q = tensorize(p, "i", get("gemmini").matrix_unit.products[0], tile=(1, 1))
    A = np.random.default_rng(0).integers(-128, 128, (19, 16), np.int8)
    q.compile("gemmini", opt="-O0")(A, C := np.ones((19, 19), np.int32))
    assert (1 + np.tril(A.astype(int) @ A.T) == C).all()


def test_rows_that_are_quantized_one_at_a_time():
    p = snippet(
        "x: f32[16, 64], B: i8[64, 16], C: i32[16, 16]",
        """
        for i in range(16):
            row: i8[64]
            for k in range(64):
                row[k] = x[i, k] * 3.0
            for j in range(16):
                s: i32 = 0
                for k in range(64):
                    s += row[k] * B[k, j]
                C[i, j] = s
        """,
    )
    q, rng = autoschedule(p, get("gemmini")), np.random.default_rng(0)
    assert unit_counts(q, get("gemmini"))["products"] == 4
    x, B = (rng.integers(-40, 40, shape, np.int8) for shape in [(16, 64), (64, 16)])
    q.compile("gemmini", opt="-O0")(x.astype(np.float32), B, C := np.zeros((16, 16), np.int32))
    assert (3 * x.astype(int) @ B == C).all()
