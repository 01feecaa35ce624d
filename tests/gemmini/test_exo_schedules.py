"""Exo's scheduling functions for Gemmini, on a matmul and a convolution with Exo's names."""

from __future__ import annotations

import numpy as np
import pytest

from schedc.platforms.gemmini import *
from schedc.platforms.gemmini.counting import count_instructions
from schedc.stdlib.traversal import lineage, walk_stmts


@proc
def matmul(N: size, M: size, K: size, scale: f32, act: bool, A: i8[N, K], B: i8[K, M], C: i8[N, M]):
    for i in seq(0, N):
        for j in seq(0, M):
            res: i32
            res = 0.0
            for k in seq(0, K):
                a: i8
                a = A[i, k]
                b: i8
                b = B[k, j]
                wide_a: i32
                wide_b: i32
                wide_a = a
                wide_b = b
                res += wide_a * wide_b
            total: i32
            total = res
            scaled: f32
            acc_scale(total, scaled, scale)
            small: i8
            clamp(scaled, small)
            if act == True:  # noqa: E712
                small = relu(small)
            C[i, j] = small


@proc
def conv(
    cols: size,
    scale: f32,
    act: bool,
    inp: i8[2, 4, cols + 2, 32],
    weights: i8[3, 3, 32, 48],
    bias: i32[1, 48],
    output: i8[2, 2, cols, 48],
):
    for b in seq(0, 2):
        for orow in seq(0, 2):
            for ocol in seq(0, cols):
                for och in seq(0, 48):
                    res: i32
                    res = bias[0, och]
                    for krow in seq(0, 3):
                        for kcol in seq(0, 3):
                            for kch in seq(0, 32):
                                w_s: i8
                                w_s = weights[krow, kcol, kch, och]
                                i_s: i8
                                i_s = inp[b, orow + krow, ocol + kcol, kch]
                                a2: i32
                                b2: i32
                                a2 = i_s
                                b2 = w_s
                                res += a2 * b2
                    total: i32
                    total = res
                    scaled: f32
                    acc_scale(total, scaled, scale)
                    small: i8
                    clamp(scaled, small)
                    if act == True:  # noqa: E712
                        small = relu(small)
                    output[b, orow, ocol, och] = small


def random(*shapes):
    rng = np.random.default_rng(0)
    return [rng.integers(-128, 128, shape, np.int8) for shape in shapes]


def quantised(sums, scale, act):
    return np.clip(np.rint(sums.astype(np.float32) * np.float32(scale)), 0 if act else -128, 127)


def loops_round(p, pattern):
    return " ".join(s.name() for s in lineage(p.find(pattern))[::-1] if isinstance(s, ForCursor))


def calls(p):
    return " ".join(s.subproc().name() for s in walk_stmts(p.body()) if isinstance(s, CallCursor))


def test_the_matmul_s_stages():
    p = tile_outer_loops(matmul.partial_eval(256, 256, 128))
    assert loops_round(p, "res = _") == "i j j_in_i j_in_o i_in"
    p = old_lift_alloc(old_lift_alloc(p, "res : _", n_lifts=2), "res : _", mode="col", size=16)
    p = fission_outer_blocks(set_prec_mem(p, "res", "i32", GEMM_ACCUM))
    assert loops_round(p, "res = _") == loops_round(p, "C = _") == "i j j_in_o j_in_i i_in"
    assert loops_round(p, "res += _") == "i j k j_in_o j_in_i i_in"

    p = fission_inner_blocks(p)
    assert loops_round(p, "res = _") == loops_round(p, "C = _") == "i j j_in_o i_in j_in_i"
    assert loops_round(p, "a[ko, k, i_in, ki] = _") == "i j ko i_in k ki"
    assert loops_round(p, "b[ko, k, j_in_o, ki, j_in_i] = _") == "i j ko k ki j_in_o j_in_i"
    assert loops_round(p, "res += _") == "i j ko k j_in_o i_in j_in_i ki"
    assert p.find("a : _").next() == p.find("b : _") == p.find_loop("ko").prev()

    p = replace_gemmini_calls(set_memory(set_memory(p, "a", GEMM_SCRATCH), "b", GEMM_SCRATCH))
    plain = "zero_acc_i32 ld_i8_block_id1 ld_i8_block_id2 matmul_acc_i8 st_acc_i8"
    assert calls(p) == plain
    p = matmul_tile(inline_lift_config(p))
    assert calls(p).split() == [
        *(f"config_{name}" for name in ("st_acc_i8", "matmul", "ld_i8_id2", "ld_i8_id1", "zero")),
        *(f"do_{name}" for name in plain.split()),
    ]
    assert loops_round(p, "res : _") == "ioo jo io i ji"

    A, B, C = random((256, 128), (128, 256), (256, 256))
    counts = count_instructions(p, 0.001, False, A, B, C)
    assert np.array_equal(C, quantised(A.astype(np.int32) @ B, 0.001, False))
    assert (counts.products, counts.configurations, counts.fences) == (16 * 16 * 8, 5, 2)


def check_conv(p, cols, *sizes):
    inp, weights, output = random((2, 4, cols + 2, 32), (3, 3, 32, 48), (2, 2, cols, 48))
    bias = np.arange(48, dtype=np.int32)[None] * 1000
    p.compile("gemmini")(*sizes, 0.0005, True, inp, weights, bias, output)
    views = [(inp[:, r : r + 2, c : c + cols], weights[r, c]) for r, c in np.ndindex(3, 3)]
    sums = bias + sum(pixels.astype(np.int32) @ taps for pixels, taps in views)
    assert np.array_equal(output, quantised(sums, 0.0005, True))


def test_the_convolution_s_stages():
    p = split_fission_dim(conv.partial_eval(20))
    for part, outer in ("#0", "b orow ocol_o"), ("#1", "b orow"):
        for pattern, inner in {
            "res[och_o, ocol_i, och_i] = _": "och_o ocol_i och_i",
            "i_s : _": "krow",
            "w_s : _": "krow kcol",
            "w_s[kch_o, och_o, kch_i, och_i] = _": "krow kcol kch_o och_o och_i kch_i",
            "i_s[kcol, kch_o, ocol_i, kch_i] = _": "krow kcol kch_o ocol_i kch_i",
            "res += _": "krow kcol kch_o och_o ocol_i och_i kch_i",
            "output = _": "och_o ocol_i och_i",
        }.items():
            assert loops_round(p, f"{pattern} {part}") == f"{outer} {inner}"
    p = set_gemm_memories(replace_mod_part(replace_div_part(p)))
    plain = "ld_acc_i32_vector ld_i8_block_id1 ld_i8_block_id2 matmul_acc_i8 st_acc_i8"
    assert calls(p) == f"{plain} {plain}"
    p = inline_mod_part(inline_div_part(p))
    setters = "config_st_acc_i8 config_matmul config_ld_i8_id1 config_ld_acc_i32_vector"
    bare = " ".join(name if "id2" in name else f"do_{name}" for name in plain.split())
    assert calls(p) == f"{setters} {bare} {bare}"
    check_conv(p, 20)


def test_a_convolution_with_no_tail():
    p = set_gemm_memories(replace_div_part(split_fission_dim(conv.partial_eval(32))))
    check_conv(inline_div_part(p), 32)


def test_a_convolution_of_any_width():
    p = set_gemm_memories(replace_mod_part(replace_div_part(split_fission_dim(conv))))
    p = inline_mod_part(inline_div_part(p))
    for cols in 3, 16, 21:
        check_conv(p, cols, cols)


def test_the_general_functions_go_to_every_match():
    @proc
    def twice(x: f32[4, 2], y: f32[4, 2]):
        for i in seq(0, 4):
            for j in seq(0, 2):
                t: f32
                t = x[i, j]
                y[i, j] = t
        for i in seq(0, 4):
            for j in seq(0, 2):
                t: f32
                t = y[i, j]
                x[i, j] = t

    p = old_fission_after(old_lift_alloc(old_reorder(twice, "i j"), "t : _"), "t = _")
    p = old_unroll(old_split(p, "i", 2, ["io", "ii"], perfect=True), "ii")
    assert [len(p.find_all(pattern)) for pattern in ("t : f32[4]", "for io in _: _")] == [2, 4]
    assert loops_round(p, "x = _") == "j io"


def test_lift_config_stops_where_another_setting_would_be_lost():
    @proc
    def loads(x: i8[16, 16], y: i8[16, 32]):
        t: i8[16, 16] @ GEMM_SCRATCH
        for i in seq(0, 2):
            ld_i8(16, 16, y[:, 0:16], t)
            for j in seq(0, 2):
                config_ld_i8(16)
                do_ld_i8(16, 16, x, t)

    p = lift_config(loads, "config_ld_i8(_)")
    assert p.find("config_ld_i8(_)").prev() == p.find("ld_i8(_)")
    assert lift_config(p, "config_ld_i8(_)") == p


def test_other_names_are_refused():
    with pytest.raises(SchedulingError, match="not in a loop named `j_in_o`"):
        fission_outer_blocks(matmul)
