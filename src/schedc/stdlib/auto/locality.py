"""The stages that suit a nest's data to the caches and the vectors: copies, and tiles."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from math import inf

from schedc import Procedure, SchedcError
from schedc.authoring.cursors import ForCursor
from schedc.stdlib.arguments import surviving
from schedc.stdlib.auto.costs import L3, Estimate, is_rectangular
from schedc.stdlib.auto.goal import Goal
from schedc.stdlib.auto.planning import ranked_plans
from schedc.stdlib.auto.survey import Body, Survey, Touch, unused_name
from schedc.stdlib.blocking import pack, strip_mine
from schedc.stdlib.nests import lift_loop

LEAST_REUSE = 8  # reads of each element, for a copy to be considered
WORTH_IT = 0.8  # of the time without
TILE_SIZES = (16, 64, 256, 1024, 4096)


def transpose_operands(proc: Procedure, goal: Goal) -> Procedure:
    """Copy an array that a nest reads many times, if another order of its dimensions gives that
    nest a better vector axis."""
    for loop in [body.loops[-1] for body in Survey.of(proc, goal).heavy_bodies(share=0.1)]:
        survey, trials = Survey.of(proc, goal), list[Procedure]()
        if not (body := survey.body_of(loop)):
            continue
        for touch, around, order in _transposes(survey, body):
            with suppress(SchedcError):
                name = touch.buffer.name()
                trials += pack(proc, around, name, unused_name(proc, f"{name}_t"), order=order)[:1]
        if len(trials) and goal.pick("transpose", (True, False)):
            costs = [WORTH_IT * _cycles(survey), *(_cycles(Survey.of(p, goal)) for p in trials)]
            proc = [proc, *trials][costs.index(min(costs))]
    return proc


def _transposes(survey: Survey, body: Body) -> Iterator[tuple[Touch, ForCursor, list[int]]]:
    """Each read, the loop to copy it for, and an order that puts another dimension last."""
    for touch in {touch.buffer: touch for touch in body.touches}.values():
        repeats = [s for s in body.loops if s not in touch.moves and survey.trips[s] >= LEAST_REUSE]
        if not repeats or touch.is_indirect or touch.size > L3 / 4:
            continue
        for loop, move in touch.moves.items():
            around = min(loop, repeats[0], key=body.loops.index)
            is_read = not any(t.writes for t in survey.touches(around) if t.buffer == touch.buffer)
            if is_read and not move[-1] and [step for step in move if step] == [1]:
                inside = (moves for s, moves in touch.moves.items() if around.is_ancestor_of(s))
                dims = [dim for dim, steps in enumerate(zip(*inside)) if any(steps)]
                last = dims.index(move.index(1))
                yield touch, around, sorted(range(len(dims)), key=lambda dim: dim == last)


def _cycles(survey: Survey) -> float:
    plans = (ranked_plans(survey, body, reorder=True) for body in survey.heavy_bodies())
    return sum(ranked[0].cycles for ranked in plans if ranked)


def tile_for_caches(proc: Procedure, goal: Goal) -> Procedure:
    """Where what a nest reuses does not fit a cache, run it on one strip of a loop at a time."""
    survey = Survey.of(proc, goal)
    for body in survey.heavy_bodies(share=0.1):
        loop, size = _best_strip(survey, body)
        if loop and surviving(proc, [loop]) and (scale := goal.pick("tile", (1, 0, 0.25, 4))):
            with suppress(SchedcError):
                strips, made = strip_mine(proc, loop, int(size * scale))
                proc = lift_loop(strips, made.outer, _lifts(survey, body, loop))
    return proc


def _lifts(survey: Survey, body: Body, loop: ForCursor) -> int:
    """How many loops round this one hold no other heavy work, and leave its bounds alone."""
    outer = body.loops[: body.loops.index(loop)][::-1]
    fits = (is_rectangular(s) and survey.work(s) < 1.5 * body.work for s in outer)
    return [*fits, False].index(False)


def _best_strip(survey: Survey, body: Body) -> tuple[ForCursor | None, int]:
    plans = ranked_plans(survey, body)
    least, best = WORTH_IT * plans[0].cycles if plans else -inf, (None, 0)
    for depth, loop in enumerate(body.loops):
        if not plans or not (lifts := _lifts(survey, body, loop)):
            continue
        for size in (size for size in TILE_SIZES[::-1] if 2 * size <= survey.trips[loop]):
            # The loop over strips only repeats the nest within it.
            fixed = dict.fromkeys(body.loops[: depth - lifts], 1.0)
            estimate = Estimate(survey, body, body.loops, trips={**fixed, loop: size})
            repeats = body.runs / estimate.runs()
            if (cycles := repeats * estimate.cycles(plans[0].axis, plans[0].tile)) < least:
                least, best = 0.95 * cycles, (loop, size)  # type: ignore[assignment]
    return best
