"""Tiles whose last one is simply shorter, so that one copy of the body serves every size."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import NamedTuple, cast

from schedc import Index, Procedure, SchedcWarning, SchedulingError
from schedc.authoring.cursors import Cursor, ForCursor
from schedc.authoring.primitives import (
    cut_loop,
    delete_pass,
    divide_loop,
    eliminate_dead_code,
    lift_scope,
)
from schedc.stdlib.arguments import expect, expect_count, library_op, loop_in
from schedc.stdlib.traversal import inner_loops, inner_stmts, lineage, solid, trips


class Strip(NamedTuple):
    outer: ForCursor  # over the tiles
    inner: ForCursor  # within one


class Blocked(NamedTuple):
    outer: list[ForCursor]  # over the tiles, outermost first
    inner: list[ForCursor]  # within one, in the same order
    nest: ForCursor  # the outermost loop that works on one tile


def inner_loop(holder: Cursor) -> ForCursor:
    """The loop that a loop or an if opens with, no-ops aside."""
    return inner_loops(holder)[0]


def innermost(nest: Cursor) -> ForCursor:
    while any(isinstance(s, ForCursor) for s in solid(inner_stmts(nest))):
        nest = inner_loop(nest)
    assert isinstance(nest, ForCursor)
    return nest


def next_loop(loop: ForCursor) -> ForCursor:
    """The loop that a cut or a fission left after this one."""
    return cast(ForCursor, loop.next())


@library_op
def strip_mine(proc: Procedure, loop: ForCursor | str, size: int) -> tuple[Procedure, Strip]:
    """Divide loop `i` into `io` over tiles and `ii` up to `min(size, what is left)`."""
    loop = loop_in(proc, loop)
    expect_count(size, "size")
    names = [f"{loop.name()}o", f"{loop.name()}i"]
    if loop.proves(trips(loop) % size == 0):
        proc = divide_loop(proc, loop, size, names, perfect=True)
        outer = proc.forward(loop)
        return proc, Strip(outer, outer.body()[0])
    proc = divide_loop(proc, loop, size, names, tail="guard")
    outer = proc.forward(loop)
    inner = outer.body()[0]
    proc = cut_loop(proc, inner, Index.min(size, trips(loop) - size * outer))
    inner = proc.forward(inner)
    beyond = inner.next()
    proc = eliminate_dead_code(proc, inner.body()[0])
    with hints_may_go():
        proc = delete_pass(eliminate_dead_code(proc, beyond.body()[0]))
    return proc, Strip(proc.forward(loop), proc.forward(inner))


def hints_may_go() -> warnings.catch_warnings[None]:
    """For removing dead code whose hints live on in another copy."""
    return warnings.catch_warnings(action="ignore", category=SchedcWarning)


@library_op
def block_loops(
    proc: Procedure, nest: ForCursor | str, sizes: Mapping[ForCursor | str, int]
) -> tuple[Procedure, Blocked]:
    """Tile some loops of a perfect nest, and bring the loops over tiles outside all the others.

    `sizes` gives each loop, or its name within the nest, a tile size. Its order is that of the
    loops over tiles, outermost first.
    """
    nest = loop_in(proc, nest)
    expect(sizes, Mapping, "a dict from loops to tile sizes")
    loops = [_within(proc, nest, loop) for loop in sizes]
    depth, strips = len(lineage(nest)), []
    for placed, (loop, size) in enumerate(zip(loops, sizes.values())):
        proc, strip = strip_mine(proc, loop, size)
        while len(lineage(proc.forward(strip.outer))) > depth + placed:
            proc = lift_scope(proc, strip.outer)
        strips.append(strip)
    outer = [proc.forward(strip.outer) for strip in strips]
    inner = [proc.forward(strip.inner) for strip in strips]
    return proc, Blocked(outer, inner, inner_loop(outer[-1]) if outer else nest)


def _within(proc: Procedure, nest: ForCursor, loop: ForCursor | str) -> ForCursor:
    found = loop_in(proc, nest.find(f"for {loop} in _: _") if isinstance(loop, str) else loop)
    if not nest.is_ancestor_of(found):
        raise SchedulingError(
            f"loop `{found.name()}` is not within loop `{nest.name()}`", at=found.span()
        )
    return found
