"""Idioms that change the width or the shape of data, run against the interpreter.

AVX2 gets every loop, and each other platform a sample. With SCHEDC_EXHAUSTIVE=1, all get all.
"""

import textwrap
import warnings
from random import Random

import numpy as np
import pytest

from benchmarks import small_loops
from schedc import SchedcError, SchedcWarning, platforms, proc_from_source
from schedc.stdlib.scheduling import fold_branch, split_reduction, vectorize
from tests.fuzzing.writing import idioms
from tests.support.comparison import assert_same as assert_same_results
from tests.support.comparison import inputs, run
from tests.support.guard_pages import guarded
from tests.support.instructions import check_instructions
from tests.support.toolchains import EXHAUSTIVE, need_target

AVX2 = platforms.get("avx2")
FOUND = {  # in the loops of the benchmark, on AVX2
    "dot_u8_i8": "dot_into_ui8_i8",
    "energy_i64": "total_i64_dot_into_i16",
    "dot_nibbles": "dot_into_low_ui8_i8",
    "dot_bf16": "total_bf16_ui16",
    "sum_bytes": "sum_into_ui8_even",
    "absolute_differences": "sad_into_ui8_even",
    "count_bright": "select_ui8x32",
    "fir_q15": "mul_pairs",
    "rgb_to_gray": "load_columns_3",
    "rgba_to_gray": "load_interleaved_4",
    "premultiply": "store_columns_4",
    "complex_mul": "store_columns_2",
    "saturating_sub": "sub_sat_i16",
    "average": "average_up_ui8",
    "sharpen": "saturate_i16_ui8",
    "alpha_blend": "shr_by_8_ui16",
    "high_half_i32": "mul_high_i32",
    "product_q15": "mul_q15_i16",
    "quantize": "from_f32_i8",
    "hex_digits": "store_interleaved_2",
    "byte_table": "look_up_255",
    "codebook": "look_up_15",
}
SPELLED = [  # a type, a statement, an instruction, and whether that may be used
    ("ui8", "z[i] = 255 if x[i] > 255 - y[i] else x[i] + y[i]", "add_sat", True),
    ("ui8", "z[i] = (x[i] | y[i]) - ((x[i] ^ y[i]) >> 1)", "average_up", True),
    ("ui8", "z[i] = max(x[i] - 10, 0)", "sub_sat", True),
    ("i8", "z[i] = 1 if x[i] == y[i] else y[i]", "select_unequal", True),
    ("i16", "z[i] = t[x[i] & 7]", "look_up_7", True),
    ("i32", "z[i] = t[min(max(x[i], 0), 9)]", "look_up_clamped_9", True),
    ("ui8", "z[i] = min(x[i] + y[i], 254) + 0 * x[i]", "add_sat", False),
    ("i8", "z[i] = (x[i] + y[i]) / 2", "average", False),
    ("i16", "z[i] = min((x[i] * y[i] + 16384) >> 15, 32767)", "mul_q15_i16", False),
    ("i16", "z[i] = 0 if x[i] * y[i] == 1234567 else x[i] * y[i] >> 16", "x8", False),
    ("ui8", "s += (x[i] & 129) * i32(i8(y[i]))", "dot_into_low", False),
    ("ui8", "if x[i] > y[i]: t[0] += 1", "total", False),
    ("ui16", "s += x[i] * y[i]", "dot_into", False),
]


def loop(signature, statement, name="f"):
    body = textwrap.indent(statement, " " * 8)
    return proc_from_source(f"def {name}(n: size, {signature}):\n    for i in seq(0, n):\n{body}")


def spelled(number):
    kind, statement, *_ = SPELLED[number]
    arrays = ", ".join(f"{name}: {kind}[n]" for name in "xyz")
    return loop(f"{arrays}, t: {kind}[10], s: i32", statement, f"spelled{number}")


def arguments(p, n):
    """Whole floats, on which any order of sums agrees, and integers that are often at a limit."""
    rng, args = np.random.default_rng(n), next(inputs(p, **{p.args()[0].name(): n}))
    for array in (a for a in args[1:] if a.dtype.kind in "iu"):
        limits, shape = np.iinfo(array.dtype), array.shape
        wild = rng.integers(limits.min, limits.max, shape, array.dtype, endpoint=True)
        ends = rng.choice(np.array([limits.min, limits.max], array.dtype), shape)
        array[...] = np.where(rng.random(shape) < 0.5, wild, ends)
    return args


def check(plain, platform, **options):
    """All in one build. Gives the vectorized procedures, by name."""
    fast = {p.name(): vectorize(p, "i", platform, interleave=1, **options) for p in plain}
    size, parameters, calls = plain[0].args()[0].name(), [], []
    for p in plain:
        parameters += [f"{p.name()}_{arg}" for arg in list(p.args())[1:]]
        names = (f"{p.name()}_{arg.name()}" for arg in list(p.args())[1:])
        calls.append(f"    {p.name()}({size}, {', '.join(names)})")
    source = "\n".join([f"def every({size}: size, {', '.join(parameters)}):", *calls])
    kernel = proc_from_source(source, fast).compile(target=platform, opt="-O0")
    for n in (3, 64 + 45):
        given = [arguments(p, n) for p in plain]
        got = [[guarded(array) for array in args[1:]] for args in given]
        kernel(n, *(array for arrays in got for array in arrays))
        for p, args, arrays in zip(plain, given, got):
            for ours, theirs in zip(arrays, run(p, args)[1:]):
                assert np.array_equal(ours, theirs), f"at n = {n}:\n{p}"
    return fast


def test_each_idiom_is_found_and_each_near_miss_is_not():
    plain = [*(getattr(small_loops, name) for name in FOUND), *map(spelled, range(len(SPELLED)))]
    with warnings.catch_warnings(action="error", category=SchedcWarning):
        fast = check(plain, AVX2)
    for name, instruction in FOUND.items():
        assert instruction in str(fast[name]), name
    for number, (_, statement, instruction, is_used) in enumerate(SPELLED):
        assert (instruction in str(fast[f"spelled{number}"])) == is_used, statement


RECORDS = [  # a type, a size, a body, and whether each record stays in its half of a register
    ("f32", 2, "z[i, 0] = x[i, 1] * w[0]; z[i, 1] = x[i, 0] - 2.0", True),
    ("f64", 2, "z[i, 0] += x[i, 1]; z[i, 1] -= x[i, 0]", True),
    ("i32", 4, "z[i, 0] = x[i, 3] + x[i, 1]; z[i, 2] = z[i, 1] ^ x[i, 0]", True),
    ("i16", 2, "y[2 * i] = x[i, 1]; y[2 * i + 1] = x[i, 0]", True),
    ("ui8", 4, "z[i, 0] = x[i, 2]; z[i, 2] = x[i, 0]", True),
    ("f32", 2, "z[i, 0] = x[i, 1] * w[i]; z[i, 1] = x[i, 0]", False),
    ("i32", 2, "z[i, 0] = x[i, 1] + i; z[i, 1] = x[i, 0]", False),
    ("i32", 2, "z[i, 0] = x[i, 1]; z[i, 1] = x[i, 0]; w[0] += x[i, 0]", False),
    ("i32", 2, "z[i, 0] = x[i, 0]; z[i, 1] = 0", False),
    ("i32", 2, "a = z[i + 1, 0]; b = z[i + 1, 1]; z[i, 0] = b; z[i, 1] = a", False),
    ("ui8", 3, "z[i, 0] = x[i, 2]; z[i, 2] = x[i, 0]", False),
]


@pytest.mark.filterwarnings("ignore::schedc.SchedcWarning")
def test_records_that_only_become_records_keep_to_their_halves():
    arrays = "x: {0}[n, {1}], y: {0}[{1} * n], z: {0}[n + 1, {1}], w: {0}[n]"
    plain = [loop(arrays.format(*case), case[2], f"records{k}") for k, case in enumerate(RECORDS)]
    for fast, (*_, body, is_halved) in zip(check(plain, AVX2).values(), RECORDS):
        assert ("by_halves" in str(fast)) == is_halved, body


@pytest.mark.parametrize(
    ("name", "start"), [("avx512_vnni", 0), ("neon_dot", 3), ("rvv", 1), ("sve", 2), ("c", 4)]
)
@pytest.mark.filterwarnings("ignore::schedc.SchedcWarning")
def test_other_platforms(name, start):
    need_target(name)
    names = list(FOUND) if EXHAUSTIVE else list(FOUND)[start :: 7 if start % 3 == 0 else 9]
    check([getattr(small_loops, each) for each in names], platforms.get(name))


@pytest.mark.filterwarnings("ignore::schedc.SchedcWarning")
def test_random_idioms_and_near_misses():
    plain = []
    for seed in range(60 if EXHAUSTIVE else 6):
        rng, kind = Random(seed), idioms.NARROW[seed % 4]
        head = f"def random{seed}(m: size, {', '.join(idioms.parameters(rng, kind))}):"
        body = "\n    ".join(idioms.idiom_loop(rng, kind))
        if not ("lut[" in body and "tally +=" in body):  # a wide total may leave too few lanes
            plain.append(proc_from_source(f"{head}\n    {body}"))
    check(plain, AVX2)


@pytest.mark.parametrize("name", ["avx2", "avx512", "neon"] if EXHAUSTIVE else ["avx2"])
def test_a_bundle_does_what_each_of_its_registers_does(name):
    need_target(name)
    library = platforms.get(name).library
    every = [(k, n, meaning) for k in library.bundles for n, meaning in k.table.items()]
    made = [
        library.instruction(kind, name, meaning.usual[0] if meaning.has_constant else None)
        for kind, name, meaning in every[:: 1 if EXHAUSTIVE else 29]
        if meaning.usual
    ]
    check_instructions([each for each in made if each], platforms.get(name), opt="-O0")


def test_a_dot_product_that_flushes_must_be_asked_for():
    vnni = platforms.get("avx512_vnni")
    assert "flushing" not in str(vectorize(small_loops.dot_bf16, "i", vnni))
    assert "flushing" in str(check([small_loops.dot_bf16], vnni, flush_subnormals=True)["dot_bf16"])
    assert "total_bf16" not in str(vectorize(small_loops.dot_bf16, "i", vnni, fma=False))


def test_a_warning_names_an_access_that_goes_lane_by_lane():
    p = loop("a: f32[n, n], y: f32[n]", "y[i] = a[i, 0]")
    with pytest.warns(SchedcWarning, match=r"`y\[i\] = a\[i, 0\]`, the lanes of `a` .* one at a"):
        vectorize(p, "i", AVX2)
    with warnings.catch_warnings(action="error"):
        vectorize(p, "i", platforms.get("rvv"))


@pytest.mark.parametrize(
    "sides", ["y[i] = 300", "s += x[i]", "y[i] = -1\nelse:\n    y[i] = x[i] * 0.5"]
)
def test_a_folded_branch_writes_the_same(sides):
    p = loop("x: i8[n], y: ui8[n], s: i16", f"if x[i] > 3:\n    {sides}")
    assert_same_results(p, fold_branch(p, "if _: _"), rough=True)


@pytest.mark.parametrize(
    "branch",
    [
        "if i + 1 < n: y[i + 1] = 0",
        "if i + 1 < n and x[i] > 0: y[i + 1] = 0",
        "if x[i] > 0: y[i] = 0; s += 1",
        "if x[i] > 0: y[i] = 0\nelse: y[0] = 0",
        "if x[i] > 0: s = 0\nelse: s += 1",
    ],
)
def test_a_branch_that_is_not_one_safe_write_is_not_folded(branch):
    with pytest.raises(SchedcError):
        fold_branch(loop("x: i8[n], y: ui8[n], s: i16", branch), "if _: _")


def test_a_slot_must_name_an_accumulator():
    p = loop("x: i32[n], s: i32", "s += x[i]")
    assert_same_results(p, split_reduction(p, "i", "s += _", 2, slot="i % 8 / 4"), n=11)
    with pytest.raises(SchedcError):
        split_reduction(p, "i", "s += _", 2, slot="i % 12 / 4")
