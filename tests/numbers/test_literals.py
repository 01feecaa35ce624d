"""No literal is truncated or wrapped to fit an integer, before or after a rewrite."""

import numpy as np
import pytest

from schedc import Extern, SchedcError, SchedcTypeError
from schedc.libs.externs import expf, select, sigmoid
from schedc.platforms import get
from schedc.stdlib.scheduling import (
    bind_expr,
    flatten_branch,
    inline,
    merge_writes,
    replace,
    set_precision,
    simplify,
    vectorize,
)
from tests.support.comparison import assert_same
from tests.support.numbers import DTYPES
from tests.support.snippets import snippet


def wrapped(value, kind):
    info = np.iinfo(DTYPES[kind])
    return (value - info.min) % 2**info.bits + info.min


def samples(kind):
    info = np.iinfo(DTYPES[kind])
    return [info.min, info.min + 1, 0, 1, 7, 100, 101, info.max - 1, info.max]


def marks(test):
    return f"if {test}:\n    y[i] = 1"


# The type of x, that of y, a statement, and what it leaves in a y of 0, from Python's own numbers.
CASES = [
    ("ui8", "f32", "y[i] = 0.299 * x[i]", lambda x: 0.299 * x),
    ("ui8", "ui8", "y[i] = 0.25 * x[i] + 0.5 * x[i] + 0.5", lambda x: int(0.75 * x + 0.5)),
    ("i16", "f64", "y[i] = x[i] / 255.0", lambda x: x / 255),
    ("i16", "f64", "y[i] = x[i] / 2.0 + 1 / 2", lambda x: x / 2 + 0.5),
    ("ui8", "ui8", "y[i] = x[i] / 3.0 * 3.0", lambda x: x // 3 * 3),
    ("ui8", "f32", "y[i] = x[i] / 3", lambda x: x // 3),
    ("ui8", "f32", "y[i] = ui8(x[i] / 3.0 * 3.0)", lambda x: x // 3 * 3),
    ("ui8", "ui8", "y[i] = x[i] / 3.0 * 1.5", lambda x: int(x / 3.0 * 1.5)),
    ("i8", "i32", "y[i] = x[i] * (1.5 * 2.0) + 255.0 * 0.5", lambda x: int(x * 3 + 127.5)),
    ("i8", "ui8", "y[i] = 255.0 * 0.5", lambda x: 127),
    ("i8", "i64", "y[i] = (1 << 40) + 7 / 2", lambda x: 2**40 + 3),
    ("i32", "i64", "y[i] = x[i] + 3000000000 + x[i]", lambda x: 2 * x + 3000000000),
    ("ui32", "f64", "y[i] = x[i] * -1", lambda x: -x),
    ("ui32", "ui32", "y[i] = x[i] ^ -1", lambda x: 2**32 - 1 - x),
    ("ui32", "i64", "y[i] = max(x[i], -1)", lambda x: x),
    ("i64", "i64", f"y[i] = x[i] * {2**64 - 3}", lambda x: wrapped(-3 * x, "i64")),
    ("ui8", "i32", "y[i] = select(x[i], 300, -1, 2)", lambda x: -1),
    ("ui8", "ui32", "y[i] += -1.0", lambda x: 2**32 - 1),
    ("ui8", "i8", marks("x[i] < 100.5"), lambda x: x < 100.5),
    ("i64", "i8", marks("100.5 <= x[i]"), lambda x: x >= 100.5),
    ("i8", "i8", marks("x[i] == 7.5"), lambda x: False),
    ("i8", "i8", marks("x[i] > -0.5"), lambda x: x >= 0),
    ("ui32", "i8", marks("x[i] > -1"), lambda x: True),
    ("ui64", "i8", marks(f"x[i] < {2**64}"), lambda x: True),
    ("i64", "i8", marks("x[i] >= 9223372036854775808.0"), lambda x: False),
    ("i32", "i8", marks("x[i] < 3000000000"), lambda x: True),
    ("i32", "i8", marks("x[i] < nan or x[i] > inf"), lambda x: False),
    ("i32", "i8", marks("x[i] * 2.0 > x[i]"), lambda x: x > 0),
]


def loops():
    signature = [f"x{k}: {a}[9], y{k}: {b}[9]" for k, (a, b, *_) in enumerate(CASES)]
    body = [
        "for i in seq(0, 9):\n    "
        + text.replace("x[", f"x{k}[").replace("y[", f"y{k}[").replace("\n", "\n    ")
        for k, (_, _, text, _) in enumerate(CASES)
    ]
    return snippet(", ".join(signature), "\n".join(body), select=select)


def flattened(p):
    for branch in p.find("if _: _", many=True):
        p = flatten_branch(p, branch)
    return p


def vectorized(p):
    for loop in p.find_loop("i", many=True):
        p = vectorize(p, loop, get("c"))
    return p


@pytest.mark.filterwarnings("ignore::schedc.SchedcWarning")
@pytest.mark.parametrize(
    "runner",
    [
        lambda p: p.interpret,
        lambda p: p.compile(),
        lambda p: simplify(p).interpret,
        lambda p: flattened(p).interpret,
        lambda p: vectorized(p).interpret,
    ],
    ids=["interpreted", "compiled", "simplified", "flattened", "vectorized"],
)
def test_literals_keep_their_values(runner):
    pairs = [(np.array(samples(a), DTYPES[a]), np.zeros(9, DTYPES[b])) for a, b, *_ in CASES]
    runner(loops())(*(array for pair in pairs for array in pair))
    for (x, y), (_, _, text, python) in zip(pairs, CASES):
        assert y.tolist() == np.array(list(map(python, x.tolist())), y.dtype).tolist(), text


@pytest.mark.parametrize(
    ("kind", "statement"),
    [
        ("ui64", "x = max(x, -1)"),
        ("i64", f"x = x / {2**63}"),
        ("i32", f"x = x + {2**70}"),
        ("i32", "x += 0.5"),
        ("i32", "x += 0.5 * x"),
        ("i32", "x = x & 0.5"),
    ],
)
def test_a_literal_that_no_type_serves_is_refused(kind, statement):
    with pytest.raises(SchedcTypeError):
        snippet(f"x: {kind}", statement).c_code_str()


def test_the_rules_hold_after_set_precision():
    p = set_precision(snippet("x: R, y: f32", "y = 0.5 * x"), "x", "ui8")
    y = np.zeros((), np.float32)
    p.interpret(np.array(7, np.uint8), y)
    assert y == 3.5


@pytest.mark.parametrize("pattern", ["_ / 3.0", "0.5 * _", "0.5", "3.0"])
@pytest.mark.parametrize("kind", ["ui8", "f32"])
def test_binding_a_part_keeps_the_value(pattern, kind):
    p = snippet(f"x: ui8, y: {kind}, z: {kind}", "y = x / 3.0 * 3.0\nz = 0.5 * x + x")
    assert_same(p, bind_expr(p, pattern, "t"), rough=True)


def test_merging_keeps_a_negative_addend():
    p = snippet("y: ui32", "y += -1.0\ny += 300.0")
    assert_same(p, merge_writes(p, p.body()), rough=True)


@pytest.mark.parametrize(
    ("signature", "theirs", "caller", "ours"),
    [
        ("a: f32, b: f16", "b = f16(a)", "x: f32, y: f32", "y = x"),
        ("a: i32, b: i8", "b += i8(a)", "x: i32, y: i32", "y += x"),
        ("a: ui8, b: f32", "b = a / 2.0", "x: ui8, y: f32", "y = x / 2"),
        ("a: ui8, b: ui32", "b += ui32(-1.0)", "x: ui8, y: ui32", "y += -1.0"),
        ("a: f64, b: f64", "b = f32(a)", "x: f64, y: f64", "y = x"),
    ],
)
def test_replace_does_not_change_a_conversion(signature, theirs, caller, ours):
    p = snippet(caller, ours)
    with pytest.raises(SchedcError, match="does not fit"):
        replace(p, p.body(), snippet(signature, theirs))


def test_replace_passes_over_what_changes_nothing():
    p = snippet("x: ui8, y: ui8", "y = x / 3")
    q = replace(p, p.body(), snippet("a: ui8, b: ui8", "b = ui8(a / 3.0)"))
    assert_same(p, inline(q, q.body()[0]), rough=True)


class Scaled(Extern):
    def __init__(self, factor):
        super().__init__("scaled")
        self.factor = factor

    def typecheck(self, args):
        return args[0].type

    def compile(self, args, prim_type):
        return f"{args[0]} * {self.factor}"

    def interpret(self, args):
        return args[0] * self.factor


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_the_result_of_an_extern_converts_alike_in_c(cc):
    externs = {"expf": expf, "sigmoid": sigmoid, "wide": Scaled(-2.5), "whole": Scaled(3)}
    calls = ["expf({})", "sigmoid({})", "wide(wide({}))", "whole({})"]
    kinds = ["i8", "ui16", "ui64"]
    p = snippet(
        ", ".join(f"x{kind}: {kind}[9], y{kind}: {kind}[4, 9]" for kind in kinds),
        "for i in seq(0, 9):\n"
        + "\n".join(
            f"    y{kind}[{row}, i] = {call.format(f'x{kind}[i]')}"
            for kind in kinds
            for row, call in enumerate(calls)
        ),
        **externs,
    )
    results = []
    for run in p.interpret, p.compile(cc=cc):
        pairs = [(np.array(samples(k), DTYPES[k]), np.zeros((4, 9), DTYPES[k])) for k in kinds]
        run(*(array for pair in pairs for array in pair))
        results.append([y.tolist() for _, y in pairs])
    assert results[0] == results[1]
    assert results[0][0][0] == [0, 0, 1, 2, 127, 127, 127, 127, 127]
