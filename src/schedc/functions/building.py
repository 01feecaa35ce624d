"""From a scheduled procedure to what a function loads. A later process needs none of this."""

from __future__ import annotations

import itertools
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from schedc.analysis.context import Context
from schedc.analysis.effects import Effects
from schedc.analysis.flow import find_exposed_read
from schedc.authoring.primitives import simplify
from schedc.errors import LimitError, SchedcTypeError
from schedc.handles.procedure import Procedure
from schedc.ir.nodes import Proc
from schedc.runtime.in_process import Binary, build_binary
from schedc.runtime.kernel import program_for, unit_for
from schedc.runtime.program import Program
from schedc.runtime.runners import InProcess
from schedc.runtime.targets import resolve_target

_PATIENCE, _TICK = 1.0, 0.2  # seconds


def build_native(p: Procedure, most_threads: int = 0) -> tuple[Program, Binary]:
    target = resolve_target("native")
    program = program_for(p._ir, unit_for(p._ir, target), target)
    return program, build_binary(program, InProcess().link_flags, most_threads)


def algorithm_of(p: Procedure) -> Proc:
    """The oldest version of a procedure that has its parameters, and so its results."""

    def signature(proc: Proc) -> list[object]:
        return [(param.name, param.type, param.shape) for param in proc.params]

    own = signature(p._ir)
    return p._version.earliest(lambda version: signature(version.proc) == own).proc


def version_of(algorithm: Procedure, result: object) -> Procedure:
    """A schedule's result. Calls are checked against the algorithm, so it may demand no more."""

    def demands(p: Procedure) -> set[object]:
        asserts = simplify(p)._ir.asserts if p._ir.asserts else ()
        return {*((each.name, each.is_window, each.mem) for each in p._ir.params), *asserts}

    is_derived = isinstance(result, Procedure) and algorithm_of(result) is algorithm._ir
    if isinstance(result, Procedure) and is_derived and demands(result) <= demands(algorithm):
        return result
    raise SchedcTypeError(
        f"`schedule` must rewrite `{algorithm.name()}`, and keep its parameters and asserts",
        hint="write each assert in the function, or schedule a `@proc` and pass it to `function`",
    )


def outputs_to_zero(p: Procedure, outputs: Sequence[str]) -> list[str]:
    """Those that it is not proved to overwrite, wholly, before any of them is used."""
    proc, overwritten = algorithm_of(p), set()
    with suppress(LimitError):
        effects = Effects.of(Context.entry(proc), proc.body)
        for param in (param for param in proc.params if param.name.text in outputs):
            returned = effects.then_read(effects.context.buffer(param.name), param)
            if not find_exposed_read(returned.on(param.name)):
                overwritten.add(param.name.text)
    return [name for name in outputs if name not in overwritten]


@contextmanager
def progress(title: str) -> Iterator[Callable[[str], None]]:
    """Once the work has taken a while, a terminal shows its stage, which the result sets."""
    stages, done, started = ["starting"], threading.Event(), time.monotonic()
    terminal = sys.stderr

    def show() -> None:
        for spinner in itertools.cycle("|/-\\"):
            seconds = time.monotonic() - started
            terminal.write(f"\r\x1b[K{spinner} schedc: {stages[-1]} {title}, {seconds:.0f} s")
            terminal.flush()
            if done.wait(_TICK):
                break
        terminal.write("\r\x1b[K")
        terminal.flush()

    timer = threading.Timer(_PATIENCE, show)
    if terminal is not None and terminal.isatty():
        timer.start()
    try:
        yield stages.append
    finally:
        timer.cancel()
        done.set()
        if timer.is_alive():
            timer.join()
