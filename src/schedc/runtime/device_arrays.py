"""Arrays in a GPU's memory, described by NumPy arrays that must never be read."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np

from schedc.errors import SchedcTypeError, SchedcValueError
from schedc.runtime.arrays import Array, dtype_of
from schedc.runtime.config_state import require_no_mask
from schedc.runtime.foreign import array_at, is_tensor, precision_of, require_no_gradients

_LEGACY_DEFAULT_STREAM = 1  # the array interface's name for stream 0


class DeviceArray(NamedTuple):
    outline: Array  # its address, shape, strides and type, for the usual checks
    stream: int | None  # None: it has no work pending, so any stream will do


def device_array(value: Any, what: str) -> DeviceArray | None:
    """None if the value is not in a GPU's memory."""
    require_no_mask(value, what)
    if is_tensor(value):
        return _from_torch(value, sys.modules["torch"], what) if value.is_cuda else None
    interface = getattr(value, "__cuda_array_interface__", None)
    if interface is None:
        return None
    if interface.get("mask") is not None:
        raise SchedcValueError(f"{what} is a masked array", hint="pass its data")
    own = getattr(value, "dtype", None)  # which, unlike the interface, can say bf16 or fp8
    dtype = own if isinstance(own, np.dtype) else np.dtype(interface["typestr"])
    outline = array_at(interface["data"], interface["shape"], interface.get("strides"), dtype)
    stream = interface.get("stream")
    return DeviceArray(outline, 0 if stream == _LEGACY_DEFAULT_STREAM else stream)


def _from_torch(tensor: Any, torch: Any, what: str) -> DeviceArray:
    require_no_gradients(tensor, torch, what)
    if (kind := precision_of(tensor.dtype)) is None:
        raise SchedcTypeError(f"{what} holds {tensor.dtype}, a type that schedc lacks")
    if tensor.layout is not torch.strided or tensor.is_neg():
        raise SchedcValueError(
            f"{what} is a tensor whose memory cannot be used in place", hint="pass a dense tensor"
        )
    dtype = dtype_of(kind)
    strides = [stride * dtype.itemsize for stride in tensor.stride()]
    outline = array_at((tensor.data_ptr(), False), tensor.shape, strides, dtype)
    return DeviceArray(outline, torch.cuda.current_stream(tensor.device).cuda_stream)
