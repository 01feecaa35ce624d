"""The process that builds, checks and times candidates. Its argument is the job's folder."""

from __future__ import annotations

import pickle
import resource
import sys
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter, thread_time

from schedc.errors import NotEquivalentError, SchedcValueError
from schedc.handles.procedure import check_equivalent
from schedc.reporting.timing import race
from schedc.tuning.inputs import unpack_inputs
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
    statements = {k: f"for call in calls: functions[{k}](**call)" for k in range(len(procs))}
    names = {"calls": calls, "functions": functions}
    timings = race(statements, job.rounds, _TURN_SECONDS, names=names, clock=_clock().__next__)
    return Outcome(Status.TIMED, seconds=[each.median / len(calls) for each in timings.values()])


def _clock() -> Iterator[float]:
    """CPU time leaves out the turns of other programs, but is right only if nothing waited."""
    total = 0.0
    while True:
        waits, wall, cpu = _waits(), perf_counter(), thread_time()
        yield total
        cpu, wall = thread_time() - cpu, perf_counter() - wall
        total += cpu if cpu > 0 and _waits() == waits else wall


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
