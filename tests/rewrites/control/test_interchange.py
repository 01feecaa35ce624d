import pytest

from schedc import SchedcWarning
from schedc.stdlib.scheduling import *
from tests.support.bodies import accepted, body, check, procedure, refused
from tests.support.comparison import define

pytestmark = pytest.mark.filterwarnings("error")

NEST = "for i in seq(1, n + 1); > for j in seq(1, m + 1); >> "


def swap(p):
    return reorder_loops(p, "i j")


def lift(pattern):
    return lambda p: lift_scope(p, pattern)


def test_each_loop_follows_its_variable():
    p = procedure("for i in par(0, n); > for j in seq(0, m); >> a[i, j] += t")
    q = check(p, swap(p), "for j in seq(0, m); > for i in par(0, n); >> a[i, j] += t")
    assert [q.forward(p.find_loop(name)).name() for name in "ij"] == ["i", "j"]
    assert lift_scope(p, "j") == q


@pytest.mark.parametrize(
    "statements",
    [
        "a[i, j] = a[i - 1, j] + a[i, j - 1] - a[i - 1, j - 1]",
        "t += a[i, j]",
        "t = max(t, a[i, j])",
        "v: f32; >> v = a[i, j]; >> x[j] += v",
    ],
)
def test_safe_dependences(statements):
    accepted(NEST + statements, swap)


@pytest.mark.parametrize(
    "statements",
    [
        "a[i, j] = a[i - 1, j + 1]",
        "x[i + j] = a[i, j]",
        "w = a[i - 1, 0:m + 8]; >> a[i, j] = w[j + 1]",
        "x[at[0] + i] = x[at[1] + j]",
        "y[j] += Cfg.gain; >> Cfg.gain = 3.0",
    ],
)
def test_reversed_dependences(statements):
    refused(NEST + statements, swap, "can be swapped\n.*i = .*, then i = ")


def test_a_dependence_within_a_callee():
    step = define("def step(to: f32, source: f32):\n    to = source")
    refused(NEST + "step(a[i, j], a[i - 1, j + 1])", swap, "can be swapped", step=step)


def test_inner_bounds_must_be_able_to_move():
    refused("for i in seq(0, n); > for j in seq(0, i); >> t += 1.0", swap, "`i` uses `i`")
    refused("for i in seq(0, 2 - min(n, 2)); > for j in seq(0, at[n]); >> t += 1.0", swap, "within")
    refused("for i in seq(Cfg.n, Cfg.n + 1); > for j in seq(0, 2); >> Cfg.n = 1", swap, "keeps")
    accepted(
        "for i in seq(1, n); > for j in seq(2, n); >> x[j] += y[i]",
        swap,
        "for j in seq(2, max(2, n)); > for i in seq(1, n); >> x[j] += y[i]",
    )


def test_noops_between_the_headers_move_inside():
    accepted(
        "for i in seq(0, n); > noop(x[i]); > for j in seq(0, m); >> t += x[j];"
        "> noop(i, required=True)",
        swap,
        "for j in seq(0, m); > for i in seq(0, n); >> noop(x[i]); >> t += x[j];"
        ">> noop(i, required=True)",
    )


def test_a_hint_whose_operand_would_change_is_dropped():
    p = procedure("if n > 2; > noop(Cfg.n); > for i in seq(0, n); >> Cfg.n = 1")
    with pytest.warns(SchedcWarning, match="Cfg.n"):
        assert "noop" not in body(lift_scope(p, "i"))


def test_if_out_of_loop():
    p = procedure("for i in seq(0, n); > noop(x[i]); > if m > 2; >> x[i] += t; > else; >> t += 1.0")
    q = check(
        p,
        lift_scope(p, "if _: _"),
        "if m > 2; > for i in seq(0, n); >> noop(x[i]); >> x[i] += t;"
        "else; > for i in seq(0, n); >> noop(x[i]); >> t += 1.0",
    )
    assert q.forward(p.find("if _: _")) == q.body()[0]
    assert q.forward(p.find_loop("i")) == q.find_loop("i #0")
    assert q.forward(p.find("t += _")) == q.find("t += _")
    accepted("for i in seq(0, n); > if x[0] > 0.0; >> x[i + 1] = t", lift("if _: _"))


@pytest.mark.parametrize(
    "text, message",
    [
        ("for i in seq(0, n); > if i > 1; >> t = 1.0", "uses `i`"),
        ("for i in seq(0, n); > if x[0] > 0.0; >> x[i] = -1.0", "keeps its value"),
        ("for i in seq(0, n); > if Cfg.on; >> Cfg.on = False; >> t += 1.0", "keeps its value"),
        ("for i in seq(0, 2 - min(n, 2)); > if at[n] > 0; >> t = 1.0", "stays within"),
        ("for i in seq(0, n); > t = 0.0; > if m > 1; >> t = 1.0", "not the only statement"),
        ("if m > 1; > t = 1.0", "not inside"),
    ],
)
def test_if_out_of_loop_refuses(text, message):
    refused(text, lift("if _: _"), message)


@pytest.mark.parametrize("inner_else", ["", "; > else; >> t += 2.0"])
@pytest.mark.parametrize(
    "outer", ["if n > 2; {}", "if n > 2; {}; else; > {other}", "if n > 2; > {other}; else; {}"]
)
def test_if_out_of_if(outer, inner_else):
    inner = "> if m > 2; >> t += 1.0" + inner_else
    q = accepted(outer.format(inner, other="v: f32; > v = t; > x[0] += v"), lift("if m > 2: _"))
    assert body(q).startswith("if m > 2:\n    if n > 2:")


def test_a_guarded_read_stays_under_its_guard():
    refused("if n < 2; > if at[n] > 0; >> t = 1.0", lift("if _: _ #1"), "stays within")


def test_loop_out_of_if():
    accepted(
        "if n > 4; > for i in seq(4, n); >> x[i] += t; else; > noop(t)",
        lift("i"),
        "for i in seq(4, max(4, n)); > if n > 4; >> x[i] += t; > else; >> noop(t)",
    )
    accepted("if n > 2; > pass; else; > for i in seq(0, m); >> x[i] += t", lift("i"))
    refused("if n > 2; > for i in seq(0, n); >> t = 1.0; else; > t += 1.0", lift("i"), "other br")
    refused("if t > 0.0; > for i in seq(0, n); >> t += -9.0", lift("i"), "keeps its value")
    refused("if n < 2; > for i in seq(0, at[n]); >> t += 1.0", lift("i"), "stays within")
