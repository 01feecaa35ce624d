"""Choosing a product's tile and blocks, after the analytical model of BLIS (Low et al., 2016)."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from math import ceil
from typing import NamedTuple

from schedc import ExoType
from schedc.platforms import Platform
from schedc.platforms.kit import Row
from schedc.stdlib.auto.costs import ACROSS, L1, L2, LATENCY, LOAD

STEP = 0.5  # cycles for which a vector operation keeps a unit busy
ISSUE = 0.22  # cycles for any instruction
FROM_L2 = 2.4  # cycles for each vector of a panel
TESTED = 1.2  # how much slower a tile is whose rows are tested one by one
TILE = 20  # cycles to enter and leave a tile, besides those for each of its vectors
SCALAR = 1.2  # cycles to move an element alone
MOST_ROWS = 8  # each takes a general register
STREAMS = 32  # rows that the prefetchers can follow at once


class Side(NamedTuple):
    """What the rows move, or the columns."""

    trips: float
    operands: int
    work: int  # operations on each element, such as conversions
    is_dense: bool  # along its own loop
    is_dense_in_depth: bool


class Shape(NamedTuple):
    rows: Side
    columns: Side
    depth: float  # terms in a sum
    run: float  # of them in the innermost summed loop
    sharing: float  # trips of the other loops that use the same panels
    steps: int  # vector operations for each term
    type: ExoType
    stores_densely: bool  # along the columns
    is_square: bool  # no guard, and no bound that moves
    has_fixed_width: bool


class Layout(NamedTuple):
    cycles: float  # for rows by columns by depth
    tile: tuple[int, int]
    packs: bool
    is_dots: bool = False
    width: int = 0
    depth: int = 0
    kernel: str | None = None


def layouts(shape: Shape, platform: Platform, dot: tuple[str, Row] | None) -> Iterator[Layout]:
    """The best of each kind. One plain row has nothing to share, and is left to other stages."""
    lanes, spare = platform.vector_width(shape.type), platform.register_count
    sizes = list(product(range(1, MOST_ROWS + 1), range(1, 9)))
    temporaries = shape.steps > shape.columns.operands or bool(dot and dot[1].cost > 1)
    spare -= shape.rows.operands + temporaries
    fitting = [(r, v) for r, v in sizes if (r + shape.columns.operands) * v <= spare]
    is_plain = not shape.columns.work and shape.columns.is_dense and shape.is_square and not dot
    if shape.rows.trips * shape.sharing >= 2 and fitting:
        for packs in (True, False)[: 1 + is_plain]:
            yield min(_panels(shape, tile, lanes, packs, dot) for tile in fitting)
    is_long = shape.run >= 2 * lanes and shape.columns.is_dense_in_depth and shape.is_square
    is_shared, is_computed = shape.rows.trips >= 2, bool(shape.columns.work)
    # Unlike a panel's vectors, a column's need no register from one row to the next.
    fitting = [(r, c) for r, c in sizes if r * c + min(r, c) * shape.steps <= spare]
    fitting = [(r, c) for r, c in fitting if c <= 4 and r <= ceil(shape.rows.trips)]
    if is_long and not shape.type.is_integer() and (is_shared or is_computed) and fitting:
        for packs in (False, True)[: 1 + (is_shared and is_computed)]:
            yield min(_dots(shape, tile, lanes, packs) for tile in fitting)


def _trip(shape: Shape, rows: float, vectors: int, steps: float, extra: float = 0) -> float:
    """Cycles for a trip of a tile's innermost loop."""
    loads = rows * shape.rows.operands + vectors * shape.columns.operands
    work = rows * vectors * steps + extra
    wait = 1 if shape.type.is_integer() and steps > 1 else 1.3 * LATENCY * shape.columns.operands
    wait = max(wait, vectors * shape.columns.operands * FROM_L2 * (not extra))
    # A tile that only just keeps the units busy loses every cycle for which a load is late.
    return max(work * STEP, loads * LOAD, (work + loads + 2) * ISSUE, wait) + 0.04 * loads + 0.2


def _strips(shape: Shape, tile: tuple[int, int], steps: float, extra: float = 0) -> float:
    """Cycles for one trip of all the tiles in a panel."""
    whole, rest = divmod(ceil(shape.rows.trips), tile[0])
    last = TESTED * _trip(shape, rest, tile[1], steps, extra) + 0.3 * tile[0] if rest else 0
    return whole * _trip(shape, *tile, steps, extra) + last


def _packing(side: Side, lanes: int, is_dense: bool) -> float:
    """Cycles for each element."""
    vector = side.operands + STEP * side.work
    return (vector + (0 if is_dense else 3 * side.operands)) / lanes


def _panels(
    shape: Shape, tile: tuple[int, int], lanes: int, packs: bool, dot: tuple[str, Row] | None
) -> Layout:
    rows, columns, element = shape.rows, shape.columns, shape.type.bits() // 8
    group, steps = (
        (dot[1].axes[-1].trips or 1, 0.6 * dot[1].cost + 0.4) if dot else (1, shape.steps)
    )
    panel = tile[1] * lanes
    # A strip stays in L1 while the panels go by, and they in L2 while the strips do.
    depth = 3 * L1 // 4 // (tile[0] * rows.operands * element) * group
    deep = shape.depth / ceil(shape.depth / depth)
    width = max(int(L2 / 2 * group / (deep * element * columns.operands)) // panel, 1) * panel
    width = min(width, 1024 // panel * panel)
    count = ceil(columns.trips / panel) if packs else columns.trips // panel
    cycles = count * shape.depth / group * _strips(shape, tile, steps)
    strips = ceil(rows.trips / tile[0])
    if packs:
        is_regular = columns.is_dense or (columns.is_dense_in_depth and shape.run >= lanes)
        each = _packing(columns, lanes, columns.is_dense) if is_regular else SCALAR
        cycles += each * columns.trips * shape.depth / shape.sharing
    else:
        cycles *= 1 if shape.has_fixed_width else 1.15  # at other sizes, the rest is slow
        cycles += 3 * LATENCY * rows.trips * shape.depth * ceil(columns.trips % panel / lanes)
        if columns.trips * shape.depth * element > L1:  # its lines are far apart, so take few
            depth = max(STREAMS, int(L1 / 2 / (columns.trips * element)))
            width = 4096
            cycles *= 1.1
    if not rows.is_dense_in_depth:
        cycles += (0.2 if rows.is_dense else 1) * rows.trips * shape.depth * min(count, 4)
    if rows.work or dot:
        each = _packing(rows, lanes, rows.is_dense_in_depth)
        cycles += each * rows.trips * shape.depth * ceil(columns.trips / width)
    store = 1.5 * tile[0] * tile[1] if shape.stores_densely else 3 * SCALAR * tile[0] * panel
    cycles += count * strips * ceil(shape.depth / depth) * (TILE + store)
    if packs and columns.trips % panel:
        cycles += SCALAR * rows.trips * panel * ceil(shape.depth / depth)
    return Layout(cycles, tile, packs, False, width, depth, dot[0] if dot else None)


def _dots(shape: Shape, tile: tuple[int, int], lanes: int, packs: bool) -> Layout:
    rows, columns = shape.rows, shape.columns
    extra = 0 if packs else tile[1] * columns.work
    count = ceil(columns.trips / tile[1])
    cycles = count * shape.depth / lanes * _strips(shape, tile, shape.steps, extra)
    size = rows.trips * shape.depth * rows.operands * shape.type.bits() / 8
    cycles += count * size / 64 * (0 if size <= L1 else 2 if size < L2 / 2 else 6)
    cycles += count * ceil(rows.trips / tile[0]) * (TILE + ACROSS * tile[0] * tile[1] / 2)
    cycles += 2 * rows.trips * columns.trips * shape.depth / shape.run * (shape.run % lanes)
    if packs:
        cycles += _packing(columns, lanes, True) * columns.trips * shape.depth
    return Layout(cycles, tile, packs, True)
