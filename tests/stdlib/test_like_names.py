"""The library does not take a user's variable for another of the same name."""

from dataclasses import replace

import pytest

from schedc.platforms import get
from schedc.stdlib.auto import Goal, separate_serial_work
from schedc.stdlib.blocking import register_block, register_tile
from schedc.stdlib.nests import distribute
from schedc.stdlib.scheduling import unroll_loop
from schedc.stdlib.vectorize import vectorize
from tests.support.comparison import assert_same, define

C = get("c")


def product(summed):
    return define(f"""
        def f(n: size, A: f32[4, n], B: f32[n, 32], C: f32[4, 32]):
            for i in seq(0, 4):
                for j in seq(0, 32):
                    for {summed} in seq(0, n):
                        C[i, j] += A[i, {summed}] * B[{summed}, j]
    """)


@pytest.mark.parametrize("register_arrays", [True, False])
@pytest.mark.parametrize("name", ["ii", "jv"])
def test_register_block_round_a_sum_named_as_its_own_loops(name, register_arrays):
    platform = replace(C, register_arrays=register_arrays)
    p, made = register_block(product(name), "i", platform, 2, 2)
    assert [str(loop.hi()) for loop in made.reductions] == ["n"]
    assert p == register_block(product("k"), "i", platform, 2, 2)[0]


def test_register_tile_round_a_loop_named_lane():
    p = define("""
        def f(x: f32[3, 16], y: f32[16]):
            for j in seq(0, 16):
                total: f32 = 0.0
                for lane in seq(0, 3):
                    total += x[lane, j]
                y[j] = total
    """)
    assert_same(p, register_tile(p, "j", C))


@pytest.mark.filterwarnings("error")
def test_lanes_leave_a_loop_that_has_their_name():
    p = define("""
        def f(x: f32[8]):
            for i in seq(0, 8):
                u: f32 = x[i]
                for i in seq(0, 5):
                    if u > 4.0:
                        break
                    u += 2.0
                x[i] = u
    """)
    assert_same(p, vectorize(p, "i", get("avx2")))


def test_distribute_leaves_a_local_that_another_hides():
    p = define("""
        def f(n: size, y: f32[n, 2]):
            for i in seq(0, n):
                for k in seq(0, 2):
                    t: f32 = y[i, k]
                    y[i, k] = t * t
    """)
    q = unroll_loop(p, "k")
    q = distribute(q, q.find_loop("i").body()[3:])
    assert not any(alloc.is_tensor() for alloc in q.find_all("t: _"))
    assert_same(p, q)


def test_separating_beside_an_argument_named_as_its_temporary():
    source = """
        def f(n: size, {0}: f32[n], y: f32[n]):
            s: f32 = 0.0
            for i in seq(0, n):
                s = 0.5 * s + sqrt(abs({0}[i]))
                y[i] = s
    """
    p, plain = (define(source.format(name)) for name in ("ahead", "x"))
    q = separate_serial_work(p, Goal(C))
    assert q != p and q == separate_serial_work(plain, Goal(C))
