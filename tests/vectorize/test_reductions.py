"""What counts as a reduction, as each rewrite that reorders one sees it."""

import textwrap

import pytest

from schedc import SchedcError
from schedc.libs import externs
from schedc.stdlib.scheduling import (
    flatten_branch,
    inline_assign,
    reorder_stmts,
    split_reduction,
    stage_mem,
)
from tests.support.comparison import assert_same, define


def loop(body, kind):
    head = f"def f(n: size, x: {kind}[n], y: {kind}[n], z: f32[n], s: {kind}):"
    return define(f"{head}\n for i in seq(0, n):\n{textwrap.indent(body, '  ')}", **vars(externs))


REDUCTIONS = [
    ("ui32", "s = s - 1", "+"),
    ("ui32", "s = s + 1 - 2 - x[i]", "+"),
    ("ui64", "s = x[i] + (s - y[i])", "+"),
    ("ui8", "s = s - x[i] + 200", "+"),
    ("i16", "s = i16(s + x[i] * y[i])", "+"),
    ("i32", "s = (x[i] | 1) * s * 3", "*"),
    ("i8", "s = s * (x[i] | 1)", "*"),
    ("ui16", "s = s & (x[i] | 32767)", "&"),
    ("i64", "s = (x[i] | y[i] | -16) & s", "&"),
    ("ui8", "s = s | x[i] & 9", "|"),
    ("ui8", "s = s ^ x[i] ^ y[i]", "^"),
    ("ui8", "s = max(max(s, x[i]), y[i])", "max"),
    ("f32", "s = min(min(s, x[i]), y[i])", "min"),
    ("f64", "s = max(0.5, max(3, max(s, -1)))", "max"),
    ("i16", "s = x[i] if x[i] > s else s", "max"),
    ("f32", "s = fmaxf(x[i], s)", "fmaxf"),
    ("f32", "s = maximum(x[i], maximum(s, y[i]))", "maximum"),
    ("i16", "s = minimum(s, x[i])", "minimum"),
]


@pytest.mark.parametrize("kind, statement, operator", REDUCTIONS)
def test_a_reduction_may_be_split_staged_and_predicated(kind, statement, operator):
    p = loop(statement, kind)
    assert p.find("s = _").reduction() == operator
    is_rough = kind != "f32"
    assert_same(p, split_reduction(p, "i", "s = _", 3), rough=is_rough, n=7)
    assert_same(p, stage_mem(p, "for i in _: _", "s", "part", accum=True), rough=is_rough, n=7)
    p = loop(f"if x[i] < y[i]: {statement}", kind)
    assert_same(p, flatten_branch(p, "if _: _"), rough=True, n=7)


@pytest.mark.parametrize(
    "kind, statement",
    [
        ("i32", "s = x[i] - s"),
        ("i32", "s = s * 2 + x[i]"),
        ("i32", "s = s + s * x[i]"),
        ("i32", "s = max(s + x[i], 0)"),
        ("i32", "s = min(max(s, x[i]), y[i])"),
        ("i32", "s = f32(s) + z[i]"),
        ("ui8", "s = max(s, x[i] + y[i])"),
        ("f32", "s = s / x[i]"),
    ],
)
def test_what_only_looks_like_one(kind, statement):
    p = loop(statement, kind)
    assert p.find("s = _").reduction() is None
    with pytest.raises(SchedcError, match="not a reduction"):
        split_reduction(p, "i", "s = _", 2)


UPDATES = ["s += x[i]", "s = s * y[i]", "s = s ^ x[i]", "s = max(s, 0)", "s = min(y[i], s)"]


@pytest.mark.parametrize("first", UPDATES)
@pytest.mark.parametrize("second", UPDATES)
def test_only_reductions_by_one_operator_commute(first, second):
    p = loop(f"{first}\n{second}", "i32")
    body = p.find_loop("i").body()
    for rewrite in (
        lambda: reorder_stmts(p, body),
        lambda: split_reduction(p, "i", body[0], 2),
        lambda: stage_mem(p, "for i in _: _", "s", "part", accum=True),
    ):
        if first == second:
            assert_same(p, rewrite(), 1, rough=True, n=7)
        else:
            with pytest.raises(SchedcError):
                rewrite()


def test_a_value_is_inlined_into_the_reduction_that_reads_it():
    p = loop("s = x[i]\ns = s * y[i]", "i32")
    assert_same(p, inline_assign(p, "s = _"))
