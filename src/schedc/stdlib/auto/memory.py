"""The stages that deal with memory alone: prefetches, and where buffers are allocated."""

from __future__ import annotations

from contextlib import suppress
from math import prod

from schedc import DRAM, Procedure, SchedcError
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor, ForCursor
from schedc.stdlib.auto.costs import L2
from schedc.stdlib.auto.goal import Goal
from schedc.stdlib.auto.survey import Survey, from_data
from schedc.stdlib.prefetch import prefetch_ahead
from schedc.stdlib.traversal import lineage, uses_variable, walk_stmts


def prefetch_rows(proc: Procedure, goal: Goal) -> Procedure:
    """Where data picks rows of a large array, fetch those of a later trip."""
    if goal.platform.hardware_loops:
        return proc
    for body in Survey(proc, goal).heavy_bodies(share=0.05):
        rows = [t for t in body.touches if t.is_indirect and t.size > 2 * L2 and len(t.shape) > 1]
        for touch in {str(touch.cursor.idx()): touch for touch in rows}.values():
            *picks, column = touch.cursor.idx()
            pickers = [s for s in body.loops for e in picks if from_data(e) and uses_variable(e, s)]
            if pickers and not from_data(column):
                distance = goal.pick("prefetch", (16, 0, 4, 32))
                with suppress(SchedcError):
                    if distance:
                        proc = prefetch_ahead(
                            proc, touch.cursor, pickers[-1], distance, goal.platform
                        )
    return proc


def lift_buffers(proc: Procedure, goal: Goal) -> Procedure:
    """Take each heap allocation out of as many loops as it can leave."""
    for alloc in [s for s in walk_stmts(proc.body()) if isinstance(s, AllocCursor)]:
        if (
            alloc.mem() is DRAM
            and alloc.is_tensor()
            and not prod(e.constant() or 0 for e in alloc.shape())
        ):
            around = lineage(alloc)[1:]
            loops = [k for k, s in enumerate(around, 1) if isinstance(s, ForCursor)]
            for lifts in reversed(loops):
                with suppress(SchedcError):
                    proc = primitives.lift_alloc(proc, alloc, lifts)
                    break
    return proc
