"""A refusal shows all that is in the way, and its counterexample is one."""

import re

import pytest

from schedc import SchedulingError
from schedc.stdlib.halide_scheduling_ops import tile
from schedc.stdlib.stdlib import *
from tests.support.snippets import snippet

SIGNATURE = "n: size, x: f32[n + 9], y: f32[n + 9], a: f32[n, n]"


def refusal(body, rewrite):
    with pytest.raises(SchedulingError) as caught:
        rewrite(snippet(SIGNATURE, body))
    return str(caught.value)


def labels(message):
    return sorted(re.findall(r"\^ (\w+ \w+)", message))


@pytest.mark.parametrize(
    ("body", "rewrite"),
    [
        (
            "for i in seq(0, n):\n x[i] = 1.0\nfor j in seq(0, n):\n y[j] = x[j + 1]",
            lambda p: fuse(p, "i", "j"),
        ),
        (
            "for i in seq(0, n):\n for j in seq(0, 1):\n  y[i] = x[i + j]\n  x[i + j + 1] = 1.0",
            lambda p: fission(p, p.find("y = _").after(), n_lifts=2),
        ),
        (
            "for i in seq(0, 8):\n y[1 + i - 1] = x[i + 0]\n x[i + 1] = 1.0",
            lambda p: lockstep(p, "i", 8),
        ),
    ],
    ids=["fuse", "fission", "lockstep"],
)
def test_both_accesses_are_underlined_when_the_check_is_of_a_draft(body, rewrite):
    assert labels(refusal(body, rewrite)) == ["reads x", "writes x"]


def test_a_straddling_access_is_shown_where_it_leaves_the_window():
    body = "for i in seq(0, n):\n y[i] = x[i]"
    message = refusal(body, lambda p: stage_mem(p, "for i in _: _", "x[0:4]", "copy"))
    assert int(re.search(r"reads x\[(\d+)\]", message)[1]) >= 4


def test_a_missing_nest_lists_those_that_there_are():
    body = "for i in seq(0, n):\n for j in seq(0, n):\n  a[i, j] = 0.0"
    assert refusal(body, lambda p: reorder_loops(p, "j i")).endswith("candidates are\n      i j")


@pytest.mark.parametrize(
    ("rewrite", "code"),
    [
        (lambda p: hoist_stmt(p, "y = _"), "y[i] = x[i]"),
        (lambda p: jam_stmt(p, "y = _"), "y[i] = x[i]"),
        (lambda p: unroll_and_jam(p, "i", 2), "for i in seq(0, n):"),
        (lambda p: bound_loop_by_if(p, "i"), "for i in seq(0, n):"),
        (lambda p: parallelize_reduction(p, "x += _", 2), "x[j] += 1.0"),
        (lambda p: tile(p, "i", "j", ["io", "ii"], ["jo", "ji"], 2, 2), "for j in seq(0, n):"),
    ],
)
def test_the_library_underlines_the_code_that_it_refuses(rewrite, code):
    body = "for i in seq(0, n):\n y[i] = x[i]\nfor j in seq(0, n):\n x[j] += 1.0"
    assert re.search(re.escape(code) + r"\n +\^", refusal(body, rewrite))
