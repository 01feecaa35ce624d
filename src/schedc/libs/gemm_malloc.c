#include "gemm_malloc.h"

#include "gemm_rows.h"

#ifndef GEMM_ROWS
#define GEMM_ROWS 16384
#endif

static GemmBlock scratchpad_blocks[GEMM_ROWS];
static GemmRows scratchpad = {"scratchpad", 0, GEMM_ROWS, 16, scratchpad_blocks, 0};

void gemm_init_mem(void) {
    scratchpad.count = 0;
}

uint32_t gemm_malloc(size_t bytes) {
    return gemm_take(&scratchpad, bytes);
}

void gemm_free(uint32_t address) {
    gemm_give_back(&scratchpad, address);
}
