"""`resize_loop`, `remove_guard` and `precompute`."""

import pytest

from schedc import SchedcError, SchedulingError
from schedc.stdlib.scheduling import *
from tests.support.comparison import assert_same
from tests.support.snippets import snippet

VECTORS = "n: size, x: f32[n], y: f32[n], s: f32"


def test_a_loop_grows_under_a_guard_and_shrinks_back():
    p = snippet(
        "n: size, x: f32[n, n]", "for i in seq(0, n):\n for j in seq(i, n):\n  x[i, j] += 1.0"
    )
    wide = resize_loop(p, "j", 0, "n + 3")
    assert_same(p, wide)
    assert_same(p, resize_loop(wide, "j", "i", "n"))


@pytest.mark.parametrize(
    "body, lo, hi, message",
    [
        ("x[i] = 0.0", 1, "n", "do nothing"),
        ("x[i] = 0.0", 0, "n - 1", "do nothing"),
        ("if i > 0:\n  x[i] = 0.0", "n + 1", "n", "n \\+ 1"),
    ],
)
def test_a_loop_keeps_the_trips_that_do_something(body, lo, hi, message):
    with pytest.raises(SchedulingError, match=message):
        resize_loop(snippet(VECTORS, f"for i in seq(0, n):\n {body}"), "i", lo, hi)


def guarded(statement, after="pass", kind="f32"):
    body = f"for i in seq(0, 8):\n if i < n:\n  {statement}\n{after}"
    return snippet(
        f"n: size, x: {kind}[8], y: {kind}[8], s: {kind}", f"assert n <= 8\nt: {kind}[8]\n{body}"
    )


def test_a_guard_goes_if_nothing_reads_the_extra_writes():
    p = guarded("t[i] = x[i]", "for i in seq(0, n):\n y[i] = t[i]")
    assert_same(p, remove_guard(p, "if _: _"))


@pytest.mark.parametrize(
    "statement, after, message",
    [
        ("y[i] = x[i]", "pass", "harmless"),
        ("t[0] = x[i]", "s = t[0]", "harmless"),
        ("t[i] = x[n - 1 - i]", "pass", "bounds"),
        ("if x[i] > 0.0:\n   t[i] = x[i]", "pass", "cannot run"),
        ("t[i] = x[i]\n else:\n  y[i] = 0.0", "pass", "cannot run"),
        ("s += x[i]", "pass", "harmless"),
    ],
)
def test_a_guard_that_matters_stays(statement, after, message):
    with pytest.raises(SchedcError, match=message):
        remove_guard(guarded(statement, after), "if i < n: _")


@pytest.mark.parametrize("kind, padded, goes", [("f32", "xy", 1), ("f32", "x", 0), ("i32", "x", 1)])
def test_a_sum_may_gain_zeros_but_no_zero_times_a_float(kind, padded, goes):
    p = q = guarded("s += x[i] * y[i]", kind=kind)
    loop = p.find_loop("i")
    for name in padded:
        q = precompute(q, f"{name}[_]", loop, [loop], f"{name}_padded", [8])
    guard = q.forward(loop).body()[0]
    if goes:
        assert_same(p, remove_guard(q, guard))
    else:
        with pytest.raises(SchedulingError, match="harmless"):
            remove_guard(q, guard)


def test_precompute_transposes_pads_and_keeps_guards():
    loops = "for r in seq(0, 2):\n for i in seq(0, n):\n  for d in seq(0, 3):\n"
    p = snippet(VECTORS, loops + "   if 0 <= i + d - 1 < n:\n    y[i] += s * x[i + d - 1]")
    q = precompute(p, "s * _", "for r in _: _", ["d", "i"], "t", [2, 4])
    assert [str(e) for e in q.find("t: _").shape()] == ["4", "(n + 3) / 4 * 4"]
    assert_same(p, q)


@pytest.mark.parametrize(
    "body, pattern, loops, message",
    [
        ("y[j] += x[i]", "x[_]", ["j"], "uses `i`"),
        ("x[j] += x[i]", "x[i]", ["i"], "same value"),
        ("t: f32\n  t = x[j]\n  y[j] += t", "t", ["i", "j"], "uses `t`"),
        ("for k in seq(0, j):\n   y[j] += x[k]", "x[_]", ["k"], "uses `j`"),
        ("for k in seq(0, i):\n   y[j] += x[i - 1]", "x[_]", ["i"], "bounds"),
        ("y[j] += x[i]", "x[_]", ["i", "i"], "different ones"),
    ],
)
def test_precompute_refuses(body, pattern, loops, message):
    p = snippet(VECTORS, f"for i in seq(0, n):\n for j in seq(0, n):\n  {body}")
    with pytest.raises(SchedcError, match=message):
        precompute(p, p.find("_ += _").rhs().find(pattern), "for i in _: _", loops, "ahead")


@pytest.mark.parametrize(
    "value, precision, fits",
    [
        ("i32(a[i]) - 128", "i8", True),
        ("i32(a[i]) - 127", "i8", False),
        ("i32(a[i]) - i32(a[0])", "i16", True),
        ("(i32(a[i]) >> 4) - 8", "i8", True),
        ("(b[i] & 255) + 1", "ui8", False),
        ("i32(i8(b[i]))", "ui8", False),
        ("b[i] - 1", "i16", False),
    ],
)
def test_precompute_narrows_only_what_fits(value, precision, fits):
    p = snippet("a: ui8[4], b: i32[4], s: i32", f"for i in seq(0, 4):\n s += {value}")
    arguments = p.find("s += _").rhs(), "for i in _: _", ["i"], "t", None, precision
    if fits:
        assert_same(p, precompute(p, *arguments))
    else:
        with pytest.raises(SchedulingError, match="holds"):
            precompute(p, *arguments)
