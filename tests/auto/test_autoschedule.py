"""`autoschedule` makes the right calls, and its result is right at other sizes too."""

from __future__ import annotations

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from schedc import SchedcError, SchedcWarning, platforms, proc
from schedc.stdlib.auto import Goal, autoschedule, driver, order_loops, searching
from tests.auto.nests import NESTS, any_strides, chained, column_sums, guarded_window
from tests.support.comparison import assert_same, inputs, run
from tests.support.toolchains import EXHAUSTIVE

CPU = platforms.native()
TILED = {"column_sums", "plus_transpose", "transpose", "guarded_window", "chained", "histogram"}


def calls_of(p):
    return [step.name for step in p.history()]


def replayed(p):
    names = {}
    exec(p.history().script(), names)
    return names["schedule"](p.history().origin)


def assert_right(p, q, **sizes):
    """`q` compiled, against `p` in the interpreter."""
    args = next(inputs(p, **sizes))
    expected = run(p, args)
    q(*args)
    for got, wanted in zip(args, expected):
        np.testing.assert_allclose(got, wanted, rtol=1e-5)


@pytest.mark.filterwarnings("ignore:.*move one at a time")
@pytest.mark.parametrize("name", NESTS)
def test_a_nest_gets_its_rewrites_and_stays_right(name):
    p, sizes, calls = NESTS[name]
    q = autoschedule(p, platforms.get("avx2"), sizes)
    assert set(calls) <= set(calls_of(q)), q.history().script()
    assert len(q.history()) < 40 and replayed(q) == q
    assert q.asserts() == p.asserts()
    for length in 1, 3, 19 if name in TILED else 9:
        assert_same(p, q, trials=1, **{size: length + k for k, size in enumerate(sizes)})


@pytest.mark.parametrize("platform", ["c", "sve"])
def test_other_platforms(platform):
    q = autoschedule(column_sums, platforms.get(platform))
    assert "vectorize" in calls_of(q)
    assert_same(column_sums, q, trials=1, m=11, n=37)


def test_a_window_of_any_stride_is_still_taken():
    x = np.arange(120, dtype=np.float32).reshape(3, 40)
    expected = x * np.tile([2, 1], 20)
    autoschedule(any_strides, CPU)(x=x[:, ::2])
    np.testing.assert_array_equal(x, expected)


def test_names_do_not_matter_and_the_result_repeats():
    @proc
    def column_sums_(rows: size, n: size, y: f32[rows, n], i: f32[rows], a: f32[n]):
        for w in range(n):
            m = 0.0
            for s in range(rows):
                m += max(y[s, w], i[s])
            a[w] = m

    first, again = (autoschedule(column_sums, CPU) for _ in "12")
    assert first == again and calls_of(autoschedule(column_sums_, CPU)) == calls_of(first)


def test_sizes_come_from_shapes():
    @proc
    def padded(n: size, k: size, other: size, x: f32[n + 2 * k], w: f32[k + 1], y: f32[other]):
        pass

    given = [{"x": np.zeros(3), "w": np.zeros(2)}, {"x": np.zeros(100), "w": np.zeros(6)}]
    assert Goal(CPU, lambda: given).sizes(padded) == {"n": 90, "k": 5, "other": 65536}
    assert Goal(CPU).sizes(guarded_window) == {"n": 65536, "w": 9}


def test_threads_take_only_enough_work():
    @proc
    def total(n: size, x: i32[n], s: i32):
        for i in range(n):
            s += x[i]

    small, large = (autoschedule(total, CPU, {"n": n}, threads=2) for n in (1000, 10**7))
    assert "par(" not in str(small) and "# One thread does it all" in small.history().script()
    assert "par(" in str(large)
    assert_right(total, large, n=1003)


def test_what_it_cannot_improve_has_a_reason():
    @proc
    def logistic(n: size, x: f32[n + 1]):
        for i in range(n):
            x[i + 1] = x[i] * (1.0 - x[i])

    q = autoschedule(logistic, CPU)
    assert q == logistic and "# Loop i stays scalar: cannot vectorize" in q.history().script()
    assert "map_elements" in autoschedule(logistic, platforms.get("cuda")).history().script()


def test_a_stage_that_crashes_is_reported_and_skipped(monkeypatch):
    def broken(proc, goal):
        raise KeyError

    monkeypatch.setattr(driver, "STAGES", (broken, *driver.STAGES))
    with pytest.warns(SchedcWarning, match="broken"):
        assert "vectorize" in calls_of(autoschedule(chained, CPU))


def test_a_stage_runs_by_itself():
    q = order_loops(column_sums, Goal(CPU))
    assert calls_of(q) == ["lift_loop"]
    assert_same(column_sums, q)


@pytest.mark.parametrize(("gain", "changes"), [(1.01, False), (2, True)])
def test_a_budget_changes_the_schedule_only_for_a_clear_gain(monkeypatch, gain, changes):
    def race(algorithm, procs, goal, executor):
        return {k: 1 / gain if "fuse_loops" not in calls_of(p) else 1 for k, p in enumerate(procs)}

    monkeypatch.setattr(searching, "_race", race)
    q = autoschedule(chained, CPU, {"n": 10_000}, budget=1000)
    assert ("fuse_loops" not in calls_of(q)) == changes and replayed(q) == q


@pytest.mark.skipif(not EXHAUSTIVE, reason="it starts several processes")
def test_a_budget_times_candidates_on_the_executor():
    class Counting(ThreadPoolExecutor):
        jobs = 0

        def submit(self, *args):
            self.jobs += 1
            return super().submit(*args)

    x = np.ones(4096, np.float32)
    with Counting(1) as executor:
        q = autoschedule(chained, CPU, {"x": x, "y": x.copy()}, budget=0.001, executor=executor)
    assert executor.jobs >= 2
    assert_right(chained, q, n=37)


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        (("chained", CPU), {}, "Procedure"),
        ((chained, "avx2"), {}, "Platform"),
        ((chained, CPU, {"m": 1}), {}, "no argument `m`"),
        ((chained, CPU, {"n": 1.5}), {}, "integer"),
        ((chained, CPU, [1]), {}, "dict"),
        ((chained, CPU), {"threads": 0}, "at least 1"),
        ((chained, CPU), {"budget": -1}, "negative"),
        ((chained, CPU), {"budget": 1}, "needs `inputs`"),
        ((chained, CPU), {"executor": 2}, "Executor"),
        ((chained, CPU), {"flush_subnormals": 1}, "True or False"),
    ],
)
def test_bad_arguments(args, options, message):
    with pytest.raises(SchedcError, match=message):
        autoschedule(*args, **options)


def test_data_may_be_compared_with_a_loop_s_variable():
    @proc
    def until(n: size, stop: i8, x: f32[n], y: f32[n]):
        for i in range(n):
            y[i] = x[i] + 1.0
            if stop < i:
                break

    with warnings.catch_warnings(action="error"):
        assert_right(until, autoschedule(until, CPU), n=19)


def test_a_triangular_solve_fuses_its_products_and_reads_its_newest_values_singly():
    @proc
    def solve(n: size, a: f32[n, n], x: f32[n]):
        for i in range(n):
            s = x[i]
            for k in range(i):
                s -= a[i, k] * x[k]
            x[i] = s

    q, rng = autoschedule(solve, CPU, {"n": 200}), np.random.default_rng(0)
    assert "cut_loop" in calls_of(q) and "sub_mul_into" in str(q)
    a, x = np.tril(rng.random((37, 37), np.float32), -1) / 9, rng.random(37, np.float32)
    wanted = np.linalg.solve(a + np.eye(37), x)
    q.compile(CPU)(a=a, x=x)
    np.testing.assert_allclose(x, wanted, atol=1e-5)


def test_a_parallel_total_that_vectors_could_not_share_stays_scalar():
    @proc
    def peak(n: size, x: bf16[n], top: bf16):
        for i in par(0, n):
            top = max(top, x[i])

    assert "not be emitted" not in autoschedule(peak, CPU).history().script()
