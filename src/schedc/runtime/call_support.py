"""The library of fast_call.c and fast_function.c, and what it needs from Python."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from schedc.errors import ToolchainError
from schedc.forking import lock_for
from schedc.runtime import arrays, building, foreign
from schedc.runtime.program import shipped_source
from schedc.runtime.tools import Compiler

SHARED = ("-shared", "-fPIC")

# These follow the declarations in fast_call.c.
_DENSE, _ALIGNED, _WRITABLE = 0x1, 0x100, 0x400
_PYTHON_FUNCTIONS = """
    Py_IncRef Py_DecRef PyTuple_Size PyTuple_GetItem PyTuple_New PyTuple_SetItem
    PyLong_FromLongLong PyType_IsSubtype PyDict_Next PyUnicode_Compare
    PyLong_AsLongLongAndOverflow PyFloat_AsDouble PyCapsule_GetPointer PyObject_RichCompareBool
    PyObject_Call PyObject_CallFunctionObjArgs PyCFunction_NewEx PyObject_GetAttr
    PyErr_Occurred PyErr_ExceptionMatches PyErr_Clear
    PyEval_SaveThread PyEval_RestoreThread
"""
_CONSTANTS = (None, True, False, int, float, str, np.ndarray, Exception, "requires_grad")

_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_library: list[ctypes.CDLL | None] = []
_held: dict[object, tuple[object, ...]] = {}  # C has their addresses


def words(values: Sequence[int]) -> Any:
    return (ctypes.c_int64 * len(values))(*values)


def code_address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def open_library(path: Path, loader: type[ctypes.CDLL]) -> ctypes.CDLL:
    try:
        return loader(str(path))
    except OSError as error:
        raise ToolchainError(
            f"the built library cannot be loaded: {error}",
            hint="C that calls another library needs it in `InProcess(link_flags=...)`"
            if "symbol" in str(error)
            else "`cc=` must build for this host, and SCHEDC_CACHE_DIR must allow execution",
        ) from None


def build(compiler: Compiler) -> Path:
    flags = ["-O2", *SHARED, f"-DOBJECT_SIZE={object.__basicsize__}"]
    source = {"fast_call.c": shipped_source("fast_call.c") + shipped_source("fast_function.c")}
    return building.build(compiler, flags, source, ".so", "schedc's call support")


def loaded(find: Callable[[], Path]) -> ctypes.CDLL | None:
    """The library, loaded once. None where objects are not laid out as it assumes."""
    if not _library:
        path = find()
        with lock_for("call support"):
            if not _library:
                _library.append(_started(open_library(path, ctypes.PyDLL)))
    return _library[0]


def built_in(maker: Any, description: Any, *pointed_to: object) -> Callable[..., Any]:
    """The function that the library makes of a description. It keeps the rest alive."""
    capsule = _new_capsule(ctypes.addressof(description), None, None)
    function: Callable[..., Any] = maker((capsule, description, *pointed_to))
    return function


def _started(library: ctypes.CDLL) -> ctypes.CDLL | None:
    if ctypes.sizeof(ctypes.c_void_p) != 8 or not _reads_arrays_rightly(library):
        return None
    functions = [code_address(ctypes.pythonapi[name]) for name in _PYTHON_FUNCTIONS.split()]
    library.schedc_start(words([*functions, *map(id, (*_CONSTANTS, *_CALLBACKS))]))
    for maker in library.schedc_kernel, library.schedc_function:
        maker.argtypes, maker.restype = [ctypes.py_object], ctypes.py_object
    return library


def _adapt(value: object) -> arrays.Array | None:
    """What C asks about any value that is not a NumPy array. It learns to read tensors itself."""
    if isinstance(value, np.generic):
        scalar = np.asarray(value)
        scalar.flags.writeable = False
        return scalar
    if foreign.is_tensor(value) and (library := _library[0]) is not None:
        torch = sys.modules["torch"]
        functions = torch._C.is_grad_enabled, torch.Tensor.is_neg, torch.empty_like
        known = torch.Tensor, torch.nn.Parameter, *functions, foreign.recorders(torch)
        objects = map(id, _held.setdefault(torch, known))
        library.schedc_learn_tensors(words([*objects, foreign.tensor_describer(torch.Tensor)]))
    return foreign.as_array(value)


def _dense_copy(value: object) -> arrays.Array:
    return np.array(value if type(value) is np.ndarray else foreign.as_array(value), order="C")


_CALLBACKS = (_adapt, foreign.note_write, _dense_copy, np.empty, foreign.tensor_maker)


def _reads_arrays_rightly(library: ctypes.CDLL) -> bool:
    dense = np.zeros((3, 5), np.float32)
    samples = {
        _DENSE | _ALIGNED | _WRITABLE: dense,
        _ALIGNED | _WRITABLE: dense[::-1, ::2],
        _ALIGNED: np.broadcast_to(dense[0], (2, 5)),
    }
    for flags, sample in samples.items():
        expected = [id(np.ndarray), arrays.address(sample), 2, id(sample.dtype), flags]
        expected += *sample.shape, *sample.strides
        seen = words([0] * len(expected))
        library.schedc_probe(ctypes.py_object(sample), words(expected), seen)
        if list(seen) != expected:
            return False
    return True
