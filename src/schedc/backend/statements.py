"""Statements of a settled procedure, as C."""

from __future__ import annotations

from typing import assert_never

from schedc.analysis.context import Context
from schedc.analysis.usage import written_fields
from schedc.backend import cstmt
from schedc.backend.allocation import allocate, free, last_uses
from schedc.backend.buffers import location
from schedc.backend.calls import procedure_call
from schedc.backend.expressions import Translator, converted, pinned, start_of, value
from schedc.backend.fences import is_fence
from schedc.backend.frame import Frame
from schedc.backend.loops import sequential_loop
from schedc.backend.scalar import adds_in_place
from schedc.errors import MemGenError, SchedcTypeError
from schedc.ir.memory import DRAM, Memory, Store, defining_class
from schedc.ir.node import LoopMode
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Call,
    For,
    If,
    Interval,
    Noop,
    Reduce,
    Stmt,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.traverse import Block


def emit_block(frame: Frame, block: Block, context: Context) -> list[cstmt.Stmt]:
    out: list[cstmt.Stmt] = []
    outer, dying = frame.context, _frees(block) if Alloc in map(type, block) else {}
    with frame.names.scope():
        for position, s in enumerate(block):
            frame.context = context
            try:
                out += _emit(frame, s)
                for alloc in dying.get(position, ()):
                    if written_fields(frame.proc):
                        from schedc.analysis.unit_state import require_not_erased

                        require_not_erased(alloc, block[block.index(alloc) + 1 : position + 1])
                    out.append(free(frame, alloc))
            except MemGenError as error:
                if not error.culprits:  # a memory knows no more than a printable location
                    error.span = error.span or s.span
                raise
            context = context.after(s)
    frame.context = outer
    return [s for s in out if type(s) is not cstmt.Text or s.text]


def _frees(block: Block) -> dict[int, list[Alloc]]:
    """By position, the buffers to free: after their last use, or after a fence that follows it."""
    uses = last_uses(block).items()
    return {at + any(map(is_fence, block[at + 1 : at + 2])): allocs for at, allocs in uses}


def _emit(frame: Frame, s: Stmt) -> list[cstmt.Stmt]:
    match s:
        case Assign() | Reduce():
            return [cstmt.Text(_store(frame, s))]
        case WriteConfig():
            field, rhs = Translator(frame).config_field(s), value(frame, s.rhs)
            return [] if field == rhs else [cstmt.Text(f"{field} = {rhs};")]
        case Noop():
            if s.required:
                raise SchedcTypeError(
                    "a required no-op has not been replaced",
                    at=s,
                    hint='use `replace(p, "noop(_)", instr)` with the instruction that it awaits',
                )
            return []
        case If():
            test = value(frame, s.cond)
            body = emit_block(frame, s.body, frame.facts.inside(s))
            orelse = emit_block(frame, s.orelse, frame.facts.inside(s, "orelse"))
            return [cstmt.If(test, body, orelse)] if body or orelse else []
        case For(mode=LoopMode.PAR):
            from schedc.backend.parallel.emission import parallel_loop

            return parallel_loop(frame, s, emit_block)
        case For():
            emit_loop = sequential_loop if s.mode is LoopMode.SEQ else frame.dialect.loop
            return emit_loop(frame, s, emit_block)
        case Alloc():
            return allocate(frame, s)
        case Call():
            from schedc.backend.instructions import instruction_call

            info = s.callee.instr
            return instruction_call(frame, s, info) if info else procedure_call(frame, s)
        case WindowStmt():
            return _name_window(frame, s)
    assert_never(s)


def _store(frame: Frame, s: Assign | Reduce) -> str:
    translator = Translator(frame)
    target = translator.view(s.target)
    memory, kind = target.storage.memory, target.storage.type
    store = Store(s.target.name.text, location(s.span))
    lhs, rhs = target.element(), translator.value(s.rhs)
    if isinstance(s, Assign):
        is_futile = lhs == rhs and defining_class(memory, "write") is DRAM  # and draws a warning
        return "" if is_futile else memory.write(store, lhs.text, rhs.text)
    reducer = defining_class(memory, "reduce")
    if reducer is DRAM and not adds_in_place(kind):
        terms = [converted(term, kind, kind.promoted) for term in (lhs, rhs)]
        total = translator.data_operator("+", kind.promoted, terms)
        return DRAM.write(store, lhs.text, converted(total, kind.promoted, kind).text)
    if reducer not in (Memory, DRAM) and kind.is_float and not adds_in_place(kind):
        raise MemGenError(
            f"{memory.name()} has its own `reduce`, but C has no portable `+=` on {kind}",
            hint="write the sum as an assignment, or accumulate in f32",
        )
    return memory.reduce(store, lhs.text, rhs.text)


def _name_window(frame: Frame, s: WindowStmt) -> list[cstmt.Stmt]:
    out: list[cstmt.Stmt] = []
    starts = [pinned(frame, start_of(entry), f"{s.name}_start", out) for entry in s.rhs.idx]
    kept = [k for k, entry in enumerate(s.rhs.idx) if isinstance(entry, Interval)]
    frame.views[s.name] = frame.views[s.rhs.name].moved(starts, kept)
    return out
