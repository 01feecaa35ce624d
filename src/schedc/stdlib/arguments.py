"""Checking the arguments of library functions, and expanding their shorthands."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from schedc import Procedure, SchedcError
from schedc.authoring.cursors import BlockCursor, Cursor, ForCursor, InvalidCursor, StmtCursor
from schedc.authoring.history import one_step
from schedc.errors import InvalidCursorError, SchedcTypeError, SchedcValueError, entry_point

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Kind = TypeVar("Kind", bound=Cursor)

WHOLE = InvalidCursor()
"""As a block, the whole procedure."""

_NAME_ALONE = r"\s*\w+\s*(#\s*\d+\s*)?"


def library_op(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Makes a call one step of a history. A refusal names it, and speaks of the user's code."""
    checked = entry_point(function)

    @wraps(function)
    def operation(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            return checked(*args, **kwargs)
        except SchedcError as error:
            from schedc.authoring.refusals import restate

            step = error.operation.rpartition(", in ")[2]
            name = function.__name__
            error.operation = f"{name}, in {step}" if step and step != name else name
            values = [*args, *kwargs.values()]
            if given := next((value for value in values if isinstance(value, Procedure)), None):
                restate(error, given, values)
            raise

    return one_step(operation)


def expect(value: object, kind: Any, expected: str) -> None:
    if not isinstance(value, kind):
        raise SchedcTypeError(f"expected {expected}, not {value!r}")


def expect_count(value: object, name: str, least: int = 1) -> None:
    if not isinstance(value, int) or isinstance(value, bool):
        raise SchedcTypeError(f"`{name}` must be an int, not {value!r}")
    if value < least:
        raise SchedcValueError(f"`{name}` must be at least {least}, not {value}")


def expect_option(value: object, name: str, *options: str) -> None:
    if value not in options:
        listed = ", ".join(map(repr, options))
        raise SchedcValueError(f"`{name}` must be one of {listed}, not {value!r}")


def expect_operation(value: object) -> None:
    if not callable(value) or isinstance(value, Procedure):
        raise SchedcTypeError(f"expected a scheduling operation, not {value!r}")


def cursor_in(proc: Procedure, value: Cursor | str) -> Any:
    """A cursor forwarded to `proc`, or the first match of a pattern."""
    expect(proc, Procedure, "a Procedure as the first argument")
    expect(value, Cursor | str, "a cursor or a pattern")
    return proc.find(value) if isinstance(value, str) else proc.forward(value)


def one_in(proc: Procedure, value: Cursor | str, kind: type[Kind], expected: str) -> Kind:
    """`cursor_in`, for a cursor of one class. A block of one stands for its statement."""
    found = cursor_in(proc, value)
    if isinstance(found, BlockCursor) and len(found) == 1:
        found = found[0]
    expect(found, kind, f"a cursor to {expected}")
    return cast(Kind, found)


def stmt_in(proc: Procedure, value: Cursor | str) -> StmtCursor:
    return one_in(proc, value, StmtCursor, "a statement")


def loop_in(proc: Procedure, value: Cursor | str) -> ForCursor:
    if isinstance(proc, Procedure) and isinstance(value, str) and re.fullmatch(_NAME_ALONE, value):
        value = proc.find_loop(value)
    return one_in(proc, value, ForCursor, "a loop")


def block_in(proc: Procedure, value: Cursor | str) -> BlockCursor:
    if isinstance(proc, Procedure) and isinstance(value, InvalidCursor):
        return proc.body()
    found = cursor_in(proc, value)
    expect(found, StmtCursor | BlockCursor, "a cursor to a statement or a block")
    return cast(BlockCursor, found.as_block())


def surviving(proc: Procedure, cursors: Iterable[Cursor]) -> list[Any]:
    """Forward those whose code is still there."""
    found = []
    for cursor in cursors:
        with suppress(InvalidCursorError):
            found.append(proc.forward(cursor))
    return found


def if_left(proc: Procedure, cursor: Cursor | None) -> Cursor:
    """It forwarded, or an invalid cursor if there was none or its code is gone."""
    return next(iter(surviving(proc, [cursor] if cursor else [])), InvalidCursor())
