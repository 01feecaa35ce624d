"""Each check of the primitives behind searches and scans refuses a loop that it must."""

import warnings

import pytest

from schedc import SchedcError
from schedc.stdlib.scheduling import *
from tests.support.snippets import snippet

SIGNATURE = "n: size, x: f32[n + 2], y: f32[n + 2], r: R[n + 2], q: i32[n + 2], s: f32, at: i64"
LOOP, PAR = "for i in seq(1, n + 1):", "for i in par(1, n + 1):"
NAMES = {"clear": snippet("t: f32", "t = 0.0")}

RECORD = ["if x[i] > s:", " s = x[i]", " at = i"]
FOUND = ["if x[i] < 0.0:", " at = i"]
HALVING = ["if s > 1.0:", " s = 0.5 * s"]


def within(head, *lines):
    return [head, *(f" {line}" for line in lines)]


def carry(p):
    return carry_in_scalar(p, p.find_all("_[_] = _")[-1])


def isolate(p):
    return isolate_update(p, p.find_all("s = _")[0])


def winner(p):
    return pick_winner(p, "i")


def screen(p, precision="i64"):
    return screen_trips(p, "i", "at = _", precision)


def stop(p):
    return stop_when_idle(p, "i", "if _: _")


def fold(p):
    return fold_branch(p, "if _: _")


CASES = [
    (carry, within(PAR, "x[i] = x[i - 1]"), "not a `seq` loop"),
    (carry, within(LOOP, "clear(s)", "x[i] = x[i - 1]"), "call|assign"),
    (carry, within(LOOP, "r[i] = r[i - 1]"), "precision"),
    (carry, within(LOOP, "x[i - 1] = s", "x[i] = x[i - 1]"), "nothing else"),
    (carry, within(LOOP, "x[q[i] & 1] = x[0]"), "computed from data"),
    (isolate, within(LOOP, "s = s + f32(r[i])"), "precision"),
    (isolate, within(LOOP, "s = s + x[i]", "y[i] = s", "s = 0.0"), "writes `s` too"),
    (isolate, within(LOOP, "s = s * x[i] + y[i]"), "does not combine"),
    (isolate, within(LOOP, "x[i] = s", "s = s + x[i]"), "can be computed before"),
    (winner, within(PAR, *RECORD), "not a `seq` loop"),
    (winner, within(LOOP, *RECORD, "clear(y[0])"), "call|assign"),
    (winner, within(LOOP, "if r[i] > r[0]:", " at = i"), "precision"),
    (winner, within(LOOP, *RECORD, " y[0] = y[0] + 1.0"), "only one trip"),
    (winner, ["t: f32", *within(LOOP, "if x[i] > 0.0 and t > s:", " s = t")], "has a value"),
    (winner, ["t: f32", *within(LOOP, "if y[i] > 0.0 and x[i] > t:", " t = x[i]")], "has a value"),
    (screen, within(PAR, *FOUND), "not a `seq` loop"),
    (screen, within(LOOP, *FOUND, "clear(x[i + 1])"), "call|assign"),
    (screen, within(LOOP, *FOUND, "x[i + 1] = x[i]"), "can be made before"),
    (screen, within(LOOP, "at = i"), "must be under an `if`"),
    (lambda p: screen(p, "ui8"), within(LOOP, *FOUND), "can count the trips"),
    (
        screen,
        ["t: f32[n + 2]", *within(LOOP, "if t[i] < 0.0:", " at = i", " break")],
        "has a value",
    ),
    (stop, within(PAR, *HALVING), "not a `seq` loop"),
    (stop, within(LOOP, *within("for j in par(0, 2):", *HALVING)), "not a `seq` loop"),
    (stop, within(LOOP, *HALVING, " clear(y[0])"), "call|assign"),
    (stop, within(LOOP, "if x[i] > 1.0:", " s = x[i]"), "depends on the trip"),
    (fold, within(LOOP, "if i > 1:", " q[i] = 0"), "data"),
    (fold, within(LOOP, "if x[i] > 1.0:", " y[i] = 0.0"), "integer"),
    (fold, within(PAR, "if x[i] > 1.0 and i == 1:", " q[0] = 0"), "parallel"),
    (
        lambda p: lift_conditional(p, "y[_] = _"),
        within(LOOP, "y[i] = r[i] if x[i] > 0.0 else r[0]"),
        "precision",
    ),
]


@pytest.mark.parametrize("rewrite, lines, reason", CASES, ids=[" ".join(c[1]) for c in CASES])
def test_it_is_refused(rewrite, lines, reason):
    with warnings.catch_warnings(action="ignore"):  # of the locals that are never set
        p = snippet(SIGNATURE, "\n".join(["assert n <= 1000", *lines]), **NAMES)
    with pytest.raises(SchedcError, match=reason):
        rewrite(p)
