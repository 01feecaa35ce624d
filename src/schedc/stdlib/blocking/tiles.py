"""From a statement's loops to calls of one instruction: packing, holding and replacing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from schedc import ExoType, Index, Procedure, Window
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor, CastCursor, ExprCursor
from schedc.stdlib.blocking.moving import Moves, is_plain, merge_dims, move, moved, replaced
from schedc.stdlib.blocking.nest import Axis, Nest, statement_in
from schedc.stdlib.blocking.products import name_of
from schedc.stdlib.blocking.units import Binding, Hosts, Lane, Operand, cut_from
from schedc.stdlib.traversal import Use, Write, lineage, trips, unused_name


class Pack(NamedTuple):
    """An operand's array, with a dimension for each of `axes`, and the write that fills it."""

    alloc: AllocCursor
    axes: list[Axis]
    filling: Write


class Held(NamedTuple):
    """A tile of the target, and the writes that start it and that store it."""

    alloc: AllocCursor
    start: Write | None
    finish: Write
    axes: list[Axis]


def packed(
    nest: Nest,
    uses: list[ExprCursor],
    scope: Axis,
    axes: Sequence[Axis],
    multiples: Mapping[Axis, int],
    kind: ExoType | None = None,
    suffix: str = "packed",
) -> Pack:
    """Compute an operand before `scope`, padded with zeros to whole tiles."""
    e = nest.proc.forward(uses[0])
    name = unused_name(nest.proc.body(), f"{name_of(e)}_{suffix}")
    loops = [nest[axis] for axis in axes]
    sizes = [multiples.get(axis, 1) for axis in axes]
    precision = None if kind is None or e.type() is kind else kind.spelling()
    nest.apply(
        primitives.precompute, uses, scope, loops, name, sizes if multiples else None, precision
    )
    filling = statement_in(nest[scope].prev())
    return Pack(cast(AllocCursor, filling.buffer()), list(axes), filling)


def lay_out(
    proc: Procedure, pack: Pack, operand: Operand, hosts: Hosts, panel: Mapping[Axis, int]
) -> Procedure:
    """Make what one instruction takes contiguous, and so too each panel of so many of those."""
    dims = list(pack.axes)
    if (
        not panel
        and all(hosts[lane] is dims[-1] for lane in operand.lanes)
        and len(operand.dims) < 2
    ):
        return proc
    for lane in reversed([lane for lane in hosts if hosts[lane] in pack.axes]):
        position = dims.index(hosts[lane])
        proc = primitives.divide_dim(proc, pack.alloc, position, lane.size)
        dims.insert(position + 1, lane)
    first = []
    for axis, count in panel.items():
        first.append(panels := Axis("panel"))
        proc = primitives.divide_dim(proc, pack.alloc, dims.index(axis), count)
        dims.insert(dims.index(axis), panels)
    order = [*first, *pack.axes, *(lane for lane in operand.lanes if lane in dims)]
    if order != dims:
        proc = primitives.rearrange_dim(proc, pack.alloc, [dims.index(dim) for dim in order])
    return merge_dims(proc, pack.alloc, operand) if set(operand.lanes) <= set(dims) else proc


def cut_lanes(nest: Nest, hosts: Hosts, tail: str, shortens: bool = True) -> None:
    """Each host is left to count the instructions. With `shortens`, the last of those that take a
    size is given a smaller one."""
    for host in dict.fromkeys(hosts.values()):
        outer, *others = lanes = cut_from(hosts, host)
        size = outer.size
        for lane in others:
            size *= lane.size
        nest.divide(host, host, lanes[-1], size, "min" if shortens and not outer.is_fixed else tail)
        for lane in lanes[:-1]:
            size //= lane.size
            nest.divide(lanes[-1], lane, lanes[-1], size)


def hold(
    nest: Nest, target: Operand, copies: Sequence[Axis], summed: Sequence[Axis], loads: bool = False
) -> Held:
    """Give the target a buffer of a tile for each trip of `copies`, round the summed loops. Its
    sums start from nothing, unless it `loads`."""
    axes = [*copies, *target.lanes]
    nest.order([*axes, *summed])
    nest.isolate(axes[0])
    nest.sink_guards(axes[0])
    if summed:
        nest.lift_guards(summed[0])
    block = nest[summed[0]] if summed else nest.stmt
    name = unused_name(nest.proc.body(), f"{nest.stmt.name()}_tile")
    nest.apply(primitives.stage_mem, block, Window(nest.stmt), name, bool(summed) and not loads)
    alloc, block = cast(AllocCursor, nest.stmt.buffer()), nest.proc.forward(block)
    start = None if block.prev() == alloc else statement_in(block.prev())
    finish, depth = statement_in(block.next()), lineage(block).index(nest[axes[0]])
    for axis in reversed(axes):
        size = axis.size if isinstance(axis, Lane) else trips(nest[axis])
        nest.apply(primitives.expand_dim, alloc, size, Index(nest[axis]))
    nest.apply(primitives.lift_alloc, alloc, depth)
    nest.apply(primitives.fission, block.after(), depth)
    if start:
        nest.apply(primitives.fission, block.before(), depth)
    if start and not loads:
        starting = Nest(nest.proc, start, axes)
        starting.remove_guards(axes[0], axes)
        nest.proc = starting.proc
    return Held(alloc, start, finish, axes)


def place(nest: Nest, held: Held, target: Operand) -> None:
    """Put the tile in the instruction's memory and shape."""
    nest.proc = merge_dims(nest.proc, held.alloc, target)
    nest.apply(primitives.set_memory, held.alloc, target.memory)


def started_and_stored(
    proc: Procedure, held: Held, target: Operand, moves: Moves, in_part: bool = False
) -> Procedure:
    if held.start:
        move(start := Nest(proc, held.start, held.axes), target, moves)
        proc = start.proc
    return store(Nest(proc, held.finish, held.axes), held, target, moves, in_part)


def store(
    finish: Nest, held: Held, target: Operand, moves: Moves, in_part: bool = False
) -> Procedure:
    """By one instruction if there is one, and else by way of a plain copy of the tile. `in_part`
    says that an instruction can store part of a tile."""
    top = held.axes[0]
    may_fit = in_part or not finish.guards(top)
    if is_plain(target.memory) or (may_fit and moved(finish, target, moves)):
        return finish.proc
    alloc = finish.proc.forward(held.alloc)
    dims = [Lane(dim[0].name, 0) for dim in target.dims if dim]
    names = [axis.name for axis in held.axes[: len(alloc.shape()) - len(dims)] + dims]
    name = unused_name(finish.proc.body(), f"{alloc.name()}_out")
    finish.apply(primitives.stage_mem, top, Window(alloc), name, False, names)
    spill = Nest(finish.proc, statement_in(finish[top].prev()), dims)
    move(spill, target._replace(dims=tuple((dim,) for dim in dims)), moves)
    return spill.proc


def lies_ready(nest: Nest, use: ExprCursor | Write, operand: Operand, hosts: Hosts) -> bool:
    """Whether a window of its array has what the instruction takes, in the right order."""
    use = nest.proc.forward(use)
    if not isinstance(use, Use) or use.type() is not operand.type:
        return False
    wanted = [{hosts[lane] for lane in dim} for dim in operand.dims if dim]
    steps = [
        {host: step for host in hosts.values() if (step := Index(i).coefficient(nest[host])) != 0}
        for i in use.idx()
    ]
    is_unit = all(list(step.values()) == [1] for step in steps if step)
    return is_unit and [set(s) for s in steps if s] == wanted and all(steps[-1:] if wanted else ())


def replace_lanes(
    nest: Nest,
    instr: Procedure,
    lanes: Sequence[Lane],
    staged: Mapping[Axis, Sequence[Binding]],
    copies: Sequence[Axis],
    moves: Moves,
) -> None:
    """The lanes are innermost. Each binding is first staged round its axis, in its own memory."""
    made = []
    for scope, bindings in staged.items():
        for operand, uses in bindings:
            uses = [_inside_cast(nest.proc.forward(use), operand) for use in uses]
            axes = nest.moving(uses[0], [axis for axis in copies if axis in nest.below(scope)])
            pack = packed(nest, uses, scope, [*axes, *operand.lanes], {}, operand.type, "tile")
            nest.proc = merge_dims(nest.proc, pack.alloc, operand)
            nest.apply(primitives.set_memory, pack.alloc, operand.memory)
            made.append((pack, operand))
    for pack, operand in made:
        move(copy := Nest(nest.proc, pack.filling, pack.axes), operand, moves)
        nest.proc = copy.proc
    nest.shorten(lanes)
    nest.proc = replaced(nest, lanes[0], instr, moves)


def _inside_cast(e: ExprCursor, operand: Operand) -> ExprCursor:
    return e.arg() if isinstance(e, CastCursor) and e.arg().type() is operand.type else e
