"""exp2 and products, as the compilers' assembly has them."""

import re
import subprocess
from itertools import product

import numpy as np
import pytest

from schedc.ir.math_functions import MATH_FUNCTIONS
from schedc.libs import externs
from schedc.platforms.kit.operations import TYPES
from schedc.runtime.tools import find_program
from tests.support.gpu import kernel, platform_at, run, sass
from tests.support.toolchains import need_programs, needs_nvcc


def four_sites(approx):
    sites = [f"    y[{k}, t] = exp2(x[{k}, t]{', approx=True' * approx})" for k in range(4)]
    return kernel("x: f32[4, 64], y: f32[4, 64]", "\n".join(["for t in threads(0, 64):", *sites]))


def opcodes(assembly, pattern):
    return re.findall(rf"^\s+((?:{pattern})\S*)", assembly, re.MULTILINE)


@needs_nvcc
def test_approximate_exp2_is_one_instruction_on_nvidia():
    fast, exact = (four_sites(approx).compile(target="cuda") for approx in (True, False))
    assert (
        opcodes(fast.assembly(), r"\w+\.[\w.]*f32(?<!global\.f32)(?<!nc\.f32)")
        == ["ex2.approx.ftz.f32"] * 4
    )
    assert opcodes(exact.assembly(), "ex2") == ["ex2.approx.f32"] * 4


@needs_nvcc
def test_only_exact_exp2_has_range_handling_in_sass():
    for approx, each_site in (True, ["MUFU"]), (False, ["FMUL", "FMUL", "FSETP", "MUFU"]):
        ((code, _, _),) = sass(four_sites(approx).c_code_str("cuda")).values()
        arithmetic = [op.partition(".")[0] for op in code if op.startswith(("F", "MUFU"))]
        assert sorted(arithmetic) == sorted(each_site * 4)


def test_only_exact_exp2_has_range_handling_on_amd():
    need_programs("clang")
    fast, exact = (four_sites(a).compile(target="amdgcn").assembly() for a in (True, False))
    assert opcodes(fast, r"v_\w*f32|v_cnd") == ["v_exp_f32_e32"] * 4
    assert len(opcodes(exact, "v_exp_f32")) == len(opcodes(exact, "v_cmp")) == 4


@pytest.mark.parametrize("place", ["cuda_model", "on_device"])
def test_exact_exp2_keeps_subnormals(place):
    platform_at(place)
    x = np.linspace(-152, 130, 256, dtype=np.float32).reshape(4, 64)
    y = np.zeros_like(x)
    run(four_sites(False), place, x=x, y=y)
    with np.errstate(over="ignore"):
        np.testing.assert_array_max_ulp(y, np.exp2(x.astype(np.float64)).astype(np.float32), 2)


@pytest.mark.parametrize("target", [pytest.param("cuda", marks=needs_nvcc), "amdgcn"])
def test_conversions_functions_and_stock_externs_are_device_code(target):
    need_programs("clang")
    lines = [f"y_{a}[{k}] = x_{b}[0]" for a in TYPES for k, b in enumerate(TYPES)]
    for t, (f, row) in product(("f16", "f32", "f64"), MATH_FUNCTIONS.items()):
        lines += [f"y_{t}[20] += {f}({', '.join([f'x_{t}[1]'] * row.arity)}) * sqrt(x_{t}[2])"]
    lines += ["y_f32[21] = select(x_f32[0], x_f32[1], relu(x_f32[2]), x_f32[3])"]
    signature = ", ".join(f"x_{t}: {t}[4], y_{t}: {t}[32]" for t in TYPES)
    p = kernel(signature, "\n".join(lines), select=externs.select, relu=externs.relu)
    assert not re.search(r"^\.extern|s_swappc", p.compile(target=target).assembly(), re.MULTILINE)


PRODUCTS = kernel("x: f32[3], y: f64[3]", "x[0] += x[1] * x[2]\ny[0] = y[1] * y[2] - y[0]")


@needs_nvcc
def test_nvcc_fuses_nothing_even_with_its_default_flags():
    ((code, _, _),) = sass(PRODUCTS.c_code_str("cuda")).values()
    assert {"FMUL", "FADD", "DMUL", "DADD"} <= set(code) and not {"FFMA", "DFMA"} & set(code)


def test_clang_fuses_nothing_even_with_its_default_flags():
    need_programs("clang")
    flags = "-x hip --offload-arch=gfx942 --cuda-device-only -nogpuinc -nogpulib -O3 -S -o - -"
    command, source = [find_program("clang"), *flags.split()], PRODUCTS.c_code_str("amdgcn")
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
    assert len(opcodes(done.stdout, "v_mul_f")) == 2 and not opcodes(done.stdout, "v_fma|v_mac")
