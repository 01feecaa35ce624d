"""Arrays that lie against inaccessible memory, so that a stray access stops the process."""

import ctypes
import mmap

import numpy as np

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mprotect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
_NO_ACCESS = 0


def guarded(values, side="end"):
    """A dense copy of `values` whose "end" or "start" touches a page that cannot be accessed."""
    values = np.asarray(values)
    page = mmap.PAGESIZE
    usable = -(-values.nbytes // page) * page
    block = np.frombuffer(mmap.mmap(-1, usable + 2 * page), np.uint8)
    for offset in 0, page + usable:
        if _libc.mprotect(block.ctypes.data + offset, page, _NO_ACCESS):
            raise OSError(ctypes.get_errno(), "mprotect failed")
    start = {"start": page, "end": page + usable - values.nbytes}[side]
    array = block[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    array[...] = values
    return array
