"""The `c` platform, for any CPU: a vector is a short array, and an instruction a plain procedure.

C compilers keep such arrays in registers, and use vector instructions where the target has them.
"""

from __future__ import annotations

from schedc.libs.memories import DRAM_STACK
from schedc.platforms.kit import Library, Registers
from schedc.platforms.kit.operations import FLOATS, INTEGERS, bits
from schedc.platforms.platform import Platform

VECTOR_BITS = 128


class LANES(DRAM_STACK):
    """The arrays that stand in for vector registers."""

    @classmethod
    def is_register(cls) -> bool:
        return True


def _registers() -> list[Registers]:
    whole = [Registers(kind, VECTOR_BITS // bits(kind), LANES) for kind in (*FLOATS, *INTEGERS)]
    beside_64_bits = [Registers(kind, VECTOR_BITS // 64, LANES) for kind in ("f32", "i32", "ui32")]
    return whole + beside_64_bits


PLATFORM = Platform("c", "c", Library("lanes", _registers))
