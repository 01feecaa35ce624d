"""Recording a step of a schedule: its arguments, its line, and the library call that it is in."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from functools import partial
from types import FrameType
from typing import Any

from schedc.cursors.history import Step
from schedc.errors import Span, user_line
from schedc.handles.cursors import Cursor
from schedc.handles.procedure import Procedure
from schedc.ir.nodes import Expr
from schedc.ir.printing import expr_text

_MEMO = "<step>"  # no variable can have this name


def new_step(name: str, arguments: Mapping[str, Any]) -> Step:
    """The step of the operation that calls this. `arguments` may be filled in later."""
    caller = user_line()
    return Step(
        name, partial(_describe, arguments), caller, _library_call(sys._getframe(2), caller)
    )


def _library_call(frame: FrameType | None, caller: Span | None) -> Step | None:
    """The outermost public function between the user's line and this frame.

    Its step is kept among that frame's locals, so it lasts exactly as long as the one call.
    """
    outermost = None
    while frame and caller and frame.f_code.co_filename != caller.file:
        name = frame.f_code.co_qualname
        if name.isidentifier() and not name.startswith("_"):
            outermost = frame
        frame = frame.f_back
    if outermost is None:
        return None
    if _MEMO not in outermost.f_locals:
        import inspect  # slow, and needed only once a library function is called

        names, extra, options, values = inspect.getargvalues(outermost)
        arguments: dict[object, Any] = {name: values.get(name) for name in names}
        arguments |= dict(enumerate(values[extra] if extra else ()))
        arguments |= values[options] if options else {}
        describe = partial(_describe, arguments)
        outermost.f_locals[_MEMO] = Step(outermost.f_code.co_name, describe, caller)
    step: Step = outermost.f_locals[_MEMO]
    return step


def _describe(arguments: Mapping[Any, Any]) -> str:
    """All but the procedure that is scheduled. An unnamed argument has a number as its key."""
    return ", ".join(
        f"{key}={_readable(value)}" if isinstance(key, str) else _readable(value)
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
