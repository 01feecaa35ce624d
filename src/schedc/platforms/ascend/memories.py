"""The Unified Buffer, and the vector registers."""

from __future__ import annotations

from typing import ClassVar

from schedc.authoring.memory import DRAM, MemGenError, StaticMemory, constant_size
from schedc.libs.memories import RegisterMemory
from schedc.libs.tiles import element_bytes

LANES = 64
VECTOR_BYTES = 256
CAPACITY = 248 * 1024  # of 256 KB, less what the system reserves


class UB(StaticMemory):
    """248 KB on chip, the only memory that vector loads and stores reach.

    Addresses are fixed when C is emitted. Loads have no mask, so a spare vector follows each array.
    """

    is_chunk_allocated: ClassVar[list[bool]] = [False] * (CAPACITY // VECTOR_BYTES)
    _chunks: ClassVar[dict[str, range]] = {}

    @classmethod
    def is_register(cls) -> bool:
        return False

    @classmethod
    def alignment(cls) -> int:
        return VECTOR_BYTES

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        elements = constant_size(shape)
        if not shape or elements is None:
            raise MemGenError(
                f"UB holds arrays of constant size, but `{new_name}` is not one",
                hint="bound it with resize_dim",
            )
        size = elements * element_bytes(prim_type)
        count = -(-size // VECTOR_BYTES) + 1
        first = bytes(cls.is_chunk_allocated).find(bytes(min(count, CAPACITY)))
        if first < 0:
            raise MemGenError(
                f"`{new_name}` needs {size} bytes, which is past the capacity of UB: "
                f"{cls.is_chunk_allocated.count(False) * VECTOR_BYTES} of {CAPACITY} are free",
                hint="use smaller tiles",
            )
        cls._chunks[new_name] = range(first, first + count)
        for chunk in cls._chunks[new_name]:
            cls.mark(chunk)
        pointer = f"__ubuf__ {prim_type} *"
        return f"{pointer}{new_name} = ({pointer})get_imm({first * VECTOR_BYTES:#x});"

    @classmethod
    def free(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        for chunk in cls._chunks.pop(new_name):
            cls.unmark(chunk)
        return ""


class ScalarUB(UB):
    """A part of UB that scalar code reads and writes, and that no copy instruction fills."""

    can_read, write, reduce = DRAM.can_read, DRAM.write, DRAM.reduce


class VREG(RegisterMemory):
    """256-byte vectors of f32 or f8e4m3, which live within one vector scope."""

    vector_types = {
        ("float", LANES): "vector_f32",
        ("schedc_f8e4m3", VECTOR_BYTES): "vector_f8e4m3",
    }

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        # Every instruction writes all its lanes, and clearing a register would take a duplicate.
        return super().alloc(new_name, prim_type, shape, srcinfo).replace(" = {0}", "")
