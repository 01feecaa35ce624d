"""The C functions for one procedure: its body, its public entry, and the checks at that entry."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from schedc.analysis.overflow import within_64_bits
from schedc.analysis.usage import written_buffers
from schedc.backend import cexpr, cstmt
from schedc.backend.calls import forwarding_call, procedure_call
from schedc.backend.contracts import CHECKS_MACRO, assumptions, entry_checks
from schedc.backend.fences import fenced
from schedc.backend.frame import Frame, SourceFile
from schedc.backend.parallel import THREADS, entry_context
from schedc.backend.parameters import bind_parameters
from schedc.backend.statements import emit_block
from schedc.backend.unused import mark_unused
from schedc.backend.unwinding import ABORT, Exit
from schedc.errors import MemGenError
from schedc.ir.binding import free_symbols
from schedc.ir.hints import is_noop_instr
from schedc.ir.memory import StaticMemory
from schedc.ir.node import LoopMode
from schedc.ir.nodes import Alloc, Call, For, Proc
from schedc.ir.precision import settle_precision
from schedc.ir.traverse import walk_stmts

_KEEP_CALLS = '__asm__ volatile("");  // or gcc drops the calls of a function that only prefetches'


def body_function(file: SourceFile, proc: Proc, taken_names: Iterable[str]) -> cstmt.Function:
    """The static function that holds the procedure's statements. Emit its callees first."""
    _check_static_memories(proc)
    callees = dict.fromkeys(s.callee for s in walk_stmts(proc.body) if isinstance(s, Call))
    may_return = file.has_heap and not any(map(_may_open_region, callees))
    exit = Exit("return false;" if may_return else ABORT)
    ready, has_threads = within_64_bits(proc), bool(_parallel_loops(proc))
    if has_threads:
        from schedc.backend.parallel.parting import parted

        ready = parted(file, ready)
    frame = Frame(file, fenced(settle_precision(ready)), taken_names, exit)
    frame.demands.stack_bytes = max((file.demands[p].stack_bytes for p in callees), default=0)
    frame.context = entry_context(frame.proc)
    body: list[cstmt.Stmt] = []
    parameters = bind_parameters(frame, body, is_internal=True)
    body += assumptions(frame)
    if has_threads and THREADS in free_symbols(frame.proc.body):
        threads = frame.variables[THREADS] = cexpr.Expr(frame.names.declare(THREADS.text))
        body.append(cstmt.Text(f"const int64_t {threads} = SCHEDC_THREADS;"))
    if any(map(is_noop_instr, callees)) and (proc.out_of_line or not written_buffers(proc)):
        body.append(cstmt.Text(_KEEP_CALLS))
    with _slots_restored_on_error(proc):
        body += emit_block(frame, frame.proc.body, frame.context)
    file.demands[proc], frame.demands.may_fail = frame.demands, exit.is_used
    if exit.is_used:
        body.append(cstmt.Text("return true;"))
    specifiers, result = file.dialect.specifiers(proc, False), "bool" if exit.is_used else "void"
    function = cstmt.Function(file.function_names[proc], parameters, body, specifiers, result)
    return mark_unused(function)


def entry_function(
    file: SourceFile, proc: Proc, taken_names: Iterable[str], name: str
) -> cstmt.Function:
    """A function with the public signature, which calls the one that holds the body."""
    report = cexpr.call("SCHEDC_OUT_OF_MEMORY", cexpr.string(name))
    frame = Frame(file, settle_precision(proc), taken_names, Exit(f"{report};"))
    body: list[cstmt.Stmt] = []
    parameters = bind_parameters(frame, body, is_internal=False)
    body += procedure_call(frame, forwarding_call(proc))
    return mark_unused(cstmt.Function(name, parameters, body, file.dialect.function_attributes))


def checking_function(
    file: SourceFile, proc: Proc, taken_names: Iterable[str], name: str, checked_name: str
) -> cstmt.Function:
    """A function with the public signature, which tests what the header asks of a caller."""
    frame = Frame(file, settle_precision(proc), taken_names, Exit(ABORT))
    body: list[cstmt.Stmt] = []
    parameters = bind_parameters(frame, body, is_internal=False)
    body += entry_checks(frame, checked_name)
    return mark_unused(cstmt.Function(name, parameters, body, "static"))


def with_checks(function: cstmt.Function, checker: str) -> cstmt.Function:
    call = cstmt.Text(f"{checker}({', '.join(p.name for p in function.parameters)});")
    return function._replace(body=[cstmt.IfDefined(CHECKS_MACRO, [call]), *function.body])


@contextmanager
def _slots_restored_on_error(proc: Proc) -> Iterator[None]:
    """An emission that stops midway never frees what it took from a static memory."""
    memories = {s.mem for s in walk_stmts(proc.body) if isinstance(s, Alloc)}
    slots = [m.is_chunk_allocated for m in memories if issubclass(m, StaticMemory)]
    before = [list(each) for each in slots]
    try:
        yield
    except BaseException:
        for each, state in zip(slots, before):
            each[:] = state
        raise


def _may_open_region(callee: Proc) -> bool:
    """Whether it is an instruction that starts an OpenMP region, which no `return` may leave."""
    return callee.instr is not None and "omp " in callee.instr.template


def _parallel_loops(proc: Proc) -> list[For]:
    return [s for s in walk_stmts(proc.body) if isinstance(s, For) and s.mode is LoopMode.PAR]


def function_attributes(proc: Proc) -> list[str]:
    """Those that its memories need. OpenMP makes a function of a loop's body, without them."""
    stmts = walk_stmts(proc.body)
    allocs = [s for s in stmts if isinstance(s, Alloc) and s.mem.function_attributes]
    if allocs and (loops := _parallel_loops(proc)):
        raise MemGenError(
            f"`{proc.name}` allocates in {allocs[0].mem.name()}, so it cannot have a `par` loop",
            culprits=[(allocs[0], ""), (loops[0], "")],
            hint="outline the code that uses that memory",
        )
    return list(dict.fromkeys(s.mem.function_attributes for s in allocs))


def _check_static_memories(proc: Proc) -> None:
    stmts = list(walk_stmts(proc.body))
    allocs = [s for s in stmts if isinstance(s, Alloc) and issubclass(s.mem, StaticMemory)]
    calls = [s for s in stmts if isinstance(s, Call) and s.callee.instr is None]
    if allocs and calls:
        raise MemGenError(
            f"`{proc.name}` allocates in {allocs[0].mem.name()}, a static memory, "
            "so it may call only instructions",
            culprits=[(allocs[0], ""), (calls[0], "is not an instruction")],
            hint="inline the call",
        )
