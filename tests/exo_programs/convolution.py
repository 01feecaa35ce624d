"""A 3 by 3 convolution with bias and ReLU, with a tile of output channels in AVX-512 registers."""

from __future__ import annotations

from schedc.stdlib.stdlib import *


@proc
def conv(
    H: size,
    W: size,
    image: f32[H + 2, W + 2, 4],
    weights: f32[3, 3, 4, 32],
    bias: f32[32],
    out: f32[H, W, 32],
):
    assert W % 2 == 0
    for y in seq(0, H):
        for x in seq(0, W):
            for o in seq(0, 32):
                acc: f32
                acc = bias[o]
                for dy in seq(0, 3):
                    for dx in seq(0, 3):
                        for c in seq(0, 4):
                            acc += weights[dy, dx, c, o] * image[y + dy, x + dx, c]
                result: f32
                result = relu(acc)
                out[y, x, o] = result


def schedule():
    p = divide_loop(rename(conv, "fast_conv"), "o", 16, ["oo", "oi"], perfect=True)
    p = divide_loop(p, "x", 2, ["xo", "xi"], perfect=True)
    p = autolift_alloc(p, "acc: _", n_lifts=3, keep_dims=True)
    p = autofission(p, p.find_loop("dy").before(), n_lifts=3)
    p = autofission(p, p.find_loop("dy").after(), n_lifts=3)
    for outer in "oi", "oo", "xi":
        for inner in "dy", "dx", "c":
            p = reorder_loops(p, f"{outer} {inner}")
    p = ordered_stage_expr(p, p.find("weights[_]"), "w", "f32", n_lifts=3)
    p = fission_into_singles(p, get_enclosing_loop(p, p.find("result = _")))
    for name in "acc", "w", "result":
        p = set_memory(p, name, AVX512)
    p = bind_and_set_expr(p, p.find("image[_]"), "f32", AVX512, "splat")
    p = fission_into_singles(p, get_enclosing_loop(p, p.find("splat = _")))
    library = [mm512_loadu_ps, mm512_storeu_ps, mm512_set1_ps, mm512_fmadd_ps, mm512_relu_ps]
    p = replace_all(p, library)
    return simplify(unroll_loops(p, p.find_loop("xi #1"), 2))


fast_conv = schedule()
