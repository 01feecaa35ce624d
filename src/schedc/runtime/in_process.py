"""Running a kernel in this process, behind the built-in function of fast_call.c."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from schedc.errors import SchedcMemoryError, ToolchainError
from schedc.forking import lock_for
from schedc.ir.nodes import Param
from schedc.ir.scalars import Scalar
from schedc.runtime import arrays
from schedc.runtime.building import build
from schedc.runtime.check_source import check_source
from schedc.runtime.foreign import as_array, dlpack_code, note_write, tensor_describer
from schedc.runtime.program import Function, Program, shipped_source
from schedc.runtime.tools import Compiler
from schedc.runtime.workload import brief_up_to

_SHARED = ("-shared", "-fPIC")

# These follow the declarations in fast_call.c.
_MAX_PARAMS, _MAX_WORDS = 64, 512
_INDEX, _BOOL = -2, -1
_DENSE, _ALIGNED, _WRITABLE = 0x1, 0x100, 0x400
_PYTHON_FUNCTIONS = """
    Py_IncRef Py_DecRef PyTuple_Size PyTuple_GetItem PyDict_Next PyUnicode_Compare
    PyLong_AsLongLongAndOverflow PyFloat_AsDouble PyCapsule_GetPointer PyObject_RichCompareBool
    PyObject_Call PyObject_CallFunctionObjArgs PyCFunction_NewEx PyObject_GetAttr
    PyObject_CallMethodObjArgs PyErr_Occurred PyErr_ExceptionMatches PyErr_Clear
    PyEval_SaveThread PyEval_RestoreThread
"""
_PYTHON_OBJECTS = (
    None,
    True,
    False,
    int,
    float,
    str,
    np.ndarray,
    Exception,
    "requires_grad",
    "is_neg",
)

# The emitted C calls this macro on the caller's thread, and returns, when an allocation has failed.
_OUT_OF_MEMORY = "SCHEDC_OUT_OF_MEMORY"
_FAILURE_FLAG = f"""\
static __thread int schedc_failed;
#define {_OUT_OF_MEMORY}(name) (schedc_failed = 1)
"""
_RUN = f"""
schedc_export int schedc_run(int64_t *schedc_words) {{
  schedc_entry(schedc_words);
#ifdef {_OUT_OF_MEMORY}
  if (schedc_failed) return schedc_failed = 0, 1;
#endif
  return 0;
}}
"""


def load(program: Program, link_flags: Sequence[str]) -> Function:
    signature, layout = program.signature, program.layout
    fits = len(signature.params) <= _MAX_PARAMS and layout.count <= _MAX_WORDS
    source = _FAILURE_FLAG * (_OUT_OF_MEMORY in program.source) + program.source + _RUN
    source += check_source(signature, layout) if fits else ""
    path = program.build({"kernel": source}, [*_SHARED, "-fvisibility=hidden", *link_flags], ".so")
    function = _checked_call(program, _open(path, ctypes.CDLL), fits)
    if program.unit.is_reentrant:
        return function
    storage = str(path)  # kernels with the same C share one library

    def one_at_a_time(*args: Any, **kwargs: Any) -> None:
        with lock_for(storage):
            function(*args, **kwargs)

    return one_at_a_time


def _checked_call(program: Program, library: ctypes.CDLL, fits: bool) -> Function:
    signature, layout, entry = program.signature, program.layout, library.schedc_run

    def out_of_memory() -> NoReturn:
        raise SchedcMemoryError(
            f"`{signature.name}` could not allocate a buffer, so its outputs are incomplete",
            hint="use smaller sizes, or a schedule that works on tiles",
        )

    def slow_call(*args: Any, **kwargs: Any) -> None:
        call = signature.bind(args, kwargs)
        addresses = {name: arrays.address(array) for name, array in call.arrays.items()}
        words = _words(layout.pack(call, addresses))
        if entry(words):
            out_of_memory()
        layout.unpack_configs(words, call)

    support = _support_library(program.compiler) if fits else None
    if support is None:
        return slow_call
    names = [sys.intern(p.name.text) for p in signature.params]
    rows: list[int] = []
    for p, name in zip(signature.params, names):
        dtype = arrays.dtype_of(p.type.concrete) if p.type.is_data else None
        rows += id(name), id(dtype), _kind(p), p.type.bits // 8, len(p.shape), p.is_window
        rows += p.name in signature.written, layout.first_word[p.name]
    params = _words(rows)
    functions = [_code_address(library.schedc_check), _code_address(entry)]
    handlers = slow_call, out_of_memory
    counts = [brief_up_to(program.proc), len(layout.config_fields), len(names)]
    kernel = _words([*functions, *map(id, handlers), *counts, ctypes.addressof(params)])
    capsule = _new_capsule(ctypes.addressof(kernel), None, None)
    function: Function = support.schedc_function((capsule, kernel, params, names, handlers))
    return function


_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def _words(values: Sequence[int]) -> Any:
    return (ctypes.c_int64 * len(values))(*values)


def _code_address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _kind(p: Param) -> int:
    kind = p.type.concrete
    if kind.is_control:
        return _BOOL if kind is Scalar.BOOL else _INDEX
    return dlpack_code(kind)


def _open(path: Path, loader: type[ctypes.CDLL]) -> ctypes.CDLL:
    try:
        return loader(str(path))
    except OSError as error:
        raise ToolchainError(
            f"the built library cannot be loaded: {error}",
            hint="C that calls another library needs it in `InProcess(link_flags=...)`"
            if "symbol" in str(error)
            else "`cc=` must build for this host, and SCHEDC_CACHE_DIR must allow execution",
        ) from None


_support: list[ctypes.CDLL | None] = []


def _support_library(compiler: Compiler) -> ctypes.CDLL | None:
    """fast_call.c, loaded once. None where objects are not laid out as it assumes."""
    if not _support:
        flags = ["-O2", *_SHARED, f"-DOBJECT_SIZE={object.__basicsize__}"]
        source = {"fast_call.c": shipped_source("fast_call.c")}
        path = build(compiler, flags, source, ".so", "schedc's call support")
        with lock_for("call support"):
            if not _support:
                _support.append(_started(_open(path, ctypes.PyDLL)))
    return _support[0]


def _started(library: ctypes.CDLL) -> ctypes.CDLL | None:
    if ctypes.sizeof(ctypes.c_void_p) != 8 or not _reads_arrays_rightly(library):
        return None
    functions = [_code_address(ctypes.pythonapi[name]) for name in _PYTHON_FUNCTIONS.split()]
    library.schedc_start(_words([*functions, *map(id, (*_PYTHON_OBJECTS, _adapt, note_write))]))
    library.schedc_function.argtypes = [ctypes.py_object]
    library.schedc_function.restype = ctypes.py_object
    return library


def _adapt(value: object) -> arrays.Array | None:
    """What C asks about any value that is not a NumPy array. It learns to read tensors itself."""
    kind: type = type(value)
    library = _support[0]
    is_tensor = kind is getattr(sys.modules.get("torch"), "Tensor", None)
    if is_tensor and library is not None and (describe := tensor_describer(kind)):
        library.schedc_learn_tensors(ctypes.py_object(kind), ctypes.c_void_p(describe))
    return as_array(value)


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
        seen = _words([0] * len(expected))
        library.schedc_probe(ctypes.py_object(sample), _words(expected), seen)
        if list(seen) != expected:
            return False
    return True
