"""Moving loops through each other. Whatever stands in the way gets a loop of its own."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import cast

from schedc import Index, Procedure, SchedulingError, Window
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor, ForCursor, IfCursor, StmtCursor
from schedc.stdlib.arguments import expect_count, library_op, loop_in, stmt_in, surviving
from schedc.stdlib.traversal import accesses, inner_stmts, trips, uses_variable, walk_stmts

SHORT = 4  # trips of a loop that a C compiler writes out by itself


@library_op
def distribute(proc: Procedure, stmt: StmtCursor | str) -> Procedure:
    """Split the loop or `if` round a statement, so that one copy of it holds that alone.

    A local whose uses are parted gets an element for each trip.
    """
    return _distribute(proc, stmt_in(proc, stmt))[0]


def _distribute(proc: Procedure, stmt: StmtCursor) -> tuple[Procedure, list[AllocCursor]]:
    """With the allocations that had to leave."""
    stmt = proc.forward(stmt)
    scope = stmt.parent()
    if not scope:
        raise SchedulingError("nothing is round this statement", at=stmt.span())
    *earlier, _ = stmt.expand(None, 0)
    lifted = [s for s in earlier if isinstance(s, AllocCursor) and users(s, stmt.expand(0, None))]
    for alloc in lifted:
        if isinstance(scope, ForCursor):
            count = trips(scope) if scope.proves(trips(scope) > 0) else Index.max(1, trips(scope))
            proc = primitives.expand_dim(proc, alloc, count, scope - scope.lo())
        proc = primitives.lift_alloc(proc, alloc)
    if proc.forward(stmt).next():
        proc = primitives.fission(proc, stmt.after())
    if proc.forward(stmt).prev():
        proc = primitives.fission(proc, stmt.before())
    return proc, lifted


def users(alloc: AllocCursor, stmts: Iterable[StmtCursor]) -> list[StmtCursor]:
    """Those of the statements that use the buffer."""
    name = alloc.name()
    return [s for s in stmts if any(a.name() == name and a.buffer() == alloc for a in accesses(s))]


@library_op
def lift_loop(proc: Procedure, loop: ForCursor | str, n_lifts: int = 1) -> Procedure:
    """Move a loop outside the `n_lifts` loops round it, and any `if` between, distributing them."""
    loop = loop_in(proc, loop)
    expect_count(n_lifts, "n_lifts")
    while n_lifts:
        loop = proc.forward(loop)
        is_loop = isinstance(loop.parent(), ForCursor)
        proc, lifted = _distribute(proc, loop)
        for alloc in lifted if is_loop else ():
            uses = (a for a in accesses(loop) if a.buffer() == alloc and alloc.is_tensor())
            if any(Window(a).ranges()[0].lo.depends_on(loop) for a in uses):  # as the loops nest
                rest = range(2, len(alloc.shape()) + 1)
                proc = primitives.rearrange_dim(proc, alloc, [1, 0, *rest])
        proc = primitives.lift_scope(proc, loop)
        n_lifts -= is_loop
    return proc


@library_op
def jam(proc: Procedure, loop: ForCursor | str, factor: int) -> Procedure:
    """Run `factor` trips of a loop side by side, written out within each of its innermost loops.

    The trips that are left over get a loop of their own.
    """
    loop = loop_in(proc, loop)
    expect_count(factor, "factor")
    names = [loop.name(), f"{loop.name()}j"]
    is_exact = loop.proves(trips(loop) % factor == 0)
    proc = primitives.divide_loop(proc, loop, factor, names, tail="cut", perfect=is_exact)
    proc, pieces, lifted = _sink(proc, proc.forward(loop).body()[0])
    for piece in pieces:
        proc = primitives.unroll_loop(proc, piece)
    proc = primitives.tidy(proc, loop, keep_loops=True)
    for alloc in surviving(proc, lifted):  # C has no arrays of some registers
        with suppress(SchedulingError):
            proc = primitives.unroll_buffer(proc, alloc, 0)
    return proc


def _sink(
    proc: Procedure, copies: ForCursor
) -> tuple[Procedure, list[ForCursor], list[AllocCursor]]:
    """Move a loop innermost. Gives the loops that it became, and the allocations that left it."""
    copies = proc.forward(copies)
    inner = next((s for s in copies.body() if _admits(s, copies)), None)
    if inner is None:
        return proc, [copies], []
    has_first, has_last = inner.prev(), inner.next()
    proc, lifted = _distribute(proc, inner)
    middle = cast(ForCursor, proc.forward(inner).parent())
    stays_first = has_first and len(inner.expand(None, 0)) - 1 > len(lifted)
    pieces = [cast(ForCursor, middle.prev())] if stays_first else []
    proc = primitives.lift_scope(proc, inner)
    for later in [*inner_stmts(proc.forward(inner)), *([middle.next()] if has_last else [])]:
        proc, more, more_lifted = _sink(proc, cast(ForCursor, later))
        pieces, lifted = pieces + more, lifted + more_lifted
    return proc, pieces, lifted


def _admits(s: StmtCursor, copies: ForCursor) -> bool:
    """Whether it holds a loop of some length, and runs alike in every copy."""
    if not isinstance(s, ForCursor | IfCursor):
        return False
    heading = [s.lo(), s.hi()] if isinstance(s, ForCursor) else [s.cond()]
    if any(uses_variable(e, copies) or any(accesses(e)) for e in heading):
        return False
    counts = (trips(each).constant() for each in walk_stmts([s]) if isinstance(each, ForCursor))
    return any(count is None or count > SHORT for count in counts)
