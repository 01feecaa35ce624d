from __future__ import annotations

import inspect
import io
import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import ml_dtypes
import numpy as np
import pytest

from schedc import Extern, SchedcError, instr, jit, proc, proc_from_source
from schedc.functions import building, keys
from schedc.stdlib.scheduling import divide_loop, set_precision, set_window, simplify

RNG = np.random.default_rng(0)


@jit(outputs="y", batch="rows")
def rmsnorm(rows: natural, n: size, x: R[rows, n], w: R[n], y: R[rows, n]):
    """Each row over its root mean square."""
    for r in range(rows):
        s: f32 = 0.0
        for i in range(n):
            s += f32(x[r, i]) ** 2
        scale = rsqrt(s / f32(n) + 1e-5)
        for i in range(n):
            y[r, i] = f32(x[r, i]) * scale * f32(w[i])


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_r_is_the_type_of_the_arrays(dtype):
    for shape in (37,), (2, 3, 37), (0, 37):
        x, w = RNG.normal(size=shape).astype(dtype), RNG.normal(size=37).astype(dtype)
        wide = x.astype(np.float64)
        expected = wide / np.sqrt((wide**2).mean(-1, keepdims=True) + 1e-5) * w.astype(np.float64)
        y = rmsnorm(x, w)
        assert y.dtype == dtype and y.shape == shape
        rtol = 4 * float(ml_dtypes.finfo(dtype).eps)
        np.testing.assert_allclose(y.astype(np.float64), expected, rtol)
    scheduled, names = rmsnorm.procedure_for(x, w), {}
    exec(scheduled.history().script(), names)
    assert names["schedule"](scheduled.history().origin) == scheduled


def test_it_stands_in_for_the_python_function():
    assert rmsnorm.__name__ == "rmsnorm" and rmsnorm.__doc__.startswith("Each row")
    assert str(inspect.signature(rmsnorm)) == "(x, w)"
    assert pickle.loads(pickle.dumps(rmsnorm)) is rmsnorm
    with pytest.raises(TypeError, match="`w` must hold float32, not float64"):
        rmsnorm(np.ones(3, np.float32), np.ones(3))
    with pytest.raises(TypeError, match="`x` holds complex64"):
        rmsnorm(np.ones(3, np.complex64), np.ones(3))


def test_r_reaches_casts_locals_and_callees():
    @proc
    def add_square(a: R, total: R):
        t: R = a * a
        total += t

    @jit
    def in_place(x: R[2], sums: R[2]):
        for i in range(2):
            third = R(1.0) / x[i]
            add_square(third, sums[i])

    assert in_place(np.float64([3, 7]), sums := np.zeros(2)) is None
    assert sums.tolist() == [(1 / 3) * (1 / 3), (1 / 7) * (1 / 7)]


@jit(outputs=("squares", "total"))
def squared(n: size, x: [R][n], squares: [f64][n], total: f64):
    for i in range(n):
        square = x[i] * x[i]
        squares[i] = square
        total += squares[i]


@pytest.mark.parametrize("dtype", [np.int8, np.float64])
def test_a_jit_means_the_same_where_another_calls_it(dtype):
    @jit(outputs=("squares", "totals"))
    def by_rows(n: size, x: R[2, n], squares: f64[2, n], totals: f64[2]):
        for r in range(2):
            totals[r] = 7.0
            squared(n, x[r, :], squares[r, :], totals[r])

    x = np.array([[101.1, -3, 2], [5, 90, 1]]).astype(dtype)
    squares, totals = by_rows(x)
    assert (squares == x.astype(np.float64) ** 2).all()
    np.testing.assert_allclose(totals, squares.sum(-1), 1e-15)


def test_a_local_that_was_typed_for_floats_does_not_become_an_integer():
    @proc
    def square(a: R, y: f64):
        t = a * a
        y = t

    @jit(outputs="y")
    def caller(x: R[1], y: f64):
        square(x[0], y)

    with pytest.raises(SchedcError, match="(?s)local `t` of `square`.*@jit"):
        caller(np.int8([101]))


def test_mistakes_show_at_the_definition():
    def past_the_end(n: size, x: f32[n]):
        x[n] = 0.0

    for _ in range(2):
        with pytest.raises(SchedcError, match=r"(?s)could not prove.*x\[n\]"):
            jit(past_the_end)
    for options in {"threads": 0}, {"outputs": "y"}, {"cache": True}:
        with pytest.raises(SchedcError, match=next(iter(options))):
            jit(**options)(past_the_end)
    with pytest.raises(SchedcError, match="made from a function"):
        jit("y")


class Offset(Extern):
    def __init__(self, amount):
        super().__init__("offset")
        self.amount = amount

    def typecheck(self, args):
        return args[0].type

    def compile(self, args, prim_type):
        return f"({args[0]} + {self.amount})"


def made(closed_over=0.0, called=0.0, jitted=0.0, external=0, header=None):
    offset = Offset(external)

    @proc
    def add(y: f32):
        y += called

    @jit
    def add_more(y: R):
        y += jitted

    @instr("{y_data} += AMOUNT;", f'#include "{header}"' if header else "#define AMOUNT 0")
    def opaque(y: [f32][1]):
        y[0] += 0.0

    @jit(outputs="y")
    def with_own_c(y: f32[1]):
        y[0] = offset(y[0])
        opaque(y)

    @jit(outputs="y")
    def plain(y: f32):
        y = closed_over
        add(y)
        add_more(y)

    closed_over = 100.0  # too late
    return (with_own_c if external or header else plain)().item()


def test_the_key_covers_what_it_closes_over_and_calls(tmp_path):
    assert [made(1.0), made(2.0), made(2.0, called=5.0), made(1.0)] == [1, 2, 7, 1]
    assert made(1.0, jitted=3.0) == 4
    assert [made(external=3), made(external=4)] == [3, 4]
    for amount in 8, 16:
        (tmp_path / "amount.h").write_text(f"#define AMOUNT {amount}\n")
        assert made(header=tmp_path / "amount.h") == amount


def test_the_key_covers_the_options_the_cpu_and_schedc(monkeypatch):
    def one(y: f32):
        y = 1.0

    builds, build = [], building.build_native
    monkeypatch.setattr(building, "build_native", lambda *args: builds.append(1) or build(*args))

    def is_built(**options):
        builds.clear()
        assert jit(one, outputs="y", **options)() == 1
        return bool(builds)

    assert [is_built(), is_built(), is_built(threads=2)] == [True, False, True]
    for name in "cpu_identity", "own_identity":
        monkeypatch.setattr(keys, name, lambda: "another")
        assert [is_built(), is_built()] == [True, False]


PROGRAM = """\
from __future__ import annotations
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from schedc import jit
from schedc.arith import solver

@jit(outputs="y")
def inner(n: size, x: R[n], y: R[2 * n]):
    for i in range(2 * n):
        if i % 4 == 3:
            y[i] = x[i % 2 - 1] * 0.5  # only the solver sees that this is in bounds

@jit(outputs="y")
def halves(n: size, x: R[n], y: R[2 * n]):
    inner(n, x, y)

with ThreadPoolExecutor(3) as pool:
    sums = {float(y.sum()) for y in pool.map(halves, [np.ones(40, np.float32)] * 6)}
print(*sums, halves(np.ones(6, np.float32)[::2]).sum(), solver._library.cache_info().currsize > 0)
"""


def test_first_calls_may_race_and_a_later_process_needs_no_solver_or_compiler(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    cache = tmp_path / "cache"

    def run(**variables):
        env = {**os.environ, "SCHEDC_CACHE_DIR": str(cache), **variables}
        command = [sys.executable, tmp_path / "program.py"]
        ran = subprocess.run(command, env=env, capture_output=True, text=True)
        assert ran.returncode == 0 and not ran.stderr, ran.stderr
        return ran.stdout

    with ThreadPoolExecutor(2) as pool:
        assert {run.result() for run in [pool.submit(run), pool.submit(run)]} == {"10.0 0.5 True\n"}
    for library in cache.glob("*/*.so"):
        library.write_bytes(b"damaged")
    assert run(PATH="") == "10.0 0.5 False\n"


SCHEDULED = []


def in_tiles(size, p):
    SCHEDULED.append(size)
    return simplify(divide_loop(p, "i", size, ["io", "ii"]))


def doubler(schedule):
    @jit(outputs="y", schedule=schedule)
    def double(n: size, x: [f32][n], y: f32[n]):
        assert n + 1 > 3
        for i in range(n):
            y[i] = 2.0 * x[i]

    return double


def test_a_schedule_of_one_s_own_runs_once_for_each_of_its_arguments():
    for size in 4, 4, 8, 4:
        double = doubler(partial(in_tiles, size))
        assert double(np.float32([1, 2, 3, 4, 5])).tolist() == [2, 4, 6, 8, 10]
    assert SCHEDULED == [4, 8]
    assert "for ii in seq(0, 4)" in str(double.procedure_for(np.ones(5, np.float32)))


@pytest.mark.parametrize(
    "schedule",
    [
        "fast",
        lambda p: None,
        lambda p: p.add_assertion("n % 8 == 0"),
        lambda p: p.partial_eval(n=8),
        lambda p: set_precision(p, "x", "f64"),
        lambda p: set_window(p, "x", False),
        lambda p: proc_from_source(str(p)),
    ],
)
def test_a_schedule_may_not_change_how_the_function_is_called(schedule):
    with pytest.raises(SchedcError, match="`schedule` must"):
        doubler(schedule)(np.ones(8, np.float32))


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    with building.progress("`quick`"):
        pass
    monkeypatch.setattr(building, "_PATIENCE", 0.05)
    with building.progress("`slow`") as stage:
        stage("compiling")
        while is_terminal and "compiling `slow`" not in screen.getvalue():
            time.sleep(0.01)
    assert "quick" not in screen.getvalue()
    assert screen.getvalue().endswith("\r\x1b[K") if is_terminal else not screen.getvalue()
