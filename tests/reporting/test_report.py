"""Times vary, so these hold `report` to its counts, its checks and the order of gross shares."""

from __future__ import annotations

from functools import partial

import numpy as np
import pytest

from schedc import NotEquivalentError, SchedcError, function, proc, proc_from_source, report
from schedc.platforms import native
from schedc.reporting.counting import work_of
from schedc.stdlib.scheduling import *

RNG = np.random.default_rng(0)
quick = partial(report, rounds=1, loops=False)


@proc
def axpy(n: size, a: f32, x: f32[n], y: f32[n]):
    for i in range(n):
        y[i] += a * x[i]


def inputs():
    return {"a": 2.0, "x": RNG.random(50, np.float32), "y": RNG.random(50, np.float32)}


def test_the_time_is_found_in_the_loop_that_has_it():
    @proc
    def chain(n: size, x: [f32][n], total: f32):
        for k in range(n):
            total = sqrt(total + x[k])

    @proc
    def uneven(m: size, n: size, x: f32[m, n], y: f32[m, n], total: f32):
        for r in par(0, m):
            for i in range(n):
                y[r, i] = x[r, i] * x[r, i]
        for again in range(m):
            chain(n, y[again, :], total)
        if n > 100000:
            for never in range(n):
                y[0, never] = 0.0

    given = {"x": np.ones((8, 512), np.float32), "y": np.zeros((8, 512), np.float32)}
    found = report(
        vectorize(uneven, "i", native()), {**given, "total": np.zeros((), "f4")}, rounds=1
    )
    loops = {loop.text.split()[1]: loop for loop in found.loops}
    assert "never" not in loops and [loops[name].depth for name in ("r", "again", "k")] == [0, 0, 1]
    assert loops["k"].lanes == 1 and found.loops[1].lanes == native().vector_width()
    assert loops["again"].share >= loops["k"].own > 0.5 > loops["r"].share
    assert sum(loop.own for loop in found.loops) == pytest.approx(1, abs=0.1)
    assert found.gflops * found.seconds == pytest.approx(3 * 8 * 512e-9)
    assert found.gb_per_s * found.seconds == pytest.approx(2 * 8 * 512 * 4e-9)
    assert found.peak_gflops > found.gflops and not given["y"].any()
    for text in str(found), found._repr_html_():
        assert "GFLOP/s" in text and "GB/s" in text and "one element at a time" in text


@pytest.mark.parametrize("copy", [True, False])
def test_rivals_of_every_form_leave_the_inputs_as_they_were(copy):
    given = inputs()
    before = {name: np.copy(value) for name, value in given.items()}

    def in_place(y, x, a):
        y += a * x

    rivals = {
        "returns": lambda a, x, y: y + a * x,
        "in place": in_place,
        "keywords": lambda **named: {"y": named["y"] + 2 * named["x"]},
        "in order": lambda p, q, r: r + p * q,
        "closure": lambda: in_place(**given),
        "bound": partial(in_place, **given),
        "procedure": divide_loop(axpy, "i", 4, ["io", "ii"], tail="cut"),
        "<b>": function(axpy),
    }
    if copy:
        rivals["spoils x"] = lambda a, x, y: y + np.multiply(x, a, out=x)
    found = quick(axpy, given, rivals, copy=copy)
    assert list(found.rivals) == list(rivals) and "<b>" not in found._repr_html_()
    assert found.speed == min(found.rivals.values()) / found.seconds
    assert all((given[name] == before[name]).all() for name in given)


@pytest.mark.parametrize(
    "rival, message",
    [
        (lambda a, x, y: y + 1.01 * a * x, "disagrees with the kernel in .* elements of `y`"),
        (lambda a, x, y: None, "disagrees"),
        (lambda a, x, y: np.full(50, np.nan), "disagrees"),
        (lambda a, x, y: y[1:], r"shape \(49,\)"),
    ],
)
def test_a_rival_that_disagrees_is_an_error(rival, message):
    with pytest.raises(NotEquivalentError, match=f"`wrong` .*{message}"):
        quick(axpy, inputs(), {"wrong": rival})


def test_a_function_with_tensors_and_a_tolerance():
    torch = pytest.importorskip("torch")
    p = proc_from_source("def f(n: size, x: i32[n], y: i32[n]):\n for i in range(n): y[i] = -x[i]")
    f, given = function(p, outputs="y", batch="n"), {"x": torch.full((2, 3), 1000).int()}
    assert quick(f, given, {"PyTorch": torch.neg}).gflops is None
    with pytest.raises(NotEquivalentError):
        quick(f, given, {"near": lambda x: 1 - x})
    assert quick(f, given, {"near": lambda x: 1 - x}, tolerance=0.01).rivals


@pytest.mark.parametrize(
    "body, flops, elements",
    [
        ("for j in range(n):\n   for k in range(n): y[i] += x[j] * x[k]", 2e9, 2000),
        ("for j in range(i + 1): y[i] = fma(x[j], x[j], y[i])", 1000 * 1001, 2000),
        ("if i % 4 == 0: y[i] = x[i] / 3.0", 250, 500),
        ("for j in range(at[0], at[1]): y[i] += 1.0", 7000, 1002),
        ("twice(y[i])", 1000, 1000),
    ],
)
def test_the_work_that_is_counted(body, flops, elements):
    twice = proc_from_source("def twice(s: f32): s = 2.0 * s")
    p = proc_from_source(
        f"def f(n: size, x: f32[n], y: f32[n], at: i32[2]):\n for i in range(n):\n  {body}"
    )
    work = work_of(p._ir, [1000, *np.zeros((2, 1000), np.float32), np.int32([2, 9])])
    assert (work.flops, work.bytes, work.is_upper_bound) == (flops, 4 * elements, False)


def test_work_under_a_test_on_data_is_a_bound():
    p = proc_from_source("def f(x: f32[9]):\n for i in range(9):\n  if x[i] > 0.0: x[i] += 1.0")
    assert "at most" in str(quick(p, {"x": np.zeros(9, np.float32)}))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"p": len}, "takes a procedure"),
        ({"inputs": [1]}, "`inputs` must be a dict"),
        ({"inputs": {"a": 1.0}}, "lacks `x`"),
        ({"rivals": {"r": 3}}, "must be callable"),
        ({"rivals": {"r": lambda p, q, r, s: 0}}, r"takes \(p, q, r, s\)"),
        ({"rounds": 0}, "rounds"),
        ({"tolerance": -1}, "tolerance"),
        ({"loops": "no"}, "loops"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(SchedcError, match=message):
        report(**{"p": axpy, "inputs": inputs(), **options})
