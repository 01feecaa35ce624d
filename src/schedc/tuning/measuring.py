"""The process that builds, checks and times candidates. Its argument is the job's folder."""

from __future__ import annotations

import pickle
import resource
import sys
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from time import perf_counter, thread_time

from schedc.errors import NotEquivalentError, SchedcValueError
from schedc.handles.procedure import check_equivalent
from schedc.runtime.program import Function
from schedc.tuning.inputs import Call, unpack_inputs
from schedc.tuning.isolation import Job, Outcome
from schedc.tuning.results import Status

_TURN_SECONDS = 0.01


def measure(job: Job) -> Outcome:
    procs, target, algorithm = pickle.loads(job.contestants)
    functions = [proc.compile(target).function for proc in procs]
    calls = unpack_inputs(job.inputs)
    for proc, function in zip(procs, functions):
        try:
            for call in calls:
                function(**call)
        except SchedcValueError as error:
            return Outcome(Status.REFUSED, error.message)
        try:
            if algorithm is not None:
                check_equivalent(algorithm, proc, target, trials=job.trials, seed=job.seed)
        except NotEquivalentError as error:
            return Outcome(Status.WRONG, error.message)
    return Outcome(Status.TIMED, seconds=_race(functions, calls, job.rounds))


def _race(functions: Sequence[Function], calls: Sequence[Call], rounds: int) -> list[float]:
    """Each one's time for a call in its median turn. Short turns share any load alike."""
    stream = cycle(calls)
    counts = [_calls_per_turn(function, stream, len(calls)) for function in functions]
    samples: list[list[float]] = [[] for _ in functions]
    for first in range(rounds):
        for turn in range(first, first + len(functions)):
            k = turn % len(functions)
            samples[k].append(_time(functions[k], stream, counts[k]) / counts[k])
    return list(map(median, samples))


def _calls_per_turn(function: Function, stream: Iterator[Call], count: int) -> int:
    """A multiple of `count`, so that every turn makes each call equally often."""
    while _time(function, stream, count) < _TURN_SECONDS / 2:
        count *= 2
    return count


def _time(function: Function, stream: Iterator[Call], count: int) -> float:
    """CPU time leaves out the turns of other programs, but is right only if nothing waited."""
    waits, wall, cpu = _waits(), perf_counter(), thread_time()
    for call in islice(stream, count):
        function(**call)
    cpu, wall = thread_time() - cpu, perf_counter() - wall
    return cpu if cpu > 0 and _waits() == waits else wall


def _waits() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


def main(folder: Path) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash is a result, and leaves no file
    try:
        outcome = measure(pickle.loads((folder / "job").read_bytes()))
    except Exception as error:
        outcome = Outcome(Status.FAILED, f"{type(error).__name__}: {error}")
    (folder / "outcome").write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
