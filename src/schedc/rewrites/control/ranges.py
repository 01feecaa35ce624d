"""Cutting, shifting and unrolling a loop's range, and adding and removing loops."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.flow import require_idempotent
from schedc.errors import SchedulingError, UnsupportedError
from schedc.handles.cursors import BlockCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import ForCursor
from schedc.ir import build
from schedc.ir.binding import clone, substitute
from schedc.ir.build import add, op, sub
from schedc.ir.hints import solid, without_noops
from schedc.ir.node import Sym
from schedc.ir.nodes import Expr, For
from schedc.ir.printing import expr_text
from schedc.rewrites.control.scopes import (
    branch,
    extent,
    once,
    require_unchanged,
    require_valid_header,
    restructure,
    runs,
    uses,
)
from schedc.rewrites.editing import require_room


def cut_loop(proc: Procedure, loop_cursor: ForCursor, cut_point: Expr) -> Procedure:
    loop, context = loop_cursor._node, Context.at(proc._ir, loop_cursor._path)
    lo, hi, first = loop.lo, loop.hi, replace(loop, hi=cut_point)
    # A loop bounded by data may have hi < lo. Then both parts must be empty too.
    rising, falling = (op("and", op(o, lo, cut_point), op(o, cut_point, hi)) for o in ("<=", ">="))
    context.require(
        op("or", rising, falling),
        f"`{expr_text(lo)} <= {expr_text(cut_point)} <= {expr_text(hi)}`",
        hint="assert it, or clamp the cut point with `min` and `max`",
    )
    require_unchanged(context, [cut_point, hi], first)
    require_room(proc, (loop,), 2)

    (second,) = clone([replace(loop, lo=cut_point)])
    assert isinstance(second, For)
    for part in first, second:
        require_valid_header(context, part)
    return restructure(proc, loop_cursor._region, [first, second])


def shift_loop(proc: Procedure, loop_cursor: ForCursor, new_lo: Expr) -> Procedure:
    loop, context = loop_cursor._node, Context.at(proc._ir, loop_cursor._path)
    body = substitute(loop.body, {loop.name: add(loop.name, sub(loop.lo, new_lo))})
    shifted = replace(loop, lo=new_lo, hi=add(new_lo, sub(loop.hi, loop.lo)), body=body)

    require_valid_header(context, shifted)
    context.require(op(">=", new_lo, 0), f"the new start `{expr_text(new_lo)}` is not negative")
    require_unchanged(context, [loop.lo, new_lo], loop)
    return restructure(proc, loop_cursor._region, [shifted])


def unroll_loop(proc: Procedure, loop_cursor: ForCursor) -> Procedure:
    loop, context = loop_cursor._node, Context.at(proc._ir, loop_cursor._path)
    start, trips = context.constant(loop.lo), context.constant(extent(loop))
    if trips is None:
        raise SchedulingError(
            f"loop `{loop.name}` has `{expr_text(extent(loop))}` trips, which is not a constant",
            hint="divide it and unroll the inner loop, or fix its size with partial_eval",
        )
    require_room(proc, loop.body, trips)
    if start is None:
        require_unchanged(context, [loop.lo], loop)

    values = (add(loop.lo, k) if start is None else start + k for k in range(trips))
    copies = [s for value in values for s in clone(substitute(loop.body, {loop.name: value}))]
    return restructure(proc, loop_cursor._region, copies)


def add_loop(
    proc: Procedure,
    block_cursor: BlockCursor,
    iter_name: str,
    hi_expr: Expr,
    guard: bool,
    unsafe_disable_check: bool,
) -> Procedure:
    stmts, context = block_cursor._stmts, Context.at(proc._ir, block_cursor._path)
    if len(solid(stmts)) > 1:
        raise UnsupportedError(
            f"expected one statement, not {len(solid(stmts))}",
            hint="add a loop to each, then fuse the loops",
        )
    name = Sym(iter_name)
    body = [branch(op("==", name, 0), stmts)] if guard else stmts
    loop = replace(build.loop(name, 0, hi_expr, body), span=stmts[0].span)

    context.require(runs(loop), f"the new loop's bound `{expr_text(hi_expr)}` is positive")
    require_valid_header(context, loop)
    if not (guard or unsafe_disable_check):
        require_idempotent(context, stmts, hint="pass guard=True to run it on the first trip only")
    return restructure(proc, block_cursor._region, [loop])


def remove_loop(proc: Procedure, loop_cursor: ForCursor, unsafe_disable_check: bool) -> Procedure:
    loop, context = loop_cursor._node, Context.at(proc._ir, loop_cursor._path)
    if uses(loop.body, loop.name):
        raise SchedulingError(
            f"the body of loop `{loop.name}` uses `{loop.name}`",
            hint="fission off the statements that do not, or use unroll_loop",
        )
    if not unsafe_disable_check:
        repeats = context.assuming(op(">", extent(loop), 1))
        work = without_noops(loop.body)
        require_idempotent(repeats, work, hint="only a loop that repeats itself can go")
    return restructure(proc, loop_cursor._region, once(context, loop))
