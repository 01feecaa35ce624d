"""Tails, group broadcast, hints, register lengths and missing tools on NEON, SVE and RVV."""

import os
import re
from dataclasses import replace

import numpy as np
import pytest

import schedc
from schedc import DRAM, Compiler, InProcess, Target, ToolchainError, platforms, proc_from_source
from schedc.platforms import linux_targets, portable
from schedc.platforms.kit.scalable import ScalableRegisters
from schedc.platforms.rvv import platforms as rvv
from schedc.platforms.sve import platforms as sve
from schedc.runtime.tools import find_program
from schedc.stdlib import scheduling
from schedc.stdlib.prefetch import insert_prefetch
from tests.support.comparison import define
from tests.support.numbers import DTYPES, assert_same
from tests.support.toolchains import need_target

NAMES = ("neon", "sve", "rvv")


class GUARDED(DRAM):
    """Each array ends where a page begins that cannot be accessed."""

    @classmethod
    def global_(cls):
        return """\
#include <sys/mman.h>
static void *guarded(size_t size) {
  char *block = mmap(0, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED || mprotect(block + (1 << 16), 1 << 16, PROT_NONE)) abort();
  return block + (1 << 16) - size;
}"""

    @classmethod
    def alloc(cls, new_name, prim_type, shape, srcinfo):
        return f"{prim_type} *{new_name} = guarded(sizeof({prim_type}) * ({shape[0]}));"

    @classmethod
    def free(cls, new_name, prim_type, shape, srcinfo):
        return ""


LONGEST = 35
TAILS = [  # the types of a and b, a's length, and what is stored in b[i]
    ("f32", "f32", "n", "a[i] + 1.0"),
    ("f64", "f32", "n", "a[i]"),
    ("f16", "bf16", "n", "a[i]"),
    ("f8e4m3", "f16", "n", "a[i]"),
    ("i16", "ui8", "n", "a[i] / 3"),
    ("ui8", "ui8", "n", "a[i] + 1"),
    ("f32", "f32", "3 * n - 2", "a[3 * i]"),
    ("f32", "f32", "(n + 1) / 2", "a[i / 2]"),
]


def guarded_loops():
    parameters, lines = [], [f"for n in seq(1, {LONGEST + 1}):"]
    for k, (source, result, length, value) in enumerate(TAILS):
        parameters += [f"x{k}: {source}[{3 * LONGEST}], y{k}: {result}[{LONGEST}, {LONGEST}]"]
        lines += [
            f"  a{k}: {source}[{length}] @ GUARDED",
            f"  b{k}: {result}[n] @ GUARDED",
            f"  for j in seq(0, {length}): a{k}[j] = x{k}[j]",
            f"  for i in seq(0, n): b{k}[i] = {value.replace('a[', f'a{k}[')}",
            f"  for j in seq(0, n): y{k}[n - 1, j] = b{k}[j]",
        ]
    return proc_from_source("\n  ".join([f"def tails({', '.join(parameters)}):", *lines]))


def tail_arguments():
    arguments = []
    for source, result, _, _ in TAILS:
        arguments.append(np.arange(1, 3 * LONGEST + 1).astype(DTYPES[source]))
        arguments.append(np.zeros((LONGEST, LONGEST), DTYPES[result]))
    return arguments


@pytest.mark.parametrize("name", NAMES)
def test_tails_touch_nothing_past_the_end(name):
    need_target(name)
    p = plain = guarded_loops()
    for loop in plain.find_loop("i", many=True):
        p = scheduling.vectorize(p, loop, platforms.get(name), interleave=1)
    wanted, got = tail_arguments(), tail_arguments()
    plain.interpret(*wanted)
    p.compile(target=name, opt="-O1")(*got)
    for ours, theirs, tail in zip(got[1::2], wanted[1::2], TAILS):
        assert_same(ours.ravel(), theirs.ravel(), str(tail))


def test_the_guard_page_stops_a_stray_load():
    need_target("neon")
    stray = schedc.instr_from_source(
        "def stray(a: [f32][1], y: f32):\n  y = a[0]", "*{y} = (&{a_data})[1];"
    )
    source = "def f(y: f32):\n  a: f32[1] @ GUARDED\n  a[0] = 1.0\n  stray(a[0:1], y)"
    p = proc_from_source(source, {"stray": stray, "GUARDED": GUARDED})
    with pytest.raises(ToolchainError, match="signal 11"):
        p.compile(target="neon")(np.zeros((), "f4"))


SCALE = define("""
    def scale(n: size, s: f32[4 * n], x: f32[8 * n], y: f32[8 * n]):
        for i in seq(0, 8 * n):
            y[i] = x[i] * s[i / 2]
""")


def run_scale(kernel):
    s, x, y = np.arange(20, dtype="f4"), np.arange(40, dtype="f4"), np.zeros(40, "f4")
    kernel(s=s, x=x, y=y)
    assert (y == x * np.repeat(s, 2)).all()


ASSEMBLY = {
    "neon": ["tbl|zip1", "prfm\tpldl2keep", "prfm\tpstl1keep", "yield", "dmb\tish"],
    "sve": ["tbl\tz", "prfm\tpldl2keep", "prfm\tpstl1keep", "yield", "dmb\tish"],
    "rvv": ["vrgather", "prefetch.r", "prefetch.w", "pause|0x0100000f|16777231", "fence\trw"],
}


@pytest.mark.parametrize("name", NAMES)
def test_group_broadcast_and_hints_reach_the_assembly(name):
    need_target(name)
    platform, gap = platforms.get(name), SCALE.find("y[_] = _").before()
    p = insert_prefetch(SCALE, gap, "x[i + 64]", 2, platform.prefetch)
    p = insert_prefetch(p, gap, "y[i + 64]", 3, portable.prefetch_write)
    for hint in portable.pause, portable.fence:
        p = scheduling.insert_noop(p, SCALE.find_loop("i").before())
        p = scheduling.replace(p, "noop(_)", hint)
    kernel = scheduling.vectorize(p, "i", platform).compile(target=name)
    run_scale(kernel)
    for wanted in ASSEMBLY[name]:
        assert re.search(wanted, kernel.assembly().lower()), wanted


@pytest.mark.parametrize(("name", "emulated"), [("sve256", sve.emulated), ("rvv256", rvv.emulated)])
def test_code_for_long_registers_stops_on_short_ones(name, emulated):
    need_target(name)
    p = scheduling.vectorize(SCALE, "i", platforms.get(name))
    run_scale(p.compile(target=name))
    with pytest.raises(ToolchainError, match="at least 256 bits"):
        run_scale(p.compile(target=emulated(128)))


@pytest.mark.parametrize(("bits", "obstacle"), [(256, None), (512, "only 256 bits")])
def test_a_host_with_short_registers_leaves_the_call_to_the_fallback(bits, obstacle):
    class Imagined(ScalableRegisters):
        header, length = "", "256"

    runner = linux_targets.LongEnough(bits=bits, memory=Imagined, probe=Target(name="host"))
    assert obstacle in runner.obstacle() if obstacle else runner.obstacle() is None


@pytest.mark.parametrize(("features", "name"), [("neon sve", "neon"), ("rvv", "rvv")])
def test_such_a_host_runs_it_natively(monkeypatch, features, name):
    platform = platforms.get(name)
    for module in schedc, linux_targets:
        monkeypatch.setattr(module, "cpu_features", lambda: frozenset(features.split()))
    assert platforms.native() is platform
    runner = InProcess(cpu_features=[name])
    assert linux_targets.AARCH64.best(platform.target, runner).runner is runner


@pytest.mark.parametrize(
    ("name", "present", "package"),
    [
        ("neon", ["qemu-aarch64"], "gcc-aarch64-linux-gnu or clang-19"),
        ("sve", [], "qemu-user"),
        ("rvv", ["qemu-riscv64"], "clang-19"),
        ("rvv", ["qemu-riscv64", "clang"], "gcc-riscv64-linux-gnu"),
    ],
)
def test_a_missing_tool_names_its_package(monkeypatch, tmp_path, name, present, package):
    need_target(name)
    for program in present:
        os.symlink(find_program(program), tmp_path / program)
    target = replace(platforms.get(name).target)
    if target.fallback:
        pytest.skip("this host runs it natively")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ToolchainError, match=f"install {package}"):
        run_scale(SCALE.compile(target=target))


def test_a_missing_c_library_names_its_package():
    need_target("rvv")
    bare = Compiler("clang", "clang-19", ["--target=riscv64-linux-gnu", "-nostdlibinc"])
    with pytest.raises(ToolchainError, match="install libc6-dev-riscv64-cross"):
        SCALE.compile(target=replace(rvv.emulated(128), compilers=[bare]))


HALVES = """
    def halves(x: f32[8], y: f32[8]):
        h: f16[8]
        for j in seq(0, 8): h[j] = x[j]
        for i in seq(0, 8): y[i] = h[i]
        h[1] = 0.0
        for i in seq(0, 8): h[i] = y[i] + 1.0
        y[0] = h[1]
"""


@pytest.mark.parametrize("cc", [None, "clang"])
@pytest.mark.parametrize("name", NAMES)
def test_vector_and_scalar_code_see_each_others_halves(name, cc):
    need_target(name, cc)
    p = define(HALVES)
    for loop in p.find_loop("i", many=True):
        p = scheduling.vectorize(p, loop, platforms.get(name))
    x, y = np.arange(8, dtype="f4"), np.zeros(8, "f4")
    p.compile(target=name, cc=cc)(x, y)
    assert y.tolist() == [2, *range(1, 8)]
