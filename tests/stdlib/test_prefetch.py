"""Which places the prefetch helpers name, seen by running with an instruction that prints them."""

import numpy as np
import pytest

from schedc import SchedcError, instr_from_source, platforms
from schedc.stdlib.prefetch import insert_prefetch, prefetch_ahead, prefetch_offset_from_access
from tests.support.comparison import define
from tests.support.guard_pages import guarded

CPU = platforms.get("c")
SHOW = instr_from_source(
    "def show(A: R, locality: size):\n    noop(A, locality)",
    'printf("%llu\\n", (unsigned long long)(uintptr_t)&{A_data}), fflush(stdout);',
    "#include <stdio.h>",
)


def gather(width, promise="True"):
    return define(f"""
        def gather(n: size, dim: size, table: f32[9, {width}], idx: i32[n], out: f32[{width}]):
            assert all(0 <= idx[k] < 9 for k in seq(0, n))
            assert {promise}
            for k in seq(0, n):
                for d in seq(0, {width}):
                    out[d] += table[idx[k], d]
    """)


def prefetched(p, capfd, width, side="end"):
    """The table, and the address of each prefetch."""
    table, idx = guarded(np.ones((9, width), "f4"), side), guarded(np.int32([5, 2, 7, 1]))
    p.compile(target="c", opt="-O0")(dim=width, table=table, idx=idx, out=np.zeros(width, "f4"))
    return table, [int(line) for line in capfd.readouterr().out.split()]


@pytest.mark.parametrize("extent, width", [("21", 21), ("dim", 37), ("200", 200)])
def test_every_line_of_a_later_row_is_prefetched(capfd, extent, width):
    p = prefetch_ahead(gather(extent), "table[_]", "k", 2, CPU, prefetch_instr=SHOW)
    table, addresses = prefetched(p, capfd, width)
    lines = {table[row, d:].ctypes.data // 64 for row in (7, 1) for d in range(width)}
    assert {address // 64 for address in addresses} == lines
    assert len(addresses) <= len(lines) + 2


def test_a_computed_index_is_prefetched_and_loaded_in_bounds(capfd):
    p = define("""
        def probe(n: size, dim: size, table: f32[9, 1], idx: i32[n], out: f32[1]):
            for k in seq(0, n):
                out[0] += table[(idx[k] * 3) & 7, 0]
    """)
    p = prefetch_ahead(p, "table[_]", "k", 2, CPU, prefetch_instr=SHOW)
    table, addresses = prefetched(p, capfd, 1)
    assert addresses == [table[row].ctypes.data for row in (5, 3)]


def test_an_aligned_row_gets_one_prefetch_a_line(capfd):
    p = gather(32, "aligned(table, 64)")
    p = prefetch_ahead(p, "table[_]", "k", 3, CPU, prefetch_instr=SHOW)
    table, addresses = prefetched(p, capfd, 32, "start")
    assert addresses == [table[1, d:].ctypes.data for d in (0, 16)]


def test_rows_chosen_by_an_inner_loop_are_each_prefetched(capfd):
    p = define("""
        def columns(x: f32[3, 4], y: f32[4]):
            for j in seq(0, 4):
                for r in seq(1, 3):
                    y[j] += x[r, j]
    """)
    p = prefetch_ahead(p, "x[_]", "j", 16, CPU, prefetch_instr=SHOW)
    x = np.ones((3, 4), "f4")
    p.compile(target="c", opt="-O0")(x, np.zeros(4, "f4"))
    offsets = [(int(line) - x.ctypes.data) // 4 for line in capfd.readouterr().out.split()]
    assert offsets == [4 * r + j + 16 for j in range(4) for r in (1, 2)]


def test_an_offset_from_a_read_and_from_a_write():
    p = gather(16)
    q = prefetch_offset_from_access(p, "table[_]", [1, -2], 3, CPU.prefetch)
    q = prefetch_offset_from_access(q, "out[_] += _", ["dim"], 0, CPU.prefetch)
    assert [str(call.args()) for call in q.find_all("prefetch(_)")] == [
        "table[idx[k] + 1, d - 2], 3",
        "out[d + dim], 0",
    ]


@pytest.mark.parametrize(
    "schedule",
    [
        lambda p: prefetch_offset_from_access(p, "table[_]", [1], 3, CPU.prefetch),
        lambda p: prefetch_offset_from_access(p, "table[_]", 16, 3, CPU.prefetch),
        lambda p: prefetch_offset_from_access(p, "for d in _: _", [1], 3, CPU.prefetch),
        lambda p: prefetch_offset_from_access(
            p, "table[_]", [0, 1], 3, CPU.prefetch, p.body().before()
        ),
        lambda p: insert_prefetch(p, p.body().before(), "out[0]", None, CPU.prefetch),
        lambda p: insert_prefetch(p, p.body().before(), "out[0]", 3, "prefetch"),
        lambda p: prefetch_ahead(p, "table[_]", "k", 1.5, CPU),
        lambda p: prefetch_ahead(p, "table[_]", "k", 1, "avx2"),
    ],
)
def test_bad_arguments(schedule):
    with pytest.raises(SchedcError):
        schedule(gather(16))


def offsets_prefetched(capfd, p, access, loop, x, **others):
    """In elements from the start of `x`, one trip ahead."""
    p = prefetch_ahead(p, access, loop, 1, CPU, prefetch_instr=SHOW)
    p.compile(target="c", opt="-O0")(x=x, y=np.zeros(1, "f4"), **others)
    return [(int(line) - x.ctypes.data) // x.itemsize for line in capfd.readouterr().out.split()]


def test_lines_that_a_long_stride_skips_are_not_prefetched(capfd):
    p = define("""
        def sparse(x: f32[1, 200], y: f32[1]):
            for k in seq(0, 1):
                for d in seq(0, 3):
                    y[0] += x[k, 64 * d]
    """)
    assert offsets_prefetched(capfd, p, "x[_]", "k", np.ones((1, 200), "f4")) == [200, 264, 328]


def test_the_next_trip_of_a_loop_bounded_by_data(capfd):
    p = define("""
        def runs(ends: i32[3], x: i32[60], y: f32[1]):
            assert all(0 <= ends[b] <= 60 for b in seq(0, 3))
            assert all(x[k] == 0 for k in seq(0, 60))
            for b in seq(0, 2):
                for k in seq(ends[b], ends[b + 1]):
                    y[x[k]] += 1.0
    """)
    ends = guarded(np.int32([0, 5, 40]))
    offsets = offsets_prefetched(capfd, p, "x[_]", "b", np.zeros(60, "i4"), ends=ends)
    assert offsets[:4] == [5, 21, 37, 39]


def test_a_window_made_within_the_loop_is_refused():
    p = define("""
        def rows(x: f32[4, 4]):
            for k in seq(0, 4):
                w = x[k, 0:4]
                w[0] = 0.0
    """)
    with pytest.raises(SchedcError, match="inline_window"):
        prefetch_ahead(p, "w[_] = _", "k", 1, CPU)
