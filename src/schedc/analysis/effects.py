"""The effect engine: every read and write, resolved to its root buffer through windows and calls.

No-ops are skipped here, and nowhere else need they be. Buffers that the statements declare for
themselves are left out, since no other code, and no other trip of a loop, can see them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from schedc.analysis.context import Context, Loop
from schedc.analysis.usage import computes_indices, is_computed_index, written_buffers
from schedc.analysis.views import Cell, View
from schedc.arith.terms import ZERO, Affine, Formula, negate, within
from schedc.ir.config import ConfigField
from schedc.ir.expansion import expansion
from schedc.ir.hints import is_noop
from schedc.ir.limits import require_expanded_count
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Call,
    Const,
    Expr,
    For,
    If,
    Param,
    Proc,
    Read,
    ReadConfig,
    Reduce,
    Stmt,
    Stride,
    Var,
    Window,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.paths import Region, stmts_in
from schedc.ir.reductions import Combiner, Reduction, as_reduction, is_element
from schedc.ir.traverse import operands, parts_of, walk_expr

__all__ = ["Access", "Effects", "Kind", "Location", "written_buffers"]

Location = Sym | ConfigField
"""A root buffer or a config field."""

Time = tuple[int | Sym, ...]
"""Positions and loop variables, outermost first. Accesses happen in the order of their times."""


class Kind(Enum):
    READ = "reads"
    WRITE = "writes"
    SUM = "adds to"
    LAYOUT = "reads the stride of"  # touches no element, but sees how the buffer is laid out

    def __init__(self, verb: str) -> None:
        self.reads = self.name not in ("WRITE", "LAYOUT")
        self.writes = self.name not in ("READ", "LAYOUT")

    __hash__ = object.__hash__  # Enum's own is written in Python


@dataclass(eq=False, repr=False)
class Access:
    """One access in the code. It happens once for each value of its loops that meets its guard."""

    kind: Kind
    location: Location
    cell: Cell  # in the root's coordinates
    loops: tuple[Loop, ...]  # only those inside the statements analysed
    guard: tuple[Formula, ...]  # their ranges, and the conditions of the `if`s among them
    time: Time
    stmts: tuple[Stmt, ...]  # from the outermost statement analysed, in to its own or its call
    node: Expr | Stmt | Param  # what to underline: within a callee, that is the call
    view: View | None = None  # what it went through to reach the root
    view_cell: Cell = ()
    stride: Affine = ZERO  # what a `LAYOUT` access sees
    reduction: Reduction | None = None  # set where a reduction reads or writes its own target

    @property
    def combiner(self) -> Combiner | None:
        return self.reduction.combiner if self.reduction else None

    @property
    def is_per_thread(self) -> bool:
        return not isinstance(self.location, Sym) and self.location[0].is_per_thread

    @property
    def name(self) -> str:
        if isinstance(self.location, Sym):
            return self.location.text
        return f"{self.location[0].name()}.{self.location[1]}"


class Effects:
    """Accesses in the order of the source, with the context just before the first."""

    def __init__(self, context: Context, accesses: Sequence[Access]) -> None:
        self.context = context
        self.accesses = accesses

    @staticmethod
    def of(context: Context, stmts: Iterable[Stmt]) -> Effects:
        collector = _Collector(context)
        collector.block(context, stmts, (), ())
        return Effects(context, collector.accesses)

    @staticmethod
    def at(proc: Proc, region: Region) -> Effects:
        return Effects.of(Context.at(proc, region.start), stmts_in(proc, region))

    @staticmethod
    def of_locals(proc: Proc) -> Effects:
        """The accesses to the buffers that the procedure itself allocates, and no others."""
        context = Context.entry(proc)
        collector = _LocalsCollector(context)
        collector.private.update(param.name for param in proc.params)
        collector.block(context, proc.body, (), ())
        return Effects(context, [a for a in collector.accesses if isinstance(a.location, Sym)])

    @staticmethod
    def of_expr(context: Context, e: Expr) -> Effects:
        """What evaluating the expression reads."""
        collector = _Collector(context)
        collector.evaluate(context, e, (), ())
        return Effects(context, collector.accesses)

    @staticmethod
    def through_arguments(context: Context, call: Call) -> dict[Sym, Effects]:
        """What a callee does through each of its buffer parameters."""
        inner = context.callee(call)
        collector = _Collector(context)
        collector.start_call(call)
        collector.block(inner, call.callee.body, (), (call,))
        buffers = [param.name for param in call.callee.params if param.type.is_data]
        groups: dict[View, list[Access]] = {inner.buffer(name): [] for name in buffers}
        for access in collector.accesses:
            view = access.view
            while view is not None and view not in groups:
                view = view.base
            if view is not None:
                groups[view].append(access)
        return {name: Effects(context, groups[inner.buffer(name)]) for name in buffers}

    def __iter__(self) -> Iterator[Access]:
        return iter(self.accesses)

    def __len__(self) -> int:
        return len(self.accesses)

    def where(self, keep: Callable[[Access], bool]) -> Effects:
        return Effects(self.context, [a for a in self.accesses if keep(a)])

    def on(self, location: Location) -> Effects:
        return self.where(lambda a: a.location == location)

    def through(self, view: View) -> Effects:
        """The accesses made through this very view, or through windows of it."""
        return self.where(lambda a: a.view is not None and a.view.derives_from(view))

    def under(self, stmts: Iterable[Stmt]) -> Effects:
        """The accesses made by, or anywhere within, these very statements."""
        chosen = set(stmts)
        return self.where(lambda a: not chosen.isdisjoint(a.stmts))

    def outside(self, stmts: Iterable[Stmt]) -> Effects:
        chosen = set(stmts)
        return self.where(lambda a: chosen.isdisjoint(a.stmts))

    def in_expr(self, e: Expr) -> Effects:
        """The reads made in evaluating this very expression."""
        parts = {id(part) for part in walk_expr(e)}
        return self.where(lambda a: id(a.node) in parts)

    def reads(self) -> Effects:
        """Reads and reductions."""
        return self.where(lambda a: a.kind.reads)

    def writes(self) -> Effects:
        """Writes and reductions."""
        return self.where(lambda a: a.kind.writes)

    def by_location(self) -> dict[Location, list[Access]]:
        groups: dict[Location, list[Access]] = {}
        for access in self.accesses:
            groups.setdefault(access.location, []).append(access)
        return groups

    def then_read(self, what: View | ConfigField, node: Expr | Stmt | Param) -> Effects:
        """These accesses, then a read of a whole view or field: what later code would see."""
        time = (
            max([a.time[0] for a in self.accesses[-1:] if isinstance(a.time[0], int)] or [0]) + 1,
        )
        if isinstance(what, View):
            loops = tuple(Loop(Sym(""), ZERO, extent) for extent in what.shape)
            root, cell = what.locate(tuple(Affine.of(loop.variable) for loop in loops))
            guard = tuple(within(lo, variable, hi) for variable, lo, hi in loops)
            read = Access(
                Kind.READ, root.root, cell, loops, (*guard, root.holds(cell)), time, (), node
            )
        else:
            read = Access(Kind.READ, what, (), (), (), time, (), node)
        return Effects(self.context, [*self.accesses, read])


class _Collector:
    def __init__(self, start: Context) -> None:
        self.accesses: list[Access] = []
        self.outer_loops, self.outer_facts = len(start.loops), len(start.facts.formulas)
        self.private: set[Sym] = set()
        self.call: Call | None = None  # the outermost call now being walked
        self.reducing: tuple[Read, Reduction] | None = None  # whose right side is being walked
        self.expanded = 0  # statements, in the calls entered so far

    def block(
        self, context: Context, block: Iterable[Stmt], time: Time, stmts: tuple[Stmt, ...]
    ) -> None:
        for position, s in enumerate(block):
            if not is_noop(s):
                self.stmt(context, s, (*time, position), stmts if self.call else (*stmts, s))
                context = context.after(s)

    def stmt(self, context: Context, s: Stmt, time: Time, stmts: tuple[Stmt, ...]) -> None:
        first, then = (*time, 0), (*time, 1)
        match s:
            case Assign() | Reduce():
                self.write(context, s, time, stmts)
            case WriteConfig():
                self.evaluate(context, s.rhs, first, stmts)
                self.record(context, Kind.WRITE, (s.config, s.field), (), then, stmts, s)
            case If():
                self.evaluate(context, s.cond, first, stmts)
                condition = context.formula(s.cond)  # one unknown for both branches, if on data
                self.block(context.assuming(condition), s.body, then, stmts)
                if s.orelse:
                    self.block(context.assuming(negate(condition)), s.orelse, (*time, 2), stmts)
            case For():
                self.evaluate(context, s.lo, first, stmts)
                self.evaluate(context, s.hi, first, stmts)
                inner = context.inside(s)
                self.block(inner, s.body, (*then, inner.loops[-1].variable), stmts)
            case Alloc() | WindowStmt():
                self.private.add(s.name)
                for e in operands(s):
                    self.evaluate(context, e, first, stmts)
            case Call():
                self.enter(context, s, time, stmts)

    def write(
        self, context: Context, s: Assign | Reduce, time: Time, stmts: tuple[Stmt, ...]
    ) -> None:
        reduction = as_reduction(s)
        if type(s) is Assign and reduction:
            self.reducing = s.target, reduction
        for e in (*s.target.idx, s.rhs):
            self.evaluate(context, e, (*time, 0), stmts)
        self.reducing = None
        kind = Kind.SUM if type(s) is Reduce else Kind.WRITE
        self.element(context, kind, s.target, (*time, 1), stmts, reduction)

    def enter(self, context: Context, s: Call, time: Time, stmts: tuple[Stmt, ...]) -> None:
        inner = context.callee(s)
        for param, arg in zip(s.callee.params, s.args):
            by_reference = param.type.is_data and isinstance(arg, Read | Window)
            for e in operands(arg) if by_reference else (arg,):
                self.evaluate(context, e, (*time, 0), stmts)
            if param.type.is_data and not by_reference:
                self.private.add(inner.root(param.name))
        outermost = self.call
        if outermost is None:
            self.start_call(s)
        # A callee relies on the config fields in its signature, even if its body never reads them.
        for e in (*s.callee.asserts, *(e for param in s.callee.params for e in param.shape)):
            for part in walk_expr(e):
                if isinstance(part, ReadConfig):
                    self.evaluate(inner, part, (*time, 0), stmts)
        self.block(inner, s.callee.body, (*time, 1), stmts)
        self.call = outermost

    def start_call(self, outermost: Call) -> None:
        self.call = outermost
        self.expanded += expansion(outermost.callee).statements
        require_expanded_count(self.expanded, outermost)

    def evaluate(self, context: Context, e: Expr, time: Time, stmts: tuple[Stmt, ...]) -> None:
        for inner, child in context.operands(e):
            if type(child) is not Var and type(child) is not Const:
                self.evaluate(inner, child, time, stmts)
        if type(e) is Read:
            target, reduction = self.reducing or (e, None)
            own = reduction if reduction and is_element(e, target) else None
            self.element(context, Kind.READ, e, time, stmts, own)
        elif type(e) is ReadConfig:
            self.record(context, Kind.READ, (e.config, e.field), (), time, stmts, e)
        elif type(e) is Stride:
            access = self.record(context, Kind.LAYOUT, context.root(e.name), (), time, stmts, e)
            access.stride = context.term(e)

    def element(
        self,
        context: Context,
        kind: Kind,
        e: Read,
        time: Time,
        stmts: tuple[Stmt, ...],
        reduction: Reduction | None,
    ) -> None:
        view = context.buffer(e.name)
        if view.root not in self.private:
            view_cell = context.cell(e.idx)
            if computes_indices(context.proc) and any(map(is_computed_index, parts_of(e.idx))):
                # Whatever the index may be, it is proved to be in bounds.
                context = context.assuming(view.holds(view_cell))
            access = self.record(
                context, kind, view.root, view.locate(view_cell)[1], time, stmts, e
            )
            access.view, access.view_cell, access.reduction = view, view_cell, reduction

    def record(
        self,
        context: Context,
        kind: Kind,
        location: Location,
        cell: Cell,
        time: Time,
        stmts: tuple[Stmt, ...],
        node: Expr | Stmt,
    ) -> Access:
        loops = context.loops[self.outer_loops :]
        guard = context.facts.formulas[self.outer_facts :]
        access = Access(kind, location, cell, loops, guard, time, stmts, self.call or node)
        if location not in self.private:
            self.accesses.append(access)
        return access


class _LocalsCollector(_Collector):
    def stmt(self, context: Context, s: Stmt, time: Time, stmts: tuple[Stmt, ...]) -> None:
        if type(s) is Call:
            buffers = [e.name for e in parts_of(s.args) if isinstance(e, Read | Window)]
            if self.private.issuperset(map(context.root, buffers)):
                return
        if type(s) is not Alloc or self.call:
            super().stmt(context, s, time, stmts)
