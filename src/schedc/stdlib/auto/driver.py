"""`autoschedule`: the stages, in order."""

from __future__ import annotations

import warnings
from concurrent.futures import Executor
from functools import partial

from schedc import Procedure, SchedcError, SchedcWarning
from schedc.authoring.history import note
from schedc.errors import entry_point, warn
from schedc.platforms import Platform
from schedc.stdlib.arguments import expect
from schedc.stdlib.auto.contracting import block_products
from schedc.stdlib.auto.fusing import fuse_nests
from schedc.stdlib.auto.goal import Goal, Inputs, Stage
from schedc.stdlib.auto.locality import tile_for_caches
from schedc.stdlib.auto.memory import lift_buffers, prefetch_rows, spread_updates
from schedc.stdlib.auto.normalizing import normalize
from schedc.stdlib.auto.ordering import order_loops
from schedc.stdlib.auto.searching import expect_budget, search
from schedc.stdlib.auto.separating import separate_serial_work
from schedc.stdlib.auto.straightening import straighten_loops, unroll_short_loops
from schedc.stdlib.auto.threads import assign_threads
from schedc.stdlib.auto.transposing import transpose_operands, transpose_tiles
from schedc.stdlib.auto.vectorizing import vectorize_nests
from schedc.stdlib.hardware_loops import mark_hardware_loops

STAGES: tuple[Stage, ...] = (
    normalize,
    block_products,
    unroll_short_loops,
    transpose_operands,
    order_loops,
    fuse_nests,
    straighten_loops,
    tile_for_caches,
    transpose_tiles,
    separate_serial_work,
    spread_updates,
    prefetch_rows,
    vectorize_nests,
    assign_threads,
    lift_buffers,
)


@entry_point
def autoschedule(
    p: Procedure,
    platform: Platform,
    inputs: Inputs | None = None,
    *,
    threads: int = 1,
    budget: float = 0,
    flush_subnormals: bool = False,
    executor: Executor | None = None,
) -> Procedure:
    """A fast procedure with `p`'s signature, right at every size. `history().script()` shows how.

    inputs: as for `tune`. They say which sizes matter, and sizes alone will do without a budget.
    threads: how many to share large loops among.
    budget: seconds for timing other choices on `inputs`. With 0 nothing is run.
    flush_subnormals: whether instructions that flush subnormal numbers may be used.
    executor: where a budget's candidates are built and timed, as for `tune`.
    """
    expect(p, Procedure, "a Procedure as the first argument")
    goal = Goal(platform, inputs, threads=threads, flush_subnormals=flush_subnormals)
    goal.sizes(p)  # refuses inputs that do not fit
    expect_budget(budget, inputs, executor)
    if budget:
        return search(p, partial(_staged, p), goal, budget, executor)
    return _staged(p, goal)


def _staged(p: Procedure, goal: Goal) -> Procedure:
    if goal.platform.is_gpu:
        return note(
            p, "Left alone: for a GPU, use map_elements or map_rows from schedc.stdlib.gpu."
        )
    if p.is_instr():
        return note(p, "Left alone: an instruction's C is fixed.")
    result = p
    for stage in STAGES:
        result = _attempt(stage, result, goal)
    if fault := _emission_fault(result, goal):
        if own := _emission_fault(p, goal):
            return note(p, f"Left alone, since it has no C as it is: {own}.")
        return note(p, f"Left alone, since its schedule could not be emitted: {fault}.")
    return mark_hardware_loops(result, goal.platform)


def _emission_fault(proc: Procedure, goal: Goal) -> str | None:
    """Memories and races are checked only at emission."""
    try:
        proc.c_code_str(goal.platform)
    except SchedcError as error:
        return error.message.partition("\n")[0]
    return None


def _attempt(stage: Stage, proc: Procedure, goal: Goal) -> Procedure:
    """A stage that fails costs speed, and not the result."""
    try:
        with warnings.catch_warnings(action="ignore", category=SchedcWarning):
            return stage(proc, goal)
    except (SchedcError, RecursionError) as error:
        reason = getattr(error, "message", "the code is nested too deeply")
    except Exception as error:
        warn(f"autoschedule skips {stage.__name__}, which has a bug: {error!r}")
        reason = "it has a bug"
    return note(proc, f"{stage.__name__} is skipped: {reason}.")
