// What gemm_malloc.c and gemm_acc_malloc.c share: first fit over a fixed number of rows.
#ifndef SCHEDC_GEMM_ROWS_H
#define SCHEDC_GEMM_ROWS_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    uint32_t first, end;
} GemmBlock;

typedef struct {
    const char *name;
    uint32_t base, rows, row_bytes;
    GemmBlock *blocks;  // those in use, by address, with room for one a row
    uint32_t count;
} GemmRows;

static uint32_t gemm_take(GemmRows *memory, size_t bytes) {
    if (bytes == 0) return UINT32_MAX;
    const size_t wanted = (bytes - 1) / memory->row_bytes + 1;
    GemmBlock *const blocks = memory->blocks;
    uint32_t start = 0, longest = 0;
    for (uint32_t at = 0; at <= memory->count; at++) {
        const uint32_t gap = (at < memory->count ? blocks[at].first : memory->rows) - start;
        if (gap >= wanted) {
            for (uint32_t k = memory->count++; k > at; k--) blocks[k] = blocks[k - 1];
            blocks[at] = (GemmBlock){start, start + (uint32_t)wanted};
            return memory->base | start;
        }
        if (gap > longest) longest = gap;
        if (at < memory->count) start = blocks[at].end;
    }
    // Row 0 is a real address, and there is no other that a kernel could safely go on with.
    fprintf(stderr, "Gemmini's %s is full: %lu rows are wanted, and the longest free run has %lu\n",
            memory->name, (unsigned long)wanted, (unsigned long)longest);
    abort();
}

static void gemm_give_back(GemmRows *memory, uint32_t address) {
    uint32_t kept = 0;
    for (uint32_t at = 0; at < memory->count; at++) {
        const GemmBlock block = memory->blocks[at];
        if ((memory->base | block.first) != address) memory->blocks[kept++] = block;
    }
    memory->count = kept;
}

#endif
