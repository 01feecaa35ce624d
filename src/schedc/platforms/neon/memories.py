"""NEON's registers."""

from __future__ import annotations

from schedc.libs.memories import RegisterMemory
from schedc.platforms.kit.bundles import Bundles

HEADER = "#include <arm_neon.h>"


class Neon(RegisterMemory):
    """128-bit vectors of f16, f32, f64 or integers."""

    has_packed_lanes = True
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

    @classmethod
    def global_(cls) -> str:
        return HEADER


class NEON_HALF(RegisterMemory):
    """Registers of which only the low half is used: 32-bit lanes that meet 64-bit ones."""

    has_packed_lanes = True
    vector_types = {(kind, lanes // 2): c for (kind, lanes), c in Neon.vector_types.items()}

    @classmethod
    def global_(cls) -> str:
        return HEADER


class NEON_BUNDLE(Bundles):
    part = Neon
