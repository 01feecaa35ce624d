import pytest

from schedc.stdlib.scheduling import *
from tests.support.bodies import accepted, check, procedure, refused

pytestmark = pytest.mark.filterwarnings("error")

NEST = "for i in seq(0, n); > for j in seq(0, 2); >> "


def ends(rewrite):
    """Applies it to the first loop or if, and the last statement."""

    def apply(p):
        first = next(s for s in p.body() if isinstance(s, ForCursor | IfCursor))
        return rewrite(p, first, p.body()[-1])

    return apply


def two(first, second, one="0, n", other="0, n"):
    return f"for i in seq({one}); > {first}; for j in seq({other}); > {second}"


def test_fuse_loops():
    p = procedure(two("x[i + 1] += t", "y[j] = x[j]"))
    q = check(p, fuse(p, "i", "j"), "for i in seq(0, n); > x[i + 1] += t; > y[i] = x[i]")
    assert q.forward(p.find_loop("i")) == q.body()[0]
    assert q.forward(p.find("y[_] = _")) == q.find("y[_] = _")
    accepted(two("t = x[0]", "y[j] = t", other="1 - 1, n + 0"), ends(fuse))


def test_noops_between_go_where_they_mean_the_same():
    accepted(
        "for i in seq(0, n); > Cfg.n = 1; noop(x[0], required=True); noop(Cfg.n);"
        "for j in par(0, n); > y[j] = t",
        lambda p: fuse(p, "i", "j"),
        "noop(x[0], required=True); for i in seq(0, n); > Cfg.n = 1; > y[i] = t; noop(Cfg.n)",
    )


@pytest.mark.parametrize(
    "text, message",
    [
        (two("x[i] += t", "y[j] = x[j + 1]"), "can be fused\n.*then"),
        (two("t += x[i]", "y[j] = t"), "can be fused"),
        (two("x[i] = t", "y[j] = t", other="1, n"), "`0` and `1` are equal"),
        (two("x[i] = t", "y[j] = t", other="0, m"), "`n` and `m` are equal"),
        ("Cfg.n = 2; " + two("Cfg.n = 1", "t += 1.0", "0, Cfg.n", "0, Cfg.n"), "keeps its"),
        ("for i in seq(0, n); > t = 1.0; t = 2.0; for j in seq(0, n); > y[j] = t", "directly"),
        ("if n > 1; > t = 1.0; if n > 2; > t = 2.0", "are equal; it fails when n = 2"),
        ("if x[0] > 0.0; > t = 1.0; if x[1] > 0.0; > t = 2.0", "are equal"),
        ("if t > 0.0; > t = 0.0; if t > 0.0; > x[0] = 2.0", "keeps its value"),
    ],
)
def test_fuse_refuses(text, message):
    refused(text, ends(fuse), message)


def test_fuse_takes_two_of_a_kind_in_order():
    refused("for i in seq(0, n); > t = 1.0; if n > 2; > t = 2.0", ends(fuse), "two", ValueError)
    refused(two("x[i] = t", "y[j] = t"), lambda p: fuse(p, "j", "i"), "directly after")
    refused(two("x[i] = t", "y[j] = t"), lambda p: fuse(p, "i", "i"), "directly after")


def test_fuse_ifs():
    accepted(
        "if n > 2; > t += 1.0; else; > t += 2.0; if 3 <= n; > x[0] = t; else; > y[0] = t",
        ends(fuse),
        "if n > 2; > t += 1.0; > x[0] = t; else; > t += 2.0; > y[0] = t",
    )
    accepted("if t > 0.0; > x[0] = t; if t > 0.0; > t = 0.0", ends(fuse))


def test_join_undoes_cut():
    p = procedure("for i in seq(1, n + 2); > v: f32; > noop(v, i); > v = x[i - 1]; > x[i] += v")
    cut = cut_loop(p, "i", "n")
    q = check(p, join_loops(cut, "i", "i #1"))
    assert q == p
    assert q.forward(p.find_loop("i")) == q.body()[0]


def test_join_keeps_the_hints_of_both():
    accepted(
        "for i in seq(0, 2); > noop(x[i]); > if i < m; >> x[i] += t; noop(t);"
        "for j in seq(2, 5); > if j < m; >> x[j] += t; >> noop(y[j])",
        ends(join_loops),
        "noop(t); for i in seq(0, 5); > noop(x[i]); > if i < m; >> x[i] += t; >> noop(y[i])",
    )


@pytest.mark.parametrize(
    "text, message",
    [
        (two("x[i] = t", "x[j] = t; > y[j] = t", "0, 2", "2, 4"), "different bodies"),
        (two("x[i] = t", "y[j] = t", "0, 2", "2, 4"), "different bodies"),
        (two("x[i] = t", "x[j] = t; > noop(required=True)", "0, 2", "2, 4"), "different bodies"),
        (two("x[i] = t", "x[j] = t", "0, 2", "3, 4"), "are equal"),
        (two("x[i] += t", "x[j] += t", "0, at[0]", "at[0], at[1]"), "ends before it starts"),
        ("Cfg.n = 2; " + two("Cfg.n = 4", "Cfg.n = 4", "0, 1", "1, Cfg.n"), "keeps its value"),
    ],
)
def test_join_refuses(text, message):
    refused(text, ends(join_loops), message)


def test_the_dependence_check_can_be_switched_off():
    q = fuse(procedure(two("t = x[i]", "y[j] = t")), "i", "j", unsafe_disable_check=True)
    check(procedure("for i in seq(0, n); > t = x[i]; > y[i] = t"), q)


@pytest.mark.parametrize(
    ("source", "rewrite", "mode"),
    [
        (two("x[i] = t", "y[j] = x[j]"), lambda p: fuse(p, "i", "j"), "par"),
        (two("x[i] = t", "y[0] += x[j]"), lambda p: fuse(p, "i", "j"), "seq"),
        (two("x[i] = t", "x[j] = t", "0, 2", "2, 4"), lambda p: join_loops(p, "i", "j"), "par"),
        (two("t += x[i]", "t += x[j]", "0, 1", "1, 4"), lambda p: join_loops(p, "i", "j"), "seq"),
        (NEST + "a[i, j] = t", lambda p: mult_loops(p, "i j", "k"), "par"),
        (NEST + "y[i] += a[i, j]", lambda p: mult_loops(p, "i j", "k"), "seq"),
    ],
)
def test_a_parallel_loop_that_takes_in_another_stays_so_unless_it_would_race(source, rewrite, mode):
    q = accepted(source, lambda p: rewrite(parallelize_loop(p, "i")))
    assert f" in {mode}(" in q.body()[0].heading()
    q.c_code_str()
