"""Giving a use other indices, be it an element, a window, a whole buffer or a stride."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.views import Cell
from schedc.arith.terms import ZERO, equal
from schedc.errors import SchedulingError
from schedc.ir.build import add, as_expr, interval, op, sub
from schedc.ir.extents import may_be_zero
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Expr, Interval, Param, Read, Stride, Window, WindowStmt
from schedc.ir.printing import expr_text
from schedc.rewrites.buffers.uses import Site, Use

Parts = tuple[Expr, ...]
"""For each dimension, an index or an `Interval`."""

Move = Callable[[Site, Parts], tuple[Alloc, Parts]]
"""Where some elements go: their new buffer, and their place in it. Slices keep their order."""


def start(part: Expr) -> Expr:
    return part.lo if isinstance(part, Interval) else part


def lengths(parts: Parts) -> Parts:
    """The extent of each slice."""
    return tuple([sub(part.hi, part.lo) for part in parts if isinstance(part, Interval)])


def allocatable(context: Context, shape: Parts) -> Parts:
    """The extents, with `max(1, e)` for each that might be less than an extent may be."""
    bounds = [op(">=", e, 0 if may_be_zero(context.proc, e) else 1) for e in shape]
    return tuple([e if context.proves(b) else op("max", 1, e) for e, b in zip(shape, bounds)])


def mapped(part: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """The index changed, or both bounds of the slice."""
    if isinstance(part, Interval):
        return replace(part, lo=change(part.lo), hi=change(part.hi))
    return change(part)


def plus(part: Expr, offset: Expr) -> Expr:
    return mapped(part, lambda e: add(e, offset))


def minus(part: Expr, offset: Expr) -> Expr:
    return mapped(part, lambda e: sub(e, offset))


def require_same_values(context: Context, exprs: Sequence[Expr], values: Cell) -> None:
    """Expressions that are copied from elsewhere must have the values here that they had there."""
    for e, value in zip(exprs, values):
        if (same := equal(context.term(e), value)) is not True:
            context.require(
                same,
                f"`{expr_text(e)}` has the same value everywhere that it is needed",
                culprits=[(e, "")],
                hint="a config field in it is written in between: use an argument instead",
            )


def extents(context: Context, name: Sym) -> Parts:
    """The shape of a buffer or window, as expressions that can be written here."""
    declaration = context.declaration(name)
    if isinstance(declaration, WindowStmt):
        shape = lengths(declaration.rhs.idx)
    else:
        assert isinstance(declaration, Param | Alloc)
        shape = declaration.shape
    require_same_values(context, shape, context.buffer(name).shape)
    return shape


def parts_of(context: Context, use: Use) -> Parts:
    """What a use names. A stride stands for a slice along its own dimension."""
    if isinstance(use, Stride):
        rank = len(context.buffer(use.name).shape)
        return tuple([interval(0, 1) if dim == use.dim else as_expr(0) for dim in range(rank)])
    return use.idx or tuple([interval(0, e) for e in extents(context, use.name)])


def renamed(use: Use, name: Sym, parts: Parts) -> Use:
    """The inverse of `parts_of`."""
    slices = [dim for dim, part in enumerate(parts) if isinstance(part, Interval)]
    if isinstance(use, Stride):
        return replace(use, name=name, dim=slices[0])
    return (Window if slices else Read)(name, parts, use.type, span=use.span, tag=use.tag)


def lineage(context: Context, name: Sym) -> list[Sym]:
    """A name, what it is a window of, and so on down to the root."""
    names = [name]
    while isinstance(declaration := context.declaration(names[-1]), WindowStmt):
        names.append(declaration.rhs.name)
    return names


def descend(context: Context, name: Sym, parts: Parts, base: Sym) -> Parts:
    """The same elements, in the coordinates of a base among the name's `lineage`."""
    while name is not base:
        declaration = context.declaration(name)
        assert isinstance(declaration, WindowStmt)
        window, inner = declaration.rhs, iter(parts)
        require_same_values(context, [start(p) for p in window.idx], context.buffer(name).offsets)
        parts = tuple(
            [plus(next(inner), p.lo) if isinstance(p, Interval) else p for p in window.idx]
        )
        name = window.name
    return parts


def through_base(context: Context, use: Use, base: Sym) -> Use:
    """A use of a window, written as a use of one of its bases."""
    if use.name is base:
        return use
    return renamed(use, base, descend(context, use.name, parts_of(context, use), base))


def relocated(site: Site, use: Use, move: Move) -> Use:
    """The use, naming the same elements where `move` puts them."""
    alloc, parts = move(site, parts_of(site.context, use))
    new = renamed(use, alloc.name, parts)
    if is_bare(use) and isinstance(new, Window):
        if _is_all_of(site.context, parts, alloc):
            return Read(alloc.name, (), use.type, span=use.span, tag=use.tag)
        require_window_accepted(site, new)
    return new


def is_bare(use: Use) -> bool:
    return isinstance(use, Read) and not use.idx


def _is_all_of(context: Context, parts: Parts, alloc: Alloc) -> bool:
    return all(
        isinstance(part, Interval)
        and context.cell([part.lo, part.hi]) == (ZERO, context.term(extent))
        for part, extent in zip(parts, alloc.shape)
    )


def require_window_accepted(site: Site, window: Window) -> None:
    if site.param and site.param.shape and not site.param.is_window:
        raise SchedulingError(
            f"the callee takes a dense array for `{site.param.name}`, "
            f"and would be given the window `{expr_text(window)}`",
            at=site.stmt,
            hint="inline the call first, or use set_window on the callee",
        )


def require_point(site: Site, part: Expr, reason: str) -> None:
    """`reason` says why a window cannot run along this dimension."""
    if isinstance(part, Interval):
        raise SchedulingError(
            f"a window runs along a dimension that {reason}",
            at=site.stmt,
            hint="use inline and inline_window first, so that only elements are named",
        )
