"""All that is proved of one kernel, and what the back end learns from the proof."""

from __future__ import annotations

from dataclasses import dataclass, replace

from schedc.analysis.context import Context
from schedc.analysis.races import require_race_free
from schedc.analysis.threads.barriers import Barrier, Team
from schedc.analysis.threads.layout import Layout, Machine, scope_of
from schedc.analysis.threads.ordering import require_ordered
from schedc.analysis.threads.registers import find_foreign_read, fixed_dimensions, require_private
from schedc.analysis.threads.trace import Site, Trace
from schedc.arith.terms import equal
from schedc.errors import MemGenError, SchedcTypeError
from schedc.ir.hints import is_required
from schedc.ir.memory import DRAM
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import Alloc, Call, For, Noop, Stmt
from schedc.ir.traverse import Block, map_stmts, reachable_procs, walk_stmts


@dataclass(frozen=True)
class Plan:
    """How the threads of a block run the kernel's body. Statements are known by their tags."""

    body: Block  # with the buffers that threads share moved to shared memory
    layout: Layout
    run_by_first_thread: set[object]
    fixed_dimensions: dict[Sym, int]  # for each buffer in registers
    teams: dict[object, tuple[Team, ...]]  # for each barrier that names its threads


def prove_kernel(context: Context, grid: tuple[For, ...], body: Block, machine: Machine) -> Plan:
    """`context` stands before the `blocks` loops in `grid`, and `body` is within them all."""
    require_only_thread_loops(body, machine)
    require_replaced_barriers(body)
    for loop in grid:
        require_race_free(context, loop)
        context = context.inside(loop)
    layout = Layout(context, body, machine)
    trace = Trace(context, body, layout)
    while exchanged := _exchanged_buffers(trace):
        body = _moved_to_shared(body, exchanged, machine)
        trace = Trace(context, body, layout)
    require_placed_allocations(trace)
    for call, site in trace.collectives:
        require_one_warp(trace, call, site)
    barriers = [Barrier.of(trace, call, site) for call, site in trace.barriers]
    for barrier in barriers:
        barrier.require_reached_by_all()
    teams = {b.stmt.tag: b.teams or () for b in barriers if scope_of(b.stmt) == "team"}
    require_few_teams(barriers, teams, machine)
    private = [name for name in trace.allocations if trace.is_private(name)]
    for name in private:
        require_private(trace, name)
    require_ordered(trace, barriers)
    fixed = {name: fixed_dimensions(trace, name) for name in private}
    return Plan(body, layout, trace.run_by_first_thread, fixed, teams)


def _exchanged_buffers(trace: Trace) -> set[Sym]:
    """The block's buffers, left in the default memory, through which its threads pass values."""
    return {
        name
        for name, (alloc, site) in trace.allocations.items()
        if alloc.mem is DRAM and not site.trips and find_foreign_read(trace, name)
    }


def _moved_to_shared(body: Block, names: set[Sym], machine: Machine) -> Block:
    def moved(s: Stmt) -> Stmt:
        if isinstance(s, Alloc) and s.name in names:
            return replace(s, mem=machine.shared_memory)
        return s

    return map_stmts(body, moved)


def require_replaced_barriers(body: Block) -> None:
    """Otherwise the proof would call the barrier missing."""
    for s in walk_stmts(body):
        if isinstance(s, Noop) and is_required(s):
            raise SchedcTypeError(
                "a required no-op has not been replaced",
                at=s,
                hint="`replace` it by a barrier, such as `platform.barrier`",
            )


def require_only_thread_loops(body: Block, machine: Machine) -> None:
    """And that each callee is the work of one thread, since the proof does not look into it."""
    for s in walk_stmts(body):
        if isinstance(s, For) and s.mode not in (LoopMode.SEQ, LoopMode.THREAD):
            raise SchedcTypeError(
                f"a `{s.mode.value}` loop cannot stand within a kernel",
                at=s,
                hint="a kernel is up to three `blocks` loops, each the only statement of the last; "
                "within it, loops are `threads` or `seq`",
            )
        callees = reachable_procs([s.callee]) if isinstance(s, Call) and not s.callee.instr else ()
        for inner in (i for p in callees if not p.instr for i in walk_stmts(p.body)):
            is_bound = isinstance(inner, For) and inner.mode is not LoopMode.SEQ
            is_shared = isinstance(inner, Alloc) and inner.mem.is_shared()
            is_shared |= isinstance(inner, Alloc) and issubclass(inner.mem, machine.shared_memory)
            if is_bound or is_shared or scope_of(inner):
                raise SchedcTypeError(
                    "a procedure called in a kernel must be the work of one thread",
                    culprits=[(s, ""), (inner, "is not")],
                    hint="inline the call",
                )


def require_placed_allocations(trace: Trace) -> None:
    machine, used = trace.layout.machine, 0
    for alloc, site in trace.allocations.values():
        if trace.is_private(alloc.name):
            if alloc.mem.is_shared():
                raise MemGenError(
                    f"all threads of all blocks would share `{alloc.name}`, in {alloc.mem.name()}",
                    at=alloc,
                    hint=f"use {machine.register_memory.name()} or {machine.shared_memory.name()}",
                )
            continue
        if site.trips:
            raise MemGenError(
                f"`{alloc.name}` is in {alloc.mem.name()}, of which a block has one copy, "
                "but it is declared within a `threads` loop",
                at=alloc,
                hint="expand_dim it by that loop's variable, and lift_alloc it out",
            )
        size = alloc.type.bits // 8
        for extent in alloc.shape:
            size *= site.context.constant(extent) or 1  # the memory refuses other extents
        used += size + -size % alloc.mem.alignment()
        if used > machine.shared_bytes:
            raise MemGenError(
                f"with `{alloc.name}` a block needs {used:,} bytes of {alloc.mem.name()}, "
                f"and it has {machine.shared_bytes:,}",
                at=alloc,
                hint="use smaller tiles, or reuse_buffer",
            )


def require_one_warp(trace: Trace, call: Call, site: Site) -> None:
    """A group's threads all take one path, so if it is a warp then no lane is missing."""
    warp = trace.layout.machine.warp
    if scope_of(call) != "warp":
        raise SchedcTypeError(
            f'`{call.callee.name}` is more than a barrier, so its scope can only be "warp"', at=call
        )
    if site.group.number != warp or not site.context.proves(equal(site.group.first % warp, 0)):
        raise SchedcTypeError(
            f"`{call.callee.name}` must be run by exactly one warp of {warp} threads, "
            f"but could not be shown to be: the code round it is run by {site.group.number}",
            at=call,
            hint=f"put it directly in a `threads` loop whose trips each need {warp} threads",
        )


def require_few_teams(
    barriers: list[Barrier], teams: dict[object, tuple[Team, ...]], machine: Machine
) -> None:
    seen: set[Team] = set()
    for barrier in barriers:
        seen.update(teams.get(barrier.stmt.tag, ()))
        if len(seen) > machine.max_teams:
            raise SchedcTypeError(
                f"a block can have barriers for only {machine.max_teams} sets of threads",
                at=barrier.stmt,
                hint="use the barrier for the whole block, or for a warp",
            )
