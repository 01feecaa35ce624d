"""NEON's registers."""

from __future__ import annotations

from schedc.libs.memories import PackedRegisters
from schedc.platforms.kit.bundles import Bundles, Halves
from schedc.platforms.kit.operations import PRECISIONS, bits, long_name

HEADER = "#include <arm_neon.h>"


class Neon(PackedRegisters):
    """128-bit vectors of f16, f32, f64 or integers."""

    _header = HEADER
    vector_types = {
        (element, 128 // bits(kind)): f"{long_name(kind)}x{128 // bits(kind)}_t"
        for element, kind in {"_Float16": "f16", **PRECISIONS}.items()
    }


class NEON_HALF(Halves):
    part = Neon


class NEON_BUNDLE(Bundles):
    part = Neon
