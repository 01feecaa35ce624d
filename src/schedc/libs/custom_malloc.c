#include "custom_malloc.h"

#include <stdalign.h>
#include <stdbool.h>

#ifndef MDRAM_POOL_BYTES
#define MDRAM_POOL_BYTES (16 << 20)
#endif

// The pool is a run of blocks, each a whole number of units, of which the first is its header.
typedef struct {
    alignas(64) size_t units;
    bool is_free;
} Unit;

#define POOL_UNITS (MDRAM_POOL_BYTES / sizeof(Unit))

static Unit pool[POOL_UNITS];

void init_mem(void) {
    pool[0] = (Unit){POOL_UNITS, true};
}

void *malloc_dram(size_t bytes) {
    if (bytes > MDRAM_POOL_BYTES) return NULL;
    if (pool[0].units == 0) init_mem();
    const size_t wanted = 1 + (bytes + sizeof(Unit) - 1) / sizeof(Unit);
    Unit *const end = pool + POOL_UNITS;
    for (Unit *block = pool; block < end; block += block->units) {
        if (!block->is_free) continue;
        while (block + block->units < end && block[block->units].is_free) {
            block->units += block[block->units].units;
        }
        if (block->units < wanted) continue;
        if (block->units > wanted) block[wanted] = (Unit){block->units - wanted, true};
        *block = (Unit){wanted, false};
        return block + 1;
    }
    return NULL;
}

void free_dram(void *block) {
    if (block) ((Unit *)block)[-1].is_free = true;
}
