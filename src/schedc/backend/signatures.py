"""How arguments are passed: Exo's way to an exported function, and unpacked within a file.

C compilers act on `restrict` only where it qualifies a pointer parameter. So between our own
functions a window travels as a pointer and those of its strides that no assert fixes.
"""

from __future__ import annotations

from typing import NamedTuple

from schedc.analysis.usage import written_buffers
from schedc.backend.buffers import has_plain_windows
from schedc.backend.cstmt import Parameter
from schedc.backend.frame import Spelling
from schedc.backend.names import CONTEXT, Names
from schedc.backend.scalar import c_type
from schedc.ir.build import conjuncts, constant_value
from schedc.ir.memory import DRAM, MemoryClass
from schedc.ir.node import Sym
from schedc.ir.nodes import Op, Param, Proc, Stride
from schedc.ir.scalars import Scalar


class WindowStruct(NamedTuple):
    rank: int
    element: Scalar
    is_const: bool

    @property
    def name(self) -> str:
        return f"exo_win_{self.rank}{self.element}{'c' * self.is_const}"

    @property
    def type(self) -> str:
        return f"struct {self.name}"

    def definition(self) -> str:
        """Guarded as Exo guards it, so that headers from both compilers can be combined."""
        return (
            f"#ifndef {self.name.upper()}\n#define {self.name.upper()}\n{self.type} {{\n"
            f"    {'const ' * self.is_const}{c_type(self.element)} *const data;\n"
            f"    const int64_t strides[{self.rank}];\n}};\n#endif"
        )


def memory_of(param: Param) -> MemoryClass:
    return param.mem or DRAM


def is_const(proc: Proc, param: Param) -> bool:
    return param.name not in written_buffers(proc)


def window_struct(proc: Proc, param: Param) -> WindowStruct:
    return WindowStruct(len(param.shape), param.type.concrete, is_const(proc, param))


def pointer_type(dialect: Spelling, element: Scalar, memory: MemoryClass, const: bool) -> str:
    return f"{dialect.pointer_qualifier(memory)} {'const ' * const}{c_type(element)} *".lstrip()


def public_type(dialect: Spelling, proc: Proc, param: Param) -> str:
    if param.type.is_control:
        return c_type(param.type)
    if param.is_window:
        return window_struct(proc, param).type
    return pointer_type(dialect, param.type.concrete, memory_of(param), is_const(proc, param))


def public_parameters(
    dialect: Spelling, proc: Proc, context_type: str, names: Names
) -> list[Parameter]:
    """The parameters as a header declares them."""
    own = [
        Parameter(public_type(dialect, proc, p), names.declare(p.name.text)) for p in proc.params
    ]
    return [Parameter(context_type, CONTEXT), *own]


def is_unpacked(param: Param) -> bool:
    """Whether it is a window that our own functions take as a pointer and strides."""
    return param.is_window and has_plain_windows(memory_of(param))


def fixed_strides(proc: Proc) -> dict[tuple[Sym, int], int]:
    """The strides that the asserts set to a constant, by buffer and dimension."""
    found = {}
    for e in conjuncts(proc.asserts):
        match e:
            case Op("==", (Stride() as stride, other)) | Op("==", (other, Stride() as stride)):
                if (value := constant_value(other)) is not None:
                    found[stride.name, stride.dim] = value
    return found
