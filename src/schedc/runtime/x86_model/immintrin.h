/* A model of the x86 vector intrinsics that schedc emits, for hosts without the instructions.
 *
 * Each is a plain loop over its lanes. Masked loads and stores touch only the chosen lanes. It
 * shows results, never speed. Most are defined for 128, 256 and 512 bits at once, even where x86
 * lacks one of the three; the tests also compile against the real header.
 */
#ifndef SCHEDC_X86_MODEL_H
#define SCHEDC_X86_MODEL_H

#include <math.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t __mmask8;
typedef uint16_t __mmask16;
typedef uint32_t __mmask32;
typedef uint64_t __mmask64;

enum { _CMP_EQ_OQ = 0, _CMP_UNORD_Q = 3, _CMP_NEQ_UQ = 4, _CMP_ORD_Q = 7 };
enum { _CMP_LT_OQ = 17, _CMP_LE_OQ = 18, _CMP_GE_OQ = 29, _CMP_GT_OQ = 30 };
enum { _MM_FROUND_TO_NEAREST_INT, _MM_FROUND_TO_NEG_INF, _MM_FROUND_TO_POS_INF, _MM_FROUND_TO_ZERO };
enum { _MM_FROUND_NO_EXC = 8 };
enum { _MM_HINT_NTA, _MM_HINT_T2, _MM_HINT_T1, _MM_HINT_T0 };

#define MODEL_TYPE(name, W)                                                                       \
  typedef union {                                                                                 \
    float ps[W / 32]; double pd[W / 64];                                                          \
    int8_t epi8[W / 8]; int16_t epi16[W / 16]; int32_t epi32[W / 32]; int64_t epi64[W / 64];      \
    uint8_t epu8[W / 8]; uint16_t epu16[W / 16]; uint32_t epu32[W / 32]; uint64_t epu64[W / 64];  \
  } name;
#define MODEL_TYPES(W) MODEL_TYPE(__m##W, W) MODEL_TYPE(__m##W##d, W) MODEL_TYPE(__m##W##i, W)
MODEL_TYPES(128) MODEL_TYPES(256) MODEL_TYPES(512)

#define MODEL static inline __attribute__((unused))
#define MODEL_EACH(count) for (int i = 0; i < (int)(count); i++)
#define MODEL_COUNT(v, lane) (int)(sizeof v / sizeof v.lane[0])
/* A function body that gives a V whose first `count` lanes are `value`, with zeros above. */
#define MODEL_FIRST(V, lane, count, value) \
  { V r = {{0}}; MODEL_EACH(count) r.lane[i] = (value); return r; }
#define MODEL_LANES(V, lane, value) MODEL_FIRST(V, lane, MODEL_COUNT(r, lane), value)
#define MODEL_MASK(lane, test) \
  { uint64_t k = 0; MODEL_EACH(MODEL_COUNT(a, lane)) k |= (uint64_t)(test) << i; return k; }
#define MODEL_COPY(V, from, bytes) { V r = {{0}}; memcpy(&r, from, bytes); return r; }
#define MODEL_RECAST(name, To, From) \
  MODEL To name(From a) MODEL_COPY(To, &a, sizeof a < sizeof r ? sizeof a : sizeof r)
#define MODEL_BINARY(name, V, lane, value) MODEL V name(V a, V b) MODEL_LANES(V, lane, value)
#define MODEL_ON (k >> i & 1)
/* Where lane i of an unpack comes from, in the low (0) or high (1) half of its 16-byte block. */
#define MODEL_ZIPPED(T, half) (i - i % (16 / sizeof(T)) + (i % (16 / sizeof(T)) + half * 16 / sizeof(T)) / 2)
#define MODEL_BITS__mm __m128i
#define MODEL_BITS__mm256 __m256i
#define MODEL_BITS__mm512 __m512i
#define MODEL_CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))

MODEL int schedc_model_compare(double a, double b, int predicate) {
  switch (predicate) {
  case _CMP_EQ_OQ: return a == b;
  case _CMP_NEQ_UQ: return a != b;
  case _CMP_UNORD_Q: return a != a || b != b;
  case _CMP_ORD_Q: return a == a && b == b;
  case _CMP_LT_OQ: return a < b;
  case _CMP_LE_OQ: return a <= b;
  case _CMP_GE_OQ: return a >= b;
  case _CMP_GT_OQ: return a > b;
  default: __builtin_trap();
  }
}

MODEL double schedc_model_round(double a, int mode) {
  mode &= 3;
  return mode == 0 ? nearbyint(a) : mode == 1 ? floor(a) : mode == 2 ? ceil(a) : trunc(a);
}

/* a + b, rounded as `mode` says. Knuth's two-sum gives what the nearest float leaves out. */
MODEL float schedc_model_add(float a, float b, int mode) {
  float sum = a + b, part = sum - a, rest = (a - (sum - part)) + (b - part);
  mode = (mode & 3) == 3 ? (sum > 0 ? 1 : 2) : mode & 3;
  if (mode == 1 && rest < 0) return nextafterf(sum, -INFINITY);
  return mode == 2 && rest > 0 ? nextafterf(sum, INFINITY) : sum;
}

MODEL float schedc_model_reduce(float a, int mode) {
  double whole = ldexp(schedc_model_round(ldexp(a, mode >> 4), mode), -(mode >> 4));
  return isinf(a) ? 0 : schedc_model_add(a, (float)-whole, mode);
}

MODEL double schedc_model_scale(double a, double b) {
  if (b != b) return b;
  if (isinf(b)) return a != a ? exp2(b) : a * exp2(b);
  return ldexp(a, b < -3000 ? -3000 : b > 3000 ? 3000 : (int)floor(b));
}

MODEL int32_t schedc_model_truncate(double a) {
  return a > -2147483649.0 && a < 2147483648.0 ? (int32_t)a : INT32_MIN;
}

MODEL float schedc_model_from_half(uint16_t bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float size = exponent == 31 ? (fraction ? NAN : INFINITY)
               : exponent     ? ldexpf((float)(1024 + fraction), exponent - 25)
                              : ldexpf((float)fraction, -24);
  return bits >> 15 ? -size : size;
}

MODEL uint16_t schedc_model_to_half(float a) {
  int sign = signbit(a) ? 0x8000 : 0, exponent;
  if (a != a || fabsf(a) >= 65520.0f) return (uint16_t)(sign | (a != a ? 0x7e00 : 0x7c00));
  frexpf(fmaxf(fabsf(a), 0x1p-14f), &exponent);
  return (uint16_t)(sign | (((exponent + 13) << 10) + (int)rintf(ldexpf(fabsf(a), 11 - exponent))));
}

/* P is the prefix, V the vector type, s and u a lane as itself and unsigned, and T its C type. */
#define MODEL_MOVES(P, V, s, u, T)                                                                \
  MODEL V P##_set1_##s(T a) MODEL_LANES(V, s, a)                                                  \
  MODEL V P##_mask_blend_##s(uint64_t k, V a, V b) MODEL_LANES(V, u, MODEL_ON ? b.u[i] : a.u[i])  \
  MODEL_BINARY(P##_unpacklo_##s, V, u, (i % 2 ? b : a).u[MODEL_ZIPPED(T, 0)])                     \
  MODEL_BINARY(P##_unpackhi_##s, V, u, (i % 2 ? b : a).u[MODEL_ZIPPED(T, 1)])                     \
  MODEL V P##_permutex2var_##s(V a, MODEL_BITS_##P at, V b)                                       \
    MODEL_LANES(V, u, (at.u[i] & MODEL_COUNT(a, u) ? b : a).u[at.u[i] % MODEL_COUNT(a, u)])       \
  MODEL V P##_mask_mov_##s(V a, uint64_t k, V b) { return P##_mask_blend_##s(k, a, b); }          \
  MODEL V P##_maskz_mov_##s(uint64_t k, V a) MODEL_LANES(V, u, MODEL_ON ? a.u[i] : 0)             \
  MODEL V P##_mask_loadu_##s(V r, uint64_t k, const void *p) {                                    \
    MODEL_EACH(MODEL_COUNT(r, s))                                                                 \
      if (MODEL_ON) memcpy(r.s + i, (const char *)p + i * sizeof(T), sizeof(T));                  \
    return r;                                                                                     \
  }                                                                                               \
  MODEL V P##_maskz_loadu_##s(uint64_t k, const void *p) {                                        \
    return P##_mask_loadu_##s(P##_set1_##s(0), k, p);                                             \
  }                                                                                               \
  MODEL void P##_mask_storeu_##s(void *p, uint64_t k, V a) {                                      \
    MODEL_EACH(MODEL_COUNT(a, s))                                                                 \
      if (MODEL_ON) memcpy((char *)p + i * sizeof(T), a.s + i, sizeof(T));                        \
  }

#define MODEL_WHOLE(P, V, s)                                                                      \
  MODEL V P##_setzero_##s(void) MODEL_LANES(V, epu64, 0)                                          \
  MODEL V P##_loadu_##s(const void *p) MODEL_COPY(V, p, sizeof r)                                 \
  MODEL void P##_storeu_##s(void *p, V a) { memcpy(p, &a, sizeof a); }                            \
  MODEL_BINARY(P##_and_##s, V, epu64, a.epu64[i] & b.epu64[i])                                    \
  MODEL_BINARY(P##_andnot_##s, V, epu64, ~a.epu64[i] & b.epu64[i])                                \
  MODEL_BINARY(P##_or_##s, V, epu64, a.epu64[i] | b.epu64[i])                                     \
  MODEL_BINARY(P##_xor_##s, V, epu64, a.epu64[i] ^ b.epu64[i])

/* What 32- and 64-bit lanes of every type have. B is the lane's width. */
#define MODEL_WORDS(P, W, V, s, B)                                                                \
  MODEL uint64_t P##_model_signs_##s(__m##W##i a) MODEL_MASK(epi##B, a.epi##B[i] < 0)             \
  MODEL V P##_maskload_##s(const void *p, __m##W##i k) {                                          \
    return P##_maskz_loadu_##s(P##_model_signs_##s(k), p);                                        \
  }                                                                                               \
  MODEL void P##_maskstore_##s(void *p, __m##W##i k, V a) {                                       \
    P##_mask_storeu_##s(p, P##_model_signs_##s(k), a);                                            \
  }                                                                                               \
  MODEL V P##_permutexvar_##s(__m##W##i at, V a)                                                  \
    MODEL_LANES(V, epu##B, a.epu##B[at.epu##B[i] % (W / B)])                                      \
  MODEL V P##_blend_##s(V a, V b, int k) { return P##_mask_blend_##s((uint64_t)k, a, b); }

#define MODEL_FLOATS(P, W, V, s, B, T, f, one)                                                    \
  MODEL_MOVES(P, V, s, epu##B, T) MODEL_WHOLE(P, V, s) MODEL_WORDS(P, W, V, s, B)                 \
  MODEL_RECAST(P##_cast##s##_si##W, __m##W##i, V) MODEL_RECAST(P##_castsi##W##_##s, V, __m##W##i) \
  MODEL_BINARY(P##_add_##s, V, s, a.s[i] + b.s[i])                                                \
  MODEL_BINARY(P##_sub_##s, V, s, a.s[i] - b.s[i])                                                \
  MODEL_BINARY(P##_mul_##s, V, s, a.s[i] * b.s[i])                                                \
  MODEL_BINARY(P##_div_##s, V, s, a.s[i] / b.s[i])                                                \
  MODEL_BINARY(P##_min_##s, V, s, a.s[i] < b.s[i] ? a.s[i] : b.s[i])                              \
  MODEL_BINARY(P##_max_##s, V, s, a.s[i] > b.s[i] ? a.s[i] : b.s[i])                              \
  MODEL_BINARY(P##_scalef_##s, V, s, (T)schedc_model_scale(a.s[i], b.s[i]))                       \
  MODEL V P##_hadd_##s(V a, V b) {                                                                \
    V r;                                                                                          \
    MODEL_EACH(W / B) {                                                                           \
      int within = i % (128 / B), pair = i - within + within % (64 / B) * 2;                      \
      r.s[i] = within < 64 / B ? a.s[pair] + a.s[pair + 1] : b.s[pair] + b.s[pair + 1];           \
    }                                                                                             \
    return r;                                                                                     \
  }                                                                                               \
  MODEL V P##_sqrt_##s(V a) MODEL_LANES(V, s, sqrt##f(a.s[i]))                                    \
  MODEL V P##_rsqrt14_##s(V a) MODEL_LANES(V, s, 1 / sqrt##f(a.s[i]))                             \
  MODEL V P##_rsqrt_##s(V a) { return P##_rsqrt14_##s(a); }                                       \
  MODEL V P##_roundscale_##s(V a, int m) MODEL_LANES(V, s, (T)schedc_model_round(a.s[i], m))      \
  MODEL V P##_round_##s(V a, int m) { return P##_roundscale_##s(a, m); }                          \
  MODEL V P##_fmadd_##s(V a, V b, V c) MODEL_LANES(V, s, fma##f(a.s[i], b.s[i], c.s[i]))          \
  MODEL V P##_fmsub_##s(V a, V b, V c) MODEL_LANES(V, s, fma##f(a.s[i], b.s[i], -c.s[i]))         \
  MODEL V P##_fnmadd_##s(V a, V b, V c) MODEL_LANES(V, s, fma##f(-a.s[i], b.s[i], c.s[i]))        \
  MODEL V P##_mask_add_##s(V r, uint64_t k, V a, V b) {                                           \
    return P##_mask_mov_##s(r, k, P##_add_##s(a, b));                                             \
  }                                                                                               \
  MODEL V P##_mask3_fmadd_##s(V a, V b, V c, uint64_t k) {                                        \
    return P##_mask_mov_##s(c, k, P##_fmadd_##s(a, b, c));                                        \
  }                                                                                               \
  MODEL V P##_cmp_##s(V a, V b, int p)                                                            \
    MODEL_LANES(V, epi##B, -schedc_model_compare(a.s[i], b.s[i], p))                              \
  MODEL uint64_t P##_cmp_##s##_mask(V a, V b, int p)                                              \
    MODEL_MASK(s, schedc_model_compare(a.s[i], b.s[i], p))                                        \
  MODEL V P##_blendv_##s(V a, V b, V k)                                                           \
    MODEL_LANES(V, epu##B, k.epi##B[i] < 0 ? b.epu##B[i] : a.epu##B[i])                           \
  MODEL T P##_cvt##one##_f##B(V a) { return a.s[0]; }

#define MODEL_ORDERED(P, V, s)                                                                    \
  MODEL_BINARY(P##_min_##s, V, s, a.s[i] < b.s[i] ? a.s[i] : b.s[i])                              \
  MODEL_BINARY(P##_max_##s, V, s, a.s[i] > b.s[i] ? a.s[i] : b.s[i])                              \
  MODEL uint64_t P##_cmplt_##s##_mask(V a, V b) MODEL_MASK(s, a.s[i] < b.s[i])                    \
  MODEL uint64_t P##_cmple_##s##_mask(V a, V b) MODEL_MASK(s, a.s[i] <= b.s[i])                   \
  MODEL uint64_t P##_cmpgt_##s##_mask(V a, V b) MODEL_MASK(s, a.s[i] > b.s[i])                    \
  MODEL uint64_t P##_cmpeq_##s##_mask(V a, V b) MODEL_MASK(s, a.s[i] == b.s[i])

/* A shift by the lane's width or more moves every bit out. */
#define MODEL_SHIFTS(P, V, s, u, B, form, Count, n)                                               \
  MODEL V P##_sll##form##_##s(V a, Count b) MODEL_LANES(V, u, n < B ? (uint64_t)a.u[i] << n : 0)  \
  MODEL V P##_srl##form##_##s(V a, Count b) MODEL_LANES(V, u, n < B ? a.u[i] >> n : 0)            \
  MODEL V P##_sra##form##_##s(V a, Count b) MODEL_LANES(V, s, a.s[i] >> (n < B ? n : B - 1))

#define MODEL_INTEGERS(P, V, s, u, B)                                                             \
  MODEL_MOVES(P, V, s, u, int##B##_t) MODEL_ORDERED(P, V, s) MODEL_ORDERED(P, V, u)               \
  MODEL_SHIFTS(P, V, s, u, B, i, unsigned, b) MODEL_SHIFTS(P, V, s, u, B, v, V, b.u[i])           \
  MODEL_BINARY(P##_add_##s, V, u, a.u[i] + b.u[i])                                                \
  MODEL_BINARY(P##_sub_##s, V, u, a.u[i] - b.u[i])                                                \
  MODEL_BINARY(P##_mullo_##s, V, u, (uint64_t)a.u[i] * b.u[i])                                    \
  MODEL_BINARY(P##_cmpgt_##s, V, s, -(a.s[i] > b.s[i]))                                           \
  MODEL_BINARY(P##_cmpeq_##s, V, s, -(a.s[i] == b.s[i]))                                          \
  MODEL V P##_abs_##s(V a) MODEL_LANES(V, u, a.s[i] < 0 ? -a.u[i] : a.u[i])

/* Between lanes of A bits in a register N, and lanes of B bits in a register V of W bits. */
#define MODEL_RESIZE(P, W, V, N, A, B)                                                            \
  MODEL V P##_cvtepi##A##_epi##B(N a) MODEL_LANES(V, epi##B, a.epi##A[i])                         \
  MODEL V P##_cvtepu##A##_epi##B(N a) MODEL_LANES(V, epi##B, a.epu##A[i])                         \
  MODEL N P##_cvtepi##B##_epi##A(V a) MODEL_FIRST(N, epu##A, W / B, (uint##A##_t)a.epu##B[i])     \
  MODEL void P##_mask_cvtepi##B##_storeu_epi##A(void *p, uint64_t k, V a) {                       \
    N low = P##_cvtepi##B##_epi##A(a);                                                            \
    MODEL_EACH(W / B) if (MODEL_ON) memcpy((char *)p + i * (A / 8), low.epu##A + i, A / 8);       \
  }

#define MODEL_SATURATING(P, V, s, low, high)                                                      \
  MODEL_BINARY(P##_adds_##s, V, s, MODEL_CLAMP(a.s[i] + b.s[i], low, high))                       \
  MODEL_BINARY(P##_subs_##s, V, s, MODEL_CLAMP(a.s[i] - b.s[i], low, high))                       \
  MODEL_BINARY(P##_avg_##s, V, s, (a.s[i] + b.s[i] + 1) >> 1)

/* Each block of the result holds that block of `a` and then that of `b`, in N lanes each. */
#define MODEL_PACK(name, V, to, from, N, low, high)                                               \
  MODEL_BINARY(name, V, to,                                                                       \
               MODEL_CLAMP((i / N % 2 ? b : a).from[i / N / 2 * N + i % N], low, high))

/* Each lane of `r` gains `term` for each of the `count` narrow elements, i, that lie in it. */
#define MODEL_SUM(lane, count, term) \
  { MODEL_EACH(MODEL_COUNT(r, lane) * count) r.lane[i / count] += (term); return r; }

/* H is the width of the register that holds half as many bits, or 128 if that is more. */
#define MODEL_WIDTH(P, W, V, H)                                                                   \
  MODEL_FLOATS(P, W, __m##W, ps, 32, float, f, ss)                                                \
  MODEL_FLOATS(P, W, __m##W##d, pd, 64, double, , sd)                                             \
  MODEL_WHOLE(P, V, si##W)                                                                        \
  MODEL_INTEGERS(P, V, epi8, epu8, 8) MODEL_INTEGERS(P, V, epi16, epu16, 16)                      \
  MODEL_INTEGERS(P, V, epi32, epu32, 32) MODEL_INTEGERS(P, V, epi64, epu64, 64)                   \
  MODEL_WORDS(P, W, V, epi32, 32) MODEL_WORDS(P, W, V, epi64, 64)                                 \
  MODEL_RESIZE(P, W, V, __m##H##i, 8, 16) MODEL_RESIZE(P, W, V, __m##H##i, 16, 32)                \
  MODEL_RESIZE(P, W, V, __m##H##i, 32, 64) MODEL_RESIZE(P, W, V, __m128i, 8, 32)                  \
  MODEL_RESIZE(P, W, V, __m128i, 8, 64) MODEL_RESIZE(P, W, V, __m128i, 16, 64)                    \
  MODEL V P##_set1_epi64x(int64_t a) { return P##_set1_epi64(a); }                                \
  MODEL_BINARY(P##_mulhi_epi16, V, epi16, (int16_t)(a.epi16[i] * b.epi16[i] >> 16))               \
  MODEL_BINARY(P##_mulhi_epu16, V, epu16, (uint16_t)((uint32_t)a.epu16[i] * b.epu16[i] >> 16))    \
  MODEL_BINARY(P##_mul_epi32, V, epi64, (int64_t)a.epi32[2 * i] * b.epi32[2 * i])                 \
  MODEL_BINARY(P##_mul_epu32, V, epu64, (uint64_t)a.epu32[2 * i] * b.epu32[2 * i])                \
  MODEL_SATURATING(P, V, epi8, -128, 127) MODEL_SATURATING(P, V, epi16, -32768, 32767)            \
  MODEL_SATURATING(P, V, epu8, 0, 255) MODEL_SATURATING(P, V, epu16, 0, 65535)                    \
  MODEL_BINARY(P##_mulhrs_epi16, V, epu16, (uint16_t)((a.epi16[i] * b.epi16[i] + 16384) >> 15))   \
  MODEL_PACK(P##_packs_epi16, V, epi8, epi16, 8, -128, 127)                                       \
  MODEL_PACK(P##_packus_epi16, V, epu8, epi16, 8, 0, 255)                                         \
  MODEL_PACK(P##_packs_epi32, V, epi16, epi32, 4, -32768, 32767)                                  \
  MODEL_PACK(P##_packus_epi32, V, epu16, epi32, 4, 0, 65535)                                      \
  MODEL V P##_dpwssd_epi32(V r, V a, V b) MODEL_SUM(epu32, 2, a.epi16[i] * b.epi16[i])            \
  MODEL V P##_dpbusd_epi32(V r, V a, V b) MODEL_SUM(epu32, 4, a.epu8[i] * b.epi8[i])              \
  MODEL V P##_madd_epi16(V a, V b) { return P##_dpwssd_epi32(P##_set1_epi8(0), a, b); }           \
  MODEL V P##_sad_epu8(V a, V b) {                                                                \
    V r = {{0}};                                                                                  \
    MODEL_SUM(epu64, 8, a.epu8[i] > b.epu8[i] ? a.epu8[i] - b.epu8[i] : b.epu8[i] - a.epu8[i])    \
  }                                                                                               \
  MODEL_BINARY(P##_maddubs_epi16, V, epi16, MODEL_CLAMP(a.epu8[2 * i] * b.epi8[2 * i] +           \
                                            a.epu8[2 * i + 1] * b.epi8[2 * i + 1], -32768, 32767))\
  MODEL V P##_alignr_epi8(V a, V b, int n)                                                        \
    MODEL_LANES(V, epu8, (i % 16 + n < 16 ? b : a).epu8[(i & ~15) + (i + n) % 16])                \
  MODEL __m##W P##_shuffle_ps(__m##W a, __m##W b, int m)                                          \
    MODEL_LANES(__m##W, epu32, (i & 2 ? b : a).epu32[(i & ~3) + (m >> i % 4 * 2 & 3)])            \
  MODEL int P##_movemask_epi8(V a) MODEL_MASK(epi8, a.epi8[i] < 0)                                \
  MODEL_BINARY(P##_shuffle_epi8, V, epu8,                                                         \
               b.epi8[i] < 0 ? 0 : a.epu8[(i & ~15) + (b.epu8[i] & 15)])                          \
  MODEL V P##_blendv_epi8(V a, V b, V k) MODEL_LANES(V, epu8, (k.epi8[i] < 0 ? b : a).epu8[i])    \
  MODEL __m##W P##_cvtepi32_ps(V a) MODEL_LANES(__m##W, ps, (float)a.epi32[i])                    \
  MODEL __m##W P##_cvtepu32_ps(V a) MODEL_LANES(__m##W, ps, (float)a.epu32[i])                    \
  MODEL __m##W P##_cvtph_ps(__m##H##i a)                                                          \
    MODEL_LANES(__m##W, ps, schedc_model_from_half(a.epu16[i]))                                   \
  MODEL __m##H##i P##_cvtps_ph(__m##W a, int mode)                                                \
    MODEL_FIRST(__m##H##i, epu16, W / 32,                                                         \
                mode & 3 ? (__builtin_trap(), 0) : schedc_model_to_half(a.ps[i]))                 \
  MODEL V P##_cvttps_epi32(__m##W a) MODEL_LANES(V, epi32, schedc_model_truncate(a.ps[i]))        \
  MODEL V P##_cvtps_epi32(__m##W a) MODEL_LANES(V, epi32, schedc_model_truncate(rint(a.ps[i])))   \
  MODEL __m##W##d P##_cvtps_pd(__m##H a) MODEL_LANES(__m##W##d, pd, a.ps[i])                      \
  MODEL __m##W##d P##_cvtepi32_pd(__m##H##i a) MODEL_LANES(__m##W##d, pd, a.epi32[i])             \
  MODEL __m##W##d P##_cvtepi64_pd(V a) MODEL_LANES(__m##W##d, pd, (double)a.epi64[i])             \
  MODEL __m##W##d P##_cvtepu64_pd(V a) MODEL_LANES(__m##W##d, pd, (double)a.epu64[i])             \
  MODEL __m##H P##_cvtpd_ps(__m##W##d a) MODEL_FIRST(__m##H, ps, W / 64, (float)a.pd[i])          \
  MODEL __m##H##i P##_cvttpd_epi32(__m##W##d a)                                                   \
    MODEL_FIRST(__m##H##i, epi32, W / 64, schedc_model_truncate(a.pd[i]))

MODEL_WIDTH(_mm, 128, __m128i, 128)
MODEL_WIDTH(_mm256, 256, __m256i, 128)
MODEL_WIDTH(_mm512, 512, __m512i, 256)

/* Between a register of W bits and one of N. */
#define MODEL_PARTS(P, W, N, s, kind)                                                             \
  MODEL_RECAST(P##_cast##s##W##_##s##N, __m##N##kind, __m##W##kind)                               \
  MODEL_RECAST(P##_cast##s##N##_##s##W, __m##W##kind, __m##N##kind)                               \
  MODEL_RECAST(P##_zext##s##N##_##s##W, __m##W##kind, __m##N##kind)
#define MODEL_ALL_PARTS(P, W, N) \
  MODEL_PARTS(P, W, N, ps, ) MODEL_PARTS(P, W, N, pd, d) MODEL_PARTS(P, W, N, si, i)
MODEL_ALL_PARTS(_mm256, 256, 128) MODEL_ALL_PARTS(_mm512, 512, 128) MODEL_ALL_PARTS(_mm512, 512, 256)

#define MODEL_HALVES(extract, insert, V, Half)                                                    \
  MODEL Half extract(V a, int part) MODEL_COPY(Half, a.epu8 + part * sizeof r, sizeof r)          \
  MODEL V insert(V a, Half b, int part) { memcpy(a.epu8 + part * sizeof b, &b, sizeof b); return a; }
MODEL_HALVES(_mm256_extractf128_ps, _mm256_insertf128_ps, __m256, __m128)
MODEL_HALVES(_mm256_extractf128_pd, _mm256_insertf128_pd, __m256d, __m128d)
MODEL_HALVES(_mm256_extracti128_si256, _mm256_inserti128_si256, __m256i, __m128i)
MODEL_HALVES(_mm512_extracti32x4_epi32, _mm512_inserti32x4, __m512i, __m128i)
MODEL_HALVES(_mm512_extractf32x8_ps, _mm512_insertf32x8, __m512, __m256)
MODEL_HALVES(_mm512_extractf64x4_pd, _mm512_insertf64x4, __m512d, __m256d)
MODEL_HALVES(_mm512_extracti64x4_epi64, _mm512_inserti64x4, __m512i, __m256i)

#define MODEL_PIECE(N)                                                                            \
  MODEL __m128i _mm_loadu_si##N(const void *p) MODEL_COPY(__m128i, p, N / 8)                      \
  MODEL void _mm_storeu_si##N(void *p, __m128i a) { memcpy(p, &a, N / 8); }
MODEL_PIECE(16) MODEL_PIECE(32) MODEL_PIECE(64)

#define MODEL_EIGHTS(V, s)                                                                        \
  MODEL V _mm256_permutevar8x32_##s(V a, __m256i at) { return _mm256_permutexvar_##s(at, a); }    \
  MODEL V _mm256_i32gather_##s(const void *p, __m256i at, int scale) {                            \
    V r;                                                                                          \
    MODEL_EACH(8) memcpy(r.s + i, (const char *)p + (int64_t)at.epi32[i] * scale, 4);             \
    return r;                                                                                     \
  }
MODEL_EIGHTS(__m256, ps) MODEL_EIGHTS(__m256i, epi32)

#define MODEL_GATHER(V, s)                                                                        \
  MODEL V _mm512_i32gather_##s(__m512i at, const void *p, int scale) {                            \
    V r;                                                                                          \
    MODEL_EACH(16) memcpy(r.s + i, (const char *)p + (int64_t)at.epi32[i] * scale, 4);            \
    return r;                                                                                     \
  }
MODEL_GATHER(__m512, ps) MODEL_GATHER(__m512i, epi32)

#define MODEL_SWAP(V, s)                                                                          \
  MODEL V _mm256_permute2f128_##s(V a, V b, int m)                                                \
    MODEL_LANES(V, epu64, m >> i / 2 * 4 & 8 ? 0                                                  \
                          : (m >> i / 2 * 4 & 2 ? b : a).epu64[(m >> i / 2 * 4 & 1) * 2 + i % 2])
MODEL_SWAP(__m256, ps) MODEL_SWAP(__m256d, pd) MODEL_SWAP(__m256i, si256)

MODEL __m512 _mm512_add_round_ps(__m512 a, __m512 b, int m)
  MODEL_LANES(__m512, ps, schedc_model_add(a.ps[i], b.ps[i], m))
MODEL __m512 _mm512_reduce_ps(__m512 a, int m)
  MODEL_LANES(__m512, ps, schedc_model_reduce(a.ps[i], m))
MODEL __m512i _mm512_permutexvar_epi8(__m512i at, __m512i a)
  MODEL_LANES(__m512i, epu8, a.epu8[at.epu8[i] & 63])
MODEL __m512i _mm512_alignr_epi32(__m512i a, __m512i b, int n)
  MODEL_LANES(__m512i, epu32, (i + n < 16 ? b : a).epu32[(i + n) % 16])
MODEL __m512i _mm512_broadcast_i32x4(__m128i a) MODEL_LANES(__m512i, epu32, a.epu32[i % 4])
MODEL __m256i _mm256_broadcastsi128_si256(__m128i a) MODEL_LANES(__m256i, epu32, a.epu32[i % 4])
MODEL __m256i _mm256_permute4x64_epi64(__m256i a, int m)
  MODEL_LANES(__m256i, epu64, a.epu64[m >> 2 * i & 3])
#define _mm256_permute2x128_si256 _mm256_permute2f128_si256

/* Subnormal factors and results count as 0. The odd elements' product is added first. */
typedef __m512i __m512bh;
MODEL float schedc_model_flush(float a) { return fabsf(a) < 0x1p-126f ? a * 0 : a; }
MODEL __m512 _mm512_dpbf16_ps(__m512 r, __m512bh a, __m512bh b) {
  for (int k = 31; k >= 0; k--) {
    __m128 x = {.epu32 = {(uint32_t)a.epu16[k] << 16, (uint32_t)b.epu16[k] << 16}};
    x.ps[2] = r.ps[k / 2];
    MODEL_EACH(3) x.ps[i] = schedc_model_flush(x.ps[i]);
    r.ps[k / 2] = schedc_model_flush(fmaf(x.ps[0], x.ps[1], x.ps[2]));
  }
  return r;
}

MODEL int _mm_cvtsi128_si32(__m128i a) { return a.epi32[0]; }
MODEL __m128i _mm_cvtsi32_si128(int a) MODEL_FIRST(__m128i, epi32, 1, a)
MODEL __m128 _mm_movehdup_ps(__m128 a) MODEL_LANES(__m128, ps, a.ps[i | 1])
MODEL_BINARY(_mm_movehl_ps, __m128, ps, (i < 2 ? b : a).ps[i | 2])

#define _mm256_setr_epi8(...) ((__m256i){.epi8 = {__VA_ARGS__}})
#define _mm256_setr_epi16(...) ((__m256i){.epi16 = {__VA_ARGS__}})
#define _mm256_setr_epi32(...) ((__m256i){.epi32 = {__VA_ARGS__}})
#define _mm256_setr_epi64x(...) ((__m256i){.epi64 = {__VA_ARGS__}})
#define _mm512_setr_epi32(...) ((__m512i){.epi32 = {__VA_ARGS__}})
#define _mm512_setr_ps(...) ((__m512){.ps = {__VA_ARGS__}})
#define _mm256_broadcast_ss(p) _mm256_set1_ps(*(p))
#define _mm256_broadcast_sd(p) _mm256_set1_pd(*(p))
#define _mm_prefetch(p, hint) __builtin_prefetch(p, 0, hint)

#include "tiles.h"

#endif
