"""A quantised 3x3 convolution on Gemmini, with a bias, a scale and an optional ReLU."""

from __future__ import annotations

from schedc.platforms.gemmini import *
from schedc.stdlib.blocking import strip_mine

CHANNELS = 64


@proc
def conv(
    rows: size,
    cols: size,
    scale: f32,
    act: bool,
    x: i8[rows + 2, cols + 2, CHANNELS],
    w: i8[9, CHANNELS, CHANNELS],
    bias: i32[1, CHANNELS],
    y: i8[rows, cols, CHANNELS],
):
    for row in seq(0, rows):
        for col in seq(0, cols):
            for o in seq(0, CHANNELS):
                sums: i32
                sums = bias[0, o]
                for tap in seq(0, 9):
                    for c in seq(0, CHANNELS):
                        sums += i32(x[row + tap // 3, col + tap % 3, c]) * i32(w[tap, c, o])
                total: i32
                total = sums
                scaled: f32
                acc_scale(total, scaled, scale)
                result: i8
                clamp(scaled, result)
                if act:
                    result = relu(result)
                y[row, col, o] = result


algorithm = conv


def schedule(platform):
    if platform.name != "gemmini":
        return algorithm
    p = staged(tiled(algorithm))
    setters = [config_ld_i8, config_ld_i8_id1, config_ld_i8_id2, config_matmul]
    for stmt, depth, instruction in [
        ("weights = _", 2, do_ld_i8_id2),
        ("sums = _", 2, do_ld_acc_i32_vector),
        ("pixels = _", 2, do_ld_i8_id1),
        ("sums += _", 3, do_product_i8),
        ("y = _", 2, st_acc_i8),
    ]:
        nest = p.find(stmt)
        for _ in range(depth):
            nest = nest.parent()
        p = replace(p, nest, instruction, setters=setters)
    p = inline(call_eqv(p, "st_acc_i8(_)", st_acc_i8_v2), "st_acc_i8_v2(_)")
    p = inline_window(inline_window(p, "src = _"), "dst = _")
    for setter in *setters, config_st_acc_i8:
        p = hoist_config(p, f"{setter.name()}(_)", p.body().before())
    return simplify(p)


def tiled(p):
    """The accumulator holds 16 pixels of a row, in tiles of 16 channels."""
    p, _ = strip_mine(p, "col", 16)
    p = divide_loop(p, "o", 16, ["oo", "oi"], perfect=True)
    p = reorder_loops(divide_loop(p, "c", 16, ["co", "ci"], perfect=True), "coli oo")
    for extent, index in (16, "oi"), (16, "coli"), (CHANNELS // 16, "oo"):
        p = lift_alloc(expand_dim(p, "sums", extent, index), "sums")
    p = fission(fission(p, p.find("sums = _").after(), 3), p.find_loop("tap").after(), 3)
    for loop in [p.find_loop("tap")] * 3 + [p.find_loop("co")] * 3:
        p = lift_scope(p, loop)
    return set_memory(simplify(p), "sums", GEMM_ACCUM)


def staged(p):
    """The weights stay in the scratchpad throughout, and a tile of pixels serves every `oo`."""
    tap = p.find_loop("tap")
    co, oo, coli, oi, ci = (tap.find(f"for {v} in _: _") for v in ("co", "oo", "coli", "oi", "ci"))
    p = precompute(p, "w[_]", p.find_loop("row"), [tap, co, oo, ci, oi], "weights")
    p = precompute(p, "x[_]", oo, [coli, ci], "pixels")
    return set_memory(set_memory(p, "weights", GEMM_SCRATCH), "pixels", GEMM_SCRATCH)
