"""The stages that deal with memory alone: prefetches, and where buffers are allocated."""

from __future__ import annotations

from contextlib import suppress
from math import ceil, prod

from schedc import DRAM, Procedure, SchedcError, Window
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor, ForCursor
from schedc.stdlib.auto.costs import L1, L2
from schedc.stdlib.auto.goal import Goal, stage
from schedc.stdlib.auto.survey import Body, Survey, Touch, from_data
from schedc.stdlib.nests import jam
from schedc.stdlib.prefetch import prefetch_ahead
from schedc.stdlib.traversal import Write, lineage, stmts_in, uses_variable

COPIES = 4


@stage
def prefetch_rows(proc: Procedure, goal: Goal) -> Procedure:
    """Where data picks rows of a large array, fetch those of a later trip."""
    if goal.platform.hardware_loops:
        return proc
    survey = Survey.of(proc, goal)
    for body in survey.heavy_bodies(share=0.05):
        rows = [t for t in body.touches if t.is_indirect and t.size > 2 * L2 and len(t.shape) > 1]
        for touch in {tuple(Window(touch.cursor).dims()): touch for touch in rows}.values():
            *picks, column = touch.cursor.idx()
            pickers = [s for s in body.loops for e in picks if from_data(e) and uses_variable(e, s)]
            if pickers and not from_data(column):
                loop, distance = pickers[-1], goal.pick("prefetch", (16, 0, 4, 32))
                if len(pickers) > 1 and survey.trips[loop] < 4 * distance:  # it would soon end
                    loop, distance = pickers[-2], ceil(distance / survey.trips[loop])
                with suppress(SchedcError):
                    if distance:
                        proc = prefetch_ahead(proc, touch.cursor, loop, distance, goal.platform)
    return proc


@stage
def spread_updates(proc: Procedure, goal: Goal) -> Procedure:
    """Where data picks the totals of a small array, keep several copies of that, so that an update
    need not wait for the one before."""
    for body in Survey.of(proc, goal).heavy_bodies(share=0.05):
        updates = [t for t in body.touches if isinstance(t.cursor, Write) and t.cursor.reduction()]
        for touch in updates:
            last, room = body.loops[-1], COPIES * touch.size
            is_scattered = last in touch.moves and from_data(touch.cursor.idx()[-1])
            if is_scattered and room <= L1 and body.runs > 4 * room:
                proc = _in_copies(proc, touch, body, goal.pick("copies", (COPIES, 1, 8)))
                break
    return proc


def _in_copies(proc: Procedure, touch: Touch, body: Body, copies: int) -> Procedure:
    last = body.loops[-1]
    for loop in body.loops if copies > 1 else ():
        with suppress(SchedcError):
            if loop == last or loop not in touch.moves or from_data(touch.cursor.idx()[0]):
                split = primitives.split_reduction(proc, loop, touch.cursor, copies, by=last)
                return jam(split, last, copies)
    return proc


@stage
def lift_buffers(proc: Procedure, goal: Goal) -> Procedure:
    """Take each heap allocation out of as many loops as it can leave."""
    for alloc in stmts_in(proc.body(), AllocCursor):
        if (
            alloc.mem() is DRAM
            and alloc.is_tensor()
            and not prod(e.constant() or 0 for e in alloc.shape())
        ):
            loops = [k for k, s in enumerate(lineage(alloc)) if isinstance(s, ForCursor)]
            for lifts in reversed(loops):
                with suppress(SchedcError):
                    proc = primitives.lift_alloc(proc, alloc, lifts)
                    break
    return proc
