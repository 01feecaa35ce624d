/* The arithmetic that V67 leaves to the compiler's runtime, for which there is no package. */
#include <stdint.h>

static uint64_t divide(uint64_t a, uint64_t b) {
  uint64_t quotient = 0;
  for (int bit = a < b ? -1 : __builtin_clzll(b) - __builtin_clzll(a); bit >= 0; bit--) {
    uint64_t fits = a >> bit >= b;
    a -= fits ? b << bit : 0;
    quotient |= fits << bit;
  }
  return quotient;
}

static uint64_t magnitude(int64_t a) { return a < 0 ? -(uint64_t)a : (uint64_t)a; }

static uint64_t divide_signed(int64_t a, int64_t b) {
  uint64_t quotient = divide(magnitude(a), magnitude(b));
  return (a < 0) != (b < 0) ? -quotient : quotient;
}

#define DIVISION(type, quotient, remainder, method)                \
  type __hexagon_##quotient(type a, type b) { return method(a, b); } \
  type __hexagon_##remainder(type a, type b) { return a - method(a, b) * b; }

DIVISION(int32_t, divsi3, modsi3, divide_signed)
DIVISION(int64_t, divdi3, moddi3, divide_signed)
DIVISION(uint32_t, udivsi3, umodsi3, divide)
DIVISION(uint64_t, udivdi3, umoddi3, divide)

typedef unsigned _BitInt(128) wide;
typedef union { double value; uint64_t bits; } binary64;
typedef struct { int is_negative, exponent; wide significand; } number; /* times 2^exponent */

static int is_ordinary(double x) { return x != 0 && __builtin_isfinite(x); }

static int length(wide x) {
  return x >> 64 ? 128 - __builtin_clzll(x >> 64) : 64 - __builtin_clzll(x);
}

static number lengthened(number x, int bits) {
  int shift = bits - length(x.significand);
  return (number){x.is_negative, x.exponent - shift, x.significand << shift};
}

/* An ordinary double, with a significand of this many bits. */
static number unpacked(double x, int bits) {
  uint64_t word = (binary64){x}.bits, field = word >> 52 & 0x7ff;
  uint64_t significand = (word << 12 >> 12) | (uint64_t)(field != 0) << 52;
  return lengthened((number){word >> 63, (field ? (int)field : 1) - 1075, significand}, bits);
}

/* The last bit of the result is set if any bit that was shifted out was. */
static wide shifted_sticky(wide x, int count) {
  return count > 127 ? x != 0 : x >> count | (x >> count << count != x);
}

static double rounded(number x) {
  if (!x.significand) return 0;
  x = lengthened(x, 128);
  int field = x.exponent + 127 + 1023, below_normal = field < 1 ? 1 - field : 0;
  uint64_t kept = shifted_sticky(x.significand, 128 - 55 + below_normal);
  uint64_t word = ((uint64_t)(field + below_normal - 1) << 52) + ((kept + 1 + (kept >> 2 & 1)) >> 2);
  if (field >= 0x7ff) word = 0x7ffull << 52;
  return (binary64){.bits = word | (uint64_t)x.is_negative << 63}.value;
}

double __hexagon_divdf3(double a, double b) {
  if (!is_ordinary(a) || !is_ordinary(b)) {
    double size = b == 0 ? __builtin_inf() : __builtin_isinf(b) ? 0 : __builtin_isnan(b) ? b : 1;
    return a * __builtin_copysign(size, b);
  }
  number x = unpacked(a, 53), y = unpacked(b, 53);
  uint64_t rest = x.significand, divisor = y.significand, quotient = 0;
  for (int k = 0; k < 60; k++, rest *= 2) {
    quotient = 2 * quotient + (rest >= divisor);
    rest -= rest >= divisor ? divisor : 0;
  }
  int exponent = x.exponent - y.exponent - 59;
  return rounded((number){x.is_negative ^ y.is_negative, exponent, quotient | (rest != 0)});
}

float __hexagon_divsf3(float a, float b) { return (float)__hexagon_divdf3(a, b); }

double __hexagon_sqrtdf2(double a) {
  if (a < 0 || !is_ordinary(a)) return a < 0 ? __builtin_nan("") : a;
  number x = unpacked(a, 120);
  if (x.exponent & 1) x = lengthened(x, 121);
  wide root = 0, rest = x.significand;
  for (wide bit = (wide)1 << 120; bit; bit >>= 2) {
    int fits = rest >= root + bit;
    rest -= fits ? root + bit : 0;
    root = (root >> 1) + (fits ? bit : 0);
  }
  return rounded((number){0, x.exponent / 2, root | (rest != 0)});
}

double sqrt(double) __attribute__((alias("__hexagon_sqrtdf2")));

double fma(double a, double b, double c) {
  if (!is_ordinary(a) || !is_ordinary(b)) return a * b + c;
  if (!is_ordinary(c)) return c == 0 ? a * b : c;
  number x = unpacked(a, 53), y = unpacked(b, 53);
  x = (number){x.is_negative ^ y.is_negative, x.exponent + y.exponent, x.significand * y.significand};
  x = lengthened(x, 126), y = unpacked(c, 126);
  int is_larger = x.exponent != y.exponent ? x.exponent > y.exponent : x.significand > y.significand;
  number sum = is_larger ? x : y, other = is_larger ? y : x;
  wide aligned = shifted_sticky(other.significand, sum.exponent - other.exponent);
  sum.significand += sum.is_negative == other.is_negative ? aligned : -aligned;
  return rounded(sum);
}
