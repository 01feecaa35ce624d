"""What `delete_config` and `call_eqv` know of the values that config fields hold."""

from __future__ import annotations

import pytest

from schedc import SchedulingError, config, proc_from_source
from schedc.stdlib.scheduling import call_eqv, delete_config, rename, write_config
from tests.support.comparison import assert_same


@config
class Unit:
    gain: f32
    pitch: stride
    on: bool


def define(params, *lines, **names):
    return proc_from_source("\n    ".join([f"def f({params}):", *lines]), {**globals(), **names})


set_up = define("gain: f32, pitch: stride", "Unit.gain = gain", "Unit.pitch = pitch")
clear = rename(define("g: f32, on: bool, x: f32[2]", "x[0] = 0.0"), "clear")
SET_UP = "set_up(g, stride(x, 0))"


@pytest.mark.parametrize(
    "first",
    [
        [SET_UP],
        ["Unit.pitch = 4", "Unit.gain = g"],
        ["if on:", f"    {SET_UP}", "else:", f"    {SET_UP}"],
        ["for i in seq(0, 2):", f"    {SET_UP}", "    x[i, 1] = Unit.gain"],
    ],
)
def test_a_call_that_sets_nothing_new_is_deleted(first):
    rest = ["x[0, 0] = Unit.gain", SET_UP, "x[1, 0] = Unit.gain"]
    p = define("g: f32, on: bool, x: f32[2, 4]", *first, *rest)
    assert_same(p, delete_config(p, p.body()[-2]))


def test_a_repeated_call_with_a_computed_value_and_a_stride_is_deleted():
    use = [SET_UP, "x[0, 0] += Unit.gain"]
    p = define("x: f32[2, 4]", "g: f32", "g = 2.0 * x[1, 1]", *use, *use)
    assert_same(p, delete_config(p, p.body()[-2]))


@pytest.mark.parametrize(
    "between", ["g = 2.0", "Unit.gain = h", "Unit.gain = x[0, 0]", "double(g)", "Unit.gain = v[1]"]
)
def test_a_write_whose_value_has_changed_stays(between):
    double = define("a: f32", "a = 2.0 * a")
    lines = ["Unit.gain = g", between, "Unit.gain = g", "x[1, 0] = Unit.gain"]
    p = define("g: f32, h: f32, v: f32[2], x: f32[2, 4]", *lines, double=double)
    with pytest.raises(SchedulingError, match="no read sees"):
        delete_config(p, p.body()[-2])


def test_elements_of_one_array_are_different_values():
    lines = ["Unit.gain = v[0]", "Unit.gain = v[1]", "x[0] = Unit.gain"]
    p = define("v: f32[2], x: f32[1]", *lines)
    with pytest.raises(SchedulingError, match="no read sees"):
        delete_config(p, p.body()[1])


def swapped(field, value, *before):
    call = ["clear(g, on, x)", "if Unit.on:", "    x[1] = Unit.gain"]
    start = ["Unit.gain = h", "Unit.on = other"]
    lines = [*start, *before, *(f"    {line}" for line in call)]
    p = define("g: f32, h: f32, on: bool, other: bool, x: f32[2]", *lines)
    setting = write_config(clear, clear.body().before(), Unit, field, value)
    return p, call_eqv(p, "clear(_)", setting)


@pytest.mark.parametrize(
    "case",
    [
        ("on", "True", "Unit.on = True", "for i in seq(0, 2):"),
        ("on", "True", "if other:"),
        ("on", "on", "Unit.on = True", "if on:"),
        ("gain", "g", "Unit.gain = g", "if on:"),
    ],
)
def test_a_callee_may_set_a_field_to_the_value_that_it_has(case):
    assert_same(*swapped(*case))


@pytest.mark.parametrize(
    "case",
    [
        ("on", "True", "if on:"),
        ("on", "True", "Unit.on = True", "for i in seq(0, 2):\n        Unit.on = False"),
        ("gain", "g", "if on:"),
        ("gain", "g", "Unit.gain = g", "g = 1.0", "if on:"),
    ],
)
def test_a_callee_may_not_set_a_field_that_is_read_to_another_value(case):
    with pytest.raises(SchedulingError, match="is not read"):
        swapped(*case)
