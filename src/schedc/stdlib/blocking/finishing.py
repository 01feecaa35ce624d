"""The last steps that `block_product` and `block_dots` share."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from math import prod

from schedc import DRAM, Index, Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    AllocCursor,
    BlockCursor,
    ForCursor,
    ReduceCursor,
)
from schedc.libs.memories import DRAM_STACK
from schedc.stdlib.blocking.nest import all_hold, span
from schedc.stdlib.blocking.products import (
    is_op,
)
from schedc.stdlib.steps import cut_out
from schedc.stdlib.traversal import Write, stmts_in

SMALL = 32 << 10  # bytes of a buffer that goes on the stack


def as_separate_sums(proc: Procedure, stmt: Write) -> Procedure:
    """So that each product is fused with its own sum."""
    block = proc.forward(stmt).as_block()
    with suppress(SchedulingError):
        while is_op((first := proc.forward(block)[0]).rhs(), "+") and first.reduction() == "+":
            if not isinstance(first, ReduceCursor):
                break
            proc = primitives.split_write(proc, first)
    return proc


def with_untested_copy(
    proc: Procedure, loop: ForCursor, gaps: Sequence[Index], fewer: Sequence[Index] = ()
) -> Procedure:
    """Part off the trips in which no gap is negative, and of the rest those in which none of
    `fewer` is. `tidy` then drops their tests."""
    loop = proc.forward(loop)
    steady = [gap for gap in gaps if not gap.depends_on(loop) and not loop.proves(gap >= 0)]
    proc, loop = cut_out(proc, loop, *span(loop, gaps))
    tests = [all_hold(each) for each in (steady, fewer) if each]
    return primitives.specialize(proc, loop, tests) if tests else proc


def compacted(proc: Procedure, block: BlockCursor) -> Procedure:
    """Give its arrays constant extents where those have small bounds, and put them on the stack."""
    for alloc in stmts_in(block, AllocCursor):
        if alloc.is_tensor() and alloc.mem() is DRAM:
            extents = [Index(extent) for extent in alloc.shape()]
            most = [extent.limits()[1] for extent in extents]
            for dim, (extent, bound) in enumerate(zip(extents, most)):
                if bound is not None and extent.constant() is None:
                    proc = primitives.resize_dim(proc, alloc, dim, bound, 0)
            size = prod(bound or SMALL for bound in most) * alloc.type().bits() // 8
            if None not in most and size <= SMALL:
                proc = primitives.set_memory(proc, alloc, DRAM_STACK)
    return proc
