"""Keeping schedc usable in a forked child, which has only the thread that forked."""

from __future__ import annotations

import contextlib
import functools
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

_T = TypeVar("_T")
_OMP_PAUSE_SOFT = 1

_locks: defaultdict[Hashable, threading.RLock] = defaultdict(threading.RLock)
lock_for = _locks.__getitem__
"""The lock of this name. A child gets a new one, since the thread that held the old may be gone."""


class cached_property(functools.cached_property[_T]):
    """The standard one as it is from Python 3.12 on, with no lock for a child to inherit."""

    def __init__(self, function: Callable[[Any], _T]) -> None:
        super().__init__(function)
        self.lock = contextlib.nullcontext()


def _dismiss_openmp_threads() -> None:
    """GNU OpenMP would wait in the child for this thread's team. It starts a new one on demand."""
    import ctypes

    for name in ("libgomp.so.1", None):  # a library such as PyTorch may have brought its own
        with contextlib.suppress(OSError, AttributeError):
            library = ctypes.CDLL(name, os.RTLD_NOLOAD)
            if not hasattr(library, "__kmpc_fork_call"):  # LLVM's and Intel's see to themselves
                library.omp_pause_resource_all(_OMP_PAUSE_SOFT)


os.register_at_fork(before=_dismiss_openmp_threads, after_in_child=_locks.clear)
