"""A packed, register-tiled `C += A @ B` for any sizes, with masked kernels at the right edge."""

from __future__ import annotations

from schedc import *
from schedc.libs.memories import AVX2, AVX512, DRAM_STACK
from schedc.platforms.x86 import *
from schedc.stdlib.scheduling import *

ROWS, DEPTH = 3, 8


@proc
def panel(M: size, N: size, K: size, A: [f32][M, K], B: [f32][K, N], C: [f32][M, N]):
    assert stride(A, 1) == 1
    assert stride(B, 1) == 1
    assert stride(C, 1) == 1
    for k in seq(0, K):
        for i in seq(0, M):
            for j in seq(0, N):
                C[i, j] += A[i, k] * B[k, j]


@proc
def sgemm(M: size, N: size, K: size, A: f32[M, K], B: f32[K, N], C: f32[M, N]):
    for k in seq(0, K):
        for i in seq(0, M):
            for j in seq(0, N):
                C[i, j] += A[i, k] * B[k, j]


def whole_tile(lanes, memory, instructions):
    """A ROWS by two vectors tile, plain and scheduled."""
    plain = rename(panel.partial_eval(ROWS, 2 * lanes), "tile_plain")
    p = divide_loop(rename(plain, "tile"), "j", lanes, ["jo", "ji"], perfect=True)
    p = simplify(stage_mem(p, "for k in _: _", f"C[0:{ROWS}, 0:{2 * lanes}]", "acc"))
    for copy in "i1 #1", "i1":
        p = divide_loop(p, copy, lanes, ["v", "lane"], perfect=True)
    p = simplify(divide_dim(p, "acc", 1, lanes))
    for operand, name in ("A[_]", "a"), ("B[_]", "b"):
        p = bind_expr(p, operand, name)
        p = lift_alloc(expand_dim(p, name, lanes, "ji"), name)
        p = fission(p, p.find(f"{name} = _").after())
        p = set_memory(p, name, memory)
    p = replace_all(set_memory(p, "acc", memory), instructions)
    for loop in "jo", "i":
        p = unroll_loop(p, loop)
    return plain, simplify(p)


def edge_tile(lanes, memory, instructions):
    """ROWS rows of fewer columns than two vectors, plain and scheduled."""
    plain = rename(panel.partial_eval(M=ROWS), "edge_plain").add_assertion(f"N < {2 * lanes}")
    p = divide_loop(rename(plain, "edge"), "j", lanes, ["jo", "ji"], tail="cut_and_guard")
    p = bind_expr(p, "B[_] #1", "b")
    p = bind_expr(p, "A[_] #1", "a")
    p = stage_mem(p, "C += _ #1", f"C[i, ji + N / {lanes} * {lanes}]", "c")
    for name in "bac":
        p = set_memory(expand_dim(p, name, lanes, "ji"), name, memory)
        p = lift_alloc(p, name)
    for stmt in "b = _", "a = _", "c = _", "c += _":
        p = fission(p, p.find(stmt).after())
    for _ in range(5):  # each short loop becomes a whole vector under a mask
        p = divide_loop(p, "ji #1", lanes, ["once", "lane"], tail="guard")
        p = rewrite_expr(p, p.find_loop("once").hi(), 1)
        p = simplify(unroll_loop(p, "once"))
    return plain, simplify(replace_all(p, instructions))


def schedule(name, lanes, memory, whole, masked):
    plain_tile, tile = whole_tile(lanes, memory, whole)
    plain_edge, edge = edge_tile(lanes, memory, masked)
    p = divide_loop(rename(sgemm, name), "k", DEPTH, ["ko", "ki"], tail="cut")
    p = divide_loop(p, "j", 2 * lanes, ["jo", "ji"], tail="cut_and_guard")
    p = divide_loop(p, "i", ROWS, ["io", "ii"], tail="cut")
    p = fission(p, p.find_loop("io").after())
    p = fission(p, p.find_loop("jo").after(), n_lifts=3)
    for _ in range(3):
        p = lift_scope(p, "jo")
        p = lift_scope(p, "if _: _")
    p = reorder_loops(reorder_loops(p, "ki io"), "ki io")
    width = 2 * lanes
    window = f"B[{DEPTH} * ko:{DEPTH} * ko + {DEPTH}, {width} * jo:{width} * jo + {width}]"
    p = set_memory(simplify(stage_mem(p, "for io in _: _", window, "packed")), "packed", DRAM_STACK)
    p = call_eqv(replace(p, "for ki in _: _", plain_tile), plain_tile, tile)
    p = call_eqv(replace(p, "for ki in _: _", plain_edge), "edge_plain(_)", edge)
    return simplify(p)


@instr("{acc_data} = _mm256_fmadd_ps({a_data}, _mm256_and_ps({b_data}, _mm256_castsi256_ps("
       "_mm256_cmpgt_epi32(_mm256_set1_epi32({n}), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)))), "
       "{acc_data});")  # fmt: skip
def masked_fma(n: size, acc: [f32][8] @ AVX2, a: [f32][8] @ AVX2, b: [f32][8] @ AVX2):
    assert n <= 8
    for i in seq(0, 8):
        if i < n:
            acc[i] += a[i] * b[i]


sgemm_avx2 = schedule(
    "sgemm_avx2",
    8,
    AVX2,
    [mm256_loadu_ps, mm256_storeu_ps, mm256_broadcast_ss, mm256_fmadd_ps],
    [mm256_prefix_load_ps, mm256_prefix_store_ps, mm256_prefix_broadcast_ss, masked_fma],
)
sgemm_avx512 = schedule(
    "sgemm_avx512",
    16,
    AVX512,
    [mm512_loadu_ps, mm512_storeu_ps, mm512_set1_ps, mm512_fmadd_ps],
    [mm512_maskz_loadu_ps, mm512_mask_storeu_ps, mm512_mask_set1_ps, mm512_mask_fmadd_ps],
)
