"""One execution of an access, and how to tell a user about a pair of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, NoReturn

from schedc.analysis.context import Context
from schedc.analysis.effects import Access
from schedc.analysis.examples import OUT_OF_BUDGET, Shown, settings
from schedc.analysis.views import Cell
from schedc.arith.solver import Verdict
from schedc.arith.terms import (
    Affine,
    Formula,
    all_of,
    any_of,
    equal,
    less,
    substitute_formula,
    substitute_term,
)
from schedc.errors import Culprit, SchedcError, SchedulingError
from schedc.ir.node import Sym
from schedc.ir.nodes import For


class Instance:
    """An access on one trip of each of its loops: any trip, unless `trip` says which."""

    def __init__(self, access: Access, trip: Mapping[Sym, Affine] | None = None) -> None:
        self.access = access
        if trip is None:
            trip = {loop.variable: Affine.of(loop.variable.copy()) for loop in access.loops}
        self.trip = trip

    def __getitem__(self, variable: Sym) -> Affine:
        """A loop variable's value. One from outside the analysed code is the same for all."""
        return self.trip[variable] if variable in self.trip else Affine.of(variable)

    def value(self, term: Affine) -> Affine:
        return substitute_term(term, self.trip)

    @property
    def variables(self) -> list[Sym]:
        """The unknowns that stand for its trip."""
        return [v for value in self.trip.values() for v in value.terms if isinstance(v, Sym)]

    @property
    def cell(self) -> Cell:
        return tuple([self.value(index) for index in self.access.cell])

    @property
    def guard(self) -> tuple[Formula, ...]:
        return tuple([substitute_formula(part, self.trip) for part in self.access.guard])

    @property
    def happens(self) -> Formula:
        return all_of(self.guard)

    def before(self, other: Instance) -> Formula:
        """That this one comes strictly first. Both must be from one `Effects`."""
        trips = []
        order: Formula = False
        for mine, theirs in zip(self.access.time, other.access.time):
            if isinstance(mine, Sym) and isinstance(theirs, Sym):
                trips.append((self[mine], other[theirs]))
            elif isinstance(mine, int) and isinstance(theirs, int) and mine != theirs:
                order = mine < theirs
                break
        for a, b in reversed(trips):
            order = any_of([less(a, b), all_of([equal(a, b), order])])
        return order


Relation = Callable[[Instance, Instance], Formula]


def always(first: Instance, second: Instance) -> Formula:
    return True


def same_cell(a: Cell, b: Cell) -> Formula:
    return all_of([equal(x, y) for x, y in zip(a, b)])


def plainly_apart(a: Access, b: Access) -> bool:
    """Whether a pair of literal indices already shows that the two never meet."""
    pairs = zip(a.cell, b.cell)
    return any(not x.terms and not y.terms and x.constant != y.constant for x, y in pairs)


class Hazard(NamedTuple):
    """Accesses to one element that could not be ruled out, in the order that they happen."""

    context: Context
    instances: tuple[Instance, ...]
    formula: Formula
    proviso: Formula = True  # holds too, but has quantifiers, so examples are sought without it

    def refuse(
        self, message: str, hint: str = "", error: type[SchedcError] = SchedulingError
    ) -> NoReturn:
        """`message` completes "could not prove that ..."."""
        culprits: list[Culprit] = [
            (i.access.node, f"{i.access.kind.value} {i.access.name}") for i in self.instances
        ]
        refusal = error(f"could not prove that {message}", culprits=culprits, hint=hint)
        refusal.evidence = self
        raise refusal._ending_with(lambda: f"\n  {self.story()}")

    def story(self) -> str:
        """For example `n = 2: i = 0 writes x[1], then i = 1 reads it`."""
        shared = self.context.variables()
        trips = [
            [
                Shown(s.name.text, i[s.name])
                for s in i.access.stmts
                if isinstance(s, For) and s.name in i.trip
            ]
            for i in self.instances
        ]
        indices = [index for i in self.instances for index in i.cell]
        terms = [*indices, *(shown.term for group in (shared, *trips) for shown in group)]
        undecided = self.context.facts.verdict(self.formula) is Verdict.UNKNOWN
        found = None if undecided else self.context.facts.example(self.formula, terms)
        if found is None:
            doings = [f"one {i.access.kind.value} {i.access.name}" for i in self.instances]
            return " and ".join(doings) + (f"; {OUT_OF_BUDGET}" if undecided else "")
        values = dict(zip(terms, found))

        def element(instance: Instance) -> str:
            position = ", ".join(str(values[index]) for index in instance.cell)
            return f"{instance.access.name}[{position}]" if position else instance.access.name

        steps: list[str] = []
        for instance, trip in zip(self.instances, trips):
            who = settings(trip, values) or (
                "a statement" if instance.access.stmts else "later code"
            )
            is_named = steps and element(instance) == element(self.instances[0])
            what = "it" if is_named else element(instance)
            steps.append(f"{who} {instance.access.kind.value} {what}")
        return (f"{settings(shared, values)}: " if shared else "") + ", then ".join(steps)
