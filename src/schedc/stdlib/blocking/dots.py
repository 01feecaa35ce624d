"""`block_dots`: a thin product as dot products, several of which share their loads."""

from __future__ import annotations

from collections.abc import Sequence

from schedc import Procedure
from schedc.authoring import primitives
from schedc.authoring.cursors import ForCursor, ReadCursor
from schedc.platforms import Platform
from schedc.stdlib.arguments import expect, library_op, loop_in, one_in
from schedc.stdlib.blocking import tiles
from schedc.stdlib.blocking.filling import fill_rows, ungroup
from schedc.stdlib.blocking.moving import with_separate_registers
from schedc.stdlib.blocking.nest import Axis, Nest, Write, margins
from schedc.stdlib.blocking.panels import (
    Product,
    as_separate_sums,
    compacted,
    expect_tile,
    with_untested_copy,
)
from schedc.stdlib.blocking.products import arrays, is_dense, operands
from schedc.stdlib.blocking.units import Lane, Operand
from schedc.stdlib.traversal import trips
from schedc.stdlib.vectorize import vectorize
from schedc.stdlib.vectorizer.dividing import Surroundings


@library_op
def block_dots(
    proc: Procedure,
    update: Write | str,
    nest: ForCursor | str,
    rows: ForCursor | str,
    columns: ForCursor | str,
    platform: Platform,
    *,
    tile: Sequence[int] = (4, 3),
    packs: bool = False,
) -> Procedure:
    """As `block_product`, but the vectors run along the innermost summed loop, so that what the
    columns move is read once and in order. `tile` is (rows, columns).

    With `packs`, that is computed into a buffer, a tile's columns at a time, which all rows share.
    """
    update = one_in(proc, update, Write, "a reduction")  # type: ignore[arg-type]
    top, rows, columns = (loop_in(proc, loop) for loop in (nest, rows, columns))
    expect(platform, Platform, "a Platform, such as `native()`")
    expect_tile(tile)
    expect(packs, bool, "True or False for `packs`")
    surroundings = Surroundings(top)
    proc = _dotted(Product(proc, update, top, rows, columns), platform, tile, packs)
    proc = primitives.tidy(proc, surroundings.block(proc))
    return compacted(proc, surroundings.block(proc))


def _dotted(product: Product, platform: Platform, tile: Sequence[int], packs: bool) -> Procedure:
    nest, rows, columns, summed = product.nest, product.rows, product.columns, product.summed
    kind, depth = platform.registers(nest.stmt.type()), summed[-1]
    lane = Lane("lane", kind.lanes)
    target = Operand(nest.stmt.name(), kind.memory, nest.stmt.type(), ((lane,),))
    nest.square(product.top)
    nest.isolate(product.top)
    others = [axis for axis in nest.below(product.top) if axis not in (rows, columns, *summed)]
    nest.order([*others, columns, rows, *summed])
    nest.sink_guards(nest.outermost([*others, columns]))
    _cut_to_vectors(nest, columns, depth, lane.size)
    panels, strips = nest.split(columns, tile[1]), nest.split(rows, tile[0], tail="guard")
    nest.order([strips, rows, columns])

    made = []
    for uses in operands(nest.stmt, lambda e: len(nest.moving(e, [rows, columns])) < 2):
        e = nest.proc.forward(uses[0])
        axes = nest.moving(e, [strips, rows, columns, *summed])
        is_ready = isinstance(e, ReadCursor) and is_dense(arrays(e), nest[depth])
        if columns in axes and packs:
            own = [axis for axis in axes if axis is not strips]
            made.append(tiles.packed(nest, uses, strips, own, {}))
        elif columns not in axes and depth in axes and not is_ready:
            made.append(tiles.packed(nest, uses, panels, axes, {}))
    nest.apply(primitives.resize_loop, columns, 0, tile[1])
    summed = [*summed[:-1], *ungroup(nest, depth, lane.size), depth]
    tiles.cut_lanes(nest, {lane: depth}, "guard")
    held = tiles.hold(nest, target, [rows, columns], summed)
    nest.order([*summed, columns, rows, lane])
    nest.sink_guards(summed[0])
    nest.lift_guards(lane)
    tiles.place(nest, held, target)

    gaps = [
        gap for guard in nest.guards(columns) for gap in margins(guard.cond()) if gap is not None
    ]
    worst = [gap.bounds([nest[columns], nest[rows]]).least for gap in gaps]
    outermost, lanes, tiles_loop = nest[summed[0]], nest[lane], nest[strips]
    proc: Procedure = vectorize(as_separate_sums(nest.proc, nest.stmt), lanes, platform)
    proc = with_untested_copy(proc, outermost, [gap for gap in worst if gap is not None])
    for stmt in filter(None, (held.start, held.finish)):
        proc = vectorize(proc, Nest(proc, stmt, held.axes)[lane], platform)
    for pack in made:
        proc = fill_rows(Nest(proc, pack.filling, pack.axes), pack.axes, 1, platform)
    if not platform.register_arrays:
        names = [axis.name for axis in summed]
        proc = with_separate_registers(proc, tiles_loop, names, held.alloc.name())
    return proc


def _cut_to_vectors(nest: Nest, top: Axis, depth: Axis, lanes: int) -> None:
    """The trips past the last whole vector get a nest of their own."""
    if nest.divides(depth, lanes):
        return
    loop = nest[depth]
    nest.apply(primitives.cut_loop, depth, loop.hi() - trips(loop) % lanes)
    nest.isolate(top)
