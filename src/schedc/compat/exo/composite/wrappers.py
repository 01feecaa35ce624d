"""Primitives that give `(proc, cursors)` when called with `rc=True`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from schedc import Procedure, Window
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    BlockCursor,
    Cursor,
    ForCursor,
    GapCursor,
    IfCursor,
    InvalidCursor,
)
from schedc.stdlib.arguments import (
    block_in,
    expect,
    expect_option,
    library_op,
    loop_in,
    one_in,
)
from schedc.stdlib.steps import staged
from schedc.stdlib.traversal import Surroundings

__all__ = [
    "cut_loop_",
    "cut_loop_cursors",
    "divide_loop_",
    "divide_loop_cursors",
    "fission_",
    "fission_cursors",
    "specialize_",
    "specialize_cursors",
    "stage_mem_",
    "stage_mem_cursors",
]


class divide_loop_cursors(NamedTuple):
    outer_loop: ForCursor
    inner_loop: ForCursor
    tail_loop: Cursor  # with "cut_and_guard", the if round it


class fission_cursors(NamedTuple):
    scope1: Cursor
    scope2: Cursor


class cut_loop_cursors(NamedTuple):
    loop1: ForCursor
    loop2: ForCursor


class stage_mem_cursors(NamedTuple):
    alloc: Cursor
    load_stage: Cursor
    block: BlockCursor
    store_stage: Cursor

    def __iter__(self) -> Iterator[Any]:
        """Where nothing is loaded, Exo's schedules unpack the second cursor as the allocation."""
        return iter((self.alloc, self.load_stage or self.alloc, self.block, self.store_stage))


class specialize_cursors(NamedTuple):
    if_stmt: IfCursor


def result(proc: Procedure, cursors: object, rc: bool) -> Any:
    expect(rc, bool, "True or False for `rc`")
    return (proc, cursors) if rc else proc


@library_op
def divide_loop_(
    proc: Procedure,
    loop_cursor: Cursor | str,
    div_const: int,
    tail: str = "guard",
    rc: bool = False,
) -> Any:
    """Divide loop `i` into `io` and `ii`. `tail` may also be `"perfect"`."""
    expect_option(tail, "tail", "guard", "cut", "cut_and_guard", "perfect")
    loop = loop_in(proc, loop_cursor)
    how = {"perfect": True} if tail == "perfect" else {"tail": tail}
    names = [f"{loop.name()}o", f"{loop.name()}i"]
    proc = primitives.divide_loop(proc, loop, div_const, names, **how)
    outer = proc.forward(loop)
    rest = outer.next() if tail.startswith("cut") else InvalidCursor()
    return result(proc, divide_loop_cursors(outer, outer.body()[0], rest), rc)


@library_op
def fission_(proc: Procedure, gap: GapCursor, rc: bool = False) -> Any:
    """Split the loop or if round the gap."""
    scope: Any = one_in(proc, gap, GapCursor, "a gap").parent()
    proc = primitives.fission(proc, gap)
    first = proc.forward(scope)
    return result(proc, fission_cursors(first, first.next()), rc)


@library_op
def cut_loop_(proc: Procedure, loop: Cursor | str, expr: object, rc: bool = False) -> Any:
    """Cut the loop in two at `expr`."""
    whole = loop_in(proc, loop)
    proc = primitives.cut_loop(proc, whole, expr)
    first: Any = proc.forward(whole)
    return result(proc, cut_loop_cursors(first, first.next()), rc)


@library_op
def stage_mem_(
    proc: Procedure,
    block: Cursor | str,
    buff: str | Window,
    new_buff_name: str,
    accum: bool = False,
    rc: bool = False,
) -> Any:
    """`stage_mem`. A load or a store that is not needed is an invalid cursor."""
    proc, made = staged(proc, block_in(proc, block), buff, new_buff_name, accum)
    return result(proc, stage_mem_cursors(*made), rc)


@library_op
def specialize_(proc: Procedure, stmt: Cursor | str, cond: object, rc: bool = False) -> Any:
    """Put a copy of the statement in each branch of `if cond`."""
    old = block_in(proc, stmt)
    proc = primitives.specialize(proc, old, cond)
    return result(proc, specialize_cursors(Surroundings(old).block(proc)[0]), rc)
