/* How far a schedule may move each value. See shadow.py.
 *
 * A leeway is a double: a bound on the value's rounding error, with flags in its lowest bits.
 * The bound counts only once the value is LOOSE. A lone sum or product is not: every schedule
 * rounds it alike. It turns loose when it feeds an operation that it may be regrouped or fused
 * with. Any other operation forgets its error, since both procedures agree on it.
 */
#include <math.h>
#include <stdint.h>
#include <string.h>

enum {
  leeway_LOOSE = 1,
  leeway_NARROWED = 2, /* set_precision may add or remove a rounding before a further use */
  leeway_ARITHMETIC = 4,
  leeway_MAX = 8,
  leeway_MIN = 16,
  leeway_FLAGS = 31
};
#define leeway_ANY 1e300 /* any value at all is allowed */

static inline uint64_t leeway_bits(double e) {
  uint64_t bits;
  memcpy(&bits, &e, sizeof bits);
  return bits;
}

static inline double leeway_pack(double bound, int flags) {
  uint64_t bits = leeway_bits(bound < leeway_ANY ? bound : 2 * leeway_ANY);
  bits = bits ? (bits + leeway_FLAGS) & ~(uint64_t)leeway_FLAGS : 0;
  bits |= flags;
  memcpy(&bound, &bits, sizeof bits);
  return bound;
}

/* Whether an operand makes an operation of this family loose, and with what bound. */
static inline int leeway_loosens(double e, int family) {
  return (leeway_bits(e) & (leeway_LOOSE | leeway_NARROWED | family)) != 0;
}

static inline double leeway_bound(double e, int family) {
  uint64_t bits = leeway_loosens(e, family) ? leeway_bits(e) & ~(uint64_t)leeway_FLAGS : 0;
  memcpy(&e, &bits, sizeof bits);
  return e >= leeway_ANY ? INFINITY : e;
}

static inline double leeway_of_two(double bound, double ea, double eb, int family) {
  return leeway_pack(bound, family | leeway_loosens(ea, family) | leeway_loosens(eb, family));
}

/* A format is its unit roundoff, its least positive value and its greatest finite one. */
#define leeway_FORMAT double unit, double tiny, double huge

static inline double leeway_rounded(double bound, double size, leeway_FORMAT) {
  return size + bound <= huge ? bound + unit * (size + bound) + tiny : INFINITY;
}

/* `depth`: an instruction may add its lanes as a tree, and not in the order of its body. */
static inline double leeway_add(double r, double a, double ea, double b, double eb, double depth,
                                leeway_FORMAT) {
  double bound = leeway_bound(ea, leeway_ARITHMETIC) + leeway_bound(eb, leeway_ARITHMETIC);
  if (!isfinite(a) || !isfinite(b)) bound = isinf(bound) ? bound : 0;
  else if (depth) bound = leeway_rounded(bound, fabs(a) + fabs(b), depth * unit, tiny, huge);
  else if (bound || r - a != b || r - b != a) bound = leeway_rounded(bound, fabs(r), unit, tiny, huge);
  return leeway_of_two(bound, ea, eb, leeway_ARITHMETIC);
}

static inline double leeway_multiply(double r, double a, double ea, double b, double eb,
                                     leeway_FORMAT) {
  double da = leeway_bound(ea, leeway_ARITHMETIC), db = leeway_bound(eb, leeway_ARITHMETIC);
  double bound = fabs(a) * db + fabs(b) * da + 3 * da * db;
  /* An infinite factor does not distribute: inf * 2 - inf * 1 is NaN. */
  if (isinf(a) || isinf(b) || isinf(da + db)) bound = INFINITY;
  else if (isnan(r)) bound = 0;
  else if (bound || fma(a, b, -r) != 0 || (fabs(r) < 1e-290 && a && b))
    bound = leeway_rounded(bound, fabs(r), unit, tiny, huge);
  return leeway_of_two(bound, ea, eb, leeway_ARITHMETIC);
}

static inline double leeway_divide(double r, double a, double ea, double b, double eb,
                                   leeway_FORMAT) {
  double da = leeway_bound(ea, 0), db = leeway_bound(eb, 0), bound = 0;
  if (isinf(da + db) || (db && fabs(b) <= 2 * db) || (da && !b && fabs(a) <= 2 * da))
    bound = INFINITY;
  else if (isfinite(a) && isfinite(b) && b)
    bound = leeway_rounded((da + (db ? fabs(r) * db : 0)) / (fabs(b) - 2 * db), fabs(r), unit, tiny, huge);
  return leeway_of_two(bound, ea, eb, 0);
}

/* A step of a total that threads share. Each has a running total of its own, which is a difference
 * or a quotient of two of this one's values: it may round where this does not, or overflow. */
static inline double leeway_regrouped(double r, double e, double before, double is_product,
                                      leeway_FORMAT) {
  double size = fabs(before) + fabs(r), least = fmin(fabs(before), fabs(r));
  int strays = is_product && !(size * size < huge && least * least > tiny / unit);
  double bound = leeway_rounded(leeway_bound(e, leeway_ARITHMETIC), 2 * size, unit, tiny, huge);
  return leeway_pack(strays ? INFINITY : bound, leeway_LOOSE);
}

/* Which of a NaN and a number wins depends on their order. */
static inline double leeway_extreme(double a, double ea, double b, double eb, double is_max) {
  int family = is_max ? leeway_MAX : leeway_MIN;
  double bound = fmax(leeway_bound(ea, family), leeway_bound(eb, family));
  return leeway_of_two(isnan(a) || isnan(b) ? INFINITY : bound, ea, eb, family);
}

static inline double leeway_narrow(double r, double a, double ea, leeway_FORMAT) {
  double bound = leeway_bound(ea, 0);
  if (!isfinite(a) || (r == a && !bound)) return leeway_of_two(bound, ea, ea, 0);
  bound = leeway_rounded(bound, isfinite(r) ? fabs(a) : INFINITY, unit, tiny, huge);
  return leeway_pack(bound, leeway_NARROWED | leeway_loosens(ea, 0));
}

static inline double leeway_widen(double ea) {
  return leeway_loosens(ea, 0) ? leeway_pack(leeway_bound(ea, 0), leeway_LOOSE) : ea;
}

/* An operation on bits or integers: an operand that may move at all moves it anywhere. */
static inline double leeway_discrete(double ea, double eb) {
  return leeway_of_two(leeway_bound(ea, 0) + leeway_bound(eb, 0) ? INFINITY : 0, ea, eb, 0);
}

/* A NaN's bits are not defined, and neither is the sign of a loose zero. */
static inline double leeway_bitcast(double a, double ea) {
  int is_open = isnan(a) || (!a && leeway_loosens(ea, 0));
  return is_open ? leeway_pack(INFINITY, leeway_LOOSE) : leeway_discrete(ea, ea);
}

/* Any other function is tried at both ends of each operand's range. */
static inline double leeway_end(double a, double ea, double side) {
  double bound = leeway_bound(ea, 0);
  return bound && isfinite(bound) ? a + 2 * side * bound : a;
}

static inline double leeway_gap(double a, double b) {
  return a == b || (isnan(a) && isnan(b)) ? 0 : isfinite(a - b) ? fabs(a - b) : INFINITY;
}

static inline double leeway_spread(double e, double r, double below, double above, double ea) {
  double gap = fmax(leeway_gap(r, below), leeway_gap(r, above)), da = leeway_bound(ea, 0);
  return leeway_of_two(leeway_bound(e, 0) + (isinf(da) ? da : da ? gap : 0), e, ea, 0);
}

static inline double leeway_round(double r, double e, leeway_FORMAT) {
  double bound = leeway_bound(e, 0);
  return leeway_of_two(isfinite(r) ? leeway_rounded(bound, fabs(r), unit, tiny, huge) : bound, e, e, 0);
}

/* A math function, whose bound in ULP holds from `lo` to `hi`. Below, it may flush to zero. */
static inline double leeway_math(double r, double a, double e, double ulps, double lo, double hi,
                                 leeway_FORMAT) {
  double bound = leeway_bound(e, 0), least_normal = tiny / unit / 2;
  if (a < lo && fabs(r) <= 2 * least_normal) bound += 2 * least_normal;
  else if (isnan(a) ? isfinite(lo) || isfinite(hi) : a < lo || a > hi) bound = INFINITY;
  else if (isfinite(a) && !isnan(r))
    bound = leeway_rounded(bound, fabs(r), 2 * ulps * unit, ulps * tiny, huge * (1 - 2 * ulps * unit));
  return leeway_pack(bound, leeway_LOOSE);
}

/* Where set_precision was used, all that separates a value from the exact one counts. */
static inline double leeway_retyped(double e, double r, double exact) {
  return leeway_pack(leeway_bound(e, leeway_FLAGS) + leeway_gap(r, exact), leeway_LOOSE);
}

/* 1 if the two procedures may rightly disagree on a comparison. */
static inline double leeway_undecided(double a, double ea, double b, double eb) {
  double bound = leeway_bound(ea, 0) + leeway_bound(eb, 0);
  return isinf(bound) || (bound && fabs(a - b) <= 2 * bound);
}
