"""`Data`: arithmetic that a library builds without writing text."""

import operator

import numpy as np
import pytest

from schedc import Data, SchedcError, proc_from_source
from schedc.libs.externs import select
from schedc.stdlib.scheduling import rewrite_expr

SOURCE = """
def f(n: size, x: i32[n], y: i32[n]):
    for i in seq(0, n):
        y[i] = {}
"""
X = np.int32([-9, -1, 0, 1, 2, 5, 31, 77])


def rewritten(text, build):
    """`build` is given `x[i]` and the loop."""
    p = proc_from_source(SOURCE.format(text))
    return rewrite_expr(p, p.find("y[_] = _").rhs(), build(Data(p.find("x[_]")), p.find_loop("i")))


def run(p):
    y = np.zeros_like(X)
    p.compile()(x=X, y=y)
    return y


@pytest.mark.parametrize("symbol", ["+", "-", "*", "//", "%", "&", "|", "^", "<<", ">>"])
def test_operators_are_those_of_a_procedure(symbol):
    function = eval(f"lambda a, b: a {symbol} b")
    p = rewritten(f"x[i] {symbol} 3", lambda x, _: function(x, 3))
    assert (run(p) == function(X, 3)).all()
    q = rewritten(f"99 {symbol} (1 + (x[i] & 7))", lambda x, _: function(99, 1 + (x & 7)))
    assert (run(q) == function(99, 1 + (X & 7))).all()


def test_casts_functions_externs_and_indices():
    def build(x, loop):
        least = Data.apply(select, x, 5, x, 5)
        return Data.apply("i32", Data.apply("ui8", -least)) / 2 + Data(2 * loop + 1)

    p = rewritten("(-min(x[i], 5) & 255) // 2 + (2 * i + 1)", build)
    assert (run(p) == (-np.minimum(X, 5) & 255) // 2 + 2 * np.arange(len(X)) + 1).all()
    replayed = {}
    exec(p.history().script(), replayed)
    assert (run(replayed["schedule"](p.history().origin)) == run(p)).all()


def test_numpys_numbers_and_a_scalar_argument():
    p = proc_from_source("def f(k: i32, y: i32[1]):\n    y[0] = 2 * k")
    q = rewrite_expr(p, "2 * _", Data(p.args()[0]) << np.int64(1))
    y = np.zeros(1, np.int32)
    proc_from_source(str(q)).compile()(21, y)
    assert y[0] == 42 and str(Data(np.float32(1.5)) * np.float64(2)) == "1.5 * 2.0"


def test_a_hidden_name_is_not_captured():
    p = proc_from_source("""
def f(x: ui8[2], t: i32[256], y: i32[2]):
    for i in seq(0, 2):
        w = y[i:i + 1]
        for i in seq(0, 1):
            w[0] = t[x[i]]
""")
    outer = p.find_loop("i")
    index = p.find("t[_]").idx()[0]
    q = rewrite_expr(p, index, Data(index) & 255)
    y = np.zeros(2, np.int32)
    q.compile()(np.uint8([200, 3]), np.arange(256, dtype=np.int32), y)
    assert y.tolist() == [200, 200]
    with pytest.raises(SchedcError, match="could not prove"):
        rewrite_expr(p, p.find("x[_]").idx()[0], Data(outer))


@pytest.mark.parametrize(
    "build",
    [
        lambda x: Data("x[i]"),
        lambda x: Data(True),
        lambda x: operator.add(x, None),
        lambda x: Data.apply("min", x),
        lambda x: Data.apply("<", x, x),
        lambda x: Data.apply("size", x),
        lambda x: Data.apply(["min"], x, x),
        lambda x: Data.apply(select, x),
    ],
)
def test_what_is_no_arithmetic_is_refused(build):
    with pytest.raises(SchedcError):
        rewritten("x[i]", lambda x, _: build(x))
