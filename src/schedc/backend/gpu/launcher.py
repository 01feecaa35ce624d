"""The host's part of a procedure: the loops and ifs round its kernels, and their launches.

A nest of `blocks` loops is one kernel. Any other run of statements is a kernel of one block.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import groupby

from schedc.analysis.context import Context
from schedc.analysis.effects import written_buffers
from schedc.analysis.usage import index_reads
from schedc.backend import cexpr, cstmt
from schedc.backend.allocation import exceeds, overflow_tests, stored_shape
from schedc.backend.buffers import Holder, Storage, dense_strides, has_plain_windows
from schedc.backend.expressions import value
from schedc.backend.frame import Frame, SourceFile
from schedc.backend.gpu.kernels import GpuSpelling, Kernel, kernel_function
from schedc.backend.gpu.lowering import is_plain
from schedc.backend.loops import counted_loop
from schedc.backend.parameters import bind_parameters
from schedc.backend.scalar import c_type
from schedc.backend.signatures import fixed_strides, memory_of
from schedc.backend.statements import emit_block
from schedc.backend.unused import mark_unused
from schedc.backend.unwinding import ABORT, Exit
from schedc.errors import MemGenError, SchedcTypeError
from schedc.ir.binding import declared_symbols, expr_symbols, free_symbols
from schedc.ir.build import conjuncts, constant_value, literal
from schedc.ir.hints import is_noop, is_required
from schedc.ir.memory import DRAM
from schedc.ir.node import LoopMode
from schedc.ir.nodes import Alloc, For, If, Noop, Param, Proc, Read, Stmt, WindowStmt
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, operands, walk_expr, walk_stmts

STREAM = cstmt.Parameter("void *", "stream")

_SCRATCH = """\
#ifndef SCHEDC_SCRATCH
#define SCHEDC_SCRATCH
// A buffer that outlives a kernel. It is freed after the work then on the stream.
struct schedc_scratch {
    void *stream, *memory;
    ~schedc_scratch() { if (memory) schedc_free_on(stream, memory); }
};
#endif"""


def _is_grid(s: Stmt) -> bool:
    return isinstance(s, For) and s.mode is LoopMode.BLOCK


def _holds_grid(s: Stmt) -> bool:
    return any(map(_is_grid, walk_stmts([s])))


def _without_loads(param: Param) -> Param:
    """The host cannot load an extent from the device's memory, and only kernels need one."""
    shape = [literal(1) if index_reads([e]) else e for e in param.shape]
    return replace(param, shape=tuple(shape))


class Launcher:
    """`function` is the launcher of a settled procedure, and `needs` the C that comes first."""

    def __init__(
        self,
        file: SourceFile,
        dialect: GpuSpelling,
        proc: Proc,
        name: str,
        taken_names: Collection[str],
        declare: Callable[[str], str],
    ) -> None:
        self.dialect, self.proc, self.taken, self.declare = dialect, proc, taken_names, declare
        self.needs: list[str] = []
        outline = replace(proc, params=tuple(map(_without_loads, proc.params)))
        self.frame = Frame(file, outline, taken_names, Exit(ABORT))
        self.scope: list[Param | WindowStmt] = list(proc.params)
        for param in proc.params:
            self._require_global(param)
        out: list[cstmt.Stmt] = []
        _, *parameters = bind_parameters(self.frame, out, is_internal=False)
        out += [*self._block(self.frame, proc.body, Context.entry(proc)), cstmt.Text("return 0;")]
        self.function = mark_unused(cstmt.Function(name, [STREAM, *parameters], out, result="int"))

    def _require_global(self, param: Param) -> None:
        machine, memory = self.dialect.machine, memory_of(param)
        on_chip = issubclass(memory, (machine.shared_memory, machine.register_memory))
        if on_chip or not (issubclass(memory, DRAM) and has_plain_windows(memory)):
            raise MemGenError(
                f"`{param.name}` is an argument of a launch, so it cannot be in {memory.name()}",
                at=param,
                hint="pass it in global memory, and copy it with stage_mem",
            )

    def _block(self, frame: Frame, block: Block, context: Context) -> list[cstmt.Stmt]:
        out: list[cstmt.Stmt] = []
        outer, in_scope = frame.context, len(self.scope)
        with frame.names.scope():
            for piece in _pieces(block):
                frame.context = context
                out += self._piece(piece)
                context = context.after_all(piece)
        frame.context = outer
        del self.scope[in_scope:]
        return out

    def _piece(self, piece: Block) -> list[cstmt.Stmt]:
        frame = self.frame
        if all(map(is_noop, piece)):  # kernels run in turn, so a barrier between them is idle
            awaiting = [s for s in piece if isinstance(s, Noop) and is_required(s)]
            return emit_block(frame, tuple(awaiting), frame.facts)
        match piece:
            case (WindowStmt() as window,):
                self.scope.append(window)
                return []
            case (Alloc() as alloc,):
                return self._scratch(alloc)
            case (If() as branch,) if _holds_grid(branch):
                _require_no_data(branch)
                body = self._block(frame, branch.body, frame.facts.inside(branch))
                orelse = self._block(frame, branch.orelse, frame.facts.inside(branch, "orelse"))
                return [cstmt.If(value(frame, branch.cond), body, orelse)]
            case (For(mode=LoopMode.SEQ) as loop,) if _holds_grid(loop):
                _require_no_data(loop)
                self.scope.append(Param(loop.name, Scalar.INDEX, (), False, None))
                stmts = counted_loop(frame, loop, self._block)
                self.scope.pop()
                return stmts
        return self._launch(piece)

    def _scratch(self, alloc: Alloc) -> list[cstmt.Stmt]:
        if not is_plain(alloc):
            raise MemGenError(
                f"`{alloc.name}` is declared outside the `blocks` loops that use it, "
                f"so it must be in global memory, not in {alloc.mem.name()}",
                at=alloc,
                hint="sink_alloc it into them",
            )
        _require_no_data(alloc)
        if _SCRATCH not in self.needs:
            self.needs.append(_SCRATCH)
        frame, element = self.frame, c_type(alloc.type)
        name, owner = map(frame.names.declare, (alloc.name.text, f"{alloc.name}_owner"))
        shape = stored_shape(frame, alloc)
        extents = tuple([value(frame, extent) for extent in shape])
        strides = dense_strides(extents)
        storage = Storage(name, Holder.POINTER, alloc.type, DRAM, extents, strides)
        frame.views[alloc.name] = storage.whole()
        self.scope.append(Param(alloc.name, alloc.type, alloc.shape, False, DRAM))
        count = cexpr.multiply(extents[0], strides[0]) if extents else cexpr.ONE
        size = cexpr.multiply(count, cexpr.Expr(f"sizeof({element})"))
        if None in map(constant_value, shape):  # a size that overflows becomes one that fails
            overflows = cexpr.any_of([*overflow_tests(frame, shape), exceeds(storage)])
            size = cexpr.conditional(overflows, cexpr.Expr("(size_t)PTRDIFF_MAX"), size)
        return [
            cstmt.Text(f"schedc_scratch {owner} = {{{STREAM.name}, 0}};"),
            _checked(f"schedc_allocate_on({STREAM.name}, &{owner}.memory, {size})"),
            cstmt.Declaration(name, f"{element} *{name} = ({element} *){owner}.memory;"),
        ]

    def _launch(self, piece: Block) -> list[cstmt.Stmt]:
        frame, kernel = self.frame, self._kernel(piece)
        function, threads = kernel_function(frame.file, self.dialect, kernel, self.taken)
        self.needs.append(str(function))
        with frame.names.scope():
            firsts = [cexpr.Expr(frame.names.declare(f"{g.name}_first")) for g in kernel.grid]
        # A grid may be empty, or too large for one launch. One loop a dimension serves both.
        chunks = list(zip(kernel.grid[::-1], firsts[::-1], self.dialect.machine.max_grid))
        counts = [
            f"schedc_index_min({cexpr.subtract(value(frame, loop.hi), first)}, {most})"
            for loop, first, most in chunks
        ]
        shape = ", ".join([*counts, *["1"] * (3 - len(counts)), str(threads)])
        arguments = ", ".join([STREAM.name, *map(str, [*self._arguments(kernel), *firsts])])
        launch = _checked(f"schedc_launch({function.name}, {shape},\n        {arguments})")
        for loop, first, most in chunks:
            start = f"int64_t {first} = {value(frame, loop.lo)}"
            test = cexpr.Binary("<", first, value(frame, loop.hi))
            launch = cstmt.For(start, test, f"{first} += {most}", [launch])
        return [launch]

    def _kernel(self, piece: Block) -> Kernel:
        grid: list[For] = []
        body = piece
        while len(body) == 1 and isinstance(body[0], For) and _is_grid(body[0]) and len(grid) < 3:
            _require_rectangular(body[0], grid)
            grid.append(body[0])
            body = body[0].body
        used = free_symbols(piece)
        windows: list[WindowStmt] = []
        for declared in reversed(self.scope):
            if isinstance(declared, WindowStmt) and declared.name in used:
                windows.insert(0, declared)
                used |= expr_symbols(declared.rhs)
            elif isinstance(declared, Param) and declared.name in used:
                used = used.union(*map(expr_symbols, declared.shape))
        params = [
            p for p in self.scope if isinstance(p, Param) and (p.type.is_control or p.name in used)
        ]
        names = {p.name for p in params}
        asserts = tuple([e for e in conjuncts(self.proc.asserts) if expr_symbols(e) <= names])
        name = self.declare(f"{self.proc.name}_kernel")
        signature = Proc(name, tuple(params), asserts, (*windows, *piece), None)
        by_value = names & {p.name for p in self.proc.params if is_read_by_host(self.proc, p)}
        return Kernel(signature, by_value, self.frame.facts, tuple(windows), tuple(grid), body)

    def _arguments(self, kernel: Kernel) -> list[cexpr.Expr]:
        arguments, fixed = [], fixed_strides(kernel.signature)
        for p in kernel.signature.params:
            if p.type.is_control:
                arguments.append(self.frame.variables[p.name])
                continue
            view = self.frame.views[p.name]
            arguments.append(view.element() if p.name in kernel.by_value else view.storage.pointer)
            if p.is_window:
                arguments += [s for d, s in enumerate(view.strides) if (p.name, d) not in fixed]
        return arguments


def is_read_by_host(proc: Proc, param: Param) -> bool:
    """A scalar that is only read stays in the host's memory, and kernels get its value."""
    return param.type.is_data and not param.shape and param.name not in written_buffers(proc)


def _checked(call: str) -> cstmt.Stmt:
    return cstmt.Text(f"if (int schedc_status = {call})\n    return schedc_status;")


def _pieces(block: Block) -> list[Block]:
    """Each statement that the host handles, alone, and the runs of others between them."""
    pieces: list[Block] = []
    end = 0
    for on_host, found in groupby(block, _holds_grid):
        run = tuple(found)
        end += len(run)
        if on_host:
            pieces += [(s,) for s in run]
        elif _needs_global_memory(run, block[end:]):
            parts = groupby(run, lambda s: s if isinstance(s, Alloc | WindowStmt) else None)
            pieces += [tuple(part) for _, part in parts]
        else:
            pieces.append(run)
    return pieces


def _needs_global_memory(run: Block, later: Block) -> bool:
    extents = [e for s in run if isinstance(s, Alloc) and is_plain(s) for e in s.shape]
    is_outlived = not free_symbols(later).isdisjoint(declared_symbols(run))
    return is_outlived or any(constant_value(extent) is None for extent in extents)


def _require_no_data(s: Stmt) -> None:
    for read in (e for part in operands(s) for e in walk_expr(part) if isinstance(e, Read)):
        raise SchedcTypeError(
            f"the host decides what to launch, and it cannot read `{read.name}`",
            at=read,
            hint="take this from a size instead, and test the data within the `blocks` loops",
        )


def _require_rectangular(loop: For, outer: list[For]) -> None:
    _require_no_data(loop)
    if (expr_symbols(loop.lo) | expr_symbols(loop.hi)) & {o.name for o in outer}:
        raise SchedcTypeError(
            f"the bounds of `blocks` loop `{loop.name}` depend on another, but a grid is a box",
            at=loop,
            hint="give it its greatest range, and put an `if` in it",
        )
