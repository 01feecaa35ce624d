"""`report` itself: one checked race, with the machine's limits among the contestants."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

from schedc.errors import SchedcTypeError, SchedcValueError, entry_point
from schedc.functions.base import Function
from schedc.functions.building import algorithm_of
from schedc.handles.procedure import Procedure
from schedc.ir.nodes import Proc
from schedc.reporting import limits
from schedc.reporting.counting import work_of
from schedc.reporting.results import Report
from schedc.reporting.rivals import (
    Field,
    arguments_for,
    differing,
    require_agreement,
    results_by_name,
)
from schedc.reporting.sampling import loop_shares
from schedc.reporting.timing import race
from schedc.runtime import foreign
from schedc.runtime.kernel import Kernel, has_parallel_loop
from schedc.runtime.runners import InProcess
from schedc.runtime.signature import Signature
from schedc.runtime.threads import get_num_threads

Rivals = Mapping[str, Callable[..., Any]]

_ROUNDS, _PATIENCE = 40, 5.0


@entry_point
def report(
    p: Procedure | Kernel | Function,
    inputs: Mapping[str, Any],
    rivals: Rivals | None = None,
    *,
    tolerance: float | None = None,
    rounds: int | None = None,
    loops: bool = True,
    copy: bool = True,
) -> Report:
    """Time `p` and its rivals in turns, and find its rates and each loop's share of its time.

    inputs: the arguments of one call, by name.
    rivals: each takes the inputs that it names, and returns the results or writes them in place.
        One that disagrees with `p` raises `NotEquivalentError`.
    tolerance: the relative error allowed in that. By default integers must be equal, and floats
        must agree in half of their digits.
    rounds: the turns that each has. By default 40, or fewer if they would take over 5 s.
    loops: whether to look at the loops, which takes a second build.
    copy: false to run on the given arrays, and put back afterwards what `p` writes.
    """
    rivals = {} if rivals is None else rivals
    _check_options(p, inputs, rivals, tolerance, rounds, loops=loops, copy=copy)
    given = Field({k: v.detach() if foreign.is_tensor(v) else v for k, v in inputs.items()})
    field = given.copy() if copy else given
    subject = _subject(p, field)
    calls, homes = {}, {}
    for name, rival in rivals.items():
        args, kwargs = arguments_for(name, rival, field.values, subject.read)
        calls[name] = partial(rival, *args, **kwargs)
        # One that takes no arguments can only be working on the caller's own arrays.
        homes[name] = field if args or kwargs else given
    start = given.contents(given.arrays if copy else subject.results)
    with ExitStack() as cleanup:
        if given in (field, *homes.values()):
            cleanup.callback(given.restorer(start))
        expected, changed = subject.outcome(field), set[str]()
        if differing(expected, subject.outcome(field)):  # it builds on what it wrote before
            changed |= expected.keys() & start.keys()
        for name, call in calls.items():
            homes[name].restorer(start)()
            found = {**homes[name].arrays, **results_by_name(call(), subject.results)}
            require_agreement(name, found, expected, tolerance)
            changed |= set(differing(start, homes[name].arrays)) - expected.keys()
        field.restorer(start)()
        reset = field.restorer({name: start[name] for name in changed}) if changed else None
        return _measure(subject, calls, reset, rounds, loops)


class _Subject(NamedTuple):
    call: Callable[[], Any]
    kernel: Kernel
    algorithm: Proc
    values: list[Any]  # for each of the kernel's parameters
    read: list[str]  # the inputs, but for sizes and what is written
    results: list[str]
    outputs: list[str]  # the results that the call returns
    threads: int

    def outcome(self, field: Field) -> dict[str, Any]:
        returned = Field(results_by_name(self.call(), self.outputs)).arrays
        return {**returned, **field.contents(self.results)}


def _subject(p: Procedure | Kernel | Function, field: Field) -> _Subject:
    outputs, threads = [], get_num_threads()
    if isinstance(p, Function):
        procedure, outputs = p.procedure_for(**field.values), p._interface.outputs
        kernel, threads = procedure.compile(), min(threads, p._most_threads or threads)
        arguments = p._checked((), field.values)[1].arguments(outputs)
    else:
        kernel = p if isinstance(p, Kernel) else p.compile()
        procedure = p if isinstance(p, Procedure) else Procedure._of(kernel._proc)
        arguments = Signature.of(kernel._proc).bind((), field.values)
    if not isinstance(runner := kernel.target.runner, InProcess) or runner.obstacle():
        message = f"`{kernel.target.name}` is not this CPU, so its times here would mean nothing"
        raise SchedcValueError(message)
    by_name = {s.text: value for s, value in (arguments.controls | arguments.arrays).items()}
    signature = Signature.of(kernel._proc)
    names = [param.name.text for param in signature.params]
    written = [param.name.text for param in signature.params if param.name in signature.written]
    sizes = {rule.size.name.text for rule in signature.size_rules()}
    return _Subject(
        partial(p if isinstance(p, Function) else kernel, **field.values),
        kernel,
        algorithm_of(procedure),
        [by_name[name] for name in names],
        [name for name in names if name in field.values and name not in {*written, *sizes}],
        outputs + [name for name in written if name not in outputs],
        outputs,
        threads if has_parallel_loop(kernel._proc) else 1,
    )


def _measure(
    subject: _Subject,
    rivals: Rivals,
    reset: Callable[[], None] | None,
    rounds: int | None,
    loops: bool,
) -> Report:
    work, threads = work_of(subject.algorithm, subject.values), subject.threads
    peaks = limits.multiply_adds(work.precision, threads) if work.flops else []
    copies = limits.copies(int(work.bytes), threads) if work.bytes else []
    calls = [subject.call, *rivals.values(), *(ideal.call for ideal in peaks + copies)]
    # One library's idle threads spin for a while, which would slow the next library's.
    turn, rest = (0.03, 0.15) if threads > 1 else (0.001, 0.0)
    patience = float("inf") if rounds else _PATIENCE
    contestants = dict(enumerate(calls))
    timings = race(contestants, rounds or _ROUNDS, turn, rest=rest, reset=reset, patience=patience)
    best = iter([timing.best for timing in timings.values()])
    seconds, rival_seconds = next(best), {name: next(best) for name in rivals}
    peak, copy = (
        max((ideal.work / next(best) / 1e9 for ideal in ideals), default=None)
        for ideals in (peaks, copies)
    )
    if reset:
        reset()
    return Report(
        name=subject.kernel._proc.name,
        threads=threads,
        seconds=seconds,
        rivals=rival_seconds,
        gflops=work.flops / seconds / 1e9 or None,
        peak_gflops=peak,
        gb_per_s=work.bytes / seconds / 1e9 or None,
        copy_gb_per_s=copy,
        is_upper_bound=work.is_upper_bound,
        loops=loop_shares(subject.kernel, subject.values, seconds) if loops else [],
    )


def _check_options(
    p: object, inputs: object, rivals: object, tolerance: Any, rounds: object, **switches: object
) -> None:
    if not isinstance(p, Procedure | Kernel | Function):
        raise SchedcTypeError(f"`report` takes a procedure, a kernel or a function, not {p!r}")
    for name, value, example in ("inputs", inputs, '"x": x'), ("rivals", rivals, '"NumPy": f'):
        if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
            raise SchedcTypeError(f"`{name}` must be a dict by name, such as {{{example}}}")
    if tolerance is not None and not (isinstance(tolerance, Real) and float(tolerance) >= 0):
        raise SchedcValueError(f"`tolerance` must be a number from 0 up, not {tolerance!r}")
    if rounds is not None and not (type(rounds) is int and rounds >= 1):
        raise SchedcValueError(f"`rounds` must be a positive integer, not {rounds!r}")
    for name, value in switches.items():
        if not isinstance(value, bool):
            raise SchedcTypeError(f"`{name}` must be True or False, not {value!r}")
