"""What Exo programs rely on besides the results of rewrites: list cursors, classes of error."""

from __future__ import annotations

import numpy as np
import pytest

import schedc
from schedc import *
from schedc.API import Procedure
from schedc.platforms.x86 import *
from schedc.stdlib.scheduling import *
from schedc.stdlib.stdlib import auto_stage_mem, cleanup, tile_loops


@config
class Unit:
    gain: f32
    count: index


@proc
def scale(n: size, s: f32, x: f32[n], y: f32[n]):
    for i in seq(0, n):
        x[i] = s
        y[i] = s


@proc
def nothing():
    pass


def test_the_arguments_are_a_list_cursor():
    args = scale.args()
    assert isinstance(args.proc(), Procedure) and args == scale.args()
    assert [arg.name() for arg in args[1:][1:]] == ["x", "y"]
    assert [arg.name() for arg in args[::-2]] == ["y", "s"]
    assert set_window(scale, "x").forward(args[2:])[0].is_window()
    assert nothing.args() == []
    with pytest.raises(IndexError) as caught:
        args[4]
    assert isinstance(caught.value, SchedcError)


GAP = scale.find("x = _").before()


@pytest.mark.parametrize(
    ("mistake", "kind"),
    [
        (lambda: divide_loop(scale, "i", 2, ["io"]), TypeError),
        (lambda: merge_writes(scale, "x = _ ; y = _"), ValueError),
        (lambda: specialize(scale, "x = _", "s > 0.0"), SchedulingError),
        (lambda: stage_mem(scale, "x = _", "x[i, 0]", "t"), SchedulingError),
        (lambda: stage_mem(scale, "x = _", 3, "t"), TypeError),
        (lambda: set_window(scale, "s"), SchedulingError),
        (lambda: insert_noop_call(scale, GAP, prefetch, ["x[i:i + 1]"]), SchedulingError),
        (lambda: insert_noop_call(scale, GAP, prefetch, ["x[i:i + 1]", "s"]), SchedulingError),
    ],
)
def test_a_mistake_raises_the_class_that_exo_raises(mistake, kind):
    with pytest.raises(kind, match=r"test_habits\.py:\d+") as caught:
        mistake()
    assert isinstance(caught.value, SchedcError)


@pytest.mark.parametrize(
    "call",
    [
        proc,
        config,
        lambda **option: instr("", **option),
        scale.compile,
        scale.c_code_str,
        lambda **option: check_equivalent(scale, scale, **option),
        lambda **option: schedc.compile_procs_to_strings([scale], "a.h", **option),
        lambda **option: simplify(scale, **option),
        lambda **option: replace_all(scale, [], **option),
        lambda **option: cleanup(scale, **option),
    ],
)
def test_fastmath_is_refused_with_the_right_spelling(call):
    with pytest.raises(SchedcError, match=r"(?s)fastmath.*test_habits\.py.*approx=True"):
        call(fastmath=True)


@pytest.mark.parametrize("write", ["Unit.count = i", "Unit.gain = x[i]"])
def test_source_cannot_write_a_config_from_a_loop_variable(write):
    with pytest.raises(TypeError, match="depends on a loop variable"):
        proc_from_source(f"def f(x: f32[4]):\n for i in seq(0, 4):\n  {write}")


@proc
def needs_three():
    assert Unit.count == 3
    pass


@pytest.mark.parametrize("value", [3, 4])
def test_a_config_field_that_a_nested_loop_rewrites_unchanged_stays_known(value):
    def define():
        @proc
        def f(n: size, m: size):
            Unit.count = 3
            for i in seq(0, n):
                needs_three()
                for j in seq(0, m - 1):
                    if j < i:
                        Unit.count = value
            needs_three()

    if value == 3:
        define()
    else:
        with pytest.raises(TypeError, match="could not prove"):
            define()


def test_an_array_of_registers_may_have_any_length():
    @proc
    def flip(n: size, x: f32[n, 8]):
        held: f32[n, 8] @ AVX2
        for i in seq(0, n):
            mm256_loadu_ps(held[i, :], x[i, :])
        for i in seq(0, n):
            mm256_storeu_ps(x[i, :], held[n - 1 - i, :])

    rows = np.arange(24, dtype=np.float32).reshape(3, 8)
    x = rows.copy()
    flip.compile("avx2")(x=x)
    assert (x == rows[::-1]).all()


def test_an_instructions_global_code_may_name_the_window_structs():
    helper = "static float last(struct exo_win_1f32c w) { return w.data[w.strides[0]]; }"

    @instr("*{out} = last({pair});", c_global=helper)
    def take_last(out: f32, pair: [f32][2]):
        out = pair[1]

    @proc
    def corner(x: f32[2, 2], out: f32):
        take_last(out, x[:, 0])

    out = np.zeros(1, np.float32)
    corner(np.float32([[1, 2], [3, 4]]), out)
    assert out[0] == 3


def test_errors_can_be_imported_from_where_exo_has_them():
    from schedc.API_scheduling import UnificationError
    from schedc.stdlib.scheduling import _UnificationError

    with pytest.raises(_UnificationError) as caught:
        replace(scale, scale.body(), nothing, quiet=True)
    assert type(caught.value) is UnificationError


def test_with_no_load_the_second_staging_cursor_unpacks_as_the_allocation():
    p, staged = auto_stage_mem(scale, scale.find_loop("i"), "y", "copy", rc=True)
    _, second, _, store = staged
    assert second == staged.alloc == p.find("copy: _") and not staged.load_stage
    assert store == p.body()[-1]


def test_one_division_by_tile_loops_is_left_as_written_and_has_no_idle_tail():
    p = scale.add_assertion("n % 4 == 0")
    q, (inner,) = tile_loops(p, [("i", 4)])
    assert str(inner.body()[0].idx()) == "4 * io + ii" and len(q.body()) == 1
    check_equivalent(p, q)
