// The part of HIP and of clang's built-ins that emitted kernels and launchers use, on the host model.
#pragma once
#define SCHEDC_WARP 64
#include "../gpu_model.h"

#define __builtin_amdgcn_workitem_id_x() schedc_model::thread.x
#define __builtin_amdgcn_workgroup_id_x() schedc_model::block.x
#define __builtin_amdgcn_workgroup_id_y() schedc_model::block.y
#define __builtin_amdgcn_workgroup_id_z() schedc_model::block.z
#define __builtin_amdgcn_fence(order, scope)
#define __builtin_amdgcn_s_barrier schedc_model::block_barrier
#define __builtin_amdgcn_wave_barrier schedc_model::warp_barrier
#define __builtin_amdgcn_ds_bpermute(address, value) schedc_model::shuffle(value, (address) / 4)
#define __builtin_amdgcn_exp2f schedc_model::flushing_exp2

typedef void *hipStream_t;
#define hipMallocAsync(memory, bytes, stream) schedc_model::allocate(memory, bytes)
#define hipFreeAsync(memory, stream) free(memory)
#define hipGetLastError() 0
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...) \
    schedc_model::run(grid, block, [&] { kernel(__VA_ARGS__); })
