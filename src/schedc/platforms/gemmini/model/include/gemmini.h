// Gemmini's C interface, for its default build, on a host model: gemmini_model.c.
#ifndef SCHEDC_GEMMINI_MODEL_H
#define SCHEDC_GEMMINI_MODEL_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define DIM 16
#define ADDR_LEN 32
#define BANK_NUM 4
#define BANK_ROWS 4096
#define ACC_ROWS 1024
#define MAX_BYTES 64
#define MAX_BLOCK_LEN 4
#define MAX_BLOCK_LEN_ACC 1
#define GARBAGE_ADDR UINT32_MAX
#define OUTPUT_STATIONARY 0
#define WEIGHT_STATIONARY 1
#define NO_ACTIVATION 0
#define RELU 1
#define MVIN_SCALE_IDENTITY 1.0f
#define ACC_SCALE_IDENTITY 1.0f

enum { OS, WS };
typedef int8_t elem_t;
typedef int32_t acc_t;
typedef float scale_t;
typedef float acc_scale_t;

int32_t gemmini_model_scale(int32_t value, float scale);
void gemmini_model_config_ld(int64_t pitch, float scale, bool narrow, int block_rows, int channel);
void gemmini_model_config_st(int64_t pitch, int activation, float scale);
void gemmini_model_config_ex(int dataflow, int activation, int shift, int a_step, bool a_turned,
                             bool b_turned);
void gemmini_model_mvin(int channel, uintptr_t from, uint32_t to, int64_t cols, int64_t rows);
void gemmini_model_mvout(uintptr_t to, uint32_t from, int64_t cols, int64_t rows);
void gemmini_model_preload(uint32_t b, uint32_t c, int64_t b_cols, int64_t b_rows, int64_t c_cols,
                           int64_t c_rows);
void gemmini_model_compute(bool is_fresh, uint32_t a, uint32_t d, int64_t a_cols, int64_t a_rows,
                           int64_t d_cols, int64_t d_rows);
void gemmini_model_fence(void);

// Templates pass addresses both as pointers and as integers.
#define GEMMINI_ROW(address) ((uint32_t)(uintptr_t)(address))

#define ACC_SCALE(value, scale) gemmini_model_scale(value, scale)
#define gemmini_fence() gemmini_model_fence()
#define gemmini_flush(skip) ((void)(skip))  // of a TLB, which the model lacks

#define gemmini_extended4_config_ld gemmini_model_config_ld
#define gemmini_extended3_config_ld(pitch, scale, narrow, channel) \
    gemmini_model_config_ld(pitch, scale, narrow, DIM, channel)
#define gemmini_extended2_config_ld(pitch, scale, narrow) \
    gemmini_model_config_ld(pitch, scale, narrow, DIM, 0)
#define gemmini_extended_config_ld(pitch, scale) gemmini_model_config_ld(pitch, scale, 0, DIM, 0)
#define gemmini_config_ld(pitch) gemmini_model_config_ld(pitch, 1, 0, DIM, 0)
#define gemmini_extended_config_st gemmini_model_config_st
#define gemmini_config_st(pitch) gemmini_model_config_st(pitch, NO_ACTIVATION, 1)
#define gemmini_extended_config_ex gemmini_model_config_ex
#define gemmini_config_ex(dataflow, activation, shift) \
    gemmini_model_config_ex(dataflow, activation, shift, 1, 0, 0)

#define GEMMINI_MVIN(channel, from, to, cols, rows) \
    gemmini_model_mvin(channel, (uintptr_t)(from), GEMMINI_ROW(to), cols, rows)
#define gemmini_extended_mvin(...) GEMMINI_MVIN(0, __VA_ARGS__)
#define gemmini_extended_mvin2(...) GEMMINI_MVIN(1, __VA_ARGS__)
#define gemmini_extended_mvin3(...) GEMMINI_MVIN(2, __VA_ARGS__)
#define gemmini_block_mvin(from, to, blocks) GEMMINI_MVIN(0, from, to, (blocks) * DIM, DIM)
#define gemmini_mvin(from, to) GEMMINI_MVIN(0, from, to, DIM, DIM)
#define gemmini_extended_mvout(to, from, cols, rows) \
    gemmini_model_mvout((uintptr_t)(to), GEMMINI_ROW(from), cols, rows)
#define gemmini_mvout(to, from) gemmini_extended_mvout(to, from, DIM, DIM)

#define gemmini_extended_preload(b, c, ...) \
    gemmini_model_preload(GEMMINI_ROW(b), GEMMINI_ROW(c), __VA_ARGS__)
#define gemmini_preload(b, c) gemmini_extended_preload(b, c, DIM, DIM, DIM, DIM)
#define gemmini_preload_zeros(c) gemmini_preload(GARBAGE_ADDR, c)
#define gemmini_extended_compute_preloaded(a, d, ...) \
    gemmini_model_compute(true, GEMMINI_ROW(a), GEMMINI_ROW(d), __VA_ARGS__)
#define gemmini_extended_compute_accumulated(a, d, ...) \
    gemmini_model_compute(false, GEMMINI_ROW(a), GEMMINI_ROW(d), __VA_ARGS__)
#define gemmini_compute_preloaded(a, d) gemmini_extended_compute_preloaded(a, d, DIM, DIM, DIM, DIM)
#define gemmini_compute_accumulated(a, d) \
    gemmini_extended_compute_accumulated(a, d, DIM, DIM, DIM, DIM)

#endif
