"""Ways to run operations several times over."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from schedc import Procedure
from schedc.authoring import primitives
from schedc.authoring.cursors import Cursor
from schedc.authoring.history import one_step
from schedc.errors import SchedcTypeError, SchedulingError, entry_point
from schedc.stdlib.arguments import expect_count, expect_operation

__all__ = ["lift_if", "loop_hack", "repeat", "sched_seq"]

Operation = Callable[..., Procedure]


@entry_point
def repeat(sched: Operation, n_times: int | None = None, verbose: bool = False) -> Operation:
    """An operation that applies `sched` with the same arguments n times, or until it fails."""
    expect_operation(sched)
    if n_times is not None:
        expect_count(n_times, "n_times", 0)

    @entry_point
    def repeated(proc: Procedure, *args: Any, **kwargs: Any) -> Procedure:
        done = 0
        while done != n_times:
            try:
                before, proc = proc, sched(proc, *args, **kwargs)
            except (SchedulingError, TypeError, ValueError) as error:
                if n_times is not None:
                    raise
                if verbose:
                    print(f"repeat stopped after {done} rounds: {error}")
                break
            done += 1
            if verbose:
                print(f"after round {done}:\n{proc}")
            if n_times is None and proc is before:
                break
        return proc

    return repeated


@entry_point
def sched_seq(proc: Procedure, sched_list: Sequence[Operation | Sequence[Any]]) -> Procedure:
    """Run each `operation` or `(operation, *arguments)` in turn."""
    if not isinstance(sched_list, list | tuple):
        raise SchedcTypeError(f"expected a list of operations, not {sched_list!r}")
    for item in sched_list:
        operation, *args = item if isinstance(item, list | tuple) and item else (item,)
        expect_operation(operation)
        proc = operation(proc, *args)
    return proc


@entry_point
def loop_hack(
    sched: Operation, find_func: Callable[[Procedure], Sequence[Any]], verbose: bool = False
) -> Operation:
    """An operation that applies `sched` at each cursor of `find_func`, found afresh each time."""
    expect_operation(sched)
    expect_operation(find_func)

    @entry_point
    def at_each(proc: Procedure, *args: Any, **kwargs: Any) -> Procedure:
        count = len(find_func(proc))
        for k in range(count):
            found = find_func(proc)
            if k >= len(found):
                raise SchedulingError(
                    f"loop_hack began with {count} matches, but only {len(found)} are left",
                    hint="find the cursors once and loop over them: operations forward them",
                )
            proc = sched(proc, found[k], *args, **kwargs)
            if verbose:
                print(f"after match {k}:\n{proc}")
        return proc

    return at_each


@one_step
@entry_point
def lift_if(proc: Procedure, cursor: Cursor | str, n_lifts: int = 1) -> Procedure:
    """`lift_scope`, n times."""
    expect_count(n_lifts, "n_lifts", 0)
    scope = proc.find(cursor) if isinstance(cursor, str) else cursor
    for done in range(n_lifts):
        try:
            proc = primitives.lift_scope(proc, scope)
        except SchedulingError as error:
            error.message += f" (after {done} of {n_lifts} lifts)"
            raise
    return proc
