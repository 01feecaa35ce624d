import pytest

from schedc import InvalidCursorError, SchedcWarning, SchedulingError
from schedc.API_scheduling import (
    autolift_alloc,
    delete_buffer,
    lift_alloc,
    reuse_buffer,
    sink_alloc,
)
from tests.support.buffers import accepted, lines, program, refused

NEST = (
    "for i in seq(0, 4):\n for k in seq(1, n + 1):\n  if i < 3:\n"
    "   t: f32[2]\n   t[0] = x[i]\n   y[i] += t[0]"
)
FIRST = "a: f32[2]\na[0] = x[0]\na[1] = x[1]\ny[0] = a[0]\n"


def step(primitive, *args, **options):
    return lambda p: primitive(p, "t", *args, **options)


def reuse(p):
    return reuse_buffer(p, "a", "t")


@pytest.mark.parametrize(
    ("body", "rewrite", "position", "line"),
    [
        (NEST, step(lift_alloc), 2, "t: f32[2]"),
        (NEST, step(lift_alloc, 3), 0, "t: f32[2]"),
        (NEST, step(autolift_alloc, 2), 1, "t: f32[2]"),
        (NEST, step(autolift_alloc, 3, keep_dims=True), 0, "t: f32[4, 2]"),
        (NEST, step(autolift_alloc, 3, "col", 9, True), 0, "t: f32[2, 9]"),
        (
            "for i in seq(0, n):\n t: f32[1]\n copy(1, t, x[i % 8:i % 8 + 1])\n y[0] += t[0]",
            step(autolift_alloc, keep_dims=True),
            0,
            "t: f32[n + 1, 1]",
        ),
        ("for i in seq(0, 2):\n t: f32[n]", step(lift_alloc), 2, "pass"),
        (
            "if n > 1:\n t: f32[n - 1]\n dense(n - 1, t)\n y[0] = t[0]",
            step(lift_alloc),
            0,
            "t: f32[max(1, n - 1)]",
        ),
        (
            "for i in par(0, 8):\n t: f32[8]\n t[i] = x[i]\n y[i] = t[i]",
            step(lift_alloc),
            0,
            "t: f32[8]",
        ),
        ("t: f32\nfor i in seq(0, 8):\n t = x[i]\n y[i] = t", step(sink_alloc), 1, "t: f32"),
        (
            "t: f32[8]\nfor i in seq(0, 2):\n copy(8, t, x)\n w = t[2:6]\n y[i] = w[i]",
            step(sink_alloc),
            1,
            "t: f32[8]",
        ),
        (
            "t: f32\nif n < 2:\n t = 1.0\n y[0] = t\nelse:\n t = 2.0\n y[1] = t",
            step(sink_alloc),
            5,
            "t: f32",
        ),
        ("t: f32[8]\nw = t[0:4]\nv = w[0:2]\ny[0] = 1.0", step(delete_buffer), 0, "y[0] = 1.0"),
        (FIRST + "t: f32[1 + 1]\nt[0] = x[2]\ny[1] = t[0]", reuse, 4, "a[0] = x[2]"),
        (FIRST + "t: f32[2]\nt[0] = a[1]\ny[1] = t[0] + a[1]", reuse, 4, "a[0] = a[1]"),
        (
            FIRST + "for i in seq(0, 2):\n t: f32[2]\n dense(2, t)\n y[i] = t[i]",
            reuse,
            5,
            "dense(2, a)",
        ),
        ("t: f32[2]\n" + FIRST + "t[0] = x[2]\ny[1] = t[0]", reuse, 0, "a: f32[2]"),
    ],
)
def test_results(body, rewrite, position, line):
    assert lines(accepted(program(body), rewrite))[position] == line


@pytest.mark.parametrize(
    ("body", "rewrite", "message"),
    [
        (NEST, step(lift_alloc, 4), "cannot leave 4"),
        ("for i in seq(0, 2):\n t: f32[i + 1]", step(lift_alloc), "uses `i`"),
        ("Cfg.k = 1\nif n > 1:\n Cfg.k = 2\n t: f32[Cfg.k]", step(lift_alloc), "same value"),
        ("for i in par(0, 8):\n t: f32\n t = x[i]\n y[i] = t", step(lift_alloc), "in parallel"),
        (NEST, step(autolift_alloc, 3, size=2, keep_dims=True), "0 <= i < 2"),
        (
            "t: f32\nfor i in seq(0, 8):\n if i > 0:\n  y[i] = t\n t = x[i]",
            step(sink_alloc),
            r"i = (\d) writes t, then i = \d reads it",
        ),
        (
            "t: f32[2]\nfor i in seq(0, 2):\n w = t[0:2]\n w[i] = x[i]\n y[i] = t[0]",
            step(sink_alloc),
            "an earlier one",
        ),
        ("t: f32\nfor i in seq(0, 8):\n t = x[i]\ny[0] = t", step(sink_alloc), "not in scope"),
        (
            "Cfg.k = 2\nt: f32[Cfg.k]\nfor i in seq(0, 2):\n t[1] = 0.0\n Cfg.k = 1",
            step(sink_alloc),
            "same value",
        ),
        ("t: f32[8]\nw = t[0:4]\ncopy(4, w, x[0:4])", step(delete_buffer), "still used"),
        (
            FIRST + "t: f32[2]\nt[1] = x[2]\ny[1] = a[1]",
            reuse,
            r"writes t\[1\], then a statement reads a\[1\]",
        ),
        (FIRST + "w = a[0:2]\nt: f32[2]\nt[1] = x[2]\ny[1] = w[1]", reuse, "needed value"),
        (FIRST + "t: f32[2]\nt[1] = x[2]\na[1] = 0.0\ny[1] = t[1]", reuse, "needed value"),
        (
            FIRST + "for i in seq(0, 2):\n y[i] = a[0]\n t: f32[2]\n t[0] = 0.0",
            reuse,
            "needed value",
        ),
        (FIRST + "t: f32[2]\ncopy(2, t, a)", reuse, "do not overlap"),
        (
            FIRST + "for i in par(0, 2):\n t: f32[2]\n t[0] = x[i]\n y[i] = t[0]",
            reuse,
            "in parallel",
        ),
        (FIRST + "t: f64[2]", reuse, "differ in precision"),
        (FIRST + "t: f32[n]", reuse, "same shape"),
        ("if n > 1:\n a: f32\nt: f32", reuse, "not in scope"),
        ("t: f32\nt = 0.0\na: f32", reuse, "not in scope"),
        ("t: f32", step(reuse_buffer, "t"), "its own place"),
    ],
)
def test_refusals(body, rewrite, message):
    refused(program(body), rewrite, message)


def test_an_extent_from_data_stays_under_its_guard():
    p = program("if n < 2:\n t: f32[k[n] + 1]", "n: size, k: ui8[2]")
    refused(p, step(lift_alloc), "stays within `k`")


def test_sinking_needs_a_scope():
    refused(program("t: f32\ny[0] = 0.0"), step(sink_alloc), "directly before", ValueError)


@pytest.mark.parametrize("rewrite", [step(sink_alloc), step(delete_buffer)])
def test_a_no_op_that_is_left_without_its_buffer(rewrite):
    body = "t: f32[2]\nnoop({})\nif n > 1:\n y[0] = 0.0"
    with pytest.warns(SchedcWarning, match="dropped the hint"):
        assert "noop" not in str(rewrite(program(body.format("t[5]"))))
    with pytest.raises(SchedulingError, match="required no-op"):
        rewrite(program(body.format("t[5], required=True")))


def test_forwarding():
    p = program(NEST)
    alloc, write = p.find("t: _"), p.find("t[_] = _")
    q = autolift_alloc(p, alloc, 3, keep_dims=True)
    assert q.forward(alloc) == q.body()[0]
    assert len(q.forward(write).idx()) == 2
    assert sink_alloc(q, alloc).forward(alloc).parent().name() == "i"
    p = program(FIRST + "t: f32[2]\nt[0] = 0.0\nnoop(t[7])")
    q = reuse(p)
    assert (q.forward(p.find("t[_] = _")).name(), lines(q)[-1]) == ("a", "noop(a[7])")
    with pytest.raises(InvalidCursorError):
        q.forward(p.find("t: _"))
