"""The stage that gives each heavy body a vector axis and a register tile."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations
from math import inf, prod
from typing import Any, cast

from schedc import Index, Procedure, SchedcError, SchedcWarning, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import ForCursor, ReduceCursor
from schedc.authoring.history import note
from schedc.authoring.primitives import split_reduction
from schedc.authoring.queries import carried
from schedc.stdlib.arguments import surviving
from schedc.stdlib.auto.costs import L1, Estimate, Plan, channel_loop, may_stop_early
from schedc.stdlib.auto.goal import Goal, stage
from schedc.stdlib.auto.planning import ranked_plans
from schedc.stdlib.auto.survey import Body, Survey
from schedc.stdlib.nests import jam
from schedc.stdlib.traversal import loops_in, trips
from schedc.stdlib.vectorize import vectorize

MOST_TOUCHES = 160  # in all the bodies that are vectorized, which bounds the time that this takes
ACCUMULATORS = 4
SHORT = 4  # vectors, in a loop whose accumulators cost as much to combine as to fill
FRESH = 2  # trips, for which a store is still on its way to the cache
LONG_CHAIN = 7  # cycles of arithmetic that mostly wait for each other


@stage
def vectorize_nests(proc: Procedure, goal: Goal) -> Procedure:
    """Vectorize each heavy body along its best loop, and then jam the loops round it for reuse
    and for independent work."""
    survey = Survey.of(proc, goal)
    tiles: dict[ForCursor, int] = {}
    room, heaviest = MOST_TOUCHES, [body.loops[-1] for body in survey.heavy_bodies(share=0.03)]
    passes = list(_long_passes(survey))
    for loop in [body.loops[-1] for body in survey.heavy_bodies()]:
        passes = surviving(proc, passes)
        survey = Survey.of(proc, goal)
        for found in surviving(proc, [loop]):
            if (body := survey.body_of(found)) and not survey.is_scheduled(found):
                room -= sum(bool(touch.shape) for touch in body.touches)
                if room < (-MOST_TOUCHES if loop in heaviest else 0):
                    proc = note(
                        proc, f"Loop {found.name()} stays scalar, to keep scheduling quick."
                    )
                    continue
                proc, tile = _by_best_plan(survey, body)
                tile = {s: by for s, by in tile.items() if s not in passes}
                tiles |= tile if loop in heaviest else {}
    for loop, factor in tiles.items():
        for smaller in (factor, factor // 2)[: 1 + (factor > 2)]:
            with suppress(SchedcError):
                proc = jam(proc, loop, smaller)
                break
    return proc


def _long_passes(survey: Survey) -> Iterator[ForCursor]:
    """Loops whose trips each read a long row in one pass, and again in the pass that stores it.
    Jammed, they would push the row out of the nearest cache in between."""
    for first, second in permutations(survey.heavy_bodies(share=0.03), 2):
        (*outer, _), (*same, last) = first.loops, second.loops
        if outer and outer == same:
            rows = [t for t in second.touches if {outer[-1], last} <= set(t.moves)]
            again = [t for t in rows if any(t.buffer == other.buffer for other in first.touches)]
            size = sum(touch.element * survey.trips[last] for touch in again)
            if any(t.writes for t in rows) and len(again) == 1 and L1 / 4 <= size <= L1:
                yield outer[-1]


def _by_best_plan(survey: Survey, body: Body) -> tuple[Procedure, dict[ForCursor, int]]:
    """With the loops to jam, innermost first."""
    goal, reason = survey.goal, "vectors would be no faster"
    if channels := channel_loop(survey, body):
        remark = f"Loop {channels.name()} is left to the C compiler, whose vectors can span rows."
        return note(survey.proc, remark), {}
    plans = ranked_plans(survey, body)
    skipped = goal.pick("axis", range(min(len(plans), 3))) if plans else 0
    for plan in plans[skipped:]:
        scale = goal.pick("jam", (1, 0.5, 2, 0)) if plan.tile else 1
        tile = {loop: int(scale * by) for loop, by in plan.tile.items() if scale * by > 1}
        plan = plan._replace(tile=tile)
        try:
            remark = f"Loop {body.loops[-1].name()} stays scalar: {reason}."
            proc = _vectorized(survey, body, plan) if plan.axis else note(survey.proc, remark)
            return proc, dict(reversed(list(plan.tile.items())))
        except SchedcError as error:
            reason = error.message.partition("\n")[0]
    return survey.proc, {}


def _vectorized(survey: Survey, body: Body, plan: Plan) -> Procedure:
    assert plan.axis
    proc = _with_fresh_trips_apart(survey, body, plan.axis)
    options: dict[str, Any] = {"interleave": _interleave(survey, body, plan)}
    if survey.goal.flush_subnormals:
        options["flush_subnormals"] = True
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", SchedcWarning)
        result: Procedure | None = _with_lasting_totals(survey, body, plan.axis)
        result = result or vectorize(proc, plan.axis, survey.goal.platform, **options)
    if result.asserts() != proc.asserts():
        raise SchedulingError("it would need a unit stride")
    if plan.axis.mode() == "par" and survey.carried(plan.axis) == "reduction":
        shared = (s for s in loops_in(result.body()) if s.mode() == "par")
        if any(carried(s) == "order" for s in shared):
            raise SchedulingError("its threads could not share such totals")
    if raised and survey.carried(plan.axis) == "order":
        raise SchedulingError(str(raised[0].message))
    if raised:
        wary = Estimate(survey, body, plan.order, shuffles=False)
        if wary.cycles(plan.axis, {}) > wary.cycles(None, {}):
            raise SchedulingError("its lanes would move one at a time")
    return result


def _with_fresh_trips_apart(survey: Survey, body: Body, axis: ForCursor) -> Procedure:
    """In a triangular solve the last trips read what scalar code has only just stored. A vector
    load would wait for those stores to reach the cache, and a scalar one need not."""
    outer = axis.parent()
    if axis != body.loops[-1] or not isinstance(outer, ForCursor):
        return survey.proc
    read = {t.buffer for t in body.touches if t.steps.get(axis) == 1 and not t.writes}
    stores = (t for t in survey.touches(outer) if t.writes and t not in body.touches)
    is_fresh = any(t.buffer in read and t.steps.get(outer) == 1 for t in stores)
    if not is_fresh or Index(axis.hi()).coefficient(outer) != 1 or survey.carried(outer) != "order":
        return survey.proc
    lanes = Estimate(survey, body, body.loops).lanes()
    count = Index.max(0, trips(axis) - FRESH) // lanes * lanes
    return primitives.cut_loop(survey.proc, axis, axis.resolve_index(axis.lo() + count))


def _with_lasting_totals(survey: Survey, body: Body, axis: ForCursor) -> Procedure | None:
    """A short loop's accumulators last through the loop round it, and are combined after that."""
    outer, platform = axis.parent(), survey.goal.platform
    sums = [s for s in axis.body() if isinstance(s, ReduceCursor) and not len(s.idx())]
    if not sums or axis != body.loops[-1]:
        return None
    with suppress(SchedcError):
        kind = platform.registers(sums[0].type())
        is_short = (trips(axis).constant() or inf) <= SHORT * kind.lanes
        if is_short and isinstance(outer, ForCursor) and not sums[0].type().is_integer():
            proc = split_reduction(survey.proc, outer, sums[0], kind.lanes, kind.memory, by=axis)
            for loop in (axis, proc.forward(outer).prev(), proc.forward(outer).next()):
                proc = vectorize(proc, cast(ForCursor, loop), platform, interleave=1)
            return proc
    return None


def _interleave(survey: Survey, body: Body, plan: Plan) -> int:
    """Enough vectors a trip to hide an update's latency, or the loop's own cost."""
    assert plan.axis
    if any(map(may_stop_early, loops_in(plan.axis.body()))):
        return survey.goal.pick("interleave", (2, 1, 4))
    if plan.axis != body.loops[-1] or len(survey.within(plan.axis)) > 1:
        return 1
    estimate = Estimate(survey, body, plan.order)
    vectors = survey.trips[plan.axis] / estimate.lanes()
    copies, totals = prod(plan.tile.values()), sum(len(s.addresses) for s in estimate.totals())
    cycles = copies * body.work / body.runs
    wanted = max(2 * ACCUMULATORS / (copies * totals) if totals else 1, 1) if cycles < 8 else 1
    is_chain = body.arithmetic > LONG_CHAIN and len(body.touches) < 2 * body.arithmetic
    wanted = min(max(wanted, 6 / cycles, 2 * is_chain), ACCUMULATORS, max(vectors / 4, 1))
    best = 1 << (int(wanted).bit_length() - 1)
    scale = survey.goal.pick("interleave", (1, 2, 0.5))
    return max(1, int(best * scale))
