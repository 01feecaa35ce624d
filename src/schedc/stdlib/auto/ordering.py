"""The stage that orders each nest's loops."""

from __future__ import annotations

from schedc import Procedure, SchedcError
from schedc.authoring.cursors import ForCursor
from schedc.stdlib.arguments import surviving
from schedc.stdlib.auto.costs import Order
from schedc.stdlib.auto.goal import Goal, stage
from schedc.stdlib.auto.planning import ranked_plans
from schedc.stdlib.auto.survey import Body, Survey
from schedc.stdlib.nests import lift_loop
from schedc.stdlib.traversal import loops_around

MOST_TRIES = 6


@stage
def order_loops(proc: Procedure, goal: Goal) -> Procedure:
    """Put the loops round each heavy body in the order that suits the caches and the vectors."""
    survey = Survey.of(proc, goal)
    settled: list[ForCursor] = []
    for loop in [body.loops[-1] for body in survey.heavy_bodies()]:
        survey = Survey.of(proc, goal)
        for found in surviving(proc, [loop]):
            if (body := survey.body_of(found)) and len(body.loops) > 1:
                proc = _in_best_order(survey, body, surviving(proc, settled))
            settled.append(found)
    return proc


def _in_best_order(survey: Survey, body: Body, settled: list[ForCursor]) -> Procedure:
    plans = ranked_plans(survey, body, reorder=True, settled=settled)
    orders = list(dict.fromkeys(tuple(plan.order) for plan in plans))
    skipped = survey.goal.pick("order", range(min(len(orders), 3))) if orders else 0
    for order in orders[skipped:][:MOST_TRIES]:
        try:
            return _reordered(survey.proc, body, order)
        except SchedcError:
            continue
    return survey.proc


def _reordered(proc: Procedure, body: Body, order: Order) -> Procedure:
    """Distributing a loop makes copies of it, so each is found from a statement that it holds."""
    now = list(body.loops)
    for position, wanted in enumerate(order):
        if (depth := now.index(wanted)) > position:
            loop = loops_around(proc.forward(body.touches[-1].cursor))[depth]
            proc = lift_loop(proc, loop, depth - position)
            now.insert(position, now.pop(depth))
    return proc
