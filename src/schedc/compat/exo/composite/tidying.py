"""Passes that unroll, and that clear away what other rewrites leave."""

from __future__ import annotations

from schedc import Index, Memory, Procedure
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    AllocCursor,
    Cursor,
    ExprCursor,
    ForCursor,
    IfCursor,
    LiteralCursor,
)
from schedc.compat.exo.higher_order import attempt, make_pass, predicate
from schedc.compat.exo.inspecting.orders import lrn_stmts, nlr_stmts
from schedc.compat.exo.inspecting.predicates import is_copy, is_loop_bounds_const
from schedc.stdlib.arguments import WHOLE, expect_count, library_op
from schedc.stdlib.traversal import Surroundings, stmts_in, trips

__all__ = ["cleanup", "dce", "inline_copies", "unroll_buffers", "unroll_loops"]

dce = make_pass(
    predicate(
        attempt(primitives.eliminate_dead_code), lambda _, s: isinstance(s, ForCursor | IfCursor)
    )
)
inline_copies = make_pass(predicate(attempt(primitives.inline_assign), is_copy))


def never_runs(loop: ForCursor) -> bool:
    """Whether it provably has no trips, so that `simplify` may remove it."""
    return loop.proves(loop.hi() <= loop.lo())


def as_literal(proc: Procedure, index: ExprCursor) -> Procedure:
    """Write the index as a literal, if asserts and guards leave it only one value."""
    if isinstance(index, LiteralCursor):
        return proc
    value = index.constant()
    if value is None:  # under `assert n % 4 == 0`, terms such as `n - n / 4 * 4` vanish
        value = Index(index).offset()
    settled: Procedure = attempt(primitives.rewrite_expr)(proc, index, value)
    return settled


@library_op
def unroll_loops(proc: Procedure, block: Cursor = WHOLE, threshold: int | None = None) -> Procedure:
    """Unroll each loop that has literal bounds and at most `threshold` trips."""
    if threshold is not None:
        expect_count(threshold, "threshold", 0)
    for loop in lrn_stmts(proc, block):
        if not (isinstance(loop, ForCursor) and is_loop_bounds_const(proc, loop)):
            continue
        if threshold is None or trips(loop) <= threshold:
            proc = primitives.unroll_loop(proc, loop)
    return proc


@library_op
def unroll_buffers(
    proc: Procedure, block: Cursor = WHOLE, mem: type[Memory] | None = None
) -> Procedure:
    """Unroll the leading dimensions that allow it. A buffer in `mem` keeps its last."""
    pending = [s for s in nlr_stmts(proc, block) if isinstance(s, AllocCursor)][::-1]
    while pending:
        alloc = proc.forward(pending.pop())
        kept = 1 if alloc.mem() is mem else 0
        if alloc.is_tensor() and len(alloc.shape()) > kept:
            proc, unrolled = attempt(primitives.unroll_buffer)(proc, alloc, 0, rs=True)
            if unrolled:
                pending += stmts_in(Surroundings(alloc).block(proc), AllocCursor)[::-1]
    return proc


@library_op
def cleanup(proc: Procedure) -> Procedure:
    """Simplify, unroll loops of one trip, and remove dead code and `pass`."""
    proc = dce(unroll_loops(primitives.simplify(proc), threshold=1))
    return primitives.delete_pass(proc)
