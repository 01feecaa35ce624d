"""Instructions as data, and instructions whose operands differ in shape."""

import itertools

import numpy as np
import pytest

from schedc import platforms
from schedc.libs.memories import DRAM_STACK
from schedc.platforms import x86
from schedc.platforms.kit import Axis, IndexMap, Library, Operation, Registers
from schedc.stdlib.scheduling import replace, replace_all
from tests.support.comparison import define
from tests.support.guard_pages import guarded
from tests.support.numbers import DTYPES
from tests.support.toolchains import need_target


def row(platform, name, precision="f32", constant=None):
    cpu = platforms.get(platform)
    return cpu.library.row(cpu.registers(precision), name, constant)


def maps(found):
    return [(use.operand.name, use.shape, *use.indices) for use in found.accesses]


def test_a_row_gives_shapes_index_maps_and_the_reduction_axis():
    dot = row("avx2", "dot_into_i16", "i32")
    assert dot.axes == (Axis("i", 8, False), Axis("k", 2, True))
    assert maps(dot) == [
        ("dst", (8,), IndexMap((1, 0))),
        ("a", (16,), IndexMap((2, 1))),
        ("b", (16,), IndexMap((2, 1))),
    ]
    assert [use.is_written for use in dot.accesses] == [True, False, False]
    assert maps(row("neon", "load_interleaved_2"))[2:] == [
        ("src", (8,), IndexMap((2,), 0)),
        ("src", (8,), IndexMap((2,), 1)),
    ]
    assert maps(row("avx2", "load_reversed"))[1] == ("src", (8,), IndexMap((-1,), 7))
    assert maps(row("avx2", "load_groups", constant=4))[1] == ("src", (2,), IndexMap((1,), 0, 4))
    assert maps(row("avx2", "gather"))[1] == ("src", (None,), IndexMap((1,), through="idx"))
    assert row("avx2", "reduce_max").axes == (Axis("i", 8, True),)


def test_a_fallback_says_that_it_is_one_and_costs_more():
    fallbacks = [row("avx2", "load_strided"), row("hexagon", "add"), row("helium", "rsqrt")]
    assert all(each.by_lane for each in fallbacks)
    assert not any(row(name, "exp").by_lane for name in ("avx2", "helium", "rvv"))
    assert not row("rvv", "load_strided").by_lane
    costs = [row("avx2", name).cost for name in ("add", "div", "exp2", "pow")]
    assert costs[0] == 1 and costs == sorted(set(costs))
    assert row("avx2", "load_strided").cost > 8 * row("avx2", "load").cost


@pytest.mark.parametrize("name", ["avx2", "avx512", "neon"])
def test_replace_takes_a_dot_product_of_pairs(name):
    need_target(name)
    cpu = platforms.get(name)
    lanes = cpu.vector_width("i32")
    source = f"""
        def correlate(n: size, x: i16[n, {2 * lanes}], w: i16[n, {2 * lanes}], y: i32[{lanes}]):
            total: i32[{lanes}] @ V
            for j in seq(0, {lanes}):
                total[j] = y[j]
            for t in seq(0, n):
                u: i16[{2 * lanes}] @ V
                v: i16[{2 * lanes}] @ V
                for j in seq(0, {2 * lanes}):
                    u[j] = x[t, j]
                for j in seq(0, {2 * lanes}):
                    v[j] = w[t, j]
                for lane in seq(0, {lanes}):
                    for half in seq(0, 2):
                        total[lane] += i32(u[half + lane * 2]) * i32(v[half + lane * 2])
            for j in seq(0, {lanes}):
                y[j] = total[j]
    """
    p = replace(
        define(source, V=cpu.memory), "for lane in _: _", cpu.instruction("dot_into_i16", "i32")
    )
    moves = [("load", "i16"), ("load", "i32"), ("store", "i32")]
    kernel = replace_all(p, [cpu.instruction(*move) for move in moves]).compile(target=cpu)
    x, w = np.random.default_rng(0).integers(-(2**15), 2**15, (2, 5, 2 * lanes), np.int16)
    x[0] = w[0] = -(2**15)  # the one pair whose sum wraps
    y = np.zeros(lanes, np.int32)
    kernel(x=x, w=w, y=y)
    wanted = (x.astype(np.int64) * w).reshape(5, lanes, 2).sum(axis=(0, 2))
    assert y.tolist() == wanted.astype(np.int32).tolist()
    assert name != "avx2" or "madd_epi16" in kernel.c_source


@pytest.mark.parametrize("name", ["neon", "sve", "rvv", "avx2"])
def test_replace_takes_an_interleaved_load(name):
    need_target(name)
    cpu = platforms.get(name)
    lanes = cpu.vector_width()
    source = f"""
        def split(n: size, z: f32[{2 * lanes} * n], re: f32[n, {lanes}], im: f32[n, {lanes}]):
            for t in seq(0, n):
                u: f32[{lanes}] @ V
                v: f32[{lanes}] @ V
                for lane in seq(0, {lanes}):
                    u[lane] = z[2 * ({lanes} * t + lane)]
                    v[lane] = z[2 * ({lanes} * t + lane) + 1]
                for j in seq(0, {lanes}):
                    re[t, j] = u[j]
                for j in seq(0, {lanes}):
                    im[t, j] = v[j]
    """
    p = replace(
        define(source, V=cpu.memory), "for lane in _: _", cpu.instruction("load_interleaved_2")
    )
    kernel = replace_all(p, [cpu.instruction("store")]).compile(target=cpu)
    z = np.arange(6 * lanes, dtype="f4")
    re, im = np.zeros((2, 3, lanes), "f4")
    kernel(z=z, re=re, im=im)
    assert (re.ravel() == z[::2]).all() and (im.ravel() == z[1::2]).all()
    assert name != "neon" or "ld2" in kernel.assembly()


@pytest.mark.parametrize(
    ("name", "statement"), [("fmadd", "c[j] += a[j] * b[j]"), ("set1", "c[j] = s[0]")]
)
def test_exos_masked_instructions_take_a_whole_vector(name, statement):
    registers = ", ".join(f"{r}: f32[16] @ V" for r in "abc")
    source = f"""
        def tail(n: size, s: f32[1], {registers}):
            assert n <= 16
            for j in seq(0, 16):
                if j < n:
                    {statement}
    """
    p = replace(
        define(source, V=x86.AVX512), "for j in _: _", getattr(x86, f"mm512_mask_{name}_ps")
    )
    a, b, c = np.full((3, 16), 2, "f4")
    p.interpret(16, np.array([6], "f4"), a, b, c)
    assert (c == 6).all()


def test_a_tile_is_a_row():
    tile = Operation(
        "c: f32[W, W], a: f32[W, 2] memory, b: f32[2, W] memory",
        "c[i, j] += a[i, k] * b[k, j]",
        inner=(("j", "W"), ("k", "2")),
    )
    kind = Registers("f32", 4, DRAM_STACK, operations={"tile": tile})
    found = Library("mine", lambda: [kind]).row(kind, "tile")
    assert [axis.reduces for axis in found.axes] == [False, False, True]
    assert maps(found)[1] == ("a", (4, 2), IndexMap((1, 0, 0)), IndexMap((0, 0, 1)))
    a, b = np.arange(8, dtype="f4").reshape(4, 2), np.arange(8, dtype="f4").reshape(2, 4)
    c = np.zeros((4, 4), "f4")
    found.instruction.interpret(c, a, b)
    assert (c == a @ b).all()


@pytest.mark.parametrize("name", ["avx2", "avx512"])
def test_strided_loads_stop_at_their_last_element(name):
    cpu = platforms.get(name)
    kinds = [("f32", "f32"), ("f64", "f64"), ("ui8", "ui8"), ("i32", "i8"), ("i32", "ui16")]
    parameters, lines, names, arrays = [], [], {"V": cpu.memory}, {}
    for k, ((own, stored), step) in enumerate(itertools.product(kinds, (2, 3, 4))):
        lanes, suffix = cpu.vector_width(own), f"_{stored}" * (stored != own)
        assert not row(name, f"load_every{suffix}", own, step).by_lane
        names[f"load{k}"] = cpu.instruction(f"load_every{suffix}", own, constant=step)
        names[f"store{k}"] = cpu.instruction("store", own)
        length = step * (lanes - 1) + 1
        parameters += [f"x{k}: {stored}[{length}]", f"y{k}: {own}[{lanes}]"]
        lines += [f"v{k}: {own}[{lanes}] @ V", f"load{k}(v{k}, x{k})", f"store{k}(y{k}, v{k})"]
        arrays[f"x{k}"] = guarded((np.arange(length) - 5).astype(DTYPES[stored]))
        arrays[f"y{k}"] = np.zeros(lanes, DTYPES[own])
    p = define(f"def strides({', '.join(parameters)}):\n    " + "\n    ".join(lines), **names)
    p.compile(target=cpu, opt="-O1")(**arrays)
    for k, (_, step) in enumerate(itertools.product(kinds, (2, 3, 4))):
        assert arrays[f"y{k}"].tolist() == arrays[f"x{k}"][::step].tolist()
