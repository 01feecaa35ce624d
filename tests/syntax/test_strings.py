"""Patterns and expression strings."""

from __future__ import annotations

import pytest

from schedc import config, instr, proc, proc_from_source
from schedc.cursors.places import ExprPlace, expr_at
from schedc.errors import (
    FragmentSyntaxError,
    ParseFragmentError,
    SchedcTypeError,
    SchedcWarning,
    SchedulingError,
)
from schedc.ir.equivalence import same_exprs
from schedc.ir.paths import declarations_at, stmts_in
from schedc.ir.printing import expr_text, stmt_head
from schedc.ir.scalars import Scalar
from schedc.syntax import matching
from schedc.syntax.fragments import parse_assertion, parse_expression
from schedc.syntax.patterns import find_matches
from tests.support.user_externs import twice


@config
class Cfg:
    k: index


@proc
def use(v: [f32][4]):
    pass


@instr("hint();")
def hint(a: R):
    noop(a)


@proc
def sample(n: size, x: f32[8, 4], s: f32):
    t: f32[4, 2]
    w = x[0, 0:4]
    for i in seq(0, 4):
        noop(x[i + 9, 0], 3)
        s = -1.0
        hint(x[i, 1])
        x[i, 2] += twice(s) * 2
        use(x[i, 0:4])
        pass
    Cfg.k = 1
    if 2 < n < 9 and stride(x, 1) == 1:
        for i in par(1, 3):
            s = exp2(x[i, 3], approx=True)
    else:
        s = max(f32(bitcast(i32, s)), -inf)
        noop(required=True)


P = sample._ir
LOOP, PAR, IF = "for i in seq(0, 4)", "for i in par(1, 3)", stmt_head(P.body[4])
REDUCE, NOOP = "x[i, 2] += twice(s) * 2", "noop(x[i + 9, 0], 3)"
EXP2 = "exp2(x[i, 3], approx=True)"


def found(pattern, **options):
    """The text of each match; for several statements, their first and how many they are."""
    texts = []
    for place in find_matches(P, pattern, many=True, **options):
        if isinstance(place, ExprPlace):
            texts.append(expr_text(expr_at(P, place)))
        else:
            first, *rest = stmts_in(P, place.region)
            texts.append((stmt_head(first), 1 + len(rest)) if rest else stmt_head(first))
    return texts


MATCHES = {
    "for i in _: _": [LOOP, PAR],
    "for i in _:_ #1": [PAR],
    "for _ in _: _  # 1 ": [PAR],
    "for _ in seq(1, _): _": [PAR],
    "for i in _: s = -1": [LOOP],
    "for i in _: _; use(_); _": [LOOP],
    "\n   for i in _:  # outer\n       s = _\n       x += _\n": [LOOP],
    "if _: for i in _: _": [IF],
    "if 2 < n < 9 and _: _\nelse: s = max(_, _)": [IF],
    "t: _": ["t: f32[4, 2] @ DRAM"],
    "_: i8[4] @ AVX2": ["t: f32[4, 2] @ DRAM"],
    "w = _": ["w = x[0, 0:4]"],
    "x[_] += _ * 2.0": [REDUCE],
    "s[_] = _ #1": [f"s = {EXP2}"],
    "Cfg.k = _": ["Cfg.k = 1"],
    "use(1, 2)": ["use(x[i, 0:4])"],
    "pass": ["pass"],
    "noop(_)": [NOOP, "pass", "noop(required=True)"],
    "noop(x[_], _)": [NOOP],
    "noop(_, required=True)": ["noop(required=True)"],
    "s = _ ; x += _": [("s = -1.0", 3)],
    "t: _; _; Cfg.k = _": [("t: f32[4, 2] @ DRAM", 4)],
    "use(_); _": [("use(x[i, 0:4])", 2)],
    "_; w = _": [("t: f32[4, 2] @ DRAM", 2), "w = x[0, 0:4]"],
    "x": ["x[i, 3]"],
    "x[_]": ["x[0, 0:4]", "x[i, 0:4]", "x[i, 3]"],
    "x[i, 0:_]": ["x[i, 0:4]"],
    "x[i + 9, _]": ["x[i + 9, 0]"],
    "-1": ["-1.0"],
    "-inf": ["-inf"],
    "2": ["2", "2", "2"],
    "twice(_)": ["twice(s)"],
    "exp2(_)": [EXP2],
    "exp2(_, approx=True)": [EXP2],
    "f32(bitcast(i32, _))": ["f32(bitcast(i32, s))"],
    "stride(x, _)": ["stride(x, 1)"],
}


@pytest.mark.parametrize("pattern", MATCHES)
def test_matches(pattern):
    assert found(pattern) == MATCHES[pattern]


@pytest.mark.parametrize(
    "pattern",
    ["for j in _: _", "for i in _: pass", "for i in _: _ #2", "t: f32[3]", "x = _", "w[_] = _"]
    + ["2 * _", "pass; _", "exp2(_, approx=False)", "stride(x, 0)", "s = _; use(_)", "True"],
)
def test_no_match(pattern):
    with pytest.raises(SchedulingError):
        found(pattern)


@pytest.mark.parametrize(
    "pattern",
    ["", "_", "_; _", "_ #0", "for i", "x[", "x #1 + y", "x #-1", "1__0", "[n for n in x]", "x; y"]
    + ["for i in x: _", "exp2(_, fastmath=True)", "if _:\n    _\n  _"],
)
def test_malformed(pattern):
    with pytest.raises(FragmentSyntaxError):
        found(pattern)


def test_no_match_lists_the_nearest_candidate_first():
    with pytest.raises(SchedulingError, match=r"candidates are\s+for i in par\(1, 3\)"):
        found("for k in par(1, 3): _")


def test_a_search_within_a_place_includes_it():
    loop, product = find_matches(P, "for i in _: _")[0], find_matches(P, "_ * _")[0]
    assert found("for i in _: _", within=loop) == [LOOP]
    assert found("x[_]", within=loop) == ["x[i, 0:4]"]
    assert found("_ * _", within=product) == ["twice(s) * 2"]
    assert found("s", within=product) == ["s"]


def test_the_search_for_a_first_match_stops_there(monkeypatch):
    long = proc_from_source("def p(s: f32):\n" + " s = 1.0\n" * 100)._ir
    tried, statement = [], matching.Matcher.statement
    monkeypatch.setattr(matching.Matcher, "statement", lambda *a: tried.append(1) or statement(*a))
    assert find_matches(long, "s = _ #2")[0].path == (("body", 2),)
    assert len(tried) == 3


IN_LOOP = declarations_at(P, (("body", 2), ("body", 0)))


def fragment(text, **options):
    return parse_expression(text, IN_LOOP, **options)


def test_fragments_are_typed_by_their_use():
    assert fragment("n / 4 - 1").type is Scalar.INDEX
    assert fragment(2).type is Scalar.INT
    assert fragment("2", expect=Scalar.F32).type is Scalar.LITERAL
    assert same_exprs(fragment("twice(s) * 2"), P.body[2].body[3].rhs)
    assert same_exprs(fragment("x[i]", expect=use._ir.params[0]), P.body[2].body[4].args[0])
    for text, kind in [(0.5, Scalar.INDEX), ("s < 1", Scalar.BOOL), ("x[i]", Scalar.F32)]:
        with pytest.raises(SchedcTypeError):
            fragment(text, expect=kind)


def test_holes_are_filled_from_the_left_and_must_be_in_scope():
    i, n = fragment("i"), fragment("n")
    assert expr_text(fragment("0 <= _ < 2 * _", holes=[i, n])) == "0 <= i and i < 2 * n"
    for text, holes in [("_ + 1", []), ("_ + _", [i])]:
        with pytest.raises(ParseFragmentError):
            fragment(text, holes=holes)
    with pytest.warns(SchedcWarning, match="unused"):
        assert expr_text(fragment("_", holes=[i, n])) == "i"
    with pytest.raises(ParseFragmentError, match="outside the scope"):
        parse_expression("_", P.params, holes=[i])


def test_fragments_see_configs_but_no_other_python_value(monkeypatch):
    width, expected = 4, Cfg
    with pytest.raises(ParseFragmentError, match="`width` is not defined"):
        fragment("width")
    assert fragment("Cfg.k").config is expected
    monkeypatch.delitem(globals(), "Cfg")
    assert fragment("Cfg.k", proc=P).config is expected
    with pytest.raises(ParseFragmentError):
        fragment("Cfg.k")


def test_a_fragment_that_is_not_an_expression_is_a_syntax_error():
    for text in ("n +", "s = 1", ""):
        with pytest.raises(SyntaxError):
            fragment(text)


def test_assertions():
    text = "aligned(x, 64) and all(k < n for k in seq(0, 2))"
    assert expr_text(parse_assertion(text, P)) == text


@pytest.mark.parametrize(
    "pattern",
    [
        "for i in _: _; for j in _: x[_] = _",
        "for i in _: _; t = _; for j in seq(0, n): _",
        "for i in _: t: _; t = _; for j in _:\n x[i, j] = _",
    ],
)
def test_loops_nest_within_one_line_of_a_pattern(pattern):
    p = proc_from_source(
        "def f(n: size, x: f32[n, n]):\n"
        " for i in seq(0, n):\n  x[i, 0] = 0.0\n"
        " for i in seq(0, n):\n  t: f32\n  t = 1.0\n  for j in seq(0, n):\n   x[i, j] = t\n"
    )
    assert p.find(pattern) == p.body()[1]
