"""The example schedules on Helium, Hexagon and Ascend: their values, and their loops."""

from __future__ import annotations

import re
from functools import cache

import numpy as np
import pytest

from benchmarks import instruction_counts
from examples import exp2, mx_dequant
from schedc import Emulator, ToolchainError, platforms, proc
from schedc.platforms import ascend
from schedc.stdlib.scheduling import hardware_loop, mark_hardware_loops, vectorize
from tests.support.numbers import DTYPES, assert_same, quietly
from tests.support.toolchains import need_target

TARGETS = ("helium", "hexagon", "ascend")


@cache
def scheduled(example, target):
    return example.schedule(platforms.get(target))


def kernel(example, target):
    need_target(target)
    return scheduled(example, target).compile(target)


@quietly
def check_dequantisation(run, codes, scales):
    q, scale = codes.view(DTYPES["f8e4m3"]), scales.view(DTYPES["e8m0"])
    y = np.zeros(q.shape, np.float32)
    run(q=q, scale=scale, y=y)
    wanted = q.astype(np.float64) * scale.astype(np.float64).repeat(32, axis=1)
    assert_same(y.ravel(), wanted.astype(np.float32).ravel(), "mx_dequant")


def random_bytes(rows, columns, offset=0):
    count = rows * columns + offset
    return np.random.default_rng(count).integers(0, 256, count, np.uint8)[offset:].reshape(rows, -1)


@pytest.mark.parametrize("target", TARGETS)
def test_mx_dequant_is_exact_on_every_pair_and_at_any_size(target):
    run, every = kernel(mx_dequant, target), np.arange(256, dtype=np.uint8)
    for blocks in (8, 1):  # Ascend has one path for eight blocks, and one for those left over
        codes, scales = np.tile(every, 256), every.repeat(8)
        check_dequantisation(run, codes.reshape(-1, 32 * blocks), scales.reshape(-1, blocks))
    for rows, blocks in [(1, 1), (3, 7), (129, 9), (2, 26)]:
        check_dequantisation(run, random_bytes(rows, 32 * blocks, 101), random_bytes(rows, blocks))


@pytest.mark.parametrize("target", TARGETS)
def test_exp2_at_any_size(target):
    for n in (1, 4, 67, 40_001):
        x, y = np.linspace(-126, 127, n, dtype=np.float32), np.zeros(n, np.float32)
        kernel(exp2, target)(x=x, y=y)
        assert (abs(y - np.exp2(x.astype(float))) <= 4 * np.spacing(y)).all()


def mnemonics(assembly):
    return re.findall(r"^\t([a-z]\w*)", assembly, re.MULTILINE)


def test_heliums_exp2_is_one_tail_predicated_loop_with_no_address_arithmetic():
    before, body, after = re.split(r"\t(?:dlstp|letp)\b.*", kernel(exp2, "helium").assembly())
    assert [name for name in mnemonics(body) if name[0] != "v" or name == "vctp"] == ["pld"]
    assert len(re.findall(r"v(?:ldr|str)w.*\], #16", body)) == 2
    assert not {"vfma", "vmul", "vstr", "vstrw"} & set(mnemonics(after))


def test_heliums_mx_dequant_is_one_low_overhead_loop_over_blocks():
    names = mnemonics(kernel(mx_dequant, "helium").assembly())
    assert names.count("le") == 1 and {"dls", "wls"} & set(names)
    assert names.count("vldrb") == 8 and "bl" not in names


def test_hexagons_mx_dequant_is_loop0_within_loop1():
    assembly = kernel(mx_dequant, "hexagon").assembly()
    outer = re.search(r"loop1\(#*(\.\w+),", assembly)[1]
    inner = re.search(r"loop0\((\.\w+),", assembly)[1]
    assert re.search(rf"^{inner}:(.*\n)?.*Parent Loop {outer[2:]}", assembly, re.MULTILINE)
    assert ":endloop0" in assembly and ":endloop1" in assembly and "call" not in assembly


def test_a_masked_loop_that_stops_early_is_not_ended_by_its_mask():
    helium = platforms.get("helium")
    load, store = helium.instruction("load_zeroing"), helium.instruction("store_masked")
    HELIUM = helium.memory

    @proc
    def copy_some(trips: size, n: size, x: f32[n], y: f32[n]):
        assert 4 * trips <= n
        for i in hwloop(0, trips):
            v: f32[4] @ HELIUM
            load(v, x[4 * i : 4 * i + 4], n - 4 * i)
            store(y[4 * i : 4 * i + 4], v, n - 4 * i)

    need_target("helium")
    x, y = np.ones(30, np.float32), np.zeros(30, np.float32)
    copy_some.compile(helium)(trips=2, x=x, y=y)
    assert y.tolist() == [1] * 8 + [0] * 22


def test_a_masked_reduction_in_a_helium_loop():
    @proc
    def dot(n: size, x: f32[n], y: f32[n], total: f32):
        for i in seq(0, n):
            total += x[i] * y[i]

    need_target("helium")
    helium = platforms.get("helium")
    p, parts = vectorize(dot, "i", helium, rc=True)
    run = hardware_loop(p, parts.loop).compile(helium)
    for n in (1, 6, 8):
        x, total = np.arange(1, n + 1, dtype=np.float32), np.ones((), np.float32)
        run(x=x, y=x, total=total)
        assert total == 1 + x @ x
    assert "letp" in run.assembly()


def test_ascend_needs_no_duplicate_and_no_setup_in_a_loop():
    source = kernel(mx_dequant, "ascend").c_source
    assert "E2B_B32, POST_UPDATE" in source and "vdup" not in source
    assert not re.search(r"[-+]= ", source[source.index("__VEC_SCOPE__") :])
    counts = []
    for p in (scheduled(mx_dequant, "ascend"), instruction_counts.duplicating_schedule()):

        def run(p=p, **arguments):
            counts.append(ascend.count_instructions(p, **arguments))

        check_dequantisation(run, random_bytes(128, 256), random_bytes(128, 8))
    ours, theirs = counts
    assert (ours.duplicates, ours.setups, ours.setups_in_loops) == (0, 5, 0)
    assert ours.loads + ours.stores + ours.computations == 128 * 18 + 16 * 7
    assert (theirs.duplicates, theirs.setups_in_loops) == (128 * 8, 128 * 8 * 2)


@pytest.mark.parametrize("target", ["helium", "hexagon"])
def test_counting_sees_each_instruction_of_a_loop(target):
    @proc
    def double(n: size, y: f32[n]):
        for i in seq(0, n):
            y[i] = y[i] + y[i]

    need_target(target)
    platform = platforms.get(target)
    p = mark_hardware_loops(double, platform)
    short, long = (
        instruction_counts.executed(p, platform.target, {"y": np.ones(n, np.float32)})
        for n in (100, 200)
    )
    assert (long - short) % 100 == 0 and 3 <= (long - short) / 100 <= 6  # load, add, store, ...


@pytest.mark.parametrize(
    ("target", "package"), [("helium", "clang-19"), ("hexagon", "clang-19"), ("ascend", "g\\+\\+")]
)
def test_a_missing_tool_names_its_package(target, package, monkeypatch, tmp_path):
    @proc
    def one(y: f32):
        y = 1.0

    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ToolchainError, match="install qemu" if target != "ascend" else package):
        one.compile(target)(np.zeros((), np.float32))
    with pytest.raises(ToolchainError, match=f"install {package}"):
        one.compile(target).assembly()


@pytest.mark.parametrize("missing", ["no-such-linker", "/no/such/header.h"])
def test_so_does_anything_else_that_an_emulator_needs(missing):
    assert "install dsp-sdk" in Emulator(needs=((missing, "dsp-sdk"),)).obstacle()


def test_hexagon_loads_from_an_array_that_is_shorter_than_a_vector():
    @proc
    def through(x: ui16[32], y: i32[32]):
        t: ui16[32]
        for k in seq(0, 32):
            t[k] = x[31 - k]
        for i in seq(0, 32):
            y[i] = t[i]

    need_target("hexagon")
    x, y = np.arange(1000, 1032, dtype=np.uint16), np.zeros(32, np.int32)
    vectorize(through, "i", platforms.get("hexagon")).compile("hexagon")(x, y)
    assert (y == x[::-1]).all()
