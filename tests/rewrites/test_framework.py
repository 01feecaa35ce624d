from __future__ import annotations

from dataclasses import replace as with_fields

import pytest

import schedc
from schedc import InternalError, LimitError, SchedcError, SchedulingError, errors, proc
from schedc.ir import build
from schedc.ir.node import Sym
from schedc.ir.scalars import Scalar
from schedc.ir.verify import verify_proc
from schedc.rewrites import arguments, editing
from schedc.stdlib.scheduling import *
from tests.support.comparison import assert_same, define


@proc
def helper(v: f32):
    v = 1.0


@proc
def sample(n: size, x: f32[n, 4]):
    t: f32
    helper(t)
    for i in seq(0, n):
        x[i, 0] = t
    for i in seq(0, n):
        noop(x[i, 0])
        for j in seq(0, 4):
            x[i, j] += t


def converted(kind, value):
    return sched_op([kind])(lambda proc, value: value)(sample, value)


@pytest.mark.parametrize(
    ("kind", "value", "position"),
    [
        (arguments.ForCursorA, "i", 2),
        (arguments.ForCursorA, " i  #1", 3),
        (arguments.NestedForCursorA, "i j", 3),
        (arguments.AllocCursorA, "t", 0),
        (ArgOrAllocCursorA, "t", 0),
        (arguments.CallCursorA, "helper", 1),
        (arguments.CallCursorA, helper, 1),
    ],
)
def test_shorthands(kind, value, position):
    assert converted(kind, value) == sample.body()[position]


def test_a_name_falls_back_to_the_argument():
    assert converted(ArgOrAllocCursorA, "x") == sample.args()[1]


@pytest.mark.parametrize(
    ("kind", "value", "error"),
    [
        (BoolA, 1, TypeError),
        (ProcA, "helper", TypeError),
        (ArgOrAllocCursorA, "u", TypeError),
        (arguments.PosIntA, 0, TypeError),
        (arguments.IntA, True, TypeError),
        (arguments.NameA, "for", TypeError),
        (arguments.PrecisionA, "size", ValueError),
        (arguments.EnumA("a"), "b", ValueError),
        (arguments.ListA(arguments.NameA, 2), ["a"], TypeError),
        (arguments.GapCursorA, "t: _", TypeError),
        (arguments.ForCursorA, "x = _", TypeError),
        (arguments.ForCursorA, "k", SchedulingError),
        (arguments.ForCursorA, InvalidCursor(), InvalidCursorError),
        (arguments.ForCursorA, helper.body()[0], NotImplementedError),
        (arguments.NestedForCursorA, "i", ValueError),
        (arguments.NestedForCursorA, "i j #1", SchedulingError),
    ],
)
def test_bad_arguments_raise_the_class_that_schedules_catch(kind, value, error):
    with pytest.raises(error, match="argument `value`") as caught:
        converted(kind, value)
    assert isinstance(caught.value, SchedcError)


def test_a_new_expression_takes_no_index_from_a_buffer_that_is_written():
    p = define("def f(k: i32[1], x: f32[4]):\n    k[0] = 1")
    with pytest.raises(TypeError, match="cannot supply an index"):
        insert_noop(p, p.body().after(), "x[k[0]]")


def test_there_is_no_currying():
    for call in lambda: rename("g"), lambda: rename("g", "h"), lambda: rename(sample, nam="g"):
        with pytest.raises(schedc.SchedcTypeError):
            call()


def test_an_error_names_the_operation_the_line_and_the_code():
    with pytest.raises(SchedulingError) as caught:
        reorder_stmts(sample, sample.body()[:2])
    text = str(caught.value)
    assert text.startswith("reorder_stmts: `helper(t)` would use `t`")
    assert "reorder_stmts(sample, sample.body()[:2])" in text
    assert "^ out of scope" in text


def test_a_user_operation():
    @sched_op([BlockCursorA, BoolA])
    def pad(proc, block, after=False):
        return insert_pass(proc, block.after() if after else block.before())

    padded = pad(pad(sample, sample.body()[0]), "t: _", after=True)
    assert [type(s) for s in padded.body()[:3]] == [PassCursor, AllocCursor, PassCursor]
    assert is_atomic_scheduling_op(pad) and not is_atomic_scheduling_op(repeat)
    assert_same(sample, padded)


def test_runaway_recursion_is_a_limit():
    endless = sched_op([])(lambda proc: endless(proc))
    with pytest.raises(LimitError):
        endless(sample)


LOOP = sample.body()[2]
WRITE = LOOP.body()[0]


@pytest.mark.parametrize(
    ("region", "stmts"),
    [
        (WRITE._region, [WRITE._node] * 2),
        (LOOP.after()._region, [with_fields(LOOP._node, tag=object(), body=(build.pass_stmt(),))]),
        (WRITE._region, [with_fields(WRITE._node, rhs=build.as_expr(1))]),
        (sample.body()[0]._region, [with_fields(sample.body()[0]._node, type=Scalar.F64)]),
        (
            sample.body()[0]._region,
            [with_fields(sample.body()[0]._node, shape=(build.as_expr(2),))],
        ),
    ],
)
def test_the_verifier_catches_a_faulty_edit(region, stmts):
    with pytest.raises(InternalError):
        editing.edit(sample, region, stmts)
    verify_proc(insert_pass(sample, LOOP.after())._ir)


def test_an_edit_can_be_proved_afresh():
    longer = with_fields(LOOP._node, hi=build.add(LOOP._node.hi, 1))
    with pytest.raises(SchedulingError, match="stays within"):
        editing.edit(sample, LOOP._region, [longer], reprove=True)


def test_limits():
    nest, deep = WRITE._node, WRITE._node.rhs
    for _ in range(100):
        nest = build.loop(Sym("k"), 0, 1, [nest])
    for _ in range(256):
        deep = build.op("neg", deep)
    for stmts in [nest], [with_fields(WRITE._node, rhs=deep)]:
        with pytest.raises(LimitError):
            editing.edit(sample, WRITE._region, stmts)
    with pytest.raises(LimitError):
        editing.edit(sample, WRITE._region, [build.pass_stmt() for _ in range(100_000)])
    with pytest.raises(LimitError):
        editing.require_room(sample, LOOP._stmts, 10**9)


def test_the_front_door_has_every_name():
    for name in [*schedc.__all__, *schedc._LAZY]:
        assert getattr(schedc, name)
    classes = [v for v in vars(errors).values() if isinstance(v, type) and issubclass(v, Exception)]
    assert all(getattr(schedc, kind.__name__) is kind for kind in classes)
    assert schedc.stdlib.scheduling.rename is rename
