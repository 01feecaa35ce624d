// The allocator behind GEMM_ACCUM, Gemmini's accumulator. It is not thread-safe.
#ifndef SCHEDC_GEMM_ACC_MALLOC_H
#define SCHEDC_GEMM_ACC_MALLOC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Frees every block. The accumulator starts out empty, so a program need not call it.
void gemm_acc_init_mem(void);

// The address of a run of rows of 64 bytes, with bit 31 set, or all ones for no bytes.
// Ends the program with a message if there is no room.
uint32_t gemm_acc_malloc(size_t bytes);

// Blocks may be freed in any order.
void gemm_acc_free(uint32_t address);

#ifdef __cplusplus
}
#endif

#endif
