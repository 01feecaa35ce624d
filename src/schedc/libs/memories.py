"""The stock memories."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from schedc.authoring.memory import (
    ARRAY_ALIGNMENT,
    DRAM,
    BufferType,
    MemGenError,
    Memory,
    StaticMemory,
    fixed_declaration,
    generate_offset,
)
from schedc.libs.gemmini_memories import GEMM_ACCUM, GEMM_SCRATCH
from schedc.libs.tiles import AMX_TILE

__all__ = [
    "AMX_TILE",
    "AVX2",
    "AVX512",
    "DRAM",
    "DRAM_STACK",
    "DRAM_STATIC",
    "GEMM_ACCUM",
    "GEMM_SCRATCH",
    "MDRAM",
    "MemGenError",
    "Memory",
    "RegisterMemory",
    "StaticMemory",
    "generate_offset",
]

X86_HEADER = "#include <immintrin.h>"


class FixedArrays(DRAM):
    """A base for memories whose arrays are C declarations, and so are never freed."""

    @classmethod
    def free(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        return ""


class DRAM_STACK(FixedArrays):
    """Arrays of constant size, on the stack."""

    @classmethod
    def alignment(cls) -> int:
        return ARRAY_ALIGNMENT

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        return fixed_declaration(cls, new_name, prim_type, shape)


class DRAM_STATIC(FixedArrays):
    """Arrays of constant size, in static storage that all calls share."""

    @classmethod
    def is_shared(cls) -> bool:
        return True

    @classmethod
    def alignment(cls) -> int:
        return ARRAY_ALIGNMENT

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        return f"static {fixed_declaration(cls, new_name, prim_type, shape)}"


class MDRAM(DRAM):
    """Arrays from the allocator that custom_malloc.h declares: the one in this folder, or yours."""

    @classmethod
    def is_shared(cls) -> bool:
        return True

    @classmethod
    def global_(cls) -> str:
        return (
            "#ifdef SCHEDC_STANDALONE  // called from Python, where nobody calls init_mem\n"
            "#define malloc_dram malloc\n#define free_dram free\n"
            '#else\n#include "custom_malloc.h"\n#endif'
        )

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        if not shape:
            return fixed_declaration(cls, new_name, prim_type, shape)
        size = " * ".join([f"sizeof({prim_type})", *shape])
        return (
            f"{prim_type} *{new_name} = ({prim_type} *)malloc_dram({size});"
            f"\nif (!{new_name}) abort();"
        )

    @classmethod
    def free(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        return f"free_dram({new_name});" if shape else ""


class RegisterMemory(Memory):
    """A base for vector registers, which only instructions can touch.

    A buffer's last extent is the lane count, and the others make a C array of vectors.
    `vector_types` gives the C type of a vector for each C element type and lane count.
    """

    vector_types: ClassVar[Mapping[tuple[str, int], str]] = {}

    @classmethod
    def has_address(cls) -> bool:
        return False

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        if not shape or not shape[-1].isdecimal():
            raise MemGenError(
                f"{cls.name()} holds vectors of a constant length, "
                f"but `{new_name}` is {prim_type}{''.join(f'[{extent}]' for extent in shape)}",
                hint="give it a last dimension of one vector, with expand_dim or divide_dim",
            )
        *outer, lanes = shape
        vector = cls.vector_types.get((prim_type, int(lanes)))
        if vector is None:
            counts = [str(count) for element, count in cls.vector_types if element == prim_type]
            raise MemGenError(
                f"{cls.name()} has no vector of {lanes} {prim_type} for `{new_name}`",
                hint=f"its last extent must be {' or '.join(counts)}"
                if counts
                else "use set_precision, or another memory",
            )
        # A masked operation reads the lanes that it keeps, and C does not allow that of an unset
        # variable. Where nothing reads them, the compiler drops the zeros.
        declaration = f"{vector} {new_name}{''.join(f'[{extent}]' for extent in outer)}"
        if all(extent.isdecimal() for extent in outer):
            return f"{declaration} = {{0}};"
        return f"{declaration};\n__builtin_memset({new_name}, 0, sizeof {new_name});"

    @classmethod
    def window(
        cls,
        basetyp: BufferType,
        baseptr: str,
        indices: list[str],
        strides: list[str],
        srcinfo: object,
    ) -> str:
        if indices[-1] != "0":
            raise MemGenError(
                f"a window of `{baseptr}` starts at lane {indices[-1]}, "
                f"but in {cls.name()} it must start at lane 0",
                hint="use divide_dim so that its last dimension is one vector, then simplify",
            )
        return baseptr + "".join(f"[{index}]" for index in indices[:-1])


class PackedRegisters(RegisterMemory):
    """A base for a CPU's vectors, whose C types `_header` declares."""

    has_packed_lanes = True
    _header: ClassVar[str]

    @classmethod
    def global_(cls) -> str:
        return cls._header


def _x86_vector_types(width: int) -> dict[tuple[str, int], str]:
    integers = {
        (f"{sign}int{bits}_t", width // bits): f"__m{width}i"
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    }
    return {
        ("float", width // 32): f"__m{width}",
        ("double", width // 64): f"__m{width}d",
    } | integers


class AVX2(PackedRegisters):
    """256-bit vectors of f32, f64 or integers."""

    _header = X86_HEADER
    vector_types = _x86_vector_types(256)


class AVX512(PackedRegisters):
    """512-bit vectors of f32, f64 or integers."""

    _header = X86_HEADER
    vector_types = _x86_vector_types(512)
