"""The stage that runs nests together, so that what one leaves in a cache the next finds there."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from math import ceil, inf, prod
from typing import NamedTuple

from schedc import Procedure, SchedcError
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor, ForCursor
from schedc.stdlib.arguments import surviving
from schedc.stdlib.auto.costs import L1, L2, L3
from schedc.stdlib.auto.goal import Goal, stage
from schedc.stdlib.auto.planning import ranked_plans
from schedc.stdlib.auto.survey import Survey, Touch
from schedc.stdlib.nests import fuse_loops, shrink_buffer
from schedc.stdlib.nests.fusing import common_range
from schedc.stdlib.traversal import following, loops_around, loops_in, trips

MOST_FUSIONS, MOST_LOOPS, LONGEST_DELAY = 24, 8, 32
LEAST_SHARE = 0.02  # of the work
WAVE = 8  # rows of each array that the sweeps of several steps have in hand
JAM_ROOM = 4  # trips that a ring lets run side by side


class Chain(NamedTuple):
    """Loops in a row, and by how many trips each must lag the first."""

    loops: list[ForCursor]
    delays: list[int]
    is_pointwise: bool  # no trip then needs what another made


@stage
def fuse_nests(proc: Procedure, goal: Goal) -> Procedure:
    """Fuse neighbours that share an array, a later one some trips behind if it reads ahead, and
    shrink the buffers between them to a trip's needs or to a ring."""
    for loop in list(_steps_in_time(Survey.of(proc, goal))):
        with suppress(SchedcError):
            proc = _with_steps_fused(proc, loop, goal)
    refused: list[ForCursor] = []
    for _ in range(MOST_FUSIONS):
        survey = Survey.of(proc, goal)
        chain = next(_chains(survey, surviving(proc, refused)), None)
        if chain is None or not goal.pick("fuse", (True, False)):
            break
        try:
            proc = _fused(survey, chain)
        except SchedcError:
            refused.append(chain.loops[-1])
    return proc


def _steps_in_time(survey: Survey) -> Iterator[ForCursor]:
    """The loops that sweep the same arrays in every trip, where those outgrow a cache and a few of
    their rows do not."""
    for loop, count in survey.trips.items():
        arrays = [touch for touch in survey.touches(loop) if touch.shape]
        size = _bytes_in(survey, loop, arrays)
        rows = max(
            (survey.trips.get(s, 1) for s in loop.body() if isinstance(s, ForCursor)), default=1
        )
        repeats = count >= 2 and not any(loop in touch.moves for touch in arrays)
        outgrown = [cache for cache in (L2, L3) if size > 4 * cache]
        if repeats and outgrown and WAVE * size / rows < outgrown[-1] and survey.goal.threads == 1:
            yield loop


def _with_steps_fused(proc: Procedure, loop: ForCursor, goal: Goal) -> Procedure:
    """Several steps cross the arrays as one wave, if all their sweeps can."""
    sweeps = len(loop.body())
    steps = min(goal.pick("sweeps", (4, 1, 6)), MOST_LOOPS) // sweeps
    if steps < 2 or not all(isinstance(s, ForCursor) for s in loop.body()):
        return proc
    wide = primitives.divide_loop(proc, loop, steps, [loop.name(), f"{loop.name()}j"], tail="cut")
    wide = primitives.unroll_loop(wide, wide.forward(loop).body()[0])
    fused = proc
    for _ in range(2):  # the first time may only make a branch in which the sweeps are long enough
        survey = Survey.of(wide, goal)
        inside = wide.forward(loop).is_ancestor_of
        chain = next((c for c in _chains(survey, []) if inside(c.loops[0])), None)
        if not chain or len(chain.loops) < steps * sweeps:
            break
        wide = fused = _fused(survey, chain)
    return fused


def _chains(survey: Survey, refused: list[ForCursor]) -> Iterator[Chain]:
    """A chain reaches over a loop that has nothing to do with it."""
    least = LEAST_SHARE * sum(body.work for body in survey.bodies)
    for first in survey.trips:
        chain = Chain([first], [0], True)
        for loop in (s for s in following(first) if isinstance(s, ForCursor)):
            if loop not in refused and (longer := _extended(survey, chain, loop)):
                chain = longer
            elif any(_conflicts(survey, earlier, loop) for earlier in chain.loops):
                break
        if len(chain.loops) > 1 and sum(map(survey.work, chain.loops)) > least:
            yield chain


def _conflicts(survey: Survey, first: ForCursor, second: ForCursor) -> bool:
    pairs = product(survey.touches(first), survey.touches(second))
    return any(a.buffer == b.buffer and (a.writes or b.writes) for a, b in pairs)


def _extended(survey: Survey, chain: Chain, loop: ForCursor) -> Chain | None:
    first = chain.loops[0]
    if len(chain.loops) == MOST_LOOPS or (trips(first) - trips(loop)).constant() is None:
        return None
    if any(survey.is_scheduled(each) or each.mode() != "seq" for each in (first, loop)):
        return None
    lags, shared = [], []
    for earlier, delay in zip(chain.loops, chain.delays):
        for a, b in product(survey.touches(earlier), survey.touches(loop)):
            if a.buffer == b.buffer:
                shared += [a] if earlier in a.moves and loop in b.moves else []
                if a.writes or b.writes:
                    lags += [delay + lag for lag in _lags(survey, earlier, a, loop, b)]
    if not shared or max(map(abs, lags), default=0) > LONGEST_DELAY:
        return None
    start = (first.lo() - loop.lo()).constant() or 0
    delay = ceil(max(lags, default=start))
    is_pointwise = chain.is_pointwise and min(lags, default=delay) == delay
    if survey.trips[loop] < 4 * abs(delay - start):
        return None
    if not _pays(survey, [first, loop], shared, is_pointwise):
        return None
    return Chain([*chain.loops, loop], [*chain.delays, delay], is_pointwise)


def _lags(survey: Survey, first: ForCursor, a: Touch, second: ForCursor, b: Touch) -> list[float]:
    """The least and most by which the first loop's trip exceeds the second's, where they meet."""
    for dim, (step, other) in enumerate(zip(a.moves.get(first, ()), b.moves.get(second, ()))):
        if step and step == other and not (a.is_indirect or b.is_indirect):
            gap = b.place[dim] - a.place[dim]
            gap += step * (survey.middles[first] - survey.middles[second])
            spread = _reach(survey, a, dim, first) + _reach(survey, b, dim, second)
            return [round((gap + way * spread) / step, 3) for way in (-1, 1)]
    return [inf]


def _reach(survey: Survey, touch: Touch, dim: int, loop: ForCursor) -> float:
    """How far the loops within this one take an index from its middle."""
    inner = (each for each in touch.moves if each != loop and loop.is_ancestor_of(each))
    return sum(abs(touch.moves[each][dim]) * (survey.trips[each] - 1) / 2 for each in inner)


def _pays(survey: Survey, loops: list[ForCursor], shared: list[Touch], is_pointwise: bool) -> bool:
    if not any(loops_in(loop.body()) for loop in loops):
        return is_pointwise and not any(survey.carried(loop) == "order" for loop in loops)
    are_axes = {_is_axis(survey, loop) for loop in loops}
    if True in are_axes:
        return is_pointwise and are_axes == {True}
    saves_a_buffer = any(isinstance(touch.buffer, AllocCursor) for touch in shared)
    size = _bytes_in(survey, loops[0], shared)
    if is_pointwise:
        return saves_a_buffer or size > L1
    return survey.goal.threads == 1 and size > (L1 if saves_a_buffer else 2 * L2)


def _bytes_in(survey: Survey, loop: ForCursor, touches: list[Touch]) -> float:
    """How much of their buffers one run of such a loop covers."""
    depth = len(loops_around(loop))
    sizes = {}
    for touch in touches:
        counts = (survey.trips[s] for s in touch.moves if len(loops_around(s)) >= depth)
        sizes[touch.buffer] = min(touch.size, touch.element * prod(counts))
    return sum(sizes.values())


def _is_axis(survey: Survey, loop: ForCursor) -> bool:
    plans = ranked_plans(survey, max(survey.within(loop), key=lambda body: body.work))
    return bool(plans) and plans[0].axis == loop


def _fused(survey: Survey, chain: Chain) -> Procedure:
    proc, first = survey.proc, chain.loops[0]
    start, end = common_range(chain.loops, chain.delays)
    if not first.proves(start <= end):  # the next round finds the chain again, in this branch
        return primitives.specialize(proc, first.expand(), start <= end)
    buffers = {t.buffer: None for loop in chain.loops for t in survey.touches(loop) if t.shape}
    proc, fused = fuse_loops(proc, chain.loops, chain.delays)
    for alloc in (b for b in buffers if isinstance(b, AllocCursor)):
        with suppress(SchedcError):
            if not any(loop.is_ancestor_of(alloc) for loop in chain.loops):
                proc = shrink_buffer(proc, alloc)
                proc = proc if chain.is_pointwise else _as_ring(proc, alloc, fused, survey.goal)
    return proc


def _as_ring(proc: Procedure, alloc: AllocCursor, loop: ForCursor, goal: Goal) -> Procedure:
    survey, alloc, loop = Survey.of(proc, goal), proc.forward(alloc), proc.forward(loop)
    touches = [touch for touch in survey.touches(loop) if touch.buffer == alloc]
    for dim, step in enumerate(touches[0].moves.get(loop, ())):
        if step:
            ends = [
                t.place[dim] + way * _reach(survey, t, dim, loop)
                for t in touches
                for way in (-1, 1)
            ]
            rows = round(max(ends) - min(ends) + JAM_ROOM * abs(step))
            return primitives.resize_dim(proc, alloc, dim, rows, 0, fold=True)
    return proc
