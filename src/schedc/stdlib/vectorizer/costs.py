"""What one vector of a loop would cost under a plan, in machine operations."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from math import prod

from schedc.authoring.cursors import ForCursor, IfCursor, StmtCursor
from schedc.platforms.kit import Place
from schedc.stdlib.traversal import Use, Write, loops_around, loops_in, trips
from schedc.stdlib.vectorizer.interleaving import groups_in
from schedc.stdlib.vectorizer.narrowing import Narrower
from schedc.stdlib.vectorizer.plans import Plan
from schedc.stdlib.vectorizer.terms import Term, Trips

TRIP = 2  # counting it, and jumping back
USUAL_TRIPS = 8  # of an inner loop whose bounds are not constant
GROUPS = (None, 2, 4, 8)  # of lanes that might share an accumulator


class _Foreseen(Trips):
    """Reads as registers what the stages will put in registers: locals, and what is in `held`."""

    def __init__(self, loop: ForCursor, plan: Plan) -> None:
        super().__init__(loop, plan.lanes, plan.registers)
        self.kinds = plan.selector.kinds
        self.held: dict[object, int | None] = {}  # with the lanes that share each element

    def access(self, use: Use) -> Term:
        term = super().access(use)
        is_held = term.element in self.held or self.is_local(use)
        if (group := self.held.get(term.element)) or (is_held and term.type in self.kinds):
            return term._replace(place=Place.REGISTER, constant=group)
        return term._replace(place=Place.MEMORY) if is_held and term.is_uniform else term


def priced(loop: ForCursor, plan: Plan) -> tuple[Plan, float]:
    """The plan with each total's cheapest accumulators, and its cost.

    The loop's branches must be flat, and its conversions spelled out.
    """
    reader, narrower = _Foreseen(loop, plan), Narrower(plan.selector)
    cost = TRIP * sum(_runs(each.body()[0], loop) for each in loops_in([loop]))
    updates: dict[object, list[Write | IfCursor]] = defaultdict(list)  # by their total, if any
    for s in reader.computations():
        is_total = isinstance(s, Write) and (target := reader.access(s)).is_uniform
        updates[target.element if is_total else None].append(s)
    for group in groups_in(loop, plan) if plan.interleaves else ():
        reader.held |= dict.fromkeys(group.members)
        cost += group.price(plan.selector) * _runs(group.scope.body()[0], loop)

    def cost_of(s: Write | IfCursor) -> float:
        target, value = reader.statement(s)
        return plan.selector.cost(target, narrower.statement(target, value)) * _runs(s, loop)

    sharing: dict[object, int] = {}
    for total, stmts in updates.items():
        prices: dict[int | None, float] = {}
        for size in GROUPS if total else [None]:
            reader.held[total] = size
            prices[size] = sum(cost_of(s) for s in stmts)
        if best := min(prices, key=prices.__getitem__):
            sharing[total] = best
        cost += prices[best]
    return replace(plan, sharing=sharing), cost


def _runs(s: StmtCursor, loop: ForCursor) -> float:
    """How often it runs in one trip of the loop."""
    inner = loops_around(s.parent(), loop)
    return prod(max(trips(each).constant() or USUAL_TRIPS, 1) for each in inner)
