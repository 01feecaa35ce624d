"""Arrays in a GPU's memory, described by NumPy arrays that must never be read."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from schedc.errors import SchedcTypeError, SchedcValueError
from schedc.ir.scalars import PRECISIONS
from schedc.runtime.arrays import Array, dtype_of
from schedc.runtime.config_state import require_no_mask
from schedc.runtime.foreign import require_no_gradients

_LEGACY_DEFAULT_STREAM = 1  # the array interface's name for stream 0


class DeviceArray(NamedTuple):
    outline: Array  # its address, shape, strides and type, for the usual checks
    stream: int | None  # None: it has no work pending, so any stream will do


def device_array(value: Any, what: str) -> DeviceArray | None:
    """None if the value is not in a GPU's memory."""
    require_no_mask(value, what)
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        return _from_torch(value, torch, what) if value.is_cuda else None
    interface = getattr(value, "__cuda_array_interface__", None)
    if interface is None:
        return None
    if interface.get("mask") is not None:
        raise SchedcValueError(f"{what} is a masked array", hint="pass its data")
    own = getattr(value, "dtype", None)  # which, unlike the interface, can say bf16 or fp8
    dtype = own if isinstance(own, np.dtype) else np.dtype(interface["typestr"])
    outline = _outline(interface["data"], interface["shape"], interface.get("strides"), dtype)
    stream = interface.get("stream")
    return DeviceArray(outline, 0 if stream == _LEGACY_DEFAULT_STREAM else stream)


def _from_torch(tensor: Any, torch: Any, what: str) -> DeviceArray:
    require_no_gradients(tensor, torch, what)
    dtype = _dtypes_by_torch_name().get(str(tensor.dtype))
    if dtype is None:
        raise SchedcTypeError(f"{what} holds {tensor.dtype}, a type that schedc lacks")
    if tensor.layout is not torch.strided or tensor.is_neg():
        raise SchedcValueError(
            f"{what} is a tensor whose memory cannot be used in place", hint="pass a dense tensor"
        )
    strides = [stride * dtype.itemsize for stride in tensor.stride()]
    outline = _outline((tensor.data_ptr(), False), tensor.shape, strides, dtype)
    return DeviceArray(outline, torch.cuda.current_stream(tensor.device).cuda_stream)


@cache
def _dtypes_by_torch_name() -> dict[str, np.dtype[Any]]:
    return {f"torch.{dtype_of(kind).name}": dtype_of(kind) for kind in PRECISIONS}


class _Described:
    def __init__(self, interface: dict[str, object]) -> None:
        self.__array_interface__ = interface


def _outline(
    data: tuple[int, bool],
    shape: Sequence[int],
    strides: Sequence[int] | None,
    dtype: np.dtype[Any],
) -> Array:
    if 0 in shape:
        return np.empty(shape, dtype)  # its address may be null, and is never used
    interface = {
        "version": 3,
        "data": tuple(data),
        "typestr": f"|V{dtype.itemsize}",
        "shape": tuple(shape),
        "strides": tuple(strides) if strides else None,
    }
    return np.asarray(_Described(interface)).view(dtype)
