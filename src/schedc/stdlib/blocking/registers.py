"""Register blocking: a tile of results stays in vector registers while it is summed."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, cast

from schedc import Index, Procedure, SchedulingError, Window
from schedc.authoring.cursors import (
    ForCursor,
    ReduceCursor,
)
from schedc.authoring.primitives import (
    divide_dim,
    divide_loop,
    fission,
    lift_scope,
    set_memory,
    specialize,
    tidy,
)
from schedc.errors import SchedcValueError
from schedc.stdlib.arguments import expect, expect_count, library_op, loop_in
from schedc.stdlib.blocking.moving import unroll_tiles
from schedc.stdlib.blocking.packing import stage, tidy_from
from schedc.stdlib.blocking.panels import block_product
from schedc.stdlib.blocking.tiling import innermost, strip_mine
from schedc.stdlib.nests.strips import hints_may_go
from schedc.stdlib.prefetch import insert_prefetch
from schedc.stdlib.ranges import divides
from schedc.stdlib.steps import divided
from schedc.stdlib.traversal import Write, copies_of, inner_loop, solid, trips
from schedc.stdlib.vectorize import vectorize

if TYPE_CHECKING:
    from schedc.platforms import Platform


class RegisterBlocked(NamedTuple):
    strips: ForCursor  # over the strips of rows
    reductions: list[ForCursor]  # the summing loop of each shape of tile, the full one first


@library_op
def register_block(
    proc: Procedure,
    nest: ForCursor | str,
    platform: Platform,
    rows: int,
    vectors: int,
    *,
    prefetch: bool = False,
    kernel: Procedure | str | None = None,
) -> tuple[Procedure, RegisterBlocked]:
    """Sum `rows` by `vectors` vectors of results at a time, all in registers.

    `nest` is three loops round one `+=`: over the target's rows, over its columns, and over what
    is summed. Assignments just before and after the third work on a tile of whole vectors while
    it is in registers. Each edge gets tiles of its own shape, so any size works.
    With `prefetch`, a tile's place in the target is fetched while the tile is summed.
    With a `kernel`, an instruction or the name of one of the platform's, a tile is `rows` by
    `vectors` of that, and the operands are packed and padded for it as by `block_product`.
    """
    row = loop_in(proc, nest)
    expect_count(rows, "rows")
    expect_count(vectors, "vectors")
    expect(prefetch, bool, "True or False for `prefetch`")
    column, summed, update = _nest_below(row)
    if kernel is not None:
        if prefetch:
            raise SchedcValueError("give `prefetch` or `kernel`, not both")
        loops, shape = (row, row, column), (rows, vectors)
        proc = block_product(proc, update, *loops, platform, tile=shape, kernel=kernel)
        strips = proc.forward(row)
        return proc, RegisterBlocked(strips, copies_of(summed, strips.body()))
    proc, strip = strip_mine(proc, row, rows)
    proc = lift_scope(proc, column)
    # gcc takes an edge under an `if` for cold, and spills its pointers. Without the `if` it holds
    # the edge's mask in registers throughout, which is better only if a full tile can spare them.
    is_tight = platform.register_count - (rows + 1) * vectors < 3
    lanes = platform.vector_width(update.type())
    proc, tiles, edge = _column_tiles(proc, column, lanes, vectors, guard_edge=is_tight)
    for tile in tiles:
        proc = _vector_tile(proc, tile, update, platform, prefetch and tile is tiles[0])
    if edge:
        proc = _edge_tile(proc, edge, update, platform)
    if strip.inner.hi().constant() is None:
        proc = _with_constant_height(proc, strip.outer, strip.inner, rows)
    proc = unroll_tiles(proc, strip.outer, platform)
    strips = proc.forward(strip.outer)
    proc = tidy(proc, strips, keep_loops=[strips, *copies_of(summed, strips.body())])
    strips = proc.forward(strips)
    return proc, RegisterBlocked(strips, copies_of(summed, strips.body()))


def _tile_name(update: ReduceCursor) -> str:
    return f"{update.name()}_tile"


def _nest_below(row: ForCursor) -> tuple[ForCursor, ForCursor, ReduceCursor]:
    match solid(row.body()):
        case [ForCursor() as column]:
            others = [s for s in solid(column.body()) if not isinstance(s, Write)]
            if len(others) == 1 and isinstance(summed := others[0], ForCursor):
                match solid(summed.body()):
                    case [ReduceCursor() as update]:
                        return column, summed, update
    raise SchedulingError(
        f"loop `{row.name()}` is not three nested loops round one `+=`",
        at=row.span(),
        hint="order the loops: rows, columns, sum. Only assignments may stand beside the third",
    )


def _column_tiles(
    proc: Procedure, loop: ForCursor, lanes: int, vectors: int, guard_edge: bool
) -> tuple[Procedure, list[ForCursor], ForCursor | None]:
    """Cut the columns into full tiles, then ever narrower ones, then an edge of under a vector."""
    names = [f"{loop.name()}o", f"{loop.name()}i"]
    tiles: list[ForCursor] = []
    while vectors:
        loop, width = proc.forward(loop), vectors * lanes
        if divides(width, loop) or not loop.proves(trips(loop) < width):
            tail = "cut_and_guard" if guard_edge and vectors == 1 else "cut"
            proc, whole, rest = divided(proc, loop, width, names, tail)
            tiles.append(whole.body()[0])
            if not rest:
                return proc, tiles, None
            loop = rest if tail == "cut" else inner_loop(rest)
        vectors //= 2
    return proc, tiles, proc.forward(loop)


def _vector_tile(
    proc: Procedure, columns: ForCursor, update: ReduceCursor, platform: Platform, prefetch: bool
) -> Procedure:
    """From `columns: rows: summed` to `summed: rows: vectors`, between a start and a store."""
    kind = platform.registers(update.type())
    proc, summed, beside = _separate_nests(proc, columns)
    proc = lift_scope(lift_scope(proc, summed), summed)
    nests = proc.forward(summed).expand(*beside)
    proc, packed = stage(
        proc, nests, update.name(), _tile_name(update), kind.lanes, accum=len(nests) == 1
    )
    if not packed.alloc.is_tensor():
        raise SchedulingError(
            f"every trip updates the same element of `{update.name()}`", at=update.span()
        )
    loops = [innermost(nest) for nest in (packed.load, *packed.block, packed.store) if nest]
    if prefetch:
        proc = _prefetch_target(proc, loops[0], loops[-1], platform)
    proc = divide_dim(proc, packed.alloc, len(packed.alloc.shape()) - 1, kind.lanes)
    proc = set_memory(proc, packed.alloc, kind.memory)
    for loop in loops:
        proc = divide_loop(
            proc, loop, kind.lanes, [f"{columns.name()[:-1]}v", "lane"], perfect=True
        )
    lane_loops = [proc.forward(loop).body()[0] for loop in loops]
    proc = tidy_from(proc, packed.alloc)
    for loop in lane_loops:
        proc = vectorize(proc, loop, platform)
    return proc


def _edge_tile(
    proc: Procedure, columns: ForCursor, update: ReduceCursor, platform: Platform
) -> Procedure:
    """Each column gets sums of its own, so spare lanes may sum too and only moves need a mask."""
    proc, summed, beside = _separate_nests(proc, columns)
    rows = cast(ForCursor, summed.parent().parent())
    lane_loops = [inner_loop(nest) for nest in rows.expand(*beside)]
    proc = lift_scope(lift_scope(proc, summed.parent()), summed)
    block = proc.forward(summed).as_block()
    proc, _ = stage(proc, block, update.name(), _tile_name(update), 1, accum=True)
    platform = replace(platform, register_arrays=True)  # or not, once the height is a constant
    for loop in lane_loops:
        proc = vectorize(proc, loop, platform, tail="predicate")
    return proc


def _separate_nests(
    proc: Procedure, columns: ForCursor
) -> tuple[Procedure, ForCursor, tuple[int, int]]:
    """Nests of `rows: columns` for what precedes the sum, for the sum, and for what follows it.

    Also gives the summing loop, and how many nests stand before and after its own.
    """
    rows = inner_loop(proc.forward(columns))
    summed = inner_loop(rows)
    body = solid(rows.body())
    has_start, has_finish = body[0] != summed, body[-1] != summed
    proc = lift_scope(proc, rows)
    if has_finish:
        proc = fission(proc, summed.after(), n_lifts=2)
    if has_start:
        proc = fission(proc, summed.before(), n_lifts=2)
    return proc, proc.forward(summed), (int(has_start), int(has_finish))


def _prefetch_target(
    proc: Procedure, start: ForCursor, columns: ForCursor, platform: Platform
) -> Procedure:
    """While a row of sums is started, ask for the lines that it will be stored to."""
    store, width = columns.body()[0], columns.hi().constant()
    row, same_row = columns.parent(), start.parent()
    rows = {row: same_row} if isinstance(row, ForCursor) and isinstance(same_row, ForCursor) else {}
    per_line = platform.cache_line * 8 // store.type().bits()
    # Each line is named by its last element, since the tile before has the one that they share.
    for column in range(width - 1, -1, -per_line) if width else ():
        place = Window(store).substitute({**rows, columns: column})
        proc = insert_prefetch(proc, start.before(), place, 3, platform.prefetch)
    return proc


def _with_constant_height(
    proc: Procedure, strips: ForCursor, rows: ForCursor, most: int
) -> Procedure:
    """Registers cannot be indexed at run time, so each height of strip gets its own code."""
    height = Index(proc.forward(rows).hi())
    tests = [height == count for count in range(most, 0, -1)]
    proc = specialize(proc, proc.forward(strips).body(), tests)
    with hints_may_go():
        return tidy(proc, strips, keep_loops=True)
