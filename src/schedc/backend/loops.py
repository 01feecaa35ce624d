"""Loops. `seq` is the same on every target; each other mode is its dialect's to emit."""

from __future__ import annotations

from schedc.analysis.exit_tests import exit_tests
from schedc.backend import cexpr, cstmt
from schedc.backend.expressions import pinned, value
from schedc.backend.frame import BlockEmitter, Frame
from schedc.ir.build import sub
from schedc.ir.nodes import For

_MOST_REGISTERS = 32


def counted_loop(frame: Frame, loop: For, emit_block: BlockEmitter) -> list[cstmt.Stmt]:
    """A plain C loop, which comes last, after the constant for its bound if it needs one."""
    out: list[cstmt.Stmt] = []
    if loop.name in frame.own_trips:
        lo, hi = frame.own_trips.pop(loop.name)
    else:
        lo, hi = value(frame, loop.lo), pinned(frame, loop.hi, f"{loop.name}_end", out)
    with frame.names.scope():
        counter = frame.variables[loop.name] = cexpr.Expr(frame.names.declare(loop.name.text))
        body = emit_block(frame, loop.body, frame.facts.inside(loop))
    test = cexpr.Binary("<", counter, hi)
    return [*out, cstmt.For(f"int64_t {counter} = {lo}", test, f"{counter}++", body)]


def sequential_loop(frame: Frame, loop: For, emit_block: BlockEmitter) -> list[cstmt.Stmt]:
    """An array stays in registers only if its indices are constants, so ask for that."""
    *setup, c_loop = counted_loop(frame, loop, emit_block)
    for _ in exit_tests(loop):
        match c_loop:
            case cstmt.For(start, test, step, [cstmt.If(goes_on, body, [])]):
                c_loop = cstmt.For(start, cexpr.Binary("&&", test, goes_on), step, body)
    if loop.name in frame.register_indices:
        trips = frame.facts.constant(sub(loop.hi, loop.lo))
        if trips is not None and 1 < trips <= _MOST_REGISTERS:
            setup.append(cstmt.Text(frame.dialect.unroll_pragma.format(trips=trips)))
    return [*setup, c_loop]


def openmp_loop(frame: Frame, loop: For, emit_block: BlockEmitter) -> list[cstmt.Stmt]:
    *setup, c_loop = counted_loop(frame, loop, emit_block)
    return [*setup, cstmt.IfDefined("_OPENMP", [cstmt.Text("#pragma omp parallel for")]), c_loop]
