"""The search: schedule each point, have it measured, then time the best few side by side."""

from __future__ import annotations

import inspect
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, as_completed
from dataclasses import dataclass, field, replace
from typing import Any

from schedc.errors import (
    SchedcError,
    SchedcTypeError,
    SchedcValueError,
    SchedulingError,
    entry_point,
    warn,
)
from schedc.handles.procedure import Procedure
from schedc.runtime.targets import resolve_target
from schedc.tuning.inputs import Inputs, pack_inputs
from schedc.tuning.isolation import Job, Outcome, OutOfTime, deadline, run_apart
from schedc.tuning.results import Candidate, Status, Tuning, ranked
from schedc.tuning.space import Point, Space, points_of

_FIRST_ROUNDS, _FINAL_ROUNDS = 7, 31
_LONGEST_TIMEOUT = 10**6

Progress = Callable[[int, int, Candidate], object]


@entry_point
def tune(
    algorithm: Procedure,
    schedule: Callable[..., Procedure],
    space: Space,
    inputs: Inputs,
    *,
    target: Any = "native",
    executor: Executor | None = None,
    budget: int | None = None,
    finalists: int = 5,
    trials: int = 20,
    timeout: float = 120,
    seed: int = 0,
    progress: bool | Progress = True,
) -> Tuning:
    """Find the parameters for which `schedule(**parameters)` runs fastest on `inputs`.

    space: `{name: values}` for every combination, or a list of `{name: value}`.
    inputs: one call's arguments by name, a list of calls, or a function that gives either.
    executor: where candidates are built, checked and timed. By default, here and one at a time.
    budget: try only this many points, drawn at random from `seed`.
    finalists: how many of the fastest are timed again, in turns, to choose the best.
    trials: on how many generated inputs each candidate must agree with `algorithm`.
    timeout: seconds to schedule one candidate, and again to build, check and time it.
    progress: whether to report each candidate on stderr, or a `function(done, total, candidate)`.
    """
    _require_kinds(algorithm, schedule, executor, progress)
    _require_numbers(timeout, seed, budget=budget, finalists=finalists, trials=trials)
    points = points_of(space, budget, seed)
    _require_parameters(schedule, points)
    resolved = resolve_target(target)
    module_path = [os.path.abspath(folder) for folder in sys.path]
    search = _Search(
        points,
        "native" if resolved is resolve_target("native") else resolved,  # the worker's own machine
        Job(b"", pack_inputs(inputs), _FIRST_ROUNDS, trials, seed, timeout, module_path),
        executor or _AtOnce(),
        progress if callable(progress) else _print_progress if progress else None,
    )
    search.try_all(algorithm, schedule)
    return search.choose(finalists)


class _AtOnce(Executor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


@dataclass
class _Search:
    """Candidates are known by their position among `points`."""

    points: Sequence[Point]
    target: object
    job: Job
    executor: Executor
    progress: Progress | None
    procs: dict[int, Procedure] = field(default_factory=dict)
    candidates: dict[int, Candidate] = field(default_factory=dict)

    def try_all(self, algorithm: Procedure, schedule: Callable[..., Procedure]) -> None:
        running: dict[Future[Outcome], int] = {}
        try:
            for k, point in enumerate(self.points):
                made = _scheduled(schedule, point, self.job.timeout)
                if isinstance(made, Outcome):
                    self._record(k, made)
                    continue
                self.procs[k] = made
                running[self._submit(self.job, [k], algorithm)] = k
                for future in [future for future in running if future.done()]:
                    self._record(running.pop(future), _outcome(future))
            for future in as_completed(running):
                self._record(running[future], _outcome(future))
        finally:
            for future in running:
                future.cancel()

    def choose(self, finalist_count: int) -> Tuning:
        candidates = [self.candidates[k] for k in range(len(self.points))]
        order = ranked(candidates)
        finalists = [k for k in order[:finalist_count] if candidates[k].status is Status.TIMED]
        if not finalists:
            raise SchedulingError(
                "\n  ".join(["no candidate ran", *(str(candidates[k]) for k in order[:10])]),
                hint="call the schedule on one point, and its result on the inputs, to see more",
            )
        if len(finalists) > 1:
            longer = self.job.timeout * len(finalists) * _FINAL_ROUNDS / _FIRST_ROUNDS
            job = self.job._replace(rounds=_FINAL_ROUNDS, timeout=longer)
            final = _outcome(self._submit(job, finalists, None))
            if not final.seconds:
                warn(f"the finalists keep their first times: {final.status}: {final.reason}")
            for k, seconds in zip(finalists, final.seconds):
                candidates[k] = replace(candidates[k], status=Status.FINALIST, seconds=seconds)
            order = ranked(candidates)
        return Tuning(self.procs[order[0]], [candidates[k] for k in order])

    def _submit(self, job: Job, which: list[int], algorithm: Procedure | None) -> Future[Outcome]:
        contestants = pickle.dumps(([self.procs[k] for k in which], self.target, algorithm))
        return self.executor.submit(run_apart, job._replace(contestants=contestants))

    def _record(self, k: int, outcome: Outcome) -> None:
        seconds = outcome.seconds[0] if outcome.seconds else None
        self.candidates[k] = Candidate(self.points[k], outcome.status, seconds, outcome.reason)
        if self.progress:
            self.progress(len(self.candidates), len(self.points), self.candidates[k])


def _scheduled(
    schedule: Callable[..., Procedure], point: Point, timeout: float
) -> Procedure | Outcome:
    """It runs in this process, so it may be any closure, and its result keeps its history."""
    try:
        with deadline(timeout):
            made = schedule(**point)
    except OutOfTime:
        return Outcome(Status.TIMEOUT, f"still scheduling after {timeout:g} s")
    except SchedcError as error:
        return Outcome(Status.REFUSED, str(error))
    except Exception as error:
        return Outcome(Status.FAILED, f"{type(error).__name__}: {error}")
    if not isinstance(made, Procedure):
        raise SchedcTypeError(f"the schedule must return a Procedure, not {made!r}")
    return made


def _outcome(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except Exception as error:  # the executor lost its worker
        return Outcome(Status.CRASHED, f"{type(error).__name__}: {error}")


def _print_progress(done: int, total: int, candidate: Candidate) -> None:
    print(f"[{done:>{len(str(total))}}/{total}] {candidate}", file=sys.stderr, flush=True)


def _require_kinds(algorithm: object, schedule: object, executor: object, progress: object) -> None:
    if not isinstance(algorithm, Procedure):
        raise SchedcTypeError(f"`algorithm` must be a Procedure, not {algorithm!r}")
    if isinstance(schedule, Procedure) or not callable(schedule):
        raise SchedcTypeError(f"`schedule` must be a function of the parameters, not {schedule!r}")
    if not isinstance(executor, Executor | None):
        raise SchedcTypeError(
            f"`executor` must be a concurrent.futures.Executor, not {type(executor).__name__}",
            hint="for Dask, pass `client.get_executor()`",
        )
    if not isinstance(progress, bool) and not callable(progress):
        raise SchedcTypeError(f"`progress` must be True, False or a function, not {progress!r}")


def _require_numbers(timeout: object, seed: object, **counts: object) -> None:
    for name, count in counts.items():
        if (type(count) is not int or count < 1) and (name, count) != ("budget", None):
            raise SchedcValueError(f"`{name}` must be a positive integer, not {count!r}")
    if type(seed) is not int or not 0 <= seed < 2**64:
        raise SchedcValueError(f"`seed` must be an unsigned 64-bit integer, not {seed!r}")
    if not isinstance(timeout, int | float) or not 0 < timeout <= _LONGEST_TIMEOUT:
        raise SchedcValueError(
            f"`timeout` must be above 0 and at most {_LONGEST_TIMEOUT} seconds, not {timeout!r}"
        )


def _require_parameters(schedule: Callable[..., Procedure], points: Sequence[Point]) -> None:
    signature = inspect.signature(schedule)
    for point in points:
        try:
            signature.bind(**point)
        except TypeError as error:
            raise SchedcTypeError(
                f"the schedule cannot be called with {point}: {error}",
                hint=f"its parameters are {', '.join(signature.parameters) or 'none'}; "
                "fix those that are not searched with `functools.partial`",
            ) from None
