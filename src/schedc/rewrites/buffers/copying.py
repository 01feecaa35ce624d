"""The loop nests that fill a staged copy, and that write it back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.arith.terms import at_most, less
from schedc.errors import SchedcValueError
from schedc.ir.binding import clone
from schedc.ir.build import add, as_expr, conjunction, literal, loop, op
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Assign, Expr, For, If, Interval, Read, Stmt, Window
from schedc.ir.reductions import SUM, Reduction
from schedc.ir.traverse import Block
from schedc.rewrites.buffers.reindexing import descend, extents, lengths, lineage


class Copier(NamedTuple):
    """Pairs each element of the copy with its original."""

    alloc: Alloc
    loops: tuple[For, ...]  # with no bodies yet
    copy: Read
    original: Read
    guard: tuple[Expr, ...]  # the tests that keep `original` in bounds

    @staticmethod
    def of(
        context: Context, window: Window | Read, alloc: Alloc, names: list[str] | None
    ) -> Copier:
        shape = lengths(window.idx)
        names = [f"i{k}" for k in range(len(shape))] if names is None else names
        if len(names) != len(shape):
            raise SchedcValueError(f"`new_iters` needs {len(shape)} names, one for each slice")
        loops = tuple([loop(Sym(name), 0, n, ()) for name, n in zip(names, shape)])
        for s in loops:
            context = context.over(s)
        variables = [s.name for s in loops]
        unused = iter(variables)
        indices = [add(next(unused), p.lo) if isinstance(p, Interval) else p for p in window.idx]
        original = Read(window.name, tuple(indices), alloc.type, span=alloc.span)
        copy = Read(alloc.name, tuple(map(as_expr, variables)), alloc.type, span=alloc.span)
        return Copier(alloc, loops, copy, original, tuple(_needed_tests(context, original)))

    def load(self) -> Block:
        return self._nest(Assign(self.copy, self.original), self.guard)

    def store(self) -> Block:
        return self._nest(Assign(self.original, self.copy), self.guard)

    def reset(self, reduction: Reduction) -> Block:
        """Fill the copy with the value that the reduction leaves any other unchanged by."""
        combiner = reduction.combiner
        start = literal(0.0) if combiner is SUM else combiner.identity(self.alloc.type)
        return self._nest(Assign(self.copy, start), ())

    def combine(self, reduction: Reduction) -> Block:
        """Reduce the copy into the original."""
        return self._nest(reduction.combine(self.original, self.copy), self.guard)

    def _nest(self, stmt: Stmt, guard: tuple[Expr, ...]) -> Block:
        if guard:
            stmt = If(conjunction(guard), (stmt,), ())
        for s in reversed(self.loops):
            stmt = replace(s, body=(stmt,))
        return clone([stmt])


def _needed_tests(context: Context, element: Read) -> Iterator[Expr]:
    """The bounds of an element, in its window and in each below, that cannot be proved."""
    levels = context.buffer(element.name).levels(context.cell(element.idx))
    for name, (view, cell) in zip(lineage(context, element.name), levels):
        for dim, (value, extent) in enumerate(zip(cell, view.shape)):
            for is_upper, claim in (False, at_most(0, value)), (True, less(value, extent)):
                if not context.proves(claim):
                    index = descend(context, element.name, element.idx, name)[dim]
                    yield (
                        op("<", index, extents(context, name)[dim])
                        if is_upper
                        else op("<=", 0, index)
                    )
                    context = context.assuming(claim)
