"""The instruction kit: a target declares its vector library by spelling operations in C."""

from schedc.platforms.kit.instructions import make_instruction
from schedc.platforms.kit.library import Library, Registers
from schedc.platforms.kit.operations import Operation, Place
from schedc.platforms.kit.rows import Access, Axis, IndexMap, Row
from schedc.platforms.kit.spelling import BY_LANE, Calls, Function, Spelling
from schedc.platforms.kit.standard import standard_operations

__all__ = [
    "BY_LANE",
    "Access",
    "Axis",
    "Calls",
    "Function",
    "IndexMap",
    "Library",
    "Operation",
    "Place",
    "Registers",
    "Row",
    "Spelling",
    "make_instruction",
    "standard_operations",
]
