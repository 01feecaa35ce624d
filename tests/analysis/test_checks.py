"""What is proved when a procedure is defined."""

from __future__ import annotations

import numpy as np
import pytest

from schedc import *
from schedc.errors import LimitError
from schedc.stdlib.scheduling import inline
from tests.support.comparison import assert_same
from tests.support.snippets import snippet


@config
class Cfg:
    k: index


@proc
def copy4(dst: [f32][4], src: [f32][4]):
    for i in seq(0, 4):
        dst[i] = src[i]


@proc
def copy_some(count: size, dst: [f32][4], src: [f32][4]):
    assert count <= 4
    for i in seq(0, count):
        dst[i] = src[i]


@proc
def unit(x: [f32][4]):
    assert stride(x, 0) == 1
    x[0] = 0.0


@proc
def on_boundary(x: [f32][4]):
    assert aligned(x, 64)
    x[0] = 0.0


@proc
def lookup(n: size, idx: [i32][n], table: f32[8], y: f32):
    assert all(0 <= idx[k] < 8 for k in seq(0, n))
    for k in seq(0, n):
        y += table[idx[k]]


@proc
def needs_two(y: f32):
    assert Cfg.k == 2
    y = 0.0


def define(signature, body):
    return snippet(signature, body, **globals())


INDICES = "n: size, idx: i32[n], table: f32[8], y: f32"
IN_RANGE = "assert all(0 <= idx[k] < 8 for k in seq(0, n))\n"

SAFE = [
    ("x: f32[6], y: f32[6]", "copy_some(2, x[4:8], y[4:8])"),
    ("x: f32[8]", "copy4(x[0:4], x[4:8])"),
    ("x: f32[8]", "copy_some(2, x[0:4], x[2:6])"),
    ("x: f32[4, 4]", "unit(x[1, :])"),
    ("y: f32", "t: f32[32]\non_boundary(t[16:20])"),
    (INDICES, IN_RANGE + "assert n > 2\nlookup(n - 2, idx[2:n], table, y)"),
    ("idx: ui8[4], table: f32[256], y: f32", "y = table[idx[1]]"),
    ("idx: i32[2], y: f32", "for k in seq(idx[0], idx[1]):\n    y += 1.0"),
    ("x: f32[4]", "Cfg.k = 3\nx[Cfg.k] = 0.0"),
    ("n: size, y: f32", "for i in seq(0, n):\n    Cfg.k = 2\nneeds_two(y)"),
    ("b: bool, x: f32[4]", "Cfg.k = 3\nif b:\n    Cfg.k = 0\nx[Cfg.k] = 0.0"),
    ("x: f32[4]", "noop(x[-100], x[7:9])"),
]

UNSAFE = [
    ("n: size, x: f32[n]", "x[n] = 0.0"),
    ("x: f32[8]", "w = x[0:2]\nw[2] = 0.0"),
    ("x: f32[6], y: f32[6]", "copy_some(3, x[4:8], y[0:4])"),
    ("x: f32[8], y: f32[4]", "w = x[0:2]\ncopy4(w[0:4], y)"),
    ("x: f32[8]", "copy4(x[0:4], x[3:7])"),
    ("x: f32[4]", "copy4(x, x)"),
    ("x: f32[5], y: f32[4]", "copy4(x, y)"),
    ("n: size, x: f32[4], y: f32[4]", "copy_some(n, x, y)"),
    ("x: f32[4], y: f32[4]", "copy_some(0, x, y)"),
    ("x: f32[4, 4]", "unit(x[:, 1])"),
    ("x: f32[2, 8]", "assert aligned(x, 64)\non_boundary(x[1, 0:4])"),
    ("n: size, x: f32[2, n + 3]", "assert aligned(x, 64)\non_boundary(x[1, 0:4])"),
    ("x: f32[4]", "on_boundary(x)"),
    (INDICES, "y = table[idx[0]]"),
    (INDICES, "lookup(n, idx, table, y)"),
    (INDICES, IN_RANGE + "y = table[idx[0] + 1]"),
    (INDICES, IN_RANGE + "idx[0] = 9\ny = table[idx[0]]"),
    (INDICES, "assert all(0 <= idx[k] for k in seq(0, n + 1))\npass"),
    ("table: f32[8], y: f32", "t: i32[1]\nt[0] = 1\nlookup(1, t, table, y)"),
    ("idx: i8[4], table: f32[256], y: f32", "y = table[idx[1]]"),
    ("n: size, y: f32", "for i in seq(2, n):\n    y = 0.0"),
    ("n: size", "t: f32[n - 1]"),
    ("n: size", "assert n < 1\npass"),
    ("x: f32[4]", "x[Cfg.k] = 0.0"),
    ("x: f32[4]", "Cfg.k = 3\nfor i in seq(0, 2):\n    x[Cfg.k] = 0.0\n    Cfg.k = 4"),
    ("n: size, y: f32", "for i in seq(1, n):\n    Cfg.k = 2\nneeds_two(y)"),
    ("x: f32[4]", "Cfg.k = 3\nif x[0] < 0.0:\n    Cfg.k = 4\nx[Cfg.k] = 0.0"),
    ("y: f32", "for i in seq(0, 2):\n    Cfg.k = i"),
]


@pytest.mark.parametrize(("signature", "body"), SAFE)
def test_safe_procedures_are_accepted_and_run_within_bounds(signature, body):
    p = define(signature, body)
    assert_same(p, p)  # the interpreter stops at a bad index or a broken assert


@pytest.mark.parametrize(("signature", "body"), UNSAFE)
def test_unsafe_procedures_are_refused(signature, body):
    with pytest.raises(SchedcError) as refusal:
        define(signature, body)
    assert isinstance(refusal.value, TypeError | SchedulingError)


def test_a_callers_alignment_carries_to_a_row_on_the_boundary():
    p = define("x: f32[2, 16]", "assert aligned(x, 128)\non_boundary(x[1, 0:4])")
    check_equivalent(p, inline(p, "on_boundary(_)"))


def test_a_bounds_error_gives_the_line_and_a_true_counterexample():
    with pytest.raises(TypeError) as refusal:

        @proc
        def ahead(n: size, x: f32[n]):
            assert n > 2
            for i in seq(0, n):
                x[i] = x[i + 1]

    message = str(refusal.value)
    assert "could not prove" in message
    assert "n = 3, i = 2" in message
    assert f"{__file__}:" in message
    assert "x[i] = x[i + 1]\n             ^^^^^^^^" in message


def test_overhanging_windows_touch_only_what_is_there():
    p = define("x: f32[6], y: f32[6]", "copy_some(2, x[4:8], y[4:8])")
    x, y = np.zeros(6, np.float32), np.arange(6, dtype=np.float32)
    p.interpret(x, y)
    assert x.tolist() == [0, 0, 0, 0, 4, 5]


def test_calls_that_expand_without_end_are_refused():
    callee = copy4
    for _ in range(30):
        source = "def twice(a: [f32][4], b: [f32][4]):\n    callee(a, b)\n    callee(a, b)"
        callee = proc_from_source(source, {"callee": callee})
    with pytest.raises(LimitError):
        proc_from_source("def f(x: f32[8]):\n    callee(x[0:4], x[4:8])", {"callee": callee})
