"""`block_dots`: a thin product as dot products, several of which share their loads."""

from __future__ import annotations

from collections.abc import Sequence

from schedc import Procedure
from schedc.authoring import primitives
from schedc.authoring.cursors import ExprCursor, ForCursor, ReadCursor
from schedc.errors import SchedcValueError
from schedc.platforms import Platform
from schedc.stdlib.arguments import expect, library_op, loop_in, one_in
from schedc.stdlib.blocking import tiles
from schedc.stdlib.blocking.filling import fill_rows, ungroup
from schedc.stdlib.blocking.finishing import (
    as_separate_sums,
    compacted,
    with_untested_copy,
)
from schedc.stdlib.blocking.moving import unroll_tiles
from schedc.stdlib.blocking.nest import Axis, Nest
from schedc.stdlib.blocking.products import Product, arrays, expect_tile, is_dense, operands
from schedc.stdlib.blocking.units import Lane, Operand
from schedc.stdlib.traversal import Surroundings, Write, trips
from schedc.stdlib.vectorize import vectorize


@library_op
def block_dots(
    proc: Procedure,
    update: Write | str,
    nest: ForCursor | str,
    rows: ForCursor | str | None,
    columns: ForCursor | str,
    platform: Platform,
    *,
    tile: Sequence[int] = (4, 3),
    packs: bool = False,
) -> Procedure:
    """As `block_product`, but the vectors run along the innermost summed loop, so that what the
    columns move is read once and in order. `tile` is (rows, columns), and `rows` may be None.

    With `packs`, that is computed into a buffer, a tile's columns at a time, which all rows share.
    """
    update = one_in(proc, update, Write, "a reduction")  # type: ignore[arg-type]
    top = loop_in(proc, nest)
    sides = [loop_in(proc, loop) for loop in ([columns] if rows is None else [rows, columns])]
    expect(platform, Platform, "a Platform, such as `native()`")
    expect_tile(tile)
    expect(packs, bool, "True or False for `packs`")
    if rows is None and (tile[0] > 1 or packs):
        raise SchedcValueError("with no `rows`, `tile` has one row and nothing shares a pack")
    surroundings = Surroundings(top)
    proc = _dotted(Product(proc, update, top, sides), platform, tile, packs)
    proc = primitives.tidy(proc, surroundings.block(proc))
    return compacted(proc, surroundings.block(proc))


def _dotted(product: Product, platform: Platform, tile: Sequence[int], packs: bool) -> Procedure:
    nest, sides, summed = product.nest, product.sides, product.summed
    (*rows, columns), depth = sides, summed[-1]
    kind = platform.registers(nest.stmt.type())
    lane = Lane("lane", kind.lanes)
    target = Operand(nest.stmt.name(), kind.memory, nest.stmt.type(), ((lane,),))
    nest.square(product.top)
    nest.isolate(product.top)
    others = [axis for axis in nest.below(product.top) if axis not in (*sides, *summed)]
    nest.order([*others, columns, *rows, *summed])
    nest.sink_guards(nest.outermost([*others, columns]))
    _cut_to_vectors(nest, columns, depth, lane.size)
    panels = nest.split(columns, tile[1])
    strips = [nest.split(axis, tile[0], tail="guard") for axis in rows]
    nest.order([*strips, *sides])

    made = []
    for uses in operands(nest.stmt, lambda e: _is_one_sided(nest, e, sides)):
        e = nest.proc.forward(uses[0])
        axes = nest.moving(e, [*strips, *sides, *summed])
        is_ready = isinstance(e, ReadCursor) and is_dense(arrays(e), nest[depth])
        if columns in axes and packs:
            made.append(tiles.packed(nest, uses, strips[0], axes, {}))
        elif columns not in axes and depth in axes and not is_ready:
            made.append(tiles.packed(nest, uses, panels, axes, {}))
    nest.apply(primitives.resize_loop, columns, 0, tile[1])
    summed = [*summed[:-1], *ungroup(nest, depth, lane.size), depth]
    tiles.cut_lanes(nest, {lane: depth}, "guard")
    held = tiles.hold(nest, target, sides, summed)
    nest.order([*summed, columns, *rows, lane])
    nest.sink_guards(summed[0])
    nest.lift_guards(lane)
    tiles.place(nest, held, target)

    worst = [gap.bounds([nest[axis] for axis in sides]).least for gap in nest.gaps(columns)]
    outermost, lanes, tiles_loop = nest[summed[0]], nest[lane], nest[panels]
    proc: Procedure = vectorize(as_separate_sums(nest.proc, nest.stmt), lanes, platform)
    proc = with_untested_copy(proc, outermost, [gap for gap in worst if gap is not None])
    for stmt in filter(None, (held.start, held.finish)):
        end = Nest(proc, stmt, held.axes)
        end.lift_guards(lane)
        proc = vectorize(end.proc, end[lane], platform)
    for pack in made:
        proc = fill_rows(Nest(proc, pack.filling, pack.axes), pack.axes, 1, platform)
    return unroll_tiles(proc, tiles_loop, platform)


def _is_one_sided(nest: Nest, e: ExprCursor, sides: list[Axis]) -> bool:
    """Whether the columns do not move it, or there are rows and those do not."""
    return len(nest.moving(e, sides)) < len(sides)


def _cut_to_vectors(nest: Nest, top: Axis, depth: Axis, lanes: int) -> None:
    """The trips past the last whole vector get a nest of their own."""
    if nest.divides(depth, lanes):
        return
    loop = nest[depth]
    nest.apply(primitives.cut_loop, depth, loop.hi() - trips(loop) % lanes)
    nest.isolate(top)
