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
def rows(n: size, unused: f32[3], x: f32[n, 8], y: f32[n, 8]):
    assert n > 1
    for i in seq(0, n):
        if i > 0:
            for j in seq(0, 6):
                noop(x[i + 4, j])
                y[i, j] = x[i, j] + x[i, j + 2] + y[i - 1, j]


def names(p):
    return [arg.name() for arg in p.args()]


def test_extract_subproc_has_exos_parameters_and_asserts():
    p, sub = extract_subproc(rows, "for j in _: _", "row")
    assert names(sub) == ["n", "x", "y", "i"]
    assert sub.asserts() == ["n > 1", "(i > 0) == True", "0 <= i", "i < n"]
    assert sub.find("noop(_)")
    assert_same(rows, p)


def test_extract_subproc_can_pass_just_the_touched_windows():
    p, sub = extract_subproc(rows, "for j in _: _", "row", windows=True)
    assert "x[i, 0:8], y[i, 0:6], y[i - 1, 0:6])" in " ".join(str(p).split())
    assert "i" not in names(sub)
    assert_same(rows, p)


def test_without_asserts_only_the_needed_ones_stay():
    with pytest.warns(SchedcWarning, match="unsafe without"):
        p, sub = extract_subproc(rows, "for j in _: _", "row", include_asserts=False)
    assert sub.asserts() == ["(i > 0) == True", "i < n"]
    assert_same(rows, p)


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize(
    ("signature", "body"),
    [
        ("m: f32[3, 4]", "w = m[2, :]\nfor j in seq(0, 4):\n w[j] += m[2, 0]"),
        (
            "n: size, m: size, x: f32[m]",
            "assert n <= m\nfor i in seq(0, n):\n for j in seq(0, 2):\n  x[i] += 1.0",
        ),
        ("x: f32[4]", "Cfg.k = 2\nfor j in seq(0, 2):\n x[Cfg.k + j] = 0.0"),
        ("x: f32[4]", "if x[0] < 50.0:\n for j in seq(0, 4):\n  x[j] = 0.0"),
        ("x: f32[8]", "for i in seq(0, 4):\n w = x[0:i]\n for j in seq(0, i):\n  w[j] += 1.0"),
        ("x: f32[8], s: f32", "t: f32[8]\nfor j in seq(0, 8):\n t[7 - j] = x[j / 2] * s\ns = t[3]"),
        (
            "r: size, idx: i32[4], x: f32[r], y: f32[4]",
            "assert all(0 <= idx[k] < r for k in seq(0, 4))\n"
            "for j in seq(0, 4):\n y[j] = x[idx[j]]",
        ),
    ],
)
def test_extraction_finds_the_facts_that_the_block_relies_on(signature, body, windows):
    p = snippet(signature, body, Cfg=Cfg)
    assert_same(p, extract_subproc(p, "for j in _: _", "part", windows=windows)[0])


def test_extraction_cannot_take_an_allocation_from_its_later_uses():
    p = snippet("x: f32[1]", "t: f32\nt = 1.0\nx[0] = t")
    with pytest.raises(SchedulingError, match="not in scope"):
        extract_subproc(p, p.body()[:2], "part")


def products(*operands, size=4):
    nest = f"for i in seq(0, {size}):\n for k in seq(0, {size}):\n  for j in seq(0, {size}):\n"
    body = "\n".join(f"{nest}   {c}i, j] += {a}i, k] * {b}k, j]" for c, a, b in operands)
    return snippet("A: f32[4, 4], B: f32[4, 4], T: f32[3, 4, 4]", f"assert aligned(T, 64)\n{body}")


def test_outline_shares_one_function_between_blocks():
    p = products(("T[0, ", "A[", "A["), ("T[1, ", "T[0, ", "B["), ("T[2, ", "B[", "T[1, "))
    q, sub = outline(p, "for i in _: _", "product")
    assert [call.subproc() for call in q.body()] == [sub] * 3
    assert len(sub.args()) == 3
    assert sum("aligned" in assertion for assertion in sub.asserts()) == 1
    assert "noinline" in q.c_code_str()
    check_equivalent(p, q)


def test_outline_refuses_blocks_whose_operands_overlap_or_that_differ():
    with pytest.raises(SchedulingError):
        outline(products(("T[0, ", "A[", "B["), ("A[", "A[", "B[")), "for i in _: _", "product")
    p = snippet("x: f32[4]", "for i in seq(0, 4):\n x[i] += 1\nfor i in seq(0, 4):\n x[i] += 2")
    with pytest.raises(SchedulingError, match="first differ"):
        outline(p, "for i in _: _", "add")
    with pytest.raises(ValueError, match="overlap"):
        outline(p, [p.body(), p.body()[1]], "add")


def test_outline_knows_the_arguments_of_a_single_block():
    p = snippet(
        "n: size, x: f32[64]",
        "for o in seq(0, (n + 63) / 64):\n"
        " for i in seq(0, (min(64, n - 64 * o) + 7) / 8):\n"
        "  x[i] += 1.0",
    )
    q, _ = outline(p, "for i in _: _", "part")
    check_equivalent(p, q)
