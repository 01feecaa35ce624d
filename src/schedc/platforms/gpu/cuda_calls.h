// What a call from Python needs beside the launcher.

extern "C" int schedc_device_of(const void *place) {
    cudaPointerAttributes found;
    if (cudaPointerGetAttributes(&found, place) || found.type == cudaMemoryTypeUnregistered) return -1;
    return found.device;
}

extern "C" int schedc_swap_device(int device) {
    int previous = device;
    cudaGetDevice(&previous);
    if (previous != device) cudaSetDevice(device);
    return previous;
}

extern "C" int schedc_fetch(void *to, const void *from, size_t bytes, void *stream) {
    int status = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, (cudaStream_t)stream);
    return status ? status : (int)cudaStreamSynchronize((cudaStream_t)stream);
}

extern "C" const char *schedc_error_text(int status) {
    return cudaGetErrorString((cudaError_t)status);
}
