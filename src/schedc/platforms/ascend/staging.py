"""Running a loop nest on copies of its arrays in the Unified Buffer."""

from __future__ import annotations

from collections.abc import Collection

from schedc import DRAM, Procedure, SchedulingError
from schedc.authoring.cursors import (
    AllocCursor,
    CallCursor,
    Cursor,
    ForCursor,
    GapCursor,
    StmtCursor,
)
from schedc.authoring.primitives import (
    insert_noop,
    mult_dim,
    replace,
    resize_dim,
    set_memory,
    simplify,
    stage_mem,
)
from schedc.platforms.ascend import instructions
from schedc.platforms.ascend.memories import CAPACITY, LANES, UB
from schedc.stdlib.arguments import library_op, loop_in
from schedc.stdlib.blocking.tiling import strip_mine
from schedc.stdlib.index_bounds import constant_bound, footprint, window_text
from schedc.stdlib.traversal import accesses

_BEFORE = (instructions.set_copied_in, instructions.wait_copied_in, instructions.open_vector_scope)
_AFTER = (instructions.close_vector_scope, instructions.set_computed, instructions.wait_computed)


@library_op
def move_on_chip(
    proc: Procedure, nest: ForCursor | str, *, except_for: Collection[str] = ()
) -> Procedure:
    """Copy in what the nest reads, run it in a vector scope, and copy out what it writes.

    It must touch a bounded part of each array: a run of adjacent elements, or rows of one constant
    width. Each copy is a flat array in `UB`. The flags that order the three steps are required
    no-ops. The arrays named in `except_for` stay where they are, for scalar code to read.
    """
    nest = loop_in(proc, nest)
    arrays = _arrays_in_dram(nest)
    if isinstance(except_for, str) or not set(except_for) <= set(arrays):
        raise SchedulingError(f"`except_for` must list some of {arrays}, not {except_for!r}")
    proc = synchronise(proc, nest.after(), instructions.wait_for_all_pipes)
    for name in (name for name in arrays if name not in except_for):
        proc = _stage(proc, proc.forward(nest), name)
    for instruction in _BEFORE:
        proc = synchronise(proc, proc.forward(nest).before(), instruction)
    for instruction in reversed(_AFTER):
        proc = synchronise(proc, proc.forward(nest).after(), instruction)
    return proc


def stream_on_chip(proc: Procedure, loop: ForCursor) -> tuple[Procedure, ForCursor]:
    """Run a loop of any length in pieces that fit on chip, and give the loop over one piece."""
    share = CAPACITY // 2 // max(1, len(_arrays_in_dram(loop)))
    proc, strip = strip_mine(proc, loop, max(1, share // 4 // LANES) * LANES)
    proc = move_on_chip(proc, strip.inner)
    return proc, proc.forward(strip.inner)


def synchronise(proc: Procedure, gap: GapCursor, instruction: Procedure) -> Procedure:
    proc, (noop,) = insert_noop(proc, gap, rc=True, required=True)
    return replace(proc, noop, instruction)


def is_in_vector_scope(s: Cursor) -> bool:
    while isinstance(s, StmtCursor):
        called = [c.subproc().name() for c in s.expand(None, 0) if isinstance(c, CallCursor)]
        if called.count("open_vector_scope") > called.count("close_vector_scope"):
            return True
        s = s.parent()
    return False


def _arrays_in_dram(nest: ForCursor) -> list[str]:
    uses = [use for use in accesses(nest.as_block()) if use.type().is_numeric() and list(use.idx())]
    outer = [use for use in uses if not _is_local(nest, use.buffer())]
    return list(dict.fromkeys(use.name() for use in outer if issubclass(use.buffer().mem(), DRAM)))


def _is_local(nest: ForCursor, buffer: Cursor) -> bool:
    return isinstance(buffer, StmtCursor) and nest.is_ancestor_of(buffer)


def _stage(proc: Procedure, nest: ForCursor, name: str) -> Procedure:
    block, following = nest.as_block(), nest.next()
    *leading, last = footprint(block, name)
    extents = [*leading, last._replace(is_point=False)]
    window = window_text(name, extents)
    bound = constant_bound(block, next(e.length for e in extents if not e.is_point))
    proc = simplify(stage_mem(proc, block, window, f"{name}_ub"))
    nest = proc.forward(nest)
    load = nest.prev() if isinstance(nest.prev(), ForCursor) else None
    store = nest.next() if nest.next() != proc.forward(following) else None
    alloc = nest.prev(2 if load else 1)
    assert isinstance(alloc, AllocCursor)
    length, *widths = [extent.constant() for extent in alloc.shape()]
    if not (length or bound) or len(widths) > 1 or None in widths:
        raise SchedulingError(
            f"`{window}` cannot be copied on chip",
            at=nest.span(),
            hint="tile the loops, until they touch a bounded run or rows of one constant width",
        )
    proc = resize_dim(proc, alloc, 0, length or bound, 0)
    if widths:
        proc = mult_dim(proc, alloc, 0, 1)
    proc = simplify(set_memory(proc, alloc, UB))
    for loop, copy in ((load, instructions.copy_in), (store, instructions.copy_out)):
        if loop:
            proc = replace(proc, loop, copy(alloc.type().spelling(), *widths))
    return proc
