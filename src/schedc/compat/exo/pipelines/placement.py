"""Computing and storing a producer within the loops of its consumer."""

from __future__ import annotations

from typing import Any

from schedc import Index, Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor, AssignCursor, Cursor, ForCursor, StmtCursor
from schedc.authoring.queries import footprint
from schedc.compat.exo.composite.tidying import as_literal
from schedc.compat.exo.composite.wrappers import cut_loop_
from schedc.compat.exo.higher_order import attempt
from schedc.stdlib.arguments import expect, library_op, loop_in, one_in
from schedc.stdlib.steps import moved_down_to
from schedc.stdlib.traversal import (
    Access,
    accesses,
    lineage,
    position,
    solid,
    stmts_in,
    uses_variable,
)


def writes_of(name: str, code: Any) -> list[AssignCursor]:
    found = [s for s in stmts_in(code, AssignCursor) if s.name() == name]
    if not found:
        raise SchedulingError(f"nothing is assigned to `{name}`")
    return found


def nearest_write(proc: Procedure, name: str, target: ForCursor) -> AssignCursor:
    """The first assignment to the buffer, of those that share the most loops with the target."""
    round_target = set(lineage(target))
    return max(writes_of(name, proc.body()), key=lambda s: len(round_target & set(lineage(s))))


def _parting(early: StmtCursor, target: ForCursor) -> tuple[Any, list[Any]]:
    """The outermost scope of `early` alone, and the target's own scopes from the outside in."""
    own, theirs = lineage(early), lineage(target)
    nest: Any = [c for c in own if c not in theirs][-1]
    scopes: list[Any] = [c for c in reversed(theirs) if c not in own]
    if scopes and (nest.expand() != scopes[0].expand() or position(nest) > position(scopes[0])):
        raise SchedulingError(
            f"`{early.heading()}` does not come before loop `{target.name()}`", at=early.span()
        )
    return nest, scopes


def _indices(access: Access) -> list[Any]:
    return [index[0] if isinstance(index, tuple) else index for index in access.idx()]


def _walked_dims(loop: ForCursor, name: str) -> dict[int, int]:
    """The buffer's dimensions that the loop's variable indexes, each with its step or 0."""
    steps: dict[int, int] = {}
    for access in accesses(loop):
        for dim, index in enumerate(_indices(access) if access.name() == name else ()):
            if uses_variable(index, loop):
                steps[dim] = max(Index(index).coefficient(loop) or 0, steps.get(dim, 0))
    return steps


@library_op
def compute_at(
    proc: Procedure,
    producer_assign: Cursor | str,
    target_loop: Cursor | str,
    with_prologue: bool = False,
) -> Procedure:
    """Compute what each trip of the target loop reads at the start of that trip, and simplify.

    What two trips both read is computed by both. With `with_prologue` it is computed once: a loop
    in front supplies the first trip, and each trip adds only what is new.
    """
    expect(with_prologue, bool, "True or False for `with_prologue`")
    write = one_in(proc, producer_assign, AssignCursor, "an assignment")
    name = write.name()
    nest, consumers = _parting(write, loop_in(proc, target_loop))
    for consumer in consumers:
        expect(consumer, ForCursor, "only loops between the producer and the target")
        proc, nest = _fuse_into(proc, name, nest, consumer, with_prologue)
        proc = primitives.simplify(proc)
        tile, fused = proc.forward(nest), proc.forward(nest).parent()
        is_last, is_single = consumer is consumers[-1], len(solid(tile.body())) == 1
        if isinstance(tile, ForCursor) and tile.hi().constant() == 1 and (is_last or is_single):
            proc = primitives.simplify(primitives.unroll_loop(proc, tile))
        nest = solid(proc.forward(fused).body())[0]
    return proc


def _fuse_into(
    proc: Procedure, name: str, nest: Any, consumer: ForCursor, with_prologue: bool
) -> tuple[Procedure, Any]:
    """One level of `compute_at`. Also gives the producer's part of the fused loop."""
    consumer = proc.forward(consumer)
    if consumer.lo().constant() != 0:
        proc = primitives.simplify(primitives.shift_loop(proc, consumer, 0))
        consumer = proc.forward(consumer)
    variable, trips = consumer.name(), consumer.hi()
    walked = _walked_dims(consumer, name)
    if not walked:
        proc = moved_down_to(proc, nest, consumer)
        proc = primitives.add_loop(proc, nest, variable, trips, guard=with_prologue)
        loop = proc.forward(nest).parent()
        loop = loop.parent() if with_prologue else loop
        return primitives.fuse(proc, loop, consumer), loop.body()[0]

    (dim, step), *others = walked.items()
    if others or step < 1:
        raise SchedulingError(
            f"loop `{variable}` must step forward through one dimension of `{name}`",
            at=consumer.span(),
            hint="compute it at a loop further out",
        )
    if with_prologue:  # it goes as late as it can: code in between may need it
        proc = attempt(moved_down_to, SchedulingError)(proc, nest, consumer)
    proc, loop = _bring_outermost(proc, name, proc.forward(nest), dim)
    if with_prologue and not loop.proves(loop.hi() - loop.lo() == step * trips):
        proc, (prologue, loop) = cut_loop_(proc, loop, loop.hi() - step * trips, rc=True)
        proc = as_literal(as_literal(proc, prologue.hi()), loop.lo())
    proc = moved_down_to(proc, loop, consumer)
    proc = primitives.divide_with_recompute(proc, loop, trips, step, [variable, f"{variable}i"])
    tile = proc.forward(loop).body()[0]
    return primitives.fuse(as_literal(proc, tile.hi()), loop, consumer), tile


def _bring_outermost(proc: Procedure, name: str, nest: Any, dim: int) -> tuple[Procedure, Any]:
    """Lift the loop of the nest that walks one dimension of the buffer."""
    write = writes_of(name, [nest])[0]
    scopes = [c for c in reversed(lineage(write)[1:]) if nest.is_ancestor_of(c)]
    for depth, loop in enumerate(scopes):
        if isinstance(loop, ForCursor) and uses_variable(write.idx()[dim], loop):
            for _ in range(depth):
                proc = primitives.lift_scope(proc, loop)
            return proc, proc.forward(loop)
    raise SchedulingError(
        f"no loop round `{write.heading()}` alone walks dimension {dim} of `{name}`",
        at=write.span(),
    )


@library_op
def store_at(proc: Procedure, producer_alloc: Cursor | str, target_loop: Cursor | str) -> Procedure:
    """Sink the allocation into the target loop, keep only what one trip touches, and simplify."""
    alloc = one_in(proc, producer_alloc, AllocCursor, "an allocation")
    nest, scopes = _parting(alloc, loop_in(proc, target_loop))
    if nest != alloc:
        raise SchedulingError(
            f"`{alloc.name()}` is not in scope at the target loop", at=alloc.span()
        )
    for outer in scopes:
        proc = primitives.sink_alloc(moved_down_to(proc, alloc, outer), alloc)
        loop = proc.forward(outer)
        for dim in _walked_dims(loop, alloc.name()) if isinstance(loop, ForCursor) else ():
            touched = footprint(proc.forward(alloc).expand(0, None)[1:], alloc).ranges()[dim]
            proc = primitives.resize_dim(proc, alloc, dim, touched.length, touched.lo)
        proc = primitives.simplify(proc)
    return proc


@library_op
def compute_and_store_at(proc: Procedure, producer: str, target_loop: Cursor | str) -> Procedure:
    """`compute_at`, then `store_at`, for the buffer of that name."""
    expect(producer, str, "a buffer's name")
    target = loop_in(proc, target_loop)
    write = nearest_write(proc, producer, target)
    alloc, depth = write.buffer(), len(lineage(target))
    proc = compute_at(proc, write, target)
    # Fusion keeps the producer's loops, so the target is found again from what was in it.
    return store_at(proc, alloc, lineage(proc.forward(solid(target.body())[0]))[-depth])
