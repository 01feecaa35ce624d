"""Wherever a hint stands, alone or under a loop or an if, a schedule does the same work."""

from __future__ import annotations

import pytest

from schedc import SchedcWarning, instr
from schedc.ir.hints import without_noops
from schedc.ir.printing import stmts_text
from schedc.platforms import get
from schedc.stdlib.blocking import block_loops, register_block, software_pipeline
from schedc.stdlib.halide_scheduling_ops import *
from schedc.stdlib.stdlib import *
from tests.support.comparison import assert_same
from tests.support.snippets import snippet

SIGNATURE = "n: size, x: f32[n + 8], y: f32[n + 8], a: f32[n, n], s: f32"
COPY = "for i in seq(0, 8):\n y[i] = x[i]"
AXPY = "for i in seq(0, n):\n y[i] += s * x[i]"
GUARDED = "for i in seq(0, 8):\n if i < n:\n  y[i] = x[i]"
NEST = "for i in seq(0, n):\n for j in seq(0, n):\n  a[i, j] += x[i] * y[j]"
SUM = "s = 0.0\nfor i in seq(0, 4):\n s += 2.0 * x[i]"
SCRATCH = "for i in seq(0, n):\n t: f32\n t = x[i]\n y[i] = t * t"
INVARIANT = "for i in seq(0, n):\n s = x[0]\n y[i] = s"
ROWS = "for i in seq(0, n):\n t: f32\n t = 0.0\n for j in seq(0, n):\n  t += a[i, j]\n y[i] = t"
MATMUL = NEST.replace("a[i, j] += x[i]", "for k in seq(0, 2):\n   a[i, j] += x[i + k]")
STENCIL = (
    "t: f32[n + 1]\nfor i in seq(0, n + 1):\n t[i] = x[i] + x[i + 1]\n"
    "for j in seq(0, n):\n y[j] = t[j] + t[j + 1]"
)


@instr("memcpy(&{dst_data}, &{src_data}, 32);")
def copy8(dst: [f32][8], src: [f32][8]):
    for i in seq(0, 8):
        dst[i] = src[i]


# Each rewrite gets `p`, which has the hint, and takes its cursors from `c`, which does not.
CASES = {
    "remove_loop": ("for i in seq(0, 4):\n s = x[0]", lambda p, c: remove_loop(p, "i")),
    "autofission": (INVARIANT, lambda p, c: autofission(p, c.find("s = _").after())),
    "fission": (SCRATCH + "\n s = 1.0", lambda p, c: fission(p, c.find("s = _").before())),
    "reorder_stmts": ("s = 1.0\ny[0] = 2.0", lambda p, c: reorder_stmts(p, c.body())),
    "merge_writes": ("s = x[0]\ns += x[1]", lambda p, c: merge_writes(p, c.body())),
    "lift_reduce_constant": (SUM, lambda p, c: lift_reduce_constant(p, c.body())),
    "sink_alloc": ("t: f32\n" + SCRATCH.replace(" t: f32\n", ""), lambda p, c: sink_alloc(p, "t")),
    "join_loops": (
        COPY + "\nfor j in seq(8, n + 8):\n y[j] = x[j]",
        lambda p, c: join_loops(p, "i", "j"),
    ),
    "replace": (COPY, lambda p, c: replace(p, c.body(), copy8)),
    "replace_all": (COPY, lambda p, c: replace_all(p, copy8)),
    "replace_all_stmts": (COPY, lambda p, c: replace_all_stmts(p, [copy8])),
    "lockstep": (GUARDED, lambda p, c: lockstep(p, "i", 8)),
    "hoist_stmt": (INVARIANT, lambda p, c: hoist_stmt(p, "s = _")),
    "hoist_from_loop": (INVARIANT, lambda p, c: hoist_from_loop(p, "i")),
    "jam_stmt": ("s = x[0]\n" + AXPY, lambda p, c: jam_stmt(p, "s = _")),
    "bound_loop_by_if": (
        GUARDED.replace("8", "n + 8"),
        lambda p, c: bound_loop_by_if(p, "i"),
    ),
    "fission_into_singles": (SCRATCH, lambda p, c: fission_into_singles(p, c.find_loop("i"))),
    "interleave_loop": (SCRATCH, lambda p, c: interleave_loop(p, "i", 2)),
    "unroll_and_jam": (ROWS, lambda p, c: unroll_and_jam(p, "i", 2)),
    "tile_loops": (NEST, lambda p, c: tile_loops(p, [("i", 2), ("j", 2)])[0]),
    "tile_loops_bottom_up": (NEST, lambda p, c: tile_loops_bottom_up(p, "i", [2, 2])),
    "parallelize_reduction": (SUM, lambda p, c: parallelize_reduction(p, "s += _", 2)),
    "vectorize": (AXPY, lambda p, c: vectorize(p, "i", 4, "f32", DRAM, tail="cut")),
    "vectorize_predicate_tail": (AXPY, lambda p, c: vectorize(p, "i", 4, "f32", DRAM)),
    "vectorize_for_a_platform": (GUARDED, lambda p, c: vectorize(p, "i", get("avx2"))),
    "block_loops": (NEST, lambda p, c: block_loops(p, "i", {"i": 2, "j": 2})[0]),
    "register_block": (MATMUL, lambda p, c: register_block(p, "i", get("avx2"), 2, 1)[0]),
    "software_pipeline": (SCRATCH, lambda p, c: software_pipeline(p, c.find("t = _").after())[0]),
    "compute_and_store_at": (STENCIL, lambda p, c: compute_and_store_at(p, "t", "j")),
    "halide_compute_at": (STENCIL, lambda p, c: halide_compute_at(p, "t", "y", "j")),
    "halide_fully_inline": (STENCIL, lambda p, c: halide_fully_inline(p, "t", "y")),
}

SCOPES = {
    "bare": lambda p, hint, index: p,
    "if": lambda p, hint, index: add_unsafe_guard(p, hint, f"{index} % 2 == 0"),
    "loop": lambda p, hint, index: add_loop(p, hint, "line", f"{index} % 2 + 1"),
}


def hinted_versions(plain, scope):
    for stmt in nlr_stmts(plain):
        loops = [outer for outer in get_parents(plain, stmt) if is_loop(plain, outer)]
        index = loops[0].name() if loops else "n"
        for gap in [stmt.before()] if stmt.next() else [stmt.before(), stmt.after()]:
            p, (hint,) = insert_noop(plain, gap, f"x[{index} + 64]", rc=True)
            yield SCOPES[scope](p, hint, index)


def work(p):
    return stmts_text(without_noops(p._ir.body))


@pytest.mark.filterwarnings("ignore::schedc.SchedcWarning")
@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("name", CASES)
def test_the_work_is_the_same(name, scope):
    body, rewrite = CASES[name]
    plain = snippet(SIGNATURE, body)
    wanted = work(rewrite(plain, plain))
    for p in hinted_versions(plain, scope):
        q = rewrite(p, plain)
        assert work(q) == wanted, p
    assert_same(plain, q)


def test_a_scope_that_needs_a_removed_loop_is_dropped():
    p = snippet(SIGNATURE, "for i in seq(0, 4):\n if i == 0:\n  noop(x[64])\n s = x[0]")
    with pytest.warns(SchedcWarning, match="dropped the hint `if i == 0"):
        assert len(remove_loop(p, "i").body()) == 1


def test_replace_moves_a_scope_before_the_call_as_of_the_first_trip():
    body = "for i in seq(0, 8):\n for line in seq(0, i + 2):\n  noop(x[16 * line])\n y[i] = x[i]"
    hints, call = replace(snippet(SIGNATURE, body), "for i in _: _", copy8).body()
    assert (hints.hi().constant(), call.subproc()) == (2, copy8)


def test_a_scope_whose_load_leaves_its_guard_is_dropped():
    guarded = snippet("m: index, v: [f32][1]", "if m >= 0:\n v[0] = 0.0")
    body = "if 0 <= 3 - n:\n for k in seq(0, at[n]):\n  noop(x[64])\n x[0] = 0.0"
    p = snippet("n: size, x: f32[1], at: i32[4]", body)
    with pytest.warns(SchedcWarning, match="dropped the hint"):
        (call,) = replace(p, p.body(), guarded).body()
    assert call.subproc() == guarded


def test_an_instruction_may_be_a_loop_of_hints():
    lines = snippet("m: size, v: [f32][m]", "for k in seq(0, m):\n noop(v[k])")
    p = snippet(SIGNATURE, "for i in seq(0, n):\n for k in seq(0, 8):\n  noop(x[i + k])\n s += 1.0")
    assert str(replace_all(p, lines).find("snippet(_)").args()[0]) == "8"


HINTS = "for k in seq(0, 4):\n  noop(x[i + k])"
BESIDE_WORK = f"for i in seq(0, n):\n s += 1.0\n {HINTS}\n for j in seq(0, n):\n  a[i, j] = s"
ONLY_HINTS = f"for i in seq(0, n):\n if n > 2:\n  noop(y[i])\n {HINTS}"


def test_inner_loops_are_numbered_as_they_stand():
    p = snippet(SIGNATURE, BESIDE_WORK)
    assert [get_nth_inner_loop(p, p.find_loop("i"), n).name() for n in (0, 1)] == ["k", "j"]


@pytest.mark.parametrize(
    ("body", "rewrite", "hints"),
    [
        (ONLY_HINTS, lambda p: unroll_and_jam(p, "i", 2), 3),
        (ONLY_HINTS, lambda p: interleave_loop(p, "i", 2), 3),
        (
            f"for i in seq(0, n):\n y[i] = s\n {HINTS}",
            lambda p: interleave_outer_loop_with_inner_loop(p, "i", "k", 2),
            3,
        ),
        (f"for i in seq(0, n):\n {HINTS}", lambda p: tile_loops_bottom_up(p, "i", [None, 2]), 2),
        (f"for i in seq(0, n):\n s = y[i]\n {HINTS}", lambda p: jam_stmt(p, "s = _"), 1),
    ],
)
def test_a_loop_of_hints_can_itself_be_scheduled(body, rewrite, hints):
    p = snippet(SIGNATURE, body)
    q = rewrite(p)
    assert str(q) != str(p) and str(q).count("noop(x[") == hints
    assert_same(p, q)


def test_an_unused_buffer_sinks_into_the_very_next_loop():
    p = snippet(SIGNATURE, "t: f32\nfor k in seq(0, 4):\n pass\n" + COPY)
    assert sink_alloc(p, "t").find("t: _").parent().name() == "k"
