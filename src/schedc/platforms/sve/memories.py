"""SVE's registers."""

from __future__ import annotations

from schedc.platforms.kit.operations import PRECISIONS, arm_suffix, bits, long_name
from schedc.platforms.kit.scalable import ScalableRegisters

HEADER = "#include <arm_sve.h>"
LONGEST = 2048


class SVE(ScalableRegisters):
    """Vectors of f32, f64 or integers, of any power of two from 64 to 2048 bits."""

    header = HEADER
    length = "svcntb() * 8"
    vector_types = {
        (element, width // bits(kind)): f"sv{long_name(kind)}_t"
        for element, kind in PRECISIONS.items()
        for width in (64, 128, 256, 512, 1024, LONGEST)
    }

    @classmethod
    def zero(cls, prim_type: str, lanes: int) -> str:
        return f"svdup_n_{arm_suffix(PRECISIONS[prim_type])}(0)"

    @classmethod
    def needed_bits(cls, prim_type: str, lanes: int) -> int:
        return lanes * bits(PRECISIONS[prim_type])
