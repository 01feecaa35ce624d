"""`rewrite_expr` on integer data: what it proves, what it refuses, and each operator's model."""

import itertools

import numpy as np
import pytest

from schedc import SchedcError, proc_from_source
from schedc.libs.externs import relu, select
from schedc.stdlib.scheduling import rewrite_expr
from tests.support.numbers import DTYPES


def statement(old, kind="ui8", result="ui8"):
    source = f"""
def f(n: size, x: {kind}[n], y: {kind}[n], z: {result}[n]):
    for i in seq(0, n):
        z[i] = {old}"""
    return proc_from_source(source, {"select": select, "relu": relu})


def rewritten(p, new):
    return rewrite_expr(p, p.find("z[_] = _").rhs(), new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(x[i] + y[i] + 1) / 2", "(x[i] | y[i]) - ((x[i] ^ y[i]) >> 1)"),
        ("x[i] * y[i] + 300", "ui8(y[i] * x[i]) + 44"),
        ("x[i] - y[i] if x[i] > y[i] else 0", "select(y[i], x[i], ui8(x[i] - y[i]), ui8(0))"),
        ("ui8(f32(x[i] * 2) * 0.3)", "ui8(f32(x[i] << 1) * 0.3)"),
    ],
)
def test_equal_integers_are_exchanged(old, new):
    x, y = (a.astype(np.uint8).ravel() for a in np.meshgrid(*[np.linspace(0, 255, 18)] * 2))
    wanted, got = np.zeros_like(x), np.zeros_like(x)
    statement(old).interpret(x=x, y=y, z=wanted)
    rewritten(statement(old), new).interpret(x=x, y=y, z=got)
    assert np.array_equal(wanted, got)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(x[i] + y[i]) >> 1", "ui8(x[i] + y[i]) >> 1"),
        ("(x[i] - y[i]) / 2", "(x[i] - y[i]) >> 1"),
        ("min(x[i] + y[i], 255)", "min(x[i] + y[i], 254)"),
        ("x[i] + 0", "x[0] + 0"),
        ("x[i] + 0", "x[i] + x[i + 1] * 0"),
        ("x[i + 1] * 0 if i + 1 < n else 0", "x[i + 1] * 0"),
        ("x[i] * 2", "f32(x[i]) * 2.0"),
        ("ui8(f32(x[i] * 2) * 0.3)", "ui8(f32(x[i] << 1) * 0.4)"),
        ("ui8(f32(x[i] * 2) * 0.3)", "ui8(f32(x[i] << 1) + 0.3)"),
    ],
)
def test_unequal_or_unsafe_integers_are_refused(old, new):
    with pytest.raises(SchedcError):
        rewritten(statement(old), new)


def test_a_new_test_of_an_unset_local_is_refused():
    p = proc_from_source("def f(z: i32[1]):\n    t: i32\n    u: i32\n    u = min(t, 3)")
    with pytest.raises(SchedcError, match="has a value"):
        rewrite_expr(p, p.find("u = _").rhs(), "t if t < 3 else 3")


FORMS = [f"{{0}} {op} {{1}}" for op in ["+", "-", "*", "/", "//", "%", "<<", ">>", "&", "|", "^"]]
FORMS += [f"{{0}} if {{0}} {op} {{1}} else -{{1}}" for op in ["<", "<=", ">", ">=", "==", "!="]]
FORMS += ["min({0}, {1})", "maximum({0}, {1})", "abs({0})", "relu({0})", "i8({0}) + i8({1})"]
FORMS += ["select({0}, {1}, {1}, {0})"]


@pytest.mark.parametrize("kind", ["i32", "ui32"])
def test_the_proof_gives_each_operator_the_interpreter_s_value(kind):
    limits = np.iinfo(DTYPES[kind])
    values = [limits.min, limits.max, 0, 3, 32, limits.min + limits.max - 6, -1 % (limits.max + 1)]
    values += [-1] * (kind == "i32")
    pairs = list(itertools.product(values, repeat=2))
    x, y = np.array(pairs, DTYPES[kind]).T.copy()
    for form in FORMS:
        z = np.zeros_like(x)
        statement(form.format("x[i]", "y[i]"), kind, kind).interpret(x=x, y=y, z=z)
        wrong = [
            f"({kind}({form.format(f'{kind}({a})', f'{kind}({b})')}) ^ {kind}({value}))"
            for (a, b), value in zip(pairs, z)
        ]
        any_wrong = " | ".join(f"({' | '.join(wrong[k::8])})" for k in range(8))
        rewritten(statement(any_wrong, kind, kind), f"{kind}(0)")
