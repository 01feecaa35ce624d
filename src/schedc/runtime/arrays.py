"""NumPy arrays as buffers: their element types, and the memory that they cover."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from schedc.ir.node import Number
from schedc.ir.numbers import encode
from schedc.ir.scalars import PRECISIONS, Scalar

Array = NDArray[Any]

_OVERLAP_EFFORT = 1_000_000
_PAGE = 4096


def dtype_name(kind: Scalar) -> str:
    family = "int" if kind.is_signed else "uint" if kind.is_integer else "float"
    return kind.ml_dtype or f"{family}{kind.bits}"


PRECISIONS_BY_DTYPE = {dtype_name(kind): kind for kind in PRECISIONS}


@cache
def dtype_of(kind: Scalar) -> np.dtype[Any]:
    if kind.ml_dtype:
        import ml_dtypes

        exotic: np.dtype[Any] = np.dtype(getattr(ml_dtypes, kind.ml_dtype))
        return exotic
    return np.dtype(dtype_name(kind))


def bits_of(array: Array) -> Array:
    """The same memory as unsigned integers, which copy and compare bit for bit."""
    return array.view(f"u{array.itemsize}")


def scalar_array(value: Number, kind: Scalar) -> Array:
    return np.array(encode(value, kind), f"u{kind.bits // 8}").view(dtype_of(kind))


def address(array: Array) -> int:
    return array.ctypes.data


def element_strides(array: Array) -> list[int]:
    return [stride // array.itemsize for stride in array.strides]


def dense_strides(shape: tuple[int, ...] | list[int]) -> list[int]:
    strides = [1] * len(shape)
    for dim in range(len(shape) - 1, 0, -1):
        strides[dim - 1] = strides[dim] * shape[dim]
    return strides


def reach(shape: tuple[int, ...], strides: list[int]) -> tuple[int, int]:
    """How many elements lie before a view's first one, and how many it spans in all."""
    if 0 in shape:
        return 0, 0
    steps = [(extent - 1) * stride for extent, stride in zip(shape, strides)]
    return -sum(step for step in steps if step < 0), sum(map(abs, steps)) + 1


def flat_memory(array: Array) -> tuple[Array, int]:
    """All that the array spans, gaps included, and the place there of its first element."""
    if array.flags.c_contiguous:
        return array.reshape(-1), 0
    before, span = reach(array.shape, element_strides(array))
    ascending = array[tuple(slice(None, None, -1 if s < 0 else 1) for s in array.strides)]
    return as_strided(bits_of(ascending), (span,), (array.itemsize,)).view(array.dtype), before


def placement(array: Array) -> tuple[Any, ...]:
    """The arguments from which `placed` makes a copy, with its strides and its place in a page."""
    memory, first = flat_memory(array)
    return memory.tobytes(), array.dtype, address(memory) % _PAGE, first, array.shape, array.strides


def placed(
    data: bytes,
    dtype: np.dtype[Any],
    page_offset: int,
    first: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
) -> Array:
    room = np.empty(len(data) + _PAGE, np.uint8)
    memory = room[(page_offset - address(room)) % _PAGE :][: len(data)]
    memory[:] = np.frombuffer(data, np.uint8)
    return as_strided(bits_of(memory.view(dtype))[first:], shape, strides).view(dtype)


def may_overlap(a: Array, b: Array) -> bool:
    """Whether two arrays share an element, or are too tangled to prove that they do not."""
    try:
        return np.shares_memory(a, b, _OVERLAP_EFFORT)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def may_overlap_itself(array: Array) -> bool:
    """Whether two of its indices name one element."""
    # Two such indices first differ in some dimension, and only their distance there matters.
    while array.ndim and not array.flags.c_contiguous:
        if len(array) > 1 and may_overlap(array[:1], array[1:]):
            return True
        array = array[0, ...]
    return False
