"""Splitting loops and ifs at a gap between statements."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.distribution import require_distributable
from schedc.analysis.flow import find_second_run_change
from schedc.analysis.usage import written_fields
from schedc.errors import SchedcValueError, SchedulingError
from schedc.handles.cursors import GapCursor
from schedc.handles.procedure import Procedure
from schedc.ir.binding import declared_symbols, free_symbols, rename, stmt_symbols
from schedc.ir.build import fresh, or_pass
from schedc.ir.hints import is_inert, is_required, solid, without_noops
from schedc.ir.nodes import For, If, Stmt, WindowStmt
from schedc.ir.paths import Path, Region, block_around, sibling, splice, stmt_at
from schedc.ir.printing import stmt_head
from schedc.ir.traverse import Block, operands, walk_stmts, with_block
from schedc.rewrites.control.scopes import can_cross, header, once, require_unchanged, twin, uses
from schedc.rewrites.editing import finish


def fission(
    proc: Procedure, gap_cursor: GapCursor, n_lifts: int, unsafe_disable_checks: bool
) -> Procedure:
    depth = _depth_of_inner_gap(proc, gap_cursor)
    if n_lifts > depth:
        raise SchedulingError(f"n_lifts is {n_lifts}, but the gap is nested only {depth} deep")
    return _split(proc, gap_cursor._path, n_lifts, trusted=unsafe_disable_checks, tidy=False)


def autofission(proc: Procedure, gap_cursor: GapCursor, n_lifts: int) -> Procedure:
    levels = min(n_lifts, _depth_of_inner_gap(proc, gap_cursor))
    return _split(proc, gap_cursor._path, levels, trusted=False, tidy=True)


def _depth_of_inner_gap(proc: Procedure, gap: GapCursor) -> int:
    if gap._path[-1][1] in (0, len(block_around(proc._ir, gap._path))):
        raise SchedcValueError("the gap must lie between two statements, not at a block's edge")
    return len(gap._path) - 1


def _split(proc: Procedure, gap: Path, levels: int, trusted: bool, tidy: bool) -> Procedure:
    new, writes_config = proc._ir, False
    for _ in range(levels):
        path, (field, position) = gap[:-1], gap[-1]
        scope, context = stmt_at(new, path), Context.at(new, path)
        assert isinstance(scope, For | If)
        first, second = _halves(scope, field, position)
        if not trusted:
            require_unchanged(context, operands(scope), first)
            if isinstance(scope, For):
                require_distributable(context, scope, position, f"loop `{scope.name}` can be split")
        before = _without_loop(context, first) if tidy else (first,)
        after = _without_loop(context.after(first), second) if tidy else (second,)
        new, gap = splice(new, Region(path), before + after), sibling(path, len(before))
        writes_config = bool(written_fields(scope))
    return finish(proc, new, reprove=writes_config)


def _halves(scope: For | If, field: str, position: int) -> tuple[Stmt, Stmt]:
    before, after = _parted(scope, getattr(scope, field), position)
    if isinstance(scope, For):
        return with_block(scope, field, before), twin(with_block(scope, field, after))
    if field == "body":
        return replace(scope, body=before, orelse=()), twin(replace(scope, body=or_pass(after)))
    return replace(scope, orelse=before), twin(replace(header(scope), orelse=after))


def _parted(scope: Stmt, block: Block, position: int) -> tuple[Block, Block]:
    """The statements on each side of the gap, each side with the declarations that it needs."""
    before, after = block[:position], block[position:]
    declared = set(declared_symbols(before))
    if declared.isdisjoint(free_symbols(after)):
        return before, after

    needed = free_symbols(without_noops(after))
    windows: list[WindowStmt] = []
    for s in reversed(before):
        if isinstance(s, WindowStmt) and s.name in needed and can_cross(s, scope):
            windows.insert(0, fresh(s))
            needed = needed - {s.name} | stmt_symbols(s)
    for name in declared_symbols(before):
        if name in needed:
            raise SchedulingError(
                f"splitting `{stmt_head(scope)}` here would part `{name}` from its uses",
                hint="move an allocation out with expand_dim and lift_alloc, or use inline_window",
            )

    # A no-op that names something of the first half alone stays with that half.
    stranded, later = declared - {w.name for w in windows}, set(declared_symbols(after))
    stay = [
        s
        for s in after
        if is_inert(s) and stmt_symbols(s) & stranded and not stmt_symbols(s) & later
        if can_cross(s, scope)
    ]
    rest = [*windows, *(s for s in after if s not in stay)]
    return (*before, *stay), rename(rest, {w.name: w.name.copy() for w in windows})


def _without_loop(context: Context, half: Stmt) -> Block:
    if not isinstance(half, For):
        return (half,)
    # A loop of no-ops alone is there for their sake, and a required one may not lose its operand.
    kept = list(filter(is_required, walk_stmts(half.body))) if solid(half.body) else half.body
    needs_variable = uses(half.body, half.name) or half.name in free_symbols(kept)
    if needs_variable or find_second_run_change(context, without_noops(half.body)):
        return (half,)
    return once(context, half)
