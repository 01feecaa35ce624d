"""The cycles that a body takes, with its loops in some order, one of them vectorized, and some
jammed. The machine is a plain one: choices need only be ranked rightly."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, product
from math import ceil, inf, log2, pow, prod
from typing import NamedTuple

from schedc.authoring.cursors import ExternFunctionCursor, ForCursor, IfCursor
from schedc.errors import SchedcValueError
from schedc.stdlib.auto.survey import Body, Survey, Touch, arithmetic_in, from_data
from schedc.stdlib.traversal import Write, accesses, exprs_in, loops_in, solid, uses_variable
from schedc.stdlib.traversal import trips as trips_of

L1, L2, L3 = 32 << 10, 512 << 10, 16 << 20  # bytes
MISSES = {L1: 1.0, L2: 2.0, L3: 6.0}  # cycles for each line of a stream that a cache lacks
SCATTERED = 3  # how much more a line costs where no prefetcher sees it coming
STARTING_LINES = 12  # what a prefetcher loses at the start of each run
MOST_CHANNELS, MOST_JAMMED_TOUCHES = 4, 30
ROW = 1024  # bytes
LOAD, UNALIGNED_LOAD, STORE, LANE = 0.5, 0.8, 1.0, 1.2  # the last for each lane that moves alone
LATENCY, ENTRY, ACROSS, STALL, MISPREDICTION = 4.0, 3.0, 6.0, 4.0, 15.0
MASKED_STORE, OVERLAPPED_TRIPS, OVERLAPPED_CHAINS = 4.0, 12, 2.5
MOST_COPIES, MOST_JAMMED_CYCLES = 16, 64  # in a jammed body
MOST_ROWS = 10  # that a jammed body runs along at once: more would share the sets of a cache
DOUBLING, DOUBLING_OF_STORES = 1.05, 1.13  # what twice the code must gain, or twice the rows stored

Order = Sequence[ForCursor]
Tile = Mapping[ForCursor, int]


class Plan(NamedTuple):
    cycles: float
    order: Order
    axis: ForCursor | None  # the loop that is vectorized
    tile: Tile  # by how much each loop is jammed


class Stream(NamedTuple):
    """Touches of one buffer that move together, and so share their lines and their registers."""

    touch: Touch
    addresses: frozenset[float]
    places: tuple[tuple[float, ...], ...]
    steps: Mapping[ForCursor, float]
    is_scalar: bool


class Estimate:
    """A body with its loops in this order. `shuffles` trusts the platform to have instructions
    for short strides and small tables."""

    def __init__(
        self,
        survey: Survey,
        body: Body,
        order: Order,
        shuffles: bool = True,
        trips: Mapping[ForCursor, float] | None = None,
    ) -> None:
        self.survey, self.body, self.order, self.shuffles = survey, body, order, shuffles
        self.trips = {loop: max(survey.trips[loop], 1.0) for loop in order} | dict(trips or {})
        self.last, self.streams = order[-1], _streams(body, order, self.trips)
        self._stores = [s for s in self.streams if s.touch.writes and not s.is_scalar]
        self.misses = list(self._misses())

    def plan(self, axis: ForCursor | None, jammable: Sequence[ForCursor] = ()) -> Plan:
        """With the best tile."""
        is_small = sum(len(s.addresses) for s in self.streams) <= MOST_JAMMED_TOUCHES
        loops = [loop for loop in self.order[:-1] if loop in jammable and is_small][-3:]
        tiles = [
            {loop: factor for loop, factor in zip(loops, factors) if factor > 1}
            for factors in product((1, 2, 4, 8), repeat=len(loops))
            if sum(factor > 1 for factor in factors) <= 2 and prod(factors) <= MOST_COPIES
        ]
        plans = [Plan(self.cycles(axis, tile), self.order, axis, tile) for tile in tiles]
        return min(plans, key=lambda plan: plan.cycles)

    def cycles(self, axis: ForCursor | None, tile: Tile) -> float:
        lanes = self.lanes() if axis else 1
        counts = {loop: self.trips[loop] / (lanes if loop == axis else 1) for loop in self.order}
        if axis:
            counts[axis] = ceil(counts[axis])
        jammed = prod(counts[loop] // by * by / counts[loop] for loop, by in tile.items())
        if not jammed or self._rows(tile, axis) > max(MOST_ROWS, self._rows({}, axis)):
            return inf
        each = self._run(axis, lanes, tile, counts[self.last]) / prod(tile.values())
        if jammed < 1:
            each = jammed * each + (1 - jammed) * self._run(axis, lanes, {}, counts[self.last])
        waits: float = sum(
            cycles / prod(tile.get(loop, 1) for loop in outer if loop not in stream.steps)
            for stream, cycles, outer in self.misses
        )
        for loop, by in tile.items():
            is_stored = any({loop, self.last} <= s.steps.keys() for s in self._stores)
            each *= pow(DOUBLING_OF_STORES if is_stored else DOUBLING, log2(by))
        return each * prod(counts[loop] for loop in self.order[:-1]) + waits

    def runs(self) -> float:
        return prod(self.trips.values())

    def lanes(self) -> int:
        widest = max(self.body.touches, key=lambda touch: touch.element)
        try:
            return self.survey.goal.platform.vector_width(widest.buffer.type())
        except SchedcValueError:
            return 1

    def totals(self) -> list[Stream]:
        """What every trip of the innermost loop updates."""
        return [s for s in self.streams if s.touch.writes and self.last not in s.steps]

    def _run(self, axis: ForCursor | None, lanes: int, tile: Tile, trips: float) -> float:
        """One run of the innermost loop, for all the copies in the tile."""
        copies, once = prod(tile.values()), ENTRY
        each, held = copies * max(self.body.arithmetic, 0.1), 0
        for stream in self.streams:
            count = len(_addresses(stream, tile, axis, lanes))
            cost = 0.0 if stream.is_scalar else count * self._move(stream, axis, lanes)
            if stream.touch.writes and axis and axis not in stream.steps:
                inside = self.order[self.order.index(axis) :]
                if any(loop in stream.steps for loop in inside):
                    return inf  # it would need an array of accumulators
                once += count * ACROSS * (axis == self.last)
            slides = axis != self.last and 1 <= stream.steps.get(self.last, 0) < lanes
            if stream.touch.writes and axis and slides and stream.steps.get(axis) == 1:
                return inf  # each lane would store over its neighbour's last
            if self.last in stream.steps:
                each += cost
                if stream.touch.writes and cost and axis == self.last and self.trips[axis] % lanes:
                    once += copies * MASKED_STORE
                if stream.touch.writes and axis == self.last:
                    each += count * STALL * self._overlaps(stream, tile, lanes, trips)
            else:
                once, held = once + cost, held + count * stream.touch.writes
        too_many = held > self.survey.goal.platform.register_count * 3 // 4
        if tile and (too_many or each > MOST_JAMMED_CYCLES):
            return inf
        if from_data(self.last.hi()):
            once += MISPREDICTION * (2 if axis == self.last else 1)
        chained = [by for loop, by in tile.items() for s in self._stores if loop not in s.steps]
        each = max(each, LATENCY * max(chained, default=0) / OVERLAPPED_CHAINS)
        # The processor overlaps short runs by itself.
        return once + trips * max(each, self._latency(axis) * min(trips / OVERLAPPED_TRIPS, 1))

    def _overlaps(self, stream: Stream, tile: Tile, lanes: int, trips: float) -> bool:
        """Whether a vector is stored, and soon loaded again a few elements on."""
        soon = [*tile, *(self.order[-2:-1] if trips < 4 * OVERLAPPED_TRIPS else ())]
        return stream.steps[self.last] == 1 and any(
            1 <= stream.steps.get(s, 0) < lanes for s in soon
        )

    def _rows(self, tile: Tile, axis: ForCursor | None) -> int:
        """How many far-apart places in large arrays the innermost loop advances through."""
        return len(
            {
                (s.touch.buffer, round((address - s.touch.address) * s.touch.element / ROW))
                for s in self.streams
                if 0 < abs(s.steps.get(self.last, 0)) <= 4 and s.touch.size > L1
                for address in _addresses(s, tile, axis, 1)
            }
        )

    def _latency(self, axis: ForCursor | None) -> float:
        """How long a trip of the innermost loop must wait for the one before."""
        if self.survey.carried(self.last) == "order":
            return 2 * LATENCY
        if axis == self.last:
            return 0.0  # `vectorize` gives it several accumulators
        return max(
            (1 if s.touch.buffer.type().is_integer() else LATENCY for s in self.totals()), default=0
        )

    def _move(self, stream: Stream, axis: ForCursor | None, lanes: int) -> float:
        touch, step = stream.touch, abs(stream.steps.get(axis, 0)) if axis else 0
        is_shifted = axis and len({place[-1:] for place in stream.places}) > 1
        plain = STORE if touch.writes else UNALIGNED_LOAD if is_shifted else LOAD
        if step in (0, 1):
            return plain
        if step < 1 or (self.shuffles and step <= 4):
            return plain * (1 + step)
        is_table = touch.is_indirect and not touch.writes and prod(touch.shape) <= 256
        return lanes * LANE * (1 + touch.writes) / (4 if is_table and self.shuffles else 1)

    def _misses(self) -> Iterator[tuple[Stream, float, Order]]:
        """For each cache and stream: the cycles, and the loops that bring it in afresh."""
        by_size = sorted(self.streams, key=lambda stream: len(stream.places))
        streams = list({(s.touch.buffer, *s.steps.items()): s for s in by_size}.values())
        streams = [stream for stream in streams if not stream.is_scalar]
        line = self.survey.goal.platform.cache_line
        spans = [
            [_span(stream, self.order[depth:], self.trips, line) for stream in streams]
            for depth in range(len(self.order) + 1)
        ]
        rooms = [sum(span.room for span in level) for level in spans]
        whole = sum({s.touch.buffer: s.touch.size for s in streams}.values())
        for capacity, cost in MISSES.items():
            fitting = next((d for d, room in enumerate(rooms) if room <= capacity), len(rooms) - 1)
            fitting = max(fitting, whole > capacity)
            if fitting:  # the loop round those that fit still reuses what its last trip brought
                outer = self.order[: fitting - 1]
                repeats = prod(self.trips[loop] for loop in outer)
                for stream, span, near in zip(streams, spans[fitting - 1], spans[fitting]):
                    slowness = max(near.slowness, span.slowness)
                    yield stream, cost * slowness * span.lines * repeats, outer


class _Span(NamedTuple):
    lines: float
    room: float  # bytes of cache that it takes up
    slowness: float  # of a line, where there are more runs than a prefetcher follows


def _span(stream: Stream, loops: Order, trips: Mapping[ForCursor, float], line: int) -> _Span:
    """The lines that these loops touch."""
    touch = stream.touch
    reaches: dict[float, float] = {}
    for dim, indices in enumerate(zip(*stream.places)):
        if len(set(indices)) > 1 and not touch.is_indirect:
            reaches[touch.element * prod(touch.shape[dim + 1 :])] = len(set(indices))
    for loop in loops:
        if step := abs(stream.steps.get(loop, 0)) * touch.element:
            reaches[step] = reaches.get(step, 1) + trips[loop] - 1
    run, runs = float(touch.element), 1.0
    for step, count in sorted(reaches.items()):
        if step <= max(run, line):
            run += step * (count - 1)
        else:
            runs *= count
    lines = min(runs * ceil(run / line), ceil(touch.size / line))
    slowness = min(1 + STARTING_LINES * line / run, SCATTERED) if runs > 8 else 1
    return _Span(
        lines, lines * line * (4 if slowness == SCATTERED else 1), slowness
    )  # sets collide


def _streams(body: Body, order: Order, trips: Mapping[ForCursor, float]) -> list[Stream]:
    groups: dict[object, Stream] = {}
    for touch in body.touches:
        # A local is in effect an array over the loops that declare it, and must become a real one
        # unless those loops stay outermost.
        steps, owners = dict(touch.steps), [loop for loop in order if loop in touch.owners]
        is_scalar = not touch.shape and owners == list(order[: len(owners)])
        if is_scalar or owners != list(order[: len(owners)]):
            steps = {loop: step * prod(trips[o] for o in owners) for loop, step in steps.items()}
            steps |= {o: prod(trips[i] for i in owners[k + 1 :]) for k, o in enumerate(owners)}
        elif touch.writes and owners:
            steps |= dict.fromkeys(owners, 1e-9)
        key = touch.buffer, touch.writes, *steps.items()
        known = groups.get(key, Stream(touch, frozenset(), (), steps, is_scalar))
        addresses, places = known.addresses | {touch.address}, (*known.places, touch.place)
        groups[key] = known._replace(addresses=addresses, places=places)
    return list(groups.values())


def _addresses(stream: Stream, tile: Tile, axis: ForCursor | None, lanes: int) -> set[float]:
    found = set(stream.addresses)
    for loop, factor in tile.items():
        step = stream.steps.get(loop, 0) * (lanes if loop == axis else 1)
        found = {address + step * copy for address in found for copy in range(factor)}
    return found


def is_rectangular(loop: ForCursor) -> bool:
    """Whether the loops within it run alike in each of its trips."""
    bounds = (e for inner in loops_in(loop.body()) for e in (inner.lo(), inner.hi()))
    return not any(uses_variable(e, loop) for e in bounds)


def channel_loop(survey: Survey, body: Body) -> ForCursor | None:
    """A short loop that, with the one round it, takes arrays straight through, as over a pixel's
    channels. No window spans both, but a C compiler's vectors can, and serve light work well."""
    for outer, loop in pairwise(body.loops):
        count = trips_of(loop).constant()
        if not count or count > MOST_CHANNELS or solid(outer.body()) != [loop]:
            continue
        steps = {(t.steps.get(outer, 0), t.steps.get(loop, 0)) for t in survey.touches(loop)}
        is_straight = (count, 1) in steps and steps <= {(count, 1), (0, 1), (0, 0)}
        is_light = all(arithmetic_in(e) < LATENCY for e in exprs_in(loop, ExternFunctionCursor))
        if is_straight and is_light and survey.carried(loop) == survey.carried(outer) == "nothing":
            return loop
    return None


def may_stop_early(loop: ForCursor) -> bool:
    """Whether all its work is under a test of a local flag, as a `break` leaves it."""
    stmts = solid(loop.body())
    if len(stmts) != 1 or not isinstance(first := stmts[0], IfCursor):
        return False
    written = {a.buffer() for a in accesses(first) if isinstance(a, Write) and not len(a.idx())}
    return any(a.buffer() in written and a.type().is_integer() for a in accesses(first.cond()))
