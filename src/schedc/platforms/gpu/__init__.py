"""What the GPU platforms share. They themselves are `get("cuda")` and `get("amdgcn")`."""

from schedc.platforms.gpu.instructions import (
    barrier,
    predicate_barrier,
    range_barrier,
    warp_barrier,
)
from schedc.platforms.gpu.memories import GLOBAL, REGISTER, SHARED
from schedc.platforms.gpu.platform import GpuPlatform

__all__ = [
    "GLOBAL",
    "REGISTER",
    "SHARED",
    "GpuPlatform",
    "barrier",
    "predicate_barrier",
    "range_barrier",
    "warp_barrier",
]
