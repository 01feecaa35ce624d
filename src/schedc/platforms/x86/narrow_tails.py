"""Tails of 8- and 16-bit elements on AVX2, whose masks cover whole 32-bit words only.

The whole words move under a mask, and the last one to three bytes as scalars.
"""

from __future__ import annotations

from schedc.platforms.kit import Calls, Function
from schedc.platforms.kit.operations import bits
from schedc.platforms.x86.intrinsics import Shape


def _words(v: Shape, stored: str) -> tuple[str, ...]:
    return (
        f"int bytes = (int)(n < {v.lanes} ? n : {v.lanes}) * {bits(stored) // 8};",
        "__m256i words = _mm256_set1_epi32(bytes >> 2);",
        "__m256i order = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);",
        "__m256i whole = _mm256_cmpgt_epi32(words, order);",
    )


def load_narrow_tail(v: Shape, stored: str, finish: str) -> Calls:
    """The first `{n}` elements, then zeros. `finish` makes lanes of those bytes, at its `{}`."""
    return Function(
        "__m256i",
        f"schedc_m256_load_first_{stored}_as_{v.type}x{v.lanes}",
        "const void *src, int64_t n",
        (
            *_words(v, stored),
            "const uint8_t *rest = (const uint8_t *)src + (bytes & ~3);",
            "int last = bytes & 2 ? rest[0] | rest[1] << 8 : 0;",
            "if (bytes & 1) last |= rest[bytes & 2] << 8 * (bytes & 2);",
            "__m256i a = _mm256_maskload_epi32((const int *)src, whole);",
            "a = _mm256_blendv_epi8(a, _mm256_set1_epi32(last), _mm256_cmpeq_epi32(words, order));",
            f"return {finish.format('a')};",
        ),
    ).of("{src}, {n}")


def store_narrow_tail(v: Shape, stored: str, packed: str) -> Calls:
    """The first `{n}` of the elements that lie side by side in `packed`."""
    return Function(
        "void",
        f"schedc_m256_store_first_{stored}x{v.lanes}",
        "void *dst, __m256i a, int64_t n",
        (
            *_words(v, stored),
            "_mm256_maskstore_epi32((int *)dst, whole, a);",
            "uint8_t *rest = (uint8_t *)dst + (bytes & ~3);",
            "int last = _mm256_cvtsi256_si32(_mm256_permutevar8x32_epi32(a, words));",
            "if (bytes & 2) __builtin_memcpy(rest, &last, 2);",
            "if (bytes & 1) rest[bytes & 2] = (uint8_t)(last >> 8 * (bytes & 2));",
        ),
    ).of(f"{{dst}}, {packed}, {{n}}")
