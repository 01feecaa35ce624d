"""A local that is read before anything sets it draws a warning, and a safe one draws none."""

import warnings

import numpy as np
import pytest

from schedc import InterpreterError, SchedcWarning, proc_from_source

CALLEES = {
    name: proc_from_source(f"def {name}(n: size, a: [f32][n], b: [f32][n]):\n" + body)
    for name, body in {
        "copy": " for i in seq(0, n):\n  a[i] = b[i]",
        "add": " for i in seq(0, n):\n  a[i] += b[i]",
    }.items()
}


def define(body):
    lines = body.replace(";", "\n").splitlines()
    head = "def f(n: size, x: f32[n + 8], y: f32[n + 8]):"
    return proc_from_source("\n ".join([head, *lines]), CALLEES)


def run(p):
    for n in range(1, 7):
        for sign in 1, -1:
            p.interpret(n, np.full(n + 8, sign, np.float32), np.zeros(n + 8, np.float32))


UNSET = {
    "never set": "t: f32;y[0] = x[0] + t",
    "a sum with no start": "t: f32;for i in seq(0, n):; t += x[i];y[0] = t",
    "a maximum with no start": "t: f32;for i in seq(0, n):; t = max(t, x[i]);y[0] = t",
    "set too late": "t: f32;y[0] = t;t = 1.0",
    "one short": "t: f32[n + 1];for i in seq(0, n):; t[i] = x[i];copy(n + 1, y[0:n + 1], t)",
    "every other": "t: f32[8];for i in seq(0, 4):; t[2 * i] = x[i];copy(8, y[0:8], t)",
    "a lost tail": "t: f32[n];for i in seq(0, n / 4):; copy(4, t[4 * i:4 * i + 4], x[0:4]);"
    "copy(n, y[0:n], t)",
    "an empty loop": "t: f32;for i in seq(1, n):; t = x[i];y[0] = t",
    "new on each trip": "for i in seq(0, n):; t: f32; if i == 0:;  t = 1.0; y[i] = t",
    "one branch": "t: f32;if n > 2:; t = 1.0;y[0] = t",
    "one branch on data": "t: f32;if x[0] > 0.0:; t = 1.0;y[0] = t",
    "the other branch": "t: f32;if x[0] > 0.0:; t = 1.0;else:; y[0] = t",
    "tested": "t: f32;if t > 0.0:; y[0] = 1.0",
    "added to by a callee": "t: f32[4];add(4, t, x[0:4]);copy(4, y[0:4], t)",
    "through a window": "t: f32[4];t[0] = 1.0;w = t[1:3];y[0] = w[0]",
    "through copies": "t: f32;u: f32[2];u[1] = t;v: f32;v = 2.0 * u[1];y[0] = v",
}

SAFE = {
    "a sum": "t: f32;t = 0.0;for i in seq(0, n):; t += x[i];y[0] = t",
    "never read": "t: f32;t += x[0]",
    "by a callee": "t: f32[n];copy(n, t, x[0:n]);copy(n, y[0:n], t)",
    "in tiles": "t: f32[n];for i in seq(0, n / 4):; copy(4, t[4 * i:4 * i + 4], x[0:4]);"
    "for i in seq(n / 4 * 4, n):; t[i] = 0.0;copy(n, y[0:n], t)",
    "a recurrence": "t: f32[n + 1];t[0] = 0.0;for i in seq(0, n):; t[i + 1] = t[i] + x[i];"
    "y[0] = t[n]",
    "on the first trip": "t: f32;for i in seq(0, n):; if i == 0:;  t = 1.0; y[i] = t",
    "on the trip before": "t: f32;for i in seq(0, n):; if i > 0:;  y[i] = t; t = x[i]",
    "both branches": "t: f32;if x[0] > 0.0:; t = 1.0;else:; t = 2.0;y[0] = t",
    "one test twice": "t: f32;if x[0] > 0.0:; t = 1.0;if x[0] > 0.0:; y[0] = t",
    "under a flag": "t: f32;done: i32;done = 0;for i in seq(0, n):; if done == 0:;  t = x[i];"
    "  done = 1;y[0] = t",
    "spare lanes": "t: f32[8];u: f32[8];for i in seq(0, 8):; if i < n:;  t[i] = x[i];"
    "for i in seq(0, 8):; u[i] = t[i] * t[i];for i in seq(0, 8):; if i < n:;  y[i] = u[i]",
    "a copy that is overwritten": "t: f32;u: f32;u = t;u = 1.0;y[0] = u",
}


@pytest.mark.parametrize("case", UNSET)
def test_a_use_of_an_unset_local_draws_a_warning(case):
    with pytest.warns(SchedcWarning, match="reads `t` before anything sets it"):
        p = define(UNSET[case])
    with pytest.raises(InterpreterError):
        run(p)


@pytest.mark.parametrize("case", SAFE)
def test_a_safe_procedure_draws_none(case):
    with warnings.catch_warnings(action="error"):
        run(define(SAFE[case]))


def test_the_warning_shows_the_read_and_inputs_that_reach_it():
    with pytest.warns(SchedcWarning, match=r"(?s)n = 1: .*y\[0\] = t\n +\^") as caught:
        define(UNSET["an empty loop"])
    assert caught[0].filename == __file__


@pytest.mark.parametrize("case", ["a sum", "by a callee"])
def test_a_plain_case_costs_no_call_of_the_solver(case, monkeypatch):
    monkeypatch.setattr("schedc.arith.solver.decide", lambda _: pytest.fail("z3 was asked"))
    run(define(SAFE[case]))
