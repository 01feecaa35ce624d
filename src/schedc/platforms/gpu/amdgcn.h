#if defined(__HIP_DEVICE_COMPILE__) && !defined(__global__)  // the kernels alone, without ROCm
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#endif
#ifdef __HIP_DEVICE_COMPILE__
#undef __launch_bounds__
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define schedc_launch(...) 0
#define schedc_allocate_on(...) 0
#define schedc_free_on(...) (void)0
#else
#include <hip/hip_runtime.h>
#define schedc_launch(kernel, x, y, z, threads, stream, ...) [&] { \
    hipLaunchKernelGGL(kernel, dim3(x, y, z), dim3(threads), 0, (hipStream_t)stream, ##__VA_ARGS__); \
    return (int)hipGetLastError(); \
}()
#define schedc_allocate_on(stream, memory, bytes) hipMallocAsync(memory, bytes, (hipStream_t)stream)
#define schedc_free_on(stream, memory) (void)hipFreeAsync(memory, (hipStream_t)stream)
#endif

#define SCHEDC_GPU static __device__ inline __attribute__((unused))
SCHEDC_GPU void schedc_gpu_prefetch(const void *, int) {}  // gfx942 has no such instruction
SCHEDC_GPU void schedc_gpu_barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
SCHEDC_GPU void schedc_gpu_warp_barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
// CUDA's spellings, for instructions that use them.
#undef __syncthreads
#undef __syncwarp
#define __syncthreads schedc_gpu_barrier
#define __syncwarp schedc_gpu_warp_barrier
template <typename V> SCHEDC_GPU void schedc_gpu_put(V *to, const V &vector) { *to = vector; }
SCHEDC_GPU int schedc_gpu_lane() { return __builtin_amdgcn_workitem_id_x() % 64; }
template <typename T> SCHEDC_GPU T schedc_gpu_shuffle(T value, int lane) {
    int words[sizeof(T) / 4];
    __builtin_memcpy(words, &value, sizeof value);
    for (int &word : words) word = __builtin_amdgcn_ds_bpermute(4 * lane, word);
    __builtin_memcpy(&value, words, sizeof value);
    return value;
}
template <typename T> SCHEDC_GPU T schedc_gpu_butterfly(T value, int distance) {
    return schedc_gpu_shuffle(value, schedc_gpu_lane() ^ distance);
}
