"""Timing calls in short turns, so that a change in the machine's load falls on all alike."""

from __future__ import annotations

import random
import statistics
import time
import timeit
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

_Label = TypeVar("_Label")
_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_CALLS_BETWEEN_RESETS = 16
_SHORTEST = 1e-8  # seconds: a coarse clock may see none pass


class Timing(NamedTuple):
    """Seconds for one call: in the best turn, and in the median one."""

    best: float
    median: float


def race(
    contestants: Mapping[_Label, Callable[[], object] | str],
    rounds: int = 31,
    round_seconds: float = 0.005,
    *,
    names: dict[str, Any] | None = None,
    rest: float = 0.0,
    reset: Callable[[], None] | None = None,
    patience: float = float("inf"),
    clock: Callable[[], float] = time.perf_counter,
) -> dict[_Label, Timing]:
    """Give each contestant `rounds` turns, or as many as start within `patience` seconds.

    A contestant may be a statement, run with the variables in `names`. That leaves out the cost of
    a lambda, which matters below a microsecond. Each turn starts after `rest` seconds of sleep.
    `reset` runs, untimed, every few calls.
    """

    def seconds_each(timer: timeit.Timer, calls: int) -> float:
        if reset is None:
            return timer.timeit(calls) / calls
        total, stretches = 0.0, range(0, calls, _CALLS_BETWEEN_RESETS)
        for done in stretches:
            reset()
            total += timer.timeit(min(stretches.step, calls - done))
        return total / calls

    def take_turn(label: _Label) -> float:
        """Its length follows the best time so far, which one interruption cannot spoil."""
        calls = max(1, round(round_seconds / max(least[label], _SHORTEST)))
        seconds = seconds_each(timers[label], calls)
        least[label] = min(least[label], seconds)
        return seconds

    timers = {k: timeit.Timer(code, timer=clock, globals=names) for k, code in contestants.items()}
    least = dict.fromkeys(timers, float("inf"))
    for label in timers:
        take_turn(label)  # one call, which may compile
        if take_turn(label) < round_seconds:
            take_turn(label)
    samples: dict[_Label, list[float]] = {label: [] for label in timers}
    order, rng, deadline = list(timers), random.Random(0), time.monotonic() + patience
    for _ in range(rounds):
        for label in order:
            if rest:
                time.sleep(rest)
            samples[label].append(take_turn(label))
        rng.shuffle(order)  # nobody always inherits the same neighbour's cache
        if time.monotonic() > deadline:
            break
    return {label: Timing(min(s), statistics.median(s)) for label, s in samples.items()}


def duration(seconds: float) -> str:
    scale, unit = next((pair for pair in _UNITS if seconds >= 0.9995 * pair[0]), _UNITS[-1])
    return f"{seconds / scale:.3g} {unit}"
