"""Recording a step of a schedule: its arguments, its line, and the library call that it is in."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import replace
from functools import partial, wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar

from schedc.cursors.history import Invocation, Step
from schedc.errors import SchedcTypeError, entry_point, user_line
from schedc.handles.cursors import Cursor
from schedc.handles.procedure import Procedure
from schedc.ir.nodes import Expr
from schedc.ir.printing import expr_text

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_library_call: ContextVar[Step | None] = ContextVar("library_call", default=None)


def new_step(call: Invocation, arguments: Mapping[str, Any]) -> Step:
    """The step of a primitive. `arguments`, as it converts them, may be filled in later."""
    describe = partial(_describe, arguments)
    return Step(call.function.__name__, describe, user_line(), _library_call.get(), call)


def completed(call: Invocation, result: Result) -> Result:
    """Notes which procedure the call gave, alone or first among several results."""
    call.gives_several = isinstance(result, tuple) and bool(result)
    made = result[0] if isinstance(result, tuple) and result else result
    call.made = made._ir if isinstance(made, Procedure) else None
    return result


@entry_point
def one_step(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make each call of a scheduling function one step of a history, and one line of its script."""

    @wraps(function)
    def recorded(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if _library_call.get():
            return function(*args, **kwargs)
        call = Invocation(recorded, args, kwargs)
        step = Step(function.__name__, partial(_describe_call, call), user_line(), None, call)
        token = _library_call.set(step)
        try:
            return completed(call, function(*args, **kwargs))
        finally:
            _library_call.reset(token)

    return recorded


@entry_point
def note(proc: Procedure, text: str) -> Procedure:
    """The same procedure, with a remark in its history. A script shows that as a comment."""
    if not isinstance(proc, Procedure) or not isinstance(text, str):
        raise SchedcTypeError(f"expected a Procedure and a string, not {proc!r} and {text!r}")
    step = Step("note", text.__repr__, user_line(), _library_call.get(), remark=text)
    return Procedure(replace(proc._ir), proc, step, proc._lineage)


def _describe_call(call: Invocation) -> str:
    return _describe(signature(call.function).bind(*call.args, **call.kwargs).arguments)


def _describe(arguments: Mapping[str, Any]) -> str:
    """All but the procedure that is scheduled."""
    return ", ".join(
        f"{key}={_readable(value)}"
        for position, (key, value) in enumerate(arguments.items())
        if position or not isinstance(value, Procedure)
    )


def _readable(value: Any) -> str:
    match value:
        case Cursor() if value:
            return f"`{value._summary()}`"
        case list() | tuple():
            shown = [*map(_readable, value[:8]), *["..."] * (len(value) > 8)]
            return f"[{', '.join(shown)}]"
        case _ if isinstance(value, Expr):
            return f"`{expr_text(value)}`"
        case _ if callable(name := getattr(value, "name", None)):
            return str(name())
    return getattr(value, "__name__", None) or repr(value)
