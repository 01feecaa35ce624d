// The host model as a CUDA runtime with two devices. A test sets the `mock_` variables.
#define cudaLaunchKernel model_launch
#include_next <cuda_runtime.h>
#undef cudaLaunchKernel

extern "C" {
void *mock_stream, *mock_on_second_device, *mock_on_no_device;
int mock_status, mock_device, mock_launch_device, mock_fetches;
}

template <typename Kernel>
int cudaLaunchKernel(Kernel kernel, dim3 grid, dim3 block, void **arguments, size_t, void *stream) {
    mock_stream = stream, mock_launch_device = mock_device;
    return mock_status ? mock_status : model_launch(kernel, grid, block, arguments, 0, stream);
}

typedef int cudaError_t;
enum { cudaMemoryTypeUnregistered, cudaMemcpyDefault };
struct cudaPointerAttributes { int type, device; };

static int cudaPointerGetAttributes(cudaPointerAttributes *found, const void *place) {
    *found = {place != mock_on_no_device, place == mock_on_second_device};
    return 0;
}
static int cudaGetDevice(int *device) { return *device = mock_device, 0; }
static int cudaSetDevice(int device) { return mock_device = device, 0; }
static int cudaMemcpyAsync(void *to, const void *from, size_t bytes, int, void *) {
    return mock_fetches++, memcpy(to, from, bytes), 0;
}
static int cudaStreamSynchronize(void *) { return 0; }
static const char *cudaGetErrorString(int) { return "too many resources requested"; }
