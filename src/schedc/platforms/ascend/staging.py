"""Running a loop nest on copies of its arrays in the Unified Buffer."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from schedc import DRAM, Procedure, SchedulingError, Window
from schedc.authoring.cursors import (
    AllocCursor,
    ArgCursor,
    CallCursor,
    Cursor,
    ForCursor,
    GapCursor,
    ReadConfigCursor,
    ReadCursor,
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
from schedc.authoring.queries import footprint
from schedc.platforms.ascend import instructions
from schedc.platforms.ascend.memories import CAPACITY, LANES, UB, ScalarUB
from schedc.stdlib.arguments import library_op, loop_in
from schedc.stdlib.blocking.tiling import strip_mine
from schedc.stdlib.traversal import accesses, children, is_inert

_CLEAN = (instructions.clean_cache, instructions.wait_for_all_pipes)
_BEFORE = (instructions.set_copied_in, instructions.wait_copied_in, instructions.open_vector_scope)
_AFTER = (instructions.close_vector_scope, instructions.set_computed, instructions.wait_computed)
_ROWS_A_COPY = instructions.MOST_ROWS // 32 * 32  # so that each starts on a 32-byte boundary


@library_op
def move_on_chip(
    proc: Procedure, nest: ForCursor | str, *, except_for: Collection[str] = ()
) -> Procedure:
    """Copy in what the nest reads, run it in a vector scope, and copy out what it writes.

    It must touch a bounded part of each array: a run of adjacent elements, or rows of one constant
    width. Each copy is a flat array in `UB`. The flags that order the three steps are required
    no-ops, as is the cleaning of the scalar cache on both sides. Vector code cannot reach global
    memory, so scalar arguments go into locals first. Scalar code moves the arrays that are named in
    `except_for`, and only those may it use on chip.
    """
    nest = loop_in(proc, nest)
    arrays = _arrays_in_dram(nest)
    if isinstance(except_for, str) or not set(except_for) <= set(arrays):
        raise SchedulingError(f"`except_for` must list some of {arrays}, not {except_for!r}")
    for name in _scalar_arguments(nest):
        proc = stage_mem(proc, proc.forward(nest), name, f"{name}_local")
    for name in except_for:
        proc = _stage(proc, proc.forward(nest), name, ScalarUB)
    proc = _between(proc, nest, _CLEAN, _CLEAN[::-1])
    for name in (name for name in arrays if name not in except_for):
        proc = _stage(proc, proc.forward(nest), name, UB)
    for read in _index_loads(proc.forward(nest)):
        raise SchedulingError(
            f"vector code cannot load `{read}` from global memory",
            at=nest.span(),
            hint="pass its value as a size, to a procedure that holds the nest",
        )
    return _between(proc, nest, _BEFORE, _AFTER)


def _between(
    proc: Procedure, nest: ForCursor, before: Sequence[Procedure], after: Sequence[Procedure]
) -> Procedure:
    for instruction in before:
        proc = synchronise(proc, proc.forward(nest).before(), instruction)
    for instruction in reversed(after):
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


def _scalar_arguments(nest: ForCursor) -> list[str]:
    buffers = [use.buffer() for use in accesses(nest.as_block())]
    return [*{b.name(): None for b in buffers if isinstance(b, ArgCursor) and not b.is_tensor()}]


def _index_loads(cursor: Cursor) -> Iterator[Cursor]:
    if isinstance(cursor, ReadConfigCursor):
        yield cursor
    if isinstance(cursor, ReadCursor) and not cursor.type().is_numeric():
        source = cursor.declaration()
        if isinstance(source, ArgCursor) and source.type().is_numeric():
            yield cursor
    if not (isinstance(cursor, StmtCursor) and is_inert(cursor)):
        for child in children(cursor):
            yield from _index_loads(child)


def _is_local(nest: ForCursor, buffer: Cursor) -> bool:
    return isinstance(buffer, StmtCursor) and nest.is_ancestor_of(buffer)


def _stage(proc: Procedure, nest: ForCursor, name: str, memory: type[UB]) -> Procedure:
    block, following = nest.as_block(), nest.next()
    touched = footprint(block, name)
    window = Window(touched, [*touched.dims()[:-1], touched.ranges()[-1]])
    _, bound = nest.limits(window.shape()[0])
    proc = simplify(stage_mem(proc, block, window, f"{name}_ub"))
    nest = proc.forward(nest)
    load = nest.prev() if isinstance(nest.prev(), ForCursor) else None
    is_stored = nest.next() and not (following and nest.next() == proc.forward(following))
    store = nest.next() if is_stored else None
    alloc = nest.prev(2 if load else 1)
    assert isinstance(alloc, AllocCursor)
    length, *widths = [extent.constant() for extent in alloc.shape()]
    length = length or bound
    if not length or len(widths) > 1 or None in widths:
        raise SchedulingError(
            f"`{window}` cannot be copied on chip",
            at=nest.span(),
            hint="tile the loops, until they touch a bounded run or rows of one constant width",
        )
    proc = resize_dim(proc, alloc, 0, length, 0)
    if widths:
        proc = mult_dim(proc, alloc, 0, 1)
    proc = simplify(set_memory(proc, alloc, memory))
    for loop, copy in ((load, instructions.copy_in), (store, instructions.copy_out)):
        if isinstance(loop, ForCursor) and memory is UB:
            if widths and length > instructions.MOST_ROWS:
                proc, strip = strip_mine(proc, proc.forward(loop), _ROWS_A_COPY)
                proc, loop = simplify(proc), strip.inner
            proc = replace(proc, loop, copy(alloc.type().spelling(), *widths))
    return proc
