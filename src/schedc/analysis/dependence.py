"""Whether two groups of accesses can touch one element in a way that makes their order matter."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from math import gcd

from schedc.analysis.context import Context, Loop
from schedc.analysis.effects import Access, Effects, Kind
from schedc.analysis.instances import Hazard, Instance, Relation, always, same_cell
from schedc.arith.shortcuts import contradicts_its_equations
from schedc.arith.terms import ZERO, Affine, all_of, within
from schedc.errors import LimitError, SchedcError, SchedulingError
from schedc.ir.node import Sym
from schedc.ir.nodes import Call, Stmt
from schedc.ir.reductions import Combiner

MAX_QUESTIONS = 4_000


def find_conflict(
    firsts: Effects,
    seconds: Effects,
    when: Relation = always,
    over: Iterable[Sym] = (),
    reductions_commute: bool = True,
) -> Hazard | None:
    """One of `firsts` and one of `seconds` that touch one element, at least one changing it.

    `when` picks the pairs of trips that matter. It may look only at the loop variables in `over`,
    and at what is fixed outside the analysed code. Two reductions of one kind do not conflict
    unless `reductions_commute` is off. Both groups must start from one context.
    """
    search = _Search(firsts.context, when, frozenset(over))
    second_groups = seconds.by_location()
    for location, group in firsts.by_location().items():
        if location not in second_groups:
            continue
        pairs = product(_by_kind(group).items(), _by_kind(second_groups[location]).items())
        for ((kind, combiner), these), ((other_kind, other_combiner), those) in pairs:
            commute = reductions_commute and combiner and combiner is other_combiner
            if (kind.writes or other_kind.writes) and not commute:
                hazard = search.among(search.distinct(these), search.distinct(those))
                if hazard:
                    return hazard
    return None


def require_no_conflict(
    firsts: Effects,
    seconds: Effects,
    message: str,
    when: Relation = always,
    over: Iterable[Sym] = (),
    *,
    reductions_commute: bool = True,
    hint: str = "",
    error: type[SchedcError] = SchedulingError,
) -> None:
    """Refuse if `find_conflict` finds one. `message` completes "could not prove that ..."."""
    if hazard := find_conflict(firsts, seconds, when, over, reductions_commute):
        hazard.refuse(message, hint, error)


def require_commute(
    context: Context, first: Sequence[Stmt], second: Sequence[Stmt], message: str, hint: str = ""
) -> None:
    """Refuse unless `first; second`, starting from `context`, may run as `second; first`."""
    effects = Effects.of(context, (*first, *second))
    require_no_conflict(effects.under(first), effects.under(second), message, hint=hint)


def _by_kind(accesses: list[Access]) -> dict[tuple[Kind, Combiner | None], list[Access]]:
    groups: dict[tuple[Kind, Combiner | None], list[Access]] = {}
    for access in accesses:
        if access.kind is not Kind.LAYOUT:
            groups.setdefault((access.kind, access.combiner), []).append(access)
    return groups


@cache
def _standard_variable(depth: int) -> Sym:
    return Sym(f"loop{depth}")


def standardised(access: Access, kept: Container[Sym]) -> Access:
    """With its loops, but for those `kept`, named by depth, so that like accesses are equal."""
    names = {
        loop.variable: _standard_variable(depth)
        for depth, loop in enumerate(access.loops)
        if loop.variable not in kept
    }
    if not names:
        return access
    renamed = Instance(access, {old: Affine.of(new) for old, new in names.items()})
    loops = tuple([Loop(names.get(v, v), lo, hi) for v, lo, hi in access.loops])
    return replace(access, cell=renamed.cell, guard=renamed.guard, loops=loops)


_Member = tuple[Access, Access]
"""An access with its loops under standard names, and the original."""


class _Search:
    """Divide and conquer: one question about the hulls of two groups usually clears every pair."""

    def __init__(self, context: Context, when: Relation, over: frozenset[Sym]) -> None:
        self.context, self.when, self.over = context, when, over
        self.questions = 0

    def distinct(self, accesses: list[Access]) -> list[_Member]:
        """The accesses without repeats, those of one shape next to each other."""
        if len(accesses) == 1:
            return [(accesses[0], accesses[0])]
        shapes: dict[object, dict[object, _Member]] = {}
        for access in accesses:
            standard = standardised(access, self.over)
            shape = tuple([index.linear for index in standard.cell])
            key = standard.cell, standard.guard, tuple([loop.variable for loop in standard.loops])
            shapes.setdefault(shape, {}).setdefault(key, (standard, access))
        return [
            member
            for members in shapes.values()
            for member in sorted(members.values(), key=lambda m: [i.constant for i in m[0].cell])
        ]

    def among(self, these: list[_Member], those: list[_Member]) -> Hazard | None:
        self.questions += 1
        if self.questions > MAX_QUESTIONS:
            raise LimitError(
                f"comparing the accesses to {these[0][1].name} is past the solver's budget",
                hint="apply this rewrite before unrolling, or to a smaller piece of code",
            )
        exact = len(these) == len(those) == 1
        a, b = (Instance(group[0][1] if exact else _hull(group)) for group in (these, those))
        formula = same_cell(a.cell, b.cell)
        if formula is not False:
            formula = all_of([formula, self.when(a, b)])
        if formula is False or contradicts_its_equations(formula):  # before the costly guards
            return None
        formula = all_of([formula, a.happens, b.happens])
        if not self.context.facts.allows(formula):
            return None
        if exact:
            return Hazard(self.context, (a, b), formula)
        if len(these) >= len(those):
            half = len(these) // 2
            return self.among(these[:half], those) or self.among(these[half:], those)
        half = len(those) // 2
        return self.among(these, those[:half]) or self.among(these, those[half:])


def _hull(members: list[_Member]) -> Access:
    """One access that touches all that the members do, on every trip that they do."""
    accesses = [standard for standard, _ in members]
    first = accesses[0]
    if len(accesses) == 1:
        return first
    loops = list({loop.variable: loop for a in accesses for loop in a.loops}.values())
    common = set(first.guard).intersection(*(a.guard for a in accesses))
    guard = [part for part in first.guard if part in common]
    cell = []
    for indices in zip(*(a.cell for a in accesses)):
        free = Sym("offset")
        loops.append(Loop(free, ZERO, ZERO))
        if any(index.terms != indices[0].terms for index in indices):
            cell.append(Affine.of(free))
            continue
        constants = [index.constant for index in indices]
        least = min(constants)
        step = gcd(*(constant - least for constant in constants))
        cell.append(indices[0].linear + least + Affine.of(free) * step)
        if step:
            guard.append(within(0, free, (max(constants) - least) // step + 1))
    return replace(first, cell=tuple(cell), guard=tuple(guard), loops=tuple(loops))


def require_apart(call: Call, effects: dict[Sym, Effects]) -> None:
    """Compares half of the arguments with the rest, which is far fewer questions than pairs."""
    if len(effects) < 2:
        return
    items = list(effects.items())
    halves = dict(items[: len(items) // 2]), dict(items[len(items) // 2 :])
    context = items[0][1].context
    left, right = (Effects(context, [a for e in half.values() for a in e]) for half in halves)
    if hazard := find_conflict(left, right, reductions_commute=False):
        first, second = (n for i in hazard.instances for n, e in items if i.access in e)
        hazard.refuse(
            f"the arguments for `{first}` and `{second}` of `{call.callee.name}` do not overlap",
            "views of one buffer must be disjoint or only read: copy one of them first",
        )
    for half in halves:
        require_apart(call, half)
