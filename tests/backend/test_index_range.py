"""Large literals give C that is right, a warning of where it is not, or a LimitError."""

from __future__ import annotations

import numpy as np
import pytest

from schedc import LimitError, SchedcWarning, config
from schedc.platforms.portable import prefetch
from schedc.stdlib.scheduling import *
from tests.support.comparison import define
from tests.support.sanitized import run_sanitized
from tests.support.snippets import snippet

pytestmark = pytest.mark.filterwarnings("error")

MOST = 2**63 - 1
COUNT = """
    def count(n: size, k: index, x: f32[n]):
        for i in seq(0, n):
            t: f32[2]
            t[1] = 1.0
            if 4 * (k + i) > 0:
                x[i] += t[1]
"""


@config
class Far:
    start: index


def count():
    return define(COUNT)


def passed_on(p):
    p = shift_loop(p, "i", 2**62)
    return rewrite_expr(p, p.find("if _: _").cond(), f"4 * (k + i) > 4 * {2**62 - 1} + 4")


OVERFLOWING = {
    "shifted": lambda p: shift_loop(p, "i", MOST),
    "shifted twice": lambda p: shift_loop(shift_loop(p, "i", MOST - 9), "i", 0),
    "divided": lambda p: divide_loop(p, "i", MOST, ["io", "ii"], tail="guard"),
    "fixed": lambda p: p.partial_eval(k=2**62),
    "fixed and folded": lambda p: simplify(p.partial_eval(k=MOST)),
    "scaled": lambda p: rewrite_expr(p, p.find_loop("i").hi(), f"n * {2**60} / {2**60}"),
    "distributed": passed_on,
    "widened": lambda p: resize_dim(p, "t", 0, 2**62, 0),
    "widened by parts": lambda p: expand_dim(
        expand_dim(expand_dim(p, "t", 2**21, 0), "t", 2**21, 0), "t", 2**21, 0
    ),
    "asserted": lambda p: p.add_assertion(f"n * {2**62} > 0"),
}
FITTING = {
    "shifted": lambda p: shift_loop(p, "i", 2**62),
    "divided": lambda p: divide_loop(p, "i", 2**62, ["io", "ii"], tail="cut"),
    "fixed": lambda p: p.add_assertion("k == 1").add_assertion(f"n <= {MOST} and k > {-MOST}"),
    "bounded": lambda p: shift_loop(p.add_assertion("n < 9"), "i", MOST - 9),
}


@pytest.mark.parametrize("case", OVERFLOWING)
def test_what_may_overflow_is_refused_at_emission(case):
    p = OVERFLOWING[case](count())
    for emit in p.c_code_str, p.compile:
        with pytest.raises(LimitError, match="64 bits|the limit is 2\\^48"):
            emit()


@pytest.mark.parametrize(
    "end",
    [f"n * {2**40} / {2**40}", "(n * 65536 + 1) * 65536 * 65536 / 65536 / 65536 / 65536"],
)
def test_what_only_large_inputs_overflow_is_emitted_with_a_warning(end):
    p = count().add_assertion("n >= 20")
    p, x = rewrite_expr(p, p.find_loop("i").hi(), end), np.zeros(20, np.float32)
    with pytest.warns(SchedcWarning, match="wrong for large inputs.*64 bits; it fails when n = "):
        run_sanitized([(p, [20, 1, x])], flags=["-O0"])
    assert x.tolist() == [1] * 20
    assert p.add_assertion("n < 1000").c_code_str()


def test_what_fits_is_right_under_the_sanitizers():
    calls = [(rewrite(count()), [5, 1, np.zeros(5, np.float32)]) for rewrite in FITTING.values()]
    run_sanitized(calls, flags=["-O0"])
    assert [args[2].tolist() for _, args in calls] == [[1] * 5] * len(calls)


def test_the_interpreter_has_no_such_limit():
    x = np.zeros(5, np.float32)
    shift_loop(count(), "i", MOST).interpret(5, 1, x)
    assert x.tolist() == [1] * 5


def test_the_refusal_shows_the_expression_and_an_example():
    with pytest.raises(LimitError, match=rf"(?s)`.*{MOST}.*` fits.*fails when n = "):
        shift_loop(count(), "i", MOST).c_code_str()


@pytest.mark.parametrize(
    "body",
    [f"count(n, {2**62}, x)", f"Far.start = {2**62}\nif Far.start * 2 > n:\n x[0] = 1.0"],
)
def test_a_large_value_is_followed_into_callees_and_config_fields(body):
    with pytest.raises(LimitError, match="64 bits"):
        snippet("n: size, x: f32[n]", body, count=count(), Far=Far).c_code_str()


@pytest.mark.parametrize(
    "signature, body",
    [
        (f"x: f32[{2**40}]", f"for i in seq(0, {2**40}):\n x[i] = 0.0"),
        (f"n: size, x: f32[n, {2**40}]", f"for i in seq(0, n):\n x[i, {2**40} - 1] = 0.0"),
        (f"n: size, x: f32[n * {2**40}]", f"for i in seq(0, n):\n x[{2**40} * i + 1] = 0.0"),
        ("n: size, x: f32[n + 1]", f"assert n >= {2**40}\nx[n] = x[2 * n - n - 1]"),
        ("n: size, x: f32[64]", "for i in seq(0, n):\n x[(i * 2654435761 + 1) % 64] = 0.0"),
        (
            "at: i64[1], x: f32[64]",
            "for i in seq(0, at[0]):\n x[(i + at[0]) * 99999989 % 64] = 0.0",
        ),
        ("n: size, x: f32[n]", f"for i in seq(0, n):\n prefetch(x[{2**62} * i + {MOST}], 3)"),
        ("n: size, x: f32[n]", f"if n < 4 and n * {2**61} > 0:\n x[0] = 0.0"),
        ("n: size, x: f32[n]", f"w = x[0:{MOST} + n]\nw[0] = 0.0"),
        ("n: size, x: i64[n]", f"t: i64[n, n, {2**30}]\nx[0] = x[0] * {MOST}"),
    ],
)
def test_sensible_programs_with_large_literals_are_emitted(signature, body):
    assert snippet(signature, body, prefetch=prefetch).c_code_str()


def test_asserts_that_force_an_argument_to_be_large_do_not_hide_an_overflow():
    p = count().add_assertion(f"k % {2**35} == 0 and k > 0").add_assertion(f"k * {2**29} > 0")
    with pytest.raises(LimitError, match="64 bits"):
        p.c_code_str()


def test_the_least_index_can_be_added_and_subtracted():
    tests = f"if n + {-(2**63)} < 0 and -n - {-(2**63)} > 0:\n x[0] = 1.0"
    x = np.zeros(1, np.float32)
    run_sanitized([(snippet("n: size, x: f32[1]", tests), [3, x])], flags=["-O0"])
    assert x[0] == 1
