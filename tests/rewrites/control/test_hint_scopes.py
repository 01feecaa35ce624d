"""A loop or an if that holds only hints does not make a nest imperfect."""

import pytest

from schedc import SchedcError
from schedc.platforms import get
from schedc.stdlib.scheduling import *
from tests.support.comparison import assert_same
from tests.support.snippets import snippet

HINTS = " if i % 2 == 0:\n  for line in seq(0, 3):\n   {}\n"
NEST = "for i in seq(0, n):\n" + HINTS + " for j in seq(0, 4):\n  x[i, j] += 1.0"
REWRITES = [
    lambda p: reorder_loops(p, "i j"),
    lambda p: lift_scope(p, p.find_loop("j")),
    lambda p: mult_loops(p, "i j", "k"),
]


def nest(statement):
    return snippet("n: size, x: f32[n, 4]", NEST.format(statement))


@pytest.mark.parametrize("rewrite", REWRITES)
def test_it_moves_inside_with_its_hints(rewrite):
    p = nest("noop(x[i + 8, line])")
    q = rewrite(p)
    assert q.find("noop(_)").parent().name() == "line"
    assert_same(p, q)


@pytest.mark.parametrize("rewrite", REWRITES)
@pytest.mark.parametrize("statement", ["x[i, 0] += 1.0", "noop(line, required=True)"])
def test_other_work_is_still_in_the_way(rewrite, statement):
    with pytest.raises(SchedcError):
        rewrite(nest(statement))


def test_lifting_it_does_not_take_the_real_work_along():
    with pytest.raises(SchedcError, match="not the only statement"):
        lift_scope(nest("noop(x[i, line])"), "if _: _")


def test_loops_fuse_across_it():
    loop = "for {0} in seq(0, 4):\n x[{0}] += 1.0\n"
    between = "for line in seq(0, 3):\n noop(x[16 * line])\n"
    p = snippet("x: f32[4]", loop.format("i") + between + loop.format("j"))
    q = fuse(p, "i", "j")
    assert [s.name() for s in q.body()] == ["line", "i"]
    assert_same(p, q)


def test_lockstep_runs_it_once_for_the_first_lane():
    body = "for i in seq(0, 8):\n if (k + i) % 16 == 0:\n  noop(x[i + 64])\n x[i] += 1.0"
    p = snippet("k: index, x: f32[8]", body)
    q = lockstep(p, "i", 8)
    hints, lanes = q.body()
    assert hints.is_hint_scope() and not lanes.is_hint_scope()
    assert "i" not in str(hints.cond())
    assert_same(p, q)


def test_vectorize_keeps_a_guard_round_a_hint():
    body = "for i in seq(0, n):\n if i % 16 == 0:\n  noop(x[i + 64])\n x[i] += 1.0"
    p = snippet("n: size, x: f32[n]", body)
    q = vectorize(p, "i", get("c"))
    assert q.find("noop(_)").parent().is_hint_scope()
    assert_same(p, q)
