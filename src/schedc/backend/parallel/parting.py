"""Proving each `par` loop, and cutting its trips into consecutive parts where it needs that.

A loop that reduces has one part a thread. The parts' totals are combined in order, so the result
depends on the number of threads and on nothing else:

    rows: f32[threads]
    for part in par(0, threads):
        own: f32 = IDENTITY
        for i in seq(lo, hi):       # of which the C runs only this part's trips
            own += x[i]
        rows[part] = own
    for part in seq(0, threads):
        total += rows[part]

A loop that may find no memory has parts too, since C can leave a part early but not a `par` loop.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from schedc.analysis.checks import check_stmts
from schedc.analysis.context import Context
from schedc.analysis.races import shared_totals
from schedc.analysis.unit_state import require_own_state
from schedc.backend.allocation import may_fail
from schedc.backend.frame import SourceFile
from schedc.backend.motion import LoopScope
from schedc.backend.parallel import THREADS, entry_context
from schedc.backend.parallel.totals import Box, RegisterTotal, Total, in_root, is_in_registers
from schedc.errors import SchedcTypeError
from schedc.ir import build
from schedc.ir.binding import stmt_symbols
from schedc.ir.memory import DRAM
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import Alloc, Assign, Call, Expr, For, Param, Proc, Read, Reduce, Stmt, Window
from schedc.ir.reductions import is_element
from schedc.ir.traverse import Block, blocks, map_operands, walk_stmts, with_block, with_operands

_MOST_PARTS = 1 << 16


class Part(Sym):
    """The variable of a loop over parts. `whole` is that of the loop that they share."""

    __slots__ = ("whole",)

    def __init__(self, whole: Sym) -> None:
        super().__init__("part")
        self.whole = whole


def parted(file: SourceFile, proc: Proc) -> Proc:
    """The procedure with its `par` loops ready to emit. One that races is refused."""

    def visit(context: Context, s: Stmt) -> Block:
        if not (isinstance(s, For) and _is_parallel(s)):
            return (s,)
        require_own_state(context, s)
        return _reducing(context, s) or _allocating(file, s) or (s,)

    return replace(proc, body=_rewritten(entry_context(proc), proc.body, visit))


def _is_parallel(s: Stmt) -> bool:
    return isinstance(s, For) and s.mode is LoopMode.PAR and not isinstance(s.name, Part)


def _rewritten(context: Context, block: Block, visit: Callable[[Context, Stmt], Block]) -> Block:
    """Each statement as `visit` gives it, and then likewise the statements within those."""
    out: list[Stmt] = []
    for old in block:
        for s in visit(context, old):
            for field, inner in blocks(s):
                s = with_block(s, field, _rewritten(context.inside(s, field), inner, visit))
            out.append(s)
            context = context.after(s)
    return tuple(out)


def _over_parts(part: Part, count: Expr, body: list[Stmt], loop: For) -> For:
    return For(part, build.as_expr(0), count, tuple(body), LoopMode.PAR, span=loop.span)


def _allocating(file: SourceFile, loop: For) -> Block:
    if not any(
        may_fail(s) if isinstance(s, Alloc) else file.demands[s.callee].may_fail
        for s in walk_stmts(loop.body)
        if isinstance(s, Alloc | Call)
    ):
        return ()
    trips = build.sub(loop.hi, loop.lo)
    if (known := build.constant_value(trips)) is not None and known <= _MOST_PARTS:
        return ()
    count, share = build.op("min", trips, _MOST_PARTS), replace(loop, mode=LoopMode.SEQ)
    return (_over_parts(Part(loop.name), count, [share], loop),)


def _reducing(before: Context, loop: For) -> Block:
    if not (shared := shared_totals(before, loop)):
        return ()
    totals: dict[object, Total] = {}
    part, threads, scope = Part(loop.name), build.as_expr(THREADS), LoopScope(loop)

    def redirected(here: Context, s: Stmt, e: Expr) -> Expr:
        if not (isinstance(e, Read | Window) and e.type.is_data):
            return e
        if not (reduction := shared.get((s, here.root(e.name)))):
            return e
        access = in_root(e, here)
        box = Box.round(access, here, scope)
        _require_copyable(before, loop, box.buffer, e)
        kind = RegisterTotal if is_in_registers(box.buffer) else Total
        total = totals.setdefault((box, reduction.combiner), kind(box, reduction, threads))
        return total.redirected(access)

    def visit(here: Context, s: Stmt) -> Block:
        if isinstance(s, Call):
            new = with_operands(s, [redirected(here, s, arg) for arg in s.args])
            if new is not s:
                check_stmts(here.after_all(t.own for t in totals.values()), [new], SchedcTypeError)
            return (new,)
        if (
            isinstance(s, Assign | Reduce)
            and (own := redirected(here, s, s.target)) is not s.target
        ):
            if isinstance(s, Reduce):  # whose right side may read the element, and is then a race
                return (with_operands(s, [own, s.rhs]),)
            return (map_operands(s, lambda e: own if is_element(e, s.target) else e),)
        return (s,)

    body = _rewritten(before.inside(loop), loop.body, visit)
    each, number = totals.values(), build.as_expr(part)
    work = [s for total in each for s in total.reset(number)]
    work += [replace(loop, body=body, mode=LoopMode.SEQ), *(total.save(number) for total in each)]
    combining = [s for total in each for s in total.combine()]
    return (*(total.rows for total in each), _over_parts(part, threads, work, loop), *combining)


def _require_copyable(before: Context, loop: For, buffer: Param | Alloc, access: Expr) -> None:
    memory = buffer.mem or DRAM
    if is_in_registers(buffer):
        # Every vector is written back, so no other thread may have any of them.
        outer = [before.declaration(outer.variable) for outer in before.loops]
        parallel = [s for s in outer if isinstance(s, For) and s.mode is LoopMode.PAR]
        is_shared = any(buffer.name in stmt_symbols(s) for s in parallel)
        if not is_shared and None not in map(build.constant_value, buffer.shape):
            return
    if not issubclass(memory, DRAM):
        raise SchedcTypeError(
            f"the trips of loop `{loop.name}` would race on `{buffer.name}`: "
            f"each thread needs its own copy, which cannot be made in {memory.name()} here",
            at=access,
            hint="divide the loop, make the outer one `par`, and vectorize the inner one",
        )
