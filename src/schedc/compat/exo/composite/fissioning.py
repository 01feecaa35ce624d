"""Splitting loops and ifs round many statements, with the buffers that cross the splits."""

from __future__ import annotations

from collections.abc import Iterable

from schedc import Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    AllocCursor,
    Cursor,
    ForCursor,
    IfCursor,
    StmtCursor,
    WindowStmtCursor,
)
from schedc.compat.exo.inspecting.relatives import get_distance
from schedc.stdlib.arguments import expect, expect_count, library_op, one_in, stmt_in
from schedc.stdlib.traversal import (
    accesses,
    inner_stmts,
    is_inert,
    lineage,
    preceding,
    solid,
    walk_stmts,
)

__all__ = ["fission_into_singles", "parallelize_allocs", "parallelize_and_lift_alloc"]


def scope_in(proc: Procedure, cursor: Cursor | str) -> StmtCursor:
    scope = stmt_in(proc, cursor)
    expect(scope, ForCursor | IfCursor, "a cursor to a loop or an if")
    return scope


@library_op
def parallelize_and_lift_alloc(
    proc: Procedure, alloc_cursor: Cursor | str, n_lifts: int = 1
) -> Procedure:
    """Lift an allocation, with a new leading dimension for each loop that it leaves."""
    expect_count(n_lifts, "n_lifts", 0)
    alloc = one_in(proc, alloc_cursor, AllocCursor, "an allocation")
    scopes = lineage(alloc)[1:]
    if n_lifts > len(scopes):
        raise SchedulingError(
            f"`{alloc.name()}` is nested {len(scopes)} deep, not {n_lifts}", at=alloc.span()
        )
    for scope in scopes[:n_lifts]:
        if isinstance(scope, ForCursor):
            extent = scope.hi() if scope.lo().constant() == 0 else scope.hi() - scope.lo()
            proc = primitives.expand_dim(proc, alloc, extent, scope - scope.lo())
        proc = primitives.lift_alloc(proc, alloc)
    return proc


def _lift_allocs(proc: Procedure, scope: StmtCursor, stmts: Iterable[StmtCursor]) -> Procedure:
    for alloc in stmts:
        if isinstance(alloc, AllocCursor):
            proc = parallelize_and_lift_alloc(proc, alloc, get_distance(proc, alloc, scope))
    return proc


@library_op
def parallelize_allocs(proc: Procedure, cursor: Cursor | str) -> Procedure:
    """`parallelize_and_lift_alloc` on every allocation in a loop or an if, to just before it."""
    scope = scope_in(proc, cursor)
    return _lift_allocs(proc, scope, walk_stmts([scope]))


def lift_own_allocs(proc: Procedure, cursor: Cursor) -> Procedure:
    """`parallelize_allocs`, on those directly in the scope."""
    scope = scope_in(proc, cursor)
    return _lift_allocs(proc, scope, inner_stmts(scope))


def split_after(proc: Procedure, cursor: Cursor, n_lifts: int = 1) -> Procedure:
    """`fission` after the statement, unless only no-ops follow. They go with what comes next."""
    stmt = stmt_in(proc, cursor)
    followed = _peers(stmt, stmt.expand(0, None))
    return primitives.fission(proc, stmt.after(), n_lifts) if followed else proc


def _peers(stmt: StmtCursor, block: Iterable[StmtCursor]) -> list[StmtCursor]:
    """The others that it must be parted from. Only a scope of hints is parted from another."""
    others = [s for s in block if s != stmt and not s.is_noop()]
    return others if is_inert(stmt) and not stmt.is_noop() else solid(others)


def isolate(proc: Procedure, cursor: Cursor) -> Procedure:
    """Split the scope round the statement, so that one part holds it and no other work."""
    stmt = stmt_in(proc, cursor)
    for window in reversed(preceding(stmt)):  # else each part would declare it
        if isinstance(window, WindowStmtCursor):
            used = [access.declaration() for access in accesses(proc.forward(stmt))]
            if proc.forward(window) in used:
                proc = primitives.inline_window(proc, window)
    stmt = proc.forward(stmt)
    earlier = _peers(stmt, stmt.expand(None, 0))
    proc = split_after(proc, cursor)
    return primitives.fission(proc, earlier[-1].after()) if earlier else proc


@library_op
def fission_into_singles(proc: Procedure, cursor: Cursor | str) -> Procedure:
    """Give each statement in a loop or an if its own copy of the scopes round it.

    Allocations are lifted out first. A no-op stays with the statement after it.
    """
    scope = scope_in(proc, cursor)
    proc = parallelize_allocs(proc, scope)
    scope = proc.forward(scope)
    for stmt in solid(walk_stmts(inner_stmts(scope))):
        proc = split_after(proc, stmt, len(lineage(stmt)) - len(lineage(scope)))
    return proc
