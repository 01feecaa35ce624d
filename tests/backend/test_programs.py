"""Emitted C computes what NumPy does, cleanly, under each compiler and the sanitizers."""

from __future__ import annotations

import numpy as np
import pytest

from schedc import *
from schedc.libs.externs import expf, fmaxf, relu, select, sigmoid, sin, sqrt
from schedc.libs.memories import AVX2, DRAM_STACK, DRAM_STATIC
from schedc.stdlib.scheduling import *
from tests.support.sanitized import COMPILERS, SANITIZERS, run_sanitized

CASES = {}


def case(make):
    """`make` gives a procedure, its arguments, and what the last of them must then hold."""
    CASES[make.__name__] = make
    return make


def ramp(*shape, dtype=np.float32):
    return np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape).astype(dtype)


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


@case
def floor_division_of_negative_and_huge_indices():
    @proc
    def marks(k: index, y: f32[9, 3, 4, 5, 2]):
        for i in seq(0, 9):
            y[i, (k + i) % 3, (k + i) % 4, (k + i) / 7 % 5, (k + i) / 8 % 2] = 1.0

    k, expected = -(2**40) - 4, zeros(9, 3, 4, 5, 2)
    for i in range(9):
        expected[i, (k + i) % 3, (k + i) % 4, (k + i) // 7 % 5, (k + i) // 8 % 2] = 1
    return marks, [k, np.zeros_like(expected)], expected


@case
def operands_keep_their_grouping():
    @proc
    def grouped(n: size, b: bool, x: f32[3], y: f32[12]):
        assert n <= 3
        y[9 - (n - (1 - n))] = x[0] - (x[1] - x[2]) / (x[1] * x[1]) - -x[0]
        if (n == 1 or n == 2) and b == False or n == n and n > 2:  # noqa: E712
            y[0] = 1.0
        if (n < 2) == b:
            y[max(1, min(n, 2)) - -n - 3 + 1] = 5.0

    return grouped, [2, False, ramp(3), zeros(12)], [1, 0, 5, 0, 0, 0, 2.25, 0, 0, 0, 0, 0]


@case
def reserved_names():
    @proc
    def free(int: size, stdin: f32[int], NULL: f32[int]):
        abort: f32[int]
        aligned_alloc: f32[int]
        for linux in seq(0, int):
            abort[linux] = stdin[linux]
            aligned_alloc[linux] = abort[linux]
            NULL[linux] += aligned_alloc[linux]

    @proc
    def exp2(new: size, ctxt: f32[new], é: f32[new], e: f32[new], _Bool: f32[new]):
        free(new, ctxt, _Bool)
        for _ in seq(0, new):
            for __ in seq(0, 1):
                int64_t: f32
                schedc_floor_div: f32
                int64_t = é[_ + __]
                schedc_floor_div = e[_]
                _Bool[_] += relu(int64_t) * schedc_floor_div

    return exp2, [3, ramp(3), ramp(3), 2 * ramp(3), zeros(3)], [3, 10, 21]


@case
def templates_capture_nothing():
    @instr("float t = {src_data}; int i = 2;\n{dst_data} += t * i;")
    def add_twice(dst: [f32][1], src: [f32][1]):
        dst[0] += src[0] * 2.0

    @proc
    def captures(t: f32[4], y: f32[4]):
        for i in seq(0, 4):
            if i > 0:
                add_twice(y[i : i + 1], t[i : i + 1])
                add_twice(y[i : i + 1], t[i - 1 : i])

    return captures, [ramp(4), zeros(4)], [0, 6, 10, 14]


@case
def every_placeholder():
    @instr(
        "for (int k = 0; k < {n}; k++) {{ (&{w_data})[k * {w}.strides[0]] = "
        "*{s} + {d}[k] + {d_data}[0] * *{s_data} + (&{w_data} - {w_int}); }}"
    )
    def fill(n: size, s: f32, d: f32[n], w: [f32][n]):
        for k in seq(0, n):
            w[k] = s + d[k] + d[0] * s + 1.0

    @proc
    def placeholders(d: f32[3], y: f32[3, 2]):
        s: f32
        s = 10.0
        fill(3, s, d, y[:, 1])

    return placeholders, [ramp(3), zeros(3, 2)], [[0, 22], [0, 23], [0, 24]]


@case
def a_stride_spelled_as_in_a_procedure():
    @instr("(&{w_data})[{stride(w, 0)} + {stride( w,1 )}] = 1;")
    def mark(w: [f32][2, 2]):
        w[1, 1] = 1.0

    @proc
    def marks(y: f32[2, 3]):
        mark(y[:, 1:3])

    return marks, [zeros(2, 3)], [[0, 0, 0], [0, 0, 1]]


@case
def windows_of_windows_through_calls():
    @proc
    def add(n: size, src: [f32][n], dst: [f32][n]):
        assert stride(dst, 0) == 1
        for i in seq(0, n):
            dst[i] += src[i]

    @proc
    def columns(a: [f32][4, 3], y: f32[2, 3]):
        lower = a[1:4, :]
        last = lower[:, 2]
        add(3, last, y[0, :])
        add(2, lower[1:3, 0], y[1, 1:3])

    a = ramp(8, 9)[::2, ::3]
    return columns, [a, zeros(2, 3)], [a[1:, 2], [0, *a[2:, 0]]]


@case
def an_exported_procedure_is_also_called():
    @proc
    def bump(x: f32):
        x += 1.0

    @proc
    def bump_two(y: f32[3]):
        bump(y[0])
        bump(y[2])

    return bump_two, [ramp(3)], [2, 2, 4], (bump, [zeros()])


@case
def a_buffer_outlives_its_windows():
    @proc
    def late(n: size, x: f32[n], y: f32[n]):
        t: f32[2, n]
        row = t[1, :]
        again = row[0:n]
        for i in seq(0, n):
            row[i] = x[i]
        for i in seq(0, n):
            y[i] = again[n - 1 - i]

    return late, [4, ramp(4), zeros(4)], [4, 3, 2, 1]


@case
def unused_things_draw_no_warning():
    @proc
    def idle(n: size, b: bool, s: f32, w: [f64][n, 2], y: f32[1]):
        never: f32
        unread: f32[4]
        summed: f32
        heap: f32[n]
        spare = w[0, :]
        unread[0] = 1.0
        summed += 1.0
        summed = summed
        for i in seq(0, n):
            pass
        y[0] = 2.0

    return idle, [1, True, zeros(), zeros(1, 2, dtype=np.float64), zeros(1)], [2]


@case
def configs_are_read_where_they_stand():
    @config
    class State:
        default: index
        gain: f32

    @proc
    def scaled(by: f32, y: [f32][1]):
        y[0] = y[0] * by

    @proc
    def moving(y: f32[4]):
        State.default = 2
        State.gain = 10.0
        tail = y[State.default : 4]
        for i in seq(0, State.default):
            State.default = 0
            tail[i] += 1.0
        scaled(State.gain, y[0:1])

    return moving, [ramp(4)], [10, 2, 4, 5]


@case
def indices_and_bounds_from_data():
    @proc
    def bags(ends: i32[3], idx: ui8[4], x: f32[5, 2], y: f32[2]):
        assert all(0 <= ends[b] <= 4 for b in seq(0, 3))
        assert all(0 <= idx[k] < 5 for k in seq(0, 4))
        for b in seq(0, 2):
            for k in seq(ends[b], ends[b + 1]):
                row = x[idx[k], :]
                if row[0] > 1.0:
                    y[b] += row[1]

    ends, idx = np.int32([0, 3, 1]), np.uint8([4, 0, 2, 1])
    return bags, [ends, idx, ramp(5, 2), zeros(2)], [16, 0]


@case
def integer_sums_wrap():
    @proc
    def wrap(y: i32[2]):
        y[0] += y[1]

    return wrap, [np.int32([2**31 - 1, 1])], [-(2**31), 1]


@case
def halves_are_summed_and_passed_to_externs():
    @proc
    def halves(x: f16[2], y: f16[2]):
        for i in seq(0, 2):
            y[i] += relu(x[i])

    return halves, [np.float16([-1, 1]), np.float16([5, 2048])], [5, 2048]


@proc
def stock_externs(x: f32[2], y: f32[7]):
    y[0] = sin(x[0])
    y[1] = expf(x[0])
    y[2] = sigmoid(x[1])
    y[3] = sqrt(x[0])
    y[4] = relu(x[1])
    y[5] = fmaxf(x[1], x[0])
    y[6] = select(x[1], x[0], 7.0, 8.0)


@case
def externs():
    expected = [np.sin(2), np.exp(2), 1 / (1 + np.exp(3)), np.sqrt(2), 0, 2, 7]
    return stock_externs, [np.float32([2, -3]), zeros(7)], pytest.approx(expected, rel=3e-7)


def test_the_interpreter_runs_the_stock_externs():
    proc, args, expected = externs()
    proc.interpret(*args)
    assert args[-1] == expected


@case
def arrays_are_aligned_in_every_stock_memory():
    @instr("*{out} += (uintptr_t){x} % 64 == 0;")
    def count_if_aligned(n: size, x: i8[n], out: f32):
        assert aligned(x, 64)
        out += 1.0

    @proc
    def allocations(n: size, count: f32):
        small: i8[3]
        large: i8[5000]
        heap: i8[n]
        stack: i8[3] @ DRAM_STACK
        static: i8[3] @ DRAM_STATIC
        count_if_aligned(3, small, count)
        count_if_aligned(5000, large, count)
        count_if_aligned(n, heap, count)
        count_if_aligned(3, stack, count)
        count_if_aligned(3, static, count)

    return allocations, [7, zeros()], 5


@case
def a_users_memory_and_extern():
    class Padded(DRAM):
        @classmethod
        def global_(cls):
            return "static void *padded(size_t bytes) { return malloc(bytes + 8); }"

        @classmethod
        def alloc(cls, new_name, prim_type, shape, srcinfo):
            return f"{prim_type} *{new_name} = padded({' * '.join(shape)} * sizeof({prim_type}));"

        @classmethod
        def window(cls, basetyp, baseptr, indices, strides, srcinfo):
            return super().window(basetyp, baseptr, indices, strides, srcinfo)

    class Difference(Extern):
        def typecheck(self, args):
            return args[0].type

        def compile(self, args, prim_type):
            return f"{args[0]} - {args[1]}"

    minus = Difference("minus")

    @proc
    def finish(t: [f32][2] @ Padded, y: f32[1]):
        y[0] = 2.0 * minus(t[1], t[0] - 1.0)

    @proc
    def custom(n: size, padded: f32[2], y: f32[1]):
        t: f32[n + 1, 2] @ Padded
        fixed: f32[2] @ Padded
        t[0, 1] = padded[0]
        t[1, 1] = padded[1]
        finish(t[0:2, 1], y)

    return custom, [2, ramp(2), zeros(1)], [4]


@case
def a_parallel_loop():
    @proc
    def rows(n: size, x: f32[n, n], y: f32[n]):
        for i in par(0, n):
            t: f32[n]
            for j in seq(0, n):
                t[j] = x[i, j]
            for j in seq(0, n):
                y[i] += t[j]

    return rows, [9, ramp(9, 9), zeros(9)], ramp(9, 9).sum(axis=1)


@instr("__builtin_prefetch(&{A_data}, 0, {locality_hint});")
def prefetch(A: R @ DRAM, locality_hint: size):
    noop(A, locality_hint)


def with_hint(p, operand, instruction=prefetch):
    p = insert_noop(p, p.find("y[_] += _").before(), operand, 0)
    return replace(p, "noop(_)", instruction)


@case
def hints_far_out_of_bounds_on_any_precision():
    @proc
    def far(n: size, a: f32[n, 3], h: f16[n], b: [i8][n], y: f32[n]):
        for i in seq(0, n):
            y[i] += a[i, 0]

    for operand in (f"a[i + {2**62}, -7]", "h[i - 1000]", f"b[{2**62} * i + {2**62}]"):
        far = with_hint(far, operand)
    halves, small = zeros(4, dtype=np.float16), zeros(8, dtype=np.int8)[::2]
    return far, [4, ramp(4, 3), halves, small, zeros(4)], [1, 4, 7, 10]


@case
def a_hint_loads_an_index_only_in_bounds():
    @instr('printf("%d ", (int)(((uintptr_t)&{A_data} - first) / sizeof(float)));', _FIRST)
    def show(A: R, unused: size):
        noop(A, unused)

    @instr("first = (uintptr_t){x};", _FIRST)
    def remember(x: f32[9]):
        pass

    @proc
    def gather(n: size, order: i32[2], idx: i32[n], x: f32[9], y: f32[n]):
        assert all(0 <= idx[k] < 9 for k in seq(0, n))
        remember(x)
        for k in seq(0, n):
            y[k] += x[idx[k]]

    gather = with_hint(gather, "x[idx[k + 2] + 100]", show)
    gather = with_hint(gather, "x[idx[order[k - 1]]]", show)
    return gather, [4, np.int32([3, -5]), np.int32([8, 0, 5, 2]), ramp(9), zeros(4)], [9, 1, 6, 3]


_FIRST = "static uintptr_t first;"
PRINTED = "105 102 2 "


@case
def hints_that_emit_nothing():
    @proc
    def quiet(x: f32[2], y: f32[2]):
        scalar: f32
        for i in seq(0, 2):
            noop(x[i + 1], 3)
            prefetch(scalar, 0)
            y[i] += x[i]

    return quiet, [ramp(2), zeros(2)], [1, 2]


def test_a_hint_on_a_register_emits_nothing():
    @proc
    def moved():
        t: f32[8]
        prefetch(t[3], 0)

    assert "__builtin_prefetch" in moved.c_code_str()
    assert "__builtin_prefetch" not in set_memory(moved, "t", AVX2).c_code_str()


BUILDS = {
    "gcc sanitized": ("gcc", ["-O1", "-DSCHEDC_CHECKS"], SANITIZERS),
    "gcc with threads": ("gcc", ["-O3", "-fopenmp"], []),
    **{cc: (cc, ["-O2"], []) for cc in COMPILERS[1:]},
}


@pytest.fixture(scope="module", params=BUILDS)
def results(request):
    made = {name: make() for name, make in CASES.items()}
    calls = [call for p, args, _, *others in made.values() for call in [(p, args), *others]]
    printed = run_sanitized(calls, *BUILDS[request.param])
    return {name: (args[-1], expected) for name, (_, args, expected, *_) in made.items()}, printed


@pytest.mark.parametrize("name", CASES)
def test_result(results, name):
    got, expected = results[0][name]
    if name == "externs":
        assert got == expected
    else:
        np.testing.assert_array_equal(got, expected)


def test_hints_point_where_they_say(results):
    assert results[1] == PRINTED
