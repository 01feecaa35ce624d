"""A GPU's memories."""

from __future__ import annotations

from schedc.authoring.memory import DRAM, MemGenError, constant_size
from schedc.libs.memories import FixedArrays

VECTOR_BYTES = 16

GLOBAL = DRAM
"""Where arguments are, and buffers declared outside the `blocks` loops."""


def _declaration(memory: type[DRAM], name: str, prim_type: str, shape: list[str]) -> str:
    size = constant_size(shape)
    if size is None:
        raise MemGenError(
            f"{memory.name()} needs constant extents, but `{name}` has [{', '.join(shape)}]",
            hint="bound the buffer with resize_dim",
        )
    return f"{prim_type} {name}[{size}]" if shape else f"{prim_type} {name}"


class SHARED(FixedArrays):
    """One copy for each block, on the chip."""

    @classmethod
    def is_shared(cls) -> bool:
        return True

    @classmethod
    def alignment(cls) -> int:
        return VECTOR_BYTES

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        declared = _declaration(cls, new_name, prim_type, shape)
        return f"__shared__ __attribute__((aligned({VECTOR_BYTES}))) {declared};"


class REGISTER(FixedArrays):
    """One copy for each thread, less the leading dimensions in which it has only one index."""

    @classmethod
    def has_address(cls) -> bool:
        return False

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        return f"{_declaration(cls, new_name, prim_type, shape)}{'' if shape else ' = {0}'};"
