"""The instruction kit: a target declares its vector library by spelling operations in C."""

from schedc.platforms.kit.instructions import make_instruction
from schedc.platforms.kit.library import Library, Registers
from schedc.platforms.kit.operations import Operation, Place, standard_operations
from schedc.platforms.kit.spelling import Calls, Function, Spelling

__all__ = [
    "Calls",
    "Function",
    "Library",
    "Operation",
    "Place",
    "Registers",
    "Spelling",
    "make_instruction",
    "standard_operations",
]
