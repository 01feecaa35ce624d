from __future__ import annotations

import pytest

from schedc import DRAM, ExoType, ParseFragmentError, SchedcError, config, proc
from schedc.libs.externs import relu
from schedc.libs.memories import DRAM_STACK
from schedc.stdlib.scheduling import *


@config
class Unit:
    step: stride


@proc
def callee(v: [f32][4]):
    v[0] = 0.0


@proc
def sample(n: size, x: f32[n, 4], h: [f16][4] @ DRAM_STACK):
    assert n > 2
    t: f32[2]
    for i in par(1, n):
        w = x[i, 0:4]
        if i < 2:
            w[0] += -relu(w[1]) * max(w[2], 2.0)
        else:
            callee(w)
        noop(seq(0, i), required=True)
    h[0] = f16(exp2(t[0], approx=True))
    Unit.step = stride(h, 0)


ALLOC, LOOP, STORE, SETTING = sample.body()
WINDOW, BRANCH, NOOP = LOOP.body()
SUM, CALL = BRANCH.body()[0], BRANCH.orelse()[0]


def test_statements():
    assert (ALLOC.name(), ALLOC.type(), ALLOC.mem()) == ("t", ExoType.F32, DRAM)
    assert (LOOP.name(), LOOP.mode(), LOOP.lo().value(), LOOP.hi().name()) == ("i", "par", 1, "n")
    assert (SUM.name(), str(SUM.idx()), type(SUM)) == ("w", "0", ReduceCursor)
    assert (SETTING.config(), SETTING.field(), SETTING.rhs().dim()) == (Unit, "step", 0)
    assert CALL.subproc() is callee
    assert isinstance(NOOP, PassCursor) and NOOP.required() and NOOP.args()[0].hi().name() == "i"


def test_expressions():
    product = SUM.rhs()
    assert (product.op(), product.lhs().arg().name(), product.rhs().name()) == ("*", "relu", "max")
    assert [type(e) for e in product.rhs().args()] == [ReadCursor, LiteralCursor]
    assert [e.type() for e in product.rhs().args()] == [ExoType.F32, ExoType.R]
    assert (type(STORE.rhs()), STORE.rhs().type()) == (CastCursor, ExoType.F16)
    assert (STORE.rhs().arg().name(), STORE.rhs().arg().is_approx()) == ("exp2", True)
    point, (lo, hi) = WINDOW.winexpr().idx()
    assert (point.name(), lo.value(), hi.type()) == ("i", 0, ExoType.Int)


def test_parents():
    assert WINDOW.winexpr().idx()[1][0].parent() == WINDOW.winexpr()
    assert SUM.idx().parent() == SUM.idx()[0].parent() == SUM.rhs().parent() == SUM
    assert CALL.parent() == CALL.after().parent() == BRANCH.orelse().anchor() == BRANCH
    assert sample.args()[1].shape()[0].parent() == sample.args()[1]
    assert LOOP.parent() == LOOP.parent().parent() == InvalidCursor()
    assert LOOP.is_ancestor_of(SUM.rhs()) and LOOP.is_ancestor_of(LOOP)
    assert not SUM.is_ancestor_of(LOOP)


def test_moving_along_a_block():
    assert (ALLOC.next(2), STORE.prev(), sample.body()[-1]) == (STORE, LOOP, SETTING)
    assert not ALLOC.prev() and not SETTING.next()
    assert LOOP.expand() == LOOP.expand(9, 9) == sample.body()
    assert LOOP.expand(0, 1) == sample.body()[1:3]
    assert (LOOP.after().anchor(), LOOP.after().type().name) == (LOOP, "After")
    assert LOOP.find("w[_]", many=True) == sample.find_all("w[_]")[:3]


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda: sample.body()[4], IndexError),
        (lambda: sample.body()[::2], IndexError),
        (lambda: sample.body()["a"], TypeError),
        (lambda: LOOP.expand(-1, 0), ValueError),
        (lambda: LOOP.next("1"), TypeError),
        (lambda: sample.args()[0].mem(), AssertionError),
        (lambda: sample.args()[0].shape(), AssertionError),
        (lambda: str(InvalidCursor()), InvalidCursorError),
        (lambda: LOOP.find("h = _"), SchedulingError),
        (lambda: LOOP.proves("i < n"), ParseFragmentError),
    ],
)
def test_mistakes(mistake, error):
    with pytest.raises(error) as caught:
        mistake()
    assert isinstance(caught.value, SchedcError)


def test_what_a_name_means():
    assert SUM.declaration() == SUM.lookup("w") == WINDOW
    assert SUM.buffer() == CALL.args()[0].buffer() == sample.args()[1]
    assert BRANCH.cond().lhs().declaration() == LOOP
    assert STORE.buffer().mem() is DRAM_STACK and STORE.buffer().is_window()
    assert not STORE.lookup("w")


def test_what_is_provable():
    assert SUM.proves("i == 1") and CALL.before().proves("i >= 2") and ALLOC.proves("n > 1")
    assert not BRANCH.proves("i == 1")
    assert WINDOW.proves(FormattedExprStr("i < _", LOOP.hi()))
    assert (LOOP.lo().constant(), LOOP.hi().constant()) == (1, None)
    assert BRANCH.cond().lhs().is_same_as(NOOP.args()[0].hi())


def test_a_cursor_shows_its_place():
    def around(cursor, mark):
        lines = [line.strip() for line in str(cursor).splitlines()]
        return lines[lines.index(mark) - 1 : lines.index(mark) + 2 : 2]

    assert "if i < 2:  # <-- NODE" in str(BRANCH) and "assert" not in str(BRANCH)
    assert around(SUM.after(), "[GAP - After]")[1] == "else:"
    assert around(BRANCH.as_block(), "# BLOCK START") == ["w = x[i, 0:4]", "if i < 2:"]
    assert around(BRANCH.as_block(), "# BLOCK END")[0] == "callee(w)"
