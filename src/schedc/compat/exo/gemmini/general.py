"""The functions that serve any procedure."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from schedc import Memory, Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import Cursor, StmtCursor
from schedc.stdlib.arguments import expect, library_op, stmt_in
from schedc.stdlib.combinators import loop_hack, repeat

__all__ = [
    "lift_config",
    "old_fission_after",
    "old_lift_alloc",
    "old_reorder",
    "old_split",
    "old_unroll",
    "set_prec_mem",
]

old_split = repeat(primitives.divide_loop)
old_reorder = repeat(primitives.reorder_loops)
old_unroll = repeat(primitives.unroll_loop)


@library_op
def old_fission_after(proc: Procedure, stmt_pattern: str, n_lifts: int = 1) -> Procedure:
    """`autofission` after every match."""
    expect(proc, Procedure, "a Procedure as the first argument")

    def gaps(p: Procedure) -> list[Any]:
        return [found.after() for found in p.find_all(stmt_pattern)]

    return loop_hack(primitives.autofission, gaps)(proc, n_lifts)


@library_op
def old_lift_alloc(
    proc: Procedure,
    stmt_pat: str,
    n_lifts: int = 1,
    mode: str = "row",
    size: int | None = None,
    keep_dims: bool = True,
) -> Procedure:
    """`autolift_alloc` of every match."""
    expect(proc, Procedure, "a Procedure as the first argument")
    lift = loop_hack(primitives.autolift_alloc, lambda p: p.find_all(stmt_pat))
    return lift(proc, n_lifts, mode, size, keep_dims)


@library_op
def lift_config(proc: Procedure, config_str: Cursor | str) -> Procedure:
    """Move a configuration to the earliest place from which it would still hold, if any."""
    stmt = stmt_in(proc, config_str)
    place: Any = stmt
    earlier: list[StmtCursor] = []
    while place := place.prev() or place.parent():
        earlier.append(place)
    for place in reversed(earlier):
        with suppress(SchedulingError):
            return primitives.hoist_config(proc, stmt, place.before())
    return proc


@library_op
def set_prec_mem(p: Procedure, bufname: str, precision: str, memory: type[Memory]) -> Procedure:
    """`set_precision` and `set_memory`."""
    return primitives.set_memory(primitives.set_precision(p, bufname, precision), bufname, memory)
