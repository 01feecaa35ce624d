"""Schedules for block-scaled formats: `y[j] = f32(codes[j]) * f32(scales[j / 32])`, on chip."""

from __future__ import annotations

from schedc import Index, Procedure, SchedulingError
from schedc.authoring.cursors import (
    AllocCursor,
    AssignCursor,
    BinaryOpCursor,
    CastCursor,
    ExprCursor,
    ForCursor,
    ReadCursor,
)
from schedc.authoring.primitives import (
    bind_expr,
    divide_dim,
    divide_loop,
    expand_dim,
    fission,
    lift_alloc,
    mult_loops,
    reorder_loops,
    replace,
    rewrite_expr,
    set_memory,
    simplify,
    stage_mem,
    unroll_loop,
)
from schedc.authoring.queries import footprint
from schedc.platforms.ascend import instructions
from schedc.platforms.ascend.instructions import PARTS
from schedc.platforms.ascend.memories import LANES, UB, VECTOR_BYTES, VREG
from schedc.platforms.ascend.platform import PLATFORM
from schedc.platforms.ascend.spellings import BLOCK_LANES
from schedc.platforms.ascend.staging import synchronise
from schedc.stdlib.arguments import library_op, loop_in
from schedc.stdlib.blocking.tiling import inner_loop, innermost, next_loop
from schedc.stdlib.lanes import hoist_invariants
from schedc.stdlib.traversal import inner_stmts
from schedc.stdlib.vectorize import vectorize

GROUP = PARTS * BLOCK_LANES


@library_op
def decode_scales(proc: Procedure, nest: ForCursor | str) -> tuple[Procedure, ForCursor]:
    """Decode a tile's scales to f32 in a loop of their own, 64 at a time.

    `nest` is rows round columns, after `move_on_chip`. The result comes with what is left of it:
    a loop over groups, round one over a group's 32 elements.
    """
    nest = loop_in(proc, nest)
    scales = _element(_factors(nest)[1]).buffer()
    proc = mult_loops(proc, nest, "j")
    write = _write(proc.forward(nest))
    code, scale = map(_element, _factors(proc.forward(nest)))
    j = Index(proc.forward(nest))
    for old, new in ((write.idx(), j), (code.idx(), j), (scale.idx(), j // GROUP)):
        proc = rewrite_expr(proc, old[0], new)
    proc = simplify(divide_loop(proc, nest, GROUP, ["group", "i"], perfect=True))
    groups = proc.forward(nest)
    proc = _shared(proc, _factors(groups)[1], "factor", groups, scales.shape()[0].constant())
    proc = set_memory(proc, proc.forward(groups).prev(), UB)
    products = next_loop(proc.forward(groups))
    proc = synchronise(proc, products.before(), instructions.store_load_barrier)
    proc = vectorize(proc, groups, PLATFORM)
    return proc, proc.forward(products)


@library_op
def scale_by_groups(proc: Procedure, groups: ForCursor | str) -> Procedure:
    """Take eight groups a trip, with one load of their codes and one of their scales.

    A conversion takes every fourth byte, so lane `l` of each of the four parts belongs to group
    `l / 8`: the very pattern in which `E2B_B32` spreads eight scales.
    """
    trips = loop_in(proc, groups)
    proc = mult_loops(proc, trips, "j")
    proc = simplify(divide_loop(proc, trips, VECTOR_BYTES, ["trip", "byte"], perfect=True))
    work = inner_loop(proc.forward(trips))
    codes, results = _element(_factors(work)[0]).name(), _write(work).name()
    proc = _in_registers(proc, work, codes, "codes")
    load = proc.forward(work).prev()
    proc = _in_registers(proc, work, results, "results")
    store = next_loop(proc.forward(work))
    proc = divide_dim(proc, proc.forward(work).prev(), 0, LANES)
    proc = divide_loop(proc, store, LANES, ["vector", "lane"], perfect=True)
    proc = simplify(divide_loop(proc, work, PARTS, ["lane", "part"], perfect=True))

    lanes = proc.forward(work)
    proc = _shared(proc, _factors(lanes)[1], "spread", lanes, LANES)
    proc = set_memory(proc, proc.forward(lanes).prev(), VREG)
    products = next_loop(proc.forward(lanes))
    proc = _by_parts(reorder_loops(proc, products), proc.forward(lanes))

    spread = PLATFORM.instruction("load_groups", constant=BLOCK_LANES)
    proc = replace(replace(proc, load, instructions.load_bytes), lanes, spread)
    proc = replace(proc, inner_loop(proc.forward(store)), PLATFORM.instruction("store"))
    return simplify(unroll_loop(proc, store))


def _by_parts(proc: Procedure, spreading: ForCursor) -> Procedure:
    """Widen and multiply each part of the nest after `spreading`, then interleave the four."""
    parts = next_loop(proc.forward(spreading))
    proc = _in_lanes(proc, _write(parts).rhs(), "products", parts)
    proc = _split_off(proc, parts, PARTS)
    proc = replace(proc, next_loop(proc.forward(parts)), instructions.interleave_parts)
    proc = _in_lanes(proc, _factors(proc.forward(parts))[0], "widened", parts)
    proc = replace(proc, proc.forward(parts).body()[-1], PLATFORM.instruction("mul"))
    trips = proc.forward(parts).parent()
    proc = simplify(unroll_loop(proc, parts))
    # Each copy of the body declares a register, and fills it next.
    registers = [s for s in inner_stmts(proc.forward(trips)) if isinstance(s, AllocCursor)]
    for register, widen in zip(registers[-PARTS:], instructions.widen_parts):
        proc = replace(proc, register.next(), widen)
    return proc


def _write(nest: ForCursor) -> AssignCursor:
    write, *others = innermost(nest).body()
    if others or not isinstance(write, AssignCursor):
        raise SchedulingError("the loops must hold one assignment", at=nest.span())
    return write


def _factors(nest: ForCursor) -> tuple[ExprCursor, ExprCursor]:
    product = _write(nest).rhs()
    if not (isinstance(product, BinaryOpCursor) and product.op() == "*"):
        raise SchedulingError(f"`{product}` is not `f32(code) * f32(scale)`", at=nest.span())
    return product.lhs(), product.rhs()


def _element(factor: ExprCursor) -> ReadCursor:
    read = factor.arg() if isinstance(factor, CastCursor) else factor
    if not (isinstance(read, ReadCursor) and len(read.idx()) == 1):
        raise SchedulingError(f"`{factor}` does not read a flat array", hint="use move_on_chip")
    return read


def _in_registers(proc: Procedure, loop: ForCursor, buffer: str, name: str) -> Procedure:
    proc = stage_mem(proc, loop, footprint(proc.forward(loop), buffer), name)
    return simplify(set_memory(proc, proc.forward(loop).lookup(name), VREG))


def _shared(proc: Procedure, e: ExprCursor, name: str, outer: ForCursor, count: int) -> Procedure:
    """Compute what an inner loop's trips share into an array, in a first copy of `outer`."""
    proc = hoist_invariants(bind_expr(proc, [e], name), inner_loop(outer))
    return _split_off(proc, outer, count)


def _in_lanes(proc: Procedure, e: ExprCursor, name: str, parts: ForCursor) -> Procedure:
    """Compute an expression into a register, in a first copy of the loop over lanes."""
    lanes = inner_loop(proc.forward(parts))
    proc = bind_expr(proc, [e], name)
    proc = set_memory(proc, proc.forward(lanes).body()[0], VREG)
    return _split_off(proc, lanes, LANES)


def _split_off(proc: Procedure, loop: ForCursor, count: int) -> Procedure:
    """Give the loop's first local an element for each trip, and fill it in a first copy."""
    alloc = proc.forward(loop).body()[0]
    proc = lift_alloc(expand_dim(proc, alloc, count, loop), alloc)
    return fission(proc, proc.forward(loop).body()[0].after())
