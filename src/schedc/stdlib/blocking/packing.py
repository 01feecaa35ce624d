"""Copying the part of a buffer that a block uses into a compact one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from schedc import Index, Procedure, Range, SchedulingError, Window
from schedc.authoring.cursors import AllocCursor, BlockCursor, Cursor, ForCursor
from schedc.authoring.primitives import divide_dim, rearrange_dim, resize_dim, tidy
from schedc.authoring.queries import footprint
from schedc.stdlib.arguments import block_in, expect, expect_count, if_left, library_op
from schedc.stdlib.blocking.tiling import innermost
from schedc.stdlib.steps import Packed, divided, staged
from schedc.stdlib.traversal import accesses, inner_loop, loops_around
from schedc.stdlib.vectorize import vectorize

if TYPE_CHECKING:
    from schedc.platforms import Platform


_SMALL_EXTENT, _LONGEST_TILE = 256, 65536


def stage(
    proc: Procedure, block: BlockCursor, buffer: str, name: str, multiple: int, accum: bool = False
) -> tuple[Procedure, Packed]:
    """Stage the footprint, with constant extents where it has them and the last a `multiple`."""
    block = proc.forward(block)
    window = footprint(block, buffer)
    proc, packed = staged(proc, block, window, name, accum, _copy_loop_names(block, window))
    alloc = packed.alloc
    for dim, length in enumerate(window.shape()):
        step = multiple if dim == len(window.shape()) - 1 else 1
        most = _constant_extent(block, length)
        if most is not None or step > 1:
            steps = Index.max(1, ((length if most is None else most) + step - 1) // step)
            proc = resize_dim(proc, alloc, dim, steps * step, 0)
    proc = tidy_from(proc, alloc)
    return proc, forwarded(proc, packed)


def _constant_extent(block: BlockCursor, length: Index) -> int | None:
    """A bound on the length, unless all that bounds it is a generous assert."""
    (_, own), (_, here) = length.limits(), block.limits(length)
    is_tile = any(map(length.depends_on, loops_around(block)))
    is_modest = here is not None and here <= (_LONGEST_TILE if is_tile else _SMALL_EXTENT)
    return here if is_modest else own


def _copy_loop_names(block: BlockCursor, window: Window) -> list[str]:
    """Each is named after the block's innermost loop that walks the same dimension."""
    use = next(a for a in accesses(block) if a.declaration() == block.lookup(window.name()))
    loops = loops_around(use, block.parent())
    names = []
    for dim, (part, (start, _)) in enumerate(
        zip(window.dims(), Window(use).ranges() or window.ranges())
    ):
        walkers = [loop.name() for loop in loops if start.depends_on(loop)]
        if isinstance(part, Range):
            names.append(f"copy_{walkers[-1] if walkers else dim}")
    return names


def tidy_from(proc: Procedure, alloc: AllocCursor) -> Procedure:
    """Tidy the indices wherever the buffer is in scope."""
    return tidy(proc, proc.forward(alloc).expand(0, None), keep_loops=True)


def forwarded(proc: Procedure, packed: Packed) -> Packed:
    alloc, load, block, store = packed
    load, store = if_left(proc, load), if_left(proc, store)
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
        whole_rows, rows = rows, []
        for row in whole_rows:
            proc, panels, rest = divided(proc, row, panel, ["panel", row.name()])
            rows += filter(None, (inner_loop(panels), rest))
        proc = tidy_from(proc, packed.alloc)
    if platform:
        for row in rows:
            proc = vectorize(proc, row, platform)
    return proc, forwarded(proc, packed)
