"""Targets, toolchains and the out-of-process runner."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pytest

from schedc import (
    CompileOnly,
    Compiler,
    ConfigState,
    Emulator,
    InProcess,
    SchedcError,
    Target,
    ToolchainError,
    check_equivalent,
    config,
    cpu_features,
    instr,
    proc,
)
from schedc.runtime.cpu import architecture, parse_cpuinfo
from tests.support.toolchains import need_programs


@proc
def square(n: size, x: f32[n], y: f32[n]):
    for i in seq(0, n):
        y[i] = x[i] * x[i] - 1.0


def run_square(kernel):
    x = np.random.default_rng(0).uniform(1, 1.01, 37).astype(np.float32)
    y = np.zeros_like(x)
    kernel(x=x, y=y)
    assert (y == x * x - 1).all()  # a fused multiply-add would keep more digits


@pytest.mark.parametrize("target", ["c", "native", "avx2", "avx512"])
def test_every_host_target_runs_here_and_never_contracts(target):
    run_square(square.compile(target))


def test_avx512_assembly_needs_no_such_cpu():
    need_programs("cc" if architecture() == "x86_64" else "x86_64-linux-gnu-gcc")
    kernel = square.compile("avx512")
    assert "vmulps" in kernel.assembly() and "void square(" in kernel.c_source


def test_another_compiler_and_level():
    need_programs("clang")
    kernel = square.compile(cc="clang", opt="-O0")
    run_square(kernel)
    assert "clang" in kernel.assembly()


def test_parallel_loops_alone_bring_in_openmp():
    @proc
    def threaded(n: size, x: f32[n], y: f32[n]):
        for i in par(0, n):
            y[i] = x[i] * x[i] - 1.0

    run_square(threaded)
    assert "GOMP" in threaded.compile().assembly() or "kmpc" in threaded.compile().assembly()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(opt="-Ofast"), "approx=True"),
        (dict(opt="-O2 -ffast-math"), "must be one of"),
        (dict(opt=3), "must be one of"),
        (dict(cc="no-such-compiler"), "not installed"),
        (dict(cc="gcc -O2"), "flags belong in a Target"),
        (dict(cc=["gcc"]), "must name a compiler"),
        (dict(cc="true"), "wrote no output"),
        (dict(target="avx3"), "no target `avx3`"),
        (dict(target=2), "not a target"),
        (
            dict(target=Target(name="t", compilers=[Compiler("no-cc", "dsp-sdk")])),
            "install dsp-sdk",
        ),
        (dict(target=Target(name="t", flags=["-mno-such-flag"])), "no-such-flag"),
    ],
)
def test_a_bad_option_or_a_missing_tool_is_a_clear_error(options, message):
    with pytest.raises(SchedcError, match=message):
        square.compile(**options)


def test_a_target_is_checked_when_declared():
    with pytest.raises(TypeError, match="sequence of strings"):
        Target(name="t", flags="-mavx2")
    with pytest.raises(TypeError, match="runner"):
        Target(name="t", runner="qemu")


def calling(template, **options):
    @instr(template, **options)
    def fill(y: [f32][1]):
        y[0] = 1.0

    @proc
    def caller(y: f32[1]):
        fill(y[0:1])

    return caller


def test_an_instruction_runs_only_on_a_target_with_its_feature():
    p, y = calling("{y_data} = ONE;", requires=("warp9",)), np.zeros(1, np.float32)
    with pytest.raises(ToolchainError, match="needs warp9, which this CPU lacks"):
        p(y)
    device = Target(
        name="device",
        features=["warp9"],
        flags=["-DONE=2"],
        runner=InProcess(cpu_features=["warp9"]),
    )
    with pytest.raises(ToolchainError, match="cannot run here: this CPU lacks warp9"):
        p.compile(device)(y)
    p.compile(replace(device, fallback=Target(name="model", flags=["-DONE=1"])))(y)
    assert y == 1


def test_broken_c_is_shown_with_the_compilers_words():
    with pytest.raises(ToolchainError, match="did not build(.|\n)*no_such_intrinsic"):
        calling("no_such_intrinsic(&{y_data});").compile()
    with pytest.raises(ToolchainError, match="cannot be loaded(.|\n)*link_flags"):
        calling("absent(&{y_data});", c_global="void absent(float *);").compile()


def test_a_target_that_only_compiles_says_why():
    kernel = square.compile(Target(name="paper", runner=CompileOnly("it has no simulator")))
    assert "square" in kernel.assembly()
    with pytest.raises(ToolchainError, match="it has no simulator"):
        run_square(kernel)


def test_features_are_read_on_each_architecture():
    assert parse_cpuinfo("vendor : x\nflags\t: sse2 avx2\nbugs : a\n") == {"sse2", "avx2"}
    assert parse_cpuinfo("Features\t: fp asimd sve\n") == {"fp", "asimd", "sve"}
    assert parse_cpuinfo("isa\t: rv64imafdcv_zicsr\n") == {"rvv"}
    assert parse_cpuinfo("isa\t: rv64imafdc_svpbmt\n") == set()
    assert cpu_features() & {"sse2", "neon"}


@config
class Tally:
    scale: f64
    rows: index


@proc
def transpose(m: size, n: size, on: bool, bias: i8, x: [i8][m, n], y: [f64][n, m]):
    assert aligned(x, 8)
    for i in seq(0, m):
        for j in seq(0, n):
            if on:
                y[j, i] = f64(x[i, j] + bias) * Tally.scale
    Tally.rows = -m - 5000000000


AARCH64 = Target(
    name="aarch64",
    compilers=[Compiler("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu")],
    runner=Emulator(command=["qemu-aarch64"], package="qemu-user"),
)

BARE_ARM_SUPPORT = """
static long kernel_call(long number, long a, long b, long c) {
  register long r7 __asm("r7") = number, r0 __asm("r0") = a, r1 __asm("r1") = b, r2 __asm("r2") = c;
  __asm volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2) : "memory");
  return r0;
}
long schedc_read(void *to, long bytes) { return kernel_call(3, 0, (long)to, bytes); }
long schedc_write(const void *from, long bytes) { return kernel_call(4, 1, (long)from, bytes); }
void *schedc_allocate(long bytes) { static char heap[1 << 16]; return bytes < 1 << 16 ? heap : 0; }
int main(void);
void _start(void) { kernel_call(1, main(), 0, 0); }
"""
BARE_ARM = Target(
    name="32-bit Arm with no operating system's library",
    compilers=[Compiler("arm-none-eabi-gcc", "gcc-arm-none-eabi")],
    runner=Emulator(
        command=["qemu-arm"],
        freestanding=True,
        support=BARE_ARM_SUPPORT,
        linkers=[Compiler("arm-none-eabi-gcc", "gcc-arm-none-eabi")],
        link_flags=["-nostartfiles"],
    ),
)
CHILD = Target(name="child", runner=Emulator(link_flags=["-lm"], timeout=1))


@pytest.mark.parametrize("target", [AARCH64, BARE_ARM], ids=["aarch64", "bare-arm"])
def test_an_emulated_call_carries_windows_scalars_and_configs(target):
    need_programs(target.compilers[0].command, *target.runner.command)
    x = np.arange(64, dtype=np.int8).reshape(4, 16)[::-1, 8::3]
    block, state = np.full((6, 4), -1.0), ConfigState({(Tally, "scale"): 0.1})
    transpose.compile(target)(state, on=True, bias=-3, x=x, y=block[::-2])
    assert (block[::-2] == (x.T - 3) * 0.1).all() and (block[::2] == -1).all()
    assert state[Tally, "rows"] == -5000000004


def test_an_emulated_target_runs_its_own_instructions():
    need_programs("aarch64-linux-gnu-gcc", "qemu-aarch64")
    p = calling('__asm("fmov %s0, 1.0" : "=w"({y_data}));')
    check_equivalent(calling("{y_data} = 1;"), p, AARCH64, trials=2)
    assert "fmov" in p.compile(AARCH64).assembly()


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("__builtin_trap();", "stopped by signal"),
        ("for (;;) {{}}", "stopped after 1 s"),
        ("exit(0);", "stopped before it gave its results"),
        ("{y_data} = (&{y_data})[1] = 1;", "wrote outside its outputs"),
    ],
)
def test_a_fault_in_another_process_is_an_error_here(template, message):
    y = np.zeros(1, np.float32)
    with pytest.raises(ToolchainError, match=message):
        calling(template).compile(CHILD)(y)
    assert y == 0


def test_a_missing_emulator_names_its_package():
    target = replace(CHILD, runner=Emulator(command=["no-such-qemu"], package="qemu-user"))
    with pytest.raises(ToolchainError, match="install qemu-user"):
        run_square(square.compile(target))
