"""AMD's gfx942, as HIP. clang compiles the kernels with no ROCm installed."""

from __future__ import annotations

from schedc import CompileOnly, Compiler, Target
from schedc.authoring.gpu import GpuDialect, Machine
from schedc.platforms.gpu.memories import REGISTER, SHARED
from schedc.platforms.gpu.platform import GpuPlatform, header

WAVE = 64


class Amdgcn(GpuDialect):
    machine = Machine(
        warp=WAVE,
        max_threads=1024,
        max_grid=(2**22 - 1, 65535, 65535),  # a dimension holds fewer than 2^32 threads
        max_teams=0,
        shared_bytes=64 * 1024,
        shared_memory=SHARED,
        register_memory=REGISTER,
    )
    suffix = ".hip"
    thread_index = "__builtin_amdgcn_workitem_id_x()"
    block_index = (
        "__builtin_amdgcn_workgroup_id_x()",
        "__builtin_amdgcn_workgroup_id_y()",
        "__builtin_amdgcn_workgroup_id_z()",
    )
    functions = {
        ("approx_exp2", "f32"): "__builtin_amdgcn_exp2f",
        ("exp2", "f32"): "__builtin_exp2f",
        ("approx_exp", "f32"): "__builtin_expf",
        ("exp", "f32"): "__builtin_expf",
    }

    def prelude(self) -> str:
        return header("amdgcn.h")


TARGET = Target(
    name="amdgcn",
    compilers=(Compiler("clang", "clang"),),
    flags=("--offload-arch=gfx942",),
    features=("gpu", f"warps of {WAVE}"),
    dialect=Amdgcn(),
    runner=CompileOnly("schedc does not launch AMD kernels from Python (build them with hipcc)"),
    exact_math_flags=("-ffp-contract=off",),
    thread_flags=(),
    assembly_flags=("-S", "--cuda-device-only", "-nogpuinc", "-nogpulib"),
)
PLATFORM = GpuPlatform.of(TARGET, WAVE)
