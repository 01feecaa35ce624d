/* A model of AMX's intrinsics, from the instruction pages of Intel's manual. Where the processor
 * would fault, it stops the program. Each thread has its own configuration and tiles. */
#include <stdio.h>
#include <stdlib.h>

typedef union { uint8_t u8[64]; int8_t s8[64]; uint16_t u16[32]; uint32_t u32[16]; float f[16]; } model_row;
typedef struct { uint8_t palette, start, reserved[14]; uint16_t bytes[16]; uint8_t rows[16]; } model_config;
static _Thread_local struct { model_config config; model_row tile[8][16]; } model_amx __attribute__((unused));

#define MODEL_REQUIRE(holds, ...) \
  if (!(holds)) fputs("AMX model: ", stderr), fprintf(stderr, __VA_ARGS__), fputs("\n", stderr), exit(1)

MODEL void _tile_release(void) { memset(&model_amx, 0, sizeof model_amx); }
MODEL void _tile_storeconfig(void *to) { memcpy(to, &model_amx.config, 64); }

MODEL void _tile_loadconfig(const void *from) {
  model_config c;
  memcpy(&c, from, 64);
  _tile_release();
  if (!c.palette) return;
  MODEL_REQUIRE(c.palette == 1, "there is no palette %d", c.palette);
  MODEL_EACH(14) MODEL_REQUIRE(!c.reserved[i], "byte %d of the configuration is reserved", i + 2);
  MODEL_EACH(16) {
    MODEL_REQUIRE(i < 8 || !(c.rows[i] | c.bytes[i]), "there is no tile %d to configure", i);
    MODEL_REQUIRE(c.rows[i] <= 16 && c.bytes[i] <= 64 && !c.rows[i] == !c.bytes[i],
                  "tile %d cannot have %d rows of %d bytes", i, c.rows[i], c.bytes[i]);
  }
  model_amx.config = c;
}

#define MODEL_ROWS(t) model_amx.config.rows[t]
#define MODEL_BYTES(t) model_amx.config.bytes[t]

MODEL model_row *model_tile(int t, int in_words) {
  MODEL_REQUIRE(model_amx.config.palette, "this thread has not configured its tiles");
  MODEL_REQUIRE(0 <= t && t < 8 && MODEL_ROWS(t), "tile %d is not configured", t);
  MODEL_REQUIRE(!in_words || MODEL_BYTES(t) % 4 == 0, "tile %d has rows of %d bytes, not of whole words",
                t, MODEL_BYTES(t));
  return model_amx.tile[t];
}

MODEL void _tile_zero(int t) {
  memset(model_tile(t, 0), 0, sizeof model_amx.tile[0]);
  model_amx.config.start = 0;
}

/* A move resumes at the configuration's starting row, and resets that. */
#define MODEL_MOVE(t, step)                                                          \
  model_row *tile = model_tile(t, 1);                                                \
  MODEL_REQUIRE(model_amx.config.start < MODEL_ROWS(t), "tile %d lacks the starting row", t); \
  for (int64_t r = model_amx.config.start; r < MODEL_ROWS(t); r++) step;             \
  model_amx.config.start = 0;
MODEL void _tile_loadd(int t, const void *base, int64_t pitch) {
  MODEL_MOVE(t, memcpy(memset(tile + r, 0, 64), (const char *)base + r * pitch, MODEL_BYTES(t)))
}
MODEL void _tile_stored(int t, void *base, int64_t pitch) {
  MODEL_MOVE(t, memcpy((char *)base + r * pitch, tile + r, MODEL_BYTES(t)))
}
#define _tile_stream_loadd _tile_loadd

MODEL void model_check_product(int d, int x, int y) {
  model_tile(d, 1), model_tile(x, 1), model_tile(y, 1);
  MODEL_REQUIRE(d != x && d != y && x != y, "a product needs three different tiles");
  MODEL_REQUIRE(MODEL_ROWS(d) == MODEL_ROWS(x) && MODEL_BYTES(d) == MODEL_BYTES(y) &&
                MODEL_BYTES(x) / 4 == MODEL_ROWS(y),
                "the shapes of tiles %d, %d and %d do not make a product", d, x, y);
  model_amx.config.start = 0;
}

#define MODEL_BYTE_PRODUCT(name, left, right)                                        \
  MODEL void name(int d, int x, int y) {                                             \
    model_check_product(d, x, y);                                                    \
    model_row *c = model_amx.tile[d], *a = model_amx.tile[x], *b = model_amx.tile[y]; \
    for (int m = 0; m < MODEL_ROWS(d); m++)                                          \
      MODEL_EACH(MODEL_BYTES(x))                                                     \
        for (int n = 0; n < MODEL_BYTES(d) / 4; n++)                                 \
          c[m].u32[n] += (uint32_t)(a[m].left[i] * b[i / 4].right[4 * n + i % 4]);   \
  }
MODEL_BYTE_PRODUCT(_tile_dpbssd, s8, s8)
MODEL_BYTE_PRODUCT(_tile_dpbsud, s8, u8)
MODEL_BYTE_PRODUCT(_tile_dpbusd, u8, s8)
MODEL_BYTE_PRODUCT(_tile_dpbuud, u8, u8)

MODEL float model_flushed(float x) { return fabsf(x) < 0x1p-126f ? copysignf(0, x) : x; }
MODEL float model_from_bf16(uint16_t bits) {
  model_row word = {.u32 = {(uint32_t)bits << 16}};
  return model_flushed(word.f[0]);
}

/* The even and the odd terms are summed apart, then together, and only then added to the tile. */
MODEL void _tile_dpbf16ps(int d, int x, int y) {
  model_check_product(d, x, y);
  model_row *c = model_amx.tile[d], *a = model_amx.tile[x], *b = model_amx.tile[y];
  for (int m = 0; m < MODEL_ROWS(d); m++)
    for (int n = 0; n < MODEL_BYTES(d) / 4; n++) {
      float sums[2] = {0, 0};
      MODEL_EACH(MODEL_BYTES(x) / 2) {
        float p = model_from_bf16(a[m].u16[i]), q = model_from_bf16(b[i / 2].u16[2 * n + i % 2]);
        sums[i % 2] = model_flushed(fmaf(p, q, sums[i % 2]));
      }
      c[m].f[n] = model_flushed(model_flushed(c[m].f[n]) + model_flushed(sums[0] + sums[1]));
    }
}
