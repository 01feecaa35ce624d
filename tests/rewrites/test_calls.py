from __future__ import annotations

import pytest

from schedc import *
from schedc.stdlib.scheduling import *
from tests.support.comparison import assert_same
from tests.support.snippets import snippet


@config
class Cfg:
    k: index


@proc
def axpy(n: size, a: R, x: [R][n], y: [R][n]):
    rest = y[0:n]
    for i in seq(0, n):
        noop(x[i + 8])
        t: R
        t = a * x[i]
        rest[i] += t


@proc
def reset_then_mark(k: index, x: f32[2]):
    Cfg.k = 0
    if k == 1:
        x[0] = 0.0


def test_inline_makes_window_statements_and_keeps_hints():
    p = snippet(
        "m: f32[4, 4], a: f32",
        "for i in seq(0, 3):\n axpy(4, a, m[i, :], m[i + 1, :])\n axpy(2, a, m[0:2, 0], m[2:4, 1])",
        axpy=axpy,
    )
    q = inline(inline(p, "axpy(_)"), "axpy(_)")
    assert [s.name() for s in q.find_loop("i").body()[:3]] == ["x", "y", "rest"]
    assert len(q.find_all("noop(_)")) == 2
    assert_same(p, q)


def test_inline_passes_an_element_for_a_scalar():
    p = snippet("x: f32[4], y: f32[4], a: f32[3]", "axpy(4, a[2], x, y)", axpy=axpy)
    assert_same(p, inline(p, "axpy(_)"))


def test_inline_refuses_an_argument_that_the_callee_changes():
    p = snippet("x: f32[2]", "Cfg.k = 1\nf(Cfg.k, x)", Cfg=Cfg, f=reset_then_mark)
    with pytest.raises(SchedulingError, match=r"writes `Cfg\.k`"):
        inline(p, reset_then_mark)


def test_call_eqv_swaps_in_a_scheduled_version():
    p = snippet("x: f32[7], y: f32[7], a: f32", "axpy(7, a, x, y)", axpy=axpy)
    fast = rename(divide_loop(axpy, "i", 4, ["io", "ii"], tail="cut"), "fast")
    q = call_eqv(p, "axpy(_)", fast)
    assert q.find("fast(_)").subproc() == fast
    assert_same(p, q)


def test_call_eqv_refuses_another_lineage():
    p = snippet("x: f32[2]", "f(1, x)", f=reset_then_mark)
    other = snippet("k: index, x: f32[2]", "x[1] = 0.0")
    with pytest.raises(SchedulingError, match="not known"):
        call_eqv(p, reset_then_mark, other)


def test_call_eqv_minds_config_fields_that_the_versions_leave_different():
    without_write = delete_config(reset_then_mark, "Cfg.k = _")
    tail = "if Cfg.k == 1:\n x[1] = 0.0"
    names = {"Cfg": Cfg, "f": reset_then_mark}
    reads = snippet("x: f32[2]", f"Cfg.k = 1\nf(1, x)\n{tail}", **names)
    with pytest.raises(SchedulingError, match=r"Cfg\.k"):
        call_eqv(reads, reset_then_mark, without_write)
    rewrites = snippet("x: f32[2]", f"f(1, x)\nCfg.k = 1\n{tail}", **names)
    assert_same(rewrites, call_eqv(rewrites, reset_then_mark, without_write))
