"""Spending a budget: each choice that a stage offered is changed in turn, and timed by `tune`."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from itertools import zip_longest
from math import isfinite
from numbers import Real
from typing import Any

from tqdm.auto import tqdm

from schedc import Procedure, tune
from schedc.errors import SchedcTypeError, SchedcValueError
from schedc.stdlib.arguments import expect
from schedc.stdlib.auto.goal import Goal

Choices = dict[str, Any]

CLEAR_GAIN = 1.03  # less than this may be noise
TRIALS = 4  # inputs on which `tune` checks a candidate, all of whose steps are proved


def expect_budget(budget: object, inputs: object, executor: object) -> None:
    if not isinstance(budget, Real) or isinstance(budget, bool):
        raise SchedcTypeError(f"`budget` must be a number of seconds, not {budget!r}")
    if not isfinite(budget) or budget < 0:
        raise SchedcValueError(f"`budget` must be finite and not negative, not {budget}")
    expect(executor, Executor | None, "a concurrent.futures.Executor")
    if budget and inputs is None:
        raise SchedcValueError("a `budget` needs `inputs` to time the candidates on")


def search(
    algorithm: Procedure,
    schedule: Callable[[Goal], Procedure],
    goal: Goal,
    budget: float,
    executor: Executor | None,
) -> Procedure:
    """The best so far meets its neighbours, a few at a time, and gives way only to a clear gain."""
    best, chosen = schedule(goal), dict[str, Any]()
    tried, waiting = [best], _changes(goal)
    with tqdm(desc=algorithm.name(), total=budget, bar_format=_BAR, disable=None) as bar:
        start, gain, seconds_each = time.monotonic(), 1.0, 0.0
        while waiting and (left := budget - (time.monotonic() - start)) > 2 * seconds_each:
            began, rivals = time.monotonic(), list[tuple[Choices, Procedure]]()
            count = min(int(left / seconds_each) - 1, 4) if seconds_each else 1
            while waiting and len(rivals) < count:
                choices = {**chosen, **waiting.pop(0)}
                if (made := schedule(replace(goal, choices=choices))) not in tried:
                    tried.append(made)
                    rivals.append((choices, made))
            if not rivals:
                break
            times = _race(algorithm, [best, *(made for _, made in rivals)], goal, executor)
            winner = min(times, key=times.__getitem__)
            if 0 in times and times[0] > CLEAR_GAIN * times[winner]:
                (chosen, best), gain = rivals[winner - 1], gain * times[0] / times[winner]
            seconds_each = (time.monotonic() - began) / (len(rivals) + 1)
            bar.set_postfix_str(f"{len(tried)} timed, {gain:.2f}x", refresh=False)
            bar.update(min(time.monotonic() - start, budget) - bar.n)
    return best


_BAR = "{desc}: {bar} {n:.0f}/{total:.0f} s{postfix}"


def _changes(goal: Goal) -> list[Choices]:
    """Every choice's second option, then its third, and so on."""
    others = [[{name: value} for value in options[1:]] for name, options in goal.offered.items()]
    return [change for rank in zip_longest(*others) for change in rank if change]


def _race(
    algorithm: Procedure, procs: list[Procedure], goal: Goal, executor: Executor | None
) -> dict[int, float]:
    """Seconds by position, for those that ran."""
    assert goal.inputs is not None
    result = tune(
        algorithm,
        lambda position: procs[position],
        {"position": range(len(procs))},
        goal.inputs,
        target=goal.platform,
        executor=executor,
        finalists=len(procs),
        trials=TRIALS,
        progress=False,
    )
    return {c.parameters["position"]: c.seconds for c in result.candidates if c.seconds}
