"""From a kernel's proved body to the statements that each of its threads runs."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.analysis.threads.barriers import Team
from schedc.analysis.threads.layout import is_collective
from schedc.analysis.threads.proof import Plan
from schedc.backend.expressions import start_of
from schedc.ir import build
from schedc.ir.memory import ARRAY_ALIGNMENT, DRAM, defining_class, fixed_declaration
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import (
    Alloc,
    Call,
    Expr,
    For,
    If,
    Interval,
    Read,
    Stmt,
    Stride,
    Window,
    WindowStmt,
)
from schedc.ir.traverse import (
    Block,
    blocks,
    map_operands,
    map_stmts,
    operands,
    walk_exprs,
    walk_stmts,
    with_block,
)


class LOCAL(DRAM):
    """What `DRAM` is within a kernel, where there is no heap."""

    @classmethod
    def name(cls) -> str:
        return "a thread's own memory"

    @classmethod
    def alignment(cls) -> int:
        return ARRAY_ALIGNMENT

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        return fixed_declaration(cls, new_name, prim_type, shape)

    @classmethod
    def free(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        return ""


def is_plain(s: Alloc) -> bool:
    return defining_class(s.mem, "alloc") is DRAM


def without_heap(body: Block) -> Block:
    return map_stmts(
        body, lambda s: replace(s, mem=LOCAL) if isinstance(s, Alloc) and is_plain(s) else s
    )


def lower(context: Context, plan: Plan, thread: Sym) -> Block:
    whole_block = _Group(build.as_expr(thread), plan.layout.size)
    body = _Lowering(plan, thread).block(context, plan.body, whole_block)
    return without_heap(_without_fixed_dimensions(body, plan.fixed_dimensions))


class _Group(NamedTuple):
    place: Expr  # the thread's number within it
    size: int


class _Lowering:
    def __init__(self, plan: Plan, thread: Sym) -> None:
        self.plan, self.thread = plan, thread
        self.teams = list(dict.fromkeys(team for teams in plan.teams.values() for team in teams))

    def block(self, context: Context, block: Block, group: _Group) -> Block:
        lowered: list[Stmt] = []
        for s in block:
            lowered += self.stmt(context, s, group)
            context = context.after(s)
        return tuple(lowered)

    def stmt(self, context: Context, s: Stmt, group: _Group) -> list[Stmt]:
        if isinstance(s, For) and s.mode is LoopMode.THREAD:
            return [self.own_trip(context, s, group)]
        if isinstance(s, Call) and is_collective(s):
            return [replace(s, args=tuple([_own_element(context, a, group.place) for a in s.args]))]
        if isinstance(s, Call) and s.tag in self.plan.teams:
            return [self.team_barrier(s, team) for team in self.plan.teams[s.tag]]
        if s.tag in self.plan.run_by_first_thread:
            return [If(build.op("==", group.place, 0), (s,), ())]
        for field, block in blocks(s):
            s = with_block(s, field, self.block(context.inside(s, field), block, group))
        return [s]

    def own_trip(self, context: Context, loop: For, group: _Group) -> Stmt:
        trips, width = self.plan.layout.partings[loop.name]
        place = build.mod(group.place, width) if width < group.size else group.place
        body = self.block(context.inside(loop), loop.body, _Group(place, width))
        is_constant = context.constant(build.sub(loop.hi, loop.lo)) == trips
        if not (is_constant and trips * width == group.size):
            body = (If(build.op("<", loop.name, loop.hi), body, ()),)
        own = build.add(loop.lo, build.div(group.place, width))
        return replace(loop, lo=own, hi=build.add(own, 1), body=body)

    def team_barrier(self, call: Call, team: Team) -> Stmt:
        """Its template is told a number, from 1, that no other team has, and the team's size."""
        info = call.callee.instr
        assert info is not None
        values = {"ID": self.teams.index(team) + 1, "SIZE": sum(map(len, team))}
        template = re.sub(r"SCHEDC_TEAM_(ID|SIZE)", lambda m: str(values[m[1]]), info.template)
        callee = replace(call.callee, instr=replace(info, template=template))
        runs = [
            build.op(
                "and", build.op("<=", r.start, self.thread), build.op("<", self.thread, r.stop)
            )
            for r in team
        ]
        is_member = reduce(lambda a, b: build.op("or", a, b), runs)
        return If(is_member, (replace(call, callee=callee),), ())


def _own_element(context: Context, arg: Expr, lane: Expr) -> Expr:
    if not isinstance(arg, Read | Window) or arg.type.is_control or not context.view(arg).shape:
        return arg
    idx = [build.add(start_of(i), lane) if isinstance(i, Interval) else i for i in arg.idx]
    return Read(arg.name, tuple(idx) or (lane,), arg.type, span=arg.span)


def _without_fixed_dimensions(body: Block, fixed: dict[Sym, int]) -> Block:
    """Leaving out leading dimensions changes no other's stride, but may change alignment."""
    spare = dict(fixed)
    for e in walk_exprs(body):
        if isinstance(e, Stride) and e.name in spare:
            spare[e.name] = 0
        elif isinstance(e, Read | Window) and e.name in spare:
            slices = [dim for dim, index in enumerate(e.idx) if isinstance(index, Interval)]
            spare[e.name] = min(spare[e.name], len(e.idx), *slices)
    stmts = list(walk_stmts(body))
    handed_on = (s for s in stmts if isinstance(s, Call | WindowStmt) and not is_collective(s))
    passed = {e.name for s in handed_on for e in operands(s) if isinstance(e, Read | Window)}
    for s in stmts:
        if isinstance(s, Alloc) and s.name in passed and s.mem.alignment() > 1:
            spare[s.name] = 0

    def shortened(e: Expr) -> Expr:
        if isinstance(e, Read | Window) and spare.get(e.name):
            return replace(e, idx=e.idx[spare[e.name] :])
        return e

    def rewritten(s: Stmt) -> Stmt:
        if isinstance(s, Alloc):
            return replace(s, shape=s.shape[spare.get(s.name, 0) :])
        return map_operands(s, shortened)

    return map_stmts(body, rewritten)
