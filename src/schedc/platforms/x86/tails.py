"""Tails on AVX2, whose masks cover only whole 32-bit words, and whose masked stores are slow."""

from __future__ import annotations

from schedc.platforms.kit import Calls, Function
from schedc.platforms.kit.operations import bits
from schedc.platforms.x86.intrinsics import Shape


def _size(v: Shape, stored: str) -> str:
    return f"(int){v.count} * {bits(stored) // 8}"


# A masked store takes an AMD CPU about 18 cycles. Once inlined, this keeps only the branches that
# the size of an element leaves possible.
_STORE = Function(
    "void",
    "schedc_m256_store_bytes",
    "void *dst, __m256i a, int size",
    (
        "uint8_t *to = (uint8_t *)dst;",
        "__m128i part = _mm256_castsi256_si128(a);",
        "if (size & 32) _mm256_storeu_si256((__m256i *)to, a);",
        "if (size & 16) _mm_storeu_si128((__m128i *)to, part);",
        "if (size & 16) part = _mm256_extracti128_si256(a, 1);",
        "if (size & 8) _mm_storeu_si64(to + (size & 16), part);",
        "if (size & 8) part = _mm_unpackhi_epi64(part, part);",
        "if (size & 4) _mm_storeu_si32(to + (size & 24), part), part = _mm_srli_epi64(part, 32);",
        "if (size & 2) _mm_storeu_si16(to + (size & 28), part), part = _mm_srli_epi64(part, 16);",
        "if (size & 1) to[size & 30] = (uint8_t)_mm_cvtsi128_si32(part);",
    ),
)


def load_tail(v: Shape, stored: str, finish: str) -> Calls:
    """The first `{n}` elements, then zeros. `finish` makes lanes of those bytes, at its `{}`."""
    steps = (
        "__m256i words = _mm256_set1_epi32(size >> 2);",
        "__m256i order = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);",
        "const uint8_t *rest = (const uint8_t *)src + (size & ~3);",
        "int last = size & 2 ? rest[0] | rest[1] << 8 : 0;",
        "if (size & 1) last |= rest[size & 2] << 8 * (size & 2);",
        "__m256i a = _mm256_maskload_epi32((const int *)src, _mm256_cmpgt_epi32(words, order));",
        "a = _mm256_blendv_epi8(a, _mm256_set1_epi32(last), _mm256_cmpeq_epi32(words, order));",
        f"return {finish.format('a')};",
    )
    name = f"schedc_m256_load_first_{stored}_as_{v.type}"
    routine = Function("__m256i", name, "const void *src, int size", steps)
    return routine.of(f"{{src}}, {_size(v, stored)}")


def store_tail(v: Shape, stored: str, packed: str) -> Calls:
    """The first `{n}` of the elements that lie side by side in `packed`."""
    return _STORE.of(f"{{dst}}, {packed}, {_size(v, stored)}")
