"""BLAS kernels of levels 1 and 2, scheduled by the composite library."""

from __future__ import annotations

from schedc.libs.externs import select
from schedc.stdlib.stdlib import *


@instr("for (int lane = 0; lane < 8; lane++) {total_data} += {v_data}[lane];")
def sum_into(total: [f32][1], v: [f32][8] @ AVX2):
    for i in seq(0, 8):
        total[0] += v[i]


SINGLE = [
    mm256_loadu_ps,
    mm256_storeu_ps,
    mm256_setzero_ps,
    mm256_broadcast_ss_scalar,
    mm256_broadcast_ss,
    mm256_fmadd_ps,
    mm256_add_ps,
    mm256_sub_ps,
    mm256_mul_ps,
    avx2_reg_copy_ps,
    avx2_sign_ps,
    avx2_select_ps,
    avx2_reduce_add_wide_ps,
    avx2_assoc_reduce_add_ps,
    sum_into,
    mm256_prefix_load_ps,
    mm256_prefix_store_ps,
    mm256_prefix_mul_ps,
    mm256_prefix_add_ps,
    mm256_prefix_broadcast_ss,
]
DOUBLE = [mm256_loadu_pd, mm256_storeu_pd, mm256_broadcast_sd_scalar, mm256_mul_pd, mm256_add_pd]


@proc
def axpy(n: size, a: R, x: R[n], y: R[n]):
    for i in seq(0, n):
        y[i] += a * x[i]


@proc
def dot(n: size, x: f32[n], y: f32[n], total: f32):
    total = 0.0
    for i in seq(0, n):
        total += x[i] * y[i]


@proc
def asum(n: size, x: f32[n], total: f32):
    total = 0.0
    for i in seq(0, n):
        total += select(0.0, x[i], x[i], -x[i])


@proc
def rot(n: size, x: f32[n], y: f32[n], c: f32, s: f32):
    for i in seq(0, n):
        old: f32
        old = x[i]
        x[i] = c * old + s * y[i]
        y[i] = c * y[i] - s * old


@proc
def hadamard(n: size, a: f32[1], x: f32[n], y: f32[n]):
    for i in seq(0, n):
        y[i] = a[0] * x[i] * y[i]


@proc
def gemv(m: size, n: size, A: f32[m, n], x: f32[n], y: f32[m]):
    for i in seq(0, m):
        row: f32
        row = 0.0
        for j in seq(0, n):
            row += A[i, j] * x[j]
        y[i] += row


@proc
def ger(m: size, n: size, x: f32[m], y: f32[n], A: f32[m, n]):
    for i in seq(0, m):
        for j in seq(0, n):
            A[i, j] += x[i] * y[j]


@proc
def trmv(n: size, A: f32[n, n], x: f32[n], y: f32[n]):
    for i in seq(0, n):
        for j in seq(0, i + 1):
            y[i] += A[i, j] * x[j]


def streamed(p, name, lanes=8, precision="f32", instructions=SINGLE, rules=(), loop="i"):
    p = rename(p, name)
    p, (main,) = vectorize(
        p, p.find_loop(loop), lanes, precision, AVX2, [], [*rules], "cut", rc=True
    )
    p, (_, main) = hoist_from_loop(p, main, rc=True)
    p = interleave_loop(p, main, 2, par_reduce=True, memory=AVX2)
    return replace_all_stmts(simplify(p), instructions)


def with_precision(p, precision):
    for name in "axy":
        p = set_precision(p, name, precision)
    return p


def masked(p, tail):
    p = rename(p, f"{p.name()}_{tail}")
    return cleanup(vectorize(p, p.find_loop("i"), 8, "f32", AVX2, SINGLE, tail=tail))


def jammed(p, name):
    p = rename(p, name)
    p = unroll_and_jam(p, p.find_loop("i"), 2)
    p = cse(p, p.find_loop("j").body(), "f32")
    p, (main,) = vectorize(p, p.find_loop("j"), 8, "f32", AVX2, SINGLE, tail="cut", rc=True)
    return simplify(hoist_from_loop(p, main))


saxpy = streamed(with_precision(axpy, "f32"), "saxpy")
daxpy = streamed(with_precision(axpy, "f64"), "daxpy", 4, "f64", DOUBLE)
sdot = streamed(dot, "sdot", rules=[fma_rule])
sasum = streamed(asum, "sasum")
srot = streamed(rot, "srot")
strmv = streamed(trmv, "strmv", rules=[fma_rule], loop="j")
last_masked = masked(hadamard, "cut_and_predicate")
all_masked = masked(hadamard, "predicate")
sgemv = jammed(gemv, "sgemv")
sger = jammed(ger, "sger")
