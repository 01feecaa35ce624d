"""What goes round a dialect's `par` loop: each part's trips, and the way out of a trip."""

from __future__ import annotations

from schedc.analysis.context import Context
from schedc.backend import cexpr, cstmt
from schedc.backend.expressions import pinned
from schedc.backend.frame import BlockEmitter, Frame
from schedc.backend.parallel.parting import Part
from schedc.backend.unwinding import ABORT, Exit
from schedc.errors import SchedcTypeError
from schedc.ir.nodes import For
from schedc.ir.traverse import Block


def parallel_loop(frame: Frame, loop: For, emit_block: BlockEmitter) -> list[cstmt.Stmt]:
    """A trip that finds no memory sets a flag and ends. The flag is tested after the loop."""
    out: list[cstmt.Stmt] = []
    ends = _shared_ends(frame, loop, out)
    frame.labels += 1
    outer, failed, label = frame.exit, f"schedc_failed_{frame.labels}", f"end_trip_{frame.labels}"
    jump = f"__atomic_store_n(&{failed}, true, __ATOMIC_RELAXED);\ngoto {label};"
    exit = Exit(ABORT if outer.jump == ABORT else jump)

    def emit_trip(frame: Frame, block: Block, context: Context) -> list[cstmt.Stmt]:
        opening = _own_trips(frame, loop, ends)
        frame.exit = exit
        stmts = [*opening, *emit_block(frame, block, context)]
        frame.exit = outer
        return [cstmt.Scope(stmts), cstmt.Text(f"{label}:;")] if exit.is_used else stmts

    shared_before = len(frame.demands.shared_buffers)
    stmts = frame.dialect.loop(frame, loop, emit_trip)
    for alloc in frame.demands.shared_buffers[shared_before:]:
        raise SchedcTypeError(
            f"the iterations of `{loop.name.whole if isinstance(loop.name, Part) else loop.name}` "
            f"would race on `{alloc.name}`: all threads share {alloc.mem.name()}",
            at=loop,
            culprits=[(alloc, "is allocated in each iteration")],
            hint="put it in DRAM or DRAM_STACK",
        )
    if not exit.is_used:
        return [*out, *stmts]
    return [*out, cstmt.Text(f"bool {failed} = false;"), *stmts, outer.taken_if(cexpr.Expr(failed))]


def _shared_ends(frame: Frame, loop: For, out: list[cstmt.Stmt]) -> list[cexpr.Expr]:
    """The bounds of the loop that the parts share, and their number, loaded before any runs."""
    if not isinstance(part := loop.name, Part):
        return []
    (whole,) = [s for s in loop.body if isinstance(s, For) and s.name is part.whole]
    named = (whole.lo, f"{whole.name}_start"), (whole.hi, f"{whole.name}_end"), (loop.hi, "parts")
    return [pinned(frame, e, name, out) for e, name in named]


def _own_trips(frame: Frame, loop: For, ends: list[cexpr.Expr]) -> list[cstmt.Stmt]:
    if not isinstance(part := loop.name, Part):
        return []
    lo, hi, count = ends
    first, end = (cexpr.Expr(frame.names.declare(name)) for name in ("first", "end"))
    frame.own_trips[part.whole], number = (first, end), frame.variables[part]
    return [
        cstmt.Text(f"const int64_t {name} = {cexpr.call('schedc_part_start', lo, hi, k, count)};")
        for name, k in ((first, number), (end, cexpr.add(number, cexpr.ONE)))
    ]
