"""SVE's registers."""

from __future__ import annotations

from schedc.platforms.kit.scalable import ScalableRegisters

HEADER = "#include <arm_sve.h>"
LONGEST = 2048

# By C element type: SVE's name for it, its suffix and its width.
_ELEMENTS = {"float": ("float32", "f32", 32), "double": ("float64", "f64", 64)} | {
    f"{kind}{bits}_t": (f"{kind}{bits}", f"{sign}{bits}", bits)
    for kind, sign in (("int", "s"), ("uint", "u"))
    for bits in (8, 16, 32, 64)
}


class SVE(ScalableRegisters):
    """Vectors of f32, f64 or integers, of any power of two from 64 to 2048 bits."""

    header = HEADER
    length = "svcntb() * 8"
    vector_types = {
        (element, width // bits): f"sv{name}_t"
        for element, (name, _, bits) in _ELEMENTS.items()
        for width in (64, 128, 256, 512, 1024, LONGEST)
    }

    @classmethod
    def zero(cls, prim_type: str, lanes: int) -> str:
        return f"svdup_n_{_ELEMENTS[prim_type][1]}(0)"

    @classmethod
    def needed_bits(cls, prim_type: str, lanes: int) -> int:
        return lanes * _ELEMENTS[prim_type][2]
