"""Passing values and windows through new buffers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from schedc import ExoType, Memory, Procedure, SchedulingError, Window
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    AllocCursor,
    AssignCursor,
    Cursor,
    ExprCursor,
    ForCursor,
    ReduceCursor,
)
from schedc.authoring.queries import footprint
from schedc.compat.exo.composite.fissioning import parallelize_and_lift_alloc, split_after
from schedc.compat.exo.composite.motion import hoist_stmt
from schedc.compat.exo.composite.wrappers import result, stage_mem_
from schedc.compat.exo.higher_order import attempt, make_pass
from schedc.compat.exo.inspecting.names import fresh_name
from schedc.compat.exo.inspecting.relatives import (
    get_bounding_block,
    get_enclosing_loop,
    get_my_stmt,
)
from schedc.errors import SchedcValueError
from schedc.stdlib.arguments import (
    block_in,
    cursor_in,
    expect,
    expect_count,
    library_op,
    one_in,
)
from schedc.stdlib.steps import bound, moved_up_to
from schedc.stdlib.traversal import Access, accesses, reads_in, uses_variable

__all__ = [
    "auto_stage_mem",
    "bind_and_set_expr",
    "bind_and_set_expr_cursors",
    "cse",
    "dealias",
    "dealiasing_pass",
    "ordered_stage_expr",
    "stage_expr_into_memory",
    "unfold_reduce",
]

Precision = ExoType | str
Expressions = Cursor | str | Sequence[Cursor]


class bind_and_set_expr_cursors(NamedTuple):
    alloc: AllocCursor
    bound_expr: ExprCursor  # where it is computed
    expr_reads: ExprCursor | list[ExprCursor]  # what took its place: a list, if a list was given


@library_op
def auto_stage_mem(
    proc: Procedure,
    block: Cursor | str,
    buff: str,
    new_buff_name: str | None = None,
    accum: bool = False,
    rc: bool = False,
) -> Any:
    """`stage_mem_` on the smallest window of the buffer that the block touches."""
    expect(buff, str, "a buffer's name")
    code = block_in(proc, block)
    name = fresh_name(proc) if new_buff_name is None else new_buff_name
    return stage_mem_(proc, code, footprint(code, buff), name, accum, rc)


def _expressions(proc: Procedure, exprs: Expressions) -> list[ExprCursor]:
    listed = [exprs] if isinstance(exprs, Cursor | str) else list(exprs)
    if not listed:
        raise SchedcValueError("expected at least one expression")
    return [one_in(proc, e, ExprCursor, "an expression") for e in listed]


@library_op
def bind_and_set_expr(
    proc: Procedure,
    exprs: Expressions,
    precision: Precision,
    memory: type[Memory],
    new_name: str | None = None,
    rc: bool = False,
) -> Any:
    """`bind_expr`, into a scalar of that precision and memory."""
    found = _expressions(proc, exprs)
    proc, binding = bound(proc, found, fresh_name(proc) if new_name is None else new_name)
    proc = primitives.set_precision(proc, binding.prev(), precision)
    proc = primitives.set_memory(proc, binding.prev(), memory)
    binding, reads = proc.forward(binding), [proc.forward(e) for e in found]
    alone = isinstance(exprs, Cursor | str)
    cursors = bind_and_set_expr_cursors(binding.prev(), binding.rhs(), reads[0] if alone else reads)
    return result(proc, cursors, rc)


def is_in_memory(access: Cursor, memory: type[Memory]) -> bool:
    return isinstance(access, Access) and access.buffer().mem() is memory


@library_op
def stage_expr_into_memory(
    proc: Procedure, exprs: Expressions, precision: Precision, memory: type[Memory]
) -> tuple[Procedure, ExprCursor]:
    """`bind_and_set_expr`, unless it is a read from that memory. Also gives the expression."""
    found = _expressions(proc, exprs)
    if is_in_memory(found[0], memory):
        return proc, found[0]
    proc, cursors = bind_and_set_expr(proc, found, precision, memory, rc=True)
    return proc, cursors.bound_expr


@library_op
def ordered_stage_expr(
    proc: Procedure,
    expr_cursors: Expressions,
    new_buff_name: str,
    precision: Precision,
    n_lifts: int = 1,
) -> Procedure:
    """Bind the expression, and compute all its values before the `n_lifts`-th loop round it."""
    expect_count(n_lifts, "n_lifts", 0)
    proc, stmt = bound(proc, _expressions(proc, expr_cursors), new_buff_name)
    alloc = stmt.prev()
    proc = primitives.set_precision(proc, alloc, precision)
    if n_lifts:
        get_enclosing_loop(proc, stmt, n_lifts)
    while n_lifts:
        stmt = proc.forward(stmt)
        scope = stmt.parent()
        n_lifts -= isinstance(scope, ForCursor)
        if isinstance(scope, ForCursor) and not uses_variable(stmt, scope):
            proc, (_, stmt, _) = hoist_stmt(proc, stmt, rc=True)
            stmt = stmt if stmt.parent() == proc.forward(alloc).parent() else stmt.parent()
        else:
            proc = parallelize_and_lift_alloc(proc, alloc)
            proc = moved_up_to(proc, stmt, proc.forward(stmt).expand()[0])
            proc, stmt = split_after(proc, stmt), scope
    return proc


@library_op
def cse(proc: Procedure, block: Cursor | str, precision: Precision) -> Procedure:
    """Stage each element that the block names more than once in a scalar of that precision."""
    groups: dict[Window, list[Access]] = {}
    for access in accesses(block_in(proc, block)):
        element = Window(access)
        if len(element.dims()) == len(Window(access.declaration()).dims()) and not element.shape():
            groups.setdefault(element, []).append(access)
    repeated = [(get_bounding_block(proc, g), element) for element, g in groups.items() if g[1:]]
    for span, element in repeated:
        stage = attempt(stage_mem_, SchedulingError)
        outcome, is_staged = stage(proc, span, element, fresh_name(proc), rc=True, rs=True)
        if is_staged:
            proc = primitives.set_precision(outcome[0], outcome[1].alloc, precision)
    return proc


def _copy_beside(proc: Procedure, e: ExprCursor, like: Access) -> Procedure:
    """Bind the expression in the memory of the access."""
    proc, binding = bound(proc, [e], fresh_name(proc))
    return primitives.set_memory(proc, binding.prev(), like.buffer().mem())


@library_op
def dealias(proc: Procedure, stmt: Cursor | str) -> Procedure:
    """Copy the operands of a write, so that no buffer appears twice in it."""
    write = cursor_in(proc, stmt)
    if not isinstance(write, AssignCursor | ReduceCursor):
        return proc
    reads = reads_in(write.rhs())
    buffers = [read.buffer() for read in reads]
    for k, read in enumerate(reads):
        if buffers[k] in buffers[k + 1 :]:
            proc = _copy_beside(proc, read, read)
    if write.buffer() in buffers:
        proc = _copy_beside(proc, proc.forward(write).rhs(), write)
    return proc


dealiasing_pass = make_pass(dealias)


@library_op
def unfold_reduce(proc: Procedure, reduce: Cursor | str) -> Procedure:
    """`x += e` becomes `x = x + e`. A block cursor to the reduction forwards to the assignment."""
    return unfolded(proc, one_in(proc, reduce, ReduceCursor, "a reduction"))[0]


def unfolded(proc: Procedure, stmt: ReduceCursor) -> tuple[Procedure, AssignCursor]:
    addend = None
    if any(read.buffer() == stmt.buffer() for read in accesses(stmt.rhs())):
        proc, addend = bound(proc, [stmt.rhs()], fresh_name(proc))
    proc, staged = stage_mem_(proc, stmt, Window(stmt), fresh_name(proc), rc=True)
    proc = primitives.merge_writes(proc, staged.load_stage.expand(0, 1))
    for alloc in [staged.alloc, addend.prev()] if addend else [staged.alloc]:
        proc = primitives.inline_assign(proc, proc.forward(alloc).next())
        proc = primitives.delete_buffer(proc, alloc)
    return proc, get_my_stmt(proc, staged.store_stage)
