"""AVX2's and AVX-512's words for the shared math and conversion sequences."""

from __future__ import annotations

from schedc.sequences import Vocabulary


def _common_words(width: int, lane_bits: int) -> dict[str, str]:
    mm, si, epi = f"_mm{width}", f"si{width}", f"epi{lane_bits}"
    p = "ps" if lane_bits == 32 else "pd"
    set1 = f"{mm}_set1_{epi}{'x' if (width, lane_bits) == (256, 64) else ''}"
    words = {
        "splat": f"{mm}_set1_{p}({{0}})",
        "splat_bits": f"{set1}(({'int' if lane_bits == 32 else 'long long'}){{0}})",
        **{name: f"{mm}_{name}_{p}({{0}}, {{1}})" for name in ("add", "sub", "mul", "div")},
        "mad": f"{mm}_fmadd_{p}({{0}}, {{1}}, {{2}})",
        "sqrt": f"{mm}_sqrt_{p}({{0}})",
        # Given a NaN, x86's max and min return their second operand.
        "at_least": f"{mm}_max_{p}({{1}}, {{0}})",
        "at_most": f"{mm}_min_{p}({{1}}, {{0}})",
        "as_bits": f"{mm}_cast{p}_{si}({{0}})",
        "as_floats": f"{mm}_cast{si}_{p}({{0}})",
        "add_bits": f"{mm}_add_{epi}({{0}}, {{1}})",
        "sub_bits": f"{mm}_sub_{epi}({{0}}, {{1}})",
        "and": f"{mm}_and_{si}({{0}}, {{1}})",
        "or": f"{mm}_or_{si}({{0}}, {{1}})",
        "shift_left": f"{mm}_slli_{epi}({{0}}, {{1}})",
        "shift_right": f"{mm}_srli_{epi}({{0}}, {{1}})",
    }
    if lane_bits == 32:
        words |= {"truncate": f"{mm}_cvttps_epi32({{0}})", "to_floats": f"{mm}_cvtepi32_ps({{0}})"}
    return words


_TO_NEAREST = "_MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC"


def _avx2_words(p: str, lane_bits: int) -> dict[str, str]:
    return _common_words(256, lane_bits) | {
        "less": f"_mm256_cmp_{p}({{0}}, {{1}}, _CMP_LT_OQ)",
        "less_bits": f"_mm256_castsi256_{p}(_mm256_cmpgt_epi{lane_bits}({{1}}, {{0}}))",
        "select": f"_mm256_blendv_{p}({{2}}, {{1}}, {{0}})",
    }


def _avx512_words(p: str, lane_bits: int) -> dict[str, str]:
    return _common_words(512, lane_bits) | {
        "less": f"_mm512_cmp_{p}_mask({{0}}, {{1}}, _CMP_LT_OQ)",
        "less_bits": f"_mm512_cmpgt_epi{lane_bits}_mask({{1}}, {{0}})",
        "select": f"_mm512_mask_blend_{p}({{0}}, {{2}}, {{1}})",
        "round": f"_mm512_roundscale_{p}({{0}}, {_TO_NEAREST})",
        "scale": f"_mm512_scalef_{p}({{0}}, {{1}})",
    }


_DOWN = "_MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC"
_AVX512_F32_WORDS = {
    "rsqrt_estimate": "_mm512_rsqrt14_ps({0})",
    "look_up": "_mm512_permutex2var_ps(_mm512_setr_ps({1}), {0}, _mm512_setr_ps({2}))",
    "add_down": f"_mm512_add_round_ps({{0}}, {{1}}, {_DOWN})",
    "past_32nd": f"_mm512_reduce_ps({{0}}, 5 << 4 | {_DOWN})",
    "scale_by_floor": "_mm512_scalef_ps({0}, {1})",
}

VOCABULARIES = (
    Vocabulary(
        "schedc_avx2_{}",
        32,
        "__m256",
        "__m256i",
        _avx2_words("ps", 32) | {"rsqrt_estimate": "_mm256_rsqrt_ps({0})"},
        fast_paths={
            "f32_from_f16": "_mm256_cvtph_ps("
            "_mm_packus_epi32(_mm256_castsi256_si128({0}), _mm256_extracti128_si256({0}, 1)))",
            "f16_from_f32": "_mm256_cvtepu16_epi32(_mm256_cvtps_ph({0}, 0))",
        },
    ),
    Vocabulary("schedc_avx2_{}_f64", 64, "__m256d", "__m256i", _avx2_words("pd", 64)),
    Vocabulary(
        "schedc_avx512_{}",
        32,
        "__m512",
        "__m512i",
        _avx512_words("ps", 32) | _AVX512_F32_WORDS,
        fast_paths={
            "f32_from_f16": "_mm512_cvtph_ps(_mm512_cvtepi32_epi16({0}))",
            "f16_from_f32": "_mm512_cvtepu16_epi32(_mm512_cvtps_ph({0}, 0))",
            "f32_from_ui32": "_mm512_cvtepu32_ps({0})",
        },
    ),
    Vocabulary("schedc_avx512_{}_f64", 64, "__m512d", "__m512i", _avx512_words("pd", 64)),
)
