"""Buffers, and the windows through which code reaches them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from schedc.arith.terms import ZERO, Affine, Formula, Lookup, all_of, any_of, equal, within
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Param

Cell = tuple[Affine, ...]


@lru_cache(maxsize=256)
def _in_extent(index: Affine, extent: Affine) -> Formula:
    return within(ZERO, index, extent)


@dataclass(eq=False, repr=False)
class View:
    """A whole buffer, or a window of `base`."""

    name: Sym
    shape: Cell
    storage: Param | Alloc  # the declaration of the buffer at the root
    base: View | None = None
    offsets: Cell = ()  # where it starts, in each dimension of the base
    dims: tuple[int, ...] = ()  # the dimension of the base that each of its own runs along

    @property
    def root(self) -> Sym:
        return self.storage.name

    def derives_from(self, other: View) -> bool:
        return self is other or (self.base is not None and self.base.derives_from(other))

    def whole(self) -> View:
        """A distinct view of all of this one."""
        rank = len(self.shape)
        return View(self.name, self.shape, self.storage, self, (ZERO,) * rank, tuple(range(rank)))

    def levels(self, cell: Cell) -> Iterator[tuple[View, Cell]]:
        """One element as this view sees it, then as each view below does, down to the root."""
        view = self
        while view.base is not None:
            yield view, cell
            below = list(view.offsets)
            for dim, index in zip(view.dims, cell):
                below[dim] += index
            view, cell = view.base, tuple(below)
        yield view, cell

    def locate(self, cell: Cell) -> tuple[View, Cell]:
        """The root's view, and the element's position in it."""
        return (self, cell) if self.base is None else list(self.levels(cell))[-1]

    def holds(self, cell: Cell) -> Formula:
        """That the element lies within this view's own extents."""
        return all_of(map(_in_extent, cell, self.shape))

    def stride(self, dim: int) -> Affine:
        if self.base is not None:
            return self.base.stride(self.dims[dim])
        if isinstance(self.storage, Param) and self.storage.is_window:
            return Affine.of(Lookup(("stride", self.root, dim)))
        factor, symbolic = 1, []
        for extent in self.shape[dim + 1 :]:
            if extent.terms:
                symbolic.append(extent)
            else:
                factor *= extent.constant
        if len(symbolic) > 1:
            return Affine.of(Lookup("product", tuple(symbolic), least=0)) * factor
        return symbolic[0] * factor if symbolic else Affine.of(factor)

    def alignment_fact(self, boundary: int) -> Formula:
        """What `aligned(self, boundary)` tells about a parameter."""
        return equal(Affine.of(Lookup(("address", self.root))) % boundary, 0)

    def starts_aligned(self, boundary: int) -> Formula:
        """A condition under which the first element is sure to lie on the boundary."""
        root, start = self.locate((ZERO,) * len(self.shape))
        size = self.storage.type.concrete.bits // 8
        if isinstance(self.storage, Alloc):
            promised = max(self.storage.mem.alignment() if root.shape else 1, size)
            conditions: list[Formula] = [promised % boundary == 0]
        else:
            conditions = [size % boundary == 0 or root.alignment_fact(boundary)]
        offset = ZERO
        for dim, index in enumerate(start):
            stride = root.stride(dim)
            if stride.value is not None:
                offset += index * stride.value
            elif index.value is not None:
                offset += stride * index.value
            else:  # not linear: ask that one of the two factors be a multiple by itself
                conditions.append(any_of([equal(f * size % boundary, 0) for f in (index, stride)]))
        return all_of([*conditions, equal(offset * size % boundary, 0)])
