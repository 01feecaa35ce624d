// The part of CUDA that emitted kernels and launchers use, on the host model.
#pragma once
#define SCHEDC_WARP 32
#include <utility>

#include "gpu_model.h"

#define threadIdx schedc_model::thread
#define blockIdx schedc_model::block
#define __syncthreads schedc_model::block_barrier
#define __syncwarp schedc_model::warp_barrier
#define __shfl_sync(mask, value, lane) schedc_model::shuffle(value, lane)
#define __shfl_xor_sync(mask, value, distance) schedc_model::shuffle(value, threadIdx.x ^ distance)
#define __fmul_rn(a, b) ((a) * (b))
#define __dmul_rn(a, b) ((a) * (b))

// These are inline PTX on the device.
#define schedc_gpu_exp2 schedc_model::flushing_exp2
#define schedc_gpu_team_barrier schedc_model::team_barrier
#define schedc_gpu_prefetch(place, locality) __builtin_prefetch(place)

typedef void *cudaStream_t;
#define cudaMallocAsync(memory, bytes, stream) schedc_model::allocate(memory, bytes)
#define cudaFreeAsync(memory, stream) free(memory)

template <typename... P, size_t... K>
void schedc_unpack(void (*kernel)(P...), void **arguments, std::index_sequence<K...>) {
    kernel(*(P *)arguments[K]...);
}

template <typename... P>
int cudaLaunchKernel(void (*kernel)(P...), dim3 grid, dim3 block, void **arguments, size_t, void *) {
    auto positions = std::index_sequence_for<P...>();
    schedc_model::run(grid, block, [=] { schedc_unpack(kernel, arguments, positions); });
    return 0;
}
