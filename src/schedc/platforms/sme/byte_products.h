/* Before version 9, QEMU's outer products of bytes put the odd rows' sums in the wrong place.
 * These stand in for the four intrinsics there, as Arm's manual defines them. */
#include <arm_sme.h>

#define SCHEDC_BYTE_PRODUCT(A, B, tile, rows, columns, left, right)                   \
  do {                                                                                \
    A schedc_a[256] = {0};                                                            \
    B schedc_b[256] = {0};                                                            \
    uint32_t schedc_sums[64];                                                         \
    svst1(rows, schedc_a, left), svst1(columns, schedc_b, right);                     \
    for (uint32_t schedc_i = 0; schedc_i < svcntw(); schedc_i++) {                    \
      svst1_hor_za32(tile, schedc_i, svptrue_b32(), schedc_sums);                     \
      for (uint32_t schedc_k = 0; schedc_k < svcntb(); schedc_k++)                    \
        schedc_sums[schedc_k / 4] += schedc_a[4 * schedc_i + schedc_k % 4] * schedc_b[schedc_k]; \
      svld1_hor_za32(tile, schedc_i, svptrue_b32(), schedc_sums);                     \
    }                                                                                 \
  } while (0)
#define svmopa_za32_s8_m(...) SCHEDC_BYTE_PRODUCT(int8_t, int8_t, __VA_ARGS__)
#define svmopa_za32_u8_m(...) SCHEDC_BYTE_PRODUCT(uint8_t, uint8_t, __VA_ARGS__)
#define svsumopa_za32_s8_m(...) SCHEDC_BYTE_PRODUCT(int8_t, uint8_t, __VA_ARGS__)
#define svusmopa_za32_u8_m(...) SCHEDC_BYTE_PRODUCT(uint8_t, int8_t, __VA_ARGS__)
