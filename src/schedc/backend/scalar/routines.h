// Support routines for emitted C. Each paragraph is copied, without the line that names it, into
// the files that use it. They are C11, C++17 and CUDA, and include no header but OpenMP's.

// SCHEDC_INLINE
#ifdef __CUDACC__
#define SCHEDC_INLINE static __host__ __device__ inline __attribute__((unused))
#else
#define SCHEDC_INLINE static inline __attribute__((unused))
#endif

// SCHEDC_HAS_FMA
#if defined(__FMA__) || defined(__AVX512F__) || defined(__ARM_FEATURE_FMA) || \
    defined(__riscv_flen) || defined(__hexagon__) || defined(__AMDGCN__) || defined(__CUDA_ARCH__)
#define SCHEDC_HAS_FMA 1
#else
#define SCHEDC_HAS_FMA 0
#endif

// SCHEDC_HAS_F16_CONVERSION
#if defined(_Float16) /* our stand-in */
#define SCHEDC_HAS_F16_CONVERSION 0
#elif defined(__F16C__) || (defined(__ARM_FP) && (__ARM_FP & 2)) || defined(__riscv_zfhmin) || \
    defined(__riscv_zfh) || defined(__AMDGCN__)
#define SCHEDC_HAS_F16_CONVERSION 1
#else
#define SCHEDC_HAS_F16_CONVERSION 0
#endif

// SCHEDC_HAS_I64_CONVERSION
#define SCHEDC_HAS_I64_CONVERSION (UINTPTR_MAX > UINT32_MAX)

// SCHEDC_TESTED
/* On Hexagon, clang makes sfmax or sfmin of a choice between the floats that it has just compared,
 * which is wrong for NaN. So there the outcome is hidden from it. */
#ifdef __hexagon__
#define SCHEDC_TESTED(test) \
  __extension__({ int schedc_is = (test); __asm__("" : "+r"(schedc_is)); schedc_is; })
#else
#define SCHEDC_TESTED(test) (test)
#endif

// SCHEDC_TO_INTEGER
/* Converts a value of any C type. Only in a floating type is half of 1 more than 0. */
#ifdef __cplusplus
#define SCHEDC_AUTO auto
#else
#define SCHEDC_AUTO __auto_type
#endif
#define SCHEDC_TO_INTEGER(type, from_f64, ...) __extension__({ \
  SCHEDC_AUTO schedc_value = (__VA_ARGS__); \
  (__typeof__(schedc_value))1 / 2 != 0 ? from_f64((double)schedc_value) : (type)schedc_value; })

// schedc_fmod
/* Long division, in which every step is exact. */
SCHEDC_INLINE double schedc_fmod(double a, double b) {
  double rest = __builtin_fabs(a), size = __builtin_fabs(b), step = size;
  if (!(rest < __builtin_huge_val() && size > 0)) return __builtin_nan("");
  if (rest < size) return a;
  while (step + step <= rest) step += step;
  for (; step >= size; step *= 0.5) rest -= rest >= step ? step : 0;
  return __builtin_copysign(rest, a);
}

// schedc_mod_f64
SCHEDC_INLINE double schedc_mod_f64(double a, double b) {
  double rest = schedc_fmod(a, b);
  return rest == 0 ? __builtin_copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

// schedc_floordiv_f64
SCHEDC_INLINE double schedc_floordiv_f64(double a, double b) {
  if (b == 0) return a / b;
  double rest = schedc_fmod(a, b);
  double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
  if (quotient == 0) return __builtin_copysign(0.0, a / b);
  double whole = schedc_floor_f64(quotient);
  return quotient - whole > 0.5 ? whole + 1 : whole;
}

// schedc_mod_f32
SCHEDC_INLINE float schedc_mod_f32(float a, float b) {
  return (float)schedc_mod_f64((double)a, (double)b);
}

// schedc_floordiv_f32
SCHEDC_INLINE float schedc_floordiv_f32(float a, float b) {
  return (float)schedc_floordiv_f64((double)a, (double)b);
}

// schedc_select_ui32
/* No branch, so that loops around it vectorise. */
SCHEDC_INLINE uint32_t schedc_select_ui32(bool first, uint32_t a, uint32_t b) {
  return b ^ ((a ^ b) & -(uint32_t)first);
}

// schedc_select_ui64
SCHEDC_INLINE uint64_t schedc_select_ui64(bool first, uint64_t a, uint64_t b) {
  return b ^ ((a ^ b) & -(uint64_t)first);
}

// schedc_select_f32
SCHEDC_INLINE float schedc_select_f32(bool first, float a, float b) {
  return schedc_ui32_as_f32(schedc_select_ui32(SCHEDC_TESTED(first),
                                               schedc_f32_as_ui32(a), schedc_f32_as_ui32(b)));
}

// schedc_select_f64
SCHEDC_INLINE double schedc_select_f64(bool first, double a, double b) {
  return schedc_ui64_as_f64(schedc_select_ui64(SCHEDC_TESTED(first),
                                               schedc_f64_as_ui64(a), schedc_f64_as_ui64(b)));
}

// schedc_abs_f32
SCHEDC_INLINE float schedc_abs_f32(float x) { return __builtin_fabsf(x); }

// schedc_abs_f64
SCHEDC_INLINE double schedc_abs_f64(double x) { return __builtin_fabs(x); }

// schedc_sqrt_f32
SCHEDC_INLINE float schedc_sqrt_f32(float x) {
#ifndef __hexagon__
  return __builtin_sqrtf(x);
#else /* It has no such instruction. Find the root of the significand, one bit at a time. */
  if (!(x > 0 && x < __builtin_huge_valf())) return x < 0 ? __builtin_nanf("") : x;
  bool small = x < 1;
  uint32_t bits = schedc_f32_as_ui32(small ? x * 0x1p64f : x) + (127u << 23), root = 0;
  uint32_t rest = ((bits & 0x7fffff) | 0x800000) << (1 + (bits >> 23 & 1));
  for (uint32_t bit = 1 << 24; bit; bit >>= 1, rest *= 2) {
    bool fits = 2 * root + bit <= rest;
    rest -= fits ? 2 * root + bit : 0;
    root += fits ? bit : 0;
  }
  return schedc_ui32_as_f32((((bits >> 24) - (small ? 33 : 1)) << 23) + ((root + 1) >> 1));
#endif
}

// schedc_sqrt_f64
SCHEDC_INLINE double schedc_sqrt_f64(double x) { return __builtin_sqrt(x); }

// schedc_mad_f32
/* a * b + c, fused only where that is fast. */
SCHEDC_INLINE float schedc_mad_f32(float a, float b, float c) {
#if SCHEDC_HAS_FMA
  return __builtin_fmaf(a, b, c);
#else
  return a * b + c;
#endif
}

// schedc_mad_f64
SCHEDC_INLINE double schedc_mad_f64(double a, double b, double c) {
#if SCHEDC_HAS_FMA && UINTPTR_MAX > UINT32_MAX
  return __builtin_fma(a, b, c);
#else
  return a * b + c;
#endif
}

// schedc_odd_fma
/* a * b + c rounded to odd, after which a second rounding is as good as one. */
SCHEDC_INLINE double schedc_odd_fma(float a, float b, float c) {
  double product = (double)a * (double)b, sum = product + (double)c, part = sum - product;
  double error = (product - (sum - part)) + ((double)c - part);
  if (!(error < 0 || error > 0)) return sum;
  return schedc_ui64_as_f64((schedc_f64_as_ui64(sum) - ((error < 0) != (sum < 0))) | 1);
}

// schedc_fma_f32
SCHEDC_INLINE float schedc_fma_f32(float a, float b, float c) {
#if SCHEDC_HAS_FMA
  return __builtin_fmaf(a, b, c);
#else
  return (float)schedc_odd_fma(a, b, c);
#endif
}

// schedc_fma_f64
SCHEDC_INLINE double schedc_fma_f64(double a, double b, double c) { return __builtin_fma(a, b, c); }

// schedc_fused_f32
/* a * b + c, of which the product is not rounded. The sum may be, twice. */
SCHEDC_INLINE float schedc_fused_f32(float a, float b, float c) {
#if SCHEDC_HAS_FMA
  return __builtin_fmaf(a, b, c);
#else
  return (float)((double)a * (double)b + (double)c);
#endif
}

// schedc_fused_f64
/* a * b + c, for finite numbers, with an error far below the last place of the product. */
SCHEDC_INLINE double schedc_fused_f64(double a, double b, double c) {
#if SCHEDC_HAS_FMA && UINTPTR_MAX > UINT32_MAX
  return __builtin_fma(a, b, c);
#else
  double a1 = schedc_ui64_as_f64(schedc_f64_as_ui64(a) >> 27 << 27), a2 = a - a1;
  double b1 = schedc_ui64_as_f64(schedc_f64_as_ui64(b) >> 27 << 27), b2 = b - b1;
  double product = a * b, sum = product + c, part = sum - product;
  double error = a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2;
  return sum + ((product - (sum - part)) + (c - part) + error);
#endif
}

// schedc_quarter_turns
/* For x >= 2^17, the nearest number of quarter turns, modulo 4, and the angle that is left. Of the
 * bits of 2 / pi, only 192 matter: those before give whole turns, and those after next to nothing. */
SCHEDC_INLINE __attribute__((cold)) int schedc_quarter_turns(double x, double *rest) {
  static const uint32_t two_over_pi[] = {
      0, 0, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599,
      0x3c439041, 0xfe5163ab, 0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c,
      0xfe1deb1c, 0xb129a73e, 0xe88235f5, 0x2ebb4484, 0xe99c7026, 0xb45f7e41, 0x3991d639,
      0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f, 0xef2f118b, 0x5a0a6d1f,
      0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b, 0x3d0739f7,
      0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b6bab,
  };
  uint64_t bits = schedc_f64_as_ui64(x);
  uint32_t digits[2] = {(uint32_t)bits, (uint32_t)(bits >> 32 & 0xfffff) | 0x100000};
  uint32_t first = (uint32_t)(bits >> 52) - 1013, turns[6] = {0, 0, 0, 0, 0, 1 << 29};
  if (bits >> 52 == 0x7ff) return *rest = x - x, 0;
  for (int j = 0; j < 2; j++) {
    uint64_t carry = 0;
    for (int k = 0; j + k < 6; k++, carry >>= 32) {
      const uint32_t *word = two_over_pi + first / 32 + 5 - k;
      uint32_t window = (uint32_t)(((uint64_t)word[0] << 32 | word[1]) >> (32 - first % 32));
      carry += (uint64_t)window * digits[j] + turns[j + k];
      turns[j + k] = (uint32_t)carry;
    }
  }
  double scale = 1 / 1073741824.0, high = (double)(turns[5] << 2 >> 2) * scale - 0.5, low = 0;
  for (int k = 4; k > 0; k--) {
    double term = (double)turns[k] * (scale *= 1 / 4294967296.0), sum = high + term;
    low += high - sum + term;
    high = sum;
  }
  low = low * 1.5707963267948966 + high * 6.123233995736766e-17;
  *rest = schedc_fused_f64(high, 1.5707963267948966, low);
  return (int)(turns[5] >> 30);
}

// schedc_f16_as_ui16
SCHEDC_INLINE uint16_t schedc_f16_as_ui16(_Float16 x) {
  union { _Float16 from; uint16_t to; } pun = {x};
  uint16_t bits = pun.to;
#if defined(__clang__) && !defined(_Float16) && !SCHEDC_HAS_F16_CONVERSION
  __asm__("" : "+r"(bits)); /* or clang turns masks of the sign into library calls on halves */
#endif
  return bits;
}

// schedc_f32_from_f16
SCHEDC_INLINE float schedc_f32_from_f16(_Float16 x) {
#if defined(__CUDA_ARCH__)
  float y;
  __asm__("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x.bits));
  return y;
#elif SCHEDC_HAS_F16_CONVERSION
  float y = (float)x;
#if defined(__F16C__) && !defined(__clang__)
  __asm__("" : "+x"(y)); /* or gcc joins this with a cast to double, into a library call */
#endif
  return y;
#else
  return schedc_soft_f32_from_f16(schedc_f16_as_ui16(x));
#endif
}

// schedc_f16_from_f32
SCHEDC_INLINE _Float16 schedc_f16_from_f32(float x) {
#if defined(__CUDA_ARCH__)
  _Float16 y;
  __asm__("cvt.rn.f16.f32 %0, %1;" : "=h"(y.bits) : "f"(x));
  return y;
#elif SCHEDC_HAS_F16_CONVERSION
  return (_Float16)x;
#else
  return schedc_ui16_as_f16((uint16_t)schedc_soft_f16_from_f32(x));
#endif
}

// schedc_odd_f32_from_f64
/* Rounded to odd, after which a second rounding, to a narrower float, is as good as one. */
SCHEDC_INLINE float schedc_odd_f32_from_f64(double x) {
  float nearest = (float)x;
  double size = schedc_abs_f64(x), rounded = schedc_abs_f64((double)nearest);
  uint32_t above = rounded > size, below = rounded < size;
  return schedc_ui32_as_f32((schedc_f32_as_ui32(nearest) - above) | above | below);
}

// schedc_f64_from_ui64
SCHEDC_INLINE double schedc_f64_from_ui64(uint64_t x) {
#if SCHEDC_HAS_I64_CONVERSION
  return (double)x;
#else
  return (double)(uint32_t)(x >> 32) * 4294967296.0 + (double)(uint32_t)x;
#endif
}

// schedc_f64_from_i64
SCHEDC_INLINE double schedc_f64_from_i64(int64_t x) {
#if SCHEDC_HAS_I64_CONVERSION
  return (double)x;
#else
  return (double)(int32_t)(x >> 32) * 4294967296.0 + (double)(uint32_t)x;
#endif
}

// schedc_odd_f64_from_ui64
/* The low bits, where a double might drop them, are gathered into one that it keeps. */
SCHEDC_INLINE double schedc_odd_f64_from_ui64(uint64_t x) {
  return schedc_f64_from_ui64(x >> 53 ? (x | ((x & 0x7ff) + 0x7ff)) >> 11 << 11 : x);
}

// schedc_odd_f64_from_i64
SCHEDC_INLINE double schedc_odd_f64_from_i64(int64_t x) {
  return x < 0 ? -schedc_odd_f64_from_ui64(-(uint64_t)x) : schedc_odd_f64_from_ui64((uint64_t)x);
}

// schedc_f32_from_ui64
SCHEDC_INLINE float schedc_f32_from_ui64(uint64_t x) {
#if SCHEDC_HAS_I64_CONVERSION
  return (float)x;
#else
  return (float)schedc_odd_f64_from_ui64(x);
#endif
}

// schedc_f32_from_i64
SCHEDC_INLINE float schedc_f32_from_i64(int64_t x) {
#if SCHEDC_HAS_I64_CONVERSION
  return (float)x;
#else
  return (float)schedc_odd_f64_from_i64(x);
#endif
}

// schedc_truncate_ui64
/* For a value in range. */
SCHEDC_INLINE uint64_t schedc_truncate_ui64(double x) {
#if SCHEDC_HAS_I64_CONVERSION
  return (uint64_t)x;
#else
  uint32_t high = (uint32_t)(x * (1 / 4294967296.0));
  return (uint64_t)high << 32 | (uint32_t)(x - (double)high * 4294967296.0);
#endif
}

// schedc_truncate_i64
SCHEDC_INLINE int64_t schedc_truncate_i64(double x) {
#if SCHEDC_HAS_I64_CONVERSION
  return (int64_t)x;
#else
  return x < 0 ? -(int64_t)schedc_truncate_ui64(-x) : (int64_t)schedc_truncate_ui64(x);
#endif
}

// schedc_floor_div
/* A divisor is a positive literal, so neither this nor the remainder can overflow. */
SCHEDC_INLINE int64_t schedc_floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0); }

// schedc_floor_mod
SCHEDC_INLINE int64_t schedc_floor_mod(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }

// schedc_index_max
SCHEDC_INLINE int64_t schedc_index_max(int64_t a, int64_t b) { return b > a ? b : a; }

// schedc_index_min
SCHEDC_INLINE int64_t schedc_index_min(int64_t a, int64_t b) { return b < a ? b : a; }

// schedc_sum_overflows
SCHEDC_INLINE bool schedc_sum_overflows(int64_t a, int64_t b) {
  return b < 0 ? a < INT64_MIN - b : a > INT64_MAX - b;
}

// schedc_difference_overflows
SCHEDC_INLINE bool schedc_difference_overflows(int64_t a, int64_t b) {
  return b < 0 ? a > INT64_MAX + b : a < INT64_MIN + b;
}

// schedc_product_overflows
SCHEDC_INLINE bool schedc_product_overflows(int64_t a, int64_t factor) {
  int64_t most = factor ? INT64_MAX / factor : INT64_MAX;
  return most < 0 ? a < most || a > -most : a > most || a < -most;
}

// SCHEDC_THREADS
#ifdef _OPENMP
#include <omp.h>
#define SCHEDC_THREADS omp_get_max_threads()
#else
#define SCHEDC_THREADS 1
#endif

// schedc_part_start
/* Where one of `parts` even shares of the trips from lo to hi starts. */
SCHEDC_INLINE int64_t schedc_part_start(int64_t lo, int64_t hi, int64_t part, int64_t parts) {
  uint64_t trips = hi > lo ? (uint64_t)hi - (uint64_t)lo : 0;
  /* The first share is the calling thread's, which keeps the state that a trip leaves. */
  if (trips < (uint64_t)parts) return (uint64_t)part < trips ? lo + part : lo + (int64_t)trips;
  return (int64_t)((uint64_t)lo + trips / parts * part + trips % parts * part / parts);
}

// SCHEDC_OUT_OF_MEMORY
#ifndef SCHEDC_OUT_OF_MEMORY
#define SCHEDC_OUT_OF_MEMORY(function) abort()
#endif
