"""Moving loops through each other. Whatever stands in the way gets a loop of its own."""

from __future__ import annotations

from contextlib import suppress
from typing import cast

from schedc import Index, Procedure, SchedulingError, Window
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor, BlockCursor, ForCursor, IfCursor, StmtCursor
from schedc.stdlib.arguments import block_in, expect_count, library_op, loop_in, surviving
from schedc.stdlib.ranges import at_least
from schedc.stdlib.steps import divided
from schedc.stdlib.traversal import (
    accesses,
    buffers_in,
    following,
    inner_stmts,
    loops_in,
    position,
    preceding,
    trips,
    uses_variable,
)

LONGEST_STRIP = 4096
SHORT = 4  # trips of a loop that a C compiler writes out by itself


@library_op
def distribute(proc: Procedure, block: StmtCursor | BlockCursor | str) -> Procedure:
    """Split the loop or `if` round some statements, so that one copy of it holds those alone.

    A local whose uses are parted gets an element for each trip.
    """
    return _distribute(proc, block_in(proc, block))[0]


def _distribute(proc: Procedure, block: BlockCursor) -> tuple[Procedure, list[AllocCursor]]:
    """With the allocations that had to leave."""
    first, last, scope = block[0], block[-1], block.parent()
    if not scope:
        raise SchedulingError("nothing is round this statement", at=first.span())
    earlier, later = preceding(first), following(last)
    within, after = buffers_in(block), buffers_in(later)
    parted = [(s, within | after) for s in earlier] + [(s, after) for s in block]
    lifted = [s for s, beyond in parted if isinstance(s, AllocCursor) and s in beyond]
    first = next((s for s in block if s not in lifted), first)
    for alloc in lifted:
        if isinstance(scope, ForCursor):
            proc = primitives.expand_dim(proc, alloc, _room(scope), scope - scope.lo())
        proc = primitives.lift_alloc(proc, alloc)
    if later:
        proc = primitives.fission(proc, last.after())
    if proc.forward(first).prev():
        proc = primitives.fission(proc, first.before())
    return proc, lifted


def _room(loop: ForCursor) -> Index:
    """An extent with an element for each trip: a constant, if a small one will do."""
    most = trips(loop).limits()[1]
    if most is not None and 0 < most <= LONGEST_STRIP:
        return Index(most)
    return at_least(loop, trips(loop), Index(1))


@library_op
def lift_loop(proc: Procedure, loop: ForCursor | str, n_lifts: int = 1) -> Procedure:
    """Move a loop outside the `n_lifts` loops round it, and any `if` between, distributing them."""
    loop = loop_in(proc, loop)
    expect_count(n_lifts, "n_lifts")
    while n_lifts:
        loop = proc.forward(loop)
        is_loop = isinstance(loop.parent(), ForCursor)
        proc, lifted = _distribute(proc, loop.as_block())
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
    proc, groups, _ = divided(proc, loop, factor, [loop.name(), f"{loop.name()}j"])
    proc, pieces, lifted = _sink(proc, groups.body()[0])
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
    proc, lifted = _distribute(proc, inner.as_block())
    middle = cast(ForCursor, proc.forward(inner).parent())
    stays_first = has_first and position(inner) > len(lifted)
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
    counts = (trips(each).constant() for each in loops_in([s]))
    return any(count is None or count > SHORT for count in counts)


@library_op
def unroll_nest(proc: Procedure, loop: ForCursor | str) -> Procedure:
    """Write out a loop and all those within it. A local array round it becomes scalars, if that
    leaves it only constant indices."""
    loop = loop_in(proc, loop)
    arrays = dict.fromkeys(a.buffer() for a in accesses(loop))
    block = loop.as_block()
    while left := loops_in(proc.forward(block)):
        proc = primitives.unroll_loop(proc, left[0])
    proc = primitives.tidy(proc, block)
    for alloc in surviving(proc, (a for a in arrays if isinstance(a, AllocCursor))):
        if alloc.is_tensor() and len(alloc.shape()) == 1:
            with suppress(SchedulingError):
                proc = primitives.unroll_buffer(proc, alloc, 0)
    return proc
