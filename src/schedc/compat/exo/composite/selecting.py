"""Replacing statements by instructions whose memories and precisions fit."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from schedc import ExoType, Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import CallCursor, Cursor, ReadCursor, WindowExprCursor
from schedc.errors import UnificationError, entry_point
from schedc.stdlib.arguments import block_in, expect, library_op, one_in
from schedc.stdlib.replacing import check_call_mem_types, replace_in_source_order
from schedc.stdlib.traversal import Surroundings, stmts_in

__all__ = ["check_call_site", "checked_replace", "replace_all_stmts"]


@entry_point
def check_call_site(proc: Procedure, call_cursor: Cursor | str) -> bool:
    """Whether each argument has its parameter's memory and precision. `R` fits any."""
    call = one_in(proc, call_cursor, CallCursor, "a call")
    return check_call_mem_types(call) and all(
        param.type() is arg.type() or ExoType.R in (param.type(), arg.type())
        for param, arg in zip(call.subproc().args(), call.args())
        if param.type().is_numeric() and isinstance(arg, ReadCursor | WindowExprCursor)
    )


@library_op
def checked_replace(
    proc: Procedure, stmt: Cursor | str, subproc: Procedure, quiet: bool = False
) -> Any:
    """`replace`, then `check_call_site`. Either refuses with a `SchedulingError`."""
    block = block_in(proc, stmt)
    try:
        proc = primitives.replace(proc, block, subproc, quiet=quiet)
    except UnificationError as error:
        raise SchedulingError(error.message, culprits=error.culprits, hint=error.hint) from error
    made = stmts_in(Surroundings(block).block(proc), CallCursor)
    call = next(s for s in made if s.subproc() == subproc)
    if not check_call_site(proc, call):
        raise SchedulingError(
            f"an argument of `{subproc.name()}` has another memory or precision than it takes",
            at=block[0].span(),
            hint="use set_memory, set_precision or stage_mem first",
        )
    return proc


@library_op
def replace_all_stmts(proc: Procedure, instructions: Iterable[Procedure]) -> Procedure:
    """At each statement, outer first, put the first instruction that fits."""
    library = [instructions] if isinstance(instructions, Procedure) else list(instructions)
    for item in proc, *library:
        expect(item, Procedure, "a Procedure")
    return replace_in_source_order(proc, library)
