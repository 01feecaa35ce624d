from __future__ import annotations

from dataclasses import replace as replace_fields

import pytest

from schedc import *
from schedc.platforms import get
from schedc.stdlib.blocking import *
from schedc.stdlib.inspection import nlr_stmts
from schedc.stdlib.scheduling import *
from tests.support.comparison import assert_same
from tests.support.snippets import snippet

PORTABLE = get("c")


def product(m="M", n="N", k="K", a="A[i, k]", precision="f32"):
    shapes = f"A: {precision}[{m}, {k}], B: {precision}[{k}, {n}], C: {precision}[{m}, {n}]"
    loops = f"for i in seq(0, {m}):\n for j in seq(0, {n}):\n  for k in seq(0, {k}):\n"
    return snippet(f"M: size, N: size, K: size, {shapes}", f"{loops}   C[i, j] += {a} * B[k, j]")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bounds", ["0, n", "1, n", "0, 8"])
def test_strip_mine_keeps_one_copy_of_the_body(bounds):
    p = snippet("n: size, x: f32[n + 8]", f"for i in seq({bounds}):\n noop(x[i + 9])\n x[i] += 1.0")
    q, (outer, inner) = strip_mine(p, "i", 4)
    assert list(outer.body()) == [inner]
    assert len(q.find_all("x[_] += _")) == len(q.find_all("noop(_)")) == 1
    assert_same(p, q, trials=10)


def test_block_loops_orders_the_tiles_as_asked():
    p = product()
    q, blocked = block_loops(p, "i", {"k": 3, "j": 2})
    assert [loop.name() for loop in q.find_all("for _ in _: _")] == ["ko", "jo", "i", "ji", "ki"]
    assert blocked.nest == q.find_loop("i")
    assert_same(p, q, trials=8)


def test_block_loops_refuses_to_tile_against_a_dependence():
    p = snippet(
        "x: f32[9, 9]", "for i in seq(1, 9):\n for j in seq(0, 8):\n  x[i, j] = x[i - 1, j + 1]"
    )
    with pytest.raises(SchedulingError, match="block_loops"):
        block_loops(p, "i", {"j": 4})


@pytest.mark.parametrize(
    ("options", "shape"),
    [({}, [3, 5]), ({"order": [1, 0]}, [5, 3]), ({"panel": 2}, [3, 3, 2])],
)
@pytest.mark.parametrize("platform", [None, PORTABLE])
def test_pack_infers_the_bounds(options, shape, platform):
    p = product()
    q, blocked = block_loops(p, "i", {"k": 3, "j": 5})
    q, packed = pack(q, blocked.nest, "B", "copy", platform, **options)
    assert [extent.constant() for extent in packed.alloc.shape()] == shape
    assert packed.load and not packed.store
    assert_same(p, q, trials=10)


def test_pack_covers_every_access_and_stores_back():
    p = snippet("n: size, x: f32[2, n + 4]", "for i in seq(0, n):\n x[1, n - i] += x[1, i + 3]")
    q, packed = pack(p, "for i in _: _", "x", "copy")
    assert len(packed.alloc.shape()) == 1 and packed.store
    assert_same(p, q)


@pytest.mark.parametrize(
    ("p", "shapes"),
    [
        (product(), 9),
        (product(m=6, n=16), 1),
        (product(m=4, n=6, a="A[i, K - 1 - k]"), 4),
        (product(m=3, precision="f64"), 3),
    ],
)
def test_register_block_has_a_tile_for_every_edge(p, shapes):
    q, blocked = register_block(p, "i", PORTABLE, rows=3, vectors=2, prefetch=True)
    assert len(blocked.reductions) == shapes
    assert_same(p, q, trials=10)


@pytest.mark.parametrize(
    ("start", "finish", "register_arrays"),
    [
        ("C[i, j] = bias[j]", "C[i, j] = max(C[i, j], 0.0)", True),
        ("C[i, j] = C[i, j] * bias[j]", "pass", False),
        ("pass", "bias[j] = max(bias[j], C[i, j])", True),
    ],
)
def test_register_block_starts_and_finishes_a_tile_in_registers(start, finish, register_arrays):
    sum_ = "for k in seq(0, K): C[i, j] += A[i, k] * B[k, j]"
    p = snippet(
        "M: size, N: size, K: size, A: f32[M, K], B: f32[K, N], bias: f32[N], C: f32[M, N]",
        f"for i in seq(0, M):\n for j in seq(0, N):\n  {start}\n  {sum_}\n  {finish}",
    )
    platform = replace_fields(PORTABLE, register_arrays=register_arrays)
    q, _ = register_block(p, "i", platform, rows=2, vectors=2, prefetch=True)
    assert not any(isinstance(s, AssignCursor) and len(s.idx()) for s in nlr_stmts(q))
    assert_same(p, q, trials=10)


@pytest.mark.parametrize("columns", ["N", 1, 3, 13])
def test_register_block_reduces_across_an_edge_of_any_width(columns):
    arrays = f"A: f32[M, K], B: f32[K, {columns}], top: f32[M], C: f32[M, {columns}]"
    sum_ = "for k in seq(0, K): C[i, j] += A[i, k] * B[k, j]"
    loops = f"for i in seq(0, M):\n for j in seq(0, {columns}):"
    p = snippet(
        f"M: size, N: size, K: size, {arrays}",
        f"{loops}\n  {sum_}\n  top[i] = max(top[i], C[i, j])",
    )
    q, _ = register_block(p, "i", PORTABLE, rows=2, vectors=2)
    assert_same(p, q, trials=10)


@pytest.mark.parametrize("name", ["avx2", "avx512"])
def test_register_block_masks_only_the_moves_of_an_edge(name):
    q, _ = register_block(product(m=2), "i", get(name), rows=2, vectors=2)
    calls = {s.subproc().name() for s in nlr_stmts(q) if isinstance(s, CallCursor)}
    assert {call.split("_")[1] for call in calls if "masked" in call} == {"store"}


def test_register_block_refuses_a_finish_that_a_later_sum_reads():
    sum_ = "for k in seq(0, 8): C[i, j] += A[i, k] * A[k, j]"
    body = f"for i in seq(0, 8):\n for j in seq(0, 8):\n  {sum_}\n  A[i, j] = C[i, j]"
    with pytest.raises(SchedulingError):
        register_block(snippet("A: f32[8, 8], C: f32[8, 8]", body), "i", PORTABLE, 2, 2)


def test_register_block_names_what_it_needs():
    with pytest.raises(SchedulingError, match="three nested loops"):
        register_block(product(), "j", PORTABLE, 2, 2)


@pytest.mark.parametrize("distance", [1, 3])
@pytest.mark.parametrize("lo", [0, 1])
def test_software_pipeline_runs_loads_ahead_through_a_ring(distance, lo):
    body = f"for i in seq({lo}, n):\n t: f32\n t = x[i] * 2.0\n y[i] += t"
    p = snippet("n: size, x: f32[n], y: f32[n]", body)
    q, parts = software_pipeline(p, p.find("t = _").after(), distance)
    assert q.find("t: _").shape()[0].constant() == distance + 1
    assert [len(loop.body()) for loop in parts] == [1, 2, 1]
    assert_same(p, q, trials=12)


def test_software_pipeline_refuses_to_load_before_the_store():
    body = "for i in seq(1, n):\n t: f32\n t = x[i - 1]\n x[i] += t"
    p = snippet("n: size, x: f32[n]", body)
    with pytest.raises(SchedulingError):
        software_pipeline(p, p.find("t = _").after())


def test_register_block_can_do_without_arrays_of_registers():
    p = product()
    q, _ = register_block(p, "i", replace_fields(PORTABLE, register_arrays=False), 2, 2)
    registers = [s for s in q.find_all("_: _") if s.mem() is PORTABLE.memory]
    assert {len(s.shape()) for s in registers} == {1}
    assert_same(p, q, trials=10)
