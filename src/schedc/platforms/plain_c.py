"""The `c` platform, for any CPU: a vector is a short array, and an instruction a plain procedure.

C compilers keep such arrays in registers, and use vector instructions where the target has them.
"""

from __future__ import annotations

from schedc.libs.memories import DRAM_STACK
from schedc.platforms.kit import Library, Registers
from schedc.platforms.kit.typed import register_shapes
from schedc.platforms.platform import Platform

VECTOR_BITS = 128


class LANES(DRAM_STACK):
    """The arrays that stand in for vector registers."""

    @classmethod
    def is_register(cls) -> bool:
        return True


def _registers() -> list[Registers]:
    return [Registers(kind, lanes, LANES) for kind, lanes in register_shapes(VECTOR_BITS)]


PLATFORM = Platform("c", "c", Library("lanes", _registers))
