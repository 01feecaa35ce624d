"""Keeping a candidate that crashes or hangs from taking the search with it."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, NoReturn

from schedc.tuning.results import Status


class Job(NamedTuple):
    """Procedures to time in turns. They stay pickled, so an executor moves only plain data."""

    contestants: bytes  # a list of procedures, the target, and the algorithm or None for no check
    inputs: bytes
    rounds: int
    trials: int
    seed: int
    timeout: float
    module_path: Sequence[str]


class Outcome(NamedTuple):
    status: Status
    reason: str = ""
    seconds: Sequence[float] = ()


class OutOfTime(BaseException):
    """No `except Exception` in a schedule swallows it."""


def run_apart(job: Job) -> Outcome:
    """Run the job in a new process. That suits any executor, even one whose workers are daemons."""
    module_path = os.pathsep.join(dict.fromkeys([*sys.path, *job.module_path]))
    with tempfile.TemporaryDirectory(prefix="schedc-tune-") as name:
        folder = Path(name)
        (folder / "job").write_bytes(pickle.dumps(job))
        with open(folder / "log", "wb") as log:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "schedc.tuning.measuring", name],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                env={**os.environ, "PYTHONPATH": module_path},
                process_group=0,
            )
        try:
            code = child.wait(job.timeout)
        except subprocess.TimeoutExpired:
            return Outcome(Status.TIMEOUT, f"no result in {job.timeout:g} s")
        finally:
            if child.returncode is None:
                os.killpg(child.pid, signal.SIGKILL)  # the group holds any compiler that it started
                child.wait()
        if code == 0 and (folder / "outcome").exists():
            outcome: Outcome = pickle.loads((folder / "outcome").read_bytes())
            return outcome
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        last_words = (folder / "log").read_text(errors="replace")[-2000:]
        return Outcome(Status.CRASHED, f"{cause}\n{last_words}".rstrip())


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raise `OutOfTime` in the block. Only the main thread can, and only if the alarm is free."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return

    def interrupt(*_: object) -> NoReturn:
        raise OutOfTime

    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
