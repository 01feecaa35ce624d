"""Whether some plain write is sure to come before a read, and so hide an older value from it.

"Some write" would need a quantifier, so the trip on which it might happen is first guessed from
its indices; any guess is sound. Only if the guesses fail does the solver get the quantified
question. Accesses are filed by index and position, so that a long block is not searched once for
each of its reads.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import replace
from itertools import takewhile
from math import gcd

from schedc.analysis.context import Loop
from schedc.analysis.dependence import MAX_QUESTIONS, standardised
from schedc.analysis.effects import Access, Effects, Kind, Location
from schedc.analysis.instances import Hazard, Instance, same_cell
from schedc.arith.terms import (
    ZERO,
    Affine,
    Atom,
    Formula,
    all_of,
    conjuncts,
    for_all,
    mentions,
    negate,
    substitute_term,
)
from schedc.errors import LimitError
from schedc.ir.node import Sym

MAX_KILLERS = 512
MAX_GUESSES = 200_000
_FEW = 4  # of the nearest writes, which may hide all the rest
_TRIED_BY_BOUNDS = 16  # of the likeliest guesses, before the solver is asked about them all

_Numbers = tuple[int, ...]
_Form = frozenset[tuple[Atom | int, int]]
"""The variable part of an index. A loop's variable goes by its depth."""


class CellIndex:
    """Accesses, filed by the forms and the constants of their indices."""

    def __init__(self, accesses: Iterable[Access]) -> None:
        self._groups: dict[Location, dict[tuple[_Form, ...], list[Access]]] = {}
        self._files: dict[tuple[Access, _Numbers], dict[_Numbers, list[Access]]] = {}
        for access in accesses:
            groups = self._groups.setdefault(access.location, {})
            groups.setdefault(_forms(access), []).append(access)

    def near(self, access: Access, same_trip: int = 0) -> Iterator[list[Access]]:
        """Lists, each in source order, of all that pass the GCD test against the access.

        Only those within the same trip of its first `same_trip` loops are of interest.
        """
        varying = [loop.variable for loop in access.loops[same_trip:]]
        own = [(form, not mentions(i, varying)) for form, i in zip(_forms(access), access.cell)]
        for forms, group in self._groups.get(access.location, {}).items():
            # In each dimension, a divisor of all that the variable parts can differ by.
            steps = tuple(
                0 if is_fixed and a == b else gcd(*[factor for _, factor in a | b])
                for a, (b, is_fixed) in zip(forms, own)
            )
            if (file := self._files.get((group[0], steps))) is None:
                file = self._files[group[0], steps] = {}
                for member in group:
                    file.setdefault(_residues(member, steps), []).append(member)
            yield file.get(_residues(access, steps), [])


def _forms(access: Access) -> tuple[_Form, ...]:
    depths: dict[Atom, int] = {loop.variable: depth for depth, loop in enumerate(access.loops)}
    return tuple(
        frozenset([(depths.get(a, a), c) for a, c in i.terms.items()]) for i in access.cell
    )


def _residues(access: Access, steps: _Numbers) -> _Numbers:
    return tuple([i.constant % step if step else i.constant for i, step in zip(access.cell, steps)])


class Overwrites:
    """The plain writes among some effects, and what they hide from its reads."""

    def __init__(self, effects: Effects) -> None:
        self.context = effects.context
        self.positions = {access: position for position, access in enumerate(effects)}
        # For a read, the nearest write of the same indices that plainly always comes before it.
        self.covers: dict[Access, Access] = {}
        self._killers = CellIndex(a for a in effects if a.kind is Kind.WRITE)
        self._starts: dict[Sym, int] = {}  # the positions that each loop spans
        self._stops: dict[Sym, int] = {}
        self._hidden: dict[object, bool] = {}
        self._questions = self._guesses = 0
        latest: dict[object, Access] = {}
        for access, position in self.positions.items():
            write = latest.get((access.location, access.cell))
            if write and access.kind.reads and _encloses(write, access):
                self.covers[access] = write
            if access.kind is Kind.WRITE:
                latest[access.location, access.cell] = access
            for variable, _, _ in access.loops:
                self._starts.setdefault(variable, position)
                self._stops[variable] = position + 1

    def recent(self, writes: Sequence[Access], read: Access) -> Sequence[Access]:
        """Those of the writes, which are in source order, that may run before the read and not
        before its cover."""
        cover = self.covers.get(read)
        repeating = read.loops[len(cover.loops) :] if cover else read.loops
        start = self.positions[cover] if cover else 0
        stop = self._stops[repeating[0].variable] if repeating else self.positions[read]
        return writes[self._count_before(writes, start) : self._count_before(writes, stop)]

    def _count_before(self, accesses: Sequence[Access], position: int) -> int:
        return bisect_left(accesses, position, key=self.positions.__getitem__)

    def nearest(self, writes: Iterable[Access], sink: Instance) -> list[Access]:
        """The last few of many `recent` writes before the sink if they hide the rest, else all."""
        ordered = sorted(writes, key=self.positions.__getitem__)
        stop = self._count_before(ordered, self.positions[sink.access])
        start = max(stop - _FEW, 0)
        rest = ordered[:start] + ordered[stop:]
        return ordered[start:stop] if len(rest) > _FEW and self.hide_all(rest, sink) else ordered

    def hide_all(self, writes: Sequence[Access], sink: Instance) -> bool:
        """Whether the sink's element is plainly set again after any of these `recent` writes.

        That is one question, in place of one for each. Ask it of reads in source order.
        """
        here = self.positions[sink.access]
        last = max([p for p in map(self.positions.__getitem__, writes) if p < here], default=-1)
        loops = {loop.variable for write in writes for loop in write.loops}
        shared = tuple([v for v in sink.trip if v in loops])

        def is_later(killer: Instance) -> bool:
            return self._start(killer.access, len(shared)) > last

        def is_set_since(read: Instance) -> bool:
            return not self.unless_killed((read,), read, read.happens, is_later, shared)

        # The tiles of a kernel read one panel alike, so one answer may serve for all of them.
        loose = _loosened(sink.access, shared)
        if (key := (shared, last, loose.location, loose.cell, loose.guard)) not in self._hidden:
            self.positions[loose] = here
            self._hidden[key] = is_set_since(Instance(loose))
        return self._hidden[key] or is_set_since(sink)

    def since_cover(self, write: Access, sink: Instance) -> Instance:
        """A `recent` write on any trip but those that the sink's cover hides."""
        cover = self.covers.get(sink.access)
        same = {v: sink[v] for v, _, _ in cover.loops} if cover else {}
        return Instance(write, {**Instance(write).trip, **same})

    def may_follow(self, access: Access, other: Access) -> bool:
        """Whether their places in the source let the access run after the other."""
        return self.positions[access] >= self._start(other)

    def _start(self, access: Access, outer: int = 0) -> int:
        """Where the access begins to repeat, within one trip of its first `outer` loops."""
        inner = access.loops[outer:]
        return self._starts[inner[0].variable] if inner else self.positions[access]

    def unless_killed(
        self,
        instances: tuple[Instance, ...],
        sink: Instance,
        premise: Formula,
        counts: Callable[[Instance], Formula] = lambda killer: True,
        same_trip: Sequence[Sym] = (),
    ) -> Hazard | None:
        """The premise as a hazard, unless a write that `counts` always precedes the sink, within
        the sink's own trip of the loops in `same_trip`."""
        if premise is False:
            return None

        def kills(killer: Instance) -> Formula:
            if (same := same_cell(killer.cell, sink.cell)) is False:
                return False
            order = all_of([killer.before(sink), counts(killer)])
            return order is not False and all_of([order, same, killer.happens])

        def spared_on_every_trip(write: Access) -> Formula:
            free = {v: v.copy() for v, _, _ in write.loops if v not in pinned}
            trip = {v: Affine.of(copy) for v, copy in free.items()} | pinned
            return for_all(free.values(), negate(kills(Instance(write, trip))))

        pinned = {variable: sink[variable] for variable in same_trip}
        writes = self._likeliest_killers(sink.access, pinned.keys())
        known, spared = self.context.facts.assume(premise), list[Formula]()
        for write in writes:
            for trip in _guesses(write, sink, pinned):
                self._guesses += 1
                if (kill := kills(Instance(write, trip))) is False:
                    continue
                if len(spared) < _TRIED_BY_BOUNDS and all(
                    part in known.formulas or known.evidently(part) for part in conjuncts(kill)
                ):
                    return None
                spared.append(negate(kill))
        self._questions += 1
        if self._questions > MAX_QUESTIONS or self._guesses > MAX_GUESSES:
            raise LimitError(
                f"following the values in {sink.access.name} is past the solver's budget",
                hint="apply this rewrite before unrolling, or to a smaller piece of code",
            )
        formula = all_of([premise, *spared])
        if not self.context.facts.allows(formula):
            return None
        never = all_of(
            spared_on_every_trip(write) for write in writes if len(write.loops) > len(pinned)
        )
        if never is not True and not self.context.facts.allows(all_of([formula, never])):
            return None
        return Hazard(self.context, instances, formula, never)

    def _likeliest_killers(self, read: Access, inside: Set[Sym]) -> list[Access]:
        constants, here = [index.constant for index in read.cell], self.positions[read]
        writes: list[Access] = []
        for group in self._killers.near(read):
            middle = self._count_before(group, here)
            writes += group[max(middle - MAX_KILLERS, 0) : middle + MAX_KILLERS]
        writes = [w for w in writes if inside <= {loop.variable for loop in w.loops}]
        # First those with the read's constants; among them, first those that stand before it.
        writes.sort(
            key=lambda w: (
                [i.constant for i in w.cell] != constants,
                self.positions[w] > here,
                abs(self.positions[w] - here),
            )
        )
        return writes[:MAX_KILLERS]


def _loosened(read: Access, outer: Sequence[Sym]) -> Access:
    """A read of all the same elements, made before its loops that are not `outer` begin.

    It has only the loops and guards that bear on which those elements are.
    """
    terms, loops, dropped = list(read.cell), list[Loop](), list[Sym]()
    for loop in reversed(read.loops):
        if loop.variable in outer or any(mentions(term, [loop.variable]) for term in terms):
            loops.insert(0, loop)
            terms += loop.lo, loop.hi
        else:
            dropped.append(loop.variable)
    guard = tuple([part for part in read.guard if not mentions(part, dropped)])
    time = tuple(takewhile(lambda step: isinstance(step, int) or step in outer, read.time))
    return standardised(replace(read, loops=tuple(loops), guard=guard, time=time), outer)


def _encloses(write: Access, read: Access) -> bool:
    """Whether the write runs whenever the read does, on the same trip."""
    same_loops = write.loops == read.loops[: len(write.loops)]
    return same_loops and write.guard == read.guard[: len(write.guard)]


def _guesses(
    write: Access, sink: Instance, pinned: dict[Sym, Affine]
) -> Iterator[dict[Sym, Affine]]:
    """Trips on which the write may be the one that sets the sink's element."""
    shared = [loop for loop in write.loops if loop.variable in sink.trip]
    seen = []
    for count in reversed(range(len(shared) + 1)):
        same_trip = {loop.variable: sink[loop.variable] for loop in shared[:count]}
        solved = _solved(write, sink, same_trip | pinned)
        for latest in False, True:
            trip = dict(solved)
            for variable, lo, hi in write.loops:
                if variable in trip:
                    continue
                if latest and count < len(shared) and variable is shared[count].variable:
                    trip[variable] = sink[variable] - 1
                else:
                    trip[variable] = substitute_term(hi - 1 if latest else lo, trip)
            if trip not in seen:
                seen.append(trip)
                yield trip


def _solved(write: Access, sink: Instance, known: dict[Sym, Affine]) -> dict[Sym, Affine]:
    """`known`, with the variables that the indices fix, read as digits of a mixed-radix number."""
    trip = dict(known)
    for index, wanted in zip(write.cell, sink.cell):
        unknown = [loop for loop in write.loops if loop.variable not in trip]
        open_variables = [loop.variable for loop in unknown]
        digits = [loop for loop in unknown if loop.variable in index.terms]
        starts = {loop.variable: _start(loop, index, trip, open_variables) for loop in digits}
        first = substitute_term(index, {**trip, **starts})
        if mentions(first, open_variables):
            continue
        residue = wanted - first
        for variable in sorted(starts, key=lambda v: -abs(index.terms[v])):
            step = index.terms[variable]
            trip[variable] = starts[variable].plus(residue // abs(step), 1 if step > 0 else -1)
            residue %= abs(step)
    return trip


def _start(loop: Loop, index: Affine, trip: dict[Sym, Affine], unknown: list[Sym]) -> Affine:
    """The loop variable's value where the index is least."""
    start = substitute_term(loop.lo if index.terms[loop.variable] > 0 else loop.hi - 1, trip)
    return ZERO if mentions(start, unknown) else start
