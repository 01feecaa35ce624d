"""The host's part of a procedure, and the launcher as a C program sees it."""

from __future__ import annotations

import dataclasses

import numpy as np
import pytest

from examples import exp2
from schedc import SchedcError, ToolchainError, compile_procs, config
from tests.support.gpu import CUDA, PLACES, kernel, platform_at, run
from tests.support.sanitized import run as execute
from tests.support.toolchains import need_programs, needs_nvcc

SIGNATURE = "n: size, steps: size, flip: bool, a: f32, x: [f32][n], stream: f32[2, n], total: f32"
SEVERAL_KERNELS = """\
between: f32[n]
last = stream[1, :]
for step in seq(0, steps):
    for b in blocks(0, (n + 31) / 32):
        for t in threads(0, min(32, n - 32 * b)):
            between[32 * b + t] = last[32 * b + t] + a * x[32 * b + t]
    barrier()
    if flip:
        for b in blocks(step, max(step, n)):
            doubled(last[b:b + 1], between[n - 1 - b])
for i in seq(0, n):
    total += last[i]"""


def several_kernels():
    doubled = kernel("to: [f32][1], v: f32", "t: f32[300]\nt[9] = v\nto[0] = t[9] + v", "doubled")
    return kernel(SIGNATURE, SEVERAL_KERNELS, doubled=doubled)


@pytest.mark.parametrize("place", PLACES)
def test_host_loops_scratch_buffers_windows_and_scalars(place):
    platform_at(place)
    p = several_kernels()
    for n in 1, 45:
        got, wanted = ({"stream": np.ones((2, n), "f"), "total": np.ones((), "f")} for _ in "ab")
        inputs = {"steps": 3, "flip": True, "a": 0.5, "x": np.arange(2 * n, dtype="f")[::-2]}
        p.interpret(**inputs, **wanted)
        run(p, place, **inputs, **got)
        assert np.array_equal(got["stream"], wanted["stream"]) and got["total"] == wanted["total"]


@needs_nvcc
def test_nvcc_takes_several_kernels():
    assert several_kernels().compile(target="cuda").assembly().count(".entry") == 3


def test_clang_takes_several_kernels():
    need_programs("clang")
    assert several_kernels().compile(target="amdgcn").assembly().count(".amdhsa_kernel ") == 3


def test_a_grid_too_large_for_one_launch_takes_several():
    class Small(type(CUDA.target.dialect)):
        machine = dataclasses.replace(CUDA.target.dialect.machine, max_grid=(3, 2, 2))

    loops = [
        f"{'    ' * k}for {v} in blocks(1, {n}):" for k, (v, n) in enumerate(zip("ijk", "468"))
    ]
    p = kernel("y: i32[4, 6, 8]", "\n".join([*loops, "            y[i, j, k] += 1"]))
    y, wanted = np.zeros((2, 4, 6, 8), np.int32)
    p.compile(target=dataclasses.replace(CUDA.model, dialect=Small()), opt="-O0")(y)
    wanted[1:, 1:, 1:] = 1
    assert np.array_equal(y, wanted)


@needs_nvcc
def test_a_c_program_links_and_gets_the_launch_error(tmp_path):
    compile_procs([exp2.schedule(CUDA)], tmp_path, "k.cu", "k.h", target="cuda")
    (tmp_path / "main.c").write_text(
        '#include "k.h"\n#include <stdio.h>\n'
        "int main(void) {\n    _Alignas(16) float x[4] = {0}, y[4];\n"
        '    return printf("%d", power_of_two(0, 4, x, y)) < 0;\n}\n'
    )
    strict = ["-Werror", "all-warnings", "-Xcompiler", "-Wall,-Werror", "-DSCHEDC_CHECKS"]
    execute("nvcc", *strict, "k.cu", "main.c", "-o", "main", cwd=tmp_path)
    status = execute("env", "CUDA_VISIBLE_DEVICES=", "./main", cwd=tmp_path)
    assert status in ("35", "100")  # no driver, or no device


@pytest.mark.parametrize("target, reason", [("cuda", "NVIDIA driver"), ("amdgcn", "hipcc")])
def test_with_no_gpu_the_call_says_why(target, reason):
    if target == "cuda" and not CUDA.target.runner.obstacle():
        pytest.skip("this machine has a GPU")
    compiled = exp2.algorithm.compile(target=target)
    assert "__global__" in compiled.c_source
    with pytest.raises(ToolchainError, match=reason):
        compiled(x=np.zeros(4, "f"), y=np.zeros(4, "f"))


@config
class State:
    value: f32


@pytest.mark.parametrize(
    "reason, signature, body",
    [
        (
            "cannot read `x`",
            "x: f32[4]",
            "if x[0] < 1.0:\n    for b in blocks(0, 4):\n        pass",
        ),
        ("cannot read `k`", "k: i32[1]", "for b in blocks(0, k[0]):\n    pass"),
        ("argument of a launch", "x: f32[4] @ SHARED", "x[0] = 1.0"),
        ("in global memory", "x: f32", "s: f32[4] @ SHARED\nfor b in blocks(0, 4):\n    s[b] = x"),
        ("no config state", "x: f32", "x = State.value"),
        ("`par` loop cannot stand", "x: f32[4]", "for i in par(0, 4):\n    x[i] = 0.0"),
        ("has not been replaced", "", "noop(required=True)\nfor b in blocks(0, 4):\n    pass"),
    ],
)
def test_what_a_launcher_cannot_do_is_refused(reason, signature, body):
    with pytest.raises(SchedcError, match=reason):
        kernel(signature, body, State=State).compile(target="cuda")
