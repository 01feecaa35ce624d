"""The stage that tiles nests for the caches."""

from __future__ import annotations

from contextlib import suppress
from math import inf

from schedc import Procedure, SchedcError
from schedc.authoring.cursors import ForCursor
from schedc.stdlib.arguments import surviving
from schedc.stdlib.auto.costs import Estimate, is_rectangular
from schedc.stdlib.auto.goal import Goal, stage
from schedc.stdlib.auto.planning import ranked_plans
from schedc.stdlib.auto.survey import Body, Survey
from schedc.stdlib.blocking import strip_mine
from schedc.stdlib.nests import lift_loop

WORTH_IT = 0.8  # of the time without
TILE_SIZES = (16, 64, 256, 1024, 4096)


@stage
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
