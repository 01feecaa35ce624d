// The allocator behind MDRAM: a fixed pool, for systems with no heap. It is not thread-safe.
#ifndef SCHEDC_CUSTOM_MALLOC_H
#define SCHEDC_CUSTOM_MALLOC_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Empties the pool. Call it before the first kernel that uses MDRAM.
void init_mem(void);

// A block on a 64-byte boundary, or NULL if the pool has no room.
void *malloc_dram(size_t bytes);

void free_dram(void *block);

#ifdef __cplusplus
}
#endif

#endif
