"""Finding platforms, asking them things, and declaring one from outside the package."""

import dataclasses
import pickle

import numpy as np
import pytest

import schedc
from schedc import ExoType, SchedcError, platforms
from schedc.libs.memories import AVX2, DRAM_STACK, RegisterMemory
from schedc.platforms.kit import Library, Operation, Registers
from schedc.stdlib.scheduling import (
    bind_expr,
    divide_loop,
    expand_dim,
    fission,
    lift_alloc,
    replace_all,
    set_memory,
    vectorize,
)
from tests.support.comparison import assert_same, define
from tests.support.instructions import check_instructions

SKYLAKE = "avx2 fma f16c avx512f avx512dq avx512bw avx512vl"


def test_facts():
    avx2, avx512 = platforms.get("avx2"), platforms.get("avx512")
    assert [avx2.vector_width(t) for t in ("f32", ExoType.F64, "ui16", "R")] == [8, 4, 16, 8]
    assert [avx2.vector_width(t) for t in (ExoType.F16, "bf16", "f8e4m3")] == [8, 8, 8]
    assert (avx512.vector_width(), avx512.register_count, avx512.cache_line) == (16, 32, 64)
    assert avx2.memory is AVX2 and issubclass(platforms.get("c").memory, DRAM_STACK)


@pytest.mark.parametrize(
    "features, name",
    [
        (SKYLAKE, "avx512"),
        (f"{SKYLAKE} avx512vnni avx512vbmi avx512bf16", "avx512_vnni"),
        (f"{SKYLAKE} avx512vnni", "avx512_avx512vnni"),
        ("avx2 fma f16c avx512f", "avx2"),
        ("avx2 fma f16c avxvnni", "avx2_avxvnni"),
        ("neon dotprod i8mm bf16", "neon_dot"),
        ("neon dotprod", "neon_dotprod"),
        ("avx2", "c"),
    ],
)
def test_native_follows_the_cpu(monkeypatch, features, name):
    monkeypatch.setattr(schedc, "cpu_features", lambda: frozenset(features.split()), raising=False)
    assert platforms.native().name == name
    assert platforms.get(name) is platforms.native()


@pytest.mark.parametrize(
    ("features", "is_one_operation"),
    [(f"{SKYLAKE} avx512vnni", True), ("avx2 fma f16c avxvnni", True), (SKYLAKE, False)],
)
def test_native_has_just_the_extensions_of_the_cpu(monkeypatch, features, is_one_operation):
    monkeypatch.setattr(schedc, "cpu_features", lambda: frozenset(features.split()), raising=False)
    cpu = platforms.native()
    assert (cpu.library.row(cpu.registers("i32"), "dot_into_ui8_i8").cost == 1) == is_one_operation
    assert cpu.library.row(cpu.registers("f32"), "dot_into_bf16_flushing") is None


@pytest.mark.parametrize(
    "ask, words",
    [
        (lambda cpu: platforms.get("avx3"), "avx2, avx512"),
        (lambda cpu: platforms.register(cpu), "built-in"),
        (lambda cpu: platforms.register("mine"), "takes a Platform"),
        (lambda cpu: cpu.vector_width("f128"), "no vectors of f128"),
        (lambda cpu: cpu.instruction("fma_onto"), "fma_into"),
        (lambda cpu: cpu.instruction("load_groups"), "constant="),
        (lambda cpu: cpu.instruction("load_groups", constant=3), "no instruction"),
        (lambda cpu: Operation("dst f32", "").operands, "not an operand"),
    ],
)
def test_bad_questions(ask, words):
    with pytest.raises(SchedcError, match=words):
        ask(platforms.get("avx2"))


def test_replace_finds_a_group_broadcast():
    p = define("""
        def spread(s: f32[6], y: f32[24]):
            for o in seq(0, 3):
                v: f32[8]
                for i in seq(0, 8):
                    v[i] = s[(8 * o + i) / 4]
                for i in seq(0, 8):
                    y[8 * o + i] = v[i]
    """)
    cpu = platforms.get("avx2")
    library = [cpu.instruction("load_groups", constant=g) for g in (2, 4)]
    q = replace_all(set_memory(p, "v", AVX2), [*library, cpu.instruction("store")])
    s, y = np.arange(6, dtype="f4"), np.zeros(24, "f4")
    q.compile(target=cpu)(s, y)
    assert y.tolist() == np.repeat(s, 4).tolist()


@pytest.mark.parametrize(("name", "group"), [("avx2", 2), ("avx512", 4)])
def test_a_scale_for_each_few_lanes_costs_one_load_and_one_permute_a_vector(name, group):
    cpu = platforms.get(name)
    lanes = cpu.vector_width()
    p = define(f"""
        def scaled(n: size, s: f32[{lanes // group} * n], y: f32[{lanes} * n]):
            for i in seq(0, {lanes} * n):
                y[i] = y[i] * s[i / {group}]
    """)
    q = divide_loop(p, "i", lanes, ["vector", "lane"], perfect=True)
    for operand, label in ("s[_]", "scales"), ("y[_]", "values"), ("values[_] * _", "products"):
        q = bind_expr(q, operand, label)
        q = lift_alloc(expand_dim(set_memory(q, label, cpu.memory), label, lanes, "lane"), label)
        q = fission(q, q.find(f"{label} = _").after())
    groups = [cpu.instruction("load_groups", constant=g) for g in (2, 4)]
    q = replace_all(q, [*groups, *map(cpu.instruction, ("load", "mul", "store"))])
    kernel = q.compile(target=cpu, opt="-O2")
    s, y = np.arange(3 * lanes // group, dtype="f4"), np.full(3 * lanes, 2, "f4")
    kernel(s=s, y=y)
    assert y.tolist() == np.repeat(2 * s, group).tolist()
    # One vector is stored a trip. Its scales are the only narrow load, and nothing is broadcast.
    lines = [line for line in kernel.assembly().splitlines() if line.startswith("\tv")]
    assert sum("vperm" in line for line in lines) == sum("vmul" in line for line in lines) == 1
    assert sum("(" in line and "%xmm" in line for line in lines) == 1
    assert not any("broadcast" in line or "insert" in line for line in lines)


class PAIR(RegisterMemory):
    vector_types = {("float", 2): "pair"}

    @classmethod
    def global_(cls):
        return "typedef float pair __attribute__((vector_size(8), aligned(4), may_alias));"


def pairs():
    spellings = {
        "load": "*(const pair *){src}",
        "store": "*(pair *){dst} = {src};",
        "broadcast": "(pair){ {s}, {s} }",
        "mask": "{n}",
        "blend": "(pair){ ({a})[0], {mask} > 1 ? ({a})[1] : ({b})[1] }",
        "add": "({a} + {b})",
        "square_gap": "({a} - {b}) * ({a} - {b})",
    }
    own = Operation("dst: f32, a: f32, b: f32", "dst[i] = (a[i] - b[i]) * (a[i] - b[i])")
    return [Registers("f32", 2, PAIR, spellings, {"square_gap": own})]


def test_a_platform_from_outside_the_package(monkeypatch):
    monkeypatch.setitem(
        platforms.registry.PLATFORMS, "pairs", None
    )  # so that it is taken out again
    mine = platforms.Platform("pairs", "c", Library("pairs", pairs), register_arrays=False)
    assert platforms.register(mine) is platforms.get("pairs")
    check_instructions(mine.instructions, mine, opt="-O0")
    p = define("""
        def distance(n: size, x: f32[n], y: f32[n], s: f32):
            for i in seq(0, n):
                s += (x[i] - y[i]) * (x[i] - y[i])
    """)
    q = vectorize(p, "i", mine)
    assert_same(p, q)
    assert "pairs_square_gap" in str(q) and "f32[4, 2]" not in str(q)
    s = np.zeros((), "f4")
    q.compile(target="pairs")(x=np.arange(11, dtype="f4"), y=np.ones(11, "f4"), s=s)
    assert s == sum((k - 1) ** 2 for k in range(11))


@pytest.mark.parametrize("name", ["avx2", "neon", "sve", "rvv"])
def test_a_changed_platform_pickles_with_its_library(name):
    cpu = platforms.get(name)
    made = cpu.instruction("add")
    own = pickle.loads(pickle.dumps(dataclasses.replace(cpu, cache_line=128)))
    assert own.cache_line == 128 and str(own.instruction("add")) == str(made)
