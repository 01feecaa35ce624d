import random

import numpy as np
import pytest

from schedc.stdlib.scheduling import *
from tests.support.bodies import accepted, body, check, procedure
from tests.support.comparison import assert_same, define

pytestmark = pytest.mark.filterwarnings("error")

NEST = "for b in seq(0, n); > for c in seq(0, 4); >> for d in seq(0, 4); >>> "


@pytest.mark.parametrize(
    "written, normal",
    [
        ("4 * b + d + 2", "2 + d + 4 * b"),
        ("n - 1", "-1 + n"),
        ("n - 2 * m", "-(2 * m) + n"),
        ("n * 2 - m * 3 + d + c - 7", "-7 - 3 * m + c + d + 2 * n"),
        ("(4 * b + d) / 4", "b"),
        ("(4 * b + d) % 4", "d"),
        ("(4 * b + d - 1) % 4", "(-1 + d) % 4"),
        ("(4 * n + m + 8) % 4", "m % 4"),
        ("(4 * n + m) / 4", "(m + 4 * n) / 4"),
        ("(8 * b + 4 * c + d) / 16", "(c + 2 * b) / 4"),
        ("b / 2 / 3", "b / 6"),
        ("b / 4 * 4 + b % 4", "b"),
        ("-7 / 2 + -7 % 2", "-3"),
        ("n / 4 * 4 + (d + 1 + b)", "n / 4 * 4 + (1 + b + d)"),
        ("0 + 1 * (n / 4) - 0", "n / 4"),
        ("d + n / 4 * 4 - n / 4 * 4", "d"),
        ("(d + n / 4 * 4) % 4", "(d + n / 4 * 4) % 4"),
        ("max(d, 0) + min(b + 1, n)", "1 + b + d"),
        ("min(n, 2 + 2)", "min(n, 4)"),
        ("at[1 - 1] * 1", "at[0]"),
    ],
)
def test_normal_form(written, normal):
    accepted(
        f"{NEST}if {written} < k + 1; >>>> noop({written}); >>>> t += 1.0",
        simplify,
        f"{NEST}if {normal} < 1 + k; >>>> noop({normal}); >>>> t += 1.0",
    )


def random_index(rng, depth):
    if depth == 0:
        return rng.choice(["b", "c", "d", "n", "k", "at[0]", str(rng.randrange(9))])
    e, other = random_index(rng, depth - 1), random_index(rng, rng.randrange(depth))
    q = rng.choice([1, 2, 3, 4, 4, 8])
    forms = [f"{e} + {other}", f"{e} - {other}", f"{q} * {e} + {other}", f"{e} / {q}", f"{e} % {q}"]
    forms += [f"-{e}", f"{e} / {q} * {q} + {e} % {q}", f"min({e}, {other})", f"max({e}, {other})"]
    return f"({rng.choice(forms)})"


@pytest.mark.parametrize("seed", range(8))
def test_random_indices_keep_their_values(seed):
    rng = random.Random(seed)
    stores = [f"a[{row % 8}, {random_index(rng, 3)} % 7] += x[{row}]" for row in range(12)]
    q = accepted(NEST + "; >>> ".join(stores), simplify)
    assert simplify(q) == q


@pytest.mark.parametrize(
    "text, expected",
    [
        ("if 1 < 2 and n > 1; > t = 1.0", "if n > 1; > t = 1.0"),
        ("if 2 < 1 and n > 1; > t = 1.0; else; > t = 2.0", "t = 2.0"),
        ("if n > 1 or 1 < 2; > v: f32; > v = t; > x[0] = v", "v: f32; v = t; x[0] = v"),
        ("for i in seq(0, 8 % 4); > t = 1.0", "pass"),
        ("if n == 3; > x[n - 1] = t; else; > x[n] = t", "if n == 3; > x[2] = t; else; > x[n] = t"),
        ("if n / 4 == 0; > x[n % 4] = t", "if n / 4 == 0; > x[n] = t"),
        ("for i in seq(0, 1); > if i < 1; >> x[i] = t", None),
        ("if t == 1.0; > t = 2.0; > if t == 1.0; >> x[0] = t", None),
        ("if 2 < 1; > noop(required=True)", "if False; > noop(required=True)"),
        (
            "for i in seq(0, k + at[0] - at[0]); > t += 1.0",
            "for i in seq(0, max(0, k)); > t += 1.0",
        ),
        (
            "if Cfg.n == 2; > x[Cfg.n] = t; > Cfg.n = 3; > y[Cfg.n] = t",
            "if Cfg.n == 2; > x[2] = t; > Cfg.n = 3; > y[Cfg.n] = t",
        ),
        ("if Cfg.n == 2; > for i in seq(0, 2); >> x[Cfg.n] += t; >> Cfg.n = 3", None),
        ("x[(n + 0) / 4 - n / 4] = t", "x[0] = t"),
        ("if n + 0 == 3; > x[n] = t", "if n == 3; > x[3] = t"),
    ],
)
def test_statements(text, expected):
    accepted(text, simplify, expected or text)


def test_a_shadowing_variable_has_its_own_range():
    accepted("for i in seq(0, 4); > for i in seq(0, 8); >> x[i % 4] += t", simplify)


def test_asserts_are_simplified_and_the_signature_is_not():
    p = define("""
        def f(n: size, x: f32[n + 0]):
            assert n + 1 - 1 > 2
            assert 8 % 4 == 0
            x[n % 1] = 1.0
    """)
    assert str(simplify(p)).splitlines() == [
        "def f(n: size, x: f32[n + 0] @ DRAM):",
        "    assert n > 2",
        "    x[0] = 1.0",
    ]


def test_cursors_forward():
    p = procedure("if 1 < 2; > for i in seq(0, n + 0); >> x[i * 1] = t")
    q = simplify(p)
    assert q.forward(p.find_loop("i")) == q.body()[0]
    assert q.forward(p.find("x[_] = _").idx()[0]).name() == "i"


def test_a_statement_is_simplified_again_when_its_loop_changes():
    p = simplify(procedure("for i in seq(0, 8); > x[i % 4] += t"))
    q = check(p, simplify(cut_loop(p, "i", 4)))
    assert "%" not in body(q)


def folded(kind, rhs, destination=None):
    return define(f"""
        def f(x: {kind}[6], y: {destination or kind}[6]):
            for i in seq(0, 6):
                y[i] = {rhs}
    """)


@pytest.mark.parametrize(
    "kind, rhs, expected",
    [
        ("f32", "1.0 * x[i] / 1 - 0.0", "x[i]"),
        ("f32", "x[i] + 0.0", "x[i] + 0.0"),
        ("f32", "x[i] * 0.0", "x[i] * 0.0"),
        ("f32", "0.0 - x[i]", "0.0 - x[i]"),
        ("f32", "x[i] * (7 / 2)", "x[i] * 3.5"),
        ("f32", "x[i] + 2 * 3", "x[i] + 6"),
        ("f32", "16777216.0 + 1.0 + 1.0", "16777217.0 + 1.0"),
        ("f64", "16777216.0 + 1.0 + 1.0", "16777218.0"),
        ("f32", "1.0 / 0.0", "1.0 / 0.0"),
        ("i32", "x[i] * (7 / 2) + 0", "x[i] * 3"),
        ("i32", "x[i] * 0", "0"),
        ("i8", "100.0 + 100.0", "200.0"),
    ],
)
def test_data_folds_only_where_no_bit_changes(kind, rhs, expected):
    p = folded(kind, rhs)
    q = simplify(p)
    assert str(q).endswith(f"y[i] = {expected}")
    floats = [-0.0, 0.0, np.inf, np.nan, -3.0, 0.1]
    dtype = {"f32": "f4", "f64": "f8", "i32": "i4", "i8": "i1"}[kind]
    assert_same(p, q, x=np.array(floats if kind[0] == "f" else [-128, -1, 0, 1, 7, 127], dtype))


def random_data(rng, depth):
    if depth == 0:
        return rng.choice(["x[i]", "0", "1", "0.0", "1.0", "-0.0", "0.1", "7", "-3", "300.5"])
    a, b = random_data(rng, depth - 1), random_data(rng, rng.randrange(depth))
    return rng.choice([f"(-{a})", f"max({a}, {b})", *(f"({a} {o} {b})" for o in "+-*/")])


@pytest.mark.parametrize("kind", ["f16", "f32", "f64", "i8", "i32", "ui32", "i64"])
def test_random_data_keeps_its_bits(kind):
    rng = random.Random(kind)
    for _ in range(40):
        p = folded(kind, random_data(rng, 3), rng.choice([kind, "f32", "i8", "f8e4m3"]))
        assert_same(p, simplify(p), trials=1, rough=True)
