"""Restating a block in terms of the smallest windows that it touches.

The result is only a candidate: whoever uses it proves the call against the original block.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.analysis.expressions import expression_of
from schedc.analysis.footprint import Use, located
from schedc.analysis.usage import index_buffers, loaded_by_noops
from schedc.arith.terms import (
    ZERO,
    Affine,
    Choice,
    Lookup,
    any_of,
    at_most,
    atoms,
)
from schedc.ir import build
from schedc.ir.binding import free_symbols
from schedc.ir.hints import is_noop
from schedc.ir.node import Sym
from schedc.ir.nodes import Expr, Interval, Read, Stride, Window, WindowStmt
from schedc.ir.traverse import Block, blocks, map_operands, operands, walk_expr, with_block

_MAX_WINDOWS = 64  # of one buffer. One that is touched in more places than that is passed whole.


class _Extent(NamedTuple):
    lo: Affine
    hi: Affine
    is_point: bool  # one index, the same all through the block, so the dimension can go


@dataclass(eq=False)
class _Group:
    """Accesses to one buffer that will go through one window."""

    buffer: Sym
    box: list[_Extent]
    members: list[Read | Window]
    only_hinted: bool
    pattern: list[object]  # how each index of the first member follows the block's loops


def narrowed(context: Context, stmts: Block, finely: bool) -> tuple[list[WindowStmt], Block]:
    """Window statements, and the block rewritten to go through them.

    `finely` gives separate windows to operands that only happen to lie together in this block.
    """
    outer, whole = free_symbols(stmts), set(index_buffers(context.proc))
    whole |= loaded_by_noops(context.proc)
    by_buffer: dict[Sym, list[_Group]] = {}
    for s, inner, loops in located(context, stmts):
        for e in (part for operand in operands(s) for part in walk_expr(operand)):
            if isinstance(e, Stride) or (isinstance(e, Read) and not e.idx):
                whole.add(e.name)
            elif isinstance(e, Read | Window) and e.name in outer and e.name not in whole:
                use, shape = Use(e, inner, loops), context.buffer(e.name).shape
                box = [_extent(use, dim, size) for dim, size in enumerate(shape)]
                pattern = [_pattern(use, index) for index in e.idx]
                own = by_buffer.setdefault(e.name, [])
                _join(context, own, _Group(e.name, box, [e], is_noop(s), pattern), finely)
                if len(own) > _MAX_WINDOWS:
                    whole.add(e.name)
    groups = [group for own in by_buffer.values() for group in own]
    for group in groups:
        if all(extent.is_point for extent in group.box):  # a window keeps at least one dimension
            group.box[-1] = group.box[-1]._replace(is_point=False)
    groups = [group for group in groups if not _rides_along(group, groups)]
    windows: list[WindowStmt] = []
    homes: dict[int, tuple[Sym, _Group]] = {}
    for group in groups:
        if group.buffer not in whole and (window := _window(context, group)):
            windows.append(window)
            homes.update({id(member): (window.name, group) for member in group.members})

    def reindex(inner: Context, e: Expr) -> Expr:
        if id(e) not in homes or not isinstance(e, Read | Window):
            return e
        name, group = homes[id(e)]
        kept = [(i, extent.lo) for i, extent in zip(e.idx, group.box) if not extent.is_point]
        return replace(e, name=name, idx=tuple([_shifted(inner, i, lo) for i, lo in kept]))

    return windows, _rewritten(context, stmts, reindex)


def _rewritten(context: Context, stmts: Block, rewrite: Callable[[Context, Expr], Expr]) -> Block:
    result = []
    for s in stmts:
        new = map_operands(s, partial(rewrite, context))
        for field, block in blocks(s):
            new = with_block(new, field, _rewritten(context.inside(s, field), block, rewrite))
        result.append(new)
        context = context.after(s)
    return tuple(result)


def _extent(use: Use, dim: int, size: Affine) -> _Extent:
    """The range of one index over the block's loops; the whole dimension if that is not affine."""
    ends = [use.context.term(end) for end in use.ends(dim) if end]
    if len(ends) < 2 or any(isinstance(a, Lookup | Choice) for end in ends for a in atoms(end)):
        return _Extent(ZERO, size, False)
    return _Extent(ends[0], ends[1] + 1, use.is_fixed(dim))


def _pattern(use: Use, index: Expr) -> object:
    term = use.context.term(index.lo if isinstance(index, Interval) else index)
    return term.only([loop.name for loop in use.loops].__contains__)


def _join(context: Context, groups: list[_Group], new: _Group, finely: bool) -> None:
    """Add the group, merged with each that it may overlap and is a fixed distance from."""
    for group in groups:
        if (group.buffer, group.only_hinted) != (new.buffer, new.only_hinted):
            continue
        if finely and group.pattern != new.pattern:
            continue
        pairs = list(zip(group.box, new.box))
        if any(a.lo.terms != b.lo.terms or a.hi.terms != b.hi.terms for a, b in pairs):
            continue
        # Neighbours are merged too, so that the vectors of one unrolled row make one window.
        apart = [
            at_most(x.hi + (not x.is_point and not finely), y.lo)
            for a, b in pairs
            for x, y in ((a, b), (b, a))
        ]
        if not context.proves(any_of(apart)):
            groups.remove(group)
            box = [_hull(a, b) for a, b in pairs]
            merged = replace(group, box=box, members=group.members + new.members)
            _join(context, groups, merged, finely)
            return
    groups.append(new)


def _rides_along(hints: _Group, groups: list[_Group]) -> bool:
    """Give hints to a window that is passed anyway, if they lie in line with it. It stays as is."""
    for group in groups if hints.only_hinted else ():
        in_line = all(a == b for a, b in zip(group.box, hints.box) if a.is_point)
        if group.buffer is hints.buffer and not group.only_hinted and in_line:
            group.members += hints.members
            return True
    return False


def _hull(a: _Extent, b: _Extent) -> _Extent:
    lo = min(a.lo, b.lo, key=lambda term: term.constant)
    hi = max(a.hi, b.hi, key=lambda term: term.constant)
    return _Extent(lo, hi, a.is_point and a == b)


def _window(context: Context, group: _Group) -> WindowStmt | None:
    entries: list[Expr] = []
    for lo, hi, is_point in group.box:
        start, stop = expression_of(context, lo), expression_of(context, hi)
        if start is None or stop is None or not context.proves(at_most(lo + 1, hi)):
            return None
        entries.append(start if is_point else build.interval(start, stop))
    kind = context.buffer(group.buffer).storage.type
    return WindowStmt(group.buffer.copy(), Window(group.buffer, tuple(entries), kind))


def _shifted(context: Context, index: Expr, lo: Affine) -> Expr:
    if isinstance(index, Interval):
        return build.interval(_shifted(context, index.lo, lo), _shifted(context, index.hi, lo))
    if lo == ZERO:
        return index
    shifted = expression_of(context, context.term(index) - lo)
    offset = expression_of(context, lo)
    assert offset is not None  # its window was written with it
    return shifted or build.sub(index, offset)
