"""Random programs print and parse back, and damaged ones raise nothing but a SchedcError."""

from __future__ import annotations

import random
import re
from contextlib import suppress

import pytest

from schedc import SchedcError, proc_from_source
from schedc.cursors.places import ExprPlace, StmtPlace, walk_routes
from schedc.ir.config import Config
from schedc.ir.equivalence import same_exprs, same_procs
from schedc.ir.nodes import Assign, Interval, Reduce
from schedc.ir.paths import declarations_at, walk_paths
from schedc.ir.printing import expr_text, proc_text
from schedc.ir.scalars import Scalar
from schedc.syntax.fragments import parse_expression
from schedc.syntax.patterns import find_matches
from schedc.syntax.procedures import parse_source
from tests.support.user_externs import twice

NAMES = {
    "Cfg": Config("Cfg", [("k", Scalar.INDEX), ("f", Scalar.F32)], True),
    "callee": proc_from_source("def callee(k: index, v: [f32][2], s: f32): pass"),
    "twice": twice,
    "K": -3,
}
# Each word in capitals, but K, stands for one of its forms. The first ones end the recursion.
FORMS = {
    "INDEX": ["n", "2", "i", "K", "Cfg.k", "idx[INDEX]", "(INDEX + INDEX)", "(INDEX - INDEX)"]
    + ["(-INDEX)", "(2 * 3) * INDEX", "(INDEX / 4)", "(INDEX % (1 + 2))", "min(INDEX, INDEX)"],
    "DATA": ["s", "1", "-0.0", "1e-30", "inf", "Cfg.f", "x[INDEX, INDEX]", "(DATA + DATA)", "K"]
    + ["(DATA / DATA)", "(DATA - DATA)", "(-DATA)", "f16(DATA)", "(bitcast(i32, DATA) >> 1)"]
    + ["exp(DATA, approx=True)", "fma(DATA, DATA, DATA)", "twice(DATA)"]
    + ["(DATA if TEST else DATA)", "(DATA // DATA)", "f32(n // 2)", "x[idx[INDEX] & 3, 0]"],
    "TEST": ["b", "True", "i < n", "0 <= INDEX < n", "s > DATA", "(TEST and TEST)"]
    + ["(TEST or TEST)", "((TEST) == False)", "stride(x, 0) == 1", "(not TEST)", "s != DATA"],
    "LINE": ["pass", "t: f32", "t: R[INDEX, 2] @ DRAM", "s = DATA", "x[INDEX, 0] += DATA"]
    + ["Cfg.k = INDEX", "callee(INDEX, x[INDEX, :], s)", "noop(x[INDEX], TEST, seq(0, INDEX))"],
}
NOISE = "_ ( ) [ ] { } ~ , : ; = * - . # #1 @ \n \t if for in not n x s i 0 1.5 '' é f32 size seq"
NOISE += " stride noop all aligned Cfg callee twice None lambda ... 99999999999999999999 \0"
SIGNATURE = "n: size, i: index, b: bool, s: f32, x: [f32][n, 4], idx: i32[n]"


def expand(rng, kind, depth=3):
    form = rng.choice(FORMS[kind] if depth else FORMS[kind][:3])
    return re.sub("|".join(FORMS), lambda word: expand(rng, word[0], depth - 1), form)


def block(rng, depth):
    for _ in range(rng.randint(1, 3)):
        if depth < 3 and rng.random() < 0.4:
            loop = f"for i in seq(0, {expand(rng, 'INDEX')}):"
            for head in rng.choice([[loop], [f"if {expand(rng, 'TEST')}:", "else:"]]):
                yield " " * depth + head
                yield from block(rng, depth + 1)
        else:
            yield " " * depth + expand(rng, "LINE")


def program(rng):
    head = [f"def p({SIGNATURE}):", " assert all(idx[k] < n for k in seq(0, n))", " w = x[1:]"]
    return "\n".join([*head, *block(rng, 1)])


def damaged(rng, text):
    tokens = re.findall(r"\w+|\s+|.", text)
    for _ in range(rng.randint(1, 2)):
        at = rng.choice([k for k, token in enumerate(tokens) if token.strip()] or [0])
        tokens[at] = rng.choice([rng.choice(NOISE.split(" ")), rng.choice(tokens), ""])
    return "".join(tokens)


def test_printed_procedures_parse_back():
    rng = random.Random(1)
    for _ in range(200):
        p = parse_source(program(rng), NAMES)
        assert same_procs(parse_source(proc_text(p), NAMES), p), proc_text(p)


def test_a_printed_expression_is_a_fragment_and_a_pattern_for_itself():
    rng = random.Random(2)
    for _ in range(40):
        p = parse_source(program(rng), NAMES)
        for path, s in walk_paths(p):
            if isinstance(s, Assign | Reduce):
                place = declarations_at(p, path)
                again = parse_expression(expr_text(s.rhs), place, expect=Scalar.R, proc=p)
                assert same_exprs(again, s.rhs)
                for route, e in list(walk_routes(s))[1:]:
                    matches = find_matches(p, expr_text(e), within=StmtPlace(path), many=True)
                    assert isinstance(e, Interval) or ExprPlace(StmtPlace(path), route) in matches


def outcomes(attempt, count):
    """How many attempts succeeded. Each failure is a SchedcError that can be shown."""
    succeeded = 0
    for _ in range(count):
        try:
            attempt()
            succeeded += 1
        except SchedcError as error:
            assert str(error)
    return succeeded


def test_damaged_procedures():
    rng = random.Random(3)
    assert 20 < outcomes(lambda: parse_source(damaged(rng, program(rng)), NAMES), 2000) < 1000


@pytest.mark.filterwarnings("ignore::SyntaxWarning")  # Python's own, for such as `1or`
def test_damaged_patterns_and_fragments():
    rng = random.Random(4)
    p = parse_source(program(rng), NAMES)

    def attempt():
        lines = "\n".join(block(rng, 2))
        text = damaged(rng, rng.choice([lines, expand(rng, rng.choice(list(FORMS)), 2)]))
        with suppress(SchedcError):
            find_matches(p, text, many=True)
        parse_expression(text, p.params, proc=p, expect=rng.choice([None, *Scalar, *p.params]))

    assert 10 < outcomes(attempt, 2000) < 1000
