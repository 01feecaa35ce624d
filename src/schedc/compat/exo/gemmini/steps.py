"""What the matmul's and the convolution's schedules share. Loops are named by a string of names."""

from __future__ import annotations

from schedc import Index, Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor, ForCursor, StmtCursor, WindowStmtCursor
from schedc.platforms.gemmini.instructions import INSTRUCTIONS
from schedc.stdlib.arguments import loop_in, stmt_in, surviving
from schedc.stdlib.traversal import loops_around, stmts_in


def divided(proc: Procedure, loop: str, factor: int, names: str) -> Procedure:
    return primitives.divide_loop(proc, loop_in(proc, loop), factor, names.split(), perfect=True)


def loops_round(proc: Procedure, stmt: StmtCursor | str, names: str) -> list[ForCursor]:
    stmt = stmt_in(proc, stmt)
    loops = {loop.name(): loop for loop in loops_around(stmt)[::-1]}
    for name in names.split():
        if name not in loops:
            raise SchedulingError(
                f"`{stmt.heading()}` is not in a loop named `{name}`",
                at=stmt.span(),
                hint="this function goes by the names in Exo's own matmul or convolution",
            )
    return [loops[name] for name in names.split()]


def ordered(proc: Procedure, stmt: StmtCursor | str, names: str) -> Procedure:
    """Reorder a perfect nest round the statement."""
    loops = loops_round(proc, stmt, names)
    for position, loop in enumerate(loops):
        while (outer := proc.forward(loop).parent()) in surviving(proc, loops[position + 1 :]):
            proc = primitives.reorder_loops(proc, outer)
    return proc


def spread(proc: Procedure, alloc: AllocCursor, names: str, out_of: str) -> Procedure:
    """Give a buffer a dimension for each of the loops, and lift it out of the loop `out_of`."""
    for loop in reversed(loops_round(proc, alloc, names)):
        proc = primitives.expand_dim(proc, alloc, Index(loop.hi()), Index(loop))
    (outermost,) = loops_round(proc, alloc, out_of)
    while proc.forward(outermost).is_ancestor_of(proc.forward(alloc)):
        proc = primitives.lift_alloc(proc, alloc)
    return proc


def replaced(proc: Procedure, pattern: str, names: str, instruction: str) -> Procedure:
    """Put the loops round the first match in order, and an instruction in their place."""
    stmt = stmt_in(proc, pattern)
    proc = ordered(proc, stmt, names)
    return primitives.replace(proc, loops_round(proc, stmt, names)[0], INSTRUCTIONS[instruction])


def in_two_calls(proc: Procedure, instruction: str, ending: str = "_v2") -> Procedure:
    """Part the first call of a plain form into its configuration and its `do_` form."""
    call = stmt_in(proc, f"{instruction}(_)")
    old = stmts_in(proc.body(), WindowStmtCursor)
    proc = primitives.call_eqv(proc, call, INSTRUCTIONS[instruction + ending])
    proc = primitives.inline(proc, call)
    kept = surviving(proc, old)
    for window in [each for each in stmts_in(proc.body(), WindowStmtCursor) if each not in kept]:
        proc = primitives.inline_window(proc, window)
    return proc
