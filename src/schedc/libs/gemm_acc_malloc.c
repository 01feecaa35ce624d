#include "gemm_acc_malloc.h"

#include "gemm_rows.h"

#ifndef GEMM_ACC_ROWS
#define GEMM_ACC_ROWS 1024
#endif

static GemmBlock accumulator_blocks[GEMM_ACC_ROWS];
static GemmRows accumulator = {"accumulator", 1u << 31, GEMM_ACC_ROWS, 64, accumulator_blocks, 0};

void gemm_acc_init_mem(void) {
    accumulator.count = 0;
}

uint32_t gemm_acc_malloc(size_t bytes) {
    return gemm_take(&accumulator, bytes);
}

void gemm_acc_free(uint32_t address) {
    gemm_give_back(&accumulator, address);
}
