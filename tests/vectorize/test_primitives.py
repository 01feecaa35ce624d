"""The primitives that `vectorize` is built from, each by itself."""

import re
import textwrap

import ml_dtypes
import numpy as np
import pytest

from schedc import DRAM, SchedcError, SchedulingError
from schedc.libs.memories import DRAM_STACK
from schedc.stdlib.scheduling import (
    bind_operands,
    flatten_branch,
    fold_extremum,
    hoist_invariants,
    hoist_scalars,
    lift_conditional,
    lockstep,
    predicate_branch,
    spell_out_conversions,
    split_reduction,
    spread_lanes,
    write_casts,
)
from tests.support.comparison import assert_same, define
from tests.vectorize.kernels import KERNELS
from tests.vectorize.test_kernels import plain

NARROW = "a: ui8[n], b: ui8[n], w: i16[n], h: f16[n]"
DTYPES = {
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    "ui16": np.dtype("uint16"),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f8e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
}
CLEAR = define("def clear(x: [f32][1]):\n    x[0] = 0.0")


def loop(body, hi="n", signature="x: f32[n + 9], y: f32[n + 9], s: f32[n]"):
    body = textwrap.indent(body, "  ")
    return define(f"def f(n: size, {signature}):\n for i in seq(0, {hi}):\n{body}", clear=CLEAR)


@pytest.mark.parametrize("narrow_to", [None, "ui8", "i8", "ui16", "i16"])
@pytest.mark.parametrize(
    "statement",
    [
        "b[i] = (a[i] + b[i] + 1) / 2",
        "b[i] += a[i] * 300 >> 3",
        "w[i] = max(w[i] - 3, -70) << 2",
        "w[i] = (w[i] * w[i] & 1023) / 7",
        "w[i] = abs(i8(a[i])) + w[i] / -1",
        "b[i] = min(i16(a[i]) - w[i], 255)",
        "h[i] = fma(h[i], h[i], 0.1) / 3.0",
        "h[i] += w[i] * 4099",
        "w[i] = bitcast(i16, h[i])",
    ],
)
def test_spelling_out_keeps_every_bit(statement, narrow_to):
    p = loop(statement, signature=NARROW)
    assert_same(p, spell_out_conversions(p, "for i in _: _", narrow_to), 2, rough=True, n=40)


def test_narrowing_cuts_each_step_that_it_can_prove():
    p = loop("b[i] = (a[i] * 3 + b[i] + 1) >> 2 ^ w[i] * w[i] >> 9", signature=NARROW)
    narrow = str(spell_out_conversions(p, p.body(), "ui16"))
    assert "ui16(ui16(a[i]) * ui16(" in narrow and "i32(w[i]) * i32(w[i])" in narrow


def bits_of_every_kind(kind):
    """Each value of a narrow type. Of a wide one, those round each power of two and each tie."""
    dtype = DTYPES[kind]
    if dtype.itemsize <= 2:
        return np.arange(1 << 8 * dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
    near = [(1 << a) + (1 << b) + c for a in range(63) for b in range(a) for c in (-1, 0, 1)]
    return np.array(near + [-number for number in near]).astype(dtype)


@pytest.mark.parametrize("source", ["i8", "ui16", "i32", "i64", "f16", "f8e4m3", "f32", "f64"])
def test_a_route_for_a_conversion_is_accepted_only_if_it_changes_no_value(source):
    pairs = [(middle, result) for middle in DTYPES for result in DTYPES]
    arrays = ", ".join(f"y{k}: {result}[n]" for k, (_, result) in enumerate(pairs))
    body = "\n".join(f"y{k}[i] = x[i]" for k in range(len(pairs)))
    p = q = loop(body, signature=f"x: {source}[n], {arrays}")
    refused = []
    for s, (middle, result) in zip(p.find_loop("i").body(), pairs):
        try:
            q = write_casts(q, s, {source: {result: middle}})
        except SchedulingError:
            refused.append((middle, result))
    assert 0 < len(refused) < len(pairs) - len(DTYPES)
    x = bits_of_every_kind(source)
    wanted, got = ([np.zeros(len(x), DTYPES[result]) for _, result in pairs] for _ in range(2))
    p.compile()(len(x), x, *wanted)
    q.compile()(len(x), x, *got)
    for pair, a, b in zip(pairs, wanted, got):
        with np.errstate(invalid="ignore"):
            assert ((a == b) | ((a != a) & (b != b))).all(), pair


@pytest.mark.parametrize("match_widths", [False, True])
@pytest.mark.parametrize("holders", [None, {"f16": "f64", "ui8": "i16"}, {"i16": "i64"}])
def test_predication_keeps_every_bit_in_any_holder(holders, match_widths):
    p = loop(
        "if h[i] < 0.5 or a[i] > 99:\n w[i] += a[i]\n b[i] = 7\nelse:\n h[i] = w[i]", "n", NARROW
    )
    assert_same(p, predicate_branch(p, "if _: _", holders, match_widths), 2, rough=True, n=40)


def test_hoisted_scalars_may_have_unlike_numbers_of_copies():
    p = loop("a: f32\na = x[0]\nb: f32\nb = a + 1.0\nc: f32\nc = b * a\ny[i] = c + b + a")
    q = hoist_scalars(p, "i", ["a = _", "b = _", "c = _"], [3, 2, 1])
    assert len(q.find_loop("i").body()) == 1
    assert_same(p, q)


def test_an_element_whose_index_is_hoisted_stays_with_the_writes_to_its_array():
    body = "j: ui8\nj = k | 1\nt: f32\nt = tab[j]\ny[i] = t\nfor m in seq(1, 256): tab[m] += 1.0"
    p = loop(body, signature="tab: f32[256], y: f32[n], k: ui8")
    assert_same(p, hoist_invariants(p, "i"), n=3)
    with pytest.raises(SchedulingError, match="cannot be computed before"):
        hoist_scalars(p, "i", ["j = _", "t = _"])


@pytest.mark.parametrize("test", ["==", "!="])
def test_two_outcomes_may_be_compared(test):
    p = loop(f"if (x[i] > 0.0) {test} (y[i] < 0.5): s[i] = x[i]")
    assert_same(p, flatten_branch(p, "if _: _"), 2, rough=True, n=40)


@pytest.mark.parametrize(
    "body, pattern",
    [
        ("if x[i] < 0.0: x[i] = 0.0", "x[_] = chosen"),
        ("if x[i] > 0.0: x[i] = x[i] + 1.0", "x[_] = chosen"),
        ("if d[i] > 0.0: x[i] = 1.0", "x[_] = chosen"),
        ("if x[i] > x[0]: x[0] = x[i]", "x[0] = max(_, _)"),
    ],
)
def test_flattening_has_the_form_that_released_schedules_match(body, pattern):
    p = loop(body, signature="x: f32[n], d: f64[n]")
    q = flatten_branch(p, "if _: _")
    assert q.find(pattern)
    assert_same(p, q)


@pytest.mark.parametrize(
    "value, narrow_to, form",
    [
        ("a[i] >> 4", "ui8", "ui8(a[i] >> ui8(4))"),
        ("a[i] * b[i] / (a[i] + 1)", "ui16", "ui16(_) / ui16(ui16(a[i]) + ui16(1))"),
    ],
)
def test_narrowing_has_the_form_that_released_schedules_match(value, narrow_to, form):
    p = loop(f"b[i] = {value}", signature=NARROW)
    q = spell_out_conversions(p, p.body(), narrow_to)
    assert q.find(form)
    assert_same(p, q, n=40)


def test_lockstep_reads_an_outer_vector_without_a_mask():
    p = define(
        """
def f(n: size, y: f32[n]):
    assert n <= 4
    g: f32[4] @ DRAM_STACK
    for k in seq(0, 4): g[k] = k
    for i in seq(0, n):
        t: f32
        t = g[i] + g[i]
        y[i] = t
""",
        DRAM_STACK=DRAM_STACK,
    )
    q = lockstep(p, "i", 4)
    assert len(q.find_all("if _: _")) == 1
    assert_same(p, q)


def test_a_refused_flattening_shows_none_of_its_temporaries():
    p = loop("if i + 1 < n and x[i] > 0.0: y[i] = s[i + 1]")
    with pytest.raises(SchedulingError, match=r"`s\[i \+ 1\]` stays within") as refusal:
        flatten_branch(p, "if _: _")
    assert not re.search(r"\b(side|tested|chosen)\d*\b", str(refusal.value))


def test_flattening_may_not_make_a_par_loop_race():
    p = define("""
def f(n: size, x: f32[n], s: f32[1]):
    for i in par(0, n):
        if i == 0 and x[i] > 0.0: s[0] = 1.0
""")
    with pytest.raises(SchedulingError, match="in parallel"):
        flatten_branch(p, "if _: _")


def test_joined_writes_hand_a_value_from_lane_to_lane():
    p = loop("t += x[i]\ny[i] = t", "4", "x: f32[4], y: f32[4], t: f32")
    assert_same(p, spread_lanes(p, "i", 4, joined=["y[_] = _"]))
    with pytest.raises(SchedulingError, match="side by side"):
        spread_lanes(p, "i", 4)


@pytest.mark.parametrize("name", [name for name in KERNELS if "\n if x" in KERNELS[name][1]])
def test_flattening_keeps_every_bit(name):
    p = q = plain(name)
    for branch in reversed(p.find_all("if _: _")):
        q = flatten_branch(q, branch)
    assert_same(p, q, 2, rough=True, n=40)


@pytest.mark.parametrize(
    "statement",
    [
        "b[i] = 300.0 if a[i] > 99 else a[i] / 2",
        "b[i] += (a[i + 1] if i + 1 < n else -1) / 2",
        "h[i] = (0.1 if h[i] > 0.0 else h[i]) * h[i]",
        "w[i] = (0.5 if a[i] > 99 else 3) * w[i]",
        "w[i] = w[i] if h[i] > 0.0 else 70000",
        "if 99.5 < (a[i] if w[i] > 0 else b[i]): w[i] = 0",
    ],
)
def test_lifting_a_conditional_keeps_every_bit(statement):
    p = loop(statement, signature=NARROW)
    q = lift_conditional(p, p.find_loop("i").body()[0])
    assert " else " not in str(q)
    assert_same(p, q, 2, rough=True, n=40)
    assert_same(p, spell_out_conversions(p, p.body(), "ui16"), 1, rough=True, n=40)


def test_flattening_tests_the_values_from_before_the_branch():
    p = loop("if x[i] > 0.0:\n x[i] = -1.0\n y[i] = x[i]\nelse:\n y[i] = 2.0\n x[i] = y[i] + x[i]")
    assert_same(p, flatten_branch(p, "if _: _"))


@pytest.mark.parametrize(
    "body, hoisted",
    [
        ("t: f32\nt = 1.0 / x[0]\ny[i] = t", True),
        ("t: f32\nt = y[n]\ny[i] = t", True),
        ("t: f32\nt = y[0] + 1.0\ny[i] = t", False),
        ("t: f32\nt = x[0]\nt += x[i]\ny[i] = t", False),
        ("if n > 3:\n t: f32\n t = s[3]\n y[i] = t", False),
    ],
)
def test_only_safe_invariants_are_hoisted(body, hoisted):
    p = loop(body)
    q = hoist_invariants(p, "i")
    assert (len(q.body()) > 1) == hoisted
    assert_same(p, q)


@pytest.mark.parametrize(
    "body",
    [
        "t: f32\nt = x[i + 1]\nx[i] = t",
        "x[i + 1] = y[i]\ny[i] = x[i]",
        "t: f32\nt = s[0]\nfor k in seq(0, 2):\n y[i] += t * x[i + k]",
        "y[0] = x[i]",
        "t: f32\nif x[i] > 1.0: t = x[i]\nelse: t = 1.0\nif t > 2.0: t = 2.0\ny[i] = t",
    ],
)
def test_lockstep_keeps_the_meaning(body):
    p = loop(body, hi="min(n, 4)")
    assert_same(p, lockstep(p, "i", 4))


def test_split_reduction_over_a_varying_target():
    p = loop("for k in seq(0, 3):\n y[k] = max(y[k], x[i + k])")
    assert_same(p, split_reduction(p, "i", "y[_] = _", 2, DRAM_STACK))


def side_by_side(p):
    return lockstep(p, "i", 4)


def split(p):
    return split_reduction(p, "i", p.find("_ += _") if "+=" in str(p) else "_ = _", 2)


def flatten(p):
    return flatten_branch(p, "if _: _")


def hoist(p):
    return hoist_scalars(p, "i", ["t = _"])


@pytest.mark.parametrize(
    "body, hi, rewrite, words",
    [
        ("y[i] = x[i]", "n", side_by_side, "from 1 to 4 trips"),
        ("y[i] = s[n - 2]", "min(n - 1, 4)", side_by_side, "from 1 to 4 trips"),
        ("y[i] = x[i]\nx[i + 1] = y[i]", "4", side_by_side, "side by side"),
        ("for k in seq(0, 2):\n x[i + k] = x[i + k] * 2.0 + y[i]", "4", side_by_side, "side by"),
        ("w = x[i:i + 1]\ny[i] = w[0]", "4", side_by_side, "several lanes"),
        ("t: f32[1]\nclear(t)\ny[i] = t[0]", "4", side_by_side, "several lanes"),
        ("t: f32[2, 2]\nif stride(t, 0) == 2: y[i] = 0.0", "4", side_by_side, "stride"),
        (
            "t: f32\nfor k in seq(0, i + 1): t = x[k]\nif t > 0.0: t = 0.0\ny[i] = t",
            "min(n, 4)",
            side_by_side,
            "`t` has a value",
        ),
        ("y[0] = x[i]", "n", split, "not a reduction"),
        ("y[0] += y[i]", "n", split, "nothing else"),
        ("if n > 3: s[3] += x[i]", "n", split, "stays within"),
        ("t: f32\nt = 0.0\nt += x[i]", "n", split, "declared within"),
        ("if i < n - 1: s[i + 1] = 0.0", "n", flatten, "not a test on data"),
        ("if x[i] > 0.0: clear(y[i:i + 1])", "n", flatten, "not taken"),
        ("y[i] = 0.1 * x[i]", "n", lambda p: bind_operands(p, "i", ["0.1"], [DRAM]), "precision"),
        ("y[i] = x[i]", "n", lambda p: lift_conditional(p, "y[_] = _"), "no conditional"),
        (
            "y[i] = x[i] if i > 0 else 0.0",
            "n",
            lambda p: bind_operands(p, "i", ["x[_]"], [DRAM]),
            "may not evaluate",
        ),
        ("t: f32\nt = x[0]\nt += x[i]\ny[i] = t", "n", hoist, "the one write"),
        ("t: f32\nt = x[i]\ny[i] = t", "n", hoist, "cannot be computed before"),
        ("t: f32\nt = y[0]\ny[i] = t + 1.0", "n", hoist, "unchanged"),
        ("if n > 3:\n t: f32\n t = s[3]\n y[i] = t", "n", hoist, "stays within"),
        ("if x[i] > y[i]: y[i] = s[i]", "n", lambda p: fold_extremum(p, "if _: _"), "larger"),
        (
            "if x[i] > y[i]:\n noop(x[i], required=True)\n y[i] = x[i]",
            "n",
            lambda p: fold_extremum(p, "if _: _"),
            "not taken",
        ),
        (
            "if x[i] > 0.0: y[i] = 0.1",
            "n",
            lambda p: predicate_branch(p, "if _: _", {"f32": "f16"}),
            "cannot stand for",
        ),
        ("y[i] = x[i]", "4", lambda p: spread_lanes(p, "i", 4, [], ["y[_] = _"]), "not follow"),
        (
            "y[i] = bitcast(f32, i32(x[i]))",
            "n",
            lambda p: write_casts(p, p.body(), bitcasts={"i32": {"f32": "i16"}}),
            "32 bits",
        ),
        ("t: R\nt = x[i]", "n", lambda p: spell_out_conversions(p, p.body()), "set_precision"),
    ],
)
def test_refusals(body, hi, rewrite, words):
    with pytest.raises(SchedcError, match=words):
        rewrite(loop(body, hi))
