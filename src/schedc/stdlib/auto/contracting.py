"""The stage that blocks products: reductions whose factors are each used again and again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import permutations
from math import ceil, prod
from typing import Any

from schedc import Procedure, SchedcError
from schedc.authoring.cursors import AllocCursor, ExprCursor, ForCursor, ReadCursor, ReduceCursor
from schedc.authoring.history import note
from schedc.platforms.kit import Row
from schedc.stdlib.arguments import surviving
from schedc.stdlib.auto.goal import Goal, stage
from schedc.stdlib.auto.offloading import offloaded, product_for
from schedc.stdlib.auto.survey import Body, Survey, from_data
from schedc.stdlib.auto.tiling import Layout, Shape, Side, layouts
from schedc.stdlib.blocking import block_dots, block_product, strip_mine
from schedc.stdlib.blocking.nest import Axis, Nest
from schedc.stdlib.blocking.products import (
    arrays,
    as_one_update,
    is_dense,
    is_op,
    is_target,
    operands,
    regroup,
)
from schedc.stdlib.blocking.units import Unit
from schedc.stdlib.traversal import Write, loops_in, solid, trips, walk

MOST_PRODUCTS, MOST_TRIES = 6, 3
LEAST_DEPTH = 6  # terms in a sum that is worth a tile
ROWS_AT_ONCE = 192  # whose own arrays live side by side
DOTS = ("ui8_i8", "i8_ui8", "i8", "ui8", "i16", "bf16_flushing")


@stage
def block_products(proc: Procedure, goal: Goal) -> Procedure:
    """Give each heavy product the packing and the tile that suit its shape."""
    bodies = Survey.of(proc, goal).heavy_bodies(share=0.01)
    writes = [t.cursor for body in bodies if len(body.loops) > 1 for t in body.touches if t.writes]
    updates = [s for s in writes if isinstance(s, Write) and s.reduction()]
    for update in updates[:MOST_PRODUCTS]:
        for found in surviving(proc, [update]):
            with suppress(SchedcError):
                proc = _by_best_plan(proc, found, goal)
    return proc


class _Roles:
    """A reduction, with some of its loops taken for the rows, if any, and for the columns."""

    def __init__(self, nest: Nest, counts: dict[Axis, float], sides: Sequence[Axis]) -> None:
        self.nest = nest = nest.fork()
        self.counts, self.sides, self.columns = counts, list(sides), sides[-1]
        reads = [read for read in arrays(nest.stmt.rhs()) if not is_target(read, nest.stmt)]
        self.across = [read for read in reads if nest.moving(read, [self.columns])]
        self.down = [read for read in reads if nest.moving(read, sides[:-1])]
        if len(sides) == 1:
            self.down = [read for read in reads if read not in self.across]
        self.top = nest.outermost(sides)
        for axis in reversed(nest.axes[: nest.axes.index(self.top)]):
            is_batch = self._moves_panels(axis) and not nest.summed([axis])
            if is_batch or solid(nest[axis].body()) != [nest[self.top]]:
                break
            if not any(nest.moving(read, [axis]) for read in reads):
                break
            self.top = axis
        self.axes = nest.below(self.top)
        self.summed = nest.summed(self.axes)
        # A C compiler writes out short loops of constant length, unless they hold tests.
        if nest.guards(self.top) or not all(trips(nest[a]).constant() for a in self.summed[-1:]):
            self.summed.sort(key=lambda axis: min(counts[axis], 8))

    def _moves_panels(self, axis: Axis) -> bool:
        return any(self.nest.moving(read, [axis]) for read in self.across)

    def is_product(self) -> bool:
        nest, loops = self.nest, [self.nest[axis] for axis in self.axes]
        if not (self.across and self.down and self.summed) or set(self.across) & set(self.down):
            return False
        if any(s.mode() != "seq" or from_data(s.lo()) or from_data(s.hi()) for s in loops):
            return False
        ties = [set(nest.moving(guard.cond(), self.axes)) for guard in nest.guards(self.top)]
        ties += [
            {axis, *nest.moving(loop.lo(), self.axes), *nest.moving(loop.hi(), self.axes)}
            for axis, loop in zip(self.axes, loops)
        ]
        is_tied = any(self.columns in tie and tie.intersection(self.summed) for tie in ties)
        ends = [axis for read in self.across for axis in nest.moving(read.idx()[-1], nest.axes)]
        if len(self.sides) == 1 and len(nest.summed(ends)) < len(ends):
            return False  # a window that slides
        is_deep = prod(self.counts[axis] for axis in self.summed) >= LEAST_DEPTH
        return is_deep and not is_tied and self.counts[self.columns] >= 2

    def shape(self) -> Shape:
        nest, counts, sides = self.nest, self.counts, self.sides
        regroup(nest, sides)
        parts = [uses[0] for uses in operands(nest.stmt, lambda e: len(nest.moving(e, sides)) < 2)]
        mixed = {str(e): e for e in walk(nest.stmt.rhs()) if len(nest.moving(e, sides)) == 2}
        steps = [e for e in mixed.values() if not isinstance(e, ReadCursor)]
        is_fused = nest.stmt.reduction() == "+" and not nest.stmt.type().is_integer()
        fused = sum(is_op(e, "*") for e in steps) if is_fused else 0
        others = [a for a in self.axes if a not in (*sides, *self.summed)]
        loops = [nest[axis] for axis in self.axes]
        return Shape(
            self._side(sides[0], parts) if len(sides) == 2 else Side(1, 1, 0, True, True),
            self._side(self.columns, parts),
            depth=prod(counts[axis] for axis in self.summed),
            run=counts[self.summed[-1]],
            sharing=prod(counts[axis] for axis in others if not self._moves_panels(axis)),
            steps=max(len(steps) + isinstance(nest.stmt, ReduceCursor) - fused, 1),
            type=nest.stmt.type(),
            stores_densely=is_dense([nest.stmt], nest[self.columns]),
            is_square=not nest.guards(self.top)
            and not any(nest.moving(e, self.axes) for s in loops for e in (s.lo(), s.hi())),
            has_fixed_width=trips(nest[self.columns]).constant() is not None,
        )

    def _side(self, axis: Axis, parts: list[ExprCursor]) -> Side:
        nest = self.nest
        own = [e for e in parts if nest.moving(e, [axis])]
        reads = [read for e in own for read in arrays(e)]
        work = sum(
            not isinstance(part, ReadCursor) and part.type().is_numeric() and any(arrays(part))
            for e in own
            for part in walk(e)
        )
        dense = (is_dense(reads, nest[each]) for each in (axis, self.summed[-1]))
        return Side(self.counts[axis], len(own), work, *dense)


def _surveyed(proc: Procedure, update: Write, goal: Goal) -> tuple[Body, list[_Roles]]:
    survey = Survey.of(proc, goal)
    body = next(b for b in survey.bodies if any(t.cursor == update for t in b.touches))
    nest = Nest(*as_one_update(proc, update, body.loops[0]))
    counts = {axis: max(survey.trips[loop], 1) for axis, loop in zip(nest.axes, body.loops)}
    return body, _products(nest, counts)


def _by_best_plan(proc: Procedure, update: Write, goal: Goal) -> Procedure:
    body, products = _surveyed(proc, update, goal)
    try:
        if done := _on_matrix_unit(proc, update, products, goal) or _row_by_row(proc, update, goal):
            return done
    except SchedcError as error:
        reason = error.message.partition("\n")[0]
        proc = note(proc, f"The product into {update.name()} is not for the matrix unit: {reason}.")
    plans = sorted(_plans(products, body, goal), key=lambda plan: plan[0])
    if not plans:
        return proc
    skipped, reason = goal.pick("product", range(min(len(plans), 4))), ""
    for _, roles, layout in plans[skipped:][:MOST_TRIES]:
        try:
            return _blocked(proc, update, roles, layout, goal)
        except SchedcError as error:
            reason = reason or error.message.partition("\n")[0]
    return note(proc, f"The product into {update.name()} is not blocked: {reason}.")


def _products(nest: Nest, counts: dict[Axis, float]) -> list[_Roles]:
    free = [axis for axis in nest.axes if not nest.summed([axis])]  # inner ones win ties
    sides = (each for count in (2, 1) for each in permutations(free[::-1], count))
    return [roles for each in sides if (roles := _Roles(nest, counts, each)).is_product()]


def _on_matrix_unit(
    proc: Procedure, update: Write, products: list[_Roles], goal: Goal
) -> Procedure | None:
    """A single row or column would leave most of a tile idle."""
    full = [r for r in products if len(r.sides) == 2 and all(r.counts[a] > 1 for a in r.sides)]
    if not full or not (instr := product_for(full[0].nest, goal)):
        return None
    if not goal.pick("matrix unit", (True, False)):
        return None
    roles = max(full, key=lambda r: is_dense([r.nest.stmt], r.nest[r.columns]))
    nest = Nest(proc, update, roles.nest.axes)
    top = _apart(nest, roles.top) if _has_other_nests(nest, roles.top) else roles.top
    return offloaded(nest, top, roles.sides, roles.counts, instr, goal)


def _row_by_row(proc: Procedure, update: Write, goal: Goal) -> Procedure | None:
    """A factor that each trip of a loop computes for itself is a row of a matrix."""
    if not goal.platform.matrix_unit:
        return None
    nest = Nest(proc, update)
    factors = (read.buffer() for read in arrays(update.rhs()) if not is_target(read, update))
    homes = [buffer.parent() for buffer in factors if isinstance(buffer, AllocCursor)]
    rows = next((axis for axis in nest.axes if nest[axis] in homes), None)
    if not rows or nest.summed([rows]) or not product_for(nest, goal):
        return None
    _apart(nest, rows)
    _, products = _surveyed(nest.proc, nest.stmt, goal)
    return _on_matrix_unit(nest.proc, nest.stmt, products, goal)


def _plans(
    products: list[_Roles], body: Body, goal: Goal
) -> Iterator[tuple[float, _Roles, Layout]]:
    dot = _dot_product(products[0].nest, goal) if products else None
    for roles in products:
        shape = roles.shape()
        repeats = body.runs / (shape.rows.trips * shape.columns.trips * shape.depth)
        for layout in layouts(shape, goal.platform, dot):
            if layout.is_dots or len(roles.sides) == 2:
                yield repeats * layout.cycles, roles, layout


def _dot_product(nest: Nest, goal: Goal) -> tuple[str, Row] | None:
    """The instruction that does the most terms a cycle, of those whose types hold the factors."""
    kind, library = goal.platform.registers(nest.stmt.type()), goal.platform.library
    rows = [(name, library.row(kind, f"dot_into_{name}")) for name in DOTS]
    usable = [(n, r) for n, r in rows if r and (goal.flush_subnormals or not r.operation.flushes)]
    for name, row in sorted(usable, key=lambda pair: pair[1].cost / (pair[1].axes[-1].trips or 1)):
        instr = library.instruction(kind, shared := f"dot_into_{name}_left_shared")
        if instr and not row.by_lane and Unit(instr).takes(nest):
            return shared, row
    return None


def _blocked(
    proc: Procedure, update: Write, roles: _Roles, layout: Layout, goal: Goal
) -> Procedure:
    nest = Nest(proc, update, roles.nest.axes)
    if nest.summed(roles.axes) != roles.summed:
        nest.order(roles.summed)
    top = nest.outermost(roles.axes)
    if _has_other_nests(nest, top):
        top = _apart(nest, top)
    *rows, columns = (nest[axis] for axis in roles.sides)
    if layout.is_dots:
        loops = nest.stmt, nest[top], rows[0] if rows else None, columns, goal.platform
        return block_dots(nest.proc, *loops, tile=layout.tile, packs=layout.packs)
    scale = goal.pick("block", (1, 0.5, 2))
    blocks: dict[ForCursor | str, int] = {}
    longest = max(roles.summed, key=roles.counts.__getitem__)
    depth = prod(roles.counts[axis] for axis in roles.summed)
    if (parts := ceil(depth / layout.depth)) > 1 and roles.counts[longest] >= parts:
        blocks[nest[longest]] = ceil(roles.counts[longest] / parts)
    width = int(layout.width * scale)
    if (trips(columns).limits()[1] or width + 1) > width:
        blocks = {columns: width, **blocks}
    options: dict[str, Any] = {"tile": layout.tile}
    options |= {"blocks": blocks} if blocks else {}
    options |= {} if layout.packs else {"packs": False}
    options |= {"kernel": layout.kernel} if layout.kernel else {}
    return block_product(
        nest.proc, nest.stmt, nest[top], rows[0], columns, goal.platform, **options
    )


def _has_other_nests(nest: Nest, top: Axis) -> bool:
    return len(loops_in([nest[top]])) > len(nest.below(top))


def _apart(nest: Nest, top: Axis) -> Axis:
    """Leave the other nests out. If each trip has arrays of its own, take a few trips at a time."""
    loop = nest[top]
    owns_arrays = any(isinstance(s, AllocCursor) and s.is_tensor() for s in loop.body())
    if owns_arrays and (trips(loop).limits()[1] or ROWS_AT_ONCE + 1) > ROWS_AT_ONCE:
        nest.proc, _ = strip_mine(nest.proc, loop, ROWS_AT_ONCE)
        nest.axes.insert(nest.axes.index(top), Axis("strips"))
    nest.isolate(top)
    return top
