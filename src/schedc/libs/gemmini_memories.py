"""Gemmini's scratchpad and accumulator. A buffer's pointer holds the address of its first row."""

from __future__ import annotations

from typing import ClassVar

from schedc.authoring.memory import (
    BufferType,
    MemGenError,
    Memory,
    fixed_declaration,
    generate_offset,
)

DIM = 16
HEADER = "#include <include/gemmini.h>"


class _Rows(Memory):
    needed_features = ("gemmini",)
    is_per_thread = True
    # Gemmini's own macros do not tell the C compiler that they touch memory.
    copy_fence = (
        '__asm__ volatile("" ::: "memory"); gemmini_fence(); __asm__ volatile("" ::: "memory");'
    )
    prefix: ClassVar[str]  # of its allocator's names
    row_bytes: ClassVar[int]

    @classmethod
    def is_shared(cls) -> bool:
        return True

    @classmethod
    def is_register(cls) -> bool:
        return False

    @classmethod
    def global_(cls) -> str:
        return f'{HEADER}\n#include "{cls.prefix}_malloc.h"'

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        if not shape:
            return fixed_declaration(cls, new_name, prim_type, shape)
        if shape[-1] != str(DIM):
            raise MemGenError(
                f"{cls.name()} holds rows of {DIM}, but the last extent of `{new_name}` "
                f"is {shape[-1]}",
                hint="use divide_dim or resize_dim",
            )
        size = " * ".join([f"(size_t){cls.row_bytes}", *shape[:-1]])
        return f"{prim_type} *{new_name} = ({prim_type} *)(uintptr_t){cls.prefix}_malloc({size});"

    @classmethod
    def free(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        return f"{cls.prefix}_free((uint32_t)(uintptr_t){new_name});" if shape else ""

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
                f"a window of `{baseptr}` starts at column {indices[-1]}, "
                f"but {cls.name()} is addressed by whole rows",
                hint=f"use divide_dim so that its last dimension is one row of {DIM}, and simplify",
            )
        first = f"{baseptr}.data" if basetyp.is_win() else baseptr
        row = f"(uintptr_t){first} + ({generate_offset(indices, strides)}) / {DIM}"
        return f"*({basetyp.basetype().ctype()} *)({row})"


class GEMM_SCRATCH(_Rows):
    """Gemmini's scratchpad: 256 KiB, in rows of 16 `i8`. Only instructions can touch it."""

    prefix, row_bytes, most_live_elements = "gemm", DIM, 256 << 10


class GEMM_ACCUM(_Rows):
    """Gemmini's accumulator: 1024 rows of 16 `i32`. Only instructions can touch it."""

    prefix, row_bytes, most_live_elements = "gemm_acc", 4 * DIM, 16 << 10
