"""Working on a copy of part of a buffer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from dataclasses import replace
from functools import cached_property

from schedc.analysis.context import Context
from schedc.analysis.effects import Access, Effects, Kind
from schedc.analysis.flow import find_exposed_read
from schedc.analysis.usage import index_buffers, written_fields
from schedc.analysis.views import Cell, View
from schedc.arith.terms import ZERO, Formula, all_of, at_most, negate, within
from schedc.errors import SchedulingError
from schedc.handles.cursors import BlockCursor
from schedc.handles.procedure import Procedure
from schedc.ir.binding import free_symbols
from schedc.ir.hints import is_noop, without_noops
from schedc.ir.memory import DRAM
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Alloc,
    Call,
    Expr,
    Interval,
    Proc,
    Read,
    ReadConfig,
    Stride,
    Window,
    WindowStmt,
)
from schedc.ir.paths import Region, declarations_at, rest_of_block, splice, stmts_in
from schedc.ir.printing import expr_text
from schedc.ir.traverse import Block, walk_expr
from schedc.rewrites.buffers.checks import (
    find_stray,
    require_no_new_race,
    require_readable,
    require_same_strides,
    require_valid_calls,
)
from schedc.rewrites.buffers.copying import Copier
from schedc.rewrites.buffers.reindexing import (
    Parts,
    allocatable,
    descend,
    lengths,
    lineage,
    minus,
    parts_of,
    relocated,
    require_point,
    through_base,
)
from schedc.rewrites.buffers.uses import (
    Site,
    Use,
    aliases,
    finish_dropping,
    involving,
    rewrite_uses,
)


def stage_mem(
    proc: Procedure,
    block_cursor: BlockCursor,
    win_expr: Window | Read,
    new_buf_name: str,
    accum: bool,
    new_iters: list[str] | None,
) -> Procedure:
    ir, region = proc._ir, block_cursor._region
    stage = _Stage(ir, region, win_expr, new_buf_name)
    context, alloc, root = stage.context, stage.alloc, stage.view.root
    copier = Copier.of(context, stage.window, alloc, new_iters)
    require_fixed([stage.window, *copier.guard], stage.block)

    inside, names = context.after(alloc), stage.names | {alloc.name}
    block = rewrite_uses(inside, stage.block, stage.names, stage.redirected)
    effects = Effects.of(inside, involving(block.stmts, names))
    kinds = {a.kind for a in effects.on(alloc.name)} - {Kind.LAYOUT}
    writes = any(kind.writes for kind in kinds)
    left = effects.on(root).where(lambda a: writes or not stage.is_read_by_another_name(a))
    require_outside(left, stage.holds, win_expr)
    require_touched(kinds, win_expr)
    require_valid_calls(inside, block.stmts, aliases([alloc.name], block.stmts))
    require_same_strides((context, stage.block), (inside, block.stmts), root, names)

    if accum:
        require_one_reduction(effects.on(alloc.name))
        reduction = next(a.reduction for a in effects.on(alloc.name) if a.reduction)
        before, after = copier.reset(reduction), copier.combine(reduction)
    else:
        starts_afresh = kinds == {Kind.WRITE} or _opens_with_write(effects.on(alloc.name), alloc)
        before = () if starts_afresh and stage.is_overwritten() else copier.load()
        after = copier.store() if writes else ()
    later = rewrite_uses(inside.after_all(stage.block), stage.later, stage.moved, stage.redirected)
    stmts = (alloc, *before, *block.stmts, *after, *later.stmts)
    new = splice(ir, rest_of_block(ir, region.start), stmts)
    require_no_new_race(ir, new, region.start, root)
    return finish_dropping(proc, new, block.dropped | later.dropped)


class _Stage:
    """A window, the block that is to use a copy of it, and which uses go to the copy."""

    def __init__(self, proc: Proc, region: Region, window: Window | Read, name: str) -> None:
        self.context = context = Context.at(proc, region.start)
        self.block = stmts_in(proc, region)
        self.later = stmts_in(proc, rest_of_block(proc, region.end))
        require_readable(context, window.idx)
        self.window = replace(window, idx=parts_of(context, window))
        self.view = context.view(window)
        context.require(
            all_of([at_most(0, extent) for extent in self.view.shape]),
            f"no slice of `{expr_text(window)}` ends before it starts",
            hint="assert that none does, or stage under an `if`",
        )
        shape = allocatable(context, lengths(self.window.idx))
        self.alloc = Alloc(Sym(name), window.type, shape, DRAM, span=window.span)
        earlier = [d for d in declarations_at(proc, region.start) if isinstance(d, WindowStmt)]
        self.names = aliases([self.view.root], (*earlier, *self.block))
        self.moved: set[Sym] = set()  # the block's windows that are now windows of the copy
        if window.type.is_integer:
            require_no_indices(self.block, self.names)

    def holds(self, cell: Cell) -> Formula:
        """That an element of the root is staged: in the window, and in those that it is made of."""
        conditions, view = [], self.view
        while view.base is not None:
            first = view.locate((ZERO,) * len(view.shape))[1]
            last = view.locate(tuple([extent - 1 for extent in view.shape]))[1]
            conditions += [within(lo, index, hi + 1) for lo, index, hi in zip(first, cell, last)]
            view = view.base
        return all_of(conditions)

    @cached_property
    def effects(self) -> Effects:
        return Effects.of(self.context, involving(self.block, self.names)).on(self.view.root)

    @cached_property
    def used_later(self) -> set[Sym]:
        return free_symbols(without_noops(self.later))

    def is_overwritten(self) -> bool:
        """Whether the block is sure to write every element of the window."""
        effects = self.effects.then_read(self.view, self.window)
        return not find_exposed_read(effects, effects.where(lambda a: not a.stmts))

    def is_read_by_another_name(self, access: Access) -> bool:
        """Such a read may as well stay with the original, as long as the copy never changes."""
        by_name = access.view is None or access.view.name is self.window.name
        return access.kind is Kind.READ and not by_name

    def redirected(self, site: Site, use: Use) -> Use:
        """The use as it is to be: of the copy, if all that it touches is staged."""
        context, stmt = site.context, site.stmt
        names = lineage(context, use.name)
        if is_noop(stmt):
            return through_base(context, use, next(n for n in names if n not in self.moved))
        if isinstance(stmt, WindowStmt) and use.name in self.moved:
            self.moved.add(stmt.name)
        if use.name in self.moved or isinstance(use, Stride):
            return use
        touched = self._touched(site, use).where(lambda a: a.kind is not Kind.LAYOUT)
        if not touched or find_stray(touched, self.holds):
            return use
        base = next(name for name in names if name in lineage(context, self.window.name))
        staged = descend(context, self.window.name, self.window.idx, base)

        def move(site: Site, parts: Parts) -> tuple[Alloc, Parts]:
            local = []
            for part, bounds in zip(descend(context, use.name, parts, base), staged):
                if isinstance(bounds, Interval):
                    local.append(minus(part, bounds.lo))
                else:
                    require_point(site, part, "the staged window drops")
            return self.alloc, tuple(local)

        if not isinstance(stmt, WindowStmt):
            return relocated(site, use, move)
        try:
            window = relocated(site, use, move)
        except SchedulingError:  # each use of the window gets its own chance
            return use
        self.moved.add(stmt.name)
        return window

    def _touched(self, site: Site, use: Window | Read) -> Effects:
        """The accesses that would follow this use to the copy."""
        context, stmt = site.context, site.stmt
        if isinstance(stmt, Call) and site.param:
            return Effects.through_arguments(context, stmt)[site.param.name]
        if not isinstance(stmt, WindowStmt):
            return Effects.of_expr(context, use).on(self.view.root).where(lambda a: a.node is use)
        # A window that outlasts the block must go on naming the original.
        if aliases([stmt.name], self.block) & self.used_later:
            return Effects(context, ())
        return self.effects.where(lambda a: _passes_through(a.view, stmt.name))


def _opens_with_write(effects: Effects, alloc: Alloc) -> bool:
    """Whether the copy is a scalar that is first assigned, under no loop or `if`.

    An array that is written before it is read needs no load either. But Exo gives it one, and
    later patterns count that loop.
    """
    first = next(iter(effects))
    is_plain_write = first.kind is Kind.WRITE and len(first.stmts) == 1
    return not alloc.shape and is_plain_write and not find_exposed_read(effects)


def _passes_through(view: View | None, name: Sym) -> bool:
    return view is not None and (view.name is name or _passes_through(view.base, name))


def require_outside(left: Effects, holds: Callable[[Cell], Formula], window: Expr) -> None:
    """The accesses that stay with the original must touch nothing that is staged."""
    if not (hazard := find_stray(left, lambda cell: negate(holds(cell)))):
        return
    # The element outside the window is the one that kept this use from going to the copy.
    node = hazard.instances[0].access.node
    beyond = find_stray(left.where(lambda a: a.node is node), holds)
    (beyond or hazard).refuse(
        f"this access lies wholly inside or wholly outside `{expr_text(window)}`",
        hint="stage a larger window, or cut the loop where the accesses leave it",
    )


def require_no_indices(block: Block, names: Set[Sym]) -> None:
    if names & index_buffers(Proc("", (), (), block, None)):
        raise SchedulingError(
            "the block takes indices from this buffer, and a copy cannot supply indices",
            hint="only an argument that is never written can; prefetch it instead",
        )


def require_fixed(exprs: Iterable[Expr], block: Block) -> None:
    """The load, the block and the store must all mean the same window."""
    written = {field for s in block for field in written_fields(s)}
    for part in (part for e in exprs for part in walk_expr(e)) if written else ():
        if isinstance(part, ReadConfig) and (part.config, part.field) in written:
            raise SchedulingError(
                f"the window depends on `{expr_text(part)}`, which the block writes",
                hint="stage round a part of the block that does not write it",
            )


def require_touched(kinds: Set[Kind], window: Expr) -> None:
    if not kinds:
        raise SchedulingError(
            f"the block touches no element of `{expr_text(window)}`",
            hint="stage the window that it does touch; auto_stage_mem finds that",
        )


def require_one_reduction(effects: Effects) -> None:
    accesses = [a for a in effects if a.kind is not Kind.LAYOUT]
    for access in accesses:
        if not access.combiner or access.combiner is not accesses[0].combiner:
            raise SchedulingError(
                "with accum=True the block may only reduce into the window, and in one way, "
                f"but it {access.kind.value} it here",
                culprits=[(a.node, a.kind.value) for a in dict.fromkeys([accesses[0], access])],
                hint="stage it without accum",
            )
