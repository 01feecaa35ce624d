"""check_equivalent accepts the four allowed kinds of change, and finds every other difference."""

from __future__ import annotations

import numpy as np
import pytest

from schedc import (
    NotEquivalentError,
    SchedcError,
    check_equivalent,
    config,
    instr,
    proc,
    proc_from_source,
)
from schedc.libs.externs import select  # noqa: F401

VECTORS = "n: size, x: f32[n], w: f32[n], y: f32[n]"
EACH = "for i in seq(0, n):"


def written(*lines, params=VECTORS):
    return proc_from_source(f"def f({params}):\n" + "".join(f"    {line}\n" for line in lines))


def mapped(expression, params=VECTORS):
    return written(f"{EACH} y[i] = {expression}", params=params)


def difference(p, q, **options):
    with pytest.raises(NotEquivalentError) as caught:
        check_equivalent(p, q, **options)
    return caught.value


DOT = written("y[0] = 0.0", f"{EACH} y[0] += x[i] * w[i]")


def dot_in_lanes(tail="n / 8 * 8"):
    return written(
        "s: f32[8]",
        "for j in seq(0, 8): s[j] = 0.0",
        "for i in seq(0, n / 8):",
        "    for j in seq(0, 8): s[j] = fma(x[8 * i + j], w[8 * i + j], s[j])",
        "y[0] = 0.0",
        f"for i in seq({tail}, n): y[0] += x[i] * w[i]",
        "for j in seq(0, 8): y[0] += s[j]",
    )


def test_a_reordered_and_fused_sum_passes_on_every_kind_of_value():
    check_equivalent(DOT, dot_in_lanes(), trials=400)


def test_one_lost_term_of_a_sum_is_found():
    error = difference(DOT, dot_in_lanes(tail="min(n / 8 * 8 + 1, n)"))
    assert "y[0]" in str(error)
    x, w, y = (error.inputs[name] for name in "xwy")
    DOT(**error.inputs)
    assert y[0] == pytest.approx(x @ w)


def test_a_reordered_maximum_passes_though_nan_and_zeros_depend_on_the_order():
    forward = written(f"{EACH} y[0] = max(x[i], y[0])")
    backward = written(f"{EACH} y[0] = max(x[n - 1 - i], y[0])")
    check_equivalent(forward, backward, trials=200)


def test_a_reordered_sum_may_feed_division_externs_and_branches():
    def normalized(index):
        return written(
            "s: f32",
            "s = 0.0",
            f"{EACH} s += x[{index}]",
            EACH,
            "    y[i] = select(s, w[i], sqrt(abs(s)), f32(i32(s))) + w[i] / s",
            "    if s > x[i]: y[i] = 0.0",
        )

    check_equivalent(normalized("i"), normalized("n - 1 - i"), trials=300)


def test_approximate_math_passes_and_a_slightly_wrong_argument_does_not():
    exact = mapped("exp2(x[i]) * w[i]")
    check_equivalent(exact, mapped("exp2(x[i], approx=True) * w[i]"))
    difference(exact, mapped("exp2(x[i] + 0.00001, approx=True) * w[i]"))


def test_a_change_of_precision_passes_but_hides_no_mistake():
    def through(kind, constant="0.1", params=VECTORS):
        body = f"t: {kind}", f"{EACH}", "    t = x[i]", f"    t = t * {constant}", "    y[i] = t"
        return written(*body, params=params)

    plain = through("f32")
    check_equivalent(plain, through("f16"))
    check_equivalent(plain, through("f64", params=VECTORS.replace("f32", "f64")))
    difference(plain, through("f16", constant="0.101"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("x[i] / 3.0", "x[i] * 0.33333334"),  # one ULP, which no allowed change explains
        ("max(x[i], 0.0)", "max(0.0, x[i])"),  # only on NaN and -0.0
    ],
)
def test_without_an_allowed_change_the_bits_must_agree(first, second):
    difference(mapped(first), mapped(second))


def test_integers_must_agree_even_at_their_limits():
    params = "n: size, x: i32[n], y: i32[n]"
    difference(mapped("x[i] * 2 / 2", params), mapped("x[i]", params))


def test_the_main_loop_of_a_large_tile_is_reached():
    tiled = written(
        "for io in seq(0, n / 64 / 48):",
        "    for ii in seq(0, 3071): y[3072 * io + ii] = x[3072 * io + ii]",
        "for i in seq(n / 64 / 48 * 3072, n): y[i] = x[i]",
    )
    assert difference(mapped("x[i]"), tiled).inputs["n"] >= 3072


def test_inputs_satisfy_the_asserts_of_both():
    params = "n: size, m: size, s: stride, x: [f32][n, m], y: [f32][n]"
    asserts = "assert n % 96 == 5 and m + n > 700", "assert stride(x, 0) == s"
    p = written(*asserts, f"{EACH} y[i] = x[i, m - 1]", params=params)
    more = "assert stride(y, 0) == 2 and aligned(y, 256)"
    inputs = difference(p, written(more, f"{EACH} y[i] = x[i, 0]", params=params)).inputs
    assert inputs["n"] % 96 == 5 and inputs["n"] + inputs["m"] > 700
    assert inputs["x"].strides[0] == 4 * inputs["s"]
    assert inputs["y"].strides == (8,) and inputs["y"].ctypes.data % 256 == 0


def test_index_arrays_keep_to_their_ranges_and_their_order():
    def bags(index):
        return written(
            "assert at[0] == 0 and at[n] == nnz",
            "assert all(0 <= at[b] <= at[b + 1] <= nnz for b in seq(0, n))",
            "assert all(1 <= idx[k] + 1 <= rows for k in seq(0, nnz))",
            EACH,
            f"    for k in seq(at[i], at[i + 1]): y[i] += x[idx[{index}]]",
            params="n: size, nnz: size, rows: size, at: i64[n + 1], idx: ui8[nnz], "
            "x: f32[rows], y: f32[n]",
        )

    forward = bags("k")
    check_equivalent(forward, bags("at[i] + at[i + 1] - 1 - k"))
    at = difference(forward, bags("at[i]")).inputs["at"]
    assert at[0] == 0 and (np.diff(at) >= 0).all()


@config
class Gain:
    value: f32


@instr("{y_data} = {x_data}; (&{y_data})[1] = 0;")
def copy_and_spill(y: [f32][1], x: [f32][1]):
    y[0] = x[0]


def test_an_instruction_that_writes_past_the_end_is_found():
    @proc
    def spilling(n: size, x: f32[n], w: f32[n], y: f32[n]):
        for i in seq(0, n):
            copy_and_spill(y[i : i + 1], x[i : i + 1])

    assert "writes outside `y`" in str(difference(mapped("x[i]"), spilling))


def test_config_fields_get_values():
    p = written(f"{EACH} y[i] = Gain.value * x[i] + w[i]")
    check_equivalent(p, written(f"{EACH} y[i] = fma(Gain.value, x[i], w[i])"))
    assert (Gain, "value") in difference(p, mapped("w[i]")).config_state


def test_what_cannot_be_compared_is_an_error_and_never_a_pass():
    with pytest.raises(SchedcError, match="same arguments"):
        check_equivalent(DOT, written("pass", params="n: size"))
    small, large = (written(f"assert n {test}", "y[0] = 1.0") for test in ("< 4", "> 4"))
    with pytest.raises(SchedcError, match="no input"):
        check_equivalent(small, large)


def test_procedures_with_only_scalars_or_no_arguments_at_all():
    nothing, params = written("pass", params=""), "k: i32, x: f32[3], y: f32"
    check_equivalent(nothing, nothing)
    in_range = "assert 0 <= k < 3"
    chosen, first = (written(in_range, f"y = x[{at}]", params=params) for at in ("k", "0"))
    assert difference(chosen, first).inputs["k"] in (1, 2)


def test_data_that_bounds_a_loop_stays_small_even_with_no_assert():
    loop, params = "for k in seq(at[0], at[1]): y += ", "at: i64[2], y: f32"
    once, twice = (written(loop + step, params=params) for step in ("1.0", "2.0"))
    check_equivalent(once, once)
    assert abs(difference(once, twice).inputs["at"]).max() < 100
