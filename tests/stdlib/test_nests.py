"""The rewrites of whole nests keep results, and refuse what would not."""

import pytest

from schedc import SchedcError
from schedc.stdlib.nests import cut_tiles, fuse_loops, jam, lift_loop, shrink_buffer, split_borders
from tests.support.comparison import assert_same, define

ROWS = define("""
    def rows(m: size, n: size, x: f32[m, n], y: f32[m]):
        for i in seq(1, m):
            s: f32[2]
            s[0] = 0.0
            if i < 5:
                for j in seq(0, n):
                    s[0] += x[i, j]
            y[i] = s[0]
""")
WAVE = define("""
    def wave(n: size, a: i32[n + 1, n + 1]):
        for i in seq(0, n):
            for j in seq(0, n):
                a[i + 1, j] = a[i, j + 1] + 1
""")
AHEAD = define("""
    def ahead(n: size, x: f32[n + 2], y: f32[n]):
        t: f32[n + 2]
        for i in seq(0, n + 2):
            t[i] = x[i] * 2.0
        s: f32
        s = 1.0
        for j in seq(0, n):
            y[j] = t[j] + t[j + 2] + s
""")


def test_a_loop_leaves_an_imperfect_nest():
    q = lift_loop(ROWS, "j")
    assert not q.find_loop("j").parent()
    assert_same(ROWS, q)


def test_jam_leaves_a_loop_for_the_rest():
    q = jam(ROWS, "i", 3)
    assert len(q.find_all("y[_] = _")) == 4
    assert_same(ROWS, q, trials=12)


def test_fusing_with_a_delay():
    q, fused = fuse_loops(AHEAD, ["i", "j"], [0, 2])
    assert len(fused.body()) == 2 and shrink_buffer(q, "t: _") == q
    assert_same(AHEAD, q)


@pytest.mark.parametrize(
    "index", ["min(max(i + k - 2, 0), n - 1)", "max(n - 1 - 2 * i - k, 0)", "min(2 * i, n - 1)"]
)
@pytest.mark.parametrize("test", ["k < 2", "i > 0 and i + k <= n - 2", "i == 1"])
def test_an_interior_tests_nothing(index, test):
    p = define(f"""
        def f(n: size, x: f32[n], y: f32[n]):
            for i in seq(0, n):
                for k in seq(0, 3):
                    if {test}:
                        y[i] += x[{index}]
    """)
    q, interior = split_borders(p, "i")
    heads = [s.heading() for s in interior.body()[0].body()] if "i == " not in test else []
    assert not any("min" in head or "i >" in head for head in heads)
    assert_same(p, q, trials=9)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda: lift_loop(WAVE, "j"),
        lambda: lift_loop(WAVE, "i"),
        lambda: jam(WAVE, "i", 2),
        lambda: cut_tiles(WAVE, "i", "j", 2),
        lambda: cut_tiles(WAVE, "j", "i", 2),
        lambda: split_borders(WAVE, "i"),
        lambda: fuse_loops(AHEAD, ["i", "j"], [0, 1]),
        lambda: fuse_loops(AHEAD, ["j", "i"]),
        lambda: fuse_loops(AHEAD, ["i", "j"], [0]),
    ],
)
def test_refusals(rewrite):
    with pytest.raises(SchedcError):
        rewrite()
