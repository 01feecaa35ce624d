import numpy as np
import pytest

from schedc import DRAM, ExoType, SchedcWarning
from schedc.API_scheduling import inline_window, set_memory, set_precision, set_window
from tests.support.buffers import Wide, accepted, lines, program, refused

GATHER = "k: ui8[4], x: f32[256], y: f32[4]"


def test_precision_reaches_windows_and_changes_rounding():
    p = program("t: f32[2]\nw = t[0:2]\nw[0] = v[0]\nw[0] += v[1]\nv[0] = w[0] - 1.0", "v: f64[2]")
    q = set_precision(p, "t", ExoType.F64)
    results = []
    for version in p, q:
        version.interpret(v := np.array([1.0, 2.0**-40]))
        results.append(v[0])
    assert results == [0.0, 2.0**-40]
    assert q.forward(p.find("w[_] - 1.0")).type() is ExoType.F64


def test_a_callee_of_another_precision_is_refused_when_run():
    q = set_precision(program("t: f32[8]\nw = t[0:8]\ncopy(8, w, x)", "x: f32[8]"), "t", "f64")
    with pytest.raises(TypeError, match="takes f32"):
        q.interpret(np.zeros(8, np.float32))


def test_an_argument_that_supplies_indices():
    p = program("for i in seq(0, 4):\n y[i] = x[k[i]]", GATHER)
    refused(p, lambda p: set_precision(p, "k", "f32"), "supplies indices")
    refused(p, lambda p: set_precision(p, "k", "i32"), "stays within `x`")
    in_assert = program("assert k[0] < 9\ny[0] = 0.0", GATHER)
    refused(in_assert, lambda p: set_precision(p, "k", "f32"), "supplies indices")
    p = program(
        "assert all(200 <= k[j] < 256 for j in seq(0, 4))\nfor i in seq(0, 4):\n y[i] = x[k[i]]",
        GATHER,
    )
    refused(p, lambda p: set_precision(p, "k", "i8"), "never all hold")
    k, y = np.array([200, 255, 201, 200]), np.zeros(4, np.float32)
    set_precision(p, "k", "i64").interpret(k, np.arange(256, dtype=np.float32), y)
    assert (y == k).all()


def test_a_hint_does_not_hold_an_index_type():
    with pytest.warns(SchedcWarning, match="dropped the hint"):
        q = set_precision(program("noop(x[k[0]])\nnoop(k[9])", GATHER), "k", "f32")
    assert lines(q) == ["noop(k[9])"]


def test_memory():
    p = program("t: f32[8]\ncopy(8, t, x)\ncopy(8, y, t)")
    q = accepted(p, lambda p: set_memory(set_memory(p, "t", Wide), "x", Wide))
    assert q.forward(p.find("t: _")).mem() is q.forward(p.args()[1]).mem() is Wide


def test_callees_keep_their_alignment():
    p = program("t: f32[4] @ Wide\non_page(t)")
    refused(p, lambda p: set_memory(p, "t", DRAM), "aligned")
    p = program("t: f32[4] @ Wide\non_8(t[2:3])")
    refused(p, lambda p: set_precision(p, "t", "f16"), "aligned")


def test_windows():
    p = program("y[0] = x[1]", "x: f32[2], y: f32[2]")
    q = accepted(p, lambda p: set_window(p, "x"))
    q.interpret(np.arange(4, dtype=np.float32)[::2], y := np.zeros(2, np.float32))
    assert y[0] == 2
    assert set_window(q, p.args()[0], False) == p
    refused(program("unit(x[0:2])"), lambda p: set_window(p, "x"), "meets `assert")
    p = program("assert stride(v, 0) == 2\nv[0] = 0.0", "v: [f32][2]")
    refused(p, lambda p: set_window(p, "v", False), "never all hold")


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda p: set_precision(p, "n", "f32"),
        lambda p: set_memory(p, "n", DRAM),
        lambda p: set_memory(p, "nothing", DRAM),
        lambda p: set_window(p, "t"),
        lambda p: set_window(p, "s"),
    ],
)
def test_wrong_kinds_of_declaration(rewrite):
    refused(
        program("t: f32[2]", "n: size, s: f32"), rewrite, "control value|argument|scalar", TypeError
    )


def test_inline_window():
    p = program(
        "w = m[1:3, 1:3]\nv = w[0:2, 1]\nv[0] = w[1, 0]\ncopy2(w, y2)\ntold(stride(w, 0), v)\n"
        "noop(w[9, 0])",
        "m: f32[4, 4], y2: f32[2, 2]",
    )
    q = accepted(p, lambda p: inline_window(p, "w = _"))
    assert lines(q) == [
        "v = m[0 + 1:2 + 1, 1 + 1]",
        "v[0] = m[1 + 1, 0 + 1]",
        "copy2(m[1:3, 1:3], y2)",
        "told(stride(m, 0), v)",
        "noop(m[9 + 1, 0 + 1])",
    ]
    assert q.forward(p.find("w[1, 0]")).name() == "m"
    accepted(q, lambda p: inline_window(p, "v = _"))


@pytest.mark.parametrize("use", ["w[0] = 1.0", "copy(2, w, x[0:2])"])
def test_a_window_keeps_the_place_that_it_was_given(use):
    p = program(f"Cfg.k = 0\nw = y[Cfg.k:Cfg.k + 2]\nCfg.k = 1\n{use}")
    refused(p, lambda p: inline_window(p, "w = _"), "same value")
