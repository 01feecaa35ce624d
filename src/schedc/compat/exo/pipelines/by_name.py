"""The same operations as Halide spells them: by the names of stages and loops."""

from __future__ import annotations

from schedc import Procedure
from schedc.authoring import primitives
from schedc.authoring.cursors import AssignCursor, ForCursor
from schedc.compat.exo.composite.tidying import unroll_loops
from schedc.compat.exo.inspecting.relatives import get_enclosing_loop
from schedc.compat.exo.pipelines.placement import (
    compute_and_store_at,
    compute_at,
    nearest_write,
    store_at,
    writes_of,
)
from schedc.compat.exo.pipelines.splitting import split, tile
from schedc.errors import CursorNavigationError
from schedc.stdlib.arguments import expect, library_op
from schedc.stdlib.traversal import loops_around, solid


def _writes(proc: Procedure, stage: str) -> list[AssignCursor]:
    expect(proc, Procedure, "a Procedure as the first argument")
    expect(stage, str, "a buffer's name")
    return writes_of(stage, proc.body())


def _loop_of(proc: Procedure, stage: str, name: str) -> ForCursor:
    """The loop of that name round the first assignment to the stage that has one."""
    for write in _writes(proc, stage):
        for loop in reversed(loops_around(write)):
            if loop.name() == name:
                return loop
    raise CursorNavigationError(f"no assignment to `{stage}` is within a loop over `{name}`")


@library_op
def halide_tile(
    proc: Procedure, buffer: str, y: str, x: str, yi: str, xi: str, yTile: int, xTile: int
) -> Procedure:
    """Tile the stage's loops `y` and `x`. The outer loops keep those names."""
    rows, columns = _loop_of(proc, buffer, y), _loop_of(proc, buffer, x)
    return tile(proc, rows, columns, [y, yi], [x, xi], yTile, xTile)


@library_op
def halide_split(
    proc: Procedure, stage: str, x: str, xo: str, xi: str, split_factor: int, tail: str = "perfect"
) -> Procedure:
    """Divide the stage's loop `x` into `xo` and `xi`."""
    return split(proc, _loop_of(proc, stage, x), xo, xi, split_factor, tail)


@library_op
def halide_parallel(proc: Procedure, loop: str) -> Procedure:
    """Make the first loop of that name `par`."""
    return primitives.parallelize_loop(proc, loop)


@library_op
def halide_compute_at(
    proc: Procedure, producer: str, consumer: str, loop: str, with_prologue: bool = True
) -> Procedure:
    """`compute_at` one of the consumer's loops."""
    target = _loop_of(proc, consumer, loop)
    return compute_at(proc, nearest_write(proc, producer, target), target, with_prologue)


@library_op
def halide_store_at(proc: Procedure, producer: str, consumer: str, loop: str) -> Procedure:
    """`store_at` one of the consumer's loops."""
    target = _loop_of(proc, consumer, loop)
    return store_at(proc, nearest_write(proc, producer, target).buffer(), target)


@library_op
def halide_compute_and_store_at_same(
    proc: Procedure, producer: str, consumer: str, loop: str
) -> Procedure:
    """`compute_and_store_at` one of the consumer's loops."""
    return compute_and_store_at(proc, producer, _loop_of(proc, consumer, loop))


@library_op
def halide_compute_and_store_at(
    proc: Procedure, producer: str, consumer: str, compute_loop: str, store_loop: str
) -> Procedure:
    """Store at one loop, and compute at a loop within it, as a sliding window."""
    proc = halide_compute_and_store_at_same(proc, producer, consumer, store_loop)
    return halide_compute_at(proc, producer, consumer, compute_loop)


@library_op
def halide_fully_inline(proc: Procedure, producer: str, consumer: str) -> Procedure:
    """Put the producer's expression in the place of each read of it, and delete its buffer."""
    user = _writes(proc, consumer)[0]
    proc = compute_and_store_at(proc, producer, get_enclosing_loop(proc, user))
    alloc = proc.forward(user).lookup(producer)
    loop = get_enclosing_loop(proc, alloc)
    for nest in solid(loop.body()):
        if isinstance(nest, ForCursor) and nest.is_ancestor_of(writes_of(producer, [loop])[0]):
            proc = primitives.simplify(unroll_loops(proc, nest))
    for write in writes_of(producer, [proc.forward(loop)]):
        proc = primitives.inline_assign(proc, write)
    return primitives.delete_buffer(proc, alloc)
