"""Each math form keeps its contract, on samples. tools/sweep_math.py takes every float."""

from dataclasses import replace

import numpy as np
import pytest

from schedc import platforms
from schedc.runtime.targets import resolve_target
from tests.support.numbers import DTYPES, FLOATS, check_math, quietly
from tools import sweep_math


@pytest.mark.parametrize("kind", FLOATS)
@pytest.mark.parametrize("target", ["interpreter", "c", "native"])
def test_scalar_math_is_within_its_bounds(target, kind):
    check_math(target, kind, step=31 if target == "interpreter" else 1, opt="-O1")


@pytest.mark.parametrize("kind", ["f32", "f64"])
@pytest.mark.parametrize("target", ["avx2", "avx512"])
def test_vector_math_is_within_its_bounds(target, kind):
    check_math(target, kind, vector=True, opt="-O0")


@quietly
@pytest.mark.parametrize("on_model", [False, True], ids=["host", "model"])
@pytest.mark.parametrize(("function", "step"), [("exp2", 1 / 64), ("exp", np.log(2) / 64)])
def test_exponentials_by_table_hold_round_every_entry(function, step, on_model):
    edges = (np.arange(-160 * 64, 128 * 64) * step).astype(np.float32)
    far = np.array([-np.inf, -3e38, -1e7, -3e5, -1e-30, 1e-30], np.float32)
    x = np.concatenate([far, edges, np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)])
    y = np.zeros((2, len(x)), np.float32)
    target = resolve_target("avx512")
    if on_model:
        target = replace(target.fallback, features=target.features)
    p = sweep_math.procedure((function,), "f32", platforms.get("avx512"))
    p.compile(target=target, opt="-O0")(x=x, y=y)
    assert sweep_math.Judge(function, x).errors(y[1], True).max() <= sweep_math.bound(
        function, True
    )


@pytest.mark.parametrize("target", ["c", "native", "avx512"])
def test_powers_of_two_are_exact(target):
    platform = platforms.get(target) if target == "avx512" else None
    n = np.arange(-126, 128, dtype=np.float32)
    for function, x, wanted in (("exp2", n, 2**n), ("log2", 2**n, n)):
        y = np.zeros((2, len(n)), np.float32)
        sweep_math.procedure((function,), "f32", platform).compile(target=target)(x=x, y=y)
        assert (y == wanted).all()


@pytest.mark.parametrize("kind", ["f32", "f64"])
def test_whole_powers_are_exact(kind):
    pairs = [(a, b) for a in range(-40, 41) for b in range(12) if abs(a) ** b < 2**24]
    x, w = np.array(pairs, DTYPES[kind]).T.copy()
    y = np.zeros((2, len(x)), x.dtype)
    sweep_math.procedure(("pow",), kind, platforms.native()).compile()(x=x, w=w, y=y)
    assert y[0].tolist() == [a**b for a, b in pairs]


def test_a_special_lane_leaves_its_neighbours_results_alone():
    functions, avx2 = ("log", "log1p", "pow", "sin"), platforms.get("avx2")
    kernel = sweep_math.procedure(functions, "f32", avx2).compile(avx2, opt="-O1")
    x, w = np.random.default_rng(0).uniform(0.1, 9, (2, 4096)).astype("f4")
    plain, mixed = np.zeros((2, 8, 4096), "f4")
    kernel(x=x, w=w, y=plain)
    x[::8] = -1e30
    kernel(x=x, w=w, y=mixed)
    assert (plain == mixed).reshape(8, -1, 8)[..., 1:].all()


@quietly
def test_the_judge_sees_each_kind_of_error():
    x = np.array([0, 1, 200, -200, -np.inf, np.nan], np.float32)
    y = np.array([1 + 3 * 2**-23, np.nan, 3e38, -1e-45, 1e-45, 0], np.float32)
    judge = sweep_math.Judge("exp2", x)
    assert judge.errors(y, False).tolist() == pytest.approx([3, np.inf, np.inf, 1, np.inf, np.inf])
    assert judge.errors(y, True).tolist() == [3, np.inf, 0, np.inf, np.inf, 0]


def test_the_sweep_command_reports_each_form(capsys):
    assert sweep_math.main(["exp2", "--step", "4099"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 6
