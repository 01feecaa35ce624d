"""Exo's NEON, RVV and SVE instructions."""

from types import SimpleNamespace

import numpy as np
import pytest

from schedc import MemGenError, SchedcError, platforms
from schedc.platforms import neon, rvv, sve_vla
from schedc.platforms.rvv.platforms import emulated as emulated_rvv
from schedc.platforms.sve.platforms import emulated as emulated_sve
from schedc.platforms.sve_vls import SVE_VLS
from schedc.stdlib.scheduling import replace_all, set_memory
from tests.support.comparison import define
from tests.support.instructions import check_instructions
from tests.support.toolchains import need_target


def named(module, prefix):
    return [getattr(module, name) for name in module.__all__ if name.startswith(prefix)]


@pytest.mark.parametrize("cc", [None, "clang"])
def test_neon(cc):
    need_target("neon", cc)

    def move(verb, kind, lanes):
        return getattr(neon, f"neon_{'vld' if verb == 'load' else 'vst'}_{lanes}x{kind}")

    moves = SimpleNamespace(instruction=move, target=platforms.get("neon").target)
    check_instructions(named(neon, "neon_"), moves, cc=cc, opt="-O1")


@pytest.mark.parametrize("bits", [128, 512])
def test_rvv(bits):
    need_target("rvv")
    moves = SimpleNamespace(instruction=platforms.get("rvv").instruction, target=emulated_rvv(bits))
    check_instructions(named(rvv, "rvv_"), moves, opt="-O1")


OUTER_PRODUCTS = """
    def outer(K: size, A: f32[K, 4], B: f32[K, 4], C: f32[4, 4]):
        c: f32[4, 4]
        for i in seq(0, 4):
            for j in seq(0, 4): c[i, j] = C[i, j]
        for k in seq(0, K):
            a: f32[4]
            b: f32[4]
            for j in seq(0, 4): a[j] = A[k, j]
            for j in seq(0, 4): b[j] = B[k, j]
            for i in seq(0, 4):
                for j in seq(0, 4): c[i, j] += b[j] * a[i]
        for i in seq(0, 4):
            for j in seq(0, 4): C[i, j] = c[i, j]
"""


def test_a_lane_is_an_operand_of_the_multiplication():
    need_target("neon")
    p = define(OUTER_PRODUCTS)
    for name in "abc":
        p = set_memory(p, f"{name}: _", neon.Neon)
    p = replace_all(p, [neon.neon_vld_4xf32, neon.neon_vst_4xf32, neon.neon_vfmla_4xf32_4xf32])
    a, b = np.random.default_rng(0).integers(-9, 9, (2, 7, 4)).astype("f4")
    c, kernel = np.ones((4, 4), "f4"), p.compile(target="neon")
    kernel(A=a, B=b, C=c)
    assert (c == 1 + a.T @ b).all() and ".s[3]" in kernel.assembly()


AXPY = """
    def axpy(n: size, s: f32, x: f32[n], y: f32[n]):
        for i in seq(0, n):
            y[i] += x[i] * s
"""


@pytest.mark.parametrize("bits", [128, 512, 2048])
def test_sve_at_any_length(bits):
    need_target("sve")
    p = replace_all(define(AXPY), [sve_vla.svmla_n_f32_x_vla])
    x, y = np.arange(77, dtype="f4"), np.ones(77, "f4")
    p.compile(target=emulated_sve(bits))(s=3.0, x=x, y=y)
    assert "svmla" in p.c_code_str() and (y == 1 + 3 * x).all()


@pytest.mark.parametrize("bits", [128, 512])
def test_sve_at_a_chosen_length(bits):
    need_target("sve")
    chosen = SVE_VLS(bits)
    moves = {"load": chosen.svld1_f32, "store": chosen.svst1_f32}
    platform = SimpleNamespace(
        instruction=lambda verb, kind, lanes: moves[verb], target=platforms.get("sve").target
    )
    check_instructions([*moves.values(), chosen.svmla_n_f32_x], platform, opt="-O1")


@pytest.mark.parametrize("bits", [64, 384, 4096, "512", 256.0])
def test_a_length_that_no_hardware_has_is_refused(bits):
    with pytest.raises(SchedcError, match="128, 256, 512, 1024, 2048"):
        SVE_VLS(bits)


@pytest.mark.parametrize("memory", [rvv.RVV, SVE_VLS(128).Vector])
@pytest.mark.parametrize("shape", [["5"], ["n", "4"], []])
def test_what_is_no_vector_is_refused(memory, shape):
    with pytest.raises(MemGenError):
        memory.alloc("v", "float", shape, None)
