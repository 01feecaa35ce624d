"""The stages that share work among threads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from math import ceil, prod

from schedc import Procedure, SchedcError
from schedc.authoring import primitives
from schedc.authoring.cursors import ForCursor, StmtCursor
from schedc.authoring.history import note
from schedc.stdlib.auto.goal import Goal
from schedc.stdlib.auto.survey import Survey, Write, loops_in
from schedc.stdlib.nests import lift_loop
from schedc.stdlib.traversal import inner_stmts, lineage

LEAST_WORK = 20_000  # cycles in a run of a loop, below which waking the threads costs too much
SCALAR_WORK = 8  # times more cycles before vectorizing
EVEN = 0.8  # the share of the time for which all threads must have a trip


def assign_threads(proc: Procedure, goal: Goal) -> Procedure:
    """Make `par` the outermost loops whose trips are independent, many and long enough."""
    if goal.threads == 1 or any(loop.mode() != "seq" for loop in loops_in(proc.body())):
        return proc
    loops = list(_parallel(Survey(proc, goal), proc.body()))
    if not loops or not goal.pick("threads", (True, False)):
        return note(proc, "One thread does it all: no loop has enough independent work.")
    for loop in loops:
        proc = primitives.parallelize_loop(proc, loop)
    return proc


def _parallel(
    survey: Survey, stmts: Iterable[StmtCursor], least: float = LEAST_WORK
) -> Iterator[ForCursor]:
    for s in stmts:
        if not isinstance(s, ForCursor):
            yield from _parallel(survey, inner_stmts(s), least)
        elif _work_a_run(survey, s) >= least:
            count, threads = survey.trips[s], survey.goal.threads
            is_even = count >= EVEN * threads * ceil(count / threads)
            is_free = count >= 2 and survey.carried(s) == "nothing"
            inner = [] if is_even and is_free else list(_parallel(survey, s.body(), least))
            yield from inner or [s] * is_free


def _work_a_run(survey: Survey, loop: ForCursor) -> float:
    if loop not in survey.trips:
        return 0.0
    runs = prod(survey.trips[s] for s in lineage(loop)[1:] if isinstance(s, ForCursor))
    return survey.work(loop) / max(runs, 1)


def share_reductions(proc: Procedure, goal: Goal) -> Procedure:
    """Give each thread its own totals, in a long reduction round which nothing is parallel."""
    if goal.threads == 1:
        return proc
    survey, least = Survey(proc, goal), LEAST_WORK * SCALAR_WORK
    done = list(_parallel(survey, proc.body(), least))
    for loop in survey.trips:
        if any(other.is_ancestor_of(loop) or loop.is_ancestor_of(other) for other in done):
            continue
        is_long = _work_a_run(survey, loop) >= least and survey.trips[loop] >= 4 * goal.threads
        if is_long and not survey.is_scheduled(loop) and survey.carried(loop) == "reduction":
            with suppress(SchedcError):
                proc = _in_shares(proc, survey, loop)
                done.append(loop)
    return proc


def _in_shares(proc: Procedure, survey: Survey, loop: ForCursor) -> Procedure:
    """The shares take blocks of trips in turn, since a loop divides only by a constant."""
    threads, name = survey.goal.threads, loop.name()
    block = 1 << (int(survey.trips[loop] / (16 * threads)) or 1).bit_length() - 1
    proc = primitives.divide_loop(proc, loop, block, [f"{name}b", name], tail="cut")
    proc = primitives.divide_loop(proc, loop, threads, [f"{name}r", "share"], tail="cut")
    shares = proc.forward(loop).body()[0]
    proc = lift_loop(proc, shares)
    totals = {
        (t.buffer, t.place): t for t in survey.touches(loop) if t.writes and loop not in t.owners
    }
    for touch in totals.values():
        if isinstance(touch.cursor, Write) and (touch.is_indirect or loop not in touch.moves):
            proc = primitives.split_reduction(proc, shares, touch.cursor, threads)
    return proc
