import pytest

from schedc.stdlib.scheduling import *
from tests.support.bodies import accepted, body, check, procedure, refused

pytestmark = pytest.mark.filterwarnings("error")

LOOP = "for i in seq(1, n + 1); > "


def split(pattern, n_lifts=1, rewrite=fission):
    return lambda p: rewrite(p, p.find(pattern).after(), n_lifts)


def split_first(p):
    return fission(p, p.find_loop("i").body()[0].after())


def test_two_levels():
    p = procedure("for i in seq(0, n); > for j in par(0, 2); >> a[i, j] = t; >> y[j] += a[i, j]")
    q = check(
        p,
        split("a[_] = _", 2)(p),
        "for i in seq(0, n); > for j in par(0, 2); >> a[i, j] = t;"
        "for i in seq(0, n); > for j in par(0, 2); >> y[j] += a[i, j]",
    )
    assert q.forward(p.find_loop("j")) == q.find_loop("j #0")
    assert q.forward(p.find("y[_] += _")) == q.find("y[_] += _")


@pytest.mark.parametrize(
    "statements",
    [
        "x[i] += 1.0; > y[i] = x[i - 1]",
        "t += x[i]; > t += y[i]",
        "t = x[0]; > y[i] = t",
        "Cfg.gain = 3.0; > y[i] = Cfg.gain",
        "t += x[i]; > y[0] = t",
        "t = y[0]; > t += x[i]; > y[0] = t",
    ],
)
def test_safe(statements):
    accepted(LOOP + statements, split_first)


def test_a_settled_statement_among_others():
    accepted(LOOP + "Cfg.gain = 3.0; > x[i] += 1.0; > y[i] = Cfg.gain", split("x[_] += _"))


@pytest.mark.parametrize("position", range(5))
def test_a_write_anywhere_among_settled_statements_unsettles_one(position):
    def loop(extra):
        first = ["Cfg.gain = 3.0", "t = 2.0", "a[0, 0] = 4.0", "a[0, 1] = a[1, 1]"]
        first.insert(position, extra)
        return LOOP + "; > ".join(first) + "; > x[i] += 1.0; > y[i] = Cfg.gain + t + a[0, 1]"

    accepted(loop("a[1, 0] += 1.0"), split("x[_] += _"))
    refused(loop("a[1, 1] += 1.0"), split("x[_] += _"), "can be split")


@pytest.mark.parametrize(
    "statements",
    [
        "x[i] += 1.0; > y[i] = x[i + 1]",
        "t = x[i]; > y[i] = t",
        "t = 0.0; > t += x[i]",
        "t += 1.0; > y[i] = t",
        "t = x[0]; > x[0] += y[i]",
        "t += x[i]; > y[0] += t",
        "t += y[0]; > y[0] = t",
        "t += x[i]; > if t > 0.0; >> y[0] = t",
        "y[i] = Cfg.gain; > Cfg.gain = 3.0",
        "t = y[0]; > t += x[i]; > y[1] = t",
        "t = y[0]; > y[0] = t; > t += x[i]",
        "t = y[0]; > t += x[i]; > y[0] = t + 1.0",
        "t = y[0]; > t += x[i]; > if i > 1; >> y[0] = t",
        "t = y[0]; > t += x[i]; > y[0] = t; > y[0] += 1.0",
        "t = 2.0 * y[0]; > t += x[i]; > y[0] = t",
    ],
)
def test_unsafe(statements):
    refused(LOOP + statements, split_first, "can be split\n.*i = .*, then i = ")


def test_a_copy_that_rounds_is_not_a_reload():
    text = "h: f16; " + LOOP + "h = t; > y[i] = h; > h += 1.0; > t = h"
    refused(text, split_first, "can be split")


def test_the_checks_can_be_switched_off():
    p = procedure(LOOP + "t = x[i]; > y[i] = t")
    q = fission(p, p.find("t = _").after(), unsafe_disable_checks=True)
    check(procedure(LOOP + "t = x[n]; > y[i] = t"), q)


def test_a_header_that_the_first_half_changes():
    refused("Cfg.n = 3; for i in seq(0, Cfg.n); > Cfg.n = 1; > t += 1.0", split_first, "keeps")
    refused("if Cfg.on; > Cfg.on = False; > t = 1.0", split("Cfg.on = _"), "keeps its value")
    refused("if t > 0.0; > t = 0.0; else; > x[0] = t; > y[0] = t", split("x[_] = _"), "keeps")
    accepted("if t > 0.0; > x[0] = t; > t = 0.0", split("x[_] = _"))


def test_branches():
    text = "if n > 2; > x[0] = t; > x[1] = t; else; > y[0] = t; > y[1] = t"
    accepted(
        text,
        split("x[_] = _"),
        "if n > 2; > x[0] = t; if n > 2; > x[1] = t; else; > y[0] = t; > y[1] = t",
    )
    accepted(
        text,
        split("y[_] = _"),
        "if n > 2; > x[0] = t; > x[1] = t; else; > y[0] = t; if n > 2; > pass; else; > y[1] = t",
    )


def test_declarations():
    refused(LOOP + "v: f32; > v = t; > x[i] = v", split_first, "part `v` from its uses")
    refused(LOOP + "v: f32[2]; > w = v[0:2]; > w[0] = t", split("w = _"), "part `v` from")
    accepted(LOOP + "r = a[i, 0:4]; > w = r[1:3]; > w[0] = t; > y[i] = w[0]", split("w[_] = _"))


def test_a_hint_stays_with_the_buffer_that_it_names():
    accepted(
        LOOP + "v: f32; > v = t; > x[i] = v; > y[i] = t; > noop(v); > noop(y[i])",
        split("x[_] = _"),
        LOOP + "v: f32; > v = t; > x[i] = v; > noop(v); " + LOOP + "y[i] = t; > noop(y[i])",
    )


def test_bad_gaps():
    text = LOOP + "x[i] = t; > y[i] = t"
    refused(text, split("y[_] = _"), "between two statements", ValueError)
    refused(text, split("x[_] = _", 2), "only 1 deep")


def test_autofission_drops_the_loops_that_it_can():
    accepted(
        "for j in seq(1, m); > for i in seq(0, n); >> t = x[0]; >> a[i, j] = t",
        split("t = _", 5, autofission),
        "if m > 1; > t = x[0]; for j in seq(1, m); > for i in seq(0, n); >> a[i, j] = t",
    )
    refused(LOOP + "t = x[i]; > y[i] = t", split("t = _", 1, autofission), "can be split")


def test_autofission_hoists_the_load_and_store_of_a_tile():
    p = procedure("""
        tile: f32[2, 4]
        for q in seq(0, n):
            for i in seq(0, 2):
                for j in seq(0, 4):
                    tile[i, j] = a[i, j]
                    tile[i, j] += x[q + i] * y[q + j]
                    a[i, j] = tile[i, j]
    """)
    q = autofission(p, p.find("tile[_] = _").after(), n_lifts=3)
    q = check(p, autofission(q, q.find("a[_] = _").before(), n_lifts=3))
    assert [loop.name() for loop in q.body()[1:]] == ["i", "q", "i"]


def test_autofission_keeps_the_loop_of_a_noop():
    q = accepted(LOOP + "noop(x[i]); > y[i] = t", split("noop(_)", 1, autofission))
    assert body(q).count("for i") == 2
