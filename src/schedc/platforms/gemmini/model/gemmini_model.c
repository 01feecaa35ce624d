// A host model of Gemmini's default build, weight-stationary, from the ISA in Gemmini's README.
// It stops with a message where the device would hang or compute something else.
#pragma GCC optimize("O1")  // it is built with every kernel

#include <include/gemmini.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCRATCH_ROWS (BANK_NUM * BANK_ROWS)
#define IN_ACCUMULATOR (1u << 31)
#define ADDS (1u << 30)
#define READS_WIDE (1u << 29)
#define ROW_BITS (READS_WIDE - 1)

static int8_t scratch_rows[SCRATCH_ROWS][DIM];
static int32_t sum_rows[ACC_ROWS][DIM];

typedef struct {
    bool is_set, narrow;
    int64_t pitch;
    float scale;
    int block_rows, activation;
} Pipeline;

static Pipeline loaders[3], storer;

static struct {
    bool is_set, a_turned, b_turned, is_preloaded;
    int a_step;
    int8_t next[DIM][DIM], weights[DIM][DIM];
    uint32_t c;
    int64_t c_cols, c_rows;
} mesh;

static struct {
    long products, loads, stores, configurations, fences;
} counts;

static _Noreturn void breach(const char *format, ...) {
    va_list values;
    va_start(values, format);
    fputs("Gemmini: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    _Exit(EXIT_FAILURE);
}

static void check_shape(const char *what, int64_t cols, int64_t rows, int64_t most_cols) {
    if (rows < 1 || rows > DIM || cols < 1 || cols > most_cols) {
        breach("%s has %ld rows and %ld columns, but may have 1 to %d and 1 to %ld", what,
               (long)rows, (long)cols, DIM, (long)most_cols);
    }
}

static int64_t row_at(const char *what, uint32_t address, int64_t offset) {
    const bool is_sum = address & IN_ACCUMULATOR;
    const int64_t row = (address & ROW_BITS) + offset, rows = is_sum ? ACC_ROWS : SCRATCH_ROWS;
    if (row < 0 || row >= rows) {
        breach("%s reaches row %ld, past the %s's capacity of %ld", what, (long)row,
               is_sum ? "accumulator" : "scratchpad", (long)rows);
    }
    return row;
}

static int32_t saturated(float value) {
    return value > INT8_MAX ? INT8_MAX : value < INT8_MIN ? INT8_MIN : (int32_t)value;
}

int32_t gemmini_model_scale(int32_t value, float scale) {
    if (!isfinite(scale)) breach("a scale is not finite");
    return saturated(nearbyintf((float)value * scale));
}

static void put_sum(uint32_t address, int64_t row, int col, int32_t value) {
    const uint32_t old = address & ADDS ? (uint32_t)sum_rows[row][col] : 0;
    sum_rows[row][col] = (int32_t)(old + (uint32_t)value);
}

// Configuration

static void check_pitch(int64_t pitch) {
    if (pitch < 0 || pitch > UINT32_MAX) breach("a pitch of %lld bytes", (long long)pitch);
}

void gemmini_model_config_ld(int64_t pitch, float scale, bool narrow, int block_rows, int channel) {
    if (channel < 0 || channel > 2) breach("there is no load channel %d", channel);
    check_pitch(pitch);
    loaders[channel] = (Pipeline){true, narrow, pitch, scale, block_rows, NO_ACTIVATION};
    counts.configurations++;
}

void gemmini_model_config_st(int64_t pitch, int activation, float scale) {
    if (activation < 0 || activation > RELU) breach("activation %d is not modelled", activation);
    check_pitch(pitch);
    storer = (Pipeline){true, false, pitch, scale, DIM, activation};
    counts.configurations++;
}

void gemmini_model_config_ex(int dataflow, int activation, int shift, int a_step, bool a_turned,
                             bool b_turned) {
    if (dataflow != WEIGHT_STATIONARY || activation || shift) {
        breach("only weight-stationary products with no activation or shift are modelled");
    }
    if (a_turned && b_turned) breach("a weight-stationary product cannot transpose both operands");
    mesh.is_set = true, mesh.a_step = a_step, mesh.a_turned = a_turned, mesh.b_turned = b_turned;
    counts.configurations++;
}

// Traffic with DRAM. Nothing orders it with the host's own, or a load with a store, but a fence.
// So a store lands only then, and each copy checks that its bytes have not changed meanwhile.

typedef struct {
    unsigned char *start;
    int64_t pitch, rows, row_bytes;
    uint64_t digest;
    unsigned char (*stored)[MAX_BYTES];  // NULL for a load
} Copy;

static Copy *in_flight;
static size_t copy_count, copy_room;

static uint64_t digest_of(const Copy *copy) {
    uint64_t digest = 0;
    for (int64_t r = 0; r < copy->rows; r++) {
        const unsigned char *row = copy->start + r * copy->pitch;
        for (int64_t b = 0; b < copy->row_bytes; b++) digest = digest * 1000003 + row[b];
    }
    return digest;
}

static void *reallocated(void *block, size_t bytes) {
    if (!(block = realloc(block, bytes))) breach("the model is out of memory");
    return block;
}

static Copy *begin_copy(uintptr_t start, int64_t pitch, int64_t rows, int64_t row_bytes) {
    if (copy_count == copy_room) {
        copy_room = 2 * copy_room + 64;
        in_flight = reallocated(in_flight, copy_room * sizeof *in_flight);
    }
    Copy *copy = &in_flight[copy_count++];
    *copy = (Copy){(unsigned char *)start, pitch, rows, row_bytes, 0, NULL};
    copy->digest = digest_of(copy);
    return copy;
}

void gemmini_model_fence(void) {
    Copy *const end = in_flight + copy_count;
    for (Copy *copy = in_flight; copy < end; copy++) {
        if (digest_of(copy) != copy->digest) {
            breach("a fence is missing: the host wrote to memory that was still being %s",
                   copy->stored ? "stored" : "loaded");
        }
    }
    for (Copy *copy = in_flight; copy < end; copy++) {
        if (!copy->stored && digest_of(copy) != copy->digest) {
            breach("a fence is missing: mvin read memory that mvout was still storing");
        }
        for (int64_t r = 0; copy->stored && r < copy->rows; r++) {
            memcpy(copy->start + r * copy->pitch, copy->stored[r], copy->row_bytes);
        }
        free(copy->stored);
    }
    copy_count = 0;
    counts.fences++;
}

void gemmini_model_mvin(int channel, uintptr_t from, uint32_t to, int64_t cols, int64_t rows) {
    const Pipeline *loader = &loaders[channel];
    if (!loader->is_set) breach("mvin on channel %d, which is not configured", channel);
    const int width = to & IN_ACCUMULATOR && !loader->narrow ? 4 : 1;
    check_shape("mvin", cols, rows, MAX_BYTES / width);
    if (width == 4 && loader->scale != 1) breach("mvin cannot scale 32-bit elements");
    if (from) begin_copy(from, loader->pitch, rows, cols * width);
    for (int64_t r = 0; r < rows; r++) {
        for (int64_t c = 0; c < cols; c++) {
            const void *place = (const void *)(from + r * loader->pitch + c * width);
            int32_t value = from && width == 1 ? *(const int8_t *)place : 0;
            if (from && width == 4) memcpy(&value, place, 4);
            if (loader->scale != 1) value = gemmini_model_scale(value, loader->scale);
            const int64_t row = row_at("mvin", to, c / DIM * loader->block_rows + r);
            if (to & IN_ACCUMULATOR) put_sum(to, row, c % DIM, value);
            else scratch_rows[row][c % DIM] = (int8_t)value;
        }
    }
    counts.loads++;
}

void gemmini_model_mvout(uintptr_t to, uint32_t from, int64_t cols, int64_t rows) {
    if (!storer.is_set) breach("mvout, but stores are not configured");
    const int width = from & IN_ACCUMULATOR && from & READS_WIDE ? 4 : 1;
    check_shape("mvout", cols, rows, DIM);
    Copy *copy = begin_copy(to, storer.pitch, rows, cols * width);
    copy->stored = reallocated(NULL, rows * MAX_BYTES);
    for (int64_t r = 0; r < rows; r++) {
        const int64_t row = row_at("mvout", from, r);
        if (!(from & IN_ACCUMULATOR)) memcpy(copy->stored[r], scratch_rows[row], cols);
        else if (width == 4) memcpy(copy->stored[r], sum_rows[row], 4 * cols);
        else for (int64_t c = 0; c < cols; c++) {
            const int32_t value = gemmini_model_scale(sum_rows[row][c], storer.scale);
            copy->stored[r][c] = storer.activation == RELU && value < 0 ? 0 : (unsigned char)value;
        }
    }
    counts.stores++;
}

// Products

// The mesh always works on whole tiles, and is fed zeros beyond an operand's edges.
static void feed(int8_t tile[DIM][DIM], const char *what, uint32_t address, int64_t cols,
                 int64_t rows, int step, bool is_turned) {
    memset(tile, 0, DIM * DIM);
    if (address == GARBAGE_ADDR) return;
    if (address & IN_ACCUMULATOR) breach("%s must be in the scratchpad", what);
    check_shape(what, cols, rows, DIM);
    for (int r = 0; r < (is_turned ? cols : rows); r++) {
        const int8_t *row = scratch_rows[row_at(what, address, r * step)];
        if (!is_turned) memcpy(tile[r], row, cols);
        else for (int c = 0; c < rows; c++) tile[c][r] = row[c];
    }
}

void gemmini_model_preload(uint32_t b, uint32_t c, int64_t b_cols, int64_t b_rows, int64_t c_cols,
                           int64_t c_rows) {
    if (!mesh.is_set) breach("preload, but the execute pipeline is not configured");
    if (mesh.is_preloaded) breach("a preload must be followed by a compute");
    if (!(c & IN_ACCUMULATOR)) breach("only products into the accumulator are modelled");
    check_shape("C", c_cols, c_rows, DIM);
    feed(mesh.next, "B", b, b_cols, b_rows, 1, mesh.b_turned);
    mesh.is_preloaded = true, mesh.c = c, mesh.c_cols = c_cols, mesh.c_rows = c_rows;
}

void gemmini_model_compute(bool is_fresh, uint32_t a, uint32_t d, int64_t a_cols, int64_t a_rows,
                           int64_t d_cols, int64_t d_rows) {
    if (!mesh.is_preloaded) breach("a compute must follow a preload");
    if (a == GARBAGE_ADDR && mesh.c != GARBAGE_ADDR) breach("A is undefined");
    int8_t left[DIM][DIM], bias[DIM][DIM];
    feed(left, "A", a, a_cols, a_rows, mesh.a_step, mesh.a_turned);
    feed(bias, "D", d, d_cols, d_rows, 1, false);
    if (is_fresh) memcpy(mesh.weights, mesh.next, sizeof mesh.weights);
    for (int r = 0; r < mesh.c_rows && mesh.c != GARBAGE_ADDR; r++) {
        const int64_t row = row_at("C", mesh.c, r);
        for (int c = 0; c < mesh.c_cols; c++) {
            int32_t sum = bias[r][c];
            for (int k = 0; k < DIM; k++) sum += left[r][k] * mesh.weights[k][c];
            put_sum(mesh.c, row, c, sum);
        }
    }
    mesh.is_preloaded = false;
    counts.products++;
}

// A run

__attribute__((constructor)) static void power_on(void) {
    // Not zeros, so that a kernel cannot rely on rows that it has not written.
    memset(scratch_rows, 0x55, sizeof scratch_rows);
    memset(sum_rows, 0x55, sizeof sum_rows);
}

__attribute__((destructor)) static void power_off(void) {
    if (copy_count) breach("a fence is missing: the kernel returned with copies in flight");
    const char *path = getenv("SCHEDC_GEMMINI_COUNTS");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (!file) return;
    fprintf(file, "%ld %ld %ld %ld %ld\n", counts.products, counts.loads, counts.stores,
            counts.configurations, counts.fences);
    fclose(file);
}
