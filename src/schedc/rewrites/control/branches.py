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
from schedc.rewrites.control.scopes import branch, require_valid_header, restructure, runs
from schedc.rewrites.editing import edit, require_room


def specialize(proc: Procedure, block: BlockCursor, conds: list[Expr]) -> Procedure:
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


def eliminate_dead_code(proc: Procedure, stmt_cursor: ForCursor | IfCursor) -> Procedure:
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


def add_unsafe_guard(proc: Procedure, block_cursor: BlockCursor, var_expr: Expr) -> Procedure:
    stmts = block_cursor._stmts
    first = (solid(stmts) or stmts)[0]
    path, guarded = sibling(block_cursor._path, stmts.index(first)), branch(var_expr, [first])
    require_valid_header(Context.at(proc._ir, path), guarded)
    return edit(proc, Region(path), [guarded])
