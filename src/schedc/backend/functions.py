"""The C functions for one procedure: its body, its public entry, and the checks at that entry."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.overflow import check_index_range
from schedc.analysis.races import check_parallel_loops
from schedc.analysis.usage import written_buffers
from schedc.backend import cstmt
from schedc.backend.calls import forwarding_call, procedure_call
from schedc.backend.contracts import CHECKS_MACRO, assumptions, entry_checks
from schedc.backend.frame import Frame, SourceFile
from schedc.backend.parameters import Convention, bind_parameters
from schedc.backend.statements import emit_block
from schedc.backend.unused import mark_unused
from schedc.errors import MemGenError
from schedc.ir.hints import is_noop
from schedc.ir.memory import StaticMemory
from schedc.ir.nodes import Alloc, Call, Proc
from schedc.ir.precision import settle_precision
from schedc.ir.traverse import walk_stmts

_KEEP_CALLS = '__asm__ volatile("");  // or gcc drops the calls of a function that only prefetches'


def body_function(
    file: SourceFile, proc: Proc, taken_names: Iterable[str], is_exported: bool
) -> cstmt.Function:
    """The function that holds the procedure's statements. Its callees must have been emitted."""
    check_parallel_loops(proc)
    check_index_range(proc)
    _check_static_memories(proc)
    frame = Frame(file, settle_precision(proc), taken_names)
    frame.context = Context.entry(frame.proc)
    body: list[cstmt.Stmt] = []
    parameters = bind_parameters(frame, Convention.INTERNAL, body)
    body += assumptions(frame)
    if _holds_noop_instruction(proc) and (proc.out_of_line or not written_buffers(proc)):
        body.append(cstmt.Text(_KEEP_CALLS))
    with _slots_restored_on_error(proc):
        body += emit_block(frame, frame.proc.body, frame.context)
    file.shared_buffers[proc] = frame.shared_buffers
    specifiers = file.dialect.specifiers(proc, is_exported)
    return mark_unused(cstmt.Function(file.function_names[proc], parameters, body, specifiers))


def entry_function(
    file: SourceFile, proc: Proc, taken_names: Iterable[str], name: str
) -> cstmt.Function:
    """A function with the public signature, which calls the one that holds the body."""
    frame = Frame(file, settle_precision(proc), taken_names)
    body: list[cstmt.Stmt] = []
    parameters = bind_parameters(frame, Convention.PUBLIC, body)
    body += procedure_call(frame, forwarding_call(proc))
    return mark_unused(cstmt.Function(name, parameters, body, file.dialect.function_attributes))


def checking_function(
    file: SourceFile, proc: Proc, taken_names: Iterable[str], name: str, checked_name: str
) -> cstmt.Function:
    """A function with the public signature, which tests what the header asks of a caller."""
    frame = Frame(file, settle_precision(proc), taken_names)
    body: list[cstmt.Stmt] = []
    parameters = bind_parameters(frame, Convention.PUBLIC, body)
    body += entry_checks(frame, checked_name)
    return mark_unused(cstmt.Function(name, parameters, body, "static"))


def with_checks(function: cstmt.Function, checker: str) -> cstmt.Function:
    call = cstmt.Text(f"{checker}({', '.join(p.name for p in function.parameters)});")
    return replace(function, body=[cstmt.IfDefined(CHECKS_MACRO, [call]), *function.body])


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


def _holds_noop_instruction(proc: Proc) -> bool:
    return any(isinstance(s, Call) and is_noop(s) for s in walk_stmts(proc.body))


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
