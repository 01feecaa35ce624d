"""What procedures mean, checked by running them, and that they print and parse back."""

from __future__ import annotations

import math
import types

import numpy as np
import pytest

from schedc import (
    DRAM,
    ExoType,
    SchedcError,
    config,
    instr,
    instr_from_source,
    proc,
    proc_from_source,
)
from schedc import API_scheduling as ops
from schedc.ir.equivalence import same_procs
from schedc.ir.scalars import Scalar
from tests.support.user_externs import Twice


class Scratch(DRAM):
    pass


class Root(Twice):
    builtin = "sqrt"


def floats(*values):
    return np.array(values, np.float32)


def assert_round_trip(p, **names):
    assert same_procs(proc_from_source(str(p), names)._ir, p._ir)


def test_control_division_floors_and_data_division_does_not():
    @proc
    def halves(x: f32[4], y: f32[4]):
        for i in seq(0, 4):
            y[i] = x[(i - 3) / 2 + 2] + x[(i - 1) % (2 * 2)] * (1 / 2)

    x, y = floats(1, 2, 4, 8), floats(0, 0, 0, 0)
    halves.interpret(x, y)
    assert list(y) == [x[(i - 3) // 2 + 2] + x[(i - 1) % 4] / 2 for i in range(4)]
    assert_round_trip(halves)


def test_omitted_bounds_and_indices_leave_the_rest_whole():
    @proc
    def mark(n: size, v: [f32][n]):
        for i in seq(0, n):
            v[i] += 1.0

    @proc
    def views(x: f32[6, 4]):
        rows = x[2:]
        inner = rows[:, 1:3]
        mark(4, inner[:, 0])
        mark(4, x[0])
        mark(2, inner[3, :])

    x, expected = np.zeros((6, 4), np.float32), np.zeros((6, 4), np.float32)
    views.interpret(x)
    expected[2:, 1] += 1
    expected[0] += 1
    expected[5, 1:3] += 1
    assert (x == expected).all()
    assert_round_trip(views, mark=mark)


def test_inner_scopes_shadow_and_chains_are_conjunctions():
    @proc
    def shadow(b: bool, x: f32[8]):
        for i in seq(0, 8):
            if 1 <= i < 3 or b == False:  # noqa: E712
                x[i] += 1.0
            elif i == 7:
                for i in par(4, 6):
                    x[i] += 2.0

    x = np.zeros(8, np.float32)
    shadow.interpret(True, x)
    assert list(x) == [0, 1, 1, 0, 2, 2, 0, 0]
    assert "b: bool @ DRAM" in str(shadow)
    assert_round_trip(shadow)


def test_python_values_are_captured_at_definition():
    width, scale, flag = np.int64(3), np.float32(-0.5), True
    tile = types.SimpleNamespace(last=2, memory=Scratch)

    @proc
    def captured(x: f32[width]):
        t: f32 @ (tile.memory if flag else DRAM)
        t = math.pi
        if flag:
            x[tile.last] = t * scale

    scale = 100.0
    x = floats(0, 0, 0)
    captured.interpret(x)
    assert x[2] == np.float32(math.pi) * -0.5
    assert captured.find("t: _").mem() is Scratch
    assert_round_trip(captured, Scratch=Scratch)


BUILT_INS = """
def exp2(x: f32[3], y: f32[6]):
    y[0] = max(x[0], min(x[1], inf))
    y[1] = exp2(x[1])
    y[2] = abs(-x[2]) + sqrt(x[2])
    y[3] = fma(x[0], x[1], x[2])
    y[4] = bitcast(f32, (bitcast(ui32, x[2]) >> 23 ^ 3) << 23 & 0x7FFFFFFF | 0)
    y[5] = f32(i8(x[2] * 100.0)) + max(-inf, nan) * 0
"""


@pytest.mark.parametrize("scope", ["empty", "numpy", "inert", "procedure", "extern"])
def test_built_ins_are_not_disturbed_by_python_names(scope):
    from schedc.frontend import syntax

    names = {
        "empty": {},
        "numpy": vars(np),
        "inert": vars(syntax),
        "procedure": {"exp2": proc_from_source(BUILT_INS, {}), "max": math},
        "extern": {"sqrt": Root("sqrt")},
    }[scope]
    p, y = proc_from_source(BUILT_INS, names), np.zeros(6, np.float32)
    p.interpret(floats(1, 3, 4), y)
    np.testing.assert_array_equal(y, [3, 8, 6, 7, 8, math.nan])
    assert_round_trip(p)


def test_an_extern_hides_a_built_in_and_checks_its_own_arguments():
    names = {"tanh": Twice("tanh")}
    p, x = proc_from_source("def p(x: f32[1]): x[0] = tanh(x[0])", names), floats(3)
    p.interpret(x)
    assert x[0] == 6
    with pytest.raises(TypeError, match="expected one scalar"):
        proc_from_source("def p(x: f32): x = tanh(x, x)", names)


def test_noop_takes_any_operand():
    @instr("sync();")
    def sync():
        noop()

    @proc
    def hints(n: size, x: f32[n, 4], idx: i32[n]):
        for i in seq(0, n):
            noop(x, x[i + 9], x[i, 7], idx[i + 1], i * 2, i < n, x[i, 0] + 1, seq(0, i), 3, 0.5)
            noop(required=True)
            sync(required=True)
            noop()

    operands = hints._ir.body[0].body[0].args
    kinds = "f32 f32 f32 i32 index bool f32 index int literal"
    assert [str(e.type) for e in operands] == kinds.split()
    assert str(hints).endswith("noop(required=True)\n        sync(required=True)\n        pass")
    assert_round_trip(hints, sync=sync)


def test_a_procedure_named_noop_is_called():
    @proc
    def noop(x: f32[1]):
        x[0] = 1.0

    @proc
    def caller(x: f32[1]):
        noop(x)

    x = floats(0)
    caller.interpret(x)
    assert x[0] == 1


def test_indices_and_bounds_from_integer_arguments():
    @proc
    def bags(table: f32[4], idx: i32[2, 3], ends: i64[2], out: f32[2]):
        assert all(0 <= idx[b, k] < 4 for b in seq(0, 2) for k in seq(0, 3))
        assert all(ends[b] <= 3 for b in seq(0, 2)) and aligned(table, 4)
        for b in seq(0, 2):
            row = idx[b]
            for k in seq(0, ends[b]):
                out[b] += table[row[k]]

    out = floats(0, 0)
    bags.interpret(floats(1, 2, 4, 8), np.int32([[3, 1, 0], [2, 2, 2]]), np.int64([2, -1]), out)
    assert list(out) == [10, 0]
    assert_round_trip(bags)


def test_a_test_of_an_index_guards_an_access_and_other_tests_are_of_data():
    @proc
    def guarded(idx: i32[3], mask: i32[3], x: f32[2], y: f32[3]):
        for k in seq(0, 3):
            if idx[k] >= 0 and idx[k] < 2 and mask[k] == 1 and idx[k] & 1 == 1:
                y[k] = x[idx[k]]
            mask[k] = 0

    y = floats(0, 0, 0)
    guarded.interpret(np.int32([1, 9, 1]), np.int32([1, 1, 0]), floats(5, 7), y)
    assert list(y) == [7, 0, 0]
    assert guarded.find("mask[_]").type() is ExoType.I32
    assert_round_trip(guarded)


@pytest.mark.parametrize("form", ["seq", "par", "hwloop", "blocks", "threads"])
def test_every_loop_form_means_the_sequential_loop(form):
    p = proc_from_source(f"def p(x: f32[3]):\n for i in {form}(1, 3): x[i] = 2")
    x = floats(0, 0, 0)
    p.interpret(x)
    assert list(x) == [0, 2, 2]
    assert f"in {form}(1, 3)" in str(p)


def test_configs():
    @config
    class Mode:
        """How to scale."""

        scale: f32
        step: stride
        on: bool

    @config(readwrite=False)
    class Hidden:
        n: size

    @proc
    def apply(x: f32[2]):
        """Triples the first element."""
        Mode.scale = 3
        Mode.step = stride(x, 0)
        Mode.on = True
        if Mode.on and Mode.step == 1:
            x[0] = x[0] * Mode.scale

    x = floats(2, 2)
    apply.interpret(x)
    assert list(x) == [6, 2]
    assert Mode.fields() == [("scale", Scalar.F32), ("step", Scalar.STRIDE), ("on", Scalar.BOOL)]
    assert Mode.is_allow_rw() and not Hidden.is_allow_rw()
    assert_round_trip(apply, Mode=Mode)


def test_an_instruction_from_source_is_parsed_on_first_use_with_the_values_of_its_day():
    made = []
    for lanes in (2, 4):
        made.append(instr_from_source("def zero(v: [f32][lanes]): v[0] = 0", "{v_data} = 0;"))
    broken = instr_from_source("def broken(v: f32): v = missing", "")
    assert [str(i).splitlines()[0] for i in made] == [
        f"def zero(v: [f32][{lanes}] @ DRAM):" for lanes in (2, 4)
    ]
    assert broken.name() == "broken"
    with pytest.raises(SchedcError, match="missing"):
        str(broken)


def test_each_step_of_a_schedule_parses_back():
    @proc
    def scale(n: size, k: index, b: bool, x: f32[4 * n], y: [f32][4 * n]):
        for i in seq(0, 4 * n):
            if b and -k < i:
                y[i] += -2 * x[i]

    steps = [
        lambda p: ops.divide_loop(p, "i", 3, ["i", "i"], tail="cut"),
        lambda p: ops.unroll_loop(p, "i #1"),
        lambda p: ops.bind_expr(p, "-2", "x"),
        lambda p: p.partial_eval(k=-5, b=True),
        lambda p: p.partial_eval(n=2),
        ops.simplify,
    ]
    for step in steps:
        scale = step(scale)
        assert_round_trip(scale)
    y = np.zeros(8, np.float32)
    scale.interpret(np.arange(8, dtype=np.float32), y)
    assert list(y) == [0, 0, 0, 0, 0, 0, -12, -14]
