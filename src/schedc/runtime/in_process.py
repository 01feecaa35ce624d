"""Running a kernel in this process, behind the built-in function of fast_call.c."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from schedc.errors import SchedcMemoryError
from schedc.forking import lock_for
from schedc.ir.nodes import Param
from schedc.ir.scalars import Scalar
from schedc.runtime import arrays, call_support, threads
from schedc.runtime.call_support import SHARED, code_address, open_library, words
from schedc.runtime.check_source import check_source
from schedc.runtime.conditions import Arguments
from schedc.runtime.program import Function, Program
from schedc.runtime.signature import Signature
from schedc.runtime.words import WordLayout
from schedc.runtime.workload import brief_up_to

# These follow the declarations in fast_call.c.
_MAX_PARAMS, _MAX_WORDS = 64, 512
_INDEX, _BOOL = -2, -1

# The emitted C calls this macro on the caller's thread, and returns, when an allocation has failed.
_OUT_OF_MEMORY = "SCHEDC_OUT_OF_MEMORY"
_FAILURE_FLAG = f"""\
static __thread int schedc_failed;
#define {_OUT_OF_MEMORY}(name) (schedc_failed = 1)
"""
_RUN = f"""
static const int64_t *schedc_threads;
schedc_export void schedc_follow(const int64_t *schedc_count) {{ schedc_threads = schedc_count; }}
#ifdef _OPENMP
schedc_export int omp_get_max_threads(void);
schedc_export void omp_set_num_threads(int);
#endif
schedc_export int schedc_run(int64_t *schedc_words) {{
#ifdef _OPENMP
  int schedc_before = omp_get_max_threads(), schedc_team = (int)*schedc_threads;
  if (!schedc_team) schedc_team = schedc_before;
  omp_set_num_threads(schedc_team < SCHEDC_MOST_THREADS ? schedc_team : SCHEDC_MOST_THREADS);
  schedc_entry(schedc_words);
  omp_set_num_threads(schedc_before);
#else
  schedc_entry(schedc_words);
#endif
#ifdef {_OUT_OF_MEMORY}
  if (schedc_failed) return schedc_failed = 0, 1;
#endif
  return 0;
}}
"""


class Binary(NamedTuple):
    """A built kernel. With its signature, this is all that loading it takes."""

    library: Path
    config_words: int
    brief_up_to: int
    is_reentrant: bool


def load(program: Program, link_flags: Sequence[str]) -> Function:
    binary = build_binary(program, link_flags)
    loaded = Loaded(program.layout, binary, lambda: call_support.build(program.compiler))
    if binary.is_reentrant:
        return loaded.function

    def one_at_a_time(*args: Any, **kwargs: Any) -> None:
        with loaded.lock():
            loaded.function(*args, **kwargs)

    return one_at_a_time


def build_binary(program: Program, link_flags: Sequence[str], most_threads: int = 0) -> Binary:
    source = _FAILURE_FLAG * (_OUT_OF_MEMORY in program.source) + program.source
    source += f"#define SCHEDC_MOST_THREADS {most_threads or 'INT32_MAX'}{_RUN}"
    source += check_source(program.signature, program.layout) if _fits(program.layout) else ""
    path = program.build({"kernel": source}, [*SHARED, "-fvisibility=hidden", *link_flags], ".so")
    config_words = program.layout.config_words
    return Binary(path, config_words, brief_up_to(program.proc), program.unit.is_reentrant)


def _fits(layout: WordLayout) -> bool:
    return len(layout.proc.params) <= _MAX_PARAMS and layout.count <= _MAX_WORDS


class Loaded:
    """A kernel in this process. `support` finds the call support, should none be loaded yet.

    function: its checked call.
    description: the `kernel` of fast_call.c, or None where every call is checked in Python.
    """

    def __init__(self, layout: WordLayout, binary: Binary, support: Callable[[], Path]) -> None:
        self.signature, self.layout, self.binary = Signature.of(layout.proc), layout, binary
        self._library = open_library(binary.library, ctypes.CDLL)
        self._library.schedc_follow(ctypes.byref(threads.chosen))
        self.support = call_support.loaded(support) if _fits(layout) else None
        self.function: Function = self._slow_call
        self.description: Any = None
        if self.support is not None:
            self.description = self._describe()
            self.function = call_support.built_in(
                self.support.schedc_kernel, self.description, self
            )

    def lock(self) -> Any:
        """What a kernel that is not reentrant runs under. Those with the same C share a library."""
        return lock_for(str(self.binary.library))

    def run(self, call: Arguments) -> None:
        """Run it on arguments that its signature has checked."""
        addresses = {name: arrays.address(array) for name, array in call.arrays.items()}
        packed = words(self.layout.pack(call, addresses))
        if self._library.schedc_run(packed):
            self._out_of_memory()
        self.layout.unpack_configs(packed, call)

    def _slow_call(self, /, *args: Any, **kwargs: Any) -> None:
        self.run(self.signature.bind(args, kwargs))

    def _out_of_memory(self) -> NoReturn:
        raise SchedcMemoryError(
            f"`{self.signature.name}` could not allocate a buffer, so its outputs are incomplete",
            hint="use smaller sizes, or a schedule that works on tiles",
        )

    def _describe(self) -> Any:
        signature, library = self.signature, self._library
        names = [sys.intern(p.name.text) for p in signature.params]
        rows: list[int] = []
        for p, name in zip(signature.params, names):
            dtype = arrays.dtype_of(p.type.concrete) if p.type.is_data else None
            rows += id(name), id(dtype), _kind(p), p.type.bits // 8, len(p.shape), p.is_window
            rows += p.name in signature.written, self.layout.first_word[p.name]
        params, handlers = words(rows), (self._slow_call, self._out_of_memory)
        self._described = params, names, handlers  # C holds their addresses
        functions = [code_address(library.schedc_check), code_address(library.schedc_run)]
        counts = [self.binary.brief_up_to, self.layout.config_words, len(names)]
        return words([*functions, *map(id, handlers), *counts, ctypes.addressof(params)])


def _kind(p: Param) -> int:
    kind = p.type.concrete
    if kind.is_control:
        return _BOOL if kind is Scalar.BOOL else _INDEX
    return kind.dlpack_code
