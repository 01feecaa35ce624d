"""Moving, deleting and sharing allocations."""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import replace
from itertools import takewhile

from schedc.analysis.context import Context
from schedc.analysis.effects import Effects
from schedc.analysis.flow import find_clobber, require_no_flow
from schedc.analysis.instances import same_cell
from schedc.analysis.races import require_race_free
from schedc.analysis.usage import written_buffers
from schedc.arith.terms import less
from schedc.errors import SchedcValueError, SchedulingError
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import AllocCursor
from schedc.ir.binding import expr_symbols, free_symbols, rename
from schedc.ir.build import add, as_expr
from schedc.ir.hints import is_inert, solid, without_noops
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Call,
    Const,
    Expr,
    For,
    If,
    Proc,
    Read,
    Reduce,
    Stmt,
    Window,
    WindowStmt,
)
from schedc.ir.paths import (
    Path,
    Region,
    ancestors,
    declarations_at,
    rest_of_block,
    splice,
    stmt_at,
    stmts_in,
)
from schedc.ir.printing import expr_text
from schedc.ir.traverse import Block, blocks, map_stmts, operands, walk_stmts, with_block
from schedc.rewrites.buffers.checks import (
    require_no_race,
    require_readable,
    require_valid_calls,
)
from schedc.rewrites.buffers.dimensions import expanded
from schedc.rewrites.buffers.reindexing import allocatable, require_same_values
from schedc.rewrites.buffers.scopes import Scope
from schedc.rewrites.buffers.uses import aliases, finish_dropping, involving
from schedc.rewrites.editing import edit, finish


def lift_alloc(proc: Procedure, alloc_cursor: AllocCursor, n_lifts: int) -> Procedure:
    return finish(proc, _lifted(proc._ir, alloc_cursor._path, n_lifts))


def _crossed(proc: Proc, path: Path, n_lifts: int) -> list[tuple[Path, Stmt]]:
    """The scopes that an allocation is to leave, outermost first."""
    around = ancestors(proc, path)
    if n_lifts > len(around):
        raise SchedulingError(
            f"the allocation lies in {len(around)} loops and ifs, so it cannot leave {n_lifts}"
        )
    return around[-n_lifts:]


def _lifted(proc: Proc, path: Path, n_lifts: int) -> Proc:
    crossed, alloc = _crossed(proc, path, n_lifts), stmt_at(proc, path)
    assert isinstance(alloc, Alloc)
    target = crossed[0][0]
    if not all(isinstance(extent, Const) and extent.value > 0 for extent in alloc.shape):
        require_extents_in_scope(alloc, {d.name for d in declarations_at(proc, target)})
        # One walk from the new place to the old, so that both speak of the same unknowns.
        outer = Context.at(proc, target)
        inner = _walked_in(outer, [s for _, s in crossed], path[len(target) :])
        require_same_values(inner, alloc.shape, outer.cell(alloc.shape))
        require_readable(outer, alloc.shape)
        if (shape := allocatable(outer, alloc.shape)) != alloc.shape:
            alloc = replace(alloc, shape=shape)
    new = splice(proc, Region(path), ())
    for at, _ in crossed:
        loop = stmt_at(new, at)
        if isinstance(loop, For) and loop.mode is LoopMode.PAR:
            context = Context.at(proc, at).after(alloc)
            require_race_free(context, loop, SchedulingError, alloc.name)
    return splice(new, Region(target, 0), [alloc])


def _walked_in(context: Context, holders: Iterable[Stmt], steps: Path) -> Context:
    for holder, (field, position) in zip(holders, steps):
        context = context.inside(holder, field).after_all(getattr(holder, field)[:position])
    return context


def require_extents_in_scope(alloc: Alloc, visible: Set[Sym]) -> None:
    for extent in alloc.shape:
        if missing := sorted(name.text for name in expr_symbols(extent) - visible):
            raise SchedulingError(
                f"the extent `{expr_text(extent)}` of `{alloc.name}` uses `{missing[0]}`, "
                "which is not in scope out there",
                at=alloc,
                hint="use simplify, or resize_dim to an extent that does not depend on it",
            )


def autolift_alloc(
    proc: Procedure,
    alloc_cursor: AllocCursor,
    n_lifts: int,
    mode: str,
    size: int | None,
    keep_dims: bool,
) -> Procedure:
    ir, path = proc._ir, alloc_cursor._path
    if not keep_dims:
        return finish(proc, _lifted(ir, path, n_lifts))
    scope = Scope.at(ir, path)
    sources = _sources(ir, scope.alloc.name)
    loops = [s for _, s in _crossed(ir, path, n_lifts) if isinstance(s, For) and s.name in sources]

    def extent(loop: For) -> Expr:
        if size is not None:
            return as_expr(size)
        return loop.hi if isinstance(loop.hi, Const) else add(loop.hi, 1)

    indices = tuple([as_expr(loop.name) for loop in loops])
    dim = 0 if mode == "row" else len(scope.alloc.shape)
    alloc, body = expanded(scope, tuple(map(extent, loops)), indices, dim)
    return finish_dropping(
        proc, _lifted(scope.replaced([alloc], body.stmts), path, n_lifts), body.dropped
    )


def _sources(proc: Proc, buffer: Sym) -> set[Sym]:
    """The names that a buffer's contents come from. This picks a shape, and proves nothing."""
    feeds: dict[Sym, set[Sym]] = {}

    def visit(stmts: Block, conditions: set[Sym]) -> None:
        for s in stmts:
            used = conditions.union(*map(expr_symbols, operands(s)))
            for name in _fed_by(s):
                feeds.setdefault(name, set()).update(used)
            if isinstance(s, WindowStmt):
                feeds.setdefault(s.rhs.name, set()).add(s.name)
            for _, block in blocks(s):
                visit(block, used if isinstance(s, If) else conditions)

    visit(without_noops(proc.body), set())
    found, pending = {buffer}, [buffer]
    while pending:
        fresh = feeds.get(pending.pop(), set()) - found
        found |= fresh
        pending += fresh
    return found


def _fed_by(s: Stmt) -> list[Sym]:
    match s:
        case Assign() | Reduce():
            return [s.target.name]
        case WindowStmt() | For():
            return [s.name]
        case Call():
            written = written_buffers(s.callee)
            pairs = zip(s.callee.params, s.args)
            return [a.name for p, a in pairs if p.name in written and isinstance(a, Read | Window)]
    return []


def sink_alloc(proc: Procedure, alloc_cursor: AllocCursor) -> Procedure:
    scope = Scope.at(proc._ir, alloc_cursor._path)
    alloc, context = scope.alloc, scope.context
    # A loop or an if of hints is passed over on the way to code that uses the buffer.
    is_used = alloc.name in free_symbols(without_noops(scope.body))
    hints, work = [*takewhile(is_inert, scope.body)], [*solid(scope.body)[:1]]
    following = work + hints if is_used else hints + work
    holder = next((s for s in following if isinstance(s, For | If)), None)
    if holder is None:
        raise SchedcValueError(
            f"the allocation of `{alloc.name}` must come directly before a loop or an `if`",
            hint="use reorder_stmts to bring it there",
        )
    # `finish` refuses any use that is left outside.
    if isinstance(holder, For):
        require_same_values(context.inside(holder), alloc.shape, context.buffer(alloc.name).shape)
        effects = scope._replace(body=(holder,)).effects()
        require_no_flow(
            effects,
            effects,
            effects,
            f"no trip of loop `{holder.name}` reads what an earlier one left in `{alloc.name}`",
            lambda write, read: less(write[holder.name], read[holder.name]),
            hint="a buffer that carries values between trips must stay outside the loop",
        )
    sunk = with_block(holder, "body", (alloc, *holder.body))
    if isinstance(holder, If) and holder.orelse:
        copy = replace(alloc, name=alloc.name.copy(), tag=object())
        sunk = with_block(sunk, "orelse", (copy, *rename(holder.orelse, {alloc.name: copy.name})))
    position = scope.body.index(holder)
    return edit(proc, Region(alloc_cursor._path, position + 2), (*scope.body[:position], sunk))


def delete_buffer(proc: Procedure, buf_cursor: AllocCursor) -> Procedure:
    scope = Scope.at(proc._ir, buf_cursor._path)
    names = aliases([scope.alloc.name], scope.body)
    body = map_stmts(
        scope.body, lambda s: () if isinstance(s, WindowStmt) and s.name in names else s
    )
    require_unused(body, names, f"`{scope.alloc.name}` is still used")
    return edit(proc, scope.region, body)


def require_unused(stmts: Iterable[Stmt], names: Set[Sym], message: str) -> None:
    for s in walk_stmts(without_noops(stmts)):
        if any(expr_symbols(e) & names for e in operands(s)):
            raise SchedulingError(
                message, at=s, hint="inline_assign or eliminate_dead_code may remove the use"
            )


def reuse_buffer(
    proc: Procedure, buf_cursor: AllocCursor, replace_cursor: AllocCursor
) -> Procedure:
    ir = proc._ir
    outer, inner = _nested(buf_cursor._path, replace_cursor._path)
    scope, kept, gone = Scope.at(ir, outer), buf_cursor._node, replace_cursor._node
    assert isinstance(kept, Alloc) and isinstance(gone, Alloc)
    second = gone if scope.alloc is kept else kept
    holders = [s for _, s in ancestors(ir, inner)[len(outer) - 1 :]]
    between = scope.body[: inner[len(outer) - 1][1] - outer[-1][1] - 1]
    there = _walked_in(scope.context.after_all(between), holders, inner[len(outer) :])
    require_same_type(there, scope.alloc, second)

    # The second is new each time that it is declared, so only its own scope can harm it.
    body = map_stmts(scope.body, lambda s: () if s is second else s)
    stand_in = replace(second, shape=scope.alloc.shape)
    second_body = stmts_in(ir, rest_of_block(ir, inner))[1:]
    require_unharmed(scope.context.after(stand_in), body, scope.alloc.name, by=second.name)
    require_unharmed(there.after(second), second_body, second.name, by=scope.alloc.name)
    merged = rename(body, {gone.name: kept.name})
    shared = scope.before.after(replace(kept, shape=scope.alloc.shape))
    require_valid_calls(shared, merged, aliases([kept.name], merged))
    require_no_race(shared, merged, kept.name)
    # `finish` refuses any use that now comes before the declaration.
    rest = map_stmts((scope.alloc, *scope.body), lambda s: () if s is gone else s)
    return edit(proc, scope.region, rename(rest, {gone.name: kept.name}))


def require_unharmed(context: Context, stmts: Block, victim: Sym, by: Sym) -> None:
    roots = victim, by
    effects = Effects.of(context, involving(stmts, aliases(roots, context.proc.body)))
    if hazard := find_clobber(effects.where(lambda a: a.location in roots), by, victim):
        hazard.refuse(
            f"`{victim}` and `{by}` never hold a needed value in the same place at once",
            hint="only a buffer that has been read for the last time can be reused",
        )


def _nested(kept: Path, gone: Path) -> tuple[Path, Path]:
    """The two allocations, the one whose scope holds the other first."""
    if kept == gone:
        raise SchedulingError("a buffer cannot take its own place")
    depth = len(kept) - 1
    if len(gone) > depth and gone[:depth] == kept[:depth] and gone[depth][0] == kept[depth][0]:
        if gone[depth] > kept[depth]:
            return kept, gone
        if len(gone) == len(kept):
            return gone, kept
    raise SchedulingError(
        "the buffer to be reused is not in scope where the other is declared",
        hint="use lift_alloc or reorder_stmts on it first",
    )


def require_same_type(context: Context, first: Alloc, second: Alloc) -> None:
    """`context` is that of the second, which the first one's scope holds."""
    names = f"`{first.name}` and `{second.name}`"
    if first.type is not second.type or len(first.shape) != len(second.shape):
        raise SchedulingError(f"{names} differ in precision or in their number of dimensions")
    same = same_cell(context.buffer(first.name).shape, context.cell(second.shape))
    context.require(same, f"{names} have the same shape", hint="use resize_dim on one of them")
