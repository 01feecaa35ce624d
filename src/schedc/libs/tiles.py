"""Tile registers, which C names by a literal number."""

from __future__ import annotations

import os
import re
from math import prod
from typing import ClassVar

from schedc.authoring.memory import BufferType, MemGenError, StaticMemory


def element_bytes(c_type: str) -> int:
    width = re.search(r"16|32|64", c_type)
    return int(width[0]) // 8 if width else {"float": 4, "double": 8}.get(c_type, 1)


class TileMemory(StaticMemory):
    """A base for a thread's few tile registers. A buffer's name is a macro for its number."""

    is_per_thread = True
    _numbers: ClassVar[dict[str, int]] = {}

    @classmethod
    def has_address(cls) -> bool:
        return False

    @classmethod
    def misfit(cls, prim_type: str, shape: list[int]) -> str | None:
        """What a tile holds, if not such an array."""
        raise NotImplementedError

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        is_fixed = len(shape) > 1 and all(extent.isdecimal() for extent in shape)
        rule = cls.misfit(prim_type, [*map(int, shape)]) if is_fixed else "a matrix of fixed size"
        if rule:
            raise MemGenError(
                f"a tile of {cls.name()} holds {rule}, "
                f"but `{new_name}` is {prim_type}[{', '.join(shape)}]",
                hint="use divide_dim and unroll_buffer to make tiles of it",
            )
        if all(cls.is_chunk_allocated):
            raise MemGenError(
                f"`{new_name}` needs a tile, but all {len(cls.is_chunk_allocated)} "
                f"of {cls.name()} are in use",
                hint="keep fewer live at once",
            )
        number = cls._numbers[new_name] = cls.find_free_chunk()
        cls.mark(number)
        return f"#define {new_name} {number}"

    @classmethod
    def free(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        cls.unmark(cls._numbers.pop(new_name))
        return f"#undef {new_name}"

    @classmethod
    def window(
        cls,
        basetyp: BufferType,
        baseptr: str,
        indices: list[str],
        strides: list[str],
        srcinfo: object,
    ) -> str:
        if set(indices) != {"0"}:
            raise MemGenError(
                f"a window of `{baseptr}` starts at [{', '.join(indices)}], "
                f"but an instruction takes a tile of {cls.name()} from its start",
                hint="give each tile a buffer of its own, with unroll_buffer",
            )
        return baseptr


class AMX_TILE(TileMemory):
    """Intel AMX's eight tiles, of up to 16 rows of 64 bytes."""

    NUM_AMX_TILES = 8
    is_chunk_allocated: ClassVar[list[bool]] = [False] * NUM_AMX_TILES
    needed_features = ("amx-tile",)

    @classmethod
    def reset_allocations(cls) -> None:
        """Free every tile. A refusal has done so already."""
        cls.init_state(cls.NUM_AMX_TILES)

    @classmethod
    def global_(cls) -> str:
        with open(os.path.join(os.path.dirname(__file__), "amx_tiles.h"), encoding="utf-8") as file:
            return file.read()

    @classmethod
    def misfit(cls, prim_type: str, shape: list[int]) -> str | None:
        fits = shape[0] <= 16 and prod(shape[1:]) * element_bytes(prim_type) <= 64
        return None if fits else "at most 16 rows of 64 bytes"
