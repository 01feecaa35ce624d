"""The stage that shares work among threads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import ceil, prod

from schedc import Procedure, SchedcError
from schedc.authoring import primitives
from schedc.authoring.cursors import CallCursor, ForCursor, StmtCursor
from schedc.authoring.history import note
from schedc.stdlib.auto.goal import Goal, stage
from schedc.stdlib.auto.survey import Survey
from schedc.stdlib.traversal import inner_stmts, loops_around, loops_in, stmts_in

LEAST_WORK = 15_000  # cycles in a run of a loop, below which waking the threads costs too much
EVEN = 0.8  # the share of the time for which all threads must have a trip


@stage
def assign_threads(proc: Procedure, goal: Goal) -> Procedure:
    """Make `par` the outermost loops whose trips are many, long enough, and independent but for
    reductions."""
    if goal.threads == 1 or any(loop.mode() != "seq" for loop in loops_in(proc.body())):
        return proc
    loops = list(_parallel(Survey.of(proc, goal), proc.body()))
    if not loops or not goal.pick("threads", (True, False)):
        return note(proc, "One thread does it all: no loop has enough independent work.")
    for loop in loops:
        proc = primitives.parallelize_loop(proc, loop)
    return proc


def _parallel(survey: Survey, stmts: Iterable[StmtCursor]) -> Iterator[ForCursor]:
    for s in stmts:
        if not isinstance(s, ForCursor):
            yield from _parallel(survey, inner_stmts(s))
        elif _work_a_run(survey, s) >= LEAST_WORK and not _holds_a_unit(s):
            count, threads = survey.trips[s], survey.goal.threads
            carried = survey.carried(s) if count >= 2 else "order"
            is_best = carried == "nothing" and count >= EVEN * threads * ceil(count / threads)
            inner = [] if is_best else list(_parallel(survey, s.body()))
            yield from inner or [s] * (carried == "nothing" or _may_share_totals(survey, s))


def _may_share_totals(survey: Survey, loop: ForCursor) -> bool:
    """Emission has rules of its own for totals, such as those that a call adds to."""
    if survey.trips[loop] < 2 or survey.carried(loop) != "reduction":
        return False
    try:
        primitives.parallelize_loop(survey.proc, loop).c_code_str(survey.goal.platform)
    except SchedcError:
        return False
    return True


def _holds_a_unit(loop: ForCursor) -> bool:
    """Other threads have a unit that is not configured, or none of their own."""
    return any(
        arg.mem().is_per_thread or arg.mem().is_shared()
        for call in stmts_in(loop.body(), CallCursor)
        for arg in call.subproc().args()
        if arg.is_tensor()
    )


def _work_a_run(survey: Survey, loop: ForCursor) -> float:
    if loop not in survey.trips:
        return 0.0
    runs = prod(survey.trips[s] for s in loops_around(loop)[:-1])
    return survey.work(loop) / max(runs, 1)
