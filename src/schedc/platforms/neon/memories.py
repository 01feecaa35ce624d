"""NEON's registers."""

from __future__ import annotations

from schedc.libs.memories import PackedRegisters
from schedc.platforms.kit.bundles import Bundles, Halves

HEADER = "#include <arm_neon.h>"


class Neon(PackedRegisters):
    """128-bit vectors of f16, f32, f64 or integers."""

    _header = HEADER
    vector_types = {
        ("_Float16", 8): "float16x8_t",
        ("float", 4): "float32x4_t",
        ("double", 2): "float64x2_t",
        **{
            (f"{kind}{bits}_t", 128 // bits): f"{kind}{bits}x{128 // bits}_t"
            for kind in ("int", "uint")
            for bits in (8, 16, 32, 64)
        },
    }


class NEON_HALF(Halves):
    part = Neon


class NEON_BUNDLE(Bundles):
    part = Neon
