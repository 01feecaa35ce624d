"""What the threads of one block do: each access with the threads that make it, and each barrier.

All the threads of a group follow its loops and branches, and each keeps its own registers up to
date. A statement that writes any other memory is run by the group's first thread alone.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from schedc.analysis.context import Context, Loop
from schedc.analysis.effects import Access, Effects, Kind
from schedc.analysis.threads.layout import Layout, is_collective, scope_of
from schedc.arith.terms import (
    ZERO,
    Affine,
    Formula,
    all_of,
    equal,
    negate,
    substitute_formula,
    substitute_term,
    within,
)
from schedc.errors import SchedcTypeError
from schedc.ir import build
from schedc.ir.hints import is_noop
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import Alloc, Call, For, If, Stmt
from schedc.ir.traverse import Block

THREAD = Sym("thread")
"""A thread's number in its block. Each access has it as one more loop variable."""

_EVERY_THREAD = build.loop(THREAD, 0, 0, ())  # makes a counterexample show the thread


class Threads(NamedTuple):
    first: Affine
    number: int

    def include(self, thread: Affine) -> Formula:
        return within(self.first, thread, self.first + self.number)


@dataclass(frozen=True, slots=True)
class Site:
    """A statement or a gap in the kernel. In `time`, statements are odd and gaps are even."""

    context: Context
    time: tuple[int | Sym, ...]
    stmts: tuple[Stmt, ...]  # the loops and ifs round it
    group: Threads
    place_in_group: Affine  # as a function of `THREAD`
    trips: Mapping[Sym, Affine]  # likewise, the variable of each `threads` loop round it

    def by_thread(self, term: Affine) -> Affine:
        return substitute_term(term, self.trips)

    def moved(self, *steps: int | Sym) -> Site:
        return replace(self, time=(*self.time, *steps))


class Touch(NamedTuple):
    access: Access
    site: Site
    makers: Threads  # those that make it on one trip of its loops


class Gap(NamedTuple):
    site: Site
    side: str
    anchor: Stmt


class Trace:
    def __init__(self, context: Context, body: Block, layout: Layout) -> None:
        self.context, self.layout = context, layout
        self.touches: dict[Sym, list[Touch]] = {}
        self.allocations: dict[Sym, tuple[Alloc, Site]] = {}
        self.barriers: list[tuple[Call, Site]] = []
        self.collectives: list[tuple[Call, Site]] = []
        self.gaps: list[Gap] = []
        self.run_by_first_thread: set[object] = set()  # the statements' tags
        self._walk(Site(context, (), (), Threads(ZERO, layout.size), Affine.of(THREAD), {}), body)

    def is_private(self, name: Sym) -> bool:
        """Whether each thread has a copy of its own."""
        shared = self.layout.machine.shared_memory
        return name in self.allocations and not issubclass(self.allocations[name][0].mem, shared)

    def loops(self, site: Site) -> tuple[Loop, ...]:
        """Those round the site, within the kernel."""
        return site.context.loops[len(self.context.loops) :]

    def guard(self, site: Site) -> tuple[Formula, ...]:
        return site.context.facts.formulas[len(self.context.facts.formulas) :]

    def reaches(self, site: Site) -> Formula:
        """That `THREAD` comes here, on the present trip of each sequential loop."""
        guard = substitute_formula(all_of(self.guard(site)), site.trips)
        return all_of([within(0, THREAD, self.layout.size), guard])

    def _walk(self, site: Site, block: Block) -> None:
        for position, s in enumerate(block):
            self.gaps.append(Gap(site.moved(2 * position), "before", s))
            self._statement(site.moved(2 * position + 1), s)
            site = replace(site, context=site.context.after(s))
        if block:
            self.gaps.append(Gap(site.moved(2 * len(block)), "after", block[-1]))

    def _statement(self, site: Site, s: Stmt) -> None:
        context, inside = site.context, replace(site, stmts=(*site.stmts, s))
        match s:
            case For():
                inside = replace(inside.moved(s.name), context=context.inside(s))
                self._walk(self._parted(inside) if s.mode is LoopMode.THREAD else inside, s.body)
            case If():
                for access in Effects.of_expr(context, s.cond):
                    self._record(site.moved(0), s, access, site.group)
                test = context.formula(s.cond)  # one unknown for both branches, if on data
                self._walk(replace(inside.moved(1), context=context.assuming(test)), s.body)
                self._walk(
                    replace(inside.moved(2), context=context.assuming(negate(test))), s.orelse
                )
            case Alloc():
                self.allocations[s.name] = s, site
            case Call() if is_collective(s):
                self._collective(site, s)
            case Call() if scope_of(s):
                self.barriers.append((s, site))
            case _ if not is_noop(s):
                effects, makers = Effects.of(context, [s]), site.group
                written = [a.location for a in effects.writes() if isinstance(a.location, Sym)]
                if makers.number > 1 and not all(map(self.is_private, written)):
                    makers = Threads(makers.first, 1)
                    self.run_by_first_thread.add(s.tag)
                for access in effects:
                    self._record(site, s, access, makers)

    def _parted(self, site: Site) -> Site:
        """Within a `threads` loop, given the site with the group still whole."""
        variable, lo, _ = site.context.loops[-1]
        width = self.layout.partings[variable].width
        return replace(
            site,
            group=Threads(site.group.first + (Affine.of(variable) - lo) * width, width),
            place_in_group=site.place_in_group % width,
            trips={**site.trips, variable: site.by_thread(lo) + site.place_in_group // width},
        )

    def _collective(self, site: Site, call: Call) -> None:
        """Each lane hands over its own element of each window, and its own copy of each scalar."""
        self.collectives.append((call, site))
        inner, lane = site.context.callee(call), Affine.of(THREAD) - site.group.first
        for name, effects in Effects.through_arguments(site.context, call).items():
            view = inner.buffer(name)
            self._require_one_element_a_lane(site, call, name)
            cell = view.locate((lane,) * len(view.shape))[1]
            makers = Threads(Affine.of(THREAD), 1) if view.shape else site.group
            uses = (Kind.READ, effects.reads()), (Kind.WRITE, effects.writes())
            for step, (kind, found) in enumerate(uses):
                if found:
                    in_group = (site.group.include(Affine.of(THREAD)),)
                    access = Access(kind, view.root, cell, (), in_group, (step,), (), call)
                    self._record(site, call, access, makers)

    def _require_one_element_a_lane(self, site: Site, call: Call, name: Sym) -> None:
        view, warp = site.context.callee(call).buffer(name), self.layout.machine.warp
        fits = len(view.shape) <= 1 and all(site.context.proves(equal(n, warp)) for n in view.shape)
        if not (fits and self.is_private(view.root)):
            raise SchedcTypeError(
                f"`{call.callee.name}` is run by a warp, so `{view.root}` must be in registers, "
                f"and be passed as a scalar or as a window of {warp} elements",
                at=call,
                hint="use stage_mem, and this platform's own instruction",
            )

    def _record(self, site: Site, s: Stmt, access: Access, makers: Threads) -> None:
        if access.kind is Kind.LAYOUT or not isinstance(access.location, Sym):
            return
        placed = replace(
            access,
            loops=(Loop(THREAD, ZERO, ZERO), *self.loops(site), *access.loops),
            guard=(makers.include(Affine.of(THREAD)), *self.guard(site), *access.guard),
            time=(*site.time, *access.time),
            stmts=(_EVERY_THREAD, *site.stmts, s),
        )
        self.touches.setdefault(access.location, []).append(Touch(placed, site, makers))
