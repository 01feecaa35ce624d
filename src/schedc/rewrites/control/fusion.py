"""Making one loop or if of two adjacent ones."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.analysis.distribution import require_distributable
from schedc.errors import SchedcValueError, SchedulingError
from schedc.handles.cursors import StmtCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import ForCursor, IfCursor
from schedc.ir.binding import rename
from schedc.ir.build import conjunction, op
from schedc.ir.equivalence import same_exprs, same_stmts
from schedc.ir.hints import is_inert, is_pass, is_required, solid
from schedc.ir.nodes import Alloc, Expr, For, If, Stmt, WindowStmt
from schedc.ir.paths import Region, stmts_in
from schedc.ir.printing import expr_text, stmt_head
from schedc.ir.traverse import Block, blocks, map_stmts, operands, walk_stmts, with_block
from schedc.rewrites.control.scopes import (
    Beside,
    can_cross,
    require_unchanged,
    restructure,
    with_shared_mode,
)


class _Pair(NamedTuple):
    """Two statements with only no-ops between them, and where those go when the two become one."""

    region: Region
    noops: Beside
    loses_noops: bool


def _adjacent(proc: Procedure, first: StmtCursor, second: StmtCursor) -> _Pair:
    (field, start), (other_field, end) = first._path[-1], second._path[-1]
    region = Region(first._path, end - start + 1)
    in_order = (first._path[:-1], field) == (second._path[:-1], other_field) and start < end
    between = stmts_in(proc._ir, region)[1:-1]
    if not in_order or solid(between):
        raise SchedulingError(
            f"`{stmt_head(second._node)}` must come directly after `{stmt_head(first._node)}`",
            hint="bring them together with reorder_stmts",
        )
    before = tuple([s for s in between if can_cross(s, first._node)])
    after = tuple([s for s in between if s not in before and can_cross(s, second._node)])
    return _Pair(region, Beside(before, after), len(before + after) < len(between))


def _require_equal(context: Context, a: Expr, b: Expr, hint: str) -> None:
    if not same_exprs(a, b):  # the solver knows nothing of two tests on data
        message = f"`{expr_text(a)}` and `{expr_text(b)}` are equal"
        context.require(op("==", a, b), message, culprits=[(a, ""), (b, "")], hint=hint)


def fuse(
    proc: Procedure,
    stmt1: ForCursor | IfCursor,
    stmt2: ForCursor | IfCursor,
    unsafe_disable_check: bool,
) -> Procedure:
    first, second = stmt1._node, stmt2._node
    if type(first) is not type(second):
        raise SchedcValueError("expected two loops or two ifs, not one of each")
    pair, context = _adjacent(proc, stmt1, stmt2), Context.at(proc._ir, stmt1._path)
    require_unchanged(context, operands(second), first)
    for a, b in zip(operands(first), operands(second)):
        _require_equal(context, a, b, "make them so first, as with cut_loop or shift_loop")

    fused: Stmt
    if isinstance(first, For) and isinstance(second, For):
        body = first.body + rename(second.body, {second.name: first.name})
        fused = with_shared_mode(context, replace(first, body=body), second)
        if not unsafe_disable_check:
            claim = f"loops `{first.name}` and `{second.name}` can be fused"
            require_distributable(context, fused, len(first.body), claim, fusing=True)
    else:
        assert isinstance(first, If) and isinstance(second, If)
        fused = replace(first, body=first.body + second.body, orelse=first.orelse + second.orelse)
    return restructure(proc, pair.region, pair.noops.round((fused,)))


def join_loops(proc: Procedure, loop1_cursor: ForCursor, loop2_cursor: ForCursor) -> Procedure:
    first, second = loop1_cursor._node, loop2_cursor._node
    pair = _adjacent(proc, loop1_cursor, loop2_cursor)
    context = Context.at(proc._ir, loop1_cursor._path)
    require_unchanged(context, operands(second), first)
    _require_equal(context, first.hi, second.lo, "use shift_loop so that the ranges meet")
    context.require(
        conjunction(op("<=", loop.lo, loop.hi) for loop in (first, second)),
        "neither loop ends before it starts, as one bounded by data may",
        hint="assert that the data is in order",
    )
    mine, theirs = _essence(first.body), _essence(second.body)
    if not same_stmts(theirs, mine, {second.name: first.name}):
        raise SchedulingError(f"loops `{first.name}` and `{second.name}` have different bodies")

    binders = [
        [s.name for s in walk_stmts(essence) if isinstance(s, Alloc | WindowStmt | For)]
        for essence in (theirs, mine)
    ]
    names = {second.name: first.name} | dict(zip(*binders))
    body = _with_hints_of(first.body, rename(second.body, names))
    joined = with_shared_mode(context, replace(first, hi=second.hi, body=body), second)
    stmts = pair.noops.round((joined,))
    return restructure(proc, pair.region, stmts, merges_noops=not pair.loses_noops)


def _is_optional(s: Stmt) -> bool:
    return is_inert(s) and not is_required(s)


def _essence(stmts: Block) -> Block:
    return map_stmts(stmts, lambda s: () if _is_optional(s) else s)


def _runs_of_hints(stmts: Block) -> Iterator[tuple[list[Stmt], Stmt | None]]:
    """Each essential statement with the hints just before it, and last the hints at the end."""
    hints: list[Stmt] = []
    for s in stmts:
        if _is_optional(s):
            hints.append(s)
        else:
            yield hints, s
            hints = []
    yield hints, None


def _with_hints_of(mine: Block, theirs: Block) -> Block:
    """`mine`, with the hints that only `theirs` has. The two have the same essence."""
    merged: list[Stmt] = []
    for (hints, s), (others, other) in zip(_runs_of_hints(mine), _runs_of_hints(theirs)):
        merged += hints
        merged += [
            extra
            for extra in others
            if not is_pass(extra) and not any(same_stmts([extra], [hint]) for hint in hints)
        ]
        if s is not None and other is not None:
            for field, block in blocks(s):
                s = with_block(s, field, _with_hints_of(block, getattr(other, field)))
            merged.append(s)
    return tuple(merged)
