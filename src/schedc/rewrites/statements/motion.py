"""Reordering statements, and moving a value from its assignment to its uses."""

from __future__ import annotations

from collections.abc import Sequence

from schedc.analysis.context import Context
from schedc.analysis.dependence import require_commute
from schedc.analysis.effects import Access, Effects, Kind
from schedc.analysis.flow import lifetime, require_no_flow
from schedc.errors import SchedulingError
from schedc.handles.cursors import BlockCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import AssignCursor
from schedc.ir.binding import declared_symbols, stmt_symbols
from schedc.ir.build import fresh
from schedc.ir.hints import is_noop, solid
from schedc.ir.nodes import Assign, Call, Expr, Read, Reduce, Stmt
from schedc.ir.paths import Path, rest_of_block, stmts_in
from schedc.ir.printing import expr_text, stmt_head
from schedc.ir.reductions import is_element
from schedc.ir.traverse import map_expr, map_operands, map_stmts, with_operands
from schedc.rewrites.editing import edit
from schedc.rewrites.expressions.exactness import cast, plainest
from schedc.rewrites.expressions.probes import probe_for, require_steady_probe


def reorder_stmts(proc: Procedure, block_cursor: BlockCursor) -> Procedure:
    stmts = block_cursor._stmts
    first, second = solid(stmts) if len(solid(stmts)) == 2 else (stmts[0], stmts[-1])
    require_commute(
        Context.at(proc._ir, block_cursor._path),
        [first],
        [second],
        f"`{stmt_head(first)}` and `{stmt_head(second)}` can be swapped",
        hint="neither may write what the other reads or writes",
    )
    start, end = stmts.index(first), stmts.index(second)
    between = stmts[start + 1 : end]
    tied = [s for s in between if not stmt_symbols(s).isdisjoint(declared_symbols([first]))]
    free = [s for s in between if s not in tied]
    swapped = [*stmts[:start], second, *free, first, *tied, *stmts[end + 1 :]]
    return edit(proc, block_cursor._region, swapped)


def inline_assign(proc: Procedure, alloc_cursor: AssignCursor) -> Procedure:
    assign, path = alloc_cursor._node, alloc_cursor._path
    context = Context.at(proc._ir, path)
    region = rest_of_block(proc._ir, path)
    rest = stmts_in(proc._ir, region)[1:]
    require_seen_only_by_uses(proc, path, assign, context, rest)
    probe = probe_for(assign.rhs, assign.target.type)
    probed = map_stmts(rest, lambda s: _substituted(s, assign.target, probe))
    require_steady_probe(context, probed, probe)

    def inline(s: Stmt) -> Stmt:
        plain = _substituted(s, assign.target, assign.rhs)
        if plain is s:
            return s
        return plainest(
            _substituted(s, assign.target, cast(assign.rhs, assign.target.type)), [plain]
        )

    return edit(proc, region, map_stmts(rest, inline))


def _substituted(s: Stmt, target: Read, value: Expr) -> Stmt:
    """In the statement's own reads. A no-op, a call and a store take places, not values."""
    if is_noop(s) or target.name not in stmt_symbols(s):
        return s

    def substitute(e: Expr) -> Expr:
        return fresh(value) if is_element(e, target) else e

    def in_place(e: Expr) -> Expr:
        return with_operands(e, [map_expr(part, substitute) for part in e.operands])

    if isinstance(s, Assign | Reduce):
        return with_operands(s, [in_place(s.target), map_expr(s.rhs, substitute)])
    if isinstance(s, Call):
        return with_operands(s, list(map(in_place, s.args)))
    return map_operands(s, substitute)


def require_seen_only_by_uses(
    proc: Procedure, path: Path, assign: Assign, context: Context, rest: Sequence[Stmt]
) -> None:
    """The reads that are replaced see the stored value and no other; no other read can see it."""
    target, later = assign.target, set(rest)

    def is_use(access: Access) -> bool:
        is_plain_read = access.kind is Kind.READ and is_element(access.node, target)
        return is_plain_read and not later.isdisjoint(access.stmts)

    root = context.root(target.name)
    effects = lifetime(proc._ir, root, path)
    store, uses = effects.under([assign]).writes(), effects.where(is_use)
    require_same_element(store, uses)
    require_no_flow(
        effects,
        effects.under(rest),
        uses,
        f"`{expr_text(target)}` still holds this value where it is read",
        hint="inline the later assignment first",
    )
    require_no_flow(
        effects,
        store,
        effects.where(lambda access: not is_use(access)),
        "only identical reads later in the block see the value that is stored",
        hint="the store must stay if the caller, a call, a window or a later trip may read it",
    )


def require_same_element(store: Effects, uses: Effects) -> None:
    for use in uses:
        if any(use.cell != write.cell for write in store):
            raise SchedulingError(
                "a config field in the indices may change before this read", at=use.node
            )
