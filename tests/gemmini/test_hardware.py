"""Where the bodies follow the hardware and Exo's do not, what the memories refuse, and fences."""

from __future__ import annotations

import re

import numpy as np
import pytest

from schedc import SchedcError, proc_from_source
from schedc.errors import ConfigError, MemGenError, ToolchainError
from schedc.platforms import gemmini
from schedc.platforms.gemmini import *
from schedc.platforms.gemmini.counting import count_instructions

HEAD = """
def trial(x: i8[32, 64], y: i32[16, 16], scale: f32):
    t: i8[4, 16, 16] @ GEMM_SCRATCH
    low: i8[4, 5, 16] @ GEMM_SCRATCH
    sums: i32[16, 16] @ GEMM_ACCUM
    """


def trial(body):
    return proc_from_source(HEAD + body, globals())


TILE, BLOCK, BIAS = "16, 16, x[:16, :16], t[0]", "5, 4, x[:5, :]", "16, y[0:1, :], sums"
PRODUCT = "16, 16, 16, t[0], t[1], sums"


@pytest.mark.parametrize(
    "body, needs",
    [
        (f"ld_i8_block_id1({BLOCK}, low)", "== 256"),
        (f"ld_i8_block_id2({BLOCK}, t[:, 0:5, :])", "== 16 * n"),
        ("zero_block_id2(5, 4, t[:, 0:5, :])", "== 16 * n"),
        ("ld_i8_vector(x[0:16, 0], t[0, 0, :])", "stride(src, 0) == 1"),
        ("zero_i8_vector(t[0, :, 0])", "stride(dst, 0) == 1"),
        (f"config_ld_i8(64); zero_acc_i32(16, 16, sums); do_ld_i8({TILE})", "ConfigLoad.src"),
        (f"config_ld_i8(64); ld_acc_i32_vector({BIAS}); do_ld_i8({TILE})", "ConfigLoad.src"),
        (f"config_zero(); ld_i8({TILE}); do_zero_i8(16, 16, t[1])", "src_stride == 0"),
        (f"do_ld_acc_i32_vector({BIAS})", "src_stride == 0"),
        ("config_ld_i8(stride(y, 0)); do_ld_acc_i32(16, 16, y, sums)", "4 * stride(src, 0)"),
        (f"config_ld_i8_id1(64); do_ld_i8_block_id2({BLOCK}, t[:, 0:5, :])", "ConfigLoad_id2"),
        (
            "config_st_acc_i8(scale, 16, True); do_st_acc_i8(1, 1, sums[:1], x[:1, :1])",
            "dst_stride",
        ),
        (f"do_matmul_i8({PRODUCT})", "ConfigMatmul.done"),
        (f"config_ld_i8_s2_id1(64); do_ld_i8_id1({TILE})", "ConfigLoad_id1"),
        (f"config_ld_i8(64); config_ld_acc_i32_vector(True); do_ld_i8({TILE})", "ConfigLoad.src"),
        ("matmul_i8(4, 16, 16, t[:, 0, :], t[1], sums[0:4, :])", "stride(A, 0) == 16"),
    ],
)
def test_a_call_that_the_device_would_get_wrong_is_refused(body, needs):
    with pytest.raises(SchedcError, match=re.escape(needs)):
        trial(body)


def test_packed_blocks_have_no_v2_form():
    p = trial(f"ld_i8_block_id2({BLOCK}, low)")
    with pytest.raises(SchedulingError, match="== 256"):
        call_eqv(p, "ld_i8_block_id2(_)", ld_i8_block_id2_v2)
    trial("ld_i8_block_id1(5, 1, x[:5, :16], low[0:1])")  # one block has no neighbour


def test_a_plain_form_may_not_replace_code_under_a_hoisted_setting():
    p = trial(
        f"""config_ld_i8(64)
    for i in seq(0, 16):
        for j in seq(0, 16):
            sums[i, j] = 0.0
    do_ld_i8({TILE})"""
    )
    with pytest.raises(SchedulingError, match="ConfigLoad.src_stride"):
        replace(p, "for i in _: _", zero_acc_i32)


def test_a_plain_write_would_not_reach_the_device():
    p = trial(f"ConfigLoad.src_stride = stride(x, 0); do_ld_i8({TILE})")
    with pytest.raises(ConfigError, match="only an instruction"):
        p.c_code_str()
    assert "config_ld((64)" in replace(p, "ConfigLoad.src_stride = _", config_ld_i8).c_code_str()


def test_a_plain_form_leaves_what_its_body_says():
    p = trial(
        """ld_acc_i8(16, 16, x[:16, :16], sums)
    do_ld_acc_i32(8, 16, y[:8], sums[:8])
    ld_i8_block_id2(5, 4, x[:5, :], low)
    do_ld_i8_block_id2(16, 4, x[16:, :], t)
    st_i8(16, 16, t[3], x[:16, :16])
    st_acc_i32(16, 16, sums, y)"""
    )
    x, y = np.arange(2048).astype(np.int8).reshape(32, 64), np.full((16, 16), 999, np.int32)
    x[16:] //= 3
    old = x.copy()
    p.compile("gemmini")(x, y, 1.0)
    assert (y[:8] == 999).all() and (y[8:] == old[8:16, :16]).all()
    assert (x[:16, :16] == old[16:, 48:]).all()


def test_the_host_scales_as_the_device_does():
    @proc
    def halved(sums: i32[6], scale: f32, y: f32[6]):
        for i in seq(0, 6):
            acc_scale(sums[i], y[i], scale)

    for run in halved, halved.interpret:
        y = np.zeros(6, np.float32)
        run(np.array([3, 5, -3, -1, 2**31 - 1, -(2**31)], np.int32), 0.5, y)
        assert y.tolist() == [2, 2, -2, 0, 127, -128]


@proc
def holds(n: size, x: i8[32, 64]):
    t: i8[n, 16, 16] @ GEMM_SCRATCH
    ld_i8(16, 16, x[:16, :16], t[n - 1])


most = rename(holds.partial_eval(1024), "most")


@pytest.mark.parametrize(
    "body, message",
    [
        ("u: i8[16385, 16] @ GEMM_SCRATCH", "capacity of GEMM_SCRATCH"),
        ("u: i32[1009, 16] @ GEMM_ACCUM; zero_acc_i32(16, 16, sums)", "16128 of 16384 are free"),
        ("most(x); zero_i8(16, 16, t[0])", "`most` needs up to 262144"),
        ("u: i8[16, 8] @ GEMM_SCRATCH", "rows of 16"),
        ("u: i8[2, 16] @ GEMM_SCRATCH; zero_i8(1, 8, u[0:1, 8:24])", "starts at column 8"),
        ("t[0, 0, 0] = 1", "only an instruction"),
    ],
)
def test_what_the_memories_refuse(body, message):
    with pytest.raises(MemGenError, match=message):
        trial(body).c_code_str()


def test_buffers_that_are_not_live_together_share_the_room():
    whole = "{0}: i32[1024, 16] @ GEMM_ACCUM; zero_acc_i32(16, 16, {0}[1008:])"
    trial(f"{whole.format('u')}; {whole.format('v')}").c_code_str()


def test_a_bounded_extent_is_counted_and_another_is_tested_as_it_runs():
    holds.add_assertion("n <= 1024").c_code_str()
    with pytest.raises(MemGenError, match="capacity"):
        holds.add_assertion("n <= 1025").c_code_str()
    kernel, x = holds.compile("gemmini"), np.zeros((32, 64), np.int8)
    kernel(1024, x)
    with pytest.raises(ToolchainError, match="scratchpad is full: 16400 rows"):
        kernel(1025, x)
    with pytest.raises(ToolchainError, match="needs gemmini"):
        holds.compile()


@proc
def through(x: [i8][16, 16], t: [i8][17, 16] @ GEMM_SCRATCH, y: [i8][16, 16]):
    assert stride(x, 1) == 1 and stride(y, 1) == 1
    assert stride(t, 0) == 16 and stride(t, 1) == 1
    ld_i8(16, 16, x, t[1:17])
    st_i8(16, 16, t[1:17], y)


@proc
def relay(x: i8[3, 16, 16], y: i8[3, 16, 16]):
    t: i8[16, 16] @ GEMM_SCRATCH
    for k in seq(0, 3):
        near: i8[2, 16, 16]
        for i in seq(0, 16):
            for j in seq(0, 16):
                near[0, i, j] = x[k, i, j] + 1
        ld_i8(16, 16, near[0], t)
        near[0, 0, 0] = 0
        st_i8(16, 16, t, near[1])
        view = near[1, :, :]
        ld_i8(16, 16, view, t)
        st_i8(16, 16, t, y[k])
    for k in seq(0, 2):
        ld_i8(16, 16, y[k], t)
        st_i8(16, 16, t, y[k + 1])
    if y[2, 0, 0] == 1:
        u: i8[40, 16] @ GEMM_SCRATCH
        through(y[2], u[3:20], x[0])
        st_i8(16, 16, u[4:20], x[1])
    x[0, 0, 0] += 1


def test_fences_part_the_host_the_loads_and_the_stores():
    x = np.arange(768).astype(np.int8).reshape(3, 16, 16)
    results = [(x.copy(), np.zeros_like(x)) for _ in range(2)]
    relay.interpret(*results[0])
    assert count_instructions(relay, *results[1]).fences < 30  # and so none in the host's loops
    assert np.array_equal(*results)


def test_a_buffer_outlives_the_load_that_reads_it():
    text = trial("u: i8[32, 16]; u[0, 0] = 1; ld_i8(1, 1, u[:1, :1], t[0, :1])").c_code_str()
    assert re.findall(r"gemmini_fence|mvin|\bfree\(u", text) == [
        *("gemmini_fence", "mvin", "gemmini_fence", "free(u")
    ]


def test_a_constant_times_a_stride_is_a_stride():
    @proc
    def even(x: [f32][2, 2]):
        assert stride(x, 0) == 2 * stride(x, 1)
        x[0, 0] = 1.0

    for run in simplify(even), even.interpret:
        run(np.zeros((2, 4), np.float32)[:, ::2])
        with pytest.raises(SchedcError, match="stride"):
            run(np.zeros((2, 3), np.float32)[:, :2])
    for use in "config_ld_i8(stride(x, 0) * stride(y, 0))", "x[2 * stride(y, 1), 0] = 0":
        with pytest.raises(SchedcError, match="is a stride"):
            trial(use)


def test_a_star_import_is_all_that_a_program_needs():
    names = "proc instr config DRAM select relu divide_loop ForCursor repeat ConfigLoad_id2 clamp"
    assert {*names.split(), "old_split", "ld_i8_prototype"} <= globals().keys()
    assert not {"platform", "forms", "annotations"} & set(gemmini.__all__)


def test_replace_all_finds_a_plain_form():
    p = trial("for i in seq(0, 16):\n     for j in seq(0, 16): t[1, i, j] = x[i, j]")
    assert replace_all(p, [zero_i8, ld_i8]).body()[-1].subproc() == ld_i8


@pytest.mark.parametrize("source, pitch", [("i8[31, 16]", "16"), ("[i8][31, 16]", "stride(x, 0)")])
def test_replace_infers_a_setter_that_doubles_its_argument(source, pitch):
    p = proc_from_source(
        f"""
def halves(x: {source}, t: i8[16, 16] @ GEMM_SCRATCH):
    assert stride(x, 1) == 1
    for i in seq(0, 16):
        for j in seq(0, 16):
            t[i, j] = x[i * 2, j]""",
        globals(),
    )
    p = replace(p, "for i in _: _", do_ld_i8_s2_id1, setters=[config_ld_i8_s2_id1])
    assert f"config_ld_i8_s2_id1({pitch})" in str(p)


def test_a_scalar_that_the_unit_copies_is_fenced():
    row = "(uint32_t)(uintptr_t)&{t_data}"

    @instr(f"gemmini_extended_mvin({{x}}, {row}, 1, 1);")
    def put(x: i8, t: [i8][1, 16] @ GEMM_SCRATCH):
        t[0, 0] = x

    @instr(f"gemmini_extended_mvout({{x}}, {row}, 1, 1);")
    def take(x: i8, t: [i8][1, 16] @ GEMM_SCRATCH):
        x = t[0, 0]

    @proc
    def echo(scale: f32, y: i8[2]):
        t: i8[1, 16] @ GEMM_SCRATCH
        config_ld_i8(1)
        config_st_acc_i8(scale, 1, False)
        put(y[0], t)
        y[0] = 0
        take(y[1], t)
        y[1] += 1

    echo.compile("gemmini", opt="-O0")(1.0, y := np.array([5, 0], np.int8))
    assert y.tolist() == [0, 6]


def test_a_setter_s_scalar_must_be_a_buffer():
    p = trial("pass")
    with pytest.raises(SchedcError, match="and the callee takes a data scalar for `scale`"):
        insert_config(p, p.body().before(), config_st_acc_i8, [0.5, 16, True])
