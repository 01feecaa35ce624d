"""The stages for arrays that a nest runs across, and not along."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import cast

from schedc import Procedure, SchedcError
from schedc.authoring import primitives
from schedc.authoring.cursors import AssignCursor, ForCursor, ReadCursor
from schedc.stdlib.auto.costs import L3, Plan
from schedc.stdlib.auto.goal import Goal, stage
from schedc.stdlib.auto.planning import ranked_plans
from schedc.stdlib.auto.survey import Body, Survey, Touch
from schedc.stdlib.blocking import pack
from schedc.stdlib.nests import cut_tiles, distribute, transpose_in_registers
from schedc.stdlib.steps import bound
from schedc.stdlib.traversal import unused_name

LEAST_REUSE = 8  # reads of each element, for a copy to be considered
WORTH_A_COPY = 0.8  # of the time without


@stage
def transpose_operands(proc: Procedure, goal: Goal) -> Procedure:
    """Copy an array that a nest reads many times, if another order of its dimensions gives that
    nest a better vector axis."""
    for loop in [body.loops[-1] for body in Survey.of(proc, goal).heavy_bodies(share=0.1)]:
        survey = Survey.of(proc, goal)
        body = survey.body_of(loop)
        options = list(_transposes(survey, body)) if body else []
        least = WORTH_A_COPY * sum(plan.cycles for plan in _best_plans(survey)) if options else 0
        for touch, axis, around, order in options:
            with suppress(SchedcError):
                name = unused_name(survey.proc.body(), f"{touch.buffer.name()}_t")
                trial, _ = pack(survey.proc, around, touch.buffer.name(), name, order=order)
                plans = _best_plans(Survey.of(trial, goal))
                cycles, axes = sum(plan.cycles for plan in plans), [plan.axis for plan in plans]
                is_better = cycles < least and trial.forward(axis) in axes
                if is_better and goal.pick("transpose", (True, False)):
                    proc, least = trial, cycles
    return proc


def _transposes(
    survey: Survey, body: Body
) -> Iterator[tuple[Touch, ForCursor, ForCursor, list[int]]]:
    """Each read, a loop to make it run along, the loop to copy it for, and the copy's order."""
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
                yield touch, loop, around, sorted(range(len(dims)), key=lambda dim: dim == last)


def _best_plans(survey: Survey) -> list[Plan]:
    plans = (ranked_plans(survey, body, reorder=True) for body in survey.heavy_bodies())
    return [ranked[0] for ranked in plans if ranked]


@stage
def transpose_tiles(proc: Procedure, goal: Goal) -> Procedure:
    """Where a nest writes along one loop and reads along another, turn tiles in registers."""
    survey = Survey.of(proc, goal)
    for body in survey.heavy_bodies(share=0.01):
        if (crossing := _crossing(survey, body)) and goal.pick("turn", (True, False)):
            with suppress(SchedcError):
                proc = _turned(proc, survey, body, *crossing)
    return proc


def _crossing(survey: Survey, body: Body) -> tuple[ForCursor, ForCursor] | None:
    """The loop that the writes run along, and the other one that some reads do."""
    arrays = [touch for touch in body.touches if touch.shape]
    written = {_along(touch) for touch in arrays if touch.writes}
    pair = {_along(touch) for touch in arrays if len(touch.moves) > 1} | written
    if len(written) != 1 or len(pair) != 2 or body.loops[-1] not in pair:
        return None
    (along,), (across,) = written, pair - written
    if not along or not across or any(survey.carried(s) != "nothing" for s in (along, across)):
        return None
    is_crossed = any(_along(t) == across and along in t.moves for t in arrays)
    return (along, across) if is_crossed else None


def _along(touch: Touch) -> ForCursor | None:
    return next((loop for loop, step in touch.steps.items() if abs(step) == 1), None)


def _turned(
    proc: Procedure, survey: Survey, body: Body, along: ForCursor, across: ForCursor
) -> Procedure:
    """A tile is a cache line wide where there is room for that."""
    platform, write = survey.goal.platform, next(t for t in body.touches if t.writes and t.shape)
    lanes = platform.vector_width(write.buffer.type())
    room, wide = (
        min(survey.trips[along], survey.trips[across]),
        platform.cache_line // write.element,
    )
    if room < lanes:
        return proc
    outer, inner = sorted((along, across), key=body.loops.index)
    proc, tile = cut_tiles(proc, outer, inner, max(lanes, wide * (room >= 4 * wide)))
    copy, *others = inner.body()
    is_copy = isinstance(copy, AssignCursor) and isinstance(copy.rhs(), ReadCursor) and not others
    if is_copy and all(step > 0 for touch in body.touches for step in touch.steps.values()):
        return transpose_in_registers(proc, tile, platform)
    if along == outer:
        proc = primitives.reorder_loops(proc, tile)
    for touch in body.touches:
        if _along(touch) == across and along in touch.moves:
            name = unused_name(proc.body(), f"{touch.buffer.name()}_tile")
            proc, copy = bound(proc, [cast(ReadCursor, touch.cursor)], name)
            proc = distribute(proc, copy)
            proc = distribute(proc, proc.forward(copy).parent())
            proc = transpose_in_registers(proc, proc.forward(copy).parent().parent(), platform)
    return proc
