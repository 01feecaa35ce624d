"""Emitted numerics compile without a warning, and link to no helper, on every toolchain."""

import shutil
import subprocess

import pytest

from schedc import compile_procs_to_strings
from schedc.backend import scalar
from schedc.ir.scalars import PRECISIONS, Scalar
from schedc.stdlib.scheduling import rename
from tests.support import numbers, toolchains
from tools import sweep_math

CLANG = toolchains.CLANG or "clang"
NM = shutil.which("llvm-nm-19") or shutil.which("llvm-nm") or "nm"
FREESTANDING = "-ffreestanding -O2"
TOOLCHAINS = {
    "gcc": "gcc -std=c11 -O2",
    "gcc, native": "gcc -march=native -O2",
    "clang": f"{CLANG} -std=c11 -O2",
    "clang, native": f"{CLANG} -march=native -O1",
    "C++": "g++ -x c++ -std=c++17 -Drestrict=__restrict -O0",
    "RISC-V": f"{CLANG} --target=riscv64-linux-gnu -march=rv64gc {FREESTANDING}",
    "Cortex-M55": f"{CLANG} --target=thumbv8.1m.main-none-eabihf -mcpu=cortex-m55 {FREESTANDING}",
    "Hexagon": f"{CLANG} --target=hexagon-unknown-linux-musl -mv67 {FREESTANDING}",
}
# Loops over these tests' small bodies would only be unrolled, which is slow and shows nothing.
FLAGS = "-Wall -Wextra -Werror -fno-math-errno -fno-unroll-loops -c numerics.c -o numerics.o"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    kinds = ("f16", "bf16", "f32")
    procs = [numbers.conversions_procedure(), numbers.operators_procedure(kinds)]
    procs += [
        rename(sweep_math.procedure(sweep_math.MATH_FUNCTIONS, k), f"math_{k}") for k in kinds
    ]
    source, header = compile_procs_to_strings(procs, "numerics.h")
    path = tmp_path_factory.mktemp("numerics")
    (path / "numerics.c").write_text(source)
    (path / "numerics.h").write_text(header)
    for unused in ("stdio.h", "stdlib.h"):  # hosted C includes them for users' templates
        (path / "empty" / unused).parent.mkdir(exist_ok=True)
        (path / "empty" / unused).touch()
    return path


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_no_runtime_helper_and_no_libm_is_needed(toolchain, folder):
    command = [*TOOLCHAINS[toolchain].split(), "-Iempty", *FLAGS.split()]
    toolchains.need_programs(command[0])
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr[:3000]
    listing = subprocess.check_output([NM, "-u", "numerics.o"], cwd=folder, text=True)
    assert set(listing.split()) <= {"U", "memcpy", "memmove", "memset", "_GLOBAL_OFFSET_TABLE_"}


@toolchains.needs_nvcc
def test_the_routines_are_cuda_device_code(tmp_path):
    f16, operators = Scalar.F16, (*sweep_math.MATH_FUNCTIONS, "abs", "sqrt")
    forms = [(s, scalar.conversion_form(s, d), d) for s in PRECISIONS for d in PRECISIONS]
    forms += [(f16, scalar.operator_form(name, f16), f16) for name in operators]
    lines = [
        f"*({scalar.c_type(d)} *)y[{k}] = "
        + form.template.format(f"*({scalar.c_type(s)} *)x")
        + ";"
        for k, (s, form, d) in enumerate(forms)
    ]
    support = scalar.support_code(name for _, form, _ in forms for name in form.routines)
    kernel = "\n".join(["__global__ void all(void *x, void **y) {", *lines, "}"])
    (tmp_path / "all.cu").write_text(f"#include <stdint.h>\n{support}\n{kernel}\n")
    command = ["nvcc", "-Werror", "all-warnings", "-arch=sm_90", "-ptx", "all.cu"]
    subprocess.run(command, cwd=tmp_path, check=True)
    ptx = (tmp_path / "all.ptx").read_text()
    assert "cvt.rn.f16.f32" in ptx and ".extern" not in ptx
