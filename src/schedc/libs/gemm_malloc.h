// The allocator behind GEMM_SCRATCH, Gemmini's scratchpad. It is not thread-safe.
#ifndef SCHEDC_GEMM_MALLOC_H
#define SCHEDC_GEMM_MALLOC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Frees every block. The scratchpad starts out empty, so a program need not call it.
void gemm_init_mem(void);

// The address of a run of rows of 16 bytes, or all ones for no bytes.
// Ends the program with a message if there is no room.
uint32_t gemm_malloc(size_t bytes);

// Blocks may be freed in any order.
void gemm_free(uint32_t address);

#ifdef __cplusplus
}
#endif

#endif
