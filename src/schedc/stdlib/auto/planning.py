"""Ranking the ways to run a body: the order of its loops, its vector axis and its tile."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import permutations
from math import inf

from schedc.authoring.cursors import ForCursor
from schedc.stdlib.auto.costs import (
    Estimate,
    Order,
    Plan,
    channel_loop,
    is_rectangular,
    may_stop_early,
)
from schedc.stdlib.auto.survey import Body, Survey
from schedc.stdlib.traversal import Write, loops_in, uses_variable

MOST_REORDERED = 5  # innermost loops
SEARCH_GAIN = 2
WORTH_A_CHANGE = 1.12  # of order, which may cost the locality between statements


def ranked_plans(
    survey: Survey, body: Body, *, reorder: bool = False, settled: Iterable[ForCursor] = ()
) -> list[Plan]:
    """The best first. Loops round any of `settled`, or round instructions, stay as they are."""
    settled = list(settled)
    free = [
        loop
        for loop in body.loops
        if not survey.is_scheduled(loop) and not any(map(loop.is_ancestor_of, settled))
        if loop.mode() in ("seq", "par")
    ]
    if not body.touches or body.loops[-1] not in free or channel_loop(survey, body):
        return []
    even = list(filter(is_rectangular, free))
    wide = [loop for loop in even if survey.carried(loop) != "order"]
    jammable = [loop for loop in even if not any(map(may_stop_early, loops_in(loop.body())))]
    jammable = [loop for loop in jammable if loop in wide or _advances(body, loop)]
    burdens = {axis: _burden(survey, body, axis) for axis in wide}
    plans = []
    for order in _orders(body, free) if reorder else [body.loops]:
        estimate = Estimate(survey, body, order)
        is_same = tuple(order) == body.loops
        # A loop that ties its trips together may be a scan or a search that `vectorize` knows.
        last = [order[-1]] if order[-1] not in wide and _is_innermost(order[-1]) else []
        for axis in (None, *wide, *last):
            plan = estimate.plan(axis, jammable)
            if axis and axis in last and _only_tests(axis):
                cycles = min(plan.cycles, estimate.plan(None, jammable).cycles / SEARCH_GAIN)
                plan = plan._replace(cycles=cycles, tile={})
            stays = axis and order[: order.index(axis) + 1] == body.loops[: order.index(axis) + 1]
            cycles = plan.cycles + (burdens.get(axis, 0.0) if axis and stays else 0.0)
            plans.append(plan._replace(cycles=cycles * (1 if is_same else WORTH_A_CHANGE)))
    return sorted((plan for plan in plans if plan.cycles < inf), key=lambda plan: plan.cycles)


def _is_innermost(loop: ForCursor) -> bool:
    """But for loops under an `if`, which in a search seldom run."""
    return not any(isinstance(s, ForCursor) for s in loop.body())


def _only_tests(loop: ForCursor) -> bool:
    """Whether all that it changes is under an `if`. What a search does there counts for little."""
    writes = (s for s in loop.body() if isinstance(s, Write))
    return all(s.buffer() in list(loop.body()) for s in writes)


def _advances(body: Body, loop: ForCursor) -> bool:
    """Whether each trip writes new elements, as in a sweep of rows and unlike a step in time."""
    return all(loop in t.moves or loop in t.owners for t in body.touches if t.writes)


def _orders(body: Body, free: list[ForCursor]) -> list[Order]:
    """Those in which each loop is within the ones that its bounds need. One that may stop early
    keeps its place, without which it could not."""
    count = 0
    while count < min(len(free), MOST_REORDERED) and body.loops[-1 - count] in free:
        count += 1
    fixed, moving = body.loops[:-count], body.loops[-count:]
    needs = [
        (outer, inner)
        for k, inner in enumerate(moving)
        for outer in moving[:k]
        if uses_variable(inner.lo(), outer)
        or uses_variable(inner.hi(), outer)
        or "par" in (outer.mode(), inner.mode())
        or may_stop_early(outer)
        or may_stop_early(inner)
    ]
    orders = ((*fixed, *order) for order in permutations(moving))
    return [order for order in orders if all(order.index(a) < order.index(b) for a, b in needs)]


def _burden(survey: Survey, body: Body, axis: ForCursor) -> float:
    """What the other bodies within a loop lose by having it as their axis."""
    lost = 0.0
    for other in survey.within(axis):
        if other is not body and other.touches:
            estimate = Estimate(survey, other, other.loops)
            own = [other.loops[-1]] if other.loops[-1] not in body.loops else []
            alone = min(estimate.cycles(each, {}) for each in (None, *own))
            lost += estimate.cycles(axis, {}) - alone
    return lost
