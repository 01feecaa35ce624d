"""A product on a matrix unit: a block of tiles of results, which share the tiles of operands."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import count

from schedc import Memory, Procedure, SchedcError, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import BlockCursor, CallCursor
from schedc.authoring.memory import StaticMemory
from schedc.platforms import Platform
from schedc.stdlib.blocking import tiles
from schedc.stdlib.blocking.configuring import hoist_configs
from schedc.stdlib.blocking.filling import fill_panels, fill_rows
from schedc.stdlib.blocking.moving import Moves, is_named, is_plain, reloads
from schedc.stdlib.blocking.nest import Axis, Nest
from schedc.stdlib.blocking.units import Binding, Hosts, Match, Operand, Unit, size_of
from schedc.stdlib.steps import with_separate_registers
from schedc.stdlib.traversal import Surroundings, stmts_in


class TiledProduct:
    """An instruction of fixed shape gets operands that are padded with zeros. One that takes
    sizes is given the edges as they are."""

    def __init__(
        self, nest: Nest, top: Axis, unit: Unit, match: Match, hosts: Hosts, tile: Sequence[int]
    ) -> None:
        self.nest, self.top, self.unit, self.hosts = nest, top, unit, hosts
        self.bindings, axes = match.bindings, nest.below(top)
        self.sides = [hosts[lane] for lane in unit.target.lanes]
        self.summed = sorted(nest.summed(axes), key=lambda axis: axis in hosts.values())
        self.others = [axis for axis in axes if axis not in (*self.sides, *self.summed)]
        is_product = len(set(self.sides) - set(self.summed)) == len(self.sides) == 2
        for operand, uses in self.bindings:
            moving = nest.moving(uses[0], axes)
            is_product = is_product and all(hosts[lane] in moving for lane in operand.lanes)
        if not is_product or not self.summed or nest.stmt.reduction() != "+":
            raise SchedulingError(
                f"`{nest.stmt.heading()}` is not a product of matrices, as `tile` needs",
                at=nest.stmt.span(),
            )
        self.counts = dict(zip(self.sides, tile))
        self.sizes = {h: size_of(hosts, h) * self.counts.get(h, 1) for h in hosts.values()}
        self.is_padded = any(lane.is_fixed for lane in hosts)
        self.packs: list[tuple[tiles.Pack, Operand]] = []

    def scheduled(self, moves: Moves) -> Procedure:
        nest, sides, summed, lanes = self.nest, self.sides, self.summed, self.unit.lanes
        target = self.unit.target
        nest.square(self.top)
        nest.isolate(self.top)
        nest.order([*self.others, *sides, *summed])
        top = [*self.others, *sides][0]
        nest.sink_guards(top)
        self.is_padded |= bool(nest.guards(top))
        ragged = {axis for axis, size in self.sizes.items() if not nest.divides(axis, size)}
        # No instruction loads or stores only those results that a test picks.
        tests = (nest.moving(guard.cond(), nest.below(top)) for guard in nest.guards(top))
        is_masked = any(axes and set(axes) <= set(sides) for axes in tests)
        for binding in self.bindings:
            self._pack(binding, ragged, bool(nest.guards(top)))
        blocks = [nest.split(axis, self.sizes[axis], tail="guard") for axis in sides]
        nest.order([*blocks, *sides])
        tiles.cut_lanes(nest, self.hosts, "guard", shortens=False)
        within = [*summed, *(lane for lane in lanes if lane not in target.lanes)]
        is_direct = not is_masked and reloads(target, moves, in_part=not ragged.isdisjoint(sides))
        held = tiles.hold(nest, target, sides, within, loads=is_direct)
        nest.order([*summed, *sides, *lanes])
        nest.sink_guards(summed[0])
        if self.is_padded:
            nest.remove_guards(summed[0], nest.axes)
        for pack, operand in self.packs:
            panel = {axis: self.counts[axis] for axis in sides if axis is pack.axes[-1]}
            nest.proc = tiles.lay_out(nest.proc, pack, operand, self.hosts, panel)
        tiles.place(nest, held, target)
        outermost = nest[blocks[0]]
        staged = [binding for binding in self.bindings if not is_plain(binding.operand.memory)]
        tiles.replace_lanes(nest, self.unit.instr, lanes, {sides[0]: staged}, sides, moves)
        proc = tiles.started_and_stored(nest.proc, held, target, moves, in_part=is_direct)
        if not is_direct:
            (finish := Nest(proc, held.finish, held.axes)).shorten(target.lanes)
            proc = finish.proc
        if isinstance(moves, Platform):
            proc = self._filled(proc, moves)
        place = Surroundings(proc.forward(outermost))
        proc = with_separate_registers(hoist_configs(proc, place.block(proc)), place, is_named)
        return _in_own_function(proc, place.block(proc), target.memory)

    def _pack(self, binding: Binding, ragged: set[Axis], is_guarded: bool) -> None:
        """Once for all the loops that do not move it."""
        nest, (operand, uses) = self.nest, binding
        moving = nest.moving(uses[0], nest.axes)
        overhangs = is_guarded or (self.is_padded and not ragged.isdisjoint(moving))
        if not overhangs and tiles.lies_ready(nest, uses[0], operand, self.hosts):
            return
        scope = next((axis for axis in self.others if axis not in moving), self.sides[0])
        last = self.hosts[operand.dims[-1][0]]
        axes = sorted((a for a in nest.below(scope) if a in moving), key=lambda a: a is last)
        multiples = {axis: size for axis, size in self.sizes.items() if axis in axes}
        self.packs.append((tiles.packed(nest, uses, scope, axes, multiples, operand.type), operand))

    def _filled(self, proc: Procedure, platform: Platform) -> Procedure:
        for pack, operand in self.packs:
            copy, size = Nest(proc, pack.filling, pack.axes), self.sizes[pack.axes[-1]]
            lanes, group, *_ = *(lane.size for lane in operand.dims[-1]), 1
            with suppress(SchedcError):
                if pack.axes[-1] in self.sides:
                    proc = fill_panels(copy, pack.axes, size, lanes, group, platform)
                else:
                    proc = fill_rows(copy, pack.axes, size, platform)
        return proc


def _in_own_function(proc: Procedure, block: BlockCursor, memory: type[Memory]) -> Procedure:
    """Where the memory puts demands on a function that the code round the block may not meet."""
    callees = [s.subproc() for s in stmts_in(proc.body(), CallCursor)]
    names = {callee.name() for callee in callees if not callee.is_instr()}
    if not (memory.function_attributes or (names and issubclass(memory, StaticMemory))):
        return proc
    candidates = (f"{proc.name()}_tiles{number or ''}" for number in count())
    return primitives.outline(proc, [block], next(n for n in candidates if n not in names))[0]
