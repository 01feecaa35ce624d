"""Register-tiled AVX2 matmul kernels of several shapes, scheduled with Exo's names alone."""

from __future__ import annotations

from schedc import *
from schedc.platforms.x86 import *
from schedc.stdlib.scheduling import *


@proc
def matmul(M: size, N: size, K: size, A: f32[M, K], B: f32[K, N], C: f32[M, N]):
    for i in seq(0, M):
        for j in seq(0, N):
            for k in seq(0, K):
                C[i, j] += A[i, k] * B[k, j]


def stage_operand(p, pattern, name):
    p = expand_dim(bind_expr(p, pattern, name), name, 8, "lane")
    p = set_memory(lift_alloc(p, name), name, AVX2)
    return fission(p, p.find(f"{name}[_] = _").after())


def register_tiled(rows, columns):
    p = rename(matmul, f"matmul_{rows}x{columns}")
    p = p.add_assertion(f"M % {rows} == 0").add_assertion(f"N % {columns} == 0")
    p = divide_loop(p, "i", rows, ["io", "ii"], perfect=True)
    p = divide_loop(p, "j", columns, ["jo", "ji"], perfect=True)
    for pair in ("ii jo", "ji k", "ii k"):
        p = reorder_loops(p, pair)
    tile = f"C[{rows} * io:{rows} * io + {rows}, {columns} * jo:{columns} * jo + {columns}]"
    p = simplify(stage_mem(p, "for k in _: _", tile, "sums"))
    p = divide_loop(p, "ji", 8, ["vector", "lane"], perfect=True)
    p = divide_loop(p, "i1", 8, ["load", "lane"], perfect=True)
    p = divide_loop(p, "i1", 8, ["store", "lane"], perfect=True)
    p = set_memory(simplify(divide_dim(p, "sums", 1, 8)), "sums", AVX2)
    p = stage_operand(stage_operand(p, "A[_]", "a"), "B[_]", "b")
    p = replace_all(p, [mm256_loadu_ps, mm256_storeu_ps, mm256_broadcast_ss, mm256_fmadd_ps])
    for loop in ("vector", "ii"):
        p = unroll_loop(p, loop)
    return simplify(p)


SHAPES = [(rows, columns) for rows in (2, 3, 4, 6) for columns in (16, 24, 32)]
source, _ = compile_procs_to_strings([register_tiled(*shape) for shape in SHAPES], "kernels.h")
assert source.count("_mm256_fmadd_ps") >= sum(rows * columns // 8 for rows, columns in SHAPES)
