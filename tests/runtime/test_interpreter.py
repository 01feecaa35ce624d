"""The interpreter against NumPy, and where it stops."""

from __future__ import annotations

import ml_dtypes
import numpy as np
import pytest

from schedc import ConfigState, Extern, InterpreterError, config, instr, proc
from schedc.libs.externs import select  # noqa: F401
from schedc.runtime.interpreter import interpret
from schedc.syntax.procedures import parse_source

rng = np.random.default_rng(0)


def whole(*shape, dtype=np.float32):
    return rng.integers(-9, 10, shape).astype(dtype)


def test_windows_of_any_strides_go_through_calls():
    @proc
    def dot(n: size, a: [f32][n], b: [f32][n], out: f32):
        for k in seq(0, n):
            out += a[k] * b[k]

    @proc
    def product(m: size, n: size, A: [f32][2, m, n], B: [f32][n, m], C: [f32][m, m]):
        top = A[1, :, :]
        for i in seq(0, m):
            for j in seq(0, m):
                dot(n, top[i, :], B[:, j], C[i, j])
                C[i, j] += A[0, i, 0]

    A, B, block = whole(2, 3, 8)[:, ::-1, ::2], whole(3, 4).T, whole(3, 6)
    expected = block.copy()
    expected[:, ::-2] += A[1] @ B + A[0, :, :1]
    product.interpret(A=A, B=B, C=block[:, ::-2])
    assert (block == expected).all()


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [("f16", np.float16), ("bf16", ml_dtypes.bfloat16), ("f64", np.float64), ("i8", np.int8)],
)
def test_each_step_rounds_or_wraps_in_its_own_type(kind, dtype):
    @proc
    def total(n: size, x: [{kind}][n], out: {kind}):
        for i in seq(0, n):
            out += x[i]

    x = rng.uniform(0, 100, 400).astype(dtype)[::-2]
    out = np.zeros((), dtype)
    total.interpret(x=x, out=out)
    assert out == np.add.accumulate(x, dtype=dtype)[-1]


@instr("")
def load_some(dst: [f32][4], src: [f32][4], count: size):
    for i in seq(0, 4):
        if i < count:
            dst[i] = src[i]


def test_a_window_may_overhang_and_unset_lanes_may_be_computed_on():
    @proc
    def tail(x: f32[6], y: f32[2]):
        v: f32[4]
        load_some(v, x[4:8], 2)
        for i in seq(0, 4):
            v[i] = select(0.0, 1.0, v[i] * 2.0, v[3])
        load_some(y[0:4], v, 2)

    x, y = whole(6), whole(2)
    tail.interpret(x, y)
    assert (y == 2 * x[4:]).all()


def test_indices_bounds_and_branches_come_from_data():
    @proc
    def bags(n: size, m: size, at: i32[n + 1], idx: ui8[m], x: f32[9], y: f32[n]):
        assert all(0 <= at[b] <= m for b in seq(0, n + 1))
        assert all(idx[k] < 9 for k in seq(0, m))
        for b in seq(0, n):
            for k in seq(at[b], at[b + 1]):
                noop(x[idx[k + 100]])
                if x[idx[k]] > 0.0:
                    y[b] += x[idx[k]]

    at, idx, x = np.int32([0, 4, 2, 7]), np.uint8([8, 1, 1, 5, 0, 3, 2]), whole(9)
    y = np.zeros(3, np.float32)
    bags.interpret(at=at, idx=idx, x=x, y=y)
    assert y.tolist() == [x[idx[lo:hi]].clip(0).sum() for lo, hi in zip(at, at[1:])]


@config
class Setting:
    gain: f32
    shift: index


@proc
def amplify(x: f32[2]):
    if Setting.shift == 1:
        x[1] = x[1] * Setting.gain
    Setting.gain = 0.1


def test_config_state_goes_in_and_comes_out():
    state, x = ConfigState({(Setting, "gain"): 3, (Setting, "shift"): 1}), np.float32([1, 2])
    amplify.interpret(state, x)
    assert x.tolist() == [1, 6]
    assert state[Setting, "gain"] == np.float32(0.1)
    with pytest.raises(InterpreterError, match="Setting.shift"):
        amplify.interpret(x)


def test_an_unset_value_stops_at_an_argument_and_shows_both_lines():
    @proc
    def careless(y: f32[2]):
        t: f32[2]
        t[0] = 1.0
        for i in seq(0, 2):
            t[i] += 1.0
            y[i] = -t[i]

    y = np.zeros(2, np.float32)
    with pytest.raises(InterpreterError, match="from `t` reaches an argument") as caught:
        careless.interpret(y)
    assert "y[i] = -t[i]" in str(caught.value) and "t: f32[2]" in str(caught.value)
    assert y.tolist() == [-2, 0]


def test_an_unset_value_stops_at_a_branch():
    @proc
    def careless(y: f32):
        t: f32
        if t + 1.0 < 0.0:
            y = 0.0

    with pytest.raises(InterpreterError, match="reaches a branch"):
        careless.interpret(np.zeros((), np.float32))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x[0, 3] = 0.0", "dimension 1 is 3, and only 0 to 2 exist"),
        ("x[0, 0] = x[0 - 1, 0]", "dimension 0 is -1"),
        ("w = x[0, 2:6]; w[1] = 0.0", "is 1, and only 0 to 0 exist"),
        ("w = x[2, 0:3]; w[0] = 0.0", "window of `x` at index 2"),
    ],
)
def test_a_bad_index_stops_the_run_even_inside_the_array(body, message):
    unchecked = parse_source(f"def f(x: f32[2, 3]):\n    {body}", {})
    with pytest.raises(InterpreterError, match=message):
        interpret(unchecked, [whole(2, 3)], {})


def test_an_extern_with_no_python_meaning_says_so():
    class Opaque(Extern):
        def typecheck(self, args):
            return args[0].type

    opaque = Opaque("opaque")

    @proc
    def use(x: f32):
        x = opaque(x)

    with pytest.raises(InterpreterError, match="`opaque` cannot be interpreted"):
        use.interpret(np.ones((), np.float32))


def test_bitcast_keeps_a_signalling_nan_in_an_f32_argument():
    @proc
    def swap(x: f32[1], bits: ui32[1]):
        old: ui32
        old = bitcast(ui32, x[0])
        x[0] = bitcast(f32, bits[0])
        bits[0] = old

    @proc
    def caller(x: f32[1], bits: ui32[1]):
        swap(x, bits)

    x, bits = np.uint32([0x7F800001]), np.uint32([0xFF812345])
    caller.interpret(x.view(np.float32), bits)
    assert (x[0], bits[0]) == (0xFF812345, 0x7F800001)
