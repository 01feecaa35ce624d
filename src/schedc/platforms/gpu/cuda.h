#include <cuda_runtime.h>

#define SCHEDC_GPU static __device__ inline __attribute__((unused))
#ifdef __CUDACC__
SCHEDC_GPU float schedc_gpu_exp2(float x) {
    float y;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
}
SCHEDC_GPU void schedc_gpu_team_barrier(int id, int size) {
    asm volatile("barrier.sync %0, %1;" : : "r"(id), "r"(size) : "memory");
}
SCHEDC_GPU void schedc_gpu_prefetch(const void *place, int locality) {
    if (locality == 3) asm volatile("prefetch.L1 [%0];" : : "l"(place));
    else asm volatile("prefetch.L2 [%0];" : : "l"(place));
}
#endif
SCHEDC_GPU void schedc_gpu_barrier() { __syncthreads(); }
SCHEDC_GPU void schedc_gpu_warp_barrier() { __syncwarp(); }
SCHEDC_GPU int schedc_gpu_lane() { return threadIdx.x % 32; }
template <typename T> SCHEDC_GPU T schedc_gpu_shuffle(T value, int lane) {
    return __shfl_sync(0xffffffff, value, lane);
}
template <typename T> SCHEDC_GPU T schedc_gpu_butterfly(T value, int distance) {
    return __shfl_xor_sync(0xffffffff, value, distance);
}
template <typename V> SCHEDC_GPU void schedc_gpu_put(V *to, const V &vector) {
#ifdef __CUDA_ARCH__  // nvcc now and then splits an assignment into single words
    if (sizeof vector >= 8 && __isGlobal(to)) {
        uint32_t w[4];
        size_t place = __cvta_generic_to_global(to);
        memcpy(w, &vector, sizeof vector);
        if (sizeof vector == 8)
            asm volatile("st.global.v2.b32 [%0], {%1, %2};"
                         : : "l"(place), "r"(w[0]), "r"(w[1]) : "memory");
        else
            asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};"
                         : : "l"(place), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]) : "memory");
        return;
    }
#endif
    *to = vector;
}
SCHEDC_GPU float schedc_gpu_decode_e4m3(uint8_t code) {
    float value;
#if __CUDA_ARCH__ >= 890
    asm("{ .reg .b32 pair; .reg .b16 low, high; cvt.rn.f16x2.e4m3x2 pair, %1;"
        " mov.b32 {low, high}, pair; cvt.f32.f16 %0, low; }" : "=f"(value) : "h"((uint16_t)code));
    return value;
#else
    uint32_t bits = (code & 0x7f) == 0x7f ? 0x7fc00000 : (code & 0x80u) << 24 | (code & 0x7fu) << 20;
    memcpy(&value, &bits, sizeof value);
    return __fmul_rn(value, 0x1p120f);
#endif
}

template <typename T> struct schedc_exactly { typedef T type; };
template <typename... P>
static int schedc_launch(void (*kernel)(P...), int64_t x, int64_t y, int64_t z, int threads,
                         void *stream, typename schedc_exactly<P>::type... arguments) {
    void *addresses[] = {(void *)&arguments..., 0};
    return cudaLaunchKernel(kernel, dim3(x, y, z), dim3(threads), addresses, 0, (cudaStream_t)stream);
}
#define schedc_allocate_on(stream, memory, bytes) cudaMallocAsync(memory, bytes, (cudaStream_t)stream)
#define schedc_free_on(stream, memory) cudaFreeAsync(memory, (cudaStream_t)stream)
