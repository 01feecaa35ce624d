"""Fixed-size AVX2 microkernels of several shapes, scheduled with Exo's names alone."""

from __future__ import annotations

from schedc import *
from schedc.platforms.x86 import *
from schedc.stdlib.scheduling import *


@proc
def matmul(M: size, N: size, K: size, A: f32[M, K], B: f32[K, N], C: f32[M, N]):
    for k in seq(0, K):
        for i in seq(0, M):
            for j in seq(0, N):
                C[i, j] += A[i, k] * B[k, j]


def microkernel(rows, columns):
    p = simplify(rename(matmul.partial_eval(M=rows, N=columns), f"kernel_{rows}x{columns}"))
    p = divide_loop(p, "j", 8, ["jo", "ji"], perfect=True)
    p = stage_mem(p, "C[_] += _", "C[i, 8 * jo + ji]", "c")
    for extent, loop in ((8, "ji"), (columns // 8, "jo"), (rows, "i")):
        p = expand_dim(p, "c", extent, loop)
    p = lift_alloc(p, "c", n_lifts=4)
    p = autofission(p, p.find("c[_] = _").after(), n_lifts=4)
    p = autofission(p, p.find("C[_] = _").before(), n_lifts=4)
    p = set_memory(p, "c", AVX2)
    for pattern, name in (("A[_]", "a"), ("B[_]", "b")):
        p = expand_dim(bind_expr(p, pattern, name), name, 8, "ji")
        p = set_memory(lift_alloc(p, name), name, AVX2)
        p = fission(p, p.find(f"{name}[_] = _").after())
    p = replace_all(p, [mm256_loadu_ps, mm256_storeu_ps, mm256_broadcast_ss, mm256_fmadd_ps])
    return simplify(p)


SHAPES = [(rows, columns) for rows in (1, 2, 3, 4, 5, 6) for columns in (8, 16)]
source, _ = compile_procs_to_strings([microkernel(*shape) for shape in SHAPES], "kernels.h")
assert source.count("_mm256_fmadd_ps") >= len(SHAPES)
