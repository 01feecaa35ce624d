"""The `avx2` and `avx512` platforms."""

from __future__ import annotations

from functools import partial

from schedc import Memory
from schedc.libs.memories import AVX2, AVX512
from schedc.platforms.kit import Library, Registers, Spelling
from schedc.platforms.kit.operations import FLOATS, INTEGERS, bits
from schedc.platforms.kit.sequences import sequence_spellings
from schedc.platforms.platform import Platform
from schedc.platforms.x86 import arithmetic, transfers
from schedc.platforms.x86.features import AVX2_FEATURES, AVX512_FEATURES, HEADER
from schedc.platforms.x86.intrinsics import Shape
from schedc.platforms.x86.math import VOCABULARIES
from schedc.platforms.x86.memories import AVX2_HALF, AVX512_HALF


def _registers(width: int, memory: type[Memory], half: type[Memory]) -> list[Registers]:
    sequences: dict[str, dict[str, Spelling]] = {}
    for vocabulary in VOCABULARIES:
        if vocabulary.bits_type == f"__m{width}i":
            sequences |= sequence_spellings(vocabulary)

    def declare(v: Shape) -> Registers:
        spellings = _spellings(v) | sequences.get(v.type, {})
        return Registers(v.type, v.lanes, memory if v.is_full else half, spellings)

    whole = [Shape(kind, width // bits(kind), width) for kind in (*FLOATS, *INTEGERS)]
    beside_64_bits = [Shape(kind, width // 64, width) for kind in ("f32", "i32", "ui32")]
    return [declare(shape) for shape in whole + beside_64_bits]


def _spellings(v: Shape) -> dict[str, Spelling]:
    lanewise = arithmetic.floats(v) if v.type in FLOATS else arithmetic.integers(v)
    return arithmetic.masks(v) | lanewise | transfers.loads_and_stores(v) | transfers.conversions(v)


AVX2_PLATFORM = Platform(
    "avx2",
    "avx2",
    Library("avx2", partial(_registers, 256, AVX2, AVX2_HALF), HEADER, AVX2_FEATURES),
    register_count=16,
)
AVX512_PLATFORM = Platform(
    "avx512",
    "avx512",
    Library("avx512", partial(_registers, 512, AVX512, AVX512_HALF), HEADER, AVX512_FEATURES),
    register_count=32,
)
