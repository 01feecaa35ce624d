"""Partial sums: giving the trips of a reduction their own accumulators."""

from __future__ import annotations

from typing import TypeGuard

from schedc import DRAM, Memory, Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    AssignCursor,
    Cursor,
    ForCursor,
    ReduceCursor,
)
from schedc.authoring.queries import footprint
from schedc.compat.exo.composite.fissioning import parallelize_and_lift_alloc
from schedc.compat.exo.composite.loop_bounds import undo_divide_and_guard_loop
from schedc.compat.exo.composite.tidying import never_runs
from schedc.compat.exo.composite.wrappers import divide_loop_, stage_mem_
from schedc.compat.exo.higher_order import attempt
from schedc.compat.exo.inspecting.names import fresh_name
from schedc.compat.exo.inspecting.relatives import get_enclosing_loop
from schedc.errors import SchedcTypeError
from schedc.stdlib.arguments import expect, expect_count, library_op, loop_in, stmt_in
from schedc.stdlib.traversal import loops_around, solid, uses_variable, walk_stmts

__all__ = ["parallelize_all_reductions", "parallelize_reduction"]


def _is_reduction(stmt: Cursor) -> TypeGuard[AssignCursor | ReduceCursor]:
    """A `+=`, a maximum or a minimum. To Exo's library, `x = x * e` is an assignment."""
    is_extremum = isinstance(stmt, AssignCursor) and stmt.reduction() in ("max", "min")
    return is_extremum or isinstance(stmt, ReduceCursor)


@library_op
def parallelize_reduction(
    proc: Procedure,
    reduce_stmt: Cursor | str,
    factor: int | None = None,
    memory: type[Memory] = DRAM,
    nth_loop: int = 1,
    unroll: bool = False,
) -> Procedure:
    """Reduce over the `nth_loop`-th loop round the statement into partial sums, and simplify.

    The trips take `factor` sums in turn. With no `factor`, the loop must hold just one loop, and
    each trip of that has a sum. `unroll` unrolls the loops that zero the sums and add them up.
    """
    expect(unroll, bool, "True or False for `unroll`")
    stmt = stmt_in(proc, reduce_stmt)
    if not _is_reduction(stmt):
        raise SchedcTypeError(f"expected a cursor to a reduction, not {stmt!r}")
    loop = get_enclosing_loop(proc, stmt, nth_loop)
    if uses_variable(stmt.idx(), loop) or loop.is_ancestor_of(stmt.declaration()):
        raise SchedulingError(
            f"each trip of loop `{loop.name()}` reduces into another place", at=stmt.span()
        )
    if factor is not None:
        expect_count(factor, "factor")
        proc = divide_loop_(proc, loop, factor)
    lanes, *others = solid(proc.forward(loop).body())
    if others or not isinstance(lanes, ForCursor):
        raise SchedulingError(
            f"loop `{loop.name()}` does not hold just one loop",
            at=loop.span(),
            hint="give a `factor`",
        )
    if uses_variable(proc.forward(stmt).idx(), lanes):
        raise SchedulingError(
            f"each trip of loop `{lanes.name()}` has its own sum already", at=stmt.span()
        )

    # With the lanes outermost, each has a sum of its own to stage.
    proc = primitives.reorder_loops(proc, loop)
    window = footprint(proc.forward(loop), stmt)
    proc, staged = stage_mem_(proc, loop, window, fresh_name(proc), accum=True, rc=True)
    proc = parallelize_and_lift_alloc(proc, staged.alloc)
    proc = primitives.set_memory(proc, staged.alloc, memory)
    proc = primitives.fission(proc, staged.store_stage.before())
    proc = primitives.fission(proc, staged.load_stage.after())
    proc = primitives.reorder_loops(proc, proc.forward(loop).parent())
    if unroll:
        for stage in staged.load_stage, staged.store_stage:
            proc = primitives.unroll_loop(proc, proc.forward(stage).parent())
    return undo_divide_and_guard_loop(proc, loop) if factor else primitives.simplify(proc)


@library_op
def parallelize_all_reductions(
    proc: Procedure,
    loop: Cursor | str,
    factor: int | None = None,
    memory: type[Memory] = DRAM,
    unroll: bool = False,
) -> Procedure:
    """`parallelize_reduction` on each reduction over the loop that allows it."""
    outer = loop_in(proc, loop)
    if never_runs(outer):
        return proc
    parallelize = attempt(parallelize_reduction, SchedulingError)
    for stmt in filter(_is_reduction, walk_stmts(outer.body())):
        now = proc.forward(stmt)
        if now.name() == stmt.name():  # else it shares the partial sums of an earlier one
            depth = len(loops_around(now, proc.forward(outer))) + 1
            proc = parallelize(proc, now, factor, memory, depth, unroll)
    return proc
