// A GPU on the host: one thread for each thread of a block. Built with -fsanitize=thread, it
// reports every pair of accesses that the kernel's own barriers leave unordered.
//
// Blocks take turns, since they share the storage of __shared__ variables. The last goes first, so
// that one which relies on the sequential order gives a wrong result.
#pragma once
#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define __global__
#define __device__
#define __host__
#define __shared__ static
#define __launch_bounds__(threads)

extern "C" {
void AnnotateIgnoreSyncBegin(const char *, int) __attribute__((weak));
void AnnotateIgnoreSyncEnd(const char *, int) __attribute__((weak));
}

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

namespace schedc_model {

enum { MOST_THREADS = 1024, MOST_WARPS = MOST_THREADS / SCHEDC_WARP, TEAMS = 16 };

struct Index { unsigned x, y, z; };

struct Launch {
    dim3 grid;
    void (*run)(void *);
    void *closure;
    pthread_barrier_t turn, block, warps[MOST_WARPS];
    pthread_barrier_t teams[TEAMS][MOST_WARPS];  // by number, and then by size
    uint64_t offered[MOST_THREADS];
};

struct Worker { Launch *launch; unsigned number; pthread_t thread; };

inline thread_local Launch *launch;
inline thread_local Index thread, block;

// Within its scope, ThreadSanitizer takes no waiting as an ordering of memory.
struct Unordered {
    Unordered() { if (AnnotateIgnoreSyncBegin) AnnotateIgnoreSyncBegin(__FILE__, __LINE__); }
    ~Unordered() { if (AnnotateIgnoreSyncEnd) AnnotateIgnoreSyncEnd(__FILE__, __LINE__); }
};

inline void require(bool holds, const char *what) {
    if (!holds) fprintf(stderr, "GPU model: %s\n", what), abort();
}

inline void block_barrier() { pthread_barrier_wait(&launch->block); }
inline void warp_barrier() { pthread_barrier_wait(&launch->warps[thread.x / SCHEDC_WARP]); }

inline void team_barrier(int id, unsigned size) {
    require(0 < id && id < TEAMS && size % SCHEDC_WARP == 0, "a team that the hardware lacks");
    pthread_barrier_wait(&launch->teams[id][size / SCHEDC_WARP - 1]);
}

template <typename T> T shuffle(T value, unsigned lane) {
    Unordered hidden;  // a shuffle moves registers, and is no fence
    uint64_t bits = 0, *warp = &launch->offered[thread.x / SCHEDC_WARP * SCHEDC_WARP];
    memcpy(&bits, &value, sizeof value);
    __atomic_store_n(&warp[thread.x % SCHEDC_WARP], bits, __ATOMIC_RELAXED);
    warp_barrier();
    bits = __atomic_load_n(&warp[lane % SCHEDC_WARP], __ATOMIC_RELAXED);
    warp_barrier();
    memcpy(&value, &bits, sizeof value);
    return value;
}

inline float flushing_exp2(float x) { return x < -126 ? 0 : exp2f(x); }

inline void *work(void *argument) {
    launch = ((Worker *)argument)->launch;
    thread = {((Worker *)argument)->number, 0, 0};
    for (block.z = launch->grid.z; block.z--;)
        for (block.y = launch->grid.y; block.y--;)
            for (block.x = launch->grid.x; block.x--;) {
                launch->run(launch->closure);
                pthread_barrier_wait(&launch->turn);
            }
    return 0;
}

template <typename Body> void run(dim3 grid, dim3 shape, Body body) {
    unsigned threads = shape.x;
    require(grid.x && grid.y && grid.z && grid.y <= 65535 && grid.z <= 65535, "a bad grid");
    require(threads && threads <= MOST_THREADS && shape.y * shape.z == 1, "a bad block");
    Launch state = {grid, [](void *closure) { (*(Body *)closure)(); }, &body};
    pthread_barrier_init(&state.turn, 0, threads);
    pthread_barrier_init(&state.block, 0, threads);
    for (unsigned first = 0; first < threads; first += SCHEDC_WARP) {
        unsigned lanes = threads - first < SCHEDC_WARP ? threads - first : SCHEDC_WARP;
        pthread_barrier_init(&state.warps[first / SCHEDC_WARP], 0, lanes);
    }
    for (unsigned warps = 1; warps <= MOST_WARPS; warps++)
        for (auto &team : state.teams) pthread_barrier_init(&team[warps - 1], 0, warps * SCHEDC_WARP);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    Worker workers[MOST_THREADS];
    for (unsigned k = 0; k < threads; k++) {
        workers[k] = {&state, k, {}};
        require(!pthread_create(&workers[k].thread, &attributes, work, &workers[k]), "no threads left");
    }
    for (unsigned k = 0; k < threads; k++) pthread_join(workers[k].thread, 0);
}

inline int allocate(void **memory, size_t bytes) { return posix_memalign(memory, 256, bytes); }

}  // namespace schedc_model
