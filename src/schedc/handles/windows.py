"""Parts of buffers as values: `Window`, and the `Range` of one of its dimensions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from schedc.errors import SchedcTypeError, SchedcValueError, entry_point
from schedc.handles.indices import Condition, Expression, Index, IndexLike, index_node
from schedc.ir import nodes
from schedc.ir.build import interval, op
from schedc.ir.nodes import (
    Aligned,
    Alloc,
    Assign,
    Expr,
    Interval,
    Param,
    Read,
    Reduce,
    Stride,
    WindowStmt,
)
from schedc.ir.scalars import Scalar


class Range(NamedTuple):
    """From `lo` up to, but not including, `hi`."""

    lo: Index
    hi: Index

    @property
    def length(self) -> Index:
        return self.hi - self.lo

    def __str__(self) -> str:
        return f"{self.lo}:{self.hi}"


Dimension = IndexLike | tuple[IndexLike, IndexLike]


@entry_point
class Window(Expression):
    """A part of a buffer, such as `A[i, 0:4]`, or one element of it.

    `buffer` is a `Window`, or a cursor that declares, reads or writes the buffer. Each of `dims` is
    a point or a pair `(lo, hi)`. With none given, it is the part that `buffer` itself stands for.
    """

    _node: Read | nodes.Window

    def __init__(self, buffer: object, dims: Iterable[Dimension] | None = None) -> None:
        e = part_named_by(buffer)
        if dims is not None:
            if not isinstance(dims, Iterable):
                raise SchedcTypeError(f"`dims` must list points and pairs, not {dims!r}")
            idx = tuple(map(_dimension, dims))
            if (e.idx or not isinstance(_node_of(buffer), Expr)) and len(idx) != len(e.idx):
                raise SchedcValueError(f"`{e.name}` has {len(e.idx)} dimensions, not {len(idx)}")
            e = (nodes.Window if Interval in map(type, idx) else Read)(e.name, idx, e.type)
        # An element that supplies an index is data here. Its type is settled when it is used.
        self._node = replace(e, type=Scalar.R) if e.type.is_control else e

    def name(self) -> str:
        return self._node.name.text

    def dims(self) -> list[Index | Range]:
        """For each dimension of the buffer, a point or a range. A bare name has none."""
        return [
            Range(Index._of(e.lo), Index._of(e.hi)) if isinstance(e, Interval) else Index._of(e)
            for e in self._node.idx
        ]

    def ranges(self) -> list[Range]:
        """`dims`, with each point as a range of one."""
        return [d if isinstance(d, Range) else Range(d, d + 1) for d in self.dims()]

    def shape(self) -> list[Index]:
        """The lengths of the dimensions that are ranges."""
        return [d.length for d in self.dims() if isinstance(d, Range)]

    def buffer_is_aligned(self, boundary: int) -> Condition:
        """That the whole buffer starts at a multiple of this many bytes."""
        if type(boundary) is not int or boundary < 1 or boundary & (boundary - 1):
            raise SchedcValueError(f"an alignment is a power of two, in bytes, not {boundary!r}")
        return Condition._of(Aligned(self._node.name, boundary, Scalar.BOOL))

    def buffer_has_unit_stride(self, dim: int) -> Condition:
        """That the buffer's elements are adjacent along one of its dimensions."""
        if type(dim) is not int or not 0 <= dim < len(self._node.idx):
            raise SchedcValueError(f"`{self}` has no dimension {dim!r}")
        return Condition._of(op("==", Stride(self._node.name, dim, Scalar.STRIDE), 1))

    def __eq__(self, other: object) -> bool:
        same_buffer = isinstance(other, Window) and self._node.name is other._node.name
        return same_buffer and self.dims() == other.dims()  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash((self._node.name, *self.dims()))


def _node_of(value: object) -> object:
    return getattr(value, "_node", None)


def _dimension(dim: Dimension) -> Expr:
    if isinstance(dim, tuple) and len(dim) == 2:
        return interval(index_node(dim[0]), index_node(dim[1]))
    return index_node(dim)


def part_named_by(value: object) -> Read | nodes.Window:
    match node := _node_of(value):
        case Read() | nodes.Window():
            return node
        case Assign() | Reduce():
            return node.target
        case Param() | Alloc() if node.type.is_data:
            extents, kind = list(node.shape), node.type
        case WindowStmt(rhs=rhs):
            extents, kind = [length._node for length in Window._of(rhs).shape()], rhs.type
        case _:
            raise SchedcTypeError(f"expected a cursor that names a buffer, not {value!r}")
    whole = tuple(interval(0, extent) for extent in extents)
    return (nodes.Window if whole else Read)(node.name, whole, kind)
