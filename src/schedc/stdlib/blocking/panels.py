"""`block_product`: a product in blocks for the caches, and in tiles for the registers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, cast

from schedc import DRAM, Index, Procedure, SchedcError, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    ExprCursor,
    ForCursor,
    IfCursor,
    ReadCursor,
)
from schedc.platforms import Platform
from schedc.stdlib.arguments import expect, expect_count, library_op, loop_in, one_in
from schedc.stdlib.blocking import tiles
from schedc.stdlib.blocking.filling import fill_panels, fill_rows, vectorized
from schedc.stdlib.blocking.finishing import as_separate_sums, compacted, with_untested_copy
from schedc.stdlib.blocking.moving import Moves, is_plain, move, unroll_tiles
from schedc.stdlib.blocking.nest import Axis, Nest, all_hold, margins, statement_in
from schedc.stdlib.blocking.products import (
    Product,
    arrays,
    expect_tile,
    is_dense,
    is_target,
    operands,
)
from schedc.stdlib.blocking.tensorizing import expect_moves, misfit
from schedc.stdlib.blocking.units import Binding, Hosts, Lane, Operand, Unit, size_of
from schedc.stdlib.traversal import Surroundings, Write, trips
from schedc.stdlib.vectorize import vectorize


class Kernel(NamedTuple):
    """What does a piece of a tile: an instruction, or else whatever `vectorize` chooses."""

    unit: Unit | None
    target: Operand
    bindings: list[Binding]
    hosts: Hosts


@library_op
def block_product(
    proc: Procedure,
    update: Write | str,
    nest: ForCursor | str,
    rows: ForCursor | str,
    columns: ForCursor | str,
    platform: Platform,
    *,
    tile: Sequence[int] = (6, 2),
    blocks: Mapping[ForCursor | str, int] | None = None,
    packs: bool = True,
    kernel: Procedure | str | None = None,
    moves: Moves = None,
) -> Procedure:
    """Block the reduction `update`, which is within the loops `nest`, `rows` and `columns`.

    What the columns move is computed into panels, a block at a time: `blocks` gives the trips in
    one, of the columns and of summed loops. Each strip of rows then crosses those, with `tile`
    (rows, vectors) of results in registers. Other statements get loops of their own nearby.
    Without `packs`, panels are read where they lie, and columns past the last tile are done apart.
    With a `kernel`, an instruction or the name of one of the platform's, a tile is made of that,
    and `moves` are as for `tensorize`.
    """
    update = one_in(proc, update, Write, "a reduction")  # type: ignore[arg-type]
    top, rows, columns = (loop_in(proc, loop) for loop in (nest, rows, columns))
    expect(platform, Platform, "a Platform, such as `native()`")
    expect_tile(tile)
    expect(blocks, Mapping | None, "a dict from loops to trips for `blocks`")
    expect(packs, bool, "True or False for `packs`")
    expect(kernel, Procedure | str | None, "an instruction, or its name, for `kernel`")
    expect_moves(moves)
    surroundings, product = Surroundings(top), Product(proc, update, top, [rows, columns])
    if isinstance(kernel, str):
        kernel = platform.instruction(kernel, product.nest.stmt.type())
    chosen = _instruction(product, Unit(kernel)) if kernel else _vectors(product, platform)
    blocker = _Blocker(product, chosen, platform, platform if moves is None else moves, tile)
    sizes = {product.nest.axis_of(loop_in(proc, loop)): n for loop, n in (blocks or {}).items()}
    for axis, size in sizes.items():
        expect_count(size, "blocks")
        if axis not in (product.sides[1], *product.summed):
            raise SchedulingError(f"loop `{axis.name}` is neither the columns nor summed")
    proc = blocker.blocked(sizes, packs)
    proc = primitives.tidy(proc, surroundings.block(proc))
    return compacted(proc, surroundings.block(proc))


def _vectors(product: Product, platform: Platform) -> Kernel:
    nest, stmt = product.nest, product.nest.stmt
    kind = platform.registers(stmt.type())
    lane, sides = Lane("lane", kind.lanes), product.sides
    bindings = []
    for uses in operands(stmt, lambda e: len(nest.moving(e, sides)) < 2):
        if moving := nest.moving(uses[0], nest.below(product.top)):
            dims = ((lane,),) if product.sides[1] in moving else ()
            bindings.append(Binding(Operand("", DRAM, uses[0].type(), dims), uses))
    target = Operand(stmt.name(), kind.memory, stmt.type(), ((lane,),))
    return Kernel(None, target, bindings, {lane: product.sides[1]})


def _instruction(product: Product, unit: Unit) -> Kernel:
    nest, axes = product.nest, [product.sides[0], product.summed[-1], product.sides[1]]
    options = [
        (cost, match, hosts)
        for match in unit.matches(nest.stmt)
        for cost, hosts in unit.placings(nest, axes, match)
        if product.sides[1] in hosts.values()
        if all(n.is_fixed and (n in unit.target.lanes) != (hosts[n] is axes[1]) for n in hosts)
    ]
    if not options:
        raise misfit(nest.stmt, unit)
    _, match, hosts = min(options, key=lambda option: option[0])
    if match.swaps:
        nest.apply(primitives.commute_expr, match.swaps)
    return Kernel(unit, unit.target, match.bindings, hosts)


class _Blocker:
    def __init__(
        self,
        product: Product,
        kernel: Kernel,
        platform: Platform,
        moves: Moves,
        tile: Sequence[int],
    ) -> None:
        self.nest, self.top, self.summed = product.nest, product.top, product.summed
        (self.rows, self.columns), self.tile = product.sides, tile
        self.kernel, self.platform, self.moves = kernel, platform, moves
        sizes = {axis: size_of(kernel.hosts, axis) for axis in kernel.hosts.values()}
        self.height = tile[0] * sizes.get(self.rows, 1)
        self.panel = tile[1] * sizes[self.columns]
        self.multiples = sizes | {self.columns: self.panel}
        self.multiples |= {self.rows: self.height} if self.rows in sizes else {}
        self.packs: list[tuple[tiles.Pack, Operand]] = []
        self.staged: list[Binding] = []

    def blocked(self, blocks: Mapping[Axis, int], packs: bool) -> Procedure:
        nest, rows, columns, target = self.nest, self.rows, self.columns, self.kernel.target
        nest.square(self.top)
        is_guarded = bool(nest.guards(self.top))
        rest = None if packs else self._cut_columns()
        strips, shared = self._order_blocks(blocks)
        for binding in self.kernel.bindings:
            self._pack(binding, shared, packs)
        panels = nest.split(columns, self.panel, "p", "guard")
        nest.order([panels, rows])
        nest.apply(primitives.resize_loop, rows, 0, self.height)
        if is_guarded:
            nest.narrow(panels)
        tiles.cut_lanes(nest, self.kernel.hosts, "guard")
        lanes = list(self.kernel.hosts)
        within = [*self.summed, *(lane for lane in lanes if lane not in target.lanes)]
        held = tiles.hold(nest, target, [rows, columns], within)
        nest.remove_guards(rows, lanes)
        nest.order([*self.summed, rows, columns, *lanes])
        nest.sink_guards(self.summed[0])
        nest.lift_guards(columns)
        if is_guarded:
            nest.narrow(self.summed[-1])
        self._lay_out()
        tiles.place(nest, held, target)
        nest.apply(primitives.tidy, nest[panels].expand(0, 0), keep_loops=True)
        tiles_loop = nest[panels]
        proc = self._finished(self._lowered(), held)
        proc = unroll_tiles(self._filled(proc), tiles_loop, self.platform)
        return vectorized(proc, rest, self.platform) if rest else proc

    def _cut_columns(self) -> ForCursor | None:
        """Those past the last whole panel get a nest of their own. Gives its innermost loop."""
        nest, columns = self.nest, self.columns
        if nest.divides(columns, self.panel):
            return None
        nest.isolate(self.top)
        loop, axes = nest[columns], nest.below(self.top)
        nest.apply(primitives.cut_loop, columns, loop.hi() - trips(loop) % self.panel)
        rest = nest.fork(nest[columns].next())
        rest.isolate(self.top)
        rest.order([*(axis for axis in axes if axis is not columns), columns])
        nest.proc = rest.proc
        return rest[columns]

    def _order_blocks(self, blocks: Mapping[Axis, int]) -> tuple[Axis, Axis]:
        """Gives the loop over strips, and the outermost of those that share a block of panels."""
        nest, rows, columns, summed = self.nest, self.rows, self.columns, self.summed
        others = [a for a in nest.below(self.top) if a not in (rows, columns, *summed)]
        across = [b.uses[0] for b in self.kernel.bindings if nest.moving(b.uses[0], [columns])]
        outer = [axis for axis in others if any(nest.moving(e, [axis]) for e in across)]
        sharing = [axis for axis in others if axis not in outer]
        for axis, size in blocks.items():
            outer.append(nest.split(axis, _rounded(size, self.multiples.get(axis, 1))))
        strips = nest.split(rows, self.height)
        nest.order([*outer, *sharing, strips, rows, columns, *summed])
        nest.isolate(rows)
        nest.sink_guards(rows)
        return strips, [*sharing, strips][0]

    def _pack(self, binding: Binding, shared: Axis, packs: bool) -> None:
        nest, (operand, uses), hosts = self.nest, binding, self.kernel.hosts
        axes = nest.moving(uses[0], [self.rows, *self.summed, self.columns])
        is_panel = self.columns in axes
        if self.kernel.unit:
            is_whole = all(nest.divides(axis, self.multiples.get(axis, 1)) for axis in axes)
            is_ready = is_whole and tiles.lies_ready(nest, uses[0], operand, hosts)
        else:
            e = nest.proc.forward(uses[0])
            is_ready = is_panel or isinstance(e, ReadCursor)
            if not is_panel and self.rows in axes and self._is_turned(e):
                is_ready, axes = False, [*axes[1:], self.rows]
        if not is_ready or (is_panel and packs):
            kind = operand.type if self.kernel.unit else None
            multiples = {axis: size for axis, size in self.multiples.items() if axis in axes}
            pack = tiles.packed(
                nest, uses, shared if is_panel else self.rows, axes, multiples, kind
            )
            self.packs.append((pack, operand))
        is_repeated = any(hosts[lane] not in axes for lane in operand.lanes)
        if is_repeated or not is_plain(operand.memory):
            self.staged.append(binding)

    def _is_turned(self, e: ExprCursor) -> bool:
        """Whether a strip of it is a few elements from each of many lines."""
        nest, reads = self.nest, arrays(e)
        is_strided = not is_dense(reads, nest[self.summed[-1]])
        return is_strided and is_dense(reads, nest[self.rows]) and not nest.guards(self.rows)

    def _lay_out(self) -> None:
        for pack, operand in self.packs:
            panel = {self.columns: self.tile[1]} if self.columns in pack.axes else {}
            self.nest.proc = tiles.lay_out(self.nest.proc, pack, operand, self.kernel.hosts, panel)

    def _lowered(self) -> Procedure:
        """A tile's rows are tested one by one only where some of them may be skipped."""
        nest, rows, columns, unit = self.nest, self.rows, self.columns, self.kernel.unit
        gaps = nest.gaps(rows)
        worst = [gap.bounds(nest[rows]).least for gap in gaps]
        loop, lanes = nest[self.summed[-1]], list(self.kernel.hosts)
        short = self._on_present_rows(gaps)
        if unit:
            by_rows = [b for b in self.staged if nest.moving(b.uses[0], [rows])]
            staged = {
                rows: [b for b in self.staged if b not in by_rows],
                columns: by_rows,
            }
            tiles.replace_lanes(nest, unit.instr, lanes, staged, [rows, columns], self.moves)
        else:
            lane = nest[lanes[0]]
            nest.proc = as_separate_sums(nest.proc, nest.stmt)
            nest.apply(vectorize, lane, self.platform)
        return with_untested_copy(nest.proc, loop, [gap for gap in worst if gap is not None], short)

    def _on_present_rows(self, gaps: list[Index]) -> list[Index]:
        """The least of the other gaps over the rows that a short strip does have."""
        row, sums = self.nest[self.rows], [self.nest[axis] for axis in self.summed]
        ends = [g for g in gaps if g.coefficient(row) == -1 and not any(map(g.depends_on, sums))]
        others = [g for g in gaps if g not in ends and not g.depends_on(sums[-1])]
        if not ends or any(gap.coefficient(row) is None for gap in others):
            return []
        last = ends[0].substitute({row: 0})
        return [g.substitute({row: last if (g.coefficient(row) or 0) < 0 else 0}) for g in others]

    def _finished(self, proc: Procedure, held: tiles.Held) -> Procedure:
        """A whole tile goes straight from the registers to a target whose rows are dense."""
        target, lane = self.kernel.target, held.axes[-1]
        registers = self.platform.library.registers
        is_vector = len(held.axes) == 3 and any(k.memory is target.memory for k in registers)
        assert held.start
        start = Nest(proc, held.start, held.axes)
        if is_vector:
            start.apply(vectorize, lane, self.platform)
        else:
            move(start, target, self.moves)
        finish = Nest(start.proc, held.finish, held.axes)
        loops = [finish[axis] for axis in held.axes]
        gaps = [gap for guard in finish.guards(self.rows) for gap in margins(guard.cond())]
        worst = [None if gap is None else gap.bounds(loops).least for gap in gaps]
        known = [gap for gap in worst if gap is not None]
        if is_vector and is_dense([finish.stmt], loops[-1]) and len(known) == len(worst):
            if not known:
                return cast(Procedure, vectorize(finish.proc, loops[-1], self.platform))
            finish.apply(primitives.specialize, self.rows, all_hold(known))
            branch = cast(IfCursor, finish.proc.forward(loops[0].as_block())[0])
            whole = Nest(finish.proc, statement_in(branch.body()), held.axes)
            for guard in whole.guards(self.rows):
                whole.apply(primitives.eliminate_dead_code, guard)
            whole.apply(vectorize, lane, self.platform)
            finish = Nest(whole.proc, statement_in(branch.orelse()), held.axes)
        finish.proc = tiles.store(finish, held, target, self.moves)
        return self._edge(finish, lane) if is_vector else finish.proc

    def _edge(self, finish: Nest, lane: Axis) -> Procedure:
        """The plain copy of a tile is added to the target by two loops that test nothing."""
        copy = next(read for read in arrays(finish.stmt.rhs()) if not is_target(read, finish.stmt))
        finish.apply(primitives.mult_dim, copy.buffer(), 1, 2)
        finish.apply(primitives.mult_loops, self.columns, self.columns.name)
        finish.axes.remove(lane)
        finish.apply(primitives.tidy, self.rows, keep_loops=True)
        finish.narrow(self.columns)
        finish.narrow(self.rows)
        return finish.proc

    def _filled(self, proc: Procedure) -> Procedure:
        for pack, _ in self.packs:
            copy = Nest(proc, pack.filling, pack.axes)
            lanes, group = self.panel // self.tile[1], self.multiples.get(self.summed[-1], 1)
            with suppress(SchedcError):
                if self.columns in pack.axes:
                    proc = fill_panels(copy, pack.axes, self.panel, lanes, group, self.platform)
                else:
                    proc = fill_rows(copy, pack.axes, group, self.platform)
        return proc


def _rounded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
