"""The config, the callees and the instructions that random programs use."""

from __future__ import annotations

from schedc import DRAM, config, instr, proc
from schedc.libs.externs import relu, select
from schedc.libs.memories import DRAM_STACK, DRAM_STATIC
from schedc.platforms.portable import fence, prefetch


@config
class Cfg:
    n: index
    on: bool
    gain: f32
    step: stride


@proc
def copy(n: size, dst: [f32][n], src: [f32][n]):
    for i in seq(0, n):
        dst[i] = src[i]


@proc
def axpy(n: size, alpha: f32, src: [f32][n], dst: [f32][n]):
    for i in seq(0, n):
        dst[i] += alpha * src[i]


@proc
def total(n: size, src: [f32][n], out: f32):
    t: f32
    t = 0.0
    for i in seq(0, n):
        t += src[i]
    out = t


@proc
def first_half(dst: [f32][4]):
    w = dst[0:2]
    for i in seq(0, 2):
        w[i] = w[i] + 1.0


@proc
def poke(k: index, dst: [f32][4]):
    if k >= 0 and k < 4:
        dst[k] = 2.0


@proc
def by_stride(dst: [f32][2]):
    if stride(dst, 0) == 1:
        dst[0] = 1.0
    else:
        dst[1] = 3.0


@proc
def dense(dst: f32[4]):
    dst[0] += dst[3]
    copy(2, dst[2:4], dst[0:2])


@proc
def corner(dst: [f32][2, 2]):
    dst[0, 1] = dst[1, 0]


@proc
def set_count(k: index):
    Cfg.n = k


@proc
def amplify(dst: [f32][2]):
    if Cfg.on:
        dst[Cfg.n % 2] = dst[0] * Cfg.gain


@proc
def mute(dst: [f32][2]):
    dst[1] = Cfg.gain
    Cfg.gain = 0.0


@instr("(&{dst_data})[0] += (&{src_data})[0], (&{dst_data})[1] += (&{src_data})[1];")
def add_pair(dst: [f32][2], src: [f32][2]):
    assert stride(dst, 0) == 1
    assert stride(src, 0) == 1
    for i in seq(0, 2):
        dst[i] += src[i]


@instr("(void){k};")
def idle(k: index):
    pass


@instr("(void){mark}, (void)&{place_data};")
def touch(mark: index, place: R):
    noop(mark, place)


CALLEES = [
    *(copy, axpy, total, first_half, poke, by_stride, dense, corner),
    *(set_count, amplify, mute, add_pair, idle, touch, prefetch, fence),
]
NAMES = {callee.name(): callee for callee in CALLEES} | {
    "Cfg": Cfg,
    "relu": relu,
    "select": select,
    "DRAM": DRAM,
    "DRAM_STACK": DRAM_STACK,
    "DRAM_STATIC": DRAM_STATIC,
}
