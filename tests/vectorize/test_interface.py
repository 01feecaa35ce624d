"""What `vectorize` returns, where it puts things, and how it says no."""

import re

import numpy as np
import pytest

from examples import exp2
from schedc import SchedcError, SchedcWarning, SchedulingError, platforms
from schedc.API_cursors import CallCursor, IfCursor
from schedc.errors import LimitError
from schedc.libs.externs import fmaxf, sin
from schedc.stdlib.prefetch import prefetch_ahead
from schedc.stdlib.scheduling import divide_loop, set_memory, simplify, vectorize
from schedc.stdlib.traversal import walk_stmts
from tests.support.comparison import assert_same, define
from tests.support.guard_pages import guarded
from tests.vectorize.test_kernels import plain

AVX2 = platforms.get("avx2")


def calls(block):
    names = [s.subproc().name() for s in walk_stmts(block) if isinstance(s, CallCursor)]
    return [name.removeprefix("avx2_").rpartition("_")[0] or name for name in names]


def test_the_main_loop_is_unmasked_and_its_broadcast_is_hoisted():
    _, made = vectorize(plain("saxpy"), "i", AVX2, rc=True)
    assert calls(made.loop.body()) == ["load", "load", "add_mul", "store"]
    assert calls(made.tail.body()) == ["load_zeroing", "load_zeroing", "add_mul", "store_masked"]
    assert calls(made.block)[0] == "broadcast" and not made.remainder


def test_without_fma_every_bit_is_kept():
    assert_same(plain("saxpy"), vectorize(plain("saxpy"), "i", AVX2, fma=False), rough=True)


def test_a_step_of_horners_rule_is_fused():
    body = "t: f32; t = x[i]; t = t * x[i] + 2.0; x[i] = t"
    p = define(f"def f(n: size, x: f32[n]):\n for i in seq(0, n): {body}")
    assert "mul_add" in calls(vectorize(p, "i", AVX2, rc=True)[1].loop.body())


def test_a_reduction_by_fmaxf_keeps_nan_only_if_it_meets_no_number():
    kernel = vectorize(plain("largest_by_fmaxf"), "i", AVX2)
    x, m = np.full(43, np.nan, np.float32), np.full(2, np.nan, np.float32)
    kernel.interpret(43, x, m)
    assert np.isnan(m[1])
    x[41] = -np.inf
    kernel.interpret(43, x, m)
    assert m[1] == -np.inf


def test_each_interleaved_vector_has_its_own_accumulator():
    _, made = vectorize(plain("dot"), "i", AVX2, interleave=3, rc=True)
    updates = [s for s in made.loop.body() if isinstance(s, CallCursor) and "fma" in s.heading()]
    assert len({str(s.args()[0]) for s in updates}) == 3
    assert calls(made.remainder.body()) == ["load", "load", "fma_into"]


def test_a_scale_for_each_group_is_one_load():
    _, made = vectorize(plain("scale_for_2"), "i", AVX2, rc=True)
    assert calls(made.loop.body()) == ["load", "load_groups_2", "mul", "store"]


def test_wrapping_16_bit_arithmetic_takes_16_lanes():
    assert "i32x" not in str(vectorize(plain("blur_16_bit"), "i", AVX2))
    assert "i32x" in str(vectorize(plain("blur"), "i", AVX2))  # its sum needs 18 bits


def test_a_predicated_loop_has_no_tail():
    _, made = vectorize(plain("saxpy"), "i", AVX2, tail="predicate", rc=True)
    assert not made.tail and not any(isinstance(s, IfCursor) for s in walk_stmts(made.block))


def test_one_hint_a_vector():
    p = prefetch_ahead(plain("saxpy"), "x[_]", "i", 64, AVX2)
    _, made = vectorize(p, "i", AVX2, rc=True)
    assert [str(s.args()[0]) for s in made.loop.body() if s.is_noop()] == ["x[8 * io + 64]"]


def test_a_guarded_tile_over_staged_registers():
    p = define("""
        def product(n: size, a: f32[3], b: f32[3, n], c: f32[n]):
            for o in seq(0, (n + 7) / 8):
                tile: f32[8]
                for i in seq(0, 8):
                    tile[i] = 0.0
                for k in seq(0, 3):
                    for i in seq(0, 8):
                        if 8 * o + i < n:
                            tile[i] += a[k] * b[k, 8 * o + i]
                for i in seq(0, 8):
                    if 8 * o + i < n:
                        c[8 * o + i] = tile[i]
    """)
    q = set_memory(p, "tile", AVX2.memory)
    for loop in p.find_loop("i", many=True):
        q = vectorize(q, loop, AVX2)
    assert calls(q.body()) == [
        *("zero", "broadcast_element", "load_zeroing", "fma_into_masked", "store_masked")
    ]
    a, b, c = np.float32([1, 2, 3]), guarded(np.ones((3, 11), "f4")), guarded(np.zeros(11, "f4"))
    q.compile(target=AVX2)(a=a, b=b, c=c)
    assert c.tolist() == [6] * 11


@pytest.mark.parametrize("tail", ["cut", "guard"])
@pytest.mark.parametrize("outer", ["io", "m", "n"])
def test_a_test_on_the_index_within_a_divided_loop_whatever_its_name(outer, tail):
    p = plain("tests_on_the_index")
    q = divide_loop(p, "i", 8, [outer, "i"], tail=tail)
    assert_same(p, vectorize(q, q.body()[0].body()[0], AVX2), trials=2, n=21, m=11)


def test_a_refusal_has_no_name_that_a_stage_made_up():
    for body in "y[i + 1] = x[i] - y[i]", "if x[i] > 0.0: y[0] += mystery(x[i]) * 2.0":
        source = f"def f(n: size, x: f32[n], y: f32[n + 1]):\n for i in seq(0, n):\n  {body}"
        with pytest.raises(SchedulingError) as refusal:
            vectorize(define(source, mystery=sin), "i", AVX2)
        assert not re.search(r"\b(ii|io|side\d|tested|chosen|[xy]_v|y_part)\b", str(refusal.value))


def test_a_tree_of_calls_is_refused_before_it_is_inlined():
    leaf = define("def leaf(x: [f32][1]):\n x[0] += 1.0")
    for _ in range(9):
        leaf = define("def node(x: [f32][1]):\n leaf(x)\n leaf(x)", leaf=leaf)
    p = define("def f(n: size, x: f32[n]):\n for i in seq(0, n): leaf(x[i:i + 1])", leaf=leaf)
    with pytest.raises(LimitError, match="1,000 statements"):
        vectorize(p, "i", AVX2)


def test_an_inner_loop_of_a_divided_one():
    p = plain("dequantize")
    q = simplify(divide_loop(p, "i", 32, ["block", "i"], tail="cut"))
    q, made = vectorize(q, "i", AVX2, rc=True)
    assert calls(made.loop.body()) == ["load_f8e4m3", "mul", "store"]
    assert_same(p, q, trials=1, n=70)


@pytest.mark.parametrize(
    "statement, words",
    [
        ("y[i] = sin(x[i])", r"y\[i\] = sin\(x\[i\]\).*`avx2` has no 8-lane instruction for `sin`"),
        ("y[i] = x[i % 4]", r"`y\[i\] = x\[i % 4\]`.*to load `x`"),
        ("y[0] = x[i] - y[0]", "not a reduction"),
        ("y[0] = y[0] + y[0] + x[i]", "not a reduction"),
        ("y[0] = max(x[i], y[0]); x[i] = y[0]", "nothing else in loop `i` uses"),
        ("y[i] = x[i / 3]", "one element for each 3 lanes"),
        ("y[i + 1] = 2.0 * y[i] + 1.0", r"does to `y` on trip `i - 1`"),
        ("y[i] = x[(i + 1) / 2]", "groups may not start"),
        ("y[0] += x[i]; x[i] = y[0]; y[0] *= 2.0", "nothing else in loop `i` uses"),
        ("if y[i] > 0.0: break\n  y[i + 1] = x[i]", "`break`: a trip may stop the loop"),
        ("k = i32(x[i]) & 1; x[i] = 0.0; y[i] = y[k]", "an index reads the local `k`"),
        ("y[i] = f32(i % 3)", "an index that moves unevenly"),
        ("noop(i, required=True); y[i] = x[i]", "several lanes at once"),
        ("for k in seq(0, i): y[i] += x[k]", "bounds differ from lane to lane"),
        ("if i % 2 == 0: y[i] = x[i]", "does not change at one trip"),
    ],
)
def test_it_says_what_is_in_the_way(statement, words):
    source = f"def f(n: size, x: f32[n], y: f32[n + 1]):\n for i in seq(0, n):\n  {statement}"
    with pytest.raises(SchedulingError, match=words):
        vectorize(define(source, sin=sin, fmaxf=fmaxf), "i", AVX2)


@pytest.mark.parametrize(
    "args, options",
    [
        (("i", "avx2"), {}),
        (("j", AVX2), {}),
        ((3, AVX2), {}),
        (("i", AVX2, 4), {}),
        (("i", AVX2), {"interleave": 0}),
        (("i", AVX2), {"tail": "cut"}),
        (("i", AVX2), {"fastmath": True}),
        (("i", AVX2), {"rc": 1}),
    ],
)
def test_bad_arguments(args, options):
    with pytest.raises(SchedcError):
        vectorize(plain("saxpy"), *args, **options)


@pytest.mark.parametrize("name", ["avx2", "avx512", "c"])
def test_exp2_at_any_length_and_alignment(name):
    kernel = exp2.schedule(platforms.get(name)).compile(target=name)
    values = np.random.default_rng(0).uniform(-126, 127, 1000).astype("f4")
    for n in [*range(1, 70), 1000]:
        for side in "start", "end":
            x, y = guarded(values[:n], side), guarded(np.zeros(n, "f4"), side)
            kernel(x=x, y=y)
            assert np.max(abs(y - np.exp2(x.astype("f8"))) / np.spacing(y)) <= 4


def test_a_warning_quotes_no_made_up_name():
    p = define("""
        def pairs(n: size, x: f32[n], y: f32[2 * n]):
            for i in seq(0, n):
                y[2 * i] = x[i]
                y[2 * i + 1] = -x[i]
    """)
    with pytest.warns(SchedcWarning, match="the lanes of `y`") as warned:
        vectorize(p, "i", platforms.get("avx512"), tail="predicate")
    quotes = {quote for w in warned for quote in re.findall("`(.*?)`", str(w.message))}
    assert quotes == {"y", "avx512"}
