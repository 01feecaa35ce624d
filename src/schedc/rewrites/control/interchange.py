"""Swapping a loop or an if with the loop or if round it."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.dependence import require_no_conflict
from schedc.analysis.effects import Effects
from schedc.analysis.flow import require_set
from schedc.analysis.usage import index_reads
from schedc.arith.terms import all_of, less
from schedc.errors import SchedulingError
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import ForCursor, IfCursor
from schedc.ir.binding import clone, expr_symbols
from schedc.ir.build import op
from schedc.ir.hints import is_idle, nested, solid
from schedc.ir.nodes import For, If, Read
from schedc.ir.paths import Region, stmt_at
from schedc.ir.printing import expr_text, stmt_head
from schedc.ir.traverse import Block, operands, walk_expr, with_block
from schedc.rewrites.control.scopes import (
    Beside,
    require_unchanged,
    require_valid_header,
    restructure,
    twin,
)
from schedc.rewrites.editing import require_room

_OTHER_BRANCH = {"body": "orelse", "orelse": "body"}


def reorder_loops(proc: Procedure, nested_loops: ForCursor) -> Procedure:
    outer, context = nested_loops._node, Context.at(proc._ir, nested_loops._path)
    (inner,) = nested(outer)
    assert isinstance(inner, For)
    return restructure(proc, nested_loops._region, [_loop_out_of_loop(context, outer, inner)])


def lift_scope(proc: Procedure, scope_cursor: ForCursor | IfCursor) -> Procedure:
    inner, path, field = scope_cursor._node, scope_cursor._path[:-1], scope_cursor._path[-1][0]
    if not path:
        raise SchedulingError(f"`{stmt_head(inner)}` is not inside a loop or an if")
    outer, context = stmt_at(proc._ir, path), Context.at(proc._ir, path)
    assert isinstance(outer, For | If)
    if solid(s for s in getattr(outer, field) if s is not inner):
        raise SchedulingError(
            f"`{stmt_head(inner)}` is not the only statement under `{stmt_head(outer)}`",
            hint="fission on each side of it first",
        )
    lifted: For | If
    if isinstance(inner, If):
        require_room(proc, getattr(outer, _OTHER_BRANCH[field], ()), 2)
        lifted = _if_out_of(context, outer, field, inner)
    elif isinstance(outer, For):
        lifted = _loop_out_of_loop(context, outer, inner)
    else:
        lifted = _loop_out_of_if(context, outer, field, inner)
    result = restructure(proc, Region(path), [lifted])
    if isinstance(inner, If):
        # The test now runs even where the parent would not have reached it.
        tested = {e.name for e in walk_expr(inner.cond) if isinstance(e, Read)}
        require_set(result._ir, path, tested, lambda read: read.stmts[-1].tag is lifted.tag)
    return result


def _require_header_free_of(outer: For, inner: For | If) -> None:
    for e in operands(inner):
        if outer.name in expr_symbols(e):
            raise SchedulingError(
                f"`{stmt_head(inner)}` cannot leave loop `{outer.name}`, "
                f"because `{expr_text(e)}` uses `{outer.name}`",
                culprits=[(e, "")],
            )


def _loop_out_of(context: Context, outer: For | If, field: str, inner: For) -> For:
    """Both headers are then evaluated at other times, and the loop's even where it was not."""
    require_unchanged(context, [*operands(outer), inner.lo, inner.hi], outer)
    body = Beside.of(inner, getattr(outer, field)).round(inner.body)
    lifted = replace(inner, body=(with_block(outer, field, body),))
    if not index_reads(operands(inner)) and not context.proves(op("<=", inner.lo, inner.hi)):
        lifted = replace(lifted, hi=op("max", inner.lo, inner.hi))
    require_valid_header(context, lifted)
    return lifted


def _loop_out_of_loop(context: Context, outer: For, inner: For) -> For:
    _require_header_free_of(outer, inner)
    i, j = outer.name, inner.name
    effects = Effects.of(context, [outer]).under(inner.body)
    require_no_conflict(
        effects,
        effects,
        f"loops `{i}` and `{j}` can be swapped",
        lambda a, b: all_of([less(a[i], b[i]), less(b[j], a[j])]),
        over=[i, j],
        hint="swapping the loops would reverse these two; if the buffer is a temporary, "
        "give each trip its own elements with expand_dim",
    )
    return _loop_out_of(context, outer, "body", inner)


def _loop_out_of_if(context: Context, outer: If, field: str, inner: For) -> For:
    if not is_idle(getattr(outer, _OTHER_BRANCH[field])):
        raise SchedulingError(
            f"loop `{inner.name}` cannot leave an `if` whose other branch does something",
            at=outer,
        )
    return _loop_out_of(context, outer, field, inner)


def _if_out_of(context: Context, outer: For | If, field: str, inner: If) -> If:
    if isinstance(outer, For):
        _require_header_free_of(outer, inner)
        require_unchanged(context, [inner.cond], outer)
    require_valid_header(context, inner)

    beside, other_field = Beside.of(inner, getattr(outer, field)), _OTHER_BRANCH[field]
    other: Block = getattr(outer, other_field, ())
    then = with_block(outer, field, beside.round(inner.body))
    if not inner.orelse and is_idle(other):
        return replace(inner, body=(then,))
    otherwise = with_block(outer, field, Beside(*map(clone, beside)).round(inner.orelse))
    if isinstance(otherwise, For):
        return replace(inner, body=(then,), orelse=(twin(otherwise),))
    otherwise = with_block(otherwise, other_field, clone(other))
    return replace(inner, body=(then,), orelse=(twin(otherwise),))
