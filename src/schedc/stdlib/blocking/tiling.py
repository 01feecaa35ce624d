"""Tiles whose last one is simply shorter, so that one copy of the body serves every size."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, cast

from schedc import Procedure, SchedulingError
from schedc.authoring.cursors import Cursor, ForCursor
from schedc.authoring.primitives import (
    lift_scope,
)
from schedc.stdlib.arguments import expect, library_op, loop_in
from schedc.stdlib.nests.strips import strip_mine as strip_mine
from schedc.stdlib.traversal import inner_loop as inner_loop
from schedc.stdlib.traversal import inner_stmts, lineage, solid


class Blocked(NamedTuple):
    outer: list[ForCursor]  # over the tiles, outermost first
    inner: list[ForCursor]  # within one, in the same order
    nest: ForCursor  # the outermost loop that works on one tile


def innermost(nest: Cursor) -> ForCursor:
    while any(isinstance(s, ForCursor) for s in solid(inner_stmts(nest))):
        nest = inner_loop(nest)
    assert isinstance(nest, ForCursor)
    return nest


def next_loop(loop: ForCursor) -> ForCursor:
    """The loop that a cut or a fission left after this one."""
    return cast(ForCursor, loop.next())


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
