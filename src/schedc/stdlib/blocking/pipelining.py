"""Software pipelining: the first half of a loop's body runs some trips ahead of the second."""

from __future__ import annotations

from typing import NamedTuple

from schedc import Index, Procedure, SchedulingError
from schedc.authoring.cursors import AllocCursor, Cursor, ForCursor, GapCursor
from schedc.authoring.primitives import (
    cut_loop,
    expand_dim,
    fission,
    fuse,
    lift_alloc,
    resize_dim,
    shift_loop,
    tidy,
)
from schedc.stdlib.arguments import expect_count, if_left, library_op, one_in
from schedc.stdlib.blocking.tiling import next_loop
from schedc.stdlib.traversal import buffers_in, loops_in, position, trips


class Pipelined(NamedTuple):
    """A loop that can never run is an invalid cursor."""

    prologue: Cursor  # first halves alone
    steady: Cursor  # a later trip's first half, then this trip's second
    epilogue: Cursor  # second halves alone


@library_op
def software_pipeline(
    proc: Procedure, gap: GapCursor, distance: int = 1
) -> tuple[Procedure, Pipelined]:
    """Run the part of a loop's body before `gap` `distance` trips ahead of the part after it.

    Each buffer that passes values across the gap becomes a ring of `distance + 1` of them.
    """
    gap = one_in(proc, gap, GapCursor, "a gap in a loop's body")
    expect_count(distance, "distance")
    loop = gap.anchor().parent()
    if not isinstance(loop, ForCursor):
        raise SchedulingError("the gap is not directly in a loop", at=gap.anchor().span())
    body = loop.body()
    cut = position(gap.anchor()) + (gap.type().name == "After")
    used_later = buffers_in(list(body)[cut:])
    rings = [s for s in list(body)[:cut] if isinstance(s, AllocCursor) and s in used_later]
    lo, count = loop.lo(), trips(loop)
    for ring in rings:
        proc = expand_dim(proc, ring, Index.max(1, count), loop - lo)
        proc = lift_alloc(proc, ring)
    proc = fission(proc, body[cut].before() if cut < len(body) else gap)
    prologue = proc.forward(loop)
    steady, lead = next_loop(prologue), Index.min(distance, count)
    proc = cut_loop(proc, prologue, lo + lead)
    ahead = next_loop(proc.forward(prologue))
    proc = shift_loop(proc, ahead, Index(lo))
    proc = cut_loop(proc, steady, loop.hi() - lead)
    epilogue = next_loop(proc.forward(steady))
    proc = fuse(proc, ahead, steady)
    for ring in rings:
        proc = resize_dim(proc, ring, 0, distance + 1, 0, fold=True)
    parts = [proc.forward(part) for part in (prologue, ahead, epilogue)]
    running = [part for part in parts if not part.proves(trips(part) <= 0)]
    inner = [s for part in parts for s in loops_in(part.body())]
    proc = tidy(proc, parts[0].expand(len(rings), 2), keep_loops=running + inner)
    return proc, Pipelined(*(if_left(proc, part) for part in parts))
