"""Removing a window statement."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.context import Context
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import WindowStmtCursor
from schedc.ir.nodes import Expr, Interval, WindowStmt
from schedc.ir.paths import rest_of_block, splice, stmts_in
from schedc.rewrites.buffers.reindexing import is_bare, require_same_values, through_base
from schedc.rewrites.buffers.uses import Site, Use, finish_dropping, rewrite_uses


def inline_window(proc: Procedure, winstmt_cursor: WindowStmtCursor) -> Procedure:
    ir, region = proc._ir, rest_of_block(proc._ir, winstmt_cursor._path)
    stmt, *rest = stmts_in(ir, region)
    assert isinstance(stmt, WindowStmt)
    window, context = stmt.rhs, Context.at(ir, region.start)
    bounds = [e for part in window.idx for e in _bounds(part)]
    values = context.cell(bounds)

    def inlined(site: Site, use: Use) -> Use:
        if not is_bare(use):
            return through_base(site.context, use, window.name)
        require_same_values(site.context, bounds, values)
        return replace(window, span=use.span, tag=use.tag)

    body = rewrite_uses(context.after(stmt), rest, {stmt.name}, inlined)
    return finish_dropping(proc, splice(ir, region, body.stmts), body.dropped)


def _bounds(part: Expr) -> tuple[Expr, ...]:
    return (part.lo, part.hi) if isinstance(part, Interval) else (part,)
