import pytest

from schedc import InvalidCursorError, SchedcWarning, SchedulingError
from schedc.API_scheduling import (
    divide_dim,
    expand_dim,
    mult_dim,
    rearrange_dim,
    resize_dim,
    unroll_buffer,
)
from tests.support.buffers import accepted, lines, program, refused

LINE = "t: f32[8]\nfor i in seq(0, 8):\n t[i] = x[i]\n"
GRID = "t: f32[2, 4]\nfor i in seq(0, 2):\n for j in seq(0, 4):\n  t[i, j] = m[i, j]\n"
STENCIL = (
    "t: f32[8]\nt[0] = x[0]\nt[1] = x[1]\nfor i in seq(0, 6):\n"
    " t[i + 2] = x[i + 2]\n y[i] = t[i] + t[i + 2]"
)
TABLE = "n: size, k: ui8[2], y: f32[8]"


def step(primitive, *args, **options):
    return lambda p: primitive(p, "t", *args, **options)


@pytest.mark.parametrize(
    ("body", "rewrite", "expected"),
    [
        (
            "for i in seq(0, 8):\n t: f32\n t = x[i]\n bump(t)\n y[i] = t",
            step(expand_dim, 8, "i"),
            ["t: f32[8]", "t[i] = x[i]", "bump(t[i])"],
        ),
        (
            "for i in seq(0, 9):\n t: f32[8]\n if i < n:\n  copy(8, t, x)\n"
            "  w = t[2:4]\n  y[0] = w[1]",
            step(expand_dim, "n", "i"),
            ["t: f32[n, 8]", "copy(8, t[i, 0:8], x)", "w = t[i, 2:4]"],
        ),
        (
            "t: f32[8]\nw = t[2:12]\nw[1] = x[0]\ny[0] = t[3]",
            step(resize_dim, 0, 1, 3),
            ["t: f32[1]", "w = t[2 - 3:12 - 3]", "y[0] = t[3 - 3]"],
        ),
        (LINE + "copy(8, y, t)", step(resize_dim, 0, 9, 0), ["copy(8, y, t[0 - 0:8 - 0])"]),
        (STENCIL, step(resize_dim, 0, 3, 5, fold=True), ["t: f32[3]", "t[(i + 2) % 3] = x[i + 2]"]),
        (
            "t: f32[8]\nfor i in seq(0, 4):\n copy(2, t[2 * i:2 * i + 2], x[0:2])\n"
            " y[i] = t[2 * i + 1]",
            step(resize_dim, 0, 2, 0, fold=True),
            ["copy(2, t[2 * i % 2:2 * i % 2 + 2], x[0:2])"],
        ),
        (LINE + "y[0] = t[5]", step(divide_dim, 0, 4), ["t: f32[2, 4]", "t[i / 4, i % 4] = x[i]"]),
        (
            LINE + "copy(3, y[0:3], t[5:8])",
            step(divide_dim, 0, 4),
            ["copy(3, y[0:3], t[5 / 4, 5 % 4:5 % 4 + 3])"],
        ),
        (
            "t: f32[2 * n]\nt[n] = x[0]\ny[0] = t[n]",
            step(divide_dim, 0, 2),
            ["t: f32[2 * n / 2, 2]"],
        ),
        (
            GRID + "copy(3, y[0:3], t[1, 1:4])",
            step(mult_dim, 0, 1),
            ["t: f32[4 * 2]", "t[4 * i + j] = m[i, j]", "copy(3, y[0:3], t[4 * 1 + 1:4 * 1 + 4])"],
        ),
        (GRID + "y[0] = t[1, 2]", step(mult_dim, 1, 0), ["t[2 * j + i] = m[i, j]"]),
        (
            GRID + "told(stride(t, 0), t[0:2, 1])\ncopy(4, y[0:4], t[1, 0:4])",
            step(rearrange_dim, [1, 0]),
            ["t: f32[4, 2]", "t[j, i] = m[i, j]", "told(stride(t, 1), t[1, 0:2])"],
        ),
        (
            "t: f32[4, 2]\ncopy(2, t[3, 0:2], x[0:2])\nt[1, 0] = t[1 + 2, 1]\ny[0] = t[1, 0]",
            step(unroll_buffer, 0),
            ["t_1: f32[2]", "t_3: f32[2]", "copy(2, t_3[0:2], x[0:2])", "t_1[0] = t_3[1]"],
        ),
        (
            "t: f32[2]\nif 1 < 0:\n t[-1] = 0.0",
            step(unroll_buffer, 0),
            ["t_minus1: f32", "t_minus1 = 0.0"],
        ),
    ],
)
def test_results(body, rewrite, expected):
    found = lines(accepted(program(body), rewrite))
    assert [line for line in found if line in expected] == expected


def test_folding_may_overwrite_an_element_that_is_still_unset():
    p = program("t: f32[4]\nu: f32\nt[0] = x[0]\nu = t[2]\ny[0] = t[0]")
    accepted(p, step(resize_dim, 0, 2, 0, fold=True))


CHANGING = "Cfg.k = 0\nt: f32[2]\nt[0] = x[0]\nCfg.k = 1\ny[0] = t[0]"


@pytest.mark.parametrize(
    ("body", "rewrite", "message"),
    [
        ("t: f32", step(expand_dim, "n - 1", 0), "is positive"),
        ("for i in seq(0, 8):\n t: f32\n t = 0.0", step(expand_dim, 4, "i"), "0 <= i < 4"),
        (CHANGING, step(expand_dim, 2, "Cfg.k"), "same value"),
        (CHANGING, step(resize_dim, 0, 2, "Cfg.k"), "same value"),
        ("t: f32[8]\ndense(8, t)", step(expand_dim, 2, 0), "takes a dense array"),
        ("t: f32[4] @ Wide\non_page(t)", step(resize_dim, 0, 5, -1), "takes a dense array"),
        ("t: f32[8]", step(resize_dim, 0, 0, 0), "is positive"),
        ("t: f32[8]\ndense(8, t)", step(resize_dim, 0, 4, 0), "every access lies among"),
        ("t: f32[8]\nw = t[2:8]\nw[2] = 0.0", step(resize_dim, 0, 4, 0), r"writes t\[4\]"),
        (
            "Cfg.k = 2\nt: f32[Cfg.k]\nCfg.k = 1\ncopy(2, t, x[0:2])",
            step(expand_dim, 2, 0),
            "same value",
        ),
        (
            STENCIL,
            step(resize_dim, 0, 2, 0, fold=True),
            r"i = (\d) writes t\[\d\], then i = \1 reads t\[\1\]",
        ),
        (LINE + "copy(4, y[0:4], t[0:4])", step(resize_dim, 0, 4, 0, fold=True), "a ring of 4"),
        (LINE, step(resize_dim, 0, "n", 0, fold=True), "must be a literal"),
        (
            "t: f32[8]\nfor i in par(0, 8):\n t[i] = x[i]\n y[i] = t[i]",
            step(resize_dim, 0, 2, 0, fold=True),
            "in parallel",
        ),
        (
            "t: f32[4]\nt[0] = 1.0\nt[1] = 2.0\ncopy(1, t[2:3], t[0:1])\ny[0] = t[2]",
            step(resize_dim, 0, 2, 0, fold=True),
            "do not overlap",
        ),
        (LINE, step(divide_dim, 0, 3), "multiple of 3"),
        (LINE + "copy(2, y[0:2], t[3:5])", step(divide_dim, 0, 4), "crosses no multiple"),
        ("t: f32[2, n]", step(mult_dim, 0, 1), "must be a literal"),
        (GRID + "copy(2, y[0:2], t[0:2, 1])", step(mult_dim, 0, 1), "evenly spaced"),
        ("t: f32[2, 2, 2]\ncopy2(t[0, :, :], m[0:2, 0:2])", step(mult_dim, 0, 2), "change places"),
        ("t: f32[2, 2]\ncopy2(t, m[0:2, 0:2])", step(rearrange_dim, [1, 0]), "change places"),
        (GRID + "unit(t[0, 0:2])", step(rearrange_dim, [1, 0]), "meets `assert"),
        (GRID + "by_stride(t[0, 0:2])", step(rearrange_dim, [1, 0]), "stride of `t`"),
        (GRID + "if stride(t, 0) == 4:\n y[0] = 0.0", step(resize_dim, 1, 5, 0), "stride of `t`"),
        ("t: f32[2, 1]\nby_stride(t[0:2, 0])", step(resize_dim, 1, 2, 0), "stride of `t`"),
        ("t: f32[2, 2]\nby_stride(t[0:2, 0])", step(unroll_buffer, 1), "stride of `t`"),
        (LINE, step(unroll_buffer, 0), "is not a constant"),
        ("t: f32[8]\ndense(8, t)", step(unroll_buffer, 0), "is to be unrolled"),
        ("t: f32[n]", step(unroll_buffer, 0), "must be a literal"),
        ("t: f32", step(unroll_buffer, 0), "is a scalar"),
    ],
)
def test_refusals(body, rewrite, message):
    refused(program(body), rewrite, message)


@pytest.mark.parametrize("rewrite", [step(expand_dim, 256, "k[2]"), step(resize_dim, 0, 2, "k[2]")])
def test_an_index_from_data_must_be_in_bounds(rewrite):
    refused(program("t: f32[2]", TABLE), rewrite, "stays within `k`")


@pytest.mark.parametrize(
    "rewrite",
    [
        step(resize_dim, 2, 1, 0),
        step(divide_dim, -1, 2),
        step(mult_dim, 1, 1),
        step(rearrange_dim, [0, 0]),
        step(unroll_buffer, 2),
    ],
)
def test_bad_dimensions(rewrite):
    refused(program(GRID), rewrite, "dimension|permutation", ValueError)


@pytest.mark.parametrize(
    ("rewrite", "hint"),
    [
        (step(expand_dim, 2, 1), "noop(t[1, 99], w[7], t[1, 0:8])"),
        (step(resize_dim, 0, 9, -1), "noop(t[99 - -1], w[7], t[0 - -1:8 - -1])"),
        (step(divide_dim, 0, 4), "noop(t[99 / 4, 99 % 4], t[(7 + 4) / 4, (7 + 4) % 4], t)"),
        (step(resize_dim, 0, 4, 0, fold=True), "noop(t[99 % 4], t[(7 + 4) % 4], t)"),
    ],
)
def test_hints_name_the_same_elements(rewrite, hint):
    assert lines(rewrite(program("t: f32[8]\nw = t[4:6]\nnoop(t[99], w[7], t)")))[-1] == hint


@pytest.mark.parametrize(
    ("operand", "rewrite"),
    [
        ("t[2:6]", step(divide_dim, 0, 4)),
        ("t[n]", step(unroll_buffer, 0)),
        ("t[3]", step(unroll_buffer, 0)),
    ],
)
def test_a_no_op_that_cannot_follow(operand, rewrite):
    body = "t: f32[8]\nt[0] = 0.0\nnoop({})"
    with pytest.warns(SchedcWarning, match="dropped the hint"):
        assert "noop" not in str(rewrite(program(body.format(operand))))
    with pytest.raises(SchedulingError, match="required no-op"):
        rewrite(program(body.format(f"{operand}, required=True")))


def test_forwarding():
    p = program("t: f32[2]\nt[1] = x[0]\ny[0] = t[1]")
    alloc, read = p.find("t: _"), p.find("t[_]")
    q = divide_dim(expand_dim(p, alloc, 3, 0), alloc, 1, 2)
    assert len(q.forward(alloc).shape()) == len(q.forward(read).idx()) == 3
    q = unroll_buffer(p, alloc, 0)
    assert q.forward(read).name() == "t_1"
    with pytest.raises(InvalidCursorError, match="unroll_buffer"):
        q.forward(alloc)
