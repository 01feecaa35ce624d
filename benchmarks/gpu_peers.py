"""The Triton kernels that gpu.py compares with. Each is tuned over its block sizes and warps."""

import triton
import triton.language as tl

_BLOCKS = [triton.Config({"BLOCK": b}, num_warps=w) for b in (1024, 2048, 4096) for w in (4, 8)]


@triton.autotune([triton.Config({}, num_warps=w) for w in (2, 4, 8, 16, 32)], key=["cols"])
@triton.jit
def _softmax(x, y, cols, WIDTH: tl.constexpr):
    column = tl.arange(0, WIDTH)
    place = tl.program_id(0).to(tl.int64) * cols + column
    row = tl.load(x + place, mask=column < cols, other=-float("inf"))
    weights = tl.exp(row - tl.max(row, 0))
    tl.store(y + place, weights / tl.sum(weights, 0), mask=column < cols)


@triton.autotune(_BLOCKS, key=["n"])
@triton.jit
def _mx_dequant(q, scale, y, n, BLOCK: tl.constexpr):
    group = tl.program_id(0) * (BLOCK // 32) + tl.arange(0, BLOCK // 32)
    place = 32 * group[:, None] + tl.arange(0, 32)[None, :]
    code = tl.load(scale + group, mask=32 * group < n).to(tl.int32)
    bits = (code << 23) | tl.where((code == 0) | (code == 255), 0x400000, 0)
    values = tl.load(q + place, mask=place < n).to(tl.float32)
    tl.store(y + place, values * bits.to(tl.float32, bitcast=True)[:, None], mask=place < n)


@triton.autotune(_BLOCKS, key=["n", "EXP2"])
@triton.jit
def _elementwise(x, y, n, EXP2: tl.constexpr, BLOCK: tl.constexpr):
    place = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + place, mask=place < n)
    if EXP2:
        values = tl.exp2(values)
    tl.store(y + place, values.to(y.dtype.element_ty), mask=place < n)


@triton.autotune([triton.Config({"TILE": t}, num_warps=w) for t in (32, 64) for w in (4, 8)], [])
@triton.jit
def _transpose(x, y, rows, cols, TILE: tl.constexpr):
    i = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    j = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    inside = (i < rows) & (j < cols)
    tl.store(y + j * rows + i, tl.load(x + i * cols + j, mask=inside), mask=inside)


def _grid(n):
    return lambda chosen: (triton.cdiv(n, chosen["BLOCK"]),)


def softmax(x, y):
    _softmax[(len(x),)](x, y, x.shape[1], triton.next_power_of_2(x.shape[1]))


def mx_dequant(q, scale, y):
    _mx_dequant[_grid(y.numel())](q, scale, y, y.numel())


def elementwise(x, y, exp2):
    _elementwise[_grid(len(x))](x, y, len(x), exp2)


def transpose(x, y):
    def grid(chosen):
        return tuple(triton.cdiv(n, chosen["TILE"]) for n in x.shape)

    _transpose[grid](x, y, *x.shape)
