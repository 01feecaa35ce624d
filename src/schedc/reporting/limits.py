"""What the machine can do at best: calls that a kernel's time is measured against."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from schedc.handles.decorators import proc_from_source
from schedc.handles.procedure import Procedure
from schedc.ir.scalars import Scalar
from schedc.platforms import native
from schedc.rewrites.catalog import parallelize_loop
from schedc.runtime.arrays import dtype_of
from schedc.stdlib.vectorize import vectorize

_STEPS = 50_000
_PAGE = 1024  # in words

_MULTIPLY_ADDS = """
def multiply_adds(steps: size, threads: size, state: T[threads, CHAINS, LANES]):
    for thread in range(threads):
        sums: T[CHAINS, LANES] @ REGISTERS
        factor: T[LANES] @ REGISTERS
        for lane in range(LANES):
            factor[lane] = state[thread, 0, lane]
        for chain in range(CHAINS):
            for lane in range(LANES):
                sums[chain, lane] = state[thread, chain, lane]
        for step in range(steps):
            for chain in range(CHAINS):
                for lane in range(LANES):
                    sums[chain, lane] += factor[lane] * factor[lane]
        for chain in range(CHAINS):
            for lane in range(LANES):
                state[thread, chain, lane] = sums[chain, lane]
"""
_COPY_WORDS = """
def copy_words(threads: size, n: size, source: f32[threads, n], target: f32[threads, n]):
    for thread in range(threads):
        for i in range(n):
            target[thread, i] = source[thread, i]
"""


class Ideal(NamedTuple):
    """A call, and the flops or the bytes that it gets through."""

    call: Callable[[], object]
    work: int


def _shared_out(p: Procedure, is_threaded: bool) -> Callable[..., None]:
    threaded: Procedure = parallelize_loop(p, p.find_loop("thread")) if is_threaded else p
    return threaded.compile().function


@cache
def _multiply_adds(kind: Scalar, is_threaded: bool) -> tuple[Callable[..., None], int, int]:
    cpu = native()
    registers = cpu.registers(str(kind))
    chains = min(24, cpu.register_count - 4)  # more than the units times their latency
    names = {"T": str(kind), "CHAINS": chains, "LANES": registers.lanes}
    p = proc_from_source(_MULTIPLY_ADDS, {**names, "REGISTERS": registers.memory})
    for loop in p.find_loop("lane", many=True):
        p = vectorize(p, loop, cpu)
    return _shared_out(p, is_threaded), chains, registers.lanes


def multiply_adds(kind: Scalar, threads: int) -> list[Ideal]:
    """Nothing but fused multiply-adds on registers. There is none for a CPU with no vectors."""
    cpu = native()
    if not cpu.register_arrays or str(kind) not in [each.type for each in cpu.library.registers]:
        return []
    kernel, *shape = _multiply_adds(kind, threads > 1)
    state = np.zeros((threads, *shape), dtype_of(kind))
    return [Ideal(partial(kernel, _STEPS, threads, state), 2 * _STEPS * state.size)]


@cache
def _copy_words(is_threaded: bool) -> Callable[..., None]:
    p = proc_from_source(_COPY_WORDS, {})
    return _shared_out(vectorize(p, "i", native(), interleave=4), is_threaded)


def copies(count: int, threads: int) -> list[Ideal]:
    """Calls that read and write about `count` bytes in all.

    So they meet the same level of cache as the kernel does. Which is faster depends on the level.
    """
    share = max(1, count // (8 * threads))
    words = share * threads
    # Both arrays start on a cache line, half a page apart so that loads do not wait on stores.
    pool = np.ones(2 * words + 3 * _PAGE, np.float32)
    first = -pool.ctypes.data // 4 % _PAGE
    second = first + (words // _PAGE + 1) * _PAGE + _PAGE // 2
    source, target = pool[first:][:words], pool[second:][:words]
    memmove = partial(target.data.__setitem__, slice(None), source.data)
    parts = source.reshape(threads, share), target.reshape(threads, share)
    loop = partial(_copy_words(threads > 1), threads, share, *parts)
    return [Ideal(memmove, 8 * words), Ideal(loop, 8 * words)]
