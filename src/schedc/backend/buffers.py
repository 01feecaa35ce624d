"""Buffers as C sees them. A window is never a C variable: it is an offset into its storage."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from functools import reduce
from typing import NamedTuple

from schedc.backend import cexpr
from schedc.backend.scalar import c_type
from schedc.errors import Span
from schedc.ir.memory import BufferType, ElementType, Memory, MemoryClass, defining_class
from schedc.ir.scalars import Scalar


class Holder(Enum):
    """What the C name of a buffer is."""

    VARIABLE = auto()  # the scalar itself
    POINTER = auto()  # a pointer or an array
    STRUCT = auto()  # a window struct


def has_plain_windows(memory: MemoryClass) -> bool:
    """Whether a window in this memory is no more than a pointer and strides."""
    return defining_class(memory, "window") is Memory


def location(span: Span | None) -> object:
    return span or "<unknown>"


def dense_strides(extents: Sequence[cexpr.Expr]) -> tuple[cexpr.Expr, ...]:
    return tuple(reduce(cexpr.multiply, extents[k + 1 :], cexpr.ONE) for k in range(len(extents)))


class Storage(NamedTuple):
    """A parameter or an allocation."""

    name: str
    holder: Holder
    type: Scalar
    memory: MemoryClass
    extents: tuple[cexpr.Expr, ...] = ()
    strides: tuple[cexpr.Expr, ...] = ()
    is_local: bool = False  # an allocation
    is_moved: bool = False  # to the heap, from the stack where its memory put it

    @property
    def pointer(self) -> cexpr.Expr:
        name = cexpr.Expr(self.name)
        if self.holder is Holder.POINTER:
            return name
        return (
            cexpr.Expr(f"{name}.data") if self.holder is Holder.STRUCT else cexpr.prefix("&", name)
        )

    def whole(self, is_window: bool = False) -> View:
        rank = len(self.extents)
        return View(self, (cexpr.ZERO,) * rank, tuple(range(rank)), is_window)


class View(NamedTuple):
    """Part of a storage: where it starts in each dimension, and which dimensions it keeps."""

    storage: Storage
    start: tuple[cexpr.Expr, ...]
    dims: tuple[int, ...]
    is_window: bool

    @property
    def strides(self) -> list[cexpr.Expr]:
        return [self.storage.strides[dim] for dim in self.dims]

    def moved(self, offsets: Sequence[cexpr.Expr], kept: Sequence[int] = ()) -> View:
        """The view that starts `offsets` further on, and keeps those of this one's dimensions."""
        start = list(self.start)
        for dim, offset in zip(self.dims, offsets):
            start[dim] = cexpr.add(start[dim], offset)
        dims = tuple([self.dims[k] for k in kept]) if kept else ()
        return View(self.storage, tuple(start), dims, is_window=True)

    def offset(self) -> cexpr.Expr:
        steps = map(cexpr.multiply, self.start, self.storage.strides)
        return reduce(cexpr.extend, steps, cexpr.ZERO)

    def element(self) -> cexpr.Expr:
        """The first element, for plain code."""
        storage = self.storage
        if storage.extents:
            return cexpr.subscript(storage.pointer, self.offset())
        if storage.holder is Holder.VARIABLE:
            return cexpr.Expr(storage.name)
        return cexpr.prefix("*", storage.pointer)

    def place(self, span: Span | None) -> cexpr.Expr:
        """The first element as the memory spells it: in a register memory, the register."""
        storage = self.storage
        if not storage.extents or has_plain_windows(storage.memory):
            return self.element()
        kind = BufferType(
            ElementType(str(storage.type), c_type(storage.type)),
            tuple(map(str, storage.extents)),
            storage.holder is Holder.STRUCT,
        )
        start, strides = list(map(str, self.start)), list(map(str, storage.strides))
        return cexpr.Expr(storage.memory.window(kind, storage.name, start, strides, location(span)))

    def address(self, span: Span | None) -> cexpr.Expr:
        is_whole = not self.is_window or not self.storage.extents
        if is_whole or (has_plain_windows(self.storage.memory) and self.offset() == cexpr.ZERO):
            return self.storage.pointer
        return cexpr.prefix("&", self.place(span))

    def distant_place(self, pointer_type: str, span: Span | None) -> cexpr.Expr:
        """`place` for a hint: taking its address is defined, however far out it lies."""
        offset = self.offset()
        if offset == cexpr.ZERO or not has_plain_windows(self.storage.memory):
            return self.place(span)
        size = cexpr.Expr(f"sizeof({c_type(self.storage.type)})")
        distance = cexpr.Binary("*", cexpr.wrapping(offset, "uintptr_t"), size)
        address = cexpr.Binary("+", cexpr.cast("uintptr_t", self.storage.pointer), distance)
        return cexpr.Expr(f"(*{cexpr.cast(pointer_type, address)})")
