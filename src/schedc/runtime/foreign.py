"""Other libraries' arrays, seen as NumPy arrays with no copy."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from schedc.errors import SchedcTypeError, SchedcValueError
from schedc.ir.scalars import Scalar
from schedc.runtime.arrays import PRECISIONS_BY_DTYPE, Array, dtype_of
from schedc.runtime.config_state import require_no_mask

_HOST_DEVICES = (1, 3, 11)  # DLPack's CPU, and memory that CUDA or ROCm has pinned
_READ_ONLY, _COPIED = 1, 2
_TYPE_LETTERS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_TYPE_CODES = {kind.dlpack_code: kind for kind in Scalar if kind.ml_dtype}

Watchers = tuple[tuple[Callable[[], object], object], ...]
"""Questions about PyTorch's state, each with the very object that it gives while that is idle."""


def as_array(value: Any, what: str = "the argument") -> Array | None:
    """The memory of anything that exports some. None if the value is no kind of array."""
    require_no_mask(value, what)
    if is_tensor(value):
        return tensor_memory(value, what)
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    if hasattr(value, "__dlpack__"):
        return _from_dlpack(value, what)
    if isinstance(value, np.generic):
        return None
    try:
        return np.asarray(memoryview(value))
    except (TypeError, ValueError):
        return None


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def torch_dtype(dtype: np.dtype[Any]) -> Any:
    return getattr(sys.modules["torch"], dtype.name)


def precision_of(torch_type: object) -> Scalar | None:
    return PRECISIONS_BY_DTYPE.get(str(torch_type).removeprefix("torch."))


@cache
def tensor_maker(dtype: np.dtype[Any]) -> Callable[..., Any]:
    """The quickest way to a new tensor on the CPU, given a shape and strides."""
    torch = sys.modules["torch"]
    return partial(torch.empty_strided, dtype=torch_dtype(dtype), device=torch.device("cpu"))


def note_write(value: object) -> None:
    """Tell autograd of a write, so that it does not trust a value that it saved before."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        torch.autograd.graph.increment_version(value)


def recorders(torch: Any) -> Watchers:
    """The tracer and forward-mode gradients, neither of which sees into a compiled call."""
    level = partial(vars(torch.autograd.forward_ad).get, "_current_level")
    return (torch._C._is_tracing, False), (level, -1)


def require_no_tangent(value: object, what: str) -> None:
    """A result with no tangent would pass for one whose tangent is zero."""
    if not is_tensor(value):
        return
    if sys.modules["torch"].autograd.forward_ad.unpack_dual(value).tangent is not None:
        raise SchedcValueError(
            f"{what} has a forward-mode gradient, and a kernel records none",
            hint="pass `tensor.detach()`",
        )


def require_no_gradients(tensor: Any, torch: Any, what: str) -> None:
    if tensor.requires_grad and torch.is_grad_enabled():
        raise SchedcValueError(
            f"{what} requires gradients, and a kernel records none",
            hint="pass `tensor.detach()`, call under `torch.no_grad()`, "
            "or make an operator with `schedc.torch.custom_op`",
        )


def tensor_memory(tensor: Any, what: str) -> Array:
    """PyTorch's own door to NumPy, which costs a tenth of DLPack's."""
    torch = sys.modules["torch"]
    require_no_gradients(tensor, torch, what)
    try:
        twin = _torch_twin(torch, tensor.dtype)
        array: Array = tensor.view(twin[0]).numpy().view(twin[1]) if twin else tensor.numpy()
        if array.size and not tensor.data_ptr():  # NumPy was handed fresh memory in its place
            raise RuntimeError("it has none, as under `torch.func.functionalize`")
    except (TypeError, RuntimeError) as error:
        raise SchedcValueError(
            f"{what} is a tensor whose memory cannot be used in place: {error}",
            hint="pass a dense tensor on the CPU",
        ) from None
    return array


@cache
def _torch_twin(torch: Any, dtype: Any) -> tuple[Any, np.dtype[Any]] | None:
    """For a type that NumPy lacks: the integers of its width, and its twin in ml_dtypes."""
    if (kind := precision_of(dtype)) and kind.ml_dtype:
        return (torch.int16 if kind.bits == 16 else torch.uint8), dtype_of(kind)
    return None


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _ExchangeTable(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("other_entries", ctypes.c_void_p * 4),
        ("describe", ctypes.c_size_t),
    )


@cache
def tensor_describer(tensor_type: type) -> int:
    """The address of the C function that fills in a DLTensor for this type, or 0 if it has none."""
    capsule = getattr(tensor_type, "__dlpack_c_exchange_api__", None)
    try:
        table = _ExchangeTable.from_address(_capsule_pointer(capsule, b"dlpack_exchange_api"))
    except ValueError:
        return 0
    return int(table.describe) if table.major == 1 else 0


def array_at(
    data: tuple[int, bool],
    shape: Sequence[int],
    strides: Sequence[int] | None,
    dtype: np.dtype[Any],
    owner: object = None,
) -> Array:
    """`data` is an address, and whether it is read-only. The array keeps `owner` alive."""
    if 0 in shape:  # its address may be null, and is never used
        empty = np.empty(shape, dtype)
        empty.flags.writeable = not data[1]
        return empty
    interface = {
        "version": 3,
        "data": tuple(data),
        "typestr": f"|V{dtype.itemsize}",
        "shape": tuple(shape),
        "strides": tuple(strides) if strides else None,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner)).view(dtype)


def _from_dlpack(value: Any, what: str) -> Array:
    """NumPy's `from_dlpack` knows neither bf16 nor fp8."""
    try:
        try:
            capsule = value.__dlpack__(max_version=(1, 1), copy=False)
        except TypeError:  # an exporter from before DLPack 1.0
            capsule = value.__dlpack__()
        name = _capsule_name(capsule)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise SchedcValueError(f"{what} refused to share its memory: {error}") from None
    pointer = _capsule_pointer(capsule, name)
    if name == b"dltensor":
        # It cannot say whether it may be written, and JAX's immutable arrays come this way.
        tensor, flags = _Tensor.from_address(pointer), _READ_ONLY
    elif name == b"dltensor_versioned" and _VersionedTensor.from_address(pointer).major == 1:
        versioned = _VersionedTensor.from_address(pointer)
        tensor, flags = versioned.tensor, versioned.flags
    else:
        raise SchedcValueError(f"{what} gave a used capsule, or one of an unknown DLPack version")
    if tensor.device_type not in _HOST_DEVICES:
        raise SchedcValueError(
            f"{what} is not in the CPU's memory (its DLPack device type is {tensor.device_type})",
            hint="move it to the CPU, or compile for its device",
        )
    dtype = _dlpack_dtype(tensor, what)
    read_only = bool(flags & (_READ_ONLY | _COPIED))  # a write to a copy would be lost
    data, shape = (tensor.data + tensor.byte_offset, read_only), tensor.shape[: tensor.ndim]
    steps = tensor.strides[: tensor.ndim] if tensor.strides else ()
    # The capsule is left unclaimed, so it frees the memory itself.
    return array_at(data, shape, [step * dtype.itemsize for step in steps], dtype, capsule)


def _dlpack_dtype(tensor: _Tensor, what: str) -> np.dtype[Any]:
    if tensor.lanes == 1 and tensor.bits in (8, 16, 32, 64):
        if (kind := _TYPE_CODES.get(tensor.code)) and kind.bits == tensor.bits:
            return dtype_of(kind)
        if letter := _TYPE_LETTERS.get(tensor.code):
            return np.dtype(f"{letter}{tensor.bits // 8}")
    raise SchedcTypeError(
        f"{what} has an element type that schedc lacks "
        f"(DLPack type code {tensor.code}, {tensor.bits} bits, {tensor.lanes} lanes)"
    )
