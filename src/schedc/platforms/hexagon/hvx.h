#ifndef SCHEDC_HVX
#define SCHEDC_HVX
/* HVX vectors as 32 lanes. Before V68 they have no float arithmetic, so f32 is held as bits. */
#include <hexagon_types.h>
#include <hvx_hexagon_protos.h>

typedef int32_t schedc_hvx_i32 __attribute__((vector_size(128)));
typedef uint32_t schedc_hvx_ui32 __attribute__((vector_size(128)));
typedef int32_t schedc_hvx_unaligned __attribute__((vector_size(128), aligned(1), may_alias));
typedef union { schedc_hvx_i32 bits; float f32[32]; int32_t i32[32]; } schedc_hvx_lanes;

#define SCHEDC_HVX_INLINE static inline __attribute__((always_inline, unused))

SCHEDC_HVX_INLINE schedc_hvx_i32 schedc_hvx_splat(int32_t x) { return Q6_V_vsplat_R(x); }

/* `mask` has all or none of the bits of each lane set. */
SCHEDC_HVX_INLINE schedc_hvx_i32 schedc_hvx_select(schedc_hvx_i32 mask, schedc_hvx_i32 a,
                                                   schedc_hvx_i32 b) {
  return (mask & a) | (~mask & b);
}

/* The aligned 128 bytes that hold this one. As a load in C, the compiler would conclude that it
 * cannot see the stores to any array shorter than that. */
SCHEDC_HVX_INLINE schedc_hvx_i32 schedc_hvx_line(const char *byte) {
  schedc_hvx_i32 line;
  __asm__("%0 = vmem(%1+#0)" : "=v"(line) : "r"(byte), "m"(*byte)); /* to clang, any memory */
  return line;
}

/* Up to 128 bytes, from any address. It reads only the one or two lines that hold them. */
SCHEDC_HVX_INLINE schedc_hvx_i32 schedc_hvx_bytes(const void *from, int32_t bytes) {
  const char *first = (const char *)from;
  return Q6_V_valign_VVR(schedc_hvx_line(first + bytes - 1), schedc_hvx_line(first),
                         (int32_t)(uintptr_t)first);
}

SCHEDC_HVX_INLINE schedc_hvx_i32 schedc_hvx_min(schedc_hvx_i32 a, int32_t limit) {
  return Q6_Vw_vmin_VwVw(a, schedc_hvx_splat(limit));
}

SCHEDC_HVX_INLINE schedc_hvx_i32 schedc_hvx_max(schedc_hvx_i32 a, int32_t limit) {
  return Q6_Vw_vmax_VwVw(a, schedc_hvx_splat(limit));
}

/* The f32 bits of a small float, zero-extended in each lane. `special` is its least code for
 * infinity or NaN. */
SCHEDC_HVX_INLINE schedc_hvx_i32 schedc_hvx_widen(schedc_hvx_i32 x, int width, int fraction,
                                                  int bias, int special) {
  schedc_hvx_i32 code = x & ((1 << (width - 1)) - 1);
  schedc_hvx_i32 below_normal = schedc_hvx_max(Q6_Vuw_vcl0_Vuw(code) - (31 - fraction), 0);
  schedc_hvx_i32 moved = code << below_normal << (23 - fraction);
  schedc_hvx_i32 y = (moved + ((127 - bias - below_normal) << 23)) & (code != 0);
  y |= (code >= special) & 0x7f800000;
  return y | (schedc_hvx_i32)((schedc_hvx_ui32)(x ^ code) << (32 - width));
}

/* f32 bits times the e8m0 with this code, rounded to nearest even. */
SCHEDC_HVX_INLINE schedc_hvx_i32 schedc_hvx_scale(schedc_hvx_i32 x, int32_t code) {
  schedc_hvx_i32 size = x & 0x7fffffff;
  schedc_hvx_i32 below_normal = schedc_hvx_max(Q6_Vuw_vcl0_Vuw(size) - 8, 0);
  schedc_hvx_i32 normal = size << below_normal;
  schedc_hvx_i32 field = (normal >> 23) - below_normal + (code - 127);
  schedc_hvx_i32 doubled = ((normal & 0x7fffff) | 0x800000) << 1;
  schedc_hvx_i32 dropped = schedc_hvx_min(schedc_hvx_max(2 - field, 1), 26);
  schedc_hvx_i32 half = schedc_hvx_splat(1) << dropped >> 1;
  schedc_hvx_i32 y = (doubled + half - 1 + (doubled >> dropped & 1)) >> dropped;
  y += schedc_hvx_min(schedc_hvx_max(field - 1, 0), 254) << 23;
  y = schedc_hvx_select((size == 0) | (size >= 0x7f800000), size, schedc_hvx_min(y, 0x7f800000));
  return y | (x ^ size) | (code == 255 ? 0x7fc00000 : 0);
}
#endif
