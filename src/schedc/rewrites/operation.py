"""Declaring a scheduling operation: its arguments, its step in history, and its errors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import cache, partial, wraps
from inspect import signature
from typing import Any, TypeVar

from schedc.cursors.history import Invocation, Step
from schedc.errors import (
    Culprit,
    LimitError,
    SchedcError,
    SchedcTypeError,
    bad_call,
    entry_point,
    user_line,
)
from schedc.handles.cursors import BlockCursor, Cursor, GapCursor
from schedc.handles.procedure import Procedure
from schedc.ir.collector import CollectorPause
from schedc.ir.listing import underlined_listing
from schedc.ir.node import Node
from schedc.rewrites.steps import completed, new_step

Result = TypeVar("Result")

Arguments = Mapping[str, Any]
"""The arguments that are converted so far, by name. The procedure is under `proc`."""

Kind = Callable[[Any, Arguments], Any]
"""Checks one argument and expands its shorthands."""

_current_step: ContextVar[Step | None] = ContextVar("current_step", default=None)

_signature = cache(signature)


def current_step() -> Step:
    return _current_step.get() or Step("a rewrite", str, user_line())


@entry_point
def sched_op(
    arg_procs: Sequence[Kind | type],
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Declare an operation whose first parameter is a procedure.

    `arg_procs` has a kind for each of the other parameters. The function then gets its arguments
    checked, with patterns turned into cursors and cursors forwarded.
    """
    kinds: list[Kind] = [kind() if isinstance(kind, type) else kind for kind in arg_procs]

    def declare(function: Callable[..., Result]) -> Callable[..., Result]:
        name = function.__name__

        @wraps(function)
        def operation(*args: Any, **kwargs: Any) -> Result:
            arguments: dict[str, Any] = {}
            call = Invocation(operation, args, kwargs)
            token = _current_step.set(new_step(call, arguments))
            try:
                try:
                    given = _signature(function).bind(*args, **kwargs)
                except TypeError as misfit:
                    raise bad_call(function, misfit, *kwargs) from None
                given.apply_defaults()
                with CollectorPause():
                    given.arguments.update(_convert(given.arguments, kinds, arguments))
                    return completed(call, function(*given.args, **given.kwargs))
            except RecursionError:
                error = LimitError(
                    "the procedure is nested too deeply", hint="outline a part of it"
                )
                raise _explained(error, name, {}) from None
            except SchedcError as error:
                _explained(error, name, arguments)
                raise
            finally:
                _current_step.reset(token)

        operation.__dict__["_is_atomic"] = True
        return operation

    return declare


@entry_point
def is_atomic_scheduling_op(x: object) -> bool:
    """Whether it was declared with `sched_op`."""
    return getattr(x, "_is_atomic", False) is True


def _convert(given: Arguments, kinds: Sequence[Kind], arguments: dict[str, Any]) -> Arguments:
    """Fills `arguments` as it goes, so that an error can show those that came before."""
    if len(given) != len(kinds) + 1:
        raise SchedcTypeError(f"sched_op needs {len(given) - 1} kinds, and was given {len(kinds)}")
    first, *names = converted = dict(given)
    proc = arguments["proc"] = given[first]
    if not isinstance(proc, Procedure):
        raise SchedcTypeError(f"the first argument must be a Procedure, not {proc!r}")
    for name, kind in zip(names, kinds):
        try:
            converted[name] = arguments[name] = kind(given[name], arguments)
        except SchedcError as error:
            error.message = f"argument `{name}`: {error.message}"
            raise
    return converted


def _explained(error: SchedcError, name: str, arguments: Arguments) -> SchedcError:
    """Adds the operation's name, and a listing that at the least underlines its target."""
    if not error.operation:
        error.operation = name
        proc = arguments.get("proc")
        error.stage = error.stage or getattr(proc, "_ir", None)
        if isinstance(proc, Procedure) and not error.listing:
            error.listing = partial(underlined_listing, proc._ir)
            error.culprits = error.culprits or _targets(list(arguments.values()))
    return error


def _targets(value: object) -> tuple[Culprit, ...]:
    match value:
        case list() | BlockCursor():
            return tuple(culprit for item in value[:8] for culprit in _targets(item))
        case GapCursor():
            return ((value.anchor()._node, f"{value.type().name.lower()} this"),)
        case Cursor() if isinstance(value._node, Node):
            return ((value._node, ""),)
    return ()
