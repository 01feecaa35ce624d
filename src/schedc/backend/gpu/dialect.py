"""The C++ that GPUs take. Each GPU's library subclasses it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from schedc.backend import cstmt
from schedc.backend.dialect import Dialect
from schedc.backend.expressions import index_constant, value
from schedc.backend.frame import BlockEmitter, Frame
from schedc.backend.gpu.kernels import GpuSpelling, KernelFrame
from schedc.backend.gpu.library import GpuLibrary
from schedc.backend.library import Library
from schedc.backend.scalar import call_form
from schedc.ir.nodes import For, Proc
from schedc.ir.operators import OPERATORS
from schedc.ir.scalars import SCALARS_BY_NAME


def _arity(name: str) -> int:
    return 1 if name in SCALARS_BY_NAME else OPERATORS[name].arity


class GpuDialect(Dialect, GpuSpelling):
    """A subclass's `prelude` makes CUDA's `__global__`, `__device__`, `__host__` and
    `__launch_bounds__` available, and defines these, where 0 is success:

        int schedc_launch(kernel, x, y, z, threads, stream, arguments...)
        int schedc_allocate_on(stream, void **memory, size_t bytes)
        void schedc_free_on(stream, void *memory)
    """

    # The C function for a data operator, by its name and precision: `("approx_exp2", "f32")`.
    # A conversion is named as it is written: `("f32", "f8e4m3")`.
    functions: ClassVar[Mapping[tuple[str, str], str]] = {}

    suffix = ".cu"
    restrict = "__restrict__"
    unroll_pragma = "#pragma unroll"
    helper_specifiers = "static __host__ __device__ inline"
    includes = ("stddef.h", "stdio.h", "stdlib.h")

    def __init_subclass__(cls) -> None:
        cls.operator_forms = {
            (name, SCALARS_BY_NAME[precision]): call_form(function, _arity(name))
            for (name, precision), function in cls.functions.items()
        }

    def library_type(self) -> type[Library]:
        return GpuLibrary

    def specifiers(self, proc: Proc, is_exported: bool) -> str:
        return f"static __device__{' __attribute__((noinline))' * proc.out_of_line}"

    def loop(self, frame: Frame, loop: For, emit_block: BlockEmitter) -> list[cstmt.Stmt]:
        """In a lowered kernel, a `threads` loop has just the thread's own trip."""
        if not isinstance(frame, KernelFrame):
            return super().loop(frame, loop, emit_block)
        own: list[cstmt.Stmt] = []
        with frame.names.scope():
            trip = value(frame, loop.lo)
            frame.variables[loop.name] = index_constant(frame, loop.name.text, trip, own)
            return [cstmt.Scope(own + emit_block(frame, loop.body, frame.facts.inside(loop)))]
