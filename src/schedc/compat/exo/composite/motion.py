"""Moving statements past their neighbours, and out of loops and into them."""

from __future__ import annotations

from typing import Any, NamedTuple

from schedc import Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor, Cursor, ForCursor, InvalidCursor, StmtCursor
from schedc.compat.exo.composite.wrappers import result
from schedc.compat.exo.higher_order import attempt
from schedc.stdlib.arguments import library_op, loop_in, stmt_in
from schedc.stdlib.steps import moved_up_to
from schedc.stdlib.traversal import accesses, solid, uses_variable

__all__ = [
    "hoist_from_loop",
    "hoist_from_loop_cursors",
    "hoist_stmt",
    "hoist_stmt_cursors",
    "jam_stmt",
    "jam_stmt_cursors",
    "reorder_stmt_backwards",
    "reorder_stmt_forward",
]


class hoist_stmt_cursors(NamedTuple):
    allocs: list[AllocCursor]
    stmt: StmtCursor
    loop: Cursor  # invalid if the statement was all that it held


class hoist_from_loop_cursors(NamedTuple):
    hoisted: list[tuple[StmtCursor, list[AllocCursor]]]
    loop: Cursor


class jam_stmt_cursors(NamedTuple):
    loop: ForCursor
    stmt: StmtCursor


@library_op
def reorder_stmt_forward(proc: Procedure, stmt: Cursor | str) -> Procedure:
    """Swap it with the next statement."""
    return primitives.reorder_stmts(proc, stmt_in(proc, stmt).expand(0, 1))


@library_op
def reorder_stmt_backwards(proc: Procedure, stmt: Cursor | str) -> Procedure:
    """Swap it with the statement before."""
    return primitives.reorder_stmts(proc, stmt_in(proc, stmt).expand(1, 0))


@library_op
def hoist_stmt(proc: Procedure, stmt: Cursor | str, rc: bool = False) -> Any:
    """Move a statement that is the same on each trip, and its allocations, before its loop.

    It goes under `if hi > lo` unless the loop is sure to run.
    """
    moved = stmt_in(proc, stmt)
    loop: Any = moved.parent()
    if not isinstance(loop, ForCursor):
        raise SchedulingError(f"`{moved.heading()}` is not directly in a loop", at=moved.span())
    if uses_variable(moved, loop):
        raise SchedulingError(
            f"`{moved.heading()}` uses `{loop.name()}`, so it cannot leave that loop",
            at=moved.span(),
        )

    needed = {moved, *(access.declaration() for access in accesses(moved))}
    allocs = [s for s in loop.body() if isinstance(s, AllocCursor) and s in needed]
    for alloc in allocs:
        proc = primitives.lift_alloc(proc, alloc)
    if not isinstance(moved, AllocCursor):
        proc, first = moved_up_to(proc, moved, proc.forward(loop).body()[0]), loop
        rest: Cursor = InvalidCursor()
        if proc.forward(moved).next():
            proc = primitives.fission(proc, proc.forward(moved).after())
            rest = proc.forward(first).next()
        proc, loop = primitives.remove_loop(proc, first), rest
    allocs = [proc.forward(alloc) for alloc in allocs]
    return result(
        proc, hoist_stmt_cursors(allocs, proc.forward(moved), loop and proc.forward(loop)), rc
    )


@library_op
def hoist_from_loop(proc: Procedure, loop: Cursor | str, rc: bool = False) -> Any:
    """`hoist_stmt` on each statement of the body that allows it."""
    rest: Any = loop_in(proc, loop)
    moves = []
    for stmt in solid(rest.body()):
        if not isinstance(stmt, AllocCursor):
            outcome, moved = attempt(hoist_stmt)(proc, stmt, rc=True, rs=True)
            if moved:
                proc, (allocs, _, rest) = outcome
                moves.append((stmt, allocs))
    hoisted = [(proc.forward(s), [proc.forward(a) for a in allocs]) for s, allocs in moves]
    return result(proc, hoist_from_loop_cursors(hoisted, rest), rc)


@library_op
def jam_stmt(
    proc: Procedure, stmt: Cursor | str, unsafe_disable_check: bool = False, rc: bool = False
) -> Any:
    """Make the statement the first of the loop that follows it."""
    moved = stmt_in(proc, stmt)
    later = [s for s in moved.expand(0, None) if s != moved and not s.is_noop()]
    loop = next((s for s in solid(later)[:1] + later[:1] if isinstance(s, ForCursor)), None)
    if loop is None:
        raise SchedulingError(f"`{moved.heading()}` is not followed by a loop", at=moved.span())
    from_zero = loop.lo().constant() == 0
    trips = loop.hi() if from_zero else loop.hi() - loop.lo()
    proc = primitives.add_loop(proc, moved, loop.name(), trips, False, unsafe_disable_check)
    new = loop_in(proc, proc.forward(moved).parent())
    if not from_zero:
        proc = primitives.shift_loop(proc, new, loop.lo())
        proc = primitives.rewrite_expr(proc, proc.forward(new).hi(), loop.hi())
    proc = primitives.fuse(proc, new, loop, unsafe_disable_check)
    return result(proc, jam_stmt_cursors(proc.forward(new), proc.forward(moved)), rc)
