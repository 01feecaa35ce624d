"""Functions that make one scheduling operation from another."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from schedc import Procedure
from schedc.authoring.cursors import Cursor
from schedc.compat.exo.inspecting.orders import nlr_stmts
from schedc.errors import InvalidCursorError, SchedcValueError, SchedulingError, entry_point
from schedc.stdlib.arguments import WHOLE, expect_operation, surviving

__all__ = ["apply", "attempt", "lift_rc", "make_pass", "predicate", "repeate"]

Operation = Callable[..., Any]

_REFUSALS = (SchedulingError, TypeError, ValueError, InvalidCursorError)


@entry_point
def attempt(
    op: Operation, errs: type[Exception] | Iterable[type[Exception]] = _REFUSALS
) -> Operation:
    """`op`, or nothing if it raises one of `errs`. With `rs=True` it gives `(proc, succeeded)`."""
    expect_operation(op)
    caught: tuple[type[Exception], ...] = (errs,) if isinstance(errs, type) else tuple(errs)

    @entry_point
    def attempted(proc: Procedure, *args: Any, rs: bool = False, **kwargs: Any) -> Any:
        try:
            result, succeeded = op(proc, *args, **kwargs), True
        except caught:
            result, succeeded = proc, False
        return (result, succeeded) if rs else result

    return attempted


@entry_point
def repeate(op: Operation) -> Operation:
    """`op` again and again, until it fails or changes nothing."""
    attempted = attempt(op)

    @entry_point
    def repeated(proc: Procedure, *args: Any, **kwargs: Any) -> Procedure:
        before = None
        while proc is not before:
            before, proc = proc, attempted(proc, *args, **kwargs)
        return proc

    return repeated


@entry_point
def apply(op: Operation) -> Operation:
    """An operation that takes several cursors, and applies `op` at each."""
    expect_operation(op)

    @entry_point
    def at_each(proc: Procedure, cursors: Iterable[Cursor], *args: Any, **kwargs: Any) -> Procedure:
        for cursor in cursors:
            proc = op(proc, cursor, *args, **kwargs)
        return proc

    return at_each


@entry_point
def predicate(op: Operation, pred: Callable[..., object]) -> Operation:
    """`op` where `pred` holds of the same arguments, and otherwise nothing."""
    expect_operation(op)
    expect_operation(pred)

    @entry_point
    def guarded(proc: Procedure, *args: Any, **kwargs: Any) -> Any:
        return op(proc, *args, **kwargs) if pred(proc, *args, **kwargs) else proc

    return guarded


@entry_point
def make_pass(op: Operation, trav_start: Callable[..., Iterable[Cursor]] = nlr_stmts) -> Operation:
    """An operation that takes a block, and applies `op` at each statement that is still there."""
    expect_operation(op)
    expect_operation(trav_start)

    @entry_point
    def over_block(proc: Procedure, block: Cursor = WHOLE, *args: Any, **kwargs: Any) -> Procedure:
        for cursor in trav_start(proc, block):
            for found in surviving(proc, [cursor]):
                proc = op(proc, found, *args, **kwargs)
        return proc

    return over_block


@entry_point
def lift_rc(op: Operation, attr: str) -> Operation:
    """An operation that gives the procedure and one field of what `op` gives with `rc=True`."""
    expect_operation(op)

    def with_field(*args: Any, **kwargs: Any) -> tuple[Procedure, Any]:
        proc, cursors = op(*args, **kwargs | {"rc": True})
        if not hasattr(cursors, attr):
            raise SchedcValueError(f"there is no field `{attr}` in {cursors!r}")
        return proc, getattr(cursors, attr)

    return with_field
