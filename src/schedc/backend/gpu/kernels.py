"""One kernel's function."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import ClassVar

from schedc.analysis.context import Context
from schedc.analysis.threads.layout import Machine
from schedc.analysis.threads.proof import prove_kernel
from schedc.backend import cexpr, cstmt
from schedc.backend.buffers import Holder
from schedc.backend.contracts import assumptions
from schedc.backend.expressions import index_constant
from schedc.backend.frame import Frame, SourceFile, Spelling
from schedc.backend.gpu.lowering import lower
from schedc.backend.names import CONTEXT
from schedc.backend.parameters import bind_parameters
from schedc.backend.scalar import c_type
from schedc.backend.statements import emit_block
from schedc.backend.unused import mark_unused
from schedc.backend.unwinding import ABORT, Exit
from schedc.ir import build
from schedc.ir.node import Sym
from schedc.ir.nodes import Call, For, Proc, WindowStmt
from schedc.ir.traverse import Block, walk_stmts


class GpuSpelling(Spelling):
    """What kernels and their launchers ask of a `GpuDialect`."""

    machine: ClassVar[Machine]
    thread_index: ClassVar[str]
    block_index: ClassVar[tuple[str, str, str]]
    reserved_names: ClassVar[tuple[str, ...]] = ()  # what the GPU's headers declare


class KernelFrame(Frame):
    """The frame of a kernel that has been proved, and lowered to the work of one thread."""


@dataclass(frozen=True)
class Kernel:
    signature: Proc  # what it takes from the launcher, with all of its statements for a body
    by_value: Collection[Sym]  # the scalars that the launcher reads for it
    context: Context
    windows: tuple[WindowStmt, ...]  # those that it uses of the ones declared outside it
    grid: tuple[For, ...]
    body: Block


def kernel_function(
    file: SourceFile, dialect: GpuSpelling, kernel: Kernel, taken_names: Iterable[str]
) -> tuple[cstmt.Function, int]:
    """The function, and its threads a block. It takes each `blocks` loop's first trip last."""
    plan = prove_kernel(kernel.context, kernel.grid, kernel.body, dialect.machine)
    frame = KernelFrame(file, kernel.signature, taken_names, Exit(ABORT))
    frame.context = context = kernel.context
    out: list[cstmt.Stmt] = []
    parameters = _parameters(frame, kernel, out)
    out += assumptions(frame)
    if any(isinstance(s, Call) and not s.callee.instr for s in walk_stmts(kernel.body)):
        out.append(cstmt.Text(f"void *const {CONTEXT} = 0;"))

    def define(variable: Sym, text: str) -> None:
        frame.variables[variable] = index_constant(frame, variable.text, cexpr.Expr(text), out)

    for loop, index in zip(kernel.grid, dialect.block_index[: len(kernel.grid)][::-1]):
        parameters.append(cstmt.Parameter("int64_t", frame.names.declare(f"{loop.name}_first")))
        define(loop.name, f"{parameters[-1].name} + {index}")
        context = context.inside(loop)
    thread, size = Sym("thread"), plan.layout.size
    define(thread, dialect.thread_index)
    context = context.over(build.loop(thread, 0, size, ()))
    out += emit_block(frame, (*kernel.windows, *lower(context, plan, thread)), context)
    specifiers = f'extern "C" __global__ __launch_bounds__({size})'
    return mark_unused(cstmt.Function(kernel.signature.name, parameters, out, specifiers)), size


def _parameters(frame: KernelFrame, kernel: Kernel, out: list[cstmt.Stmt]) -> list[cstmt.Parameter]:
    _, *parameters = bind_parameters(frame, out, is_internal=True)
    types = {}
    for name in kernel.by_value:
        storage = frame.views[name].storage._replace(holder=Holder.VARIABLE)
        frame.views[name], types[storage.name] = storage.whole(), c_type(storage.type)
    for kind, c_name in parameters:
        # No barrier can show a change to what no thread writes, so its loads may move freely.
        if kind.startswith("const ") and kind.endswith("*"):
            types.setdefault(c_name, kind + frame.dialect.restrict)
    return [cstmt.Parameter(types.get(c_name, kind), c_name) for kind, c_name in parameters]
