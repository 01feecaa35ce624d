"""What differs between the kinds of C that targets take. A target passes its own subclass."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from schedc.errors import HardwareLoopError, SchedcTypeError
from schedc.ir.memory import MemoryClass
from schedc.ir.node import LoopMode
from schedc.ir.nodes import For, Proc
from schedc.ir.scalars import Scalar

if TYPE_CHECKING:
    from schedc.backend import cstmt
    from schedc.backend.frame import Frame
    from schedc.backend.hardware_loops.rules import HardwareLoops
    from schedc.backend.library import Library
    from schedc.backend.loops import BlockEmitter
    from schedc.backend.scalar import Form

# gcc ignores the standard pragma. Its own comes before every #include, so that the intrinsics
# have the same options as their callers and still inline.
_NO_CONTRACTION = """\
// A multiply and an add round twice, whatever flags this file is built with.
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif defined(__GNUC__) && !defined(__NVCC__)
#pragma GCC optimize("fp-contract=off")
#endif"""


class Dialect:
    """Hosted C11 with OpenMP."""

    suffix: ClassVar[str] = ".c"
    restrict: ClassVar[str] = "restrict"
    unroll_pragma: ClassVar[str] = "#pragma GCC unroll {trips}"
    helper_specifiers: ClassVar[str] = "static inline"
    # Templates written for Exo use these without including them.
    includes: ClassVar[tuple[str, ...]] = ("stdalign.h", "stddef.h", "stdio.h", "stdlib.h")
    # Data operators that the target spells its own way, by name and operand type.
    operator_forms: ClassVar[Mapping[tuple[str, Scalar], Form]] = {}
    # What stands before every procedure's function, in its declaration too.
    function_attributes: ClassVar[str] = ""
    # The target is built with -fno-strict-overflow, so a pointer may be moved anywhere.
    pointers_wrap: ClassVar[bool] = False
    # The C round each comparison of floats.
    float_test: ClassVar[str] = "{}"
    hardware_loops: ClassVar[HardwareLoops | None] = None

    def library_type(self) -> type[Library]:
        """What makes functions of procedures."""
        from schedc.backend.library import Library  # which itself needs a Dialect

        return Library

    def preamble(self) -> str:
        """What a source file starts with, before any #include."""
        return _NO_CONTRACTION

    def prelude(self) -> str:
        """What follows the includes, before the C that memories and instructions bring."""
        return ""

    def pointer_qualifier(self, memory: MemoryClass) -> str:
        """What stands before the element type of a pointer into this memory."""
        return ""

    def specifiers(self, proc: Proc, is_exported: bool) -> str:
        """What stands before the `void` of a function that holds a procedure's body."""
        linkage = "" if is_exported else "static "
        inlining = "__attribute__((noinline)) " * proc.out_of_line
        return f"{linkage}{inlining}{self.function_attributes}".strip()

    def definitions(self, proc: Proc, function: cstmt.Function) -> list[cstmt.Function]:
        """The functions to emit for a procedure, given the one that holds its body."""
        return [function]

    def loop(self, frame: Frame, loop: For, emit_block: BlockEmitter) -> list[cstmt.Stmt]:
        """C for a loop that is not `seq`. A mode that is not handled is an error."""
        from schedc.backend.loops import openmp_loop  # which itself needs a Dialect

        if loop.mode is LoopMode.PAR:
            return openmp_loop(frame, loop, emit_block)
        if loop.mode is LoopMode.HARDWARE and self.hardware_loops:
            from schedc.backend.hardware_loops.emission import hardware_loop

            return hardware_loop(self.hardware_loops, frame, loop, emit_block)
        raise (HardwareLoopError if loop.mode is LoopMode.HARDWARE else SchedcTypeError)(
            f"this target has no `{loop.mode.value}` loops",
            at=loop,
            hint="pass a `target=` that has them, or leave the loop as `seq`",
        )
