"""Each composite schedule keeps the numbers, has Exo's shape, and is not put off by hints.

An outline lists the statements: `i(...)` for a loop, `if(...)`, `t:` for an allocation, `t=` and
`t+` for writes, and a name for a call.
"""

import warnings

import pytest

from schedc.errors import InvalidCursorError
from schedc.stdlib.halide_scheduling_ops import *
from schedc.stdlib.stdlib import *
from tests.support.buffers import with_hints
from tests.support.comparison import assert_same
from tests.support.snippets import snippet


def define(body, signature="n: size, a: f32, r: f32, x: f32[n], y: f32[n]"):
    return snippet(signature, body, select=select, AVX2=AVX2)


COPY = define("for i in seq(0, n): y[i] = x[i]")
AXPY = define("for i in seq(0, n): y[i] += a * x[i]")
DOT = define("for i in seq(0, n): r += x[i] * y[i]")
SHORT = define("for i in seq(0, 3):\n for j in seq(0, n): r += x[j]")
THREE = define("for i in seq(0, 3): r += a")
LARGEST = define("for i in seq(0, n): r = max(r, x[i])")
TWO_SUMS = define("for i in seq(0, n):\n r += x[i]\n a += y[i]\n r += y[i]")
ASUM = define("for i in seq(0, n): r += select(0.0, x[i], x[i], -x[i])")
SQUARE = define("for i in seq(0, n): y[i] += y[i] * y[i]")
SWAP = define("for i in seq(0, n):\n t: f32\n t = x[i]\n x[i] = y[i]\n y[i] = t")
LATE = define("for i in seq(1, n):\n t: f32\n t = x[i]\n x[i] = y[i]\n y[i] = t")
INVARIANT = define("for i in seq(0, n):\n x[i] = 1.0\n t: f32\n t = a * a\n y[i] = t")
BEFORE_LOOP = define("r = a\nfor i in seq(1, n + 1): y[i - 1] = r")
GUARDED = define("for i in seq(0, n + 4):\n if i < n: x[i] = 1.0")
PREFIX = define("for i in seq(1, n): x[i] += x[i - 1]")
SMALL = define(
    "t: f32[2, 2]\nfor i in seq(0, 2):\n for j in seq(0, 2): t[i, j] = a\n"
    "for i in seq(0, 1):\n pass\n if i < 3: r = t[0, 1]"
)
GEMV = define(
    "for i in seq(0, m):\n t: f32\n t = 0.0\n for j in seq(0, n): t += A[i, j] * x[j]\n y[i] += t",
    "m: size, n: size, A: f32[m, n], x: f32[n], y: f32[m]",
)
GEMM = define(
    "for i in seq(0, n):\n for j in seq(0, n):\n  for k in seq(0, 4): C[i, j] += A[i, k] * A[j, k]",
    "n: size, A: f32[n, 4], C: f32[n, n]",
)


def stencil(producer, consumer="out[y, x] = p[y, x] + p[y + 1, x + 1]"):
    return define(
        "assert n % 2 == 0\np: f32[n + 1, n + 1]\n"
        f"for y in seq(0, n + 1):\n for x in seq(0, n + 1):\n  {producer}\n"
        f"for y in seq(0, n):\n for x in seq(0, n):\n  {consumer}",
        "n: size, out: f32[n, n], src: f32[n + 2, n + 2]",
    )


STENCIL = stencil("p[y, x] = src[y, x + 1]")
SUMMED = stencil("p[y, x] = 0.0\n  for k in seq(0, 2): p[y, x] += src[y + k, x]")
ROW_ONLY = stencil("p[y, x] = src[y, x]", "out[y, x] = p[y + 1, 0]")
LIBRARY = [mm256_loadu_ps, mm256_storeu_ps, mm256_prefix_load_ps, mm256_prefix_store_ps]


def outline(code):
    def word(s):
        match s:
            case ForCursor():
                return f"{s.name()}({outline(s.body())})"
            case IfCursor():
                return f"if({outline(s.body())}{'|' + outline(s.orelse()) if s.orelse() else ''})"
            case CallCursor():
                return s.subproc().name().removeprefix("mm256_")
        return s.name() + {AllocCursor: ":", AssignCursor: "=", ReduceCursor: "+"}[type(s)]

    return " ".join(word(s) for s in code if not s.is_noop())


def vectorized(tail, instructions=(), rules=(), loop="i"):
    return lambda p: vectorize(p, loop, 8, "f32", AVX2, instructions, rules, tail)


def tiled(p):
    return halide_tile(p, "out", "y", "x", "yi", "xi", 2, 2)


# fmt: off
CASES = [
    (COPY, vectorized("cut", LIBRARY), "io(var0: loadu_ps storeu_ps) ii(y=)"),
    (COPY, vectorized("cut_and_guard"), "io(var0: ii(var0=) ii(y=)) if(ii(y=))"),
    (COPY, vectorized("guard"), "io(var0: ii(if(var0=)) ii(if(y=)))"),
    (COPY, vectorized("predicate", LIBRARY), "io(var0: prefix_load_ps prefix_store_ps)"),
    (COPY, vectorized("cut_and_predicate", LIBRARY),
     "io(var0: loadu_ps storeu_ps) io(var0: prefix_load_ps prefix_store_ps)"),
    (COPY, lambda p: vectorize_predicate_tail(p, "i", 8, "f32", AVX2, tail="cut"),
     "io(var0: ii(if(var0=)) ii(if(y=)))"),
    (DOT, vectorized("cut", rules=[fma_rule]),
     "var0: ii(var0=) io(var1: var2: ii(var1=) ii(var2=) ii(var0+)) ii(r+) ii(r+)"),
    (DOT, vectorized("predicate", rules=[fma_rule]),
     "var0: ii(var0=) io(var1: var2: ii(if(var1=)) ii(if(var2=)) ii(if(var0+))) i() ii(r+)"),
    (SWAP, vectorized("cut"), "io(t: var0: ii(t=) ii(var0=) ii(x=) ii(y=)) ii(t: t= x= y=)"),
    (ASUM, vectorized("cut", rules=[abs_rule]), None),
    (THREE, vectorized("cut"), None),
    (THREE, vectorized("cut_and_predicate"), None),
    (THREE, lambda p: interleave_loop(p, "i", 4, True, tail="recursive"), None),
    (THREE, lambda p: interleave_loop(p, "i", 3, True, tail="specialize"), None),
    (THREE, lambda p: interleave_loop(p, "i", 4, tail="specialize"), "r+ r+ r+"),
    (SHORT, lambda p: unroll_and_jam(p, "i", 4), "ii(j(r+))"),
    (LARGEST, vectorized("cut"), None),
    (TWO_SUMS, vectorized("cut_and_predicate"), None),
    (LATE, vectorized("cut_and_predicate"), None),
    (SQUARE, vectorized("guard"), None),
    (GEMV, vectorized("cut"), None),
    (AXPY, stage_compute, "i(var0: var0= y+)"),
    (AXPY, lambda p: stage_compute(p, p.body(), "f32", AVX2, [fma_rule]),
     "i(var0: var1: var1= var2: var2= var3: var3= var0= y=)"),
    (DOT, lambda p: parallelize_reduction(p, "r += _", 4), "var0: ii(var0=) i(var0+) i() ii(r+)"),
    (DOT, lambda p: parallelize_all_reductions(p, "i", 2, unroll=True),
     "var0: var0= var0= i(var0+) i() r+ r+"),
    (SWAP, lambda p: interleave_loop(p, "i", 2), "io(t: t= t= x= x= y= y=) ii(t: t= x= y=)"),
    (DOT, lambda p: interleave_loop(p, "i", 2, True),
     "var0: var0= var0= io(var0+ var0+) r+ r+ ii(r+)"),
    (COPY, lambda p: interleave_loop(p, "i", 4, tail="recursive"),
     "io(y= y= y= y=) iio(y= y=) iii(y=)"),
    (COPY, lambda p: interleave_loop(p, "i", 3, tail="specialize"),
     "io(y= y= y=) if(|if(y=|y= y=))"),
    (SWAP, lambda p: interleave_loop(p, "i", 3, tail="specialize"), None),
    (GEMV, lambda p: unroll_and_jam(p, "i", 2), "io(t: t= t= j(t+ t+) y+ y+) ii(t: t= j(t+) y+)"),
    (GEMV, lambda p: unroll_and_jam_parent(p, "j", 2, (False, True, False)),
     "io(t: ii(t=) j(t+ t+) ii(y+)) ii(t: t= j(t+) y+)"),
    (GEMM, lambda p: tile_loops(p, [("i", 2), ("j", 3)])[0],
     "io(jo(ii(ji(k(C+)))) ii(ji(k(C+)))) ii(j(k(C+)))"),
    (GEMM, lambda p: tile_loops(p, [("i", 2), ("j", 3), ("k", 3)])[0], None),
    (GEMM, lambda p: tile_loops_bottom_up(p, "i", [2, 3]),
     "io(jo(k(ii(ji(C+)))) if(k(ii(ji(C+))))) if(jo(k(ii(ji(C+)))) if(k(ii(ji(C+)))))"),
    (GEMM, lambda p: tile_loops_bottom_up(p, "i", [None, 2]), "jo(k(i(ji(C+)))) if(k(i(ji(C+))))"),
    (GEMM, lambda p: auto_stage_mem(p, p.find_loop("k"), "C"), "i(j(var0: var0= k(var0+) C=))"),
    (GEMM, lambda p: auto_stage_mem(p, p.find_loop("j"), "A", "t"), "i(t: i0(i1(t=)) j(k(C+)))"),
    (GEMM, lambda p: ordered_stage_expr(p, "A[i, k]", "q", "f32", 2), "i(q: k(q=) j(k(C+)))"),
    (INVARIANT, lambda p: hoist_from_loop(p, "i"), "t: t= i(x= y=)"),
    (BEFORE_LOOP, lambda p: jam_stmt(p, "r = _"), "i(r= y=)"),
    (INVARIANT, lambda p: reorder_stmt_forward(p, "x = _"), "i(t: x= t= y=)"),
    (SWAP, lambda p: fission_into_singles(p, p.find_loop("i")), "t: i(t=) i(x=) i(y=)"),
    (LATE, lambda p: parallelize_allocs(p, p.find_loop("i")), "t: i(t= x= y=)"),
    (ASUM, lambda p: cse(p, p.find_loop("i").body(), "f32"), "i(var0: var0= r+)"),
    (ASUM, dealiasing_pass, "i(var0: var0= var1: var1= r+)"),
    (SQUARE, lambda p: unfold_reduce(p, "y += _"), "i(y=)"),
    (SWAP, inline_copies, "i(t: t= x= y=)"),
    (SMALL, cleanup, "t: i(j(t=)) r="),
    (SMALL, lambda p: unroll_buffers(unroll_loops(p)),
     "t_0_0: t_0_1: t_1_0: t_1_1: t_0_0= t_0_1= t_1_0= t_1_1= if(r=)"),
    (COPY, lambda p: divide_loop_recursive(p, "i", 4, "cut_and_guard"),
     "io(ii(y=)) if(iio(iii(y=)) if(iii(y=)))"),
    (COPY, lambda p: binary_specialize(p, p.find_loop("i"), "n", [3, 1, 2]),
     "if(i(y=)|if(i(y=)|i(y=)))"),
    (COPY, lambda p: round_loop(p, "i", 4), "i(if(y=))"),
    (COPY, lambda p: round_loop(p, "i", 4, up=False), "i(y=) ii(y=)"),
    (GUARDED, lambda p: cut_loop_and_unroll(p, "i", 2), "if(x=) if(x=) i(if(x=))"),
    (GUARDED, lambda p: cut_loop_and_unroll(p, "i", 2, front=False), "i(if(x=)) if(x=) if(x=)"),
    (GUARDED, lambda p: bound_loop_by_if(p, "i"), "i(x=) i()"),
    (COPY, lambda p: undo_divide_and_guard_loop(divide_loop_(p, "i", 4), "io"), "i(y=) i()"),
    (STENCIL, lambda p: compute_at(p, "p = _", "x #1"), "p: y(x(xi(yi(p=)) out=))"),
    (STENCIL, lambda p: halide_compute_at(p, "p", "out", "x"), "p: y(x(p=)) y(x(p=) x(p= out=))"),
    (STENCIL, lambda p: compute_and_store_at(tiled(p), "p", "x #1"),
     "y(x(p: xi(yi(p=)) yi(xi(out=))))"),
    (STENCIL, lambda p: halide_compute_and_store_at(tiled(p), "p", "out", "yi", "x"),
     "y(x(p: yi(xi(p=)) yi(xi(p=) xi(out=))))"),
    (STENCIL, lambda p: halide_compute_at(tiled(p), "p", "out", "x"), None),
    (STENCIL, lambda p: halide_fully_inline(p, "p", "out"), "y(x(out=))"),
    (SUMMED, lambda p: compute_and_store_at(p, "p", "x #1"), "y(x(p: xi(yi(p= k(p+))) out=))"),
    (SUMMED, lambda p: halide_compute_at(p, "p", "out", "x"), None),
    (ROW_ONLY, lambda p: compute_at(p, "p = _", "x #1"), None),
    (GEMM, lambda p: tile(p, "i", "j", ["i", "ii"], ["j", "ji"], 2, 2, perfect=False), None),
]
# fmt: on


@pytest.mark.parametrize("p, schedule, expected", CASES, ids=range(len(CASES)))
def test_numbers_and_shape(p, schedule, expected):
    q = schedule(p)
    assert_same(p, q, trials=3)
    assert_same(p, q, trials=1, n=18 if "x" in [arg.name() for arg in p.args()] else 6)
    assert expected in (None, outline(q.body()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SchedcWarning)
        hinted = schedule(with_hints(p))
    assert outline(hinted.body()) == outline(q.body())


def test_a_prefetch_runs_once_a_vector():
    p = insert_noop(COPY, COPY.find("y = _").before(), "x[i + 64]")
    p = vectorized("cut", LIBRARY)(p)
    assert [str(s.args()) for s in p.find_loop("io").body() if s.is_noop()] == [
        "x[8 * io + 0 + 64]"
    ]


def test_the_default_precision_narrows_nothing():
    p = define("x[0] = x[1] * x[2] + x[1]", "x: f64[3]")
    assert_same(p, stage_compute(p), rough=True)


def test_instructions_of_another_precision_are_passed_over():
    p = define("for i in seq(0, 8): y[i] = x[i]", "x: f64[8], y: f64[8] @ AVX2")
    assert replace_all_stmts(p, LIBRARY) is p
    with pytest.raises(SchedulingError, match="another memory or precision"):
        checked_replace(p, p.find_loop("i"), mm256_loadu_ps)
    assert not check_call_site(replace(p, "for i in _: _", mm256_loadu_ps), "mm256_loadu_ps(_)")


def test_cursors():
    p, (outer, inner, tail) = divide_loop_(SWAP, "i", 4, "cut", rc=True)
    assert [outer, inner, tail] == [p.find_loop(name) for name in ("io", "ii", "ii #1")]
    p, staged = stage_mem_(COPY, COPY.find_loop("i"), "y[0:n]", "t", rc=True)
    assert staged == (p.find("t: _"), InvalidCursor(), p.body()[1:2], p.find_loop("i0"))
    p, halves = fission_(INVARIANT, INVARIANT.find("x = _").after(), rc=True)
    assert list(halves) == list(p.body())
    p, (fork,) = specialize_(GUARDED, "x = _", "i < 2", rc=True)
    assert fork == p.find("if i < 2: _")
    p, (hoisted, loop) = hoist_from_loop(INVARIANT, "i", rc=True)
    assert (hoisted, loop) == ([(p.find("t = _"), [p.find("t: _")])], p.find_loop("i"))
    p, bound = bind_and_set_expr(AXPY, AXPY.find("x[_]"), "f64", AVX2, rc=True)
    assert (bound.alloc.mem(), str(bound.bound_expr), str(bound.expr_reads)) == (
        AVX2,
        "x[i]",
        "var0",
    )
    p, made = vectorize(COPY, "i", vec_width=8, precision="f32", mem_type=AVX2, rc=True)
    assert made.loop == p.find_loop("io")
    p, inners = tile_loops(GEMM, [("i", 2), ("j", 2)])
    assert inners == [p.find_loop("ii"), p.find_loop("ji")]


def test_higher_order():
    assert attempt(unroll_loop)(COPY, "i", rs=True) == (COPY, False)
    with pytest.raises(SchedulingError):
        attempt(unroll_loop, errs=[InvalidCursorError])(COPY, "i")
    unrolled = unroll_loops(SMALL)
    assert repeate(unroll_loop)(SMALL, "for _ in _: _") == unrolled
    assert apply(unroll_loop)(SMALL, ["j", "i", "i"]) == unrolled
    assert make_pass(predicate(unroll_loop, is_loop), lrn_stmts)(SMALL) == unrolled
    p, inner = lift_rc(divide_loop_, "inner_loop")(COPY, "i", 4)
    assert inner == p.find_loop("ii")


@pytest.mark.parametrize(
    "p, schedule, error, message",
    [
        (PREFIX, vectorized("cut"), SchedulingError, "vectorize, in fission"),
        (COPY, vectorized("perfect"), SchedulingError, "8 divides"),
        (COPY, vectorized("masked"), ValueError, "`tail` must be"),
        (COPY, lambda p: vectorize(p, "i", 8), SchedcError, "precision"),
        (COPY, lambda p: interleave_loop(p, p.find("y = _"), 2), TypeError, "a loop"),
        (COPY, lambda p: interleave_loop(p, "i", 0), ValueError, "at least 1"),
        (COPY, lambda p: hoist_stmt(p, "y = _"), SchedulingError, "uses `i`"),
        (TWO_SUMS, lambda p: jam_stmt(p, "a += _"), SchedulingError, "not followed by a loop"),
        (AXPY, lambda p: parallelize_reduction(p, "y += _", 4), SchedulingError, "another place"),
        (COPY, lambda p: auto_stage_mem(p, p.body(), "a"), SchedulingError, "does not use"),
        (COPY, lambda p: bound_loop_by_if(p, "i"), SchedulingError, "must be one `if"),
        (COPY, lambda p: unroll_and_jam(p, "i", 2), SchedulingError, "one loop directly"),
        (STENCIL, lambda p: compute_at(p, "out = _", "y"), SchedulingError, "does not come before"),
        (STENCIL, lambda p: halide_store_at(p, "p", "out", "y"), SchedulingError, "store_at"),
        (STENCIL, lambda p: halide_compute_at(p, "p", "out", "z"), CursorNavigationError, "`z`"),
    ],
)
def test_refusals(p, schedule, error, message):
    with pytest.raises(error, match=message):
        schedule(p)


@pytest.mark.parametrize(
    "tile, consumer",
    [
        ("p[i * 1 + j] += x[i * 1 + j]", "y[i] = p[i + 1]"),  # repeating it changes something
        ("p[i * 1 + j] = x[i * 1 + j]", "x[i + 1] = p[i + 1] + 1.0"),  # its input changes
        ("p[i * 1 + j] = x[i * 1 + j]", "p[i + 1] = y[i]"),  # its output changes
        ("p[i * 1 + j] = x[i * 1 + j]", "y[i] = p[i + 2]"),  # the consumer reads past the tile
        ("p[i * 1 + j] = x[i]", "y[i] = p[i + 1]"),  # the next tile computes something else
    ],
)
def test_tiles_that_do_more_than_recompute_are_not_fused(tile, consumer):
    p = define(
        f"for i in seq(0, n):\n for j in seq(0, 2): {tile}\nfor i in seq(0, n): {consumer}",
        "n: size, x: f32[n + 2], y: f32[n], p: f32[n + 2]",
    )
    with pytest.raises(SchedulingError, match="can be fused"):
        fuse(p, "i", "i #1")
    with pytest.raises(AssertionError, match="differs"):
        assert_same(p, fuse(p, "i", "i #1", unsafe_disable_check=True))


@pytest.mark.parametrize(
    "schedule",
    [
        lambda p: unroll_and_jam(p, "i", 2),
        lambda p: tile_loops(p, [("i", 2), ("j", 2)])[0],
        lambda p: tile(p, "i", "j", ["io", "ii"], ["jo", "ji"], 2, 2, perfect=False),
    ],
)
def test_a_window_of_a_row_does_not_keep_its_loop_outside(schedule):
    body = "for i in seq(0, n):\n row = m[i, :]\n v = row[0:n]\n for j in seq(0, n): v[j] += x[i]"
    p = define(body, "n: size, m: f32[n, n], x: f32[n]")
    assert_same(p, schedule(p))
