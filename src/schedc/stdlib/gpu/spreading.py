"""Spreading one loop over the threads of a block, with wide and coalesced accesses."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from schedc import Condition, Procedure, SchedulingError, UnificationError, Window
from schedc.authoring.cursors import AllocCursor, ArgCursor, Cursor, ForCursor, IfCursor, StmtCursor
from schedc.authoring.primitives import (
    bind_loop,
    divide_loop,
    expand_dim,
    fission,
    lift_alloc,
    reorder_loops,
    replace,
    rewrite_expr,
    set_memory,
    specialize,
)
from schedc.platforms.gpu import REGISTER, GpuPlatform
from schedc.platforms.kit import Place
from schedc.stdlib.arguments import expect, loop_in
from schedc.stdlib.steps import divided, staged
from schedc.stdlib.traversal import (
    Use,
    inner_blocks,
    inner_loop,
    loops_in,
    trips,
    unused_name,
    writes_in,
)
from schedc.stdlib.vectorizer.preparing import uses
from schedc.stdlib.vectorizer.terms import Lanes


class Tile(NamedTuple):
    """What a block handles at once: each of `threads` has `vectors` vectors of `lanes` elements."""

    threads: int
    vectors: int
    lanes: int

    @property
    def size(self) -> int:
        return self.threads * self.vectors * self.lanes


def expect_gpu(platform: object) -> None:
    expect(platform, GpuPlatform, 'a GPU platform, such as `get("cuda")`')


def adjacent_uses(loop: ForCursor) -> list[Use]:
    """Its accesses to arguments in which one trip's element follows the last one's."""
    reader = Lanes(loop)
    found = [use for use in uses(loop) if isinstance(use.buffer(), ArgCursor)]
    return [use for use in found if reader.access(use).place is Place.MEMORY]


def widest_vector(loops: list[ForCursor], platform: GpuPlatform) -> int:
    kinds = [use.type().spelling() for loop in loops for use in adjacent_uses(loop)]
    return min(map(platform.vector_width, kinds), default=1)


def assert_aligned(
    p: Procedure, loop: ForCursor, inner: list[ForCursor], lanes: int
) -> tuple[Procedure, ForCursor]:
    """Ask that the arrays which `inner` runs along start on a vector. Finds `loop` again."""
    number = loops_in(p.body()).index(loop)
    needs = [
        Window(use.buffer()).buffer_is_aligned(lanes * use.type().bits() // 8)
        for each in inner
        for use in adjacent_uses(each)
        if _is_dense(use)
    ]
    for need in needs:
        if not p.body()[0].proves(need):
            p = p.add_assertion(need)
    return p, loops_in(p.body())[number]


def variants(
    p: Procedure, s: StmtCursor, tests: list[Condition]
) -> tuple[Procedure, list[ForCursor]]:
    """A copy of the loop for each test in turn, and a last one for when none holds."""
    block = s.as_block()
    p = specialize(p, block, tests) if tests else p
    copies, rest = [], p.forward(block)[0]
    for _ in tests:
        assert isinstance(rest, IfCursor)
        copies.append(rest.body()[0])
        rest = inner_blocks(rest)[1][0]
    return p, [loop_in(p, copy) for copy in (*copies, rest)]


def spread(
    p: Procedure, loop: ForCursor, platform: GpuPlatform, tile: Tile
) -> tuple[Procedure, ForCursor]:
    """The loop comes to run over tiles; gives the `threads` loop in it.

    Neighbouring threads take neighbouring vectors, and each thread issues all its loads before it
    uses any. Elements that fill no vector are left to a sequential loop.
    """
    loop = p.forward(loop)
    parts = "tile", "in_tile", "vector", "lane"
    tiles, in_tile, vector, lane = (unused_name(loop, f"{loop.name()}_{part}") for part in parts)
    thread = unused_name(loop, "t")
    p, loop, _ = divided(p, loop, tile.lanes, [vector, lane], "cut_and_guard")
    lane_loop = inner_loop(p.forward(loop))
    p, copies = _staged(p, lane_loop, platform, tile.lanes)

    p = divide_loop(p, loop, tile.threads * tile.vectors, [tiles, in_tile])
    vectors = inner_loop(p.forward(loop))
    p = divide_loop(p, vectors, tile.threads, [vector, thread], perfect=True)
    threads = inner_loop(p.forward(vectors))
    p = bind_loop(reorder_loops(p, vectors), threads, "thread")
    if any(is_loaded for _, is_loaded in copies):
        for alloc, _ in copies:
            p = lift_alloc(expand_dim(p, alloc, tile.vectors, vectors), alloc, 2)
        p = fission(p, p.forward(lane_loop).before(), 2)
    return p, p.forward(threads)


def _staged(
    p: Procedure, loop: ForCursor, platform: GpuPlatform, lanes: int
) -> tuple[Procedure, list[tuple[AllocCursor, bool]]]:
    """Copy to registers each vector, and each element that all the lanes read.

    Gives each copy, and whether it is loaded. Where a step cannot be proved, the access stays as it
    is: slower, and as correct.
    """
    made = []
    for use, window in _windows(loop):
        is_vector = bool(window.shape())
        name = unused_name(p.forward(loop), f"{use.name()}_here")
        try:
            p, (alloc, load, _, store) = staged(
                p, loop, window, name, new_iters=[loop.name()] * is_vector
            )
        except SchedulingError:
            continue
        copies = {verb: copy for verb, copy in (("load", load), ("store", store)) if copy}
        p = set_memory(p, alloc, REGISTER)
        made.append((alloc, bool(load)))
        if is_vector:
            p = rewrite_expr(p, alloc.shape()[0], lanes)
        for operation, copy in copies.items() if is_vector and lanes > 1 and _is_dense(use) else ():
            with suppress(SchedulingError, UnificationError):
                p = replace(p, copy, platform.instruction(operation, use.type(), lanes=lanes))
    return p, made


def _windows(loop: ForCursor) -> list[tuple[Use, Window]]:
    """For each argument worth staging: a use, and the vector or element that the lanes touch."""
    adjacent, found = adjacent_uses(loop), dict[Cursor, tuple[Use, Window]]()
    written = {s.declaration() for s in writes_in([loop])}
    for use in uses(loop):
        array, first = use.declaration(), Window(use).substitute({loop: 0})
        if use in adjacent:
            *rows, start = first.ranges()
            found[array] = (
                use,
                Window(use, [*(row.lo for row in rows), (start.lo, start.lo + trips(loop))]),
            )
        elif first.dims() and array not in written and isinstance(use.buffer(), ArgCursor):
            found.setdefault(array, (use, first))
    return list(found.values())


def _is_dense(use: Use) -> bool:
    """A window argument may have any stride, and no schedule here narrows what it accepts."""
    buffer = use.buffer()
    return not (isinstance(buffer, ArgCursor) and buffer.is_window())
