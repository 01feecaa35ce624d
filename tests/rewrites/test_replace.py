from __future__ import annotations

import numpy as np
import pytest

from schedc import *
from schedc.errors import UnificationError
from schedc.stdlib.scheduling import *
from tests.support.comparison import assert_same, define
from tests.support.snippets import snippet


@config
class Cfg:
    k: index
    gain: f32


CALLEES = {
    "copy": ("n: size, d: [f32][n], s: [f32][n]", "for i in seq(0, n):\n d[i] = s[i]"),
    "dense": ("n: size, d: f32[n], s: f32[n]", "for i in seq(0, n):\n d[i] = s[i]"),
    "quarter": ("n: size, d: [f32][n]", "for i in seq(0, n / 4):\n d[4 * i] = 0.0"),
    "masked": ("m: index, d: [f32][4]", "for i in seq(0, 4):\n if i < m:\n  d[i] = 0"),
    "only": ("m: index, d: [f32][4]", "for i in seq(0, 4):\n if i == m:\n  d[i] = 0"),
    "maybe": ("b: bool, d: [f32][4]", "for i in seq(0, 4):\n if b:\n  d[i] = 0"),
    "splat": ("d: [f32][4], s: [f32][1]", "for i in seq(0, 4):\n d[i] = s[0]"),
    "scalar": ("d: [f32][4], s: f32", "for i in seq(0, 4):\n d[i] = s"),
    "pairs": ("d: [f32][4], s: [f32][2]", "for i in seq(0, 4):\n d[i] = s[i / 2]"),
    "cycle": ("d: [f32][4], s: [f32][2]", "for i in seq(0, 4):\n d[i] = s[i % 2]"),
    "lane": (
        "d: [f32][4], s: [f32][4], k: index",
        "assert 0 <= k < 4\nfor i in seq(0, 4):\n d[i] += s[k]",
    ),
    "gather": (
        "n: size, d: [f32][4], s: [f32][n], at: [i32][4]",
        "assert all(0 <= at[k] < n for k in seq(0, 4))\nfor i in seq(0, 4):\n d[i] = s[at[i]]",
    ),
    "swap": ("a: [f32][1], b: [f32][1]", "t: f32\nt = a[0]\na[0] = b[0]\nb[0] = t"),
    "clip": ("d: [f32][4]", "for i in seq(0, 4):\n if d[i] < 5.0:\n  d[i] = 5.0"),
    "widen": ("d: [f32][4], s: [i8][4]", "for i in seq(0, 4):\n d[i] = f32(s[i])"),
    "exact": ("d: [f32][1]", "d[0] = exp2(d[0])"),
    "rough": ("d: [f32][1]", "d[0] = exp2(d[0], approx=True)"),
    "fill": ("d: [i8][1]", "d[0] = 300"),
    "setup": ("k: index, d: [f32][1]", "Cfg.k = 1\nif k == 0:\n d[0] = 0.0"),
    "unit": ("d: [f32][4]", "assert stride(d, 0) == 1\nfor i in seq(0, 4):\n d[i] = 0"),
}
XY = "x: f32[8], y: f32[8]"
GRID = "n: size, x: f32[n, 8], y: f32[8, 8]"
INDEXED = "x: f32[8], y: f32[2, 9], idx: i32[8]"
IN_RANGE = "assert all(0 <= idx[k] < 9 for k in seq(0, 8))\n"


def callee(name):
    return rename(snippet(*CALLEES[name], Cfg=Cfg), name)


def replaced(name, signature, body):
    p = snippet(signature, body, Cfg=Cfg)
    target = p.find_loop("j") if "for j" in body else p.body()
    return p, replace(p, target, callee(name))


FITS = [
    ("copy", GRID, "for r in seq(0, n):\n for j in seq(0, 8):\n  x[r, j] = y[j, 3]",
     "copy(8, x[r + 0, 0:8], y[0:8, 3])"),
    ("copy", XY, "for j in seq(2, 7):\n x[j] = y[j + 1]", "copy(5, x[2:7], y[3:8])"),
    ("copy", XY, "w = y[4:8]\nfor j in seq(0, 4):\n v = x[1:8]\n v[j] = w[j]",
     "copy(4, x[1:5], w[0:4])"),
    ("copy", XY, "for j in seq(0, 4):\n x[j] = x[j + 4]", "copy(4, x[0:4], x[4:8])"),
    ("dense", XY, "for j in seq(0, 8):\n x[j] = y[j]", "dense(8, x, y)"),
    ("quarter", "m: size, x: f32[m]", "for j in seq(0, m / 4):\n x[4 * j] = 0", "quarter(m,"),
    ("masked", "n: size, x: f32[n]",
     "for j in seq(0, 4):\n if n % 4 > j:\n  x[j + n / 4 * 4] = 0.0", "masked(n % 4,"),
    ("only", "k: index, x: f32[4]", "for j in seq(0, 4):\n if k + 1 == j:\n  x[j] = 0",
     "only(k + 1,"),
    ("maybe", "k: index, x: f32[4]", "for j in seq(0, 4):\n if k < 3:\n  x[j] = 0",
     "maybe(k < 3,"),
    ("splat", XY, "for o in seq(0, 2):\n for j in seq(0, 4):\n  x[4 * o + j] = y[(4 * o + j) / 8]",
     "y[0:1])"),
    ("scalar", XY, "Cfg.gain = 3.0\nfor j in seq(0, 4):\n x[j] = Cfg.gain", "Cfg.gain)"),
    ("pairs", XY, "for o in seq(0, 2):\n for j in seq(0, 4):\n  x[4 * o + j] = y[(4 * o + j) / 2]",
     "y[2 * o + 0:2 * o + 2])"),
    ("cycle", XY, "for j in seq(0, 4):\n x[j] = y[3 + (j + 4) % 2]", "y[3:5])"),
    ("lane", XY,
     "for o in seq(0, 2):\n for k in seq(0, 4):\n  for j in seq(0, 4):\n   x[j] += y[4 * o + k]",
     "y[4 * o + 0:4 * o + 4], k)"),
    ("gather", INDEXED, IN_RANGE + "for j in seq(0, 4):\n x[j] = y[1, idx[j + 4]]",
     "gather(9, x[0:4], y[1, 0:9], idx[4:8])"),
    ("copy", INDEXED, IN_RANGE + "for j in seq(0, 2):\n x[j] = y[j, idx[5]]", "y[0:2, idx[5] + 0]"),
    ("swap", XY, "u: f32\nu = x[1]\nx[1] = y[2]\ny[2] = u\nx[0] = 1.0", "swap(x[1:2], y[2:3])"),
    ("clip", XY, "for j in seq(0, 4):\n if x[j + 2] < 5.0:\n  x[j + 2] = 5.0", "clip(x[2:6])"),
    ("widen", "x: f32[4], q: i8[4]", "for j in seq(0, 4):\n x[j] = q[j]", "widen("),
]  # fmt: skip

MISFITS = [
    ("copy", XY, "for j in seq(0, 4):\n x[j] = y[2 * j]"),
    ("copy", XY, "for j in seq(0, 4):\n x[j] += y[j]"),
    ("copy", XY, "for j in seq(0, 4):\n x[j] = y[j]\n y[j] = 0.0"),
    ("copy", GRID, "for j in seq(0, 8):\n x[0, j] = y[j, j]"),
    ("dense", XY, "for j in seq(0, 4):\n x[j + 4] = y[j]"),
    ("masked", "k: index, x: f32[4]", "for j in seq(0, 4):\n if j == k:\n  x[j] = 0"),
    ("masked", XY, "for j in seq(0, 4):\n if j < 2:\n  x[j] = 0\n else:\n  x[j] = 1"),
    ("masked", XY, "for j in seq(0, 4):\n if j < 2:\n  x[j] = -0.0"),
    ("maybe", XY, "for j in seq(0, 4):\n if j < 2:\n  x[j] = 0"),
    ("maybe", XY, "for j in seq(0, 4):\n if x[0] < 2.0:\n  x[j] = 0"),
    ("scalar", XY, "for j in seq(0, 4):\n x[j] = y[0]"),
    ("pairs", XY, "for j in seq(0, 4):\n x[j] = y[(j + 1) / 2]"),
    ("swap", XY, "u: f32\nu = x[1]\nx[2] = y[2]\ny[2] = u"),
    ("swap", XY, "u: f32\nu = x[1]\ny[1] = y[2]\ny[2] = u"),
    ("swap", XY, "u: i8\nu = x[1]\nx[1] = y[2]\ny[2] = u"),
    ("clip", XY, "for j in seq(0, 4):\n if x[j] <= 5.0:\n  x[j] = 5.0"),
    ("rough", XY, "x[0] = exp2(x[0])"),
    ("exact", XY, "x[0] = exp2(x[0], approx=True)"),
    ("fill", "q: i8[1]", "q[0] = 300.0"),
    ("setup", XY, "Cfg.k = 1\nif Cfg.k == 0:\n x[0] = 1.0"),
]

UNSAFE_CALLS = [
    ("copy", XY, "for j in seq(0, 4):\n x[j + 1] = x[j]"),
    ("unit", GRID, "for j in seq(0, 4):\n y[j, 0] = 0"),
    ("unit", "x: [f32][4]", "assert stride(x, 0) == 2\nfor j in seq(0, 4):\n x[j] = 0"),
    ("copy", XY, "for j in seq(0, 4):\n noop(required=True)\n x[j] = y[j]"),
]


@pytest.mark.parametrize(("name", "signature", "body", "call"), FITS)
def test_a_block_that_fits_becomes_a_call_that_computes_the_same(name, signature, body, call):
    p, q = replaced(name, signature, body)
    assert call in " ".join(str(q).split())
    assert_same(p, q)


@pytest.mark.parametrize(("name", "signature", "body"), MISFITS)
def test_a_block_that_differs_is_refused(name, signature, body):
    with pytest.raises(UnificationError):
        replaced(name, signature, body)


@pytest.mark.parametrize(("name", "signature", "body"), UNSAFE_CALLS)
def test_a_call_that_would_be_unsafe_is_refused(name, signature, body):
    with pytest.raises(SchedulingError):
        replaced(name, signature, body)


def test_a_failure_says_where_the_two_first_differ():
    with pytest.raises(UnificationError) as refusal:
        replaced("copy", XY, "for j in seq(0, 4):\n x[j] = -y[j]")
    assert "it has `-y[j]` and `copy` has `s[i]`" in str(refusal.value)
    assert "^^^^^ `copy` has `s[i]` here" in str(refusal.value)


def test_an_unknown_unit_stride_becomes_an_assert_that_callers_must_prove():
    with pytest.warns(SchedcWarning, match=r"stride\(x, 0\) == 1"):
        p, q = replaced("unit", "x: [f32][4]", "for j in seq(0, 4):\n x[j] = 0")
    with pytest.raises(SchedcError):
        q.interpret(np.ones(8, np.float32)[::2])
    row, column = (snippet("m: f32[4, 4]", f"p(m[{at}])", p=p) for at in ("0, :", ":, 0"))
    assert_same(row, call_eqv(row, p, q))
    with pytest.raises(SchedulingError):
        call_eqv(column, p, q)


def test_a_hint_in_a_replaced_loop_stays_once_with_its_first_address():
    p, q = replaced("copy", XY, "for j in seq(2, 6):\n noop(y[j + 16])\n x[j] = y[j]")
    assert [line.strip() for line in str(q).splitlines()[1:]] == [
        "noop(y[2 + 16])",
        "copy(4, x[2:6], y[2:6])",
    ]
    assert_same(p, q)


@instr("__builtin_prefetch(&{A_data}, 0, {locality_hint});")
def prefetch(A: R @ DRAM, locality_hint: size):
    noop(A, locality_hint)


@pytest.mark.parametrize("precision", ["f32", "f16", "i8"])
def test_a_prefetch_replaces_a_noop_on_any_precision(precision):
    p = snippet(
        f"n: size, A: {precision}[n], B: {precision}[n]", "for i in seq(0, n):\n B[i] = A[i]"
    )
    q = insert_noop(p, p.find("B[_] = _").before(), "A[i + 5]", 0)
    q = replace(q, "noop(_)", prefetch)
    assert "prefetch(A[i + 5], 0)" in str(q)
    assert "__builtin_prefetch" in q.c_code_str()
    check_equivalent(p, q)


def test_a_required_noop_stays_required_once_replaced():
    p = snippet(XY, "if 1 < 0:\n noop(x[0], 0, required=True)\nx[0] = 0.0")
    p = replace(p, "noop(_)", prefetch)
    with pytest.raises(SchedulingError, match="required"):
        eliminate_dead_code(p, "if _: _")


@pytest.mark.parametrize("theirs", ["wanted == True", "wanted == False"])
@pytest.mark.parametrize("ours", ["flag", "flag == True", "flag == False", "n > 3"])
def test_a_bool_that_is_compared_with_a_literal_is_inferred(theirs, ours):
    clear_if = snippet("wanted: bool, v: [f32][1]", f"if {theirs}:\n v[0] = 0.0")
    p = snippet("n: size, flag: bool, x: f32[1]", f"if {ours}:\n x[0] = 0.0")
    assert_same(p, replace(p, p.body(), clear_if), trials=12)


def test_a_second_unit_stride_is_not_assumed():
    clear = snippet("v: [f32][4]", "assert stride(v, 0) == 1\nfor i in seq(0, 4):\n v[i] = 0.0")
    p = snippet("a: [f32][4, 4]", "assert stride(a, 1) == 1\nfor i in seq(0, 4):\n a[i, 0] = 0.0")
    with pytest.raises(SchedulingError, match="stride"):
        replace(p, p.body(), clear)


@pytest.mark.parametrize("extra, is_guarded", [("pass", True), ("v[0] = 1.0", False)])
def test_a_size_that_may_be_zero_needs_a_block_that_then_does_nothing(extra, is_guarded):
    body = f"\n for j in seq(0, {{0}}):\n  v[j] += 2.0\n {extra}"
    bump = define("def bump(count: size, v: [f32][count]):" + body.format("count"))
    p = define("def f(n: size, v: f32[n]):" + body.format("n % 4"))
    if is_guarded:
        q = replace(p, p.body(), bump)
        assert q.find("bump(_)")
        for n in 4, 7:
            assert_same(p, q, n=n)
    else:
        with pytest.raises(SchedcError):
            replace(p, p.body(), bump)
