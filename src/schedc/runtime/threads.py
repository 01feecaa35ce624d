"""How many threads run a `par` loop.

OpenMP keeps its own count for each calling thread, and shares it with PyTorch. So schedc keeps one
for the process, which each kernel puts in force for the length of its call.
"""

from __future__ import annotations

import contextlib
import ctypes
import operator
import os

from schedc.errors import SchedcTypeError, SchedcValueError, entry_point

_MOST = max(1024, os.cpu_count() or 1)  # OpenMP ends the process if it cannot start them

chosen = ctypes.c_int64(0)
"""What kernels read. While it is 0, they leave the choice to OpenMP."""


@entry_point
def set_num_threads(n: int) -> None:
    """Set the number of threads for every `par` loop, whichever Python thread calls it."""
    chosen.value = checked_count(n, "the number of threads")


@entry_point
def get_num_threads() -> int:
    """The number of threads that run a `par` loop. Until it is set, that is OpenMP's choice."""
    if chosen.value:
        return chosen.value
    for name in "libgomp.so.1", "libomp.so.5", "libomp.dylib":
        with contextlib.suppress(OSError):
            return int(ctypes.CDLL(name, os.RTLD_NOLOAD).omp_get_max_threads())
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and int(outermost):
        return int(outermost)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def checked_count(n: int, what: str) -> int:
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise SchedcTypeError(f"{what} must be an integer, not {n!r}")
    if not 1 <= operator.index(n) <= _MOST:
        raise SchedcValueError(f"{what} must be from 1 to {_MOST}, not {n}")
    return operator.index(n)


def environment() -> dict[str, str] | None:
    """For a child process that runs kernels; None if this one's will do."""
    return {**os.environ, "OMP_NUM_THREADS": str(chosen.value)} if chosen.value else None
