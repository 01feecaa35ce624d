"""What the machine can do at best: calls that a kernel's time is measured against."""

from __future__ import annotations

from functools import cache, partial

import numpy as np

from schedc import proc
from schedc.platforms import native
from schedc.stdlib.scheduling import parallelize_loop, vectorize

CHAINS = 12  # independent sums: more than any CPU's FMA units times their latency
LANES = native().vector_width()
REGISTERS = native().memory
PAGE = 1024  # in words


@proc
def multiply_adds(steps: size, threads: size, state: f32[threads, CHAINS, LANES]):
    for thread in seq(0, threads):
        sums: f32[CHAINS, LANES] @ REGISTERS
        factor: f32[LANES] @ REGISTERS
        for lane in seq(0, LANES):
            factor[lane] = state[thread, 0, lane]
        for chain in seq(0, CHAINS):
            for lane in seq(0, LANES):
                sums[chain, lane] = state[thread, chain, lane]
        for _step in seq(0, steps):
            for chain in seq(0, CHAINS):
                for lane in seq(0, LANES):
                    sums[chain, lane] += factor[lane] * factor[lane]
        for chain in seq(0, CHAINS):
            for lane in seq(0, LANES):
                state[thread, chain, lane] = sums[chain, lane]


@cache
def _multiply_adds(is_threaded):
    p = multiply_adds
    for loop in p.find_loop("lane", many=True):
        p = vectorize(p, loop, native())
    return (parallelize_loop(p, "thread") if is_threaded else p).compile()


def fma_peak(threads):
    """A call that does nothing but fused multiply-adds on registers, and its count of flops."""
    kernel, steps = _multiply_adds(threads > 1), 100_000
    state = np.zeros((threads, CHAINS, LANES), np.float32)
    return [partial(kernel, steps=steps, state=state)], 2 * steps * state.size


@proc
def copy_words(n: size, source: f32[n], target: f32[n]):
    for i in seq(0, n):
        target[i] = source[i]


@cache
def _copy_words():
    return vectorize(copy_words, "i", native(), interleave=4).compile()


def copies(count):
    """Calls that read and write `count` bytes in all, and that count.

    So they meet the same level of cache as the kernel does. Which is faster depends on the level.
    """
    words = count // 8
    # Both arrays start on a cache line, half a page apart so that loads do not wait on stores.
    pool = np.ones(2 * words + 3 * PAGE, np.float32)
    first = -pool.ctypes.data // 4 % PAGE
    second = first + (words // PAGE + 1) * PAGE + PAGE // 2
    source, target = pool[first:][:words], pool[second:][:words]
    memmove = partial(memoryview(target).__setitem__, slice(None), memoryview(source))
    return [memmove, partial(_copy_words(), words, source, target)], count
