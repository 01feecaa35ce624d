"""The interpreter's memory: flat cells, and the strided views that buffers and windows are."""

from __future__ import annotations

import math
from typing import Any

from schedc.ir.config import ConfigField
from schedc.ir.node import Number
from schedc.ir.nodes import Alloc
from schedc.ir.numbers import decode, encode
from schedc.ir.scalars import Scalar
from schedc.runtime.arrays import Array, bits_of, dense_strides, flat_memory
from schedc.runtime.config_state import field_text

View = tuple[Any, ...]
"""`(cells, offset, lo, hi, stride, lo, hi, stride, ...)`, flat so that it unpacks in one step.

Index `i` of a dimension exists if `lo <= i < hi`. That is less than the whole extent where a
window overhangs its buffer.
"""


class Unset:
    """The content of a cell that nothing has written, and all that is computed from it."""

    __slots__ = ("origin", "name")

    def __init__(self, name: str, origin: Alloc | None = None) -> None:
        self.name = name
        self.origin = origin

    def _refuse(self, *_: object) -> Any:
        raise TypeError("an unset value has no number")

    __bool__ = __eq__ = __ne__ = _refuse
    __hash__ = object.__hash__


class ConfigCells(dict[ConfigField, Any]):
    def __missing__(self, key: ConfigField) -> Unset:
        return Unset(field_text(key))


class NoCells:
    """What lies under a window at a point outside its buffer."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def __getitem__(self, offset: int) -> Any:
        raise IndexError(self.reason)

    def __setitem__(self, offset: int, value: Any) -> None:
        raise IndexError(self.reason)


class _EncodedCells:
    """An array of a type that `memoryview` cannot read."""

    def __init__(self, array: Array, kind: Scalar) -> None:
        self.bits = bits_of(array).data
        self.kind = kind

    def __getitem__(self, offset: int) -> Number:
        return decode(self.bits[offset], self.kind)

    def __setitem__(self, offset: int, value: Number) -> None:
        if type(value) not in (int, float):
            raise TypeError("only a number can be stored")
        self.bits[offset] = encode(value, self.kind)


def _view(cells: Any, offset: int, shape: Any, strides: list[int]) -> View:
    view = [cells, offset]
    for extent, stride in zip(shape, strides):
        view += 0, extent, stride
    return tuple(view)


def array_view(array: Array, kind: Scalar, strides: list[int], keeps_nans: bool) -> View:
    """`keeps_nans` costs time: `memoryview` reads f32 quickly, but quiets a signalling NaN."""
    memory, offset = flat_memory(array)
    is_native = kind.is_integer or kind is Scalar.F64 or (kind is Scalar.F32 and not keeps_nans)
    cells = memory.data if is_native else _EncodedCells(memory, kind)
    return _view(cells, offset, array.shape, strides)


def fresh_view(shape: list[int], unset: Unset) -> View:
    return _view([unset] * math.prod(shape), 0, shape, dense_strides(shape))


def dimensions(view: View) -> list[tuple[int, int, int]]:
    return list(zip(view[2::3], view[3::3], view[4::3]))


def window(view: View, name: str, entries: list[int | tuple[int, int]]) -> View:
    """The view at these points and intervals. It may overhang: only a later access fails."""
    cells, offset = view[0], view[1]
    kept: list[int] = []
    at = 2
    for entry in entries:
        lo, hi, stride = view[at : at + 3]
        if isinstance(entry, tuple):
            start, stop = entry
            kept += max(lo - start, 0), min(hi, stop) - start, stride
        else:
            start = entry
            if not lo <= start < hi:
                cells = NoCells(
                    f"it is a window of `{name}` at index {start} of dimension {at // 3}, "
                    f"where {range_text(lo, hi)}"
                )
        offset += start * stride
        at += 3
    return (cells, offset, *kept, *view[at:])


def range_text(lo: int, hi: int) -> str:
    return f"only {lo} to {hi - 1} exist" if lo < hi else "no index exists"
