import pytest

from schedc import LimitError, SchedcWarning
from schedc.stdlib.scheduling import *
from tests.support.bodies import accepted, body, check, procedure, refused

pytestmark = pytest.mark.filterwarnings("error")

SCAN = "for i in seq(1, n + 2); > x[i] += x[i - 1]"
SHRINKS = "Cfg.n = 3; for i in seq({}); > Cfg.n = 1; > x[i] += 1.0"


def test_cut():
    p = procedure(SCAN)
    q = check(
        p,
        cut_loop(p, "i", "n"),
        "for i in seq(1, n); > x[i] += x[i - 1]; for i in seq(n, n + 2); > x[i] += x[i - 1]",
    )
    assert q.forward(p.find_loop("i")) == q.find_loop("i #0")
    assert q.forward(p.find("x[_] += _")) == q.find("x[_] += _ #0")


def test_cut_a_loop_bounded_by_data():
    text = "for i in seq(at[0], at[1]); > x[i + 1] += x[i]"
    accepted(text, lambda p: cut_loop(p, "i", "(at[0] + at[1]) / 2"))
    refused(text, lambda p: cut_loop(p, "i", "2"), "<= 2 <=")


@pytest.mark.parametrize(
    "text, point, message",
    [
        (SCAN, "0", "1 <= 0 <= n"),
        (SCAN, "4", "fails when n = 1"),
        (SCAN, "max(1, min(at[5], 2))", "stays within"),
        (SHRINKS.format("0, Cfg.n"), "1", "keeps its value"),
        (SHRINKS.format("0, 5"), "Cfg.n", "keeps its value"),
    ],
)
def test_cut_refuses(text, point, message):
    refused(text, lambda p: cut_loop(p, "i", point), message)


def test_shift():
    accepted(
        "for i in seq(1, n); > noop(x[i]); > x[i] += t",
        lambda p: shift_loop(p, "i", "m"),
        "for i in seq(m, m + (n - 1)); > noop(x[i + (1 - m)]); > x[i + (1 - m)] += t",
    )
    accepted("for i in seq(at[0], at[1]); > x[i + 1] += x[i]", lambda p: shift_loop(p, "i", 0))


@pytest.mark.parametrize(
    "text, start, message",
    [
        (SCAN, "k", "is not negative"),
        (SCAN, "max(0, at[n])", "stays within"),
        (SHRINKS.format("Cfg.n, 5"), "0", "keeps its value"),
        (SHRINKS.format("0, 5"), "Cfg.n", "keeps its value"),
    ],
)
def test_shift_refuses(text, start, message):
    refused(text, lambda p: shift_loop(p, "i", start), message)


def test_unroll():
    p = procedure("for i in seq(3, 5); > v: f32; > v = x[i]; > noop(y[i]); > x[i + 1] = v")
    q = check(
        p,
        unroll_loop(p, "i"),
        "v: f32; v = x[3]; noop(y[3]); x[3 + 1] = v;"
        "v_1: f32; v_1 = x[4]; noop(y[4]); x[4 + 1] = v_1",
    )
    for cursor in p.find_loop("i"), p.find("v = _"):
        with pytest.raises(InvalidCursorError):
            q.forward(cursor)


def test_unroll_any_constant_count():
    def unroll(p):
        return unroll_loop(p, "i")

    accepted("for i in seq(n, n + 2); > x[i] += t", unroll, "x[n + 0] += t; x[n + 1] += t")
    accepted("for i in seq(2, 2); > x[i] += t", unroll, "pass")
    refused(SCAN, unroll, "not a constant")
    refused("for i in seq(Cfg.n, Cfg.n + 2); > Cfg.n = 0", unroll, "keeps its value")
    refused("for i in seq(0, 1000000000); > t += 1.0", unroll, "1,000,000,0", LimitError)


def test_add_loop():
    p = procedure("x[0] = t")
    q = check(p, add_loop(p, "x[_] = _", "i", "n"), "for i in seq(0, n); > x[0] = t")
    assert q.forward(p.body()[0]) == q.find("x[_] = _")
    accepted(
        "noop(t); t += 1.0",
        lambda p: add_loop(p, p.body(), "i", 3, guard=True),
        "for i in seq(0, 3); > if i == 0; >> noop(t); >> t += 1.0",
    )


def test_add_loop_refuses():
    def wrap(hi, **options):
        return lambda p: add_loop(p, p.body()[0], "i", hi, **options)

    refused("t += 1.0", wrap(2), "again changes nothing")
    refused("w = x[0:2]; w[0] = 1.0", wrap(2), "not in scope")
    refused("t = 1.0", wrap("n - 1", guard=True), "is positive")
    refused("t = 1.0", wrap("max(1, at[2])"), "stays within")
    refused("t = 1.0; t = 2.0", lambda p: add_loop(p, p.body(), "i", 2), "one", NotImplementedError)
    trusted = wrap(2, unsafe_disable_check=True)(procedure("t += 1.0"))
    check(procedure("t += 2.0"), trusted)


def test_add_loop_stops_at_the_nesting_limit():
    p = procedure("t = 1.0")
    with pytest.raises(LimitError):
        for _ in range(101):
            p = add_loop(p, p.body()[0], "i", 1, guard=True)


def remove(p):
    return remove_loop(p, "i")


def test_remove_loop():
    p = procedure("for i in seq(0, n); > t = 0.0; > for j in seq(0, m); >> t += x[j]")
    q = check(p, remove(p), "t = 0.0; for j in seq(0, m); > t += x[j]")
    assert q.forward(p.find_loop("j")) == q.body()[1]
    accepted("for i in seq(1, n); > t = 9.0", remove, "if n > 1; > t = 9.0")
    accepted("for i in seq(at[0], at[1]); > t = 9.0", remove, "if at[1] > at[0]; > t = 9.0")
    accepted("for i in seq(0, 1); > t += 9.0", remove, "t += 9.0")


@pytest.mark.parametrize(
    "statements, message",
    [
        ("x[i] = 1.0", "uses `i`"),
        ("t += 1.0", "again changes nothing"),
        ("w = x[0:2]; > y[0] = x[1]; > w[1] = 2.0", "again changes nothing"),
        ("t = Cfg.gain; > Cfg.gain = 3.0", "again changes nothing"),
        ("noop(i, required=True); > t = 1.0", "required no-op"),
    ],
)
def test_remove_loop_refuses(statements, message):
    refused(f"for i in seq(0, n); > {statements}", remove, message)


def test_remove_loop_drops_only_the_hints_that_use_its_variable():
    p = procedure("for i in seq(0, n); > noop(x[i]); > noop(x[0]); > t = 1.0")
    with pytest.warns(SchedcWarning, match=r"noop\(x\[i\]\)"):
        assert body(remove(p)) == "noop(x[0])\nt = 1.0"


def test_remove_loop_can_take_idempotence_on_trust():
    q = remove_loop(procedure("for i in seq(0, n); > t += 1.0"), "i", unsafe_disable_check=True)
    check(procedure("t += 1.0"), q)
