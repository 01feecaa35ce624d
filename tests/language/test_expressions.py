"""An expression taken from Python means what it means there, on NumPy scalars."""

import math
import pickle

import numpy as np
import pytest

import schedc
from schedc import SchedcError, SchedcWarning, proc_from_source
from schedc.authoring.cursors import ConditionalCursor
from schedc.stdlib.scheduling import bind_expr, divide_loop, simplify, stage_mem, unroll_loop
from tests.support.comparison import assert_same
from tests.support.numbers import DTYPES
from tests.support.snippets import snippet

N = 9
INPUTS = {
    "x": np.float32([-2.5, -0.0, 0.0, 0.75, 3, 7.5, 1e6, math.inf, math.nan]),
    "d": np.float64([3, -1.5, 0.1, 2, -3, 0.0, 7, 2, 1e-300]),
    "a": np.int32([-(2**31), -7, -1, 0, 1, 7, 8, 100, 2**31 - 1]),
    "b": np.int32([-1, 2, -3, 5, 0, -2, 4, 7, 2]),
    "u": np.uint64([0, 1, 5, 2**32, 2**63, 2**63 + 5, 9, 4, 2**64 - 1]),
    "q": np.uint8([0, 1, 15, 16, 77, 128, 200, 254, 255]),
}
KINDS = {"x": "f32", "d": "f64", "a": "i32", "b": "i32", "u": "ui64", "q": "ui8"}
SIGNATURE = "n: size, " + ", ".join(f"{name}: {kind}[n]" for name, kind in KINDS.items())
NAMES = {"math": math, "np": np}

# The type of the result, and an expression that is also run as Python.
EXPRESSIONS = [
    ("i32", "x[i] != x[i]"),
    ("i32", "not x[i] < 1.0"),
    ("i32", "not (a[i] > 0 and i != 5) or not b[i]"),
    ("i32", "0 <= a[i] != 7 < n"),
    ("i32", "(a[i] > 0) + 2 * (b[i] > 0)"),
    ("i32", "a[i] and b[i] or 5"),
    ("i32", "i + 1 < n and x[i + 1] > 0.0"),
    ("i32", "u[i] < i - 1 or u[i] % 2 == 1"),
    ("i32", "i * i > n or n % (i + 1) == 0"),
    ("f32", "x[i + 1] if i + 1 < n else -1.0"),
    ("f32", "0.0 if x[i] < 0 else 1.0 if x[i] > 1 else x[i]"),
    ("f32", "x[i - 1 if i > 0 else 0] * (1 if i % 2 else -1)"),
    ("i32", "a[i] // b[i]"),
    ("i32", "a[i] % b[i]"),
    ("i32", "a[i] // 4 + a[i] % -3"),
    ("ui64", "u[i] // 7 + u[i] % u[n - 1 - i]"),
    ("f64", "np.float64(x[i]) // d[i]"),
    ("f64", "np.float64(x[i]) % d[i]"),
    ("f32", "x[i] // 0.25 + x[i] % -2"),
    ("i64", "(i - 4) // 3 * 10 + (i - 4) % 3 + n // (i + 1) + (i << 2) + (i & 3) + (i ^ 5)"),
    ("f32", "x[i] ** 2 + 2**3"),
    ("f64", "d[i] ** -2"),
    ("i32", "b[i] ** 3 + ~b[i]"),
    ("f64", "abs(d[i]) ** 0.5 + 2.0 ** d[i] + abs(d[i]) ** (1 / 3)"),
    ("i32", "max(a[i], b[i], 3) - min(a[i], 5, b[i], i)"),
    ("f32", "x[i] / n + x[i] * i"),
    ("f64", "i / n + 0.5 * i"),
    ("f32", "x[i] * (1.0 / math.sqrt(n))"),
    ("i32", "a[i] + i"),
    ("ui64", "u[i] >> i"),
    ("i64", "int(d[i] * 2.5) * i"),
    ("f32", "float(b[i]) * x[i]"),
    ("f64", "math.cos(2 * math.pi * i / n) + np.exp(d[i]) + math.fabs(d[i])"),
    ("f64", "math.sqrt(q[i])"),
    ("i32", "np.isnan(x[i]) + 2 * math.isinf(x[i]) + 4 * np.isfinite(x[i])"),
    ("f32", "np.clip(x[i], -1.0, 2.0) + np.where(a[i] > 0, np.square(x[i]), np.inf)"),
    ("f32", "x[(i + 1) % n]"),
    ("f32", "x[q[i] % n]"),
]


def table():
    outputs = ", ".join(f"y{k}: {kind}[n]" for k, (kind, _) in enumerate(EXPRESSIONS))
    lines = [f"    y{k}[i] = {text}" for k, (_, text) in enumerate(EXPRESSIONS)]
    return snippet(f"{SIGNATURE}, {outputs}", "\n".join(["for i in range(n):", *lines]), **NAMES)


@pytest.mark.parametrize(
    "runner",
    [
        lambda p: p.interpret,
        lambda p: p.compile(cc="gcc"),
        lambda p: p.compile(cc="clang", opt="-O0"),
        lambda p: simplify(divide_loop(p, "i", 4, ["io", "ii"], tail="cut")).interpret,
        lambda p: simplify(unroll_loop(simplify(p.partial_eval(n=N)), "i")).interpret,
        lambda p: proc_from_source(str(divide_loop(p, "i", 2, ["j", "k"], tail="guard"))).interpret,
    ],
    ids=["interpreted", "gcc", "clang", "divided", "unrolled", "printed"],
)
def test_it_means_what_it_means_in_python(runner):
    outputs = {f"y{k}": np.zeros(N, DTYPES[kind]) for k, (kind, _) in enumerate(EXPRESSIONS)}
    runner(table())(**INPUTS, **outputs)
    for (_, text), got in zip(EXPRESSIONS, outputs.values()):
        with np.errstate(all="ignore"):
            wanted = [eval(text, {**INPUTS, **NAMES, "n": N, "i": i}) for i in range(N)]
        wanted = np.array(wanted, got.dtype)
        if got.dtype == np.float64:
            np.testing.assert_allclose(got, wanted, rtol=1e-14, err_msg=text)
        else:
            np.testing.assert_array_equal(got, wanted, err_msg=text)


def test_it_prints_parses_back_and_pickles():
    p = table()
    assert proc_from_source(str(p)) == p == pickle.loads(pickle.dumps(p))


def test_check_equivalent_reads_only_the_chosen_side():
    p = table()
    schedc.check_equivalent(p, divide_loop(p, "i", 4, ["io", "ii"], tail="cut"))


def test_each_form_is_found_by_itself_as_a_pattern():
    p = table()
    for k, (_, text) in enumerate(EXPRESSIONS):
        if not any(word in text for word in ("np.", "math.", "**", " or ", "<<", " / n", "if")):
            assert p.find(f"_ = {text}").name() == f"y{k}"
    for pattern in ("_ != _", "not _", "_ // _", "_ % _", "x[_] ** 2", "np.exp(_)", "int(_)"):
        assert p.find(pattern)
    choice = p.find("_ if i + 1 < n else _")
    assert isinstance(choice, ConditionalCursor)
    assert list(map(str, (choice.then(), choice.cond(), choice.otherwise()))) == [
        "x[i + 1]",
        "i + 1 < n",
        "-1.0",
    ]


@pytest.mark.parametrize(
    "statement",
    ["y[i] = 2.0 * x[i + 1] if i + 1 < n else 0.0", "if i + 1 < n and x[i + 1] > 0.0:\n  y[i] = 1"],
)
def test_no_rewrite_takes_a_load_from_under_its_guard(statement):
    p = snippet("n: size, x: f32[n], y: f32[n]", f"for i in range(n):\n {statement}")
    with pytest.raises(SchedcError, match="stays within"):
        bind_expr(p, "x[_]", "t")
    assert_same(p, stage_mem(p, "for i in _: _", "x[0:n]", "copy"))


def test_a_slash_between_control_values_is_not_floored_in_silence():
    with pytest.warns(SchedcWarning, match="rounds down"):
        p = snippet("n: size, y: f32", "y = n / 2")
    y = np.zeros((), np.float32)
    p.interpret(7, y)
    assert y == 3 and "n // 2" in str(p)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("len(x)", "`size` argument"),
        ("x.shape[0]", "`size` argument"),
        ("x.size", "`size` argument"),
        ("np.sum(x)", "write the loop"),
        ("sum(x)", "write the loop"),
        ("x[0:4].sum()", "write the loop"),
        ("max(x)", "write the loop"),
        ("np.max(x)", "write the loop"),
        ("np.argmax(x)", "at = i"),
        ("np.zeros(4)", "declare the buffer"),
        ("x[0:2] + 1.0", "in a loop"),
        ("[1.0, 2.0]", "declare a buffer"),
        ("n in (1, 2)", "a == b or"),
        ("math.gamma(x[0])", "Extern"),
        ("2**n", "1 << n"),
        ("x[x[0]]", r"int\(...\)"),
        ("x[i32(x[0]) / 2.5]", "//"),
    ],
)
def test_what_is_not_allowed_says_what_to_write(text, advice):
    with pytest.raises(SchedcError, match=advice):
        snippet("n: size, x: f32[4], y: f32", f"y = {text}", **NAMES)
