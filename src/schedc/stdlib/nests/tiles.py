"""Whole square tiles, and transposing them in registers."""

from __future__ import annotations

from schedc import Procedure, SchedulingError, Window
from schedc.authoring import primitives
from schedc.authoring.cursors import AssignCursor, ForCursor
from schedc.platforms import Platform
from schedc.stdlib.arguments import expect, expect_count, library_op, loop_in
from schedc.stdlib.nests.moving import lift_loop
from schedc.stdlib.steps import divided
from schedc.stdlib.traversal import loops_around


@library_op
def cut_tiles(
    proc: Procedure, outer: ForCursor | str, inner: ForCursor | str, size: int
) -> tuple[Procedure, ForCursor]:
    """Tile two loops of a nest, and bring those over one whole tile innermost. Also gives the first
    of those. The edges get loops of their own."""
    outer, inner = loop_in(proc, outer), loop_in(proc, inner)
    expect_count(size, "size")
    if outer not in loops_around(inner.parent()):
        message = f"loop `{inner.name()}` is not within loop `{outer.name()}`"
        raise SchedulingError(message, at=inner.span())
    for loop in inner, outer:
        proc, _, _ = divided(proc, loop, size)
    for loop in loops_around(inner, outer):
        proc = lift_loop(proc, loop)
    proc = primitives.tidy(proc, outer, keep_loops=True)
    return proc, proc.forward(inner).body()[0]


@library_op
def transpose_in_registers(proc: Procedure, nest: ForCursor | str, platform: Platform) -> Procedure:
    """Run two loops round a copy such as `y[j, i] = x[i, j]` on squares of a vector's width."""
    outer = loop_in(proc, nest)
    expect(platform, Platform, "a Platform, such as `native()`")
    inner = outer.body()[0]
    if not isinstance(inner, ForCursor) or not isinstance(copy := inner.body()[0], AssignCursor):
        raise SchedulingError("expected two loops round one assignment", at=outer.span())
    instruction = platform.instruction("transpose", copy.type())
    proc, tile = cut_tiles(proc, outer, inner, platform.vector_width(copy.type()))
    if Window(copy).ranges()[-1].lo.depends_on(outer):
        proc, tile = primitives.reorder_loops(proc, tile), tile.body()[0]
    return primitives.replace(proc, tile, instruction, quiet=True)
