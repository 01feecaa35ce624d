"""Copying the part of a buffer that a block uses into a compact one."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from schedc import Procedure, SchedulingError
from schedc.authoring.cursors import (
    AllocCursor,
    BlockCursor,
    Cursor,
    ForCursor,
    InvalidCursor,
)
from schedc.authoring.primitives import (
    divide_dim,
    divide_loop,
    rearrange_dim,
    resize_dim,
    rewrite_expr,
    simplify,
    stage_mem,
)
from schedc.stdlib.arguments import block_in, expect, expect_count, library_op, surviving
from schedc.stdlib.blocking.tiling import inner_loop, innermost, next_loop
from schedc.stdlib.index_bounds import constant_bound, footprint, window_text
from schedc.stdlib.traversal import walk
from schedc.stdlib.vectorize import vectorize

if TYPE_CHECKING:
    from schedc.platforms import Platform


class Packed(NamedTuple):
    """A copy that was not needed is an invalid cursor."""

    alloc: AllocCursor
    load: Cursor
    block: BlockCursor
    store: Cursor


def stage(
    proc: Procedure, block: BlockCursor, buffer: str, name: str, multiple: int, accum: bool = False
) -> tuple[Procedure, Packed]:
    """Stage the footprint, with constant extents where it has them and the last a `multiple`."""
    block = proc.forward(block)
    extents = footprint(block, buffer)
    lengths = [extent.length for extent in extents if not extent.is_point]
    bounds = [constant_bound(block, length) for length in lengths]
    after = block[-1].next()
    proc = stage_mem(proc, block, window_text(buffer, extents), name, accum)
    first, last = proc.forward(block[0]), proc.forward(block[-1])
    load = first.prev() if isinstance(first.prev(), ForCursor) else InvalidCursor()
    alloc = first.prev(2 if load else 1)
    is_stored = last.next() and (not after or last.next() != proc.forward(after))
    store = last.next() if is_stored else InvalidCursor()
    for copy in filter(None, (load, store)):
        loops = [s for s in walk(copy) if isinstance(s, ForCursor)]
        for loop, length in zip(loops, lengths):  # stage_mem spells each as `hi - lo`
            proc = rewrite_expr(proc, loop.hi(), length)
    for dim, (length, bound) in enumerate(zip(lengths, bounds)):
        step = multiple if dim == len(lengths) - 1 else 1
        if bound is not None:
            proc = resize_dim(proc, alloc, dim, -(-bound // step) * step, 0)
        elif step > 1:
            proc = resize_dim(
                proc, alloc, dim, f"max(1, ({length} + {step - 1}) / {step}) * {step}", 0
            )
    proc = simplify(proc)
    return proc, forwarded(proc, Packed(alloc, load, block, store))


def forwarded(proc: Procedure, packed: Packed) -> Packed:
    alloc, load, block, store = packed
    load, store = (proc.forward(copy) if copy else copy for copy in (load, store))
    return Packed(proc.forward(alloc), load, proc.forward(block), store)


@library_op
def pack(
    proc: Procedure,
    block: Cursor | str,
    buffer: str,
    name: str,
    platform: Platform | None = None,
    *,
    panel: int | None = None,
    order: list[int] | None = None,
) -> tuple[Procedure, Packed]:
    """Run the block on a copy, called `name`, of just the part of `buffer` that it touches.

    The copy has constant extents where the part has bounds. With `order`, its dimension k is the
    part's dimension `order[k]`. With `panel`, its last dimension is cut into panels that wide,
    each contiguous. With a `platform`, the copying is vectorized.
    """
    block = block_in(proc, block)
    expect(buffer, str, "the name of a buffer")
    if panel is not None:
        expect_count(panel, "panel")
        if order is not None:
            raise SchedulingError("give `panel` or `order`, not both")
    proc, packed = stage(proc, block, buffer, name, panel or 1)
    if not packed.alloc.is_tensor():
        raise SchedulingError(
            f"the block touches one element of `{buffer}`", at=block[0].span(), hint="use stage_mem"
        )
    rows = [innermost(copy) for copy in (packed.load, packed.store) if isinstance(copy, ForCursor)]
    if order is not None:
        proc = rearrange_dim(proc, packed.alloc, order)
    if panel is not None:
        last = len(packed.alloc.shape()) - 1
        proc = divide_dim(proc, packed.alloc, last, panel)
        proc = rearrange_dim(proc, packed.alloc, [last, *range(last), last + 1])
        for row in rows:
            proc = divide_loop(proc, row, panel, ["panel", row.name()], tail="cut")
        panels = [proc.forward(row) for row in rows]
        rows = [loop for whole in panels for loop in (inner_loop(whole), next_loop(whole))]
        proc = simplify(proc)
    if platform:
        for row in surviving(proc, rows):  # a tail that never runs is gone
            proc = vectorize(proc, row, platform)
    return proc, forwarded(proc, packed)
