"""Visiting and rewriting each mention of a buffer, with what is known where it stands."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Set
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.analysis.effects import Effects
from schedc.analysis.usage import written_fields
from schedc.errors import SchedulingError
from schedc.handles.procedure import Procedure
from schedc.handles.upkeep import report_dropped
from schedc.ir.binding import stmt_symbols
from schedc.ir.hints import is_noop
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Call, Expr, Param, Proc, Read, Stmt, Stride, Window, WindowStmt
from schedc.ir.traverse import (
    Block,
    blocks,
    operands,
    walk_stmts,
    with_block,
    with_operands,
)
from schedc.rewrites.editing import finish
from schedc.rewrites.operation import current_step

Use = Read | Window | Stride


class Site(NamedTuple):
    """Where a use stands."""

    context: Context
    stmt: Stmt
    param: Param | None = None  # the callee's parameter, if the use is an argument


class Rewritten(NamedTuple):
    stmts: Block
    dropped: dict[Stmt, str]  # the no-ops that could not follow, and why


def aliases(names: Iterable[Sym], stmts: Iterable[Stmt]) -> set[Sym]:
    """The names, with those of the windows that the statements make of them."""
    found = set(names)
    for s in walk_stmts(stmts):
        if isinstance(s, WindowStmt) and s.rhs.name in found:
            found.add(s.name)
    return found


def involving(stmts: Iterable[Stmt], names: Set[Sym]) -> Block:
    """The statements without those that neither mention the names nor bear on what they mean."""
    kept = []
    for s in stmts:
        if is_noop(s):
            continue
        if isinstance(s, Alloc | WindowStmt) or written_fields(s) or _mentions(s, names):
            for field, block in blocks(s):
                s = with_block(s, field, involving(block, names))
            kept.append(s)
    return tuple(kept)


def effects_on(context: Context, stmts: Block, root: Sym) -> Effects:
    """The accesses to a buffer, of which no window is made before these statements."""
    return Effects.of(context, involving(stmts, aliases([root], stmts))).on(root)


def sites(context: Context, stmts: Iterable[Stmt], names: Set[Sym]) -> Iterator[Site]:
    """The statements that mention the names, at any depth, outer first. No-ops are left out."""
    for s in stmts:
        if _mentions(s, names) and not is_noop(s):
            yield Site(context, s)
            for field, block in blocks(s):
                yield from sites(context.inside(s, field), block, names)
        context = context.after(s)


def _mentions(s: Stmt, names: Set[Sym]) -> bool:
    return not names.isdisjoint(stmt_symbols(s))


def rewrite_uses(
    context: Context, stmts: Iterable[Stmt], names: Set[Sym], rewrite: Callable[[Site, Use], Expr]
) -> Rewritten:
    """Apply `rewrite` to each use of the names, in source order.

    Where it refuses an operand of a no-op, the no-op is left out instead.
    """
    dropped: dict[Stmt, str] = {}

    def operand(site: Site, e: Expr) -> Expr:
        if e.operands:
            # The parts of a conditional expression are not given in the order of the source.
            contexts = {id(part): inner for inner, part in site.context.operands(e)}
            parts = [operand(Site(contexts[id(part)], site.stmt), part) for part in e.operands]
            e = with_operands(e, parts)
        return rewrite(site, e) if isinstance(e, Use) and e.name in names else e

    def stmt(context: Context, s: Stmt) -> Stmt:
        params = s.callee.params if isinstance(s, Call) else [None] * len(operands(s))
        new = with_operands(
            s, [operand(Site(context, s, p), e) for p, e in zip(params, operands(s))]
        )
        for field, inner in blocks(s):
            new = with_block(new, field, block(context.inside(s, field), inner))
        return new

    def block(context: Context, stmts: Iterable[Stmt]) -> Block:
        result = []
        for s in stmts:
            try:
                result.append(stmt(context, s) if _mentions(s, names) else s)
            except SchedulingError as error:
                if not is_noop(s):
                    raise
                dropped[s] = error.message
            context = context.after(s)
        return tuple(result)

    return Rewritten(block(context, stmts), dropped)


def finish_dropping(proc: Procedure, new: Proc, dropped: dict[Stmt, str]) -> Procedure:
    """`finish`, when `dropped` accounts for every no-op that is missing from `new`."""
    result = finish(proc, new, merges_noops=True)
    report_dropped(dropped, current_step().name)
    return result
