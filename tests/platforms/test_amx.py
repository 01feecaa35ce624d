"""Users' own AMX instructions, the model's checks, and the real intrinsics."""

from __future__ import annotations

import subprocess

import numpy as np
import pytest

from schedc import *
from schedc import cpu_features, instr_from_source
from schedc.errors import ConfigError, MemGenError, SchedcWarning, ToolchainError
from schedc.libs.memories import AMX_TILE
from schedc.platforms import amx, get, native, registry
from schedc.platforms.amx import Tiles
from schedc.stdlib.blocking import tensorize
from schedc.stdlib.scheduling import *
from tests.stdlib.test_tensorize import check_product, product
from tests.support.snippets import snippet
from tests.support.toolchains import CLANG, need_programs

on_the_model = pytest.mark.skipif("amx-tile" in cpu_features(), reason="this CPU would fault")


def configuring(*shapes, palette=1):
    """Each tile's rows, and bytes in a row."""
    fields = [f"[{16 + 2 * k}] = {n}, [{48 + k}] = {m}" for k, (m, n) in enumerate(shapes)]
    c = f"unsigned char layout[64] = {{{{{palette}, {', '.join(fields)}}}}};\n"
    return instr_from_source("def set_up():\n    pass", c + "_tile_loadconfig(layout);")


@instr("_tile_loadd({dst_int}, &{src_data}, {src}.strides[0]);")
def load(m: size, n: size, src: [i8][m, n], dst: [i8][m, n] @ AMX_TILE):
    assert stride(src, 1) == 1
    for i in seq(0, m):
        for j in seq(0, n):
            dst[i, j] = src[i, j]


@instr("_tile_zero({dst_int});")
def clear(m: size, n: size, dst: [i32][m, n] @ AMX_TILE):
    for i in seq(0, m):
        for j in seq(0, n):
            dst[i, j] = 0


@instr("_tile_stored({src_int}, &{dst_data}, 4 * {dst}.strides[0]);")
def store(m: size, n: size, src: [i32][m, n] @ AMX_TILE, dst: [i32][m, n]):
    assert stride(dst, 1) == 1
    for i in seq(0, m):
        for j in seq(0, n):
            dst[i, j] = src[i, j]


@instr("_tile_dpbssd({c_int}, {a_int}, {b_int});")
def multiply(a: [i8][3, 8] @ AMX_TILE, b: [i8][2, 20] @ AMX_TILE, c: [i32][3, 5] @ AMX_TILE):
    for i in seq(0, 3):
        for j in seq(0, 5):
            for k in seq(0, 8):
                c[i, j] += i32(a[i, k]) * i32(b[k / 4, 4 * j + k % 4])


def own_kernel(set_up):
    """The tiles are named as the members of a window are."""

    @proc
    def small(n: size, A: [i8][3, 8], B: i8[2, 20], C: i32[3, 5]):
        assert stride(A, 1) == 1
        set_up()
        data: i8[3, 8] @ AMX_TILE
        strides: i8[2, 20] @ AMX_TILE
        total: i32[3, 5] @ AMX_TILE
        copy: i8[n + 1, 20]
        for i in seq(0, 2):
            for j in seq(0, 20):
                copy[i, j] = B[i, j]
        load(3, 8, A[0:3, 0:8], data)
        load(2, 20, copy[0:2, 0:20], strides)
        clear(3, 5, total)
        multiply(data, strides, total)
        store(3, 5, total, C)

    return small


def run_own(p, target="amx"):
    rng = np.random.default_rng(0)
    A, B = (rng.integers(-128, 128, shape, np.int8) for shape in [(3, 8), (2, 20)])
    p.compile(target)(1, A, B, C := np.zeros((3, 5), np.int32))
    assert (A.astype(int) @ B.reshape(2, 5, 4).transpose(0, 2, 1).reshape(8, 5) == C).all()


SHAPES = (3, 8), (2, 20), (3, 20)


def test_a_user_s_own_instructions_run():
    run_own(own_kernel(configuring(*SHAPES)))


@on_the_model
@pytest.mark.parametrize(
    "set_up, message",
    [
        (configuring(*SHAPES, palette=0), "has not configured"),
        (configuring(*SHAPES, palette=2), "no palette"),
        (configuring(*SHAPES[:2]), "tile 2 is not configured"),
        (configuring((17, 8), *SHAPES[1:]), "cannot have 17 rows"),
        (configuring((3, 6), *SHAPES[1:]), "whole words"),
        (configuring((3, 4), *SHAPES[1:]), "do not make a product"),
    ],
)
def test_the_model_stops_on_a_breach(set_up, message):
    with pytest.raises(ToolchainError, match=message):
        run_own(own_kernel(set_up))


@on_the_model
def test_a_host_without_the_unit_gets_an_error(tmp_path):
    p = own_kernel(configuring(*SHAPES))
    with pytest.raises(ToolchainError, match="needs amx-tile, which this CPU lacks"):
        run_own(p, "native")
    if "avx2" in cpu_features():
        q = snippet("", "configure()", configure=amx.tile_configure)
        source = q.c_code_str("amx") + "\nint main(void) { snippet(NULL); }"
        command = ["gcc", "-mamx-tile", "-xc", "-", "-o", tmp_path / "main"]
        subprocess.run(command, input=source, text=True, check=True)
        done = subprocess.run([tmp_path / "main"], capture_output=True, text=True)
        assert done.returncode == 1 and "needs AMX" in done.stderr


@pytest.mark.parametrize("cc", ["x86_64-linux-gnu-gcc", CLANG or "clang"])
def test_the_real_intrinsics_assemble(cc):
    need_programs(cc)
    stock = tensorize(product(), "i", amx.tdpbssd)
    for p in stock, own_kernel(configuring(*SHAPES)):
        kernel = p.compile("amx", cc=cc, opt="-O2")
        text = kernel.assembly()
        assert all(word in text for word in ("ldtilecfg", "tileloadd", "tdpbssd", "tilestored"))
        command = [cc, *["--target=x86_64-linux-gnu"] * ("clang" in cc), "-c", "-xassembler", "-"]
        subprocess.run([*command, "-o", "/dev/null"], input=text, text=True, check=True)


@pytest.mark.parametrize(
    "body, message",
    [
        ("t: i8[17, 64] @ AMX_TILE", "at most 16 rows"),
        ("t: f32[16, 17] @ AMX_TILE", "at most 16 rows"),
        ("t: i8[16, 16, 5] @ AMX_TILE", "at most 16 rows"),
        ("t: i8[16] @ AMX_TILE", "a matrix of fixed size"),
        ("t: i8[n, 4] @ AMX_TILE", "a matrix of fixed size"),
        ("t: i32[4, 4] @ AMX_TILE\nclear(2, 4, t[1:3, 0:4])", "from its start"),
        ("t: i32[4, 4] @ AMX_TILE\nclear(4, 4, t)\nconfigure()\nclear(4, 4, t)", "erases"),
        ("t: i32[4, 4] @ AMX_TILE\nfor i in par(0, 1):\n clear(4, 4, t)", "each thread"),
        (
            "".join(f"t{k}: i32[4, 4] @ AMX_TILE\n" for k in range(9))
            + "".join(f"clear(4, 4, t{k})\n" for k in range(9)),
            "all 8",
        ),
    ],
)
def test_what_does_not_fit_a_tile_is_refused(body, message):
    names = dict(AMX_TILE=AMX_TILE, clear=clear, configure=amx.tile_configure)
    with pytest.raises(MemGenError, match=message):
        snippet("n: size", body, **names).c_code_str()
    assert not any(AMX_TILE.is_chunk_allocated)
    assert "#define t 0" in snippet("", "t: i8[16, 16, 4] @ AMX_TILE", **names).c_code_str()


def test_a_thread_cannot_rely_on_another_s_configuration():
    q = tensorize(product(), "i", amx.tdpbssd)
    with pytest.raises(ConfigError, match="its own thread"):
        parallelize_loop(q, "io").c_code_str("amx")


def test_native_has_the_unit_where_the_cpu_does(monkeypatch):
    features = set(get("avx512_vnni").library._requires)
    monkeypatch.setattr("schedc.cpu_features", lambda: features, raising=False)
    assert native().name == "avx512_vnni"
    features |= registry._AMX
    assert native() is get("amx")


def test_a_tile_that_is_an_argument_has_no_number():
    p = snippet("t: i32[4, 4] @ AMX_TILE", "clear(4, 4, t)", AMX_TILE=AMX_TILE, clear=clear)
    with pytest.raises(MemGenError, match="`t` is an argument"):
        p.c_code_str()


@instr("_tile_loadd({dst_int}, &{src_data}, {src:stride0});")
def load_groups(src: [i8][16, 16, 4], dst: [i8][16, 16, 4] @ AMX_TILE):
    assert stride(src, 1) == 4 and stride(src, 2) == 1
    for i in seq(0, 16):
        for j in seq(0, 16):
            for k in seq(0, 4):
                dst[i, j, k] = src[i, j, k]


@instr("_tile_dpbssd({c_int}, {a_int}, {b_int});")
def multiply_groups(
    a: [i8][16, 16, 4] @ AMX_TILE, b: [i8][16, 16, 4] @ AMX_TILE, c: [i32][16, 16] @ AMX_TILE
):
    assert Tiles.whole
    for i in seq(0, 16):
        for j in seq(0, 16):
            for g in seq(0, 16):
                for k in seq(0, 4):
                    c[i, j] += i32(a[i, g, k]) * i32(b[g, j, k])


def test_tensorize_takes_tiles_of_three_dimensions():
    moves = [amx.tile_configure, load, clear, store]
    q = tensorize(product(), "i", multiply_groups, moves=[*moves, load_groups], tile=(1, 2))
    check_product(q, "amx", [(17, 35, 70)], "-O0")
    with pytest.warns(SchedcWarning, match="no instruction does"):  # a tile's rows load together
        tensorize(product().partial_eval(M=16, N=16, K=64), "i", multiply_groups, moves=moves)
