"""ZA's tiles, and the vectors of streaming mode."""

from __future__ import annotations

from typing import ClassVar

from schedc.libs.tiles import TileMemory
from schedc.platforms.sve.memories import SVE

HEADER = "#include <arm_sme.h>"
# The C compiler changes mode at the function's ends and round its calls, and emits nothing
# between that streaming mode forbids.
_STREAMING = '__arm_locally_streaming __arm_new("za")'


class ZA(TileMemory):
    """The four tiles of 32-bit elements. Code uses 16 rows and columns of each."""

    is_chunk_allocated: ClassVar[list[bool]] = [False] * 4
    needed_features = ("sme",)
    function_attributes = _STREAMING

    @classmethod
    def global_(cls) -> str:
        return HEADER

    @classmethod
    def misfit(cls, prim_type: str, shape: list[int]) -> str | None:
        fits = shape == [16, 16] and prim_type in ("float", "int32_t")
        return None if fits else "16 rows of 16 f32 or i32"


class STREAMING(SVE):
    """Vectors of 512 bits."""

    header = HEADER
    needed_features = ("sme",)
    function_attributes = _STREAMING
    vector_types = {
        ("float", 16): "svfloat32_t",
        ("int8_t", 64): "svint8_t",
        ("uint8_t", 64): "svuint8_t",
    }

    @classmethod
    def needed_bits(cls, prim_type: str, lanes: int) -> int:
        return 0  # `sme_start` has checked
