"""Adding and removing branches."""

from __future__ import annotations

from schedc.analysis.context import Context
from schedc.errors import SchedcValueError
from schedc.handles.cursors import BlockCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import ForCursor, IfCursor
from schedc.ir.binding import clone
from schedc.ir.build import negation
from schedc.ir.hints import solid
from schedc.ir.nodes import Expr, For
from schedc.ir.paths import Region, sibling
from schedc.ir.printing import expr_text
from schedc.rewrites.arguments import BlockCursorA, ForOrIfCursorA, NewExprA, OneOrListA
from schedc.rewrites.control.scopes import branch, require_valid_header, restructure, runs
from schedc.rewrites.editing import edit, require_room
from schedc.rewrites.operation import sched_op

__all__ = ["add_unsafe_guard", "eliminate_dead_code", "specialize"]


@sched_op([BlockCursorA(), OneOrListA(NewExprA("block", "bool"))])
def specialize(proc: Procedure, block: BlockCursor, conds: list[Expr]) -> Procedure:
    """Give a block a copy for each condition, tested in order, and one for when none holds.

    Nothing that the block declares may be used after it. Cursors into it do not forward.

    Example:
        def clear(n: size, x: f32[n]):
            for i in seq(0, n):
                x[i] = 0.0

        p = specialize(p, "for i in _: _", "n == 4")
    """
    if not conds:
        raise SchedcValueError("the list of conditions is empty")
    context, stmts = Context.at(proc._ir, block._path), block._stmts
    for cond in conds:
        require_valid_header(context, branch(cond, ()))
        context = context.assuming(negation(cond))
    require_room(proc, stmts, len(conds) + 1)

    cases = clone(stmts)
    for cond in reversed(conds):
        cases = (branch(cond, clone(stmts), cases),)
    return restructure(proc, block._region, cases)


@sched_op([ForOrIfCursorA])
def eliminate_dead_code(proc: Procedure, stmt_cursor: ForCursor | IfCursor) -> Procedure:
    """Replace an if whose outcome is certain by its live branch, or delete a loop that never runs.

    Example:
        def clear(x: f32[4]):
            for i in seq(0, 4):
                if i < 8:
                    x[i] = 0.0

        p = eliminate_dead_code(p, "if _: _")
    """
    s, context = stmt_cursor._node, Context.at(proc._ir, stmt_cursor._path)
    if isinstance(s, For):
        context.require(negation(runs(s)), f"loop `{s.name}` never runs")
        return edit(proc, stmt_cursor._region, [])
    if context.proves(s.cond):
        return edit(proc, stmt_cursor._region, s.body)
    context.require(
        negation(s.cond),
        f"`{expr_text(s.cond)}` always holds, nor that it never does",
        hint="cut the loop round it, or specialize, so that the outcome is certain",
    )
    return edit(proc, stmt_cursor._region, s.orelse)


@sched_op([BlockCursorA(), NewExprA("block_cursor", "bool")])
def add_unsafe_guard(proc: Procedure, block_cursor: BlockCursor, var_expr: Expr) -> Procedure:
    """Put the block's first statement under `if var_expr`. Nothing checks that this is harmless.

    Example:
        def clear(n: size, x: f32):
            for i in seq(0, n):
                x = 0.0

        p = add_unsafe_guard(p, "x = _", "i == 0")
    """
    stmts = block_cursor._stmts
    first = (solid(stmts) or stmts)[0]
    path, guarded = sibling(block_cursor._path, stmts.index(first)), branch(var_expr, [first])
    require_valid_header(Context.at(proc._ir, path), guarded)
    return edit(proc, Region(path), [guarded])
