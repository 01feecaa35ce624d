"""Loops over rows, in which each row is swept several times and reduced: softmax, normalising."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from schedc import Condition, Index, Procedure, SchedulingError, Window
from schedc.authoring.cursors import AllocCursor, ArgCursor, AssignCursor, Cursor, ForCursor
from schedc.authoring.primitives import (
    bind_loop,
    divide_dim,
    divide_loop,
    fuse,
    merge_writes,
    rearrange_dim,
    replace,
    resize_dim,
    rewrite_expr,
    set_memory,
    split_reduction,
    stage_mem,
    tidy,
)
from schedc.errors import SchedcValueError
from schedc.platforms.gpu import REGISTER, SHARED, GpuPlatform
from schedc.stdlib.arguments import expect, expect_count, library_op, loop_in
from schedc.stdlib.gpu.barriers import insert_barrier
from schedc.stdlib.gpu.spreading import (
    Tile,
    adjacent_uses,
    assert_aligned,
    expect_gpu,
    spread,
    variants,
    widest_vector,
)
from schedc.stdlib.steps import Packed, moved_down_to, staged
from schedc.stdlib.traversal import (
    Write,
    inner_loop,
    loops_in,
    position,
    reads_in,
    solid,
    unused_name,
    writes_in,
)
from schedc.stdlib.vectorizer.preparing import uses
from schedc.stdlib.vectorizer.terms import Lanes

_STREAMING_THREADS, _STREAMING_VECTORS = 512, 4


@library_op
def map_rows(
    p: Procedure,
    loop: ForCursor | str,
    platform: GpuPlatform,
    blocks: Sequence[tuple[int, int]] = ((64, 4), (256, 4), (512, 8)),
) -> Procedure:
    """Give each trip of a loop over rows to a block, whose threads share the loops along the row.

    Sums, maxima and minima along the row go through warp reductions and shared memory. Each of
    `blocks` is `(threads, vectors a thread)`, and makes a kernel that keeps a row up to that size
    in registers, so that memory is read once and written once. The launcher picks the first that
    fits; longer rows are streamed. Rows that are no whole number of vectors go element by element.
    The arrays that the loops run along are asserted to be aligned.
    """
    loop = loop_in(p, loop)
    expect_gpu(platform)
    length, lanes = _row_length(loop), widest_vector(_sweeps(loop), platform)
    expect(blocks, list | tuple, "a list of `(threads, vectors)`")
    for block in blocks:
        if not isinstance(block, list | tuple) or len(block) != 2:
            raise SchedcValueError(f"each of `blocks` is `(threads, vectors)`, not {block!r}")
        threads, vectors = block
        expect_count(threads, "threads")
        expect_count(vectors, "vectors")
        if threads % platform.warp:
            raise SchedcValueError(f"{threads} threads are not whole warps of {platform.warp}")
    p, loop = assert_aligned(p, loop, _sweeps(loop), lanes)
    cases = _cases(
        loop, length, [Tile(threads, vectors, lanes) for threads, vectors in blocks], lanes
    )
    p, copies = variants(p, loop, [test for test, _, _ in cases[:-1]])
    for rows, (_, tile, is_held) in zip(copies, cases):
        p = _map_one(p, rows, platform, tile, is_held)
    return tidy(p)


def _sweeps(rows: ForCursor) -> list[ForCursor]:
    return [s for s in solid(rows.body()) if isinstance(s, ForCursor)]


def _row_length(rows: ForCursor) -> Index:
    ranges = [(Index(sweep.lo()), Index(sweep.hi())) for sweep in _sweeps(rows)]
    if len(set(ranges)) != 1 or ranges[0][0] != 0:
        raise SchedulingError(
            f"loop `{rows.name()}` must hold loops that all run from 0 to the length of a row",
            at=rows.span(),
            hint="for a loop with no reduction, use map_elements",
        )
    return ranges[0][1]


def _cases(
    rows: ForCursor, length: Index, tiles: list[Tile], lanes: int
) -> list[tuple[Condition, Tile, bool]]:
    """Each kernel's test, its tile, and whether that holds the row. None is plainly unreachable."""
    is_whole = length % lanes == 0
    streaming = Tile(_STREAMING_THREADS, _STREAMING_VECTORS, lanes)
    cases = [(is_whole & (length <= tile.size), tile, True) for tile in tiles]
    cases.append((is_whole, streaming, False))
    for threads, vectors, _ in tiles[len(tiles) // 2 :][:1]:
        single = Tile(threads, vectors * lanes, 1)
        cases.append((length <= single.size, single, True))
    cases.append((Condition(True), Tile(streaming.threads, streaming.vectors * lanes, 1), False))
    reachable, covered = [], Condition(False)
    for case in cases:
        if not rows.proves(covered | ~case[0]):
            reachable.append(case)
            covered |= case[0]
    return reachable


def _map_one(
    p: Procedure, rows: ForCursor, platform: GpuPlatform, tile: Tile, is_held: bool
) -> Procedure:
    read = [use.buffer() for use in reads_in(rows) if isinstance(use.buffer(), ArgCursor)]
    p, held = _hold_rows(p, rows) if is_held else (p, [])
    for sweep in _sweeps(p.forward(rows)):
        reductions = _reductions(sweep)
        p, threads = spread(p, sweep, platform, tile)
        for update in reductions:
            p = _reduce_in_block(p, sweep, threads, update, platform, tile.threads)
        if is_held:
            p = rewrite_expr(p, p.forward(sweep).hi(), 1)
    p = _publish_results(tidy(p, rows, keep_loops=rows), rows, read, platform)
    for alloc in held:
        p = resize_dim(set_memory(p, alloc, REGISTER), alloc, 0, tile.size, 0)
        p = divide_dim(divide_dim(p, alloc, 0, tile.lanes), alloc, 0, tile.threads)
        p = rearrange_dim(p, alloc, [1, 0, 2])
    return bind_loop(p, rows, "block")


def _publish_results(
    p: Procedure, rows: ForCursor, read: Sequence[Cursor], gpu: GpuPlatform
) -> Procedure:
    """Outside the sweeps one thread writes an argument, so fence it if the others may read it."""
    shared = set(map(p.forward, read))
    for s in p.forward(rows).body():
        is_spread = any(loop.mode() == "threads" for loop in loops_in([s]))
        if not is_spread and any(write.buffer() in shared for write in writes_in([s])):
            p = insert_barrier(insert_barrier(p, s.before(), gpu.barrier), s.after(), gpu.barrier)
    return p


def _hold_rows(p: Procedure, rows: ForCursor) -> tuple[Procedure, list[AllocCursor]]:
    """Stage each row that several sweeps use."""
    rows = p.forward(rows)
    length, users = _row_length(rows), dict[Window, list[ForCursor]]()
    for sweep in _sweeps(rows):
        along = [use for use in adjacent_uses(sweep) if Index(use.idx()[-1]) == sweep]
        for use in along:
            users.setdefault(Window(use, [*list(use.idx())[:-1], (0, length)]), []).append(sweep)
    held = []
    for window, sweeps in users.items():
        if sweeps[0] != sweeps[-1]:
            body = p.forward(rows).body()
            first, last = (position(p.forward(s)) for s in (sweeps[0], sweeps[-1]))
            name = unused_name(p.forward(rows), f"{window.name()}_row")
            p, row = staged(p, body[first : last + 1], window, name, new_iters=[sweeps[0].name()])
            held.append(row.alloc)
            p, sweep = _without_idle_load(p, p.forward(sweeps[0]), row)
            for others in users.values():
                others[:] = [sweep if s == sweeps[0] else s for s in others]
    return p, held


def _without_idle_load(p: Procedure, sweep: ForCursor, row: Packed) -> tuple[Procedure, ForCursor]:
    """If the sweep overwrites the row that was just loaded, join the two and drop the load."""
    load = row.load
    writes = [s for s in sweep.body() if isinstance(s, AssignCursor) and s.buffer() == row.alloc]
    if isinstance(load, ForCursor) and writes:
        with suppress(SchedulingError):
            copy = load.body()[0]
            joined = moved_down_to(fuse(p, load, sweep), copy, writes[0])
            return merge_writes(joined, joined.forward(copy).expand(0, 1)), load
    return p, sweep


def _reductions(sweep: ForCursor) -> list[Write]:
    """One write of each place that stays the same along the row, and that outlives the sweep."""
    reader = Lanes(sweep)
    writes = [use for use in uses(sweep) if isinstance(use, Write) and not reader.is_local(use)]
    fixed = [s for s in writes if not any(map(reader.varies, s.idx()))]
    return list({Window(s): s for s in fixed}.values())


def _update_in(loop: ForCursor) -> Write:
    return next(s for s in loop.body() if isinstance(s, Write))


def _reduce_in_block(
    p: Procedure, sweep: ForCursor, threads: ForCursor, update: Write, gpu: GpuPlatform, count: int
) -> Procedure:
    """Each thread reduces its own elements, each warp its threads, and each thread all warps."""
    p = split_reduction(p, sweep, update, count, REGISTER, threads)
    start, combine = p.forward(sweep).prev(), loop_in(p, p.forward(sweep).next())
    p, total = bind_loop(p, start, "thread"), _update_in(combine)
    operation = str(total.reduction()).replace("+", "add")
    in_warp = gpu.warp_reduction(operation, total.type().spelling().replace("R", "f32"))

    warp, lane = unused_name(combine, "warp"), unused_name(combine, "lane")
    p = divide_loop(p, combine, gpu.warp, [warp, lane], perfect=True)
    lanes = inner_loop(p.forward(combine))
    p = split_reduction(p, combine, total, count // gpu.warp, SHARED)
    warps = loop_in(p, p.forward(combine).prev())
    p = bind_loop(fuse(p, warps, combine), warps, "thread")
    partial = _update_in(p.forward(lanes))
    own = unused_name(p.forward(lanes), f"{total.name()}_of_warp")
    p = stage_mem(p, lanes, Window(partial), own, accum=True)
    p = replace(p, lanes, in_warp)
    return insert_barrier(p, p.forward(warps).after(), gpu.barrier)
