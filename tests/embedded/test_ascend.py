"""Ascend's instructions against their bodies, and what its model and its memory refuse."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pytest

from schedc import (
    HardwareLoopError,
    MemGenError,
    SchedulingError,
    ToolchainError,
    instr,
    proc,
    proc_from_source,
)
from schedc.platforms.ascend import (
    PLATFORM,
    UB,
    VREG,
    copy_in,
    copy_out,
    instructions,
    move_on_chip,
)
from schedc.runtime.tools import find_program
from schedc.stdlib.scheduling import hardware_loop, mark_hardware_loops, vectorize
from tests.support.numbers import DTYPES, assert_same, quietly
from tests.support.toolchains import need_target

NAMES = {**vars(instructions), "UB": UB, "VREG": VREG}
NAMES |= {f"in_{kind}": copy_in(kind) for kind in ("f32", "f8e4m3", "e8m0")}
NAMES |= {"out": copy_out("f32"), **{k: PLATFORM.instruction(k) for k in ("load", "store")}}
ENTER = ["set_copied_in()", "wait_copied_in()", "open_vector_scope()"]
LEAVE = ["close_vector_scope()", "set_computed()", "wait_computed()"]


def procedure(parameters, lines, **names):
    return proc_from_source("\n    ".join([f"def f({parameters}):", *lines]), NAMES | names)


def call_lines(name, instruction, row):
    """Each operand has a row of the pool of its type. Only the first is written."""
    before, loads, arguments, stores = [], [], [], []
    for k, a in enumerate(instruction.args()):
        if not a.type().is_numeric() or not a.is_tensor():
            arguments.append("n" if not a.type().is_numeric() else "s")
            continue
        kind, shape = a.type().spelling(), [extent.constant() for extent in a.shape()]
        before += [f"u{k}: {kind}[256] @ UB", f"in_{kind}(256, u{k}, pool_{kind}[{k}, :])"]
        arguments.append(f"u{k}[0:{shape[0]}]" if a.mem() is UB else f"r{k}")
        if a.mem() is VREG:
            parts = [f"r{k}[{part}, :]" for part in range(4)] if len(shape) == 2 else [f"r{k}"]
            pairs = [(r, f"u{k}[{64 * at}:{64 * at + shape[-1]}]") for at, r in enumerate(parts)]
            loads += [f"r{k}: {kind}{shape} @ VREG"]
            loads += [f"{'load' if kind == 'f32' else 'load_bytes'}({r}, {u})" for r, u in pairs]
            stores += [f"store({u}, {r})" for r, u in pairs if k == 0]
    work = [*ENTER, *loads, f"{name}({', '.join(arguments)})", *stores, *LEAVE]
    lines = [*before, *work, f"out(256, u0, y[{row}, :])", "wait_for_all_pipes()"]
    return ["if n > 0:", *(f"    {line}" for line in lines)]


@quietly
def test_every_instruction():
    need_target("ascend")
    tested = [*PLATFORM.instructions, *instructions.widen_parts, instructions.interleave_parts]
    named = {f"instruction{k}": each for k, each in enumerate(tested)}
    lines = [line for row, item in enumerate(named.items()) for line in call_lines(*item, row)]
    pools = ", ".join(f"pool_{kind}: {kind}[4, 256]" for kind in ("f32", "f8e4m3", "e8m0"))
    lines = ["s: f32", "s = pool_f32[3, 0]", *lines]
    p = procedure(f"n: size, {pools}, y: f32[{len(tested)}, 256]", lines, **named)
    rng = np.random.default_rng(0)
    inputs = {"pool_f32": rng.uniform(0.1, 9, (4, 256)).astype(np.float32)}
    inputs["pool_f32"][1, ::3] *= -1
    codes = rng.permuted(np.tile(np.arange(256, dtype=np.uint8), (4, 1)), axis=1)
    codes[1, :4] = 0, 255, 127, 128
    inputs |= {f"pool_{kind}": codes.view(DTYPES[kind]) for kind in ("f8e4m3", "e8m0")}
    for n in (5, 64, 2**32 + 1):
        got, wanted = np.zeros((2, len(tested), 256), np.float32)
        p.compile("ascend", opt="-O0")(n=n, y=got, **inputs)
        p.interpret(n=n, y=wanted, **inputs)
        for instruction, ours, theirs in zip(tested, got, wanted):
            if re.search("exp|log|erf|tanh|rsqrt", instruction.name()):
                promised = np.isfinite(theirs) | ("approx" not in instruction.name())
                np.testing.assert_allclose(ours[promised], theirs[promised], rtol=2**-21)
            else:
                assert_same(ours, theirs, instruction.name())


@instr("vlds({dst_data}, &{src_data}, {offset}, NORM);")
def load_at(dst: [f32][64] @ VREG, src: [f32][64] @ UB, offset: index):
    for i in seq(0, 64):
        dst[i] = src[i]


@instr(
    "copy_gm_to_ubuf_align_v2((uint8_t *)&{u_data}, (uint8_t *)&{y_data}, 0, {bursts}, 0, 0, 0, "
    "false, 0, 0, 0);"
)
def empty_bursts(bursts: index, u: [f32][64] @ UB, y: [f32][64]):
    for i in seq(0, 64):
        u[i] = y[i]


FAULTS = {
    "misaligned": ("load(v, u)", "load_at(v, u, 1)"),
    "outside the 248 KB": ("load(v, u)", "load_at(v, u, 63480)"),
    "vlds: it races": ("wait_copied_in()", "pass"),
    "copy_ubuf_to_gm_align_v2: it races": ("wait_computed()", "pass"),
    "wait for ever": ("set_copied_in()", "pass"),
    "mem_bar": ("store_load_barrier()", "pass"),
    "outside __VEC_SCOPE__": ("v: f32[64] @ VREG", "v: f32[64] @ VREG\nload(v, u)"),
    "inside __VEC_SCOPE__": ("store_load_barrier()", "out(64, u, y)"),
    "1 to 4095 bursts": ("in_f32(64, u, y)", "empty_bursts(4096, u, y)"),
    "to_ubuf_align_v2: a scalar store is": ("in_f32(64, u, y)", "y[9] = 9.0\nin_f32(64, u, y)"),
    "to_gm_align_v2: a scalar store is": ("out(64, u, y)", "y[9] = 9.0\nout(64, u, y)"),
    "overwritten its cached line": ("out(64, u, y)", "s = y[9]\nout(64, u, y)\ns += y[9]"),
    "out of reach": ("store_load_barrier()", "store_load_barrier()\ns = 1.0"),
}


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_the_model_stops_at_each_fault(cc):
    if not find_program(cc):
        pytest.skip(f"needs {cc}")
    sound = ["u: f32[64] @ UB", "v: f32[64] @ VREG", "in_f32(64, u, y)", *ENTER, "load(v, u)"]
    sound += ["store(u, v)", "store_load_barrier()", "load(v, u)", *LEAVE, "out(64, u, y)"]
    lines = []
    for k, change in enumerate([*FAULTS.values(), ("", "")]):
        body = "\n".join(sound).replace(*change).split("\n")
        lines += [f"if fault == {k}:", *(f"    {line}" for line in body)]
    names = {"load_at": load_at, "empty_bursts": empty_bursts}
    run = procedure("fault: index, y: f32[64], s: f32", lines, **names).compile("ascend", cc, "-O0")
    y, s = np.arange(64, dtype=np.float32), np.zeros((), np.float32)
    for k, message in enumerate(FAULTS):
        with pytest.raises(ToolchainError, match=f"Ascend model: .*{message}"):
            run(k, y, s)
    run(len(FAULTS), y, s)
    assert y.tolist() == list(range(64))


def test_alignment_and_capacity_are_also_checked_before_any_run():
    with pytest.raises(TypeError, match="aligned"):
        procedure("", ["u: f32[128] @ UB", "v: f32[64] @ VREG", "load(v, u[4:68])"])

    def holding(size):
        lines = [f"{name}: f32[{size}] @ UB" for name in "ab"]
        return procedure("y: f32[8]", [*lines, "in_f32(8, a[0:8], y)", "in_f32(8, b[0:8], y)"])

    with pytest.raises(MemGenError, match="capacity of UB"):
        holding(31744).c_code_str("ascend")
    assert "get_imm(0x0)" in holding(31680).c_code_str("ascend")  # the failure left nothing behind


@proc
def scale_rows(m: size, n: size, gain: f32[m], x: f32[m, n + 2], y: f32[m, n]):
    for r in seq(0, m):
        for i in seq(0, n):
            y[r, i] = y[r, i] + gain[r] * x[r, i + 2] - 3.0


def test_vectorize_streams_a_loop_through_the_chip():
    need_target("ascend")
    p = mark_hardware_loops(vectorize(scale_rows, "i", PLATFORM), PLATFORM)
    for n in (1, 64, 23_457):
        x = np.arange(2 * n + 4, dtype=np.float32).reshape(2, -1)
        gain, y = np.array([2, -1], np.float32), np.ones((2, n), np.float32)
        p.compile("ascend", opt="-O0")(gain=gain, x=x, y=y)
        assert (y == gain[:, None] * x[:, 2:] - 2).all()
    with pytest.raises(HardwareLoopError, match="may not hold `dcci"):
        hardware_loop(p, "io").c_code_str("ascend")


def test_what_cannot_go_on_chip_is_refused():
    with pytest.raises(SchedulingError, match="tile the loops"):
        move_on_chip(scale_rows, "r")
    with pytest.raises(SchedulingError, match="except_for"):
        move_on_chip(scale_rows, "r", except_for=["z"])
    lines = ["for i in seq(0, 64):", "    if i < count[0]: y[i] = 1.0"]
    with pytest.raises(SchedulingError, match=r"cannot load `count\[0\]`"):
        move_on_chip(procedure("count: i32[1], y: f32[64]", lines), "i")
    with pytest.raises(TypeError, match="4095"):
        lines = ["u: f32[32768] @ UB", "rows(4096, u, x)"]
        procedure("x: f32[4096, 8]", lines, rows=copy_in("f32", 8))


@proc
def mixed(n: size, a: f32, x: f32[n], y: f32[n]):
    for j in seq(0, n):
        y[j] = x[j] + 1.0
    for i in seq(0, n):
        y[i] = a * y[i]
    for k in seq(0, n):
        a += y[k]


def test_scalar_code_and_vector_code_share_arrays_and_scalars():
    need_target("ascend")
    x, y, a = np.arange(100, dtype=np.float32), np.zeros(100, np.float32), np.float32([2])
    vectorize(mixed, "i", PLATFORM).compile("ascend", opt="-O0")(a=a, x=x, y=y)
    assert (y == 2 * x + 2).all() and a == 2 + y.sum()


@pytest.mark.parametrize("rows", ["5000", "n"])
def test_many_rows_take_several_copies(rows):
    need_target("ascend")
    lines = [f"for r in seq(0, {rows}): y[r, 1] = y[r, 1] + 1.0"]
    p = procedure(f"n: size, y: f32[{rows}, 3]", lines)
    y = np.arange(15_000, dtype=np.float32).reshape(-1, 3)
    wanted = y + np.float32([0, 1, 0])
    vectorize(p, "r", PLATFORM).compile("ascend", opt="-O0")(n=5000, y=y)
    assert (y == wanted).all()


@quietly
def test_division_and_roots_keep_their_stated_bounds_at_the_worst_rounding():
    need_target("ascend")
    forms = {"1.5 / V": 1, "sqrt(V)": 1, "rsqrt(V)": 3, "tanh(V)": 2, "tanh(V, approx=True)": 4}
    lines = [f"y[{k}, i] = {form.replace('V', 'x[i]')}" for k, form in enumerate(forms)]
    p = procedure("n: size, x: f32[n], y: f32[5, n]", [f"for i in seq(0, n): {s}" for s in lines])
    for loop in p.body():
        p = vectorize(p, loop, PLATFORM)
    worst = replace(PLATFORM.target, flags=(*PLATFORM.target.flags, "-DSCHEDC_ASCEND_WORST"))
    x = np.append(np.geomspace(1e-3, 16, 40_000), -1e-40).astype(np.float32)
    y, v = np.zeros((5, len(x)), np.float32), x[:-1].astype(float)
    p.compile(worst, opt="-O0")(x=x, y=y)
    exact = np.array([1.5 / v, v**0.5, v**-0.5, np.tanh(v), np.tanh(v)])
    errors = (abs(y[:, :-1] - exact) / np.spacing(exact.astype(np.float32))).max(axis=1)
    assert (errors > 0.9).all() and (errors <= [*forms.values()]).all()
    assert y[:3, -1].tolist() == [-np.inf, 0, -np.inf]  # a subnormal counts as zero
