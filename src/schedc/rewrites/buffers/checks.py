"""What must still hold once a buffer's uses have been rewritten."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set

from schedc.analysis.checks import check_expr, check_stmts
from schedc.analysis.context import Context
from schedc.analysis.effects import Access, Effects, Kind
from schedc.analysis.flow import find_self_clobber
from schedc.analysis.instances import Hazard, Instance, Relation
from schedc.analysis.races import find_race, require_race_free
from schedc.analysis.usage import index_reads
from schedc.analysis.views import Cell
from schedc.arith.terms import Formula, all_of, equal, negate
from schedc.errors import SchedulingError
from schedc.handles.upkeep import as_refusal
from schedc.ir.binding import free_symbols
from schedc.ir.hints import is_noop, without_noops
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import Alloc, Call, Expr, For, Proc, Stmt, Stride
from schedc.ir.paths import Path, ancestors
from schedc.ir.traverse import Block, blocks, operands, walk_expr, walk_stmts
from schedc.rewrites.buffers.uses import aliases, involving, sites


def find_stray(effects: Effects, holds: Callable[[Cell], Formula]) -> Hazard | None:
    """An access to an element of which `holds` cannot be proved."""
    distinct = {(a.cell, a.guard): a for a in effects if a.kind is not Kind.LAYOUT}
    for access in distinct.values():
        if not effects.context.facts.assume(all_of(access.guard)).proves(holds(access.cell)):
            stray = Instance(access)
            return Hazard(
                effects.context, (stray,), all_of([stray.happens, negate(holds(stray.cell))])
            )
    return None


def require_of_each_element(
    effects: Effects, holds: Callable[[Cell], Formula], message: str, hint: str = ""
) -> None:
    """`message` completes "could not prove that ..."."""
    if hazard := find_stray(effects, holds):
        hazard.refuse(message, hint)


def require_no_clobber(effects: Effects, collide: Relation, message: str, hint: str) -> None:
    if hazard := find_self_clobber(effects, collide):
        hazard.refuse(message, hint)


def require_allocatable(context: Context, alloc: Alloc) -> None:
    """Its extents must be positive here."""
    with as_refusal():
        check_stmts(context, [alloc])


def require_readable(context: Context, indices: Iterable[Expr]) -> None:
    """Whatever new index expressions take from data must be in bounds, and never written."""
    with as_refusal():
        for read in index_reads(indices):
            check_expr(context, read)


def require_valid_calls(context: Context, stmts: Block, names: Set[Sym]) -> None:
    """Shapes, asserts on strides and alignment, and aliasing, in the calls that take the names."""
    if any(isinstance(s, Call) for s in walk_stmts(stmts)):
        with as_refusal():
            for site in sites(context, stmts, names):
                if isinstance(site.stmt, Call):
                    check_stmts(site.context, [site.stmt])


def require_no_race(context: Context, stmts: Block, root: Sym) -> None:
    """The trips of the `par` loops among the statements must not share the buffer's elements."""
    if any(map(_is_parallel, walk_stmts(stmts))):
        for site in sites(context, stmts, aliases([root], stmts)):
            if isinstance(site.stmt, For) and _is_parallel(site.stmt):
                require_race_free(site.context, site.stmt, SchedulingError, root, may_reduce=True)


def require_no_new_race(old: Proc, new: Proc, path: Path, root: Sym) -> None:
    """The `par` loops round `path` whose trips kept apart in the buffer must still do so."""
    for (at, was), (_, now) in zip(ancestors(old, path), ancestors(new, path)):
        if isinstance(was, For) and isinstance(now, For) and _is_parallel(now):
            if find_race(Context.at(old, at), was, root):
                continue  # emission will judge it, and a later rewrite may mend it
            require_race_free(Context.at(new, at), now, SchedulingError, on=root)


def _is_parallel(s: Stmt) -> bool:
    return isinstance(s, For) and s.mode is LoopMode.PAR


def require_same_strides(
    old: tuple[Context, Block], new: tuple[Context, Block], root: Sym, names: Set[Sym]
) -> None:
    """Code that looks at a stride of the buffer, here or in a callee, must see what it did."""
    if not any(map(_reads_stride, old[1])):
        return
    before, after = (
        Effects.of(context, involving(stmts, names)).where(lambda a: a.kind is Kind.LAYOUT)
        for context, stmts in (old, new)
    )
    for was, now in zip(before, after):
        if was.location is root and not _only_meets_assert(was):
            before.context.assuming(all_of(was.guard)).require(
                equal(was.stride, now.stride),
                f"the stride of `{root}` that this code depends on stays the same",
                culprits=[(was.node, "reads a stride")],
                hint="resolve the test of the stride first, with inline and eliminate_dead_code",
            )


def _reads_stride(s: Stmt) -> bool:
    found: bool | None = s.memo.get("reads_stride")
    if found is None:
        inner = s.callee.body if isinstance(s, Call) else [t for _, b in blocks(s) for t in b]
        own = any(isinstance(part, Stride) for e in operands(s) for part in walk_expr(e))
        found = s.memo["reads_stride"] = not is_noop(s) and (own or any(map(_reads_stride, inner)))
    return found


def _only_meets_assert(access: Access) -> bool:
    """Whether the stride is passed for a parameter that the callee's body never looks at."""
    call = access.stmts[-1]
    if not isinstance(call, Call):
        return False
    params = [p.name for p, arg in zip(call.callee.params, call.args) if arg is access.node]
    return bool(params) and free_symbols(without_noops(call.callee.body)).isdisjoint(params)
