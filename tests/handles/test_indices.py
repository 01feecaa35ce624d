"""`Index`, `Condition` and `Window`: their values against Python's, and their use in primitives."""

import itertools
import random

import pytest

from schedc import Condition, Index, SchedcError, Window
from schedc.stdlib.scheduling import (
    cut_loop,
    divide_loop,
    expand_dim,
    insert_noop,
    lift_alloc,
    rewrite_expr,
    set_precision,
    specialize,
    stage_mem,
)
from tests.support.comparison import assert_same, define

NEST = define("""
    def nest(n: size, x: f32[n + 9, 8], y: f32[n, 4]):
        for i in seq(0, n):
            for j in seq(i % 3, 4):
                t: f32
                t = x[i + 2 * j, j + 1]
                y[i, j] = t
""")
N, I, J = NEST.args()[0], NEST.find_loop("i"), NEST.find_loop("j")  # noqa: E741


def random_pair(rng, depth):
    """An index, and a function that computes the same with Python's integers."""
    if depth == 0:
        k, position = rng.randint(-9, 9), rng.randrange(4)
        return Index((N, I, J, k)[position]), lambda *values: (*values, k)[position]
    (a, f), (b, g) = random_pair(rng, depth - 1), random_pair(rng, rng.randrange(depth))
    k = rng.randint(1, 6)
    return rng.choice(
        [
            (a + b, lambda *v: f(*v) + g(*v)),
            (a - b, lambda *v: f(*v) - g(*v)),
            (k - 2 * a, lambda *v: k - 2 * f(*v)),
            (-a * k, lambda *v: -f(*v) * k),
            (a // k, lambda *v: f(*v) // k),
            (a % k, lambda *v: f(*v) % k),
            (a // k * k + a % k, f),
            (a.min(b), lambda *v: min(f(*v), g(*v))),
            (a.max(b), lambda *v: max(f(*v), g(*v))),
        ]
    )


def evaluated(index, **values):
    return eval(str(index).replace("/", "//"), values)


@pytest.mark.parametrize("seed", range(4))
def test_arithmetic_substitution_and_bounds_agree_with_python(seed):
    rng = random.Random(seed)
    for _ in range(40):
        index, value = random_pair(rng, 3)
        shifted, simplest = index.substitute({I: J, J: I + 1}), J.body().resolve_index(index)
        least, greatest = index.bounds(over=[J, I])
        floor, ceiling = J.body().limits(index)
        step = index.coefficient(J)
        for n, i, j in itertools.product((1, 5), range(5), range(4)):
            here = dict(n=n, i=i, j=j)
            assert evaluated(index, **here) == value(n, i, j)
            assert index.substitute({N: n, I: i, J: j}).constant() == value(n, i, j)
            assert evaluated(shifted, **here) == value(n, j, i + 1)
            assert step in (None, value(n, i, j + 1) - value(n, i, j))
            if i < n and j >= i % 3:
                assert evaluated(simplest, **here) == value(n, i, j)
                assert evaluated(least, n=n) <= value(n, i, j) <= evaluated(greatest, n=n)
                assert floor is None or floor <= value(n, i, j)
                assert ceiling is None or value(n, i, j) <= ceiling


def test_an_index_prints_as_a_person_would_write_it():
    assert str(1 + J + 4 * I) == "4 * i + j + 1"
    assert str(J.hi() - J.lo()) == "4 - i % 3"
    assert str(-4 * I + N) == "n - 4 * i"
    assert str((N + 8 * I + 7) // 8) == "(n + 7) / 8 + i"


def test_two_spellings_of_one_index_are_equal():
    assert I % 4 == I - I // 4 * 4 and I + 1 != I + 2 and I - I == 0
    assert len({I + J, J + I, (2 * I + 2 * J) // 2}) == 1
    assert (3 * I + N // 2 + 5).terms() == {Index(I): 3, N // 2: 1}
    assert (3 * I + 5).offset() == 5 and (I // 2).coefficient(I) is None


def test_bounds_see_that_a_short_last_tile_ends_with_the_array():
    p = define("""
        def tiles(n: size, x: f32[n]):
            for a in seq(0, (n + 3) / 4):
                for b in seq(0, min(4, n - 4 * a)):
                    x[4 * a + b] = 0.0
    """)
    index = Index(p.find("x[_] = _").idx()[0])
    least, greatest = index.bounds(over=[p.find_loop("a"), p.find_loop("b")])
    assert least == 0 and p.body().proves(greatest == p.args()[0] - 1)


def test_conditions_combine_and_are_proved():
    body = J.body()
    assert body.proves((I < N) & ~(J >= 4)) and body.proves((Index(J) != 7) | False)
    assert not body.proves(~((I < N) & (J < 4))) and not body.proves(Index(J) == 1)
    assert I < I + 1 and not Condition(False) & (I < N)
    with pytest.raises(SchedcError, match="depends on its variables"):
        min(I + 1, N)


def test_primitives_take_values_wherever_they_take_strings():
    read = NEST.find("x[_]")
    p = stage_mem(NEST, J, Window(read, [(I, I + 7), (1, 5)]), "tile")
    p = lift_alloc(expand_dim(p, "t", J.hi(), J), "t")
    p = rewrite_expr(p, I.hi(), N // 2 + (N + 1) // 2)
    p, _ = insert_noop(p, J.before(), Window(read).substitute({J: 0}), I + 64, rc=True)
    p = specialize(p, J, [I % 2 == 0, (I < 3) | (I > N - 2)])
    p = cut_loop(p, I, Index.min(N, 3))
    p = divide_loop(p, I, Index(2), ["a", "b"])
    assert_same(NEST, p)


def test_an_index_is_not_captured_by_a_loop_of_the_same_name():
    p = define("""
        def hidden(n: size, x: f32[n, 3]):
            for i in seq(0, n):
                for n in seq(0, 3):
                    x[i, n] = 1.0
    """)
    q = specialize(p, p.find("x[_] = _"), p.args()[0] > 2)
    assert "if n > 2" in str(q) and "for n_1" in str(q)
    assert not p.find("x[_] = _").proves(p.args()[0] < 3)


def test_a_window_follows_its_buffer_to_a_new_precision():
    window = Window(NEST.args()[1], [I, (0, 8)])
    p, (noop,) = insert_noop(set_precision(NEST, "x", "f64"), J.before(), window, rc=True)
    assert noop.args()[0].type().spelling() == "f64"


def test_alignment_can_be_asserted_and_proved():
    claim = Window(NEST.args()[1]).buffer_is_aligned(64)
    assert not I.proves(claim) and NEST.add_assertion(claim).body().proves(claim)


@pytest.mark.parametrize(
    "misuse, message",
    [
        (lambda: I * J, "not affine"),
        (lambda: I // 0, "not affine"),
        (lambda: I + 1.5, "expected an index"),
        (lambda: I + "n", "expected an index"),
        (lambda: Index(NEST.find("x[_]")), "expected an index"),
        (lambda: Index(1 << 70), "64 bits"),
        (lambda: (I + 1).substitute({I + 1: 0}), "expected a loop"),
        (lambda: (I + 1).bounds(over=N), "expected a loop"),
        (lambda: Window(NEST.args()[1], [0]), "has 2 dimensions"),
        (lambda: Window(N), "names a buffer"),
        (lambda: cut_loop(NEST, I, J + 1), "`j` is used outside"),
        (lambda: divide_loop(NEST, J, I + 1, ["a", "b"]), "not a constant"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(SchedcError, match=message):
        misuse()
