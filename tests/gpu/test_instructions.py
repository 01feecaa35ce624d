"""Each instruction does what its body says, and `replace` finds it."""

from functools import cache

import numpy as np
import pytest

from schedc import SchedcError, SchedulingError, ToolchainError
from schedc.ir.scalars import SCALARS_BY_NAME
from schedc.platforms.kit.operations import TYPES, bits
from schedc.runtime.arrays import dtype_of
from schedc.stdlib.gpu import insert_barrier
from schedc.stdlib.prefetch import prefetch_offset_from_access
from schedc.stdlib.scheduling import *
from tests.support.gpu import AMDGCN, CUDA, PLACES, kernel, platform_at, run
from tests.support.toolchains import need_programs, needs_nvcc

WIDE = ["f32", "f64", "i32", "ui32", "i64", "ui64"]


def dtype(precision):
    return dtype_of(SCALARS_BY_NAME[precision])


@cache
def warp_operations(gpu):
    """Two warps apply every shuffle and reduction in every precision, each to a row of `y`."""
    w, lines, instructions = gpu.warp, [], []
    for t in WIDE:
        sources = {"3": ("broadcast", None), f"(i + 5) % {w}": ("rotate", 5)}
        sources["i + 4 - 8 * (i / 4 % 2)"] = ("butterfly", 4)
        lines += [f"a_{t}: {t}[{w}] @ REGISTER", f"b_{t}: {t}[{w}] @ REGISTER", f"s_{t}: {t}"]
        lines += [f"for l in threads(0, {w}):", f"    a_{t}[l] = x_{t}[warp, l]"]
        steps = [(f"b_{t}[i] = a_{t}[{source}]", f"b_{t}[l]") for source in sources]
        steps += [(f"s_{t} = {op}(s_{t}, a_{t}[i])", f"s_{t}") for op in ("max", "min")]
        steps += [(f"s_{t} += a_{t}[i]", f"s_{t}")]
        instructions += [
            gpu.shuffle(pattern, t, distance) for pattern, distance in sources.values()
        ]
        instructions += [gpu.warp_reduction(op, t) for op in ("max", "min", "add")]
        for row, (step, result) in enumerate(steps):
            lines += [f"s_{t} = 7", f"for i in seq(0, {w}):", f"    {step}"]
            lines += [f"for l in threads(0, {w}):", f"    y_{t}[warp, {row}, l] = {result}"]
    signature = ", ".join(f"x_{t}: {t}[2, {w}], y_{t}: {t}[2, 6, {w}]" for t in WIDE)
    plain = p = kernel(signature, "\n    ".join(["for warp in threads(0, 2):", *lines]))
    for loop, instruction in zip(plain.find_loop("i", many=True), instructions, strict=True):
        p = replace(p, loop, instruction)
    return plain, p


@pytest.mark.parametrize("place", PLACES)
def test_shuffles_and_warp_reductions(place):
    gpu, rng = platform_at(place), np.random.default_rng(2)
    plain, p = warp_operations(gpu)
    inputs = {}
    for t in WIDE:
        x = inputs[f"x_{t}"] = rng.integers(-(2**63), 2**63, (2, gpu.warp))
        inputs[f"x_{t}"] = (x >> 50 if t.startswith("f") else x).astype(dtype(t))
    inputs["x_f32"][1, [0, 9]] = np.nan
    got, wanted = ({f"y_{t}": np.zeros((2, 6, gpu.warp), dtype(t)) for t in WIDE} for _ in "ab")
    plain.interpret(**inputs, **wanted)
    run(p, place, **inputs, **got)
    for name in got:
        np.testing.assert_array_equal(got[name], wanted[name], name)


def vector_copies(gpu, types=("f8e4m3", "f16", "f32", "i64")):
    """Through registers to shared memory, and through registers again, at every width."""
    lines, signature, instructions = [], [], {}
    for t in types:
        signature += [f"x_{t}: {t}[2, 64]", f"y_{t}: {t}[2, 64]"]
        lines.insert(0, f"assert aligned(x_{t}, 16) and aligned(y_{t}, 16)")
        lines += [f"s_{t}: {t}[2, 16] @ SHARED", "for t in threads(0, 2):"]
        for n in (n for n in (2, 4, 8, 16) if n * bits(t) <= 128):
            load, store, r = f"load_{t}_{n}", f"store_{t}_{n}", f"r{n}"
            instructions[load] = gpu.instruction("load", t, lanes=n)
            instructions[store] = gpu.instruction("store", t, lanes=n)
            lines += [
                f"    {r}: {t}[{n}] @ REGISTER",
                f"    {load}({r}, x_{t}[t, {n}:{2 * n}])",
                f"    {store}(s_{t}[t, 0:{n}], {r})",
                f"    {load}({r}, s_{t}[t, 0:{n}])",
                f"    {store}(y_{t}[t, {n}:{2 * n}], {r})",
            ]
    return kernel(", ".join(signature), "\n".join(lines), **instructions)


@pytest.mark.parametrize("place", ["cuda_model", "on_device"])
def test_vector_loads_and_stores(place):
    p, rng = vector_copies(platform_at(place), TYPES), np.random.default_rng(3)
    arrays = {}
    for t in TYPES:
        arrays[f"x_{t}"] = rng.integers(1, 100, (2, 8 * bits(t)), np.uint8).view(dtype(t))
        arrays[f"y_{t}"] = np.zeros((2, 64), dtype(t))
    run(p, place, **arrays)
    for t in TYPES:
        wanted, end = np.zeros((2, 64), dtype(t)), 256 // bits(t)
        wanted[:, 2:end] = arrays[f"x_{t}"][:, 2:end]
        assert arrays[f"y_{t}"].tobytes() == wanted.tobytes(), t


def with_hints_and_barriers(gpu):
    p = kernel("x: f32[128], y: f32[128]", "for t in threads(0, 128):\n    y[t] = x[t]")
    p = prefetch_offset_from_access(p, "x[_]", [4096], 2, gpu.prefetch)
    gap = p.find("y[_] = _").after()
    p = insert_barrier(insert_barrier(p, gap, gpu.barrier), gap, gpu.warp_barrier)
    if gpu is CUDA:
        p = insert_barrier(p, gap, gpu.range_barrier, "seq(32, 128)")
        p = insert_barrier(p, gap, gpu.predicate_barrier, "t < 64")
    return p


@needs_nvcc
def test_nvcc_takes_every_instruction():
    ptx = with_hints_and_barriers(CUDA).compile(target="cuda").assembly()
    for word in "prefetch.L2", "bar.sync", "bar.warp.sync", "barrier.sync":
        assert word in ptx
    assert "shfl.sync.bfly" in warp_operations(CUDA)[1].compile(target="cuda").assembly()
    ptx = vector_copies(CUDA).compile(target="cuda").assembly()
    assert "st.global.v4.b32" in ptx and "isspacep" not in ptx


def test_clang_takes_every_instruction():
    need_programs("clang")
    assert "s_barrier" in with_hints_and_barriers(AMDGCN).compile(target="amdgcn").assembly()
    assert "ds_bpermute_b32" in warp_operations(AMDGCN)[1].compile(target="amdgcn").assembly()
    assert "global_store_dwordx4" in vector_copies(AMDGCN).compile(target="amdgcn").assembly()


def test_an_instruction_that_the_target_lacks_is_refused():
    with pytest.raises(ToolchainError, match="team barriers"):
        with_hints_and_barriers(CUDA).compile(target="amdgcn")
    with pytest.raises(ToolchainError, match="needs gpu"):
        with_hints_and_barriers(AMDGCN).compile()


def test_the_library_holds_no_instruction_that_is_not_tested_here():
    assert {i.name().split("_")[1] for i in CUDA.instructions} == {"load", "store"}


def test_a_vector_must_be_proved_aligned():
    body = "r: f32[4] @ REGISTER\nfor i in seq(0, 4):\n    r[i] = x[i + 2]"
    p = kernel("x: f32[8]", f"assert aligned(x, 16)\n{body}")
    with pytest.raises(SchedulingError, match="aligned"):
        replace(p, "for i in _: _", CUDA.instruction("load", "f32"))


@pytest.mark.parametrize(
    "reason, body",
    [
        ("exactly one warp", "for t in threads(0, 64):\n    a[t] = 1.0\nadd(s, a[0:32])"),
        ("only its own values", "for t in threads(0, 32):\n    a[t] = 1.0\nadd(s, a[1:33])"),
        ("must be in registers", "add(s, x[0:32])"),
    ],
)
def test_a_warp_operation_takes_each_lanes_own_register(reason, body):
    body = f"s: f32\na: f32[64] @ REGISTER\n{body}"
    with pytest.raises(SchedcError, match=reason):
        kernel("x: f32[64]", body, add=CUDA.warp_reduction("add")).compile(target="cuda")


def test_unknown_warp_operations_are_clear_errors():
    for make in (
        lambda: CUDA.warp_reduction("xor"),
        lambda: CUDA.warp_reduction("add", "f16"),
        lambda: CUDA.shuffle("butterfly", distance=32),
        lambda: CUDA.shuffle("broadcast", distance=1),
    ):
        with pytest.raises(ValueError, match="must be one of|cannot have"):
            make()
