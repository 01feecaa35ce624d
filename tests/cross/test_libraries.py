"""NEON's, SVE's and RVV's instructions do what their bodies say, and their numbers are right.

The other compiler, the other register lengths and the wider platforms get a sample. With
SCHEDC_EXHAUSTIVE=1, everything gets everything.
"""

from dataclasses import replace

import pytest

from schedc import platforms
from schedc.platforms.rvv import platforms as rvv
from schedc.platforms.sve import platforms as sve
from tests.support import numbers
from tests.support.instructions import check_extension, check_instructions, check_platform
from tests.support.toolchains import EXHAUSTIVE, need_target

NAMES = ("neon", "sve", "rvv")


@pytest.mark.parametrize("name", NAMES)
def test_every_instruction(name):
    need_target(name)
    check_platform(name, opt="-O0")


@pytest.mark.parametrize("cc", [None, "clang"])
def test_what_neon_dot_adds(cc):
    need_target("neon_dot", cc)
    assembly = check_extension("neon_dot", "neon", cc=cc, opt="-O1").assembly()
    assert all(f"\t{name}\t" in assembly for name in ("sdot", "udot", "usdot", "smmla", "bfdot"))


@pytest.mark.parametrize(
    ("name", "bits", "cc", "start"),
    [
        ("neon", None, "clang", 0),
        ("sve", 128, "clang", 1),
        ("sve", 2048, None, 2),
        ("sve256", 1024, None, 3),
        ("sve512", 512, "clang", 4),
        ("rvv", 1024, None, 5),
        ("rvv256", 512, None, 6),
        ("rvv512", 512, None, 7),
    ],
)
def test_optimized_instructions_at_other_lengths(name, bits, cc, start):
    target = (
        {"sve": sve, "rvv": rvv}[name[:3]].emulated(bits) if bits else platforms.get(name).target
    )
    need_target(name, cc)
    platform = replace(platforms.get(name), target=target)
    library = platform.library
    if EXHAUSTIVE:
        sample = platform.instructions
    else:
        made = (
            library.instruction(
                kind,
                name,
                row.usual[0] if row.has_constant else None,
            )
            for kind in library.registers
            for name, row in list(kind.table.items())[start::89]
            if row.usual
        )
        sample = [instruction for instruction in made if instruction]
    check_instructions(sample, platform, cc=cc, opt="-O1")


@pytest.mark.parametrize("name", NAMES)
def test_vector_conversions(name):
    need_target(name)
    pairs = numbers.EVERY_PAIR
    sample = [pair for k, pair in enumerate(pairs) if k % 7 == NAMES.index(name)]
    numbers.check_conversions(
        name, vector=True, pairs=pairs if EXHAUSTIVE else tuple(sample), opt="-O1"
    )


@pytest.mark.parametrize("name", NAMES if EXHAUSTIVE else NAMES[1:])
def test_scalar_conversions_survive_the_compilers_vectorizer(name):
    need_target(name)
    pairs = numbers.EVERY_PAIR
    numbers.check_conversions(name, pairs=pairs if EXHAUSTIVE else pairs[NAMES.index(name) :: 7])


@pytest.mark.parametrize("kind", ["f32", "f64"])
@pytest.mark.parametrize("name", NAMES)
def test_vector_math_is_within_its_bounds(name, kind):
    need_target(name)
    numbers.check_math(name, kind, vector=True, step=1 if EXHAUSTIVE else 5, opt="-O1")


# Each vector operator is an instruction, and is tested as one.
@pytest.mark.parametrize("vector", [False, True] if EXHAUSTIVE else [False])
@pytest.mark.parametrize("name", NAMES)
def test_operators(name, vector):
    need_target(name)
    kinds = [k for k in numbers.ARITHMETIC_TYPES if not vector or k not in ("f16", "bf16")]
    numbers.check_operators(name, vector=vector, kinds=tuple(kinds), opt="-O2")
