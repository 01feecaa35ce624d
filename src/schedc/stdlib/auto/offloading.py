"""Giving a product to the platform's matrix unit."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from math import ceil, prod

from schedc import Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.queries import carried
from schedc.stdlib.auto.goal import Goal
from schedc.stdlib.blocking import hoist_configs, strip_mine, tensorize
from schedc.stdlib.blocking.configuring import settings_in
from schedc.stdlib.blocking.nest import Axis, Nest
from schedc.stdlib.blocking.units import Unit
from schedc.stdlib.traversal import Surroundings

LEAST_SHARED = 1 << 24  # terms, below which a unit is done before other threads wake


def product_for(nest: Nest, goal: Goal) -> Procedure | None:
    """The first of the unit's instructions that has the statement's arithmetic."""
    unit = goal.platform.matrix_unit
    for instr in unit.products if unit else ():
        is_allowed = goal.flush_subnormals or (unit and instr not in unit.flushing)
        if is_allowed and Unit(instr).takes(nest):
            return instr
    return None


def offloaded(
    nest: Nest,
    top: Axis,
    sides: list[Axis],
    counts: Mapping[Axis, float],
    instr: Procedure,
    goal: Goal,
) -> Procedure:
    """The statement is alone within `top`. `sides` are its rows and columns."""
    unit, shape = goal.platform.matrix_unit, Unit(instr)
    assert unit
    height, width = (count * lane.size for count, lane in zip(unit.tile, shape.target.lanes))
    rows, columns = sides
    place, batches = Surroundings(nest[nest.axes[0]]), nest.axes[: nest.axes.index(top)]
    depth = prod(counts[axis] for axis in nest.summed(nest.below(top)))
    is_large = goal.threads > 1 and prod(counts.values()) >= LEAST_SHARED
    if is_large and not shape.target.memory.is_shared():
        many = (axis for axis in batches if counts.get(axis, 0) >= goal.threads)
        parts = next((axis for axis in many if carried(nest[axis]) == "nothing"), None)
        share = ceil(counts[rows] / goal.threads / height) * height
        nest.apply(primitives.parallelize_loop, parts or _blocks(nest, rows, top, share))
    if unit.cache:
        fitting = int(unit.cache * 8 / (depth * instr.args()[-1].type().bits()))
        if counts[columns] > max(fitting, width):
            _blocks(nest, columns, top, max(fitting // width, 1) * width)
    proc: Procedure = tensorize(nest.proc, nest[top], instr, moves=goal.platform, tile=unit.tile)
    if nest.axes[0] is not top:
        proc = hoist_configs(proc, place.block(proc))
    for setting in settings_in(place.block(proc)) if unit.release else ():
        with suppress(SchedulingError):  # later code may rely on the configuration
            proc = primitives.insert_config(proc, setting.expand(0, 1).after(), unit.release)
    return proc


def _blocks(nest: Nest, axis: Axis, top: Axis, size: int) -> Axis:
    """A loop over blocks of the axis, just outside `top`."""
    nest.proc, _ = strip_mine(nest.proc, nest[axis], size)
    nest.axes.insert(nest.axes.index(axis), blocks := Axis("blocks"))
    nest.order([blocks, top])
    return blocks
