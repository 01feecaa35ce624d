"""Python's statements: each is run as Python too, and must give the same."""

import random
from textwrap import dedent, indent

import numpy as np
import pytest

from schedc import SchedcError, SchedulingError, proc_from_source
from schedc.stdlib.scheduling import (
    bind_expr,
    divide_loop,
    fission,
    parallelize_loop,
    reorder_loops,
)

SIGNATURE = "n: size, x: f32[n], d: f64[n], k: i32[n], b: ui8[n], out: f64[4]"


def source(body):
    return f"def f({SIGNATURE}):\n{indent(dedent(body).strip(), '    ')}\n"


def inputs(n, seed=0):
    rng = np.random.default_rng(seed)
    x, k = rng.uniform(-4, 4, n), rng.integers(-9, 9, n, np.int32)
    return [n, np.float32(x), x / 3, k, rng.integers(0, 256, n, np.uint8), np.zeros(4)]


def assert_as_python(body, *, compiled=False, schedule=lambda p: p, sizes=(1, 2, 7)):
    p, python = proc_from_source(source(body)), {"inf": np.inf}
    assert proc_from_source(str(p)) == p
    exec("from __future__ import annotations\n" + source(body), python)
    p = schedule(p)
    for n in sizes:
        wanted = inputs(n, n)
        with np.errstate(over="ignore"):
            python["f"](*wanted)
        for run in (p.interpret, p)[: 1 + compiled]:
            got = inputs(n, n)
            run(*got)
            np.testing.assert_equal(got, wanted, err_msg=source(body))
    return p


@pytest.mark.parametrize("step", [1, 2, 3, -1, -2, -5])
@pytest.mark.parametrize("bounds", ["0, n", "3, n - 2", "n, -1", "n - 4, 1", "-3, 5", "4, 4"])
def test_a_range_takes_pythons_values_in_pythons_order(bounds, step):
    assert_as_python(f"for i in range({bounds}, {step}):\n out[0] = 3.0 * out[0] + i + 0.5")


def test_a_range_that_cannot_be_empty_is_a_plain_loop():
    loops = proc_from_source(source("for i in range(n):\n for j in range(i + 2, n):\n  pass"))
    assert loops == proc_from_source(
        source("for i in seq(0, n):\n for j in seq(i + 2, max(i + 2, n)):\n  pass")
    )


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("t = x[0]", "f32"),
        ("t = b[0]\nt += 200", "ui8"),
        ("t = 0.299 * b[0]", "f64"),
        ("t = k[0] / 4.0", "f64"),
        ("t = 0.0\nfor i in range(n):\n t += x[i]", "f32"),
        ("t = 0\nfor i in range(n):\n t -= d[i]", "f64"),
        ("t = 0\nfor i in range(n):\n t += k[i]", "i32"),
        ("t = 0.0\nfor i in range(n):\n t += k[i]", "f64"),
        ("t = -1\nfor i in range(n):\n if b[i] > t:\n  t = b[i]", "i32"),
        ("t = -inf\nfor i in range(n):\n t = max(t, k[i])", "f64"),
        ("t = 0\nfor i in range(n):\n if x[i] > 0:\n  t = i", "i64"),
        ("t = 1\nfor i in range(n):\n t *= 0.7\nx[0] *= t", "f64"),
        ("u = t = 0.0\nfor i in range(n):\n t, u = t + u * u, x[i]", "f32"),
        ("if x[0] > 0:\n t = x[0]\nelse:\n t = 0.5", "f32"),
        ("if x[0] > 0:\n t: f64 = 0.5\nelse:\n t: f64 = d[0]", "f64"),
    ],
)
def test_a_local_has_the_type_of_its_values(body, kind):
    p = assert_as_python(body + "\nout[0] = t")
    assert p.find("t: _").type().spelling() == kind


@pytest.mark.parametrize(
    "body",
    [
        "for i in range(n // 2):\n j = n - 1 - i\n x[i], x[j] = x[j], x[i]",
        "j = 0\nj += n - 1\nout[0] = x[j]\nfor i in range(n):\n j = i\n out[1] += x[j]",
        "w = x[0:n]\nw[0], out[0], out[1] = 1.0, x[0], w[0]\nw = d\nout[2] = w[0]",
        "x[0] = out[0] = x[0] + 1.0",
        "k[0], b[0] = b[0], b[n - 1]",
        "for i in range(n):\n x[i] -= d[i]\n d[i] /= x[i]\n k[i] *= b[i]\n k[i] ^= 5\n k[i] <<= 1",
        "for i in range(n):\n k[i] //= 4\n b[i] %= 7\n b[i] |= 64\n b[i] &= 77\n b[i] >>= 1",
        "for i in range(n):\n if i == 0 or x[i] > 0:\n  kept = x[i]\n d[i] = kept",
        "for i in range(n):\n if i > 0:\n  d[i] = before\n before = x[i]",
        "s: f64 = 0.5\nfor i in range(n):\n s: f64 = s + d[i]\nout[0] = s",
    ],
)
def test_assignments(body):
    assert_as_python(body)


def random_block(rng, depth, loops):
    for _ in range(rng.randint(1, 3)):
        at, roll = rng.choice(["0", *loops]), rng.random()
        if depth < 4 and roll < 0.25:
            name = "ijlm"[len(loops)]
            yield f"for {name} in {rng.choice(['range(n)', 'range(n - 1, 1, -2)'])}:"
            yield from (f" {line}" for line in random_block(rng, depth + 1, [*loops, name]))
        elif depth < 4 and roll < 0.55:
            for head in [f"if {rng.choice([f'x[{at}]', 's', 't', at])} > 1:", "else:"][
                : rng.randint(1, 2)
            ]:
                yield head
                yield from (f" {line}" for line in random_block(rng, depth + 1, loops))
        elif depth > 1 and roll < 0.75:
            yield rng.choice(["break", "continue"] * 3 * bool(loops) + ["return"])
        else:
            yield rng.choice([f"s -= d[{at}]", "s, t = t, s", "t = 0.5", f"d[{at}] = s + 2 * t"])


def test_random_exits_and_locals():
    rng = random.Random(1)
    for trial in range(90):
        body = "\n".join(["s = t = 2.0", *random_block(rng, 0, []), "out[0], out[1] = s, t"])
        assert_as_python(body, compiled=trial % 30 == 0, sizes=(1, 6))


SEARCH = """
for i in range(n):
    for j in range(4):
        if x[i] > 2.0:
            break
        out[j] += d[i]
    if k[i] < -7:
        break
    if k[i] > 3:
        continue
    d[i] = 0.0
"""


def test_rewrites_keep_a_break_or_refuse():
    divided = lambda p: divide_loop(p, "i", 4, ["io", "ii"], tail="cut")  # noqa: E731
    p = assert_as_python(SEARCH, compiled=True, schedule=divided, sizes=(3, 9, 30))
    with pytest.raises(SchedulingError):
        reorder_loops(p, "io ii")
    p = proc_from_source(source(SEARCH))
    with pytest.raises(SchedcError):
        parallelize_loop(p, "i").c_code_str()
    with pytest.raises(SchedulingError):
        fission(p, p.find_loop("j").after(), n_lifts=2)


def test_a_break_ends_a_loop_that_could_never_run_out():
    body = "for i in range(4000000000000000000):\n out[0] += 1.0\n if out[0] > 5.0:\n  break"
    assert_as_python(body, compiled=True)


def test_a_proof_knows_that_an_exit_was_not_taken():
    assert_as_python("for i in range(n + 3):\n if i + 1 >= n:\n  break\n d[i] = x[i + 1]")


def test_patterns_find_the_forms_as_they_were_written():
    p = proc_from_source(source(SEARCH + "t: f32 = 1.0\nfor r in range(2, n):\n t *= x[r]"))
    assert len(p.find_all("break")) == 2
    assert str(p.find("if _: continue").cond()) == "k[i] > 3"
    assert p.find("for _ in range(4): if _: break") == p.find_loop("j")
    assert p.find("for _ in range(2, n): t *= x[_]") == p.find_loop("r")
    assert len(p.find("t: f32 = 1.0")) == 2
    with pytest.raises(SchedulingError):
        p.find("t -= _")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("s = 0.0\nfor i in range(n):\n s += x[i]\n s += d[i]", "as in `s: f32 = ...`"),
        ("t = k[0]\nt = 0.5", "`t` is i32 by its other values"),
        ("t = b[0]\nt = k[0]", "`t` is ui8 by its other values"),
        ("i = 0\nfor i in range(n):\n pass\nout[0] = i", "ends with its loop"),
        ("for i in par(0, n):\n break", "cannot leave a `par` loop"),
        ("for i in par(0, n):\n for j in range(2):\n  return", "cannot leave a `par` loop"),
        ("for i in range(0, 4, n):\n pass", "must be a constant"),
        ("for i in range(0, 4, 0):\n pass", "cannot be 0"),
        ("for i in range(n - 1, 0, -1):\n i = 0", "only a buffer"),
        ("for v in x:\n pass", "in range(n)"),
        ("for i, v in enumerate(x):\n pass", "in range(n)"),
        ("while x[0] > 0:\n pass", "for _ in range("),
        ("return x[0]", "out[0] = e"),
        ("s, t = x", "a value each"),
        ("t: f32[2] = 0.0", "in a loop"),
        ("x[0:n] = 0.0", "write a loop"),
        ("n -= 1", "a name of its own"),
        ("t: f32 = 0.0\nif n > 1:\n t: f64 = 1.0", "already declared"),
    ],
)
def test_a_refusal_says_what_to_write(body, message):
    with pytest.raises(SchedcError) as refusal:
        proc_from_source(source(body))
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    "body",
    [
        "c = 0\nfor i in range(n):\n c += x[i] > 0\nout[0] = c / n\nout[1] = c / 4 * c + c // 2",
        "c = 0\nfor i in range(n):\n c += 1\n step = 1 / c\n x[i] *= step\n d[i] /= c",
        "s = 1\nfor i in range(n):\n s /= 2\nout[0] = s",
        "for i in range(n):\n d[i] = 1 / (i + 1) * k[i]\n x[i] *= 3 / n",
    ],
)
def test_a_counter_divides_as_a_python_int(body):
    assert_as_python(body)


def test_a_total_of_integer_data_divides_as_that_data():
    args = inputs(7)
    proc_from_source(source("s = 0\nfor i in range(n):\n s += b[i]\nout[0] = s / n")).interpret(
        *args
    )
    assert args[-1][0] == int(args[-2].sum()) // 7


def test_a_float_of_a_bound_value_prints_as_that_value():
    def bound(p):
        return proc_from_source(str(bind_expr(p, "f64(k[i])", "wide")))

    assert_as_python("for i in range(n):\n d[i] = float(k[i]) / 3", schedule=bound)


def test_a_named_condition_is_not_inverted_bit_by_bit():
    assert_as_python("mask = 1 if x[0] > 0 else 0\nout[0] = ~mask")
    with pytest.raises(SchedcError, match="write `not`"):
        proc_from_source(source("is_positive = x[0] > 0\nif ~is_positive:\n out[0] = 1"))
