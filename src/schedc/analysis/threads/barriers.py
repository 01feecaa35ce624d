"""Which threads a barrier joins, that they all come to it, and what it then keeps in order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, product

from schedc.analysis.effects import Access, Kind
from schedc.analysis.instances import Instance
from schedc.analysis.threads.layout import scope_of
from schedc.analysis.threads.trace import THREAD, Site, Trace
from schedc.arith.terms import (
    Affine,
    Formula,
    all_of,
    any_of,
    equal,
    implies,
    substitute_formula,
    substitute_term,
    within,
)
from schedc.errors import SchedcTypeError
from schedc.ir.hints import is_required
from schedc.ir.node import Sym
from schedc.ir.nodes import Call, Stmt
from schedc.ir.scalars import Scalar

Team = tuple[range, ...]
"""Threads that wait for one another, as runs of adjacent ones."""


@dataclass(frozen=True)
class Barrier:
    """`teams` is None where each warp is a team. A thread in no team walks past."""

    trace: Trace
    site: Site
    stmt: Stmt
    teams: tuple[Team, ...] | None

    @staticmethod
    def of(trace: Trace, call: Call, site: Site) -> Barrier:
        require_required(call)
        if scope_of(call) == "block":
            return Barrier.for_block(trace, site, call)
        is_warp = scope_of(call) == "warp"
        return Barrier(trace, site, call, None if is_warp else _named_teams(trace, call, site))

    @staticmethod
    def for_block(trace: Trace, site: Site, stmt: Stmt) -> Barrier:
        return Barrier(trace, site, stmt, ((range(trace.layout.size),),))

    def joins(self, a: Affine, b: Affine) -> Formula:
        if self.teams is None:
            warp, size = self.trace.layout.machine.warp, self.trace.layout.size
            return all_of([equal(a // warp, b // warp), within(0, b, size)])
        return any_of([all_of([_is_in(team, a), _is_in(team, b)]) for team in self.teams])

    def is_reached_by_all(self) -> bool:
        return self.trace.context.proves(self._attendance(Affine.of(Sym("other"))))

    def require_reached_by_all(self) -> None:
        if self.is_reached_by_all():
            return
        other = Affine.of(Sym("other"))
        absent = implies(self._attendance(other), False)
        found = self.trace.context.facts.example(absent, [Affine.of(THREAD), other])
        raise SchedcTypeError(
            "could not prove that every thread that must reach this barrier does"
            + (
                f": thread {found[0]} may wait here for thread {found[1]} for ever" if found else ""
            ),
            at=self.stmt,
            hint="move it out of the `if` or the loop in which threads part ways, "
            "or use a barrier for fewer threads",
        )

    def _attendance(self, other: Affine) -> Formula:
        reaches = self.trace.reaches(self.site)
        waits = all_of([reaches, self.joins(Affine.of(THREAD), other)])
        return implies(waits, substitute_formula(reaches, {THREAD: other}))

    def orders(self, first: Instance, second: Instance) -> Formula:
        """A condition under which both threads meet here after `first`, and before `second`."""
        reaches = self.trace.reaches(self.site)
        here = Access(Kind.READ, THREAD, (), (), (reaches,), self.site.time, (), self.stmt)
        first, second = self._in_thread_order(first), self._in_thread_order(second)
        meetings = [self._in_thread_order(Instance(here, t)) for t in self._trips(first, second)]
        between = [all_of([first.before(m), m.before(second), m.happens]) for m in meetings]
        return all_of([any_of(between), self.joins(first[THREAD], second[THREAD])])

    def _in_thread_order(self, instance: Instance) -> Instance:
        """A thread runs one trip of each `threads` loop, so those play no part in its order."""
        bound = self.trace.layout.partings
        time = tuple([step for step in instance.access.time if step not in bound])
        return Instance(replace(instance.access, time=time), instance.trip)

    def _trips(self, first: Instance, second: Instance) -> Iterator[dict[Sym, Affine]]:
        """Trips of the sequential loops round the barrier to try. Any guess is sound.

        The outer loops are on the trip of one access, the last of them perhaps one trip toward the
        other access. The rest are on their first or last trip.
        """
        loops = [loop for loop in self.trace.loops(self.site) if loop[0] not in self.site.trips]
        guesses: dict[tuple[Affine, ...], dict[Sym, Affine]] = {}
        sources = (first, 0), (first, 1), (second, 0), (second, -1)
        for (source, step), end in product(sources, (False, True)):
            for depth in range(sum(loop.variable in source.trip for loop in loops) + 1):
                trip = {THREAD: first[THREAD]}
                for level, (variable, lo, hi) in enumerate(loops):
                    edge = substitute_term(self.site.by_thread(hi - 1 if end else lo), trip)
                    shared = source[variable] + step * (level == depth - 1)
                    trip[variable] = shared if level < depth else edge
                guesses[tuple(trip.values())] = trip
        return iter(guesses.values())


def require_required(call: Call) -> None:
    """The back end may leave a mere hint out."""
    if not is_required(call):
        raise SchedcTypeError(
            f"`{call.callee.name}` is a barrier, so it must be a required no-op",
            at=call,
            hint="give it the body `noop(required=True)`",
        )


def _is_in(team: Team, thread: Affine) -> Formula:
    return any_of([within(run.start, thread, run.stop) for run in team])


def _named_teams(trace: Trace, call: Call, site: Site) -> tuple[Team, ...]:
    """The teams of a barrier whose operands are a predicate, or the two ends of a range."""
    kinds = [param.type for param in call.callee.params]
    reaches = trace.reaches(site)
    arriving = [k for k in range(trace.layout.size) if _for_thread(reaches, k) is not False]
    operands = [site.by_thread(site.context.term(a)) for a in call.args if a.type.is_control]
    seen = {k: [_value_for_thread(call, term, k) for term in operands] for k in arriving}
    if kinds == [Scalar.BOOL]:
        members = [k for k in arriving if seen[k][0] > 0]
        runs = [
            [k for _, k in run] for _, run in groupby(enumerate(members), lambda p: p[1] - p[0])
        ]
        teams = [tuple([range(run[0], run[-1] + 1) for run in runs])] if members else []
    elif len(kinds) == 2 and all(kind.is_index for kind in kinds):
        ranges = dict.fromkeys(range(*seen[k]) for k in arriving if k in range(*seen[k]))
        require_agreed(call, seen, list(ranges))
        teams = [(run,) for run in ranges]
    else:
        raise SchedcTypeError(
            f'`{call.callee.name}` has scope "team", so it must take one bool or two indices',
            at=call,
        )
    for team in teams:
        require_whole_warps(trace, call, team)
    return tuple(teams)


def _for_thread(formula: Formula, thread: int) -> Formula:
    return substitute_formula(formula, {THREAD: Affine.of(thread)})


def _value_for_thread(call: Call, term: Affine, thread: int) -> int:
    value = substitute_term(term, {THREAD: Affine.of(thread)}).value
    if value is None:
        raise SchedcTypeError(
            "the threads of this barrier are not known when the kernel is compiled",
            at=call,
            hint="its operands may use only numbers and the variables of `threads` loops",
        )
    return value


def require_agreed(call: Call, seen: dict[int, list[int]], ranges: list[range]) -> None:
    for run in ranges:
        for thread in run:
            if thread in seen and range(*seen[thread]) != run:
                raise SchedcTypeError(
                    f"some threads wait here for threads {run.start} to {run.stop - 1}, "
                    f"but thread {thread} names another range",
                    at=call,
                    hint="all the threads of a range must name that same range",
                )


def require_whole_warps(trace: Trace, call: Call, team: Team) -> None:
    warp, size = trace.layout.machine.warp, trace.layout.size
    for run in team:
        if run.start % warp or run.stop % warp or run.start < 0 or run.stop > size:
            raise SchedcTypeError(
                f"this barrier is for threads {run.start} to {run.stop - 1}, which are not whole "
                f"warps of {warp} within the block's {size} threads",
                at=call,
                hint="round the range to whole warps; within one warp, use the warp barrier",
            )
