"""Source outside the language gets the class that Exo raises, and the culprit is underlined."""

from __future__ import annotations

import pytest

from schedc import config, instr, proc, proc_from_source
from schedc.errors import LimitError, ParseError, SchedcTypeError, SchedcValueError
from tests.support.user_externs import twice


@config
class Cfg:
    k: index
    f: f32


@proc
def row(n: size, v: [f32][n], s: f32):
    pass


NAMES = {"Cfg": Cfg, "row": row, "twice": twice, "text": "f32"}
SIGNATURE = "n: size, x: f32[8, 4], s: f32, b: bool, idx: i32[4]"

# Each case is a statement, then the part of it that is underlined.
PARSE_ERRORS = [
    ("while b: pass", "while b: pass"),
    ("return s", "return s"),
    ("s = y", "y"),
    ("s = text", "text"),
    ("y[0] = 1.0", "y"),
    ("n = 1", "n"),
    ("t: size", "size"),
    ("t: float", "float"),
    ("t: f32[2] = 0.0", "0.0"),
    ("t: [f32][4]", "[f32][4]"),
    ("t: f32 @ text", "text"),
    ("x[0:2, 0] = 1.0", "x[0:2, 0]"),
    ("w = x[0:4:2]", "0:4:2"),
    ("s = x[0][0]", "x[0]"),
    ("for i in x: pass", "x"),
    ("for i in seq(n): pass", "seq(n)"),
    ("pass; assert n > 0", "assert n > 0"),
    ("assert n > 0, 'why'", "'why'"),
    ("assert b or aligned(x, 8)", "aligned(x, 8)"),
    ("assert all(k > 0 for k in seq(0, 2) if b)", "all(k > 0 for k in seq(0, 2) if b)"),
    ("Cfg.other = 1", "Cfg.other"),
    ("Cfg.f += 1.0", "Cfg.f"),
    ("twice(s)", "twice"),
    ("s = row(s)", "row"),
    ("row(4, x[0], s=s)", "s=s"),
    ("row(4, x[0], s, required=True)", "required=True"),
    ("noop(s, optional=True)", "optional=True"),
    ("s = exp2(s, fastmath=True)", "fastmath=True"),
    ("s = sqrt(s, approx=True)", "approx=True"),
    ("with exo: pass", "with exo: pass"),
]
TYPE_ERRORS = [
    ("s = 'é' ", "'é'"),
    ("s = x[0]", "x[0]"),
    ("s = x", "x"),
    ("s = x[0, 0, 0]", "x[0, 0, 0]"),
    ("x[s, 0] = 1.0", "s"),
    ("x[1.0, 0] = 1.0", "1.0"),
    ("t: f32[n * n]", "n * n"),
    ("assert n * n > 4", "n * n"),
    ("Cfg.k = n % -2", "n % -2"),
    ("x[n / 0, 0] = 1.0", "n / 0"),
    ("x[4 / n, 0] = 1.0", "4 / n"),
    ("x[9223372036854775808, 0] = 1.0", "9223372036854775808"),
    (f"s = {10**309}", f"{10**309}"),
    ("t: i32; x[t, 0] = 1.0", "x[t, 0]"),
    ("b = True", "b"),
    ("assert s > 0.0", "s"),
    ("assert stride(x, 0) > 1", "stride(x, 0)"),
    ("assert stride(x, 2) == 1", "2"),
    ("assert aligned(x, 48)", "48"),
    ("Cfg.k = 1.0", "1.0"),
    ("s = twice(s, s)", "twice(s, s)"),
    ("s = fma(s, s)", "fma(s, s)"),
    ("s = size(s)", "size"),
    ("s = exp(s, approx=1)", "approx=1"),
    ("row(4, x[0])", "row(4, x[0])"),
    ("row(4, x, s)", "x"),
    ("row(4, x[0], 1.0)", "1.0"),
]


def underlined(error):
    lines = str(error).splitlines()
    marks = next(line for line in lines if line.strip().startswith("^"))
    return lines[lines.index(marks) - 1][marks.index("^") : marks.rindex("^") + 1]


@pytest.mark.parametrize(
    "kind, statement, culprit",
    [(ParseError, *case) for case in PARSE_ERRORS]
    + [(SchedcTypeError, *case) for case in TYPE_ERRORS],
)
def test_statement(kind, statement, culprit):
    with pytest.raises(kind) as raised:
        proc_from_source(f"def p({SIGNATURE}):\n    {statement}", NAMES)
    assert underlined(raised.value) == culprit


@pytest.mark.parametrize(
    "header",
    ["(x)", "(n: size = 1)", "(*x: f32)", "(x: f32) -> f32", "(n: size @ DRAM)", "(n: size[3])"]
    + ["(x: f32[n], n: size)", "(x: [f32])", "(n: int)", "(x: f32, x: f32)", "(x: f32[0:2])"],
)
def test_signature(header):
    with pytest.raises(ParseError):
        proc_from_source(f"def p{header}: pass", {})


def test_hints_give_the_right_spelling():
    with pytest.raises(ParseError, match="approx=True"):
        proc_from_source("def p(s: f32): s = exp2(s, fastmath=True)")
    with pytest.raises(ParseError, match="did you mean `total`"):
        proc_from_source("def p(total: f32): total = totl")


def test_config_classes():
    with pytest.raises(ParseError, match="precision"):

        @config
        class Open:
            scale: R

    with pytest.raises(ParseError, match="name: type"):

        @config
        class Valued:
            scale = 1


@pytest.mark.parametrize("template", ["f({y});", "f({s_int});", "if (1) { f(); }", "f({});", "}"])
def test_a_template_names_only_arguments(template):
    with pytest.raises(SchedcValueError, match="double the braces"):

        @instr(template)
        def op(s: f32):
            s = 0.0


def test_decorators_check_what_they_are_given():
    for misuse in (lambda: proc("def p(): pass"), lambda: instr(print), lambda: config(print)):
        with pytest.raises(SchedcTypeError):
            misuse()


def nest(depth):
    ifs = "".join(f"    {'el' * bool(k)}if n == {k + 1}: s = 1.0\n" for k in range(depth))
    return f"def p(n: size, s: f32):\n{ifs}"


def chain(terms):
    return f"def p(s: f32): s = {' + '.join(['s'] * terms)}"


@pytest.mark.parametrize(
    "text",
    [
        nest(101),
        chain(257),
        chain(20_000),
        f"def p(s: f32): s = {'(' * 300}s{')' * 300}",
        f"def p(b: bool):\n if {' and '.join(['b'] * 300)}: pass",
        "def p(s: f32):\n with python:\n  for _ in range(99): s = ~{s + s}",
        "def p():\n with python:\n  while True:\n   with exo:\n" + "    pass\n" * 500,
    ],
    ids=["nesting", "depth", "python's depth", "brackets", "and", "doubling", "statements"],
)
def test_limits(text):
    with pytest.raises(LimitError):
        proc_from_source(text, {})


def test_what_is_at_a_limit_is_accepted():
    assert str(proc_from_source(nest(100))).count("if ") == 100
    assert str(proc_from_source(chain(256))).count("+") == 255
