"""A made-up accelerator with a scratchpad, state set through a config, and an extern of its own."""

from __future__ import annotations

from schedc import *
from schedc.core.extern import _EErr
from schedc.libs.externs import relu
from schedc.libs.memories import MemGenError, generate_offset
from schedc.stdlib.scheduling import *


class SCRATCH(Memory):
    @classmethod
    def global_(cls):
        return "static long dma_stride;\nstatic float out_gain;"

    @classmethod
    def can_read(cls):
        return False

    @classmethod
    def alloc(cls, new_name, prim_type, shape, srcinfo):
        if not all(extent.isdecimal() for extent in shape):
            raise MemGenError(f"{srcinfo}: the scratchpad needs constant extents")
        return f"{prim_type} {new_name}[{' * '.join(shape)}];"

    @classmethod
    def free(cls, new_name, prim_type, shape, srcinfo):
        return ""

    @classmethod
    def window(cls, basetyp, baseptr, indices, strides, srcinfo):
        elements = f"{baseptr}.data" if basetyp.is_win() else baseptr
        return f"{elements}[{generate_offset(indices, strides)}]"


class Cap(Extern):
    def __init__(self):
        super().__init__("cap")

    def typecheck(self, args):
        if len(args) != 1 or not args[0].type.is_real_scalar():
            raise _EErr("cap takes one number")
        return args[0].type

    def globl(self, prim_type):
        return f"static {prim_type} cap_({prim_type} v) {{ return v < 6 ? v : 6; }}"

    def compile(self, args, prim_type):
        return f"cap_({args[0]})"


cap = Cap()


@config(readwrite=False)
class Device:
    row_stride: stride
    gain: f32


@instr("dma_stride = {s};")
def set_stride(s: stride):
    Device.row_stride = s


@instr("out_gain = *{g};")
def set_gain(g: f32):
    Device.gain = g


EACH = "for (int r_ = 0; r_ < 4; r_++) for (int c_ = 0; c_ < 4; c_++) "


@instr(EACH + "(&{dst_data})[4 * r_ + c_] = (&{src_data})[dma_stride * r_ + c_];")
def dma_in(dst: [f32][4, 4] @ SCRATCH, src: [f32][4, 4]):
    assert stride(src, 0) == Device.row_stride
    assert stride(src, 1) == 1
    for r in seq(0, 4):
        for c in seq(0, 4):
            dst[r, c] = src[r, c]


@proc
def load_tile(dst: [f32][4, 4] @ SCRATCH, src: [f32][4, 4]):
    assert stride(src, 1) == 1
    for r in seq(0, 4):
        for c in seq(0, 4):
            dst[r, c] = src[r, c]


@instr(EACH + "(&{dst_data})[4 * r_ + c_] = 0;")
def clear(dst: [f32][4, 4] @ SCRATCH):
    for r in seq(0, 4):
        for c in seq(0, 4):
            dst[r, c] = 0.0


@instr(
    EACH + "for (int k_ = 0; k_ < 4; k_++) "
    "(&{acc_data})[4 * r_ + c_] += (&{a_data})[4 * r_ + k_] * (&{b_data})[4 * k_ + c_];"
)
def mac(acc: [f32][4, 4] @ SCRATCH, a: [f32][4, 4] @ SCRATCH, b: [f32][4, 4] @ SCRATCH):
    for r in seq(0, 4):
        for c in seq(0, 4):
            for k in seq(0, 4):
                acc[r, c] += a[r, k] * b[k, c]


@instr(
    EACH + "{{ float v_ = out_gain * (&{src_data})[4 * r_ + c_]; "
    "{dst}.data[{dst}.strides[0] * r_ + c_] = v_ > 0 ? v_ : 0; }}"
)
def drain(dst: [f32][4, 4], src: [f32][4, 4] @ SCRATCH):
    assert stride(dst, 1) == 1
    for r in seq(0, 4):
        for c in seq(0, 4):
            dst[r, c] = relu(Device.gain * src[r, c])


@proc
def layer(n: size, m: size, gain: f32, A: f32[4 * n, 4 * m], B: f32[4 * m, 4], out: f32[4 * n, 4]):
    for i in seq(0, 4 * n):
        for j in seq(0, 4):
            acc: f32
            acc = 0.0
            for k in seq(0, 4 * m):
                acc += A[i, k] * B[k, j]
            out[i, j] = relu(gain * acc)
    for i in seq(0, 4 * n):
        out[i, 0] = cap(out[i, 0])


def configured_load():
    p = rename(load_tile, "configured_load")
    p = write_config(p, p.body()[0].before(), Device, "row_stride", "stride(src, 0)")
    return replace(replace(p, "for r in _: _", dma_in), "Device.row_stride = _", set_stride)


def schedule():
    p = divide_loop(rename(layer, "offloaded"), "i", 4, ["io", "ii"], perfect=True)
    p = divide_loop(p, "k", 4, ["ko", "ki"], perfect=True)
    p = lift_alloc(expand_dim(expand_dim(p, "acc", 4, "j"), "acc", 4, "ii"), "acc", n_lifts=2)
    p = fission(p, p.find_loop("ko").before(), n_lifts=2)
    p = fission(p, p.find_loop("ko").after(), n_lifts=2)
    p = lift_scope(lift_scope(p, "ko"), "ko")
    p = stage_mem(p, "for ii in _: _ #1", "A[4 * io:4 * io + 4, 4 * ko:4 * ko + 4]", "a")
    p = simplify(stage_mem(p, "for ii in _: _ #1", "B[4 * ko:4 * ko + 4, 0:4]", "b"))
    for name in "acc", "a", "b":
        p = set_memory(p, name, SCRATCH)

    p = bind_config(p, "gain", Device, "gain")
    p = autofission(p, p.find("Device.gain = _").after(), n_lifts=2)
    for _ in range(3):
        p = reorder_stmts(p, p.find("Device.gain = _").expand(1, 0))
    p = autofission(p, p.find("Device.gain = _").after())
    p = replace(p, "Device.gain = _", set_gain)

    p = replace_all(p, [clear, mac, drain, load_tile])
    loader = configured_load()
    for _ in "ab":
        p = call_eqv(p, "load_tile(_)", loader)
    return simplify(p)


offloaded = schedule()
