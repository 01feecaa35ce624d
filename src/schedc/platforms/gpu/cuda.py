"""NVIDIA GPUs, through nvcc."""

from __future__ import annotations

import ctypes
from functools import cache

from schedc import Compiler, Target
from schedc.authoring.gpu import Device, GpuDialect, Machine
from schedc.platforms.gpu.memories import REGISTER, SHARED
from schedc.platforms.gpu.platform import GpuPlatform, header

WARP = 32


class Cuda(GpuDialect):
    machine = Machine(
        warp=WARP,
        max_threads=1024,
        max_grid=(2**31 - 1, 65535, 65535),
        max_teams=15,
        shared_bytes=48 * 1024,
        shared_memory=SHARED,
        register_memory=REGISTER,
    )
    thread_index = "threadIdx.x"
    block_index = ("blockIdx.x", "blockIdx.y", "blockIdx.z")
    reserved_names = tuple(header("cuda_names.txt").split())
    functions = {
        # No flag makes nvcc fuse these with a sum.
        ("*", "f32"): "__fmul_rn",
        ("*", "f64"): "__dmul_rn",
        ("approx_exp2", "f32"): "schedc_gpu_exp2",
        ("exp2", "f32"): "exp2f",
        ("approx_exp", "f32"): "expf",
        ("exp", "f32"): "expf",
        ("f32", "f8e4m3"): "schedc_gpu_decode_e4m3",
    }

    def prelude(self) -> str:
        return header("cuda.h")


@cache
def why_no_device() -> str | None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "this machine has no NVIDIA driver (libcuda.so.1)"
    count = ctypes.c_int()
    status = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return None if count.value else f"the NVIDIA driver finds no GPU (status {status})"


TARGET = Target(
    name="cuda",
    compilers=(Compiler("nvcc", "the CUDA toolkit"),),
    features=("gpu", f"warps of {WARP}", "team barriers"),
    dialect=Cuda(),
    runner=Device(
        probe=why_no_device,
        link_flags=("-arch=native", "-shared", "-Xcompiler", "-fPIC"),
        support=header("cuda_calls.h"),
    ),
    exact_math_flags=("-fmad=false",),
    thread_flags=(),
    assembly_flags=("-arch=sm_90", "-ptx"),
)
PLATFORM = GpuPlatform.of(TARGET, WARP)
