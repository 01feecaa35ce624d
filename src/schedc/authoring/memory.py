"""What it takes to define a memory."""

from schedc.errors import MemGenError
from schedc.ir.memory import (
    ARRAY_ALIGNMENT,
    DRAM,
    BufferType,
    Memory,
    StaticMemory,
    Store,
    constant_size,
    fixed_declaration,
    generate_offset,
)

__all__ = [
    "ARRAY_ALIGNMENT",
    "DRAM",
    "BufferType",
    "MemGenError",
    "Memory",
    "StaticMemory",
    "Store",
    "constant_size",
    "fixed_declaration",
    "generate_offset",
]
