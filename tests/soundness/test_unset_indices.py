"""No rewrite computes an index from a local that may not be set there."""

import pytest

from schedc import SchedulingError
from schedc.stdlib.scheduling import *
from tests.support.comparison import assert_same, define

SOURCE = """
def f(n: size, tab: f32[256], h: i32[256], y: f32[n], u: ui8[n], s: f32):
    k: ui8
    {start}
    if n > 1: k = u[0]
    {body}
"""
CASES = {
    "remove_guard": (
        "t: f32\n    if n > 1: t = tab[k]\n    if n > 1: s = t",
        lambda p: remove_guard(p, "if _: _ #1"),
    ),
    "bind_expr": ("s = tab[k] if n > 1 else 0.0", lambda p: bind_expr(p, "tab[_]", "b")),
    "precompute": (
        "if n > 1: s = tab[k]",
        lambda p: precompute(p, p.find("tab[_]"), p.find("if _: _ #1"), [], "b"),
    ),
    "split_reduction": (
        "for i in seq(1, n): h[k] += u[i]",
        lambda p: split_reduction(p, "i", "h[_] += _", 2),
    ),
    "reorder_loops": (
        "for i in seq(1, n):\n        for j in seq(0, k): h[j] += u[i]",
        lambda p: reorder_loops(p, "i j"),
    ),
    "hoist_scalars": (
        "for i in seq(1, n):\n        t: f32\n        t = tab[k]\n        y[i] = t",
        lambda p: hoist_scalars(p, "i", ["t = _"]),
    ),
    "fold_branch": (
        "if y[0] > 0.0: k = u[0]\n    if y[0] > 0.0: h[k] += 1",
        lambda p: fold_branch(p, "if _: _ #2"),
    ),
    "predicate_branch": (
        "if y[0] > 0.0: k = u[0]\n    if y[0] > 0.0: s = tab[k]",
        lambda p: predicate_branch(p, "if _: _ #2"),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_unless_the_local_is_sure_to_be_set(name):
    body, rewrite = CASES[name]
    with pytest.raises(SchedulingError, match="`k` has a value"):
        rewrite(define(SOURCE.format(start="pass", body=body)))
    p = define(SOURCE.format(start="k = 7", body=body))
    assert_same(p, rewrite(p))
