"""What is refused only when C is emitted."""

from __future__ import annotations

import pytest

from schedc import *
from schedc.errors import ConfigError, MemGenError
from schedc.libs.memories import AVX2, DRAM_STACK, DRAM_STATIC, MDRAM, StaticMemory
from schedc.stdlib.scheduling import *
from tests.support.snippets import snippet


@config(readwrite=False)
class Hidden:
    mode: index


class Tiles(StaticMemory):
    @classmethod
    def alloc(cls, new_name, prim_type, shape, srcinfo):
        cls.slots[new_name] = slot = cls.find_free_chunk()
        cls.mark(slot)
        return f"#define {new_name} {slot}"

    @classmethod
    def free(cls, new_name, prim_type, shape, srcinfo):
        cls.unmark(cls.slots.pop(new_name))
        return f"#undef {new_name}"


class OwnStatic(DRAM):
    @classmethod
    def alloc(cls, new_name, prim_type, shape, srcinfo):
        return f"static {prim_type} {new_name}[{shape[0]}];"


@proc
def dense(x: f32[8]):
    x[0] = 0.0


@proc
def scratchy(x: f32):
    t: f32[2] @ DRAM_STATIC
    t[0] = x
    x = t[0]


@instr("use({x_data});")
def on_register(x: [f32][4] @ AVX2):
    x[0] = 0.0


@instr("use({x_int});")
def on_tile(x: [f32][4] @ Tiles):
    x[0] = 0.0


@proc
def takes_register(x: [f32][8] @ AVX2):
    pass


@pytest.fixture(autouse=True)
def fresh_tiles():
    Tiles.init_state(2)
    Tiles.slots = {}


def emit(body):
    return snippet("n: size, x: f32[8], y: f32[n]", body, **globals()).c_code_str()


PARALLEL_SCRATCH = "for i in par(0, n):\n    t: f32[2] @ {}\n    t[0] = 1.0\n    y[i] = t[0]"
TILES = "a: f32[4] @ Tiles\nb: f32[4] @ Tiles\n{}\nc: f32[4] @ Tiles\non_tile(b)\n{}\non_tile(c)"


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        ("t: f32[8] @ AVX2\nx[0] = t[0]", MemGenError, "only an instruction can read `t`"),
        ("t: f32[8] @ AVX2\nt[0] = 1.0", MemGenError, "only an instruction can write to `t`"),
        ("t: f32[8] @ AVX2\nt[0] += 1.0", MemGenError, "can reduce into `t`"),
        ("t: f32[7] @ AVX2", MemGenError, "last extent must be 8"),
        ("t: f32[8, n] @ AVX2", MemGenError, "constant length"),
        ("t: f32[8] @ AVX2\non_register(t[4:8])", MemGenError, "starts at lane 4"),
        ("t: f32[8] @ AVX2\ntakes_register(t)", MemGenError, "no address"),
        ("t: f32[n] @ DRAM_STACK", MemGenError, "constant extents"),
        ("t: f32[4] @ Tiles\ndense(x)", MemGenError, "may call only instructions"),
        (TILES.format("pass", "on_tile(a)"), MemGenError, "all 2 chunks"),
        ("on_register(x[0:4])", TypeError, "takes `x` in AVX2"),
        ("dense(x[0:8])", TypeError, "is a window"),
        ("t: f64[8]\ndense(t)", TypeError, "takes f32"),
        ("Hidden.mode = 1", ConfigError, "only an instruction"),
        ("noop(x[0], required=True)", TypeError, "has not been replaced"),
        ("for i in par(0, n):\n    x[0] = y[i]", TypeError, "x\\[0\\]"),
        (PARALLEL_SCRATCH.format("DRAM_STATIC"), TypeError, "would race on `t`"),
        (PARALLEL_SCRATCH.format("MDRAM"), TypeError, "would race on `t`"),
        (PARALLEL_SCRATCH.format("OwnStatic"), TypeError, "would race on `t`"),
        ("for i in par(0, n):\n    scratchy(y[i])", TypeError, "would race on `t`"),
        ("for i in hwloop(0, n):\n    y[i] = 0.0", TypeError, "no `hwloop` loops"),
    ],
)
def test_refused(body, error, words):
    with pytest.raises(error, match=words) as caught:
        emit(body)
    assert isinstance(caught.value, SchedcError)


def test_a_slot_is_free_again_after_its_last_use():
    assert "#define c 0" in emit(TILES.format("on_tile(a)", "pass"))


def test_private_scratch_under_par_is_fine():
    assert "#pragma omp parallel for" in emit(PARALLEL_SCRATCH.format("DRAM_STACK"))


def test_a_register_index_that_is_zero_needs_no_simplifying():
    body = "t: f32[2, 8] @ AVX2\nfor i in seq(0, 2):\n    on_register(t[i, i - i : 4])"
    assert "use(t[i]);" in emit(body)


def test_two_procedures_with_one_name():
    with pytest.raises(TypeError, match="two procedures are named `dense`"):
        compile_procs_to_strings([dense, rename(scratchy, "dense")], "x.h")
    assert compile_procs_to_strings([dense, dense], "x.h") == compile_procs_to_strings(
        [dense], "x.h"
    )


def test_two_configs_with_one_name():
    def writer(name):
        @config
        class Same:
            a: index

        return rename(snippet("", "Same.a = 1", Same=Same), name)

    with pytest.raises(TypeError, match="two configs are named `Same`"):
        compile_procs_to_strings([writer("f"), writer("g")], "x.h")


@pytest.mark.parametrize(
    ("procs", "name"), [(dense, "x.h"), (["dense"], "x.h"), ([dense], 'a"b.h'), ([dense], None)]
)
def test_bad_arguments(procs, name):
    with pytest.raises(SchedcError):
        compile_procs_to_strings(procs, name)


def test_an_instruction_that_the_target_lacks():
    from schedc.platforms.x86 import mm256_setzero_ps

    p = snippet("", "t: f32[8] @ AVX2\nzero(t)", AVX2=AVX2, zero=mm256_setzero_ps)
    compile_procs_to_strings([p], "x.h", target="avx2")
    with pytest.raises(SchedcError, match="lacks"):
        compile_procs_to_strings([p], "x.h", target="c")


def test_only_the_allocator_that_promised_alignment_has_it():
    class Renamed(DRAM_STACK):
        pass

    class Allocator:
        alloc = OwnStatic.alloc

    class Mixed(Allocator, DRAM):
        pass

    assert [m.alignment() for m in (DRAM, DRAM_STACK, DRAM_STATIC, Renamed)] == [64] * 4
    assert [m.alignment() for m in (OwnStatic, Mixed, MDRAM)] == [1] * 3
