import pytest

from schedc.stdlib.scheduling import *
from tests.support.bodies import accepted, body, procedure, refused

pytestmark = pytest.mark.filterwarnings("error")

COPY = "for i in seq(0, n + 5); > y[i] = x[i]"
TAILS = ["guard", "cut", "cut_and_guard"]


def divide(**options):
    return lambda p: divide_loop(p, "i", 4, ["o", "j"], **options)


def recompute(tiles, stride=4):
    return lambda p: divide_with_recompute(p, "i", tiles, stride, ["o", "j"])


def flatten(p):
    return mult_loops(p, "i j", "q")


def test_guard():
    accepted(
        "for i in seq(0, n); > x[i] += 1.0",
        divide(),
        "for o in seq(0, (n + 3) / 4); > for j in seq(0, 4); >> if 4 * o + j < n;"
        ">>> x[4 * o + j] += 1.0",
    )


def test_cut_and_guard():
    accepted(
        "for i in seq(0, n); > x[i] += 1.0",
        divide(tail="cut_and_guard"),
        "for o in seq(0, n / 4); > for j in seq(0, 4); >> x[4 * o + j] += 1.0;"
        "if n % 4 > 0; > for j in seq(0, n % 4); >> x[j + n / 4 * 4] += 1.0",
    )


def test_perfect_folds_a_literal():
    accepted(
        "for i in seq(0, 8); > x[i] += 1.0",
        divide(perfect=True),
        "for o in seq(0, 2); > for j in seq(0, 4); >> x[4 * o + j] += 1.0",
    )


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("bounds", ["0, n", "m, m + n", "3, 10", "at[0], at[1]", "at[0], n"])
def test_any_range_with_locals(bounds, tail):
    text = f"for i in seq({bounds}); > v: f32; > w = x[i:i + 2]; > v = w[0]; > w[1] += v"
    accepted(text, divide(tail=tail))


def test_perfect_must_be_proved():
    refused("for i in seq(0, 2 * n); > t += 1.0", divide(perfect=True), "4 divides.*n = ")
    refused("for i in seq(1, 8); > t += 1.0", divide(perfect=True), "4 divides")


@pytest.mark.parametrize("tail", TAILS)
def test_a_bound_that_the_body_changes(tail):
    text = "Cfg.n = 6; for i in seq(0, Cfg.n); > Cfg.n = 1; > t += 1.0"
    refused(text, divide(tail=tail), "`Cfg.n` keeps its value")


def test_a_perfect_division_reads_its_bound_once():
    accepted("Cfg.n = 8; for i in seq(0, Cfg.n); > Cfg.n = 1; > t += 1.0", divide(perfect=True))


def test_divide_forwards_to_the_main_copy_and_carries_hints():
    p = procedure("for i in seq(0, n); > noop(x[i + 99]); > x[i] = 1.0")
    q = divide(tail="cut")(p)
    assert q.forward(p.find_loop("i")) == q.find_loop("o")
    assert q.forward(p.find("x[_] = _")) == q.find("x[_] = _ #0")
    assert "noop(x[4 * o + j + 99])" in body(q) and "noop(x[j + n / 4 * 4 + 99])" in body(q)


@pytest.mark.parametrize(
    "mode, modes",
    [
        (parallelize_loop, ["par", "par", "par"]),
        (hardware_loop, ["hwloop", "seq", "hwloop"]),
        (lambda p, loop: bind_loop(p, loop, "block"), ["blocks", "seq", "blocks"]),
        (lambda p, loop: bind_loop(p, loop, "thread"), ["threads", "seq", "threads"]),
    ],
)
def test_modes(mode, modes):
    q = accepted(COPY, lambda p: divide(tail="cut")(mode(p, "i")))
    headers = [line.split()[3] for line in body(q).splitlines() if "for " in line]
    assert [header.partition("(")[0] for header in headers] == modes


def test_an_unknown_gpu_level():
    refused(COPY, lambda p: bind_loop(p, "i", "warp"), "'block', 'thread'", ValueError)


def test_recompute():
    accepted(
        COPY,
        recompute("(n + 5) / 4"),
        "for o in seq(0, (n + 5) / 4); > for j in seq(0, 4 + (n + 5 - (n + 5 - (n + 5) % 4)));"
        ">> y[o * 4 + j] = x[o * 4 + j]",
    )


def test_recompute_from_any_start():
    accepted("for i in seq(2, 12); > v: f32; > v = x[i]; > y[i] = v", recompute(2, 3))


def test_tiles_that_do_not_overlap_may_hold_anything():
    accepted("for i in seq(0, 8); > x[i + 1] += x[i]", recompute(2))


@pytest.mark.parametrize(
    "text, tiles, message",
    [
        ("for i in seq(0, 10); > x[i] += 1.0", 2, "again changes nothing"),
        ("for i in seq(0, 10); > x[i] = x[i + 1]", 2, "again changes nothing"),
        ("for i in seq(0, n); > y[i] = x[i]", "n / 4", "there is a tile"),
        ("for i in seq(0, 7); > y[i] = x[i]", 2, "is at most"),
        ("for i in seq(0, 8); > y[i] = x[i]", "min(1, max(1, at[2]))", "stays within"),
        ("Cfg.n = 8; for i in seq(0, Cfg.n); > Cfg.n = 4; > y[i] = 1.0", 2, "keeps its value"),
    ],
)
def test_recompute_refuses(text, tiles, message):
    refused(text, recompute(tiles), message)


def test_mult_loops():
    p = procedure("for i in seq(0, n); > for j in seq(0, 4); >> a[i, j] += 1.0")
    accepted(body(p), flatten, "for q in seq(0, n * 4); > a[q / 4, q % 4] += 1.0")
    q = flatten(p)
    assert q.forward(p.find_loop("i")) == q.find_loop("q")
    with pytest.raises(InvalidCursorError):
        q.forward(p.find_loop("j"))


@pytest.mark.parametrize("outer", ["2, n + 2", "at[0], at[1]"])
@pytest.mark.parametrize("inner", ["1, 4", "i, i + 3"])
def test_mult_loops_from_any_start(outer, inner):
    accepted(f"for i in seq({outer}); > for j in seq({inner}); >> x[j + 1] += x[i]", flatten)


def test_mult_loops_carries_hints_inside():
    accepted(
        "for i in par(0, n); > noop(x[i]); > for j in seq(0, 4); >> t += x[j]; > noop(y[i])",
        flatten,
        "for q in seq(0, n * 4); > noop(x[q / 4]); > t += x[q % 4]; > noop(y[q / 4])",
    )


@pytest.mark.parametrize(
    "text, message",
    [
        ("for i in seq(0, n); > for j in seq(0, m); >> t += 1.0", "constant, positive"),
        ("for i in seq(0, n); > for j in seq(2, 2); >> t += 1.0", "constant, positive"),
        ("for i in seq(Cfg.n, Cfg.n + 2); > for j in seq(0, 2); >> Cfg.n = 0", "keeps its"),
        ("for i in seq(0, 2); > for j in seq(Cfg.n, Cfg.n + 2); >> Cfg.n = 0", "keeps its"),
    ],
)
def test_mult_loops_refuses(text, message):
    refused(text, flatten, message)
