"""`tensorize`: fitting a nest to one instruction, of any shape."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from schedc import Procedure, SchedcError, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import BlockCursor, CallCursor, ForCursor
from schedc.platforms import Platform, get, names
from schedc.stdlib.arguments import expect, library_op, loop_in
from schedc.stdlib.blocking import tiles
from schedc.stdlib.blocking.configuring import hoist_configs, is_setter
from schedc.stdlib.blocking.matrices import TiledProduct
from schedc.stdlib.blocking.moving import Moves, is_plain, listed
from schedc.stdlib.blocking.nest import Axis, Nest
from schedc.stdlib.blocking.products import as_one_update, expect_tile
from schedc.stdlib.blocking.units import Hosts, Match, Unit, size_of
from schedc.stdlib.traversal import Surroundings, Write, loops_around, stmts_in, writes_in

MOST_TRIES = 6


class Tensorized(NamedTuple):
    call: CallCursor  # of the instruction, or of the function that its memory needed
    block: BlockCursor  # all that the loop became


@library_op
def tensorize(
    proc: Procedure,
    loop: ForCursor | str,
    instr: Procedure,
    *,
    moves: Moves = None,
    tile: Sequence[int] | None = None,
    rc: bool = False,
) -> Any:
    """Do the deepest statement of a nest by an instruction, itself a perfect nest round one write.

    The loops are tiled to its shape, and each operand is converted and packed as it needs. A
    product is padded with zeros to whole tiles; of any other nest the last trips stay as loops.
    `moves` are the instructions that load, store and clear its memories and that configure it, or
    a platform that has them; a stock platform's instructions need none. Configuration is hoisted
    out of the nest. For a product of matrices, `tile` is how many tiles of results, down and
    across, are held at once. With `rc`, it gives `(procedure, Tensorized)`.
    """
    loop = loop_in(proc, loop)
    expect(instr, Procedure, "an instruction")
    expect_moves(moves)
    expect(rc, bool, "True or False for `rc`")
    unit, surroundings, failure = Unit(instr), Surroundings(loop), None
    moves = _home_of(unit) if moves is None else moves
    if tile is not None:
        expect_tile(tile)
    elif isinstance(moves, Platform) and moves.matrix_unit and instr in moves.matrix_unit.products:
        tile = moves.matrix_unit.tile
    for nest, match, hosts in islice(fits(proc, deepest(loop), loop, unit), MOST_TRIES):
        for copies_all in (False,) if tile else (False, True):
            fit = nest.fork(), nest.axis_of(loop), unit, match, hosts
            try:
                if tile:
                    proc = TiledProduct(*fit, tile).scheduled(moves)
                else:
                    proc = _fitted(*fit, moves, copies_all)
            except SchedcError as error:
                failure = failure or error
                continue
            if any(map(is_setter, listed(moves))):
                proc = hoist_configs(proc, surroundings.block(proc))
            proc = primitives.tidy(proc, surroundings.block(proc))
            block = surroundings.block(proc)
            made = Tensorized(next(_calls_leading_to(instr, block)), block)
            return (proc, made) if rc else proc
    raise failure or misfit(deepest(loop), unit)


def _calls_leading_to(instr: Procedure, block: BlockCursor) -> Iterator[CallCursor]:
    for s in stmts_in(block, CallCursor):
        callee = s.subproc()
        leads_there = callee.is_out_of_line() and any(_calls_leading_to(instr, callee.body()))
        if callee == instr or leads_there:
            yield s


def _home_of(unit: Unit) -> Platform | None:
    """The known platform whose matrix unit has the instruction."""
    platforms = map(get, names()) if len(unit.target.dims) == 2 and unit.instr.is_instr() else ()
    units = ((platform, platform.matrix_unit) for platform in platforms)
    return next((p for p, own in units if own and unit.instr in own.products), None)


def expect_moves(moves: object) -> None:
    is_list = isinstance(moves, list | tuple)
    for each in moves if is_list else [moves]:  # type: ignore[attr-defined]
        expect(each, Procedure if is_list else Platform | None, "instructions or a Platform")


def misfit(stmt: Write, unit: Unit) -> SchedulingError:
    return SchedulingError(
        f"`{stmt.heading()}` does not have the arithmetic and the loops of `{unit.instr.name()}`",
        at=stmt.span(),
        hint=f"that does `{unit.write.heading()}`, into {unit.target.type.spelling()}",
    )


def deepest(loop: ForCursor) -> Write:
    """The first write of those in the most loops, a reduction if there is one."""
    writes = writes_in(loop.body())
    if not writes:
        raise SchedulingError(f"loop `{loop.name()}` assigns nothing", at=loop.span())

    def rank(s: Write) -> tuple[int, bool, bool]:
        return len(loops_around(s)), bool(s.reduction()), bool(len(s.idx()))

    return max(writes, key=rank)


def fits(
    proc: Procedure, stmt: Write, loop: ForCursor, unit: Unit
) -> Iterator[tuple[Nest, Match, Hosts]]:
    """The ways to lay the instruction over the statement, with its operands in their order."""
    proc, stmt = as_one_update(proc, stmt, loop)
    options: list[tuple[float, Nest, Match, Hosts]] = []
    for match in unit.matches(stmt):
        nest = Nest(proc, stmt)
        axes = nest.below(nest.axis_of(loop))
        if match.swaps:
            nest.apply(primitives.commute_expr, match.swaps)
        options += [(cost, nest, match, hosts) for cost, hosts in unit.placings(nest, axes, match)]
    return (option[1:] for option in sorted(options, key=lambda option: option[0]))


def _fitted(
    nest: Nest, top: Axis, unit: Unit, match: Match, hosts: Hosts, moves: Moves, copies_all: bool
) -> Procedure:
    """With `copies_all`, no operand is passed where it lies."""
    axes, target = nest.below(top), unit.target
    summed = nest.summed(axes)
    free = [axis for axis in axes if axis not in summed]
    moving = [nest.moving(binding.uses[0], axes) for binding in match.bindings]
    is_product = bool(summed) and all(len(each) < len(axes) for each in moving)
    is_padded = is_product and nest.stmt.reduction() == "+"
    nest.square(top)
    sizes = {host: size_of(hosts, host) for host in hosts.values()}
    ragged = {hosts[n] for n in hosts if n.is_fixed and not nest.divides(hosts[n], sizes[hosts[n]])}
    is_guarded = any(nest.moving(guard.cond(), sizes) for guard in nest.guards(top))
    overhangs = set(sizes) if is_guarded else ragged if is_padded else set()
    holds = copies_all or not is_plain(target.memory) or bool(overhangs.difference(summed))
    holds = holds or not tiles.lies_ready(nest, nest.stmt, target, hosts)
    nest.order([*free, *summed])
    top = nest.outermost(axes)

    packs, staged = [], []
    for binding, own in zip(match.bindings, moving):
        operand, uses = binding
        is_ready = tiles.lies_ready(nest, uses[0], operand, hosts) and overhangs.isdisjoint(own)
        if is_product and not is_ready:
            own = [axis for axis in (*free, *summed) if axis in own]
            packs.append((tiles.packed(nest, uses, top, own, sizes, operand.type), operand))
            is_ready = all(hosts[lane] in own for lane in operand.lanes)
        if copies_all or not is_ready or not is_plain(operand.memory):
            staged.append(binding)

    tiles.cut_lanes(nest, hosts, "guard" if is_padded else "cut")
    within = [*summed, *(lane for lane in unit.lanes if lane not in target.lanes)]
    held = None
    if holds and target.lanes:
        nest.order([*free, *target.lanes])
        held = tiles.hold(nest, target, [], within)
    nest.order([*([] if held else free), *summed, *unit.lanes])
    nest.isolate(unit.lanes[0])
    outermost = summed[0] if held and summed else unit.lanes[0] if held else top
    nest.sink_guards(outermost)
    nest.remove_guards(outermost, unit.lanes)
    nest.lift_guards(unit.lanes[0])
    for pack, operand in packs:
        nest.proc = tiles.lay_out(nest.proc, pack, operand, hosts, {})
    if held:
        tiles.place(nest, held, target)
    tiles.replace_lanes(nest, unit.instr, unit.lanes, {unit.lanes[0]: staged}, [], moves)
    return tiles.started_and_stored(nest.proc, held, target, moves) if held else nest.proc
