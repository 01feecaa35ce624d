"""Unrolling so that the copies of each statement stand together."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import filterfalse

from schedc import DRAM, Memory, Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import Cursor, ForCursor
from schedc.compat.exo.composite.fissioning import isolate, lift_own_allocs, split_after
from schedc.compat.exo.composite.loop_bounds import binary_specialize, divide_loop_recursive
from schedc.compat.exo.composite.reductions import parallelize_all_reductions
from schedc.compat.exo.composite.tidying import never_runs
from schedc.compat.exo.composite.wrappers import divide_loop_
from schedc.compat.exo.inspecting.relatives import get_enclosing_loop, get_inner_loop
from schedc.errors import SchedcValueError
from schedc.stdlib.arguments import (
    expect,
    expect_count,
    expect_option,
    library_op,
    loop_in,
    surviving,
)
from schedc.stdlib.traversal import inner_loops, substance

__all__ = [
    "interleave_loop",
    "interleave_outer_loop_with_inner_loop",
    "unroll_and_jam",
    "unroll_and_jam_parent",
]


def _interleave(proc: Procedure, loop: Cursor) -> Procedure:
    """Unroll the whole loop, statement by statement."""
    proc = lift_own_allocs(proc, loop)
    body = loop_in(proc, loop).body()
    for stmt in substance(body) or body[:1]:
        proc = split_after(proc, stmt)
        proc = primitives.unroll_loop(proc, proc.forward(stmt).parent())
    return proc


@library_op
def interleave_loop(
    proc: Procedure,
    loop: Cursor | str,
    factor: int | None = None,
    par_reduce: bool = False,
    memory: type[Memory] = DRAM,
    tail: str = "cut",
) -> Procedure:
    """Unroll `factor` trips, or all, so that the copies of each statement are adjacent.

    Local buffers gain a dimension. With `par_reduce`, each copy of a reduction has its own sum, in
    `memory`. The trips left over are cut off (`"cut"`, `"cut_and_guard"`), interleaved by half the
    factor and so on (`"recursive"`), or interleaved in a branch for each count (`"specialize"`).
    """
    expect_option(tail, "tail", "cut", "cut_and_guard", "recursive", "specialize")
    expect(par_reduce, bool, "True or False for `par_reduce`")
    whole = loop_in(proc, loop)
    if factor is None:
        return _interleave(proc, whole)
    expect_count(factor, "factor")
    if factor == 1:
        return proc

    if tail == "recursive":
        proc, (outers, _, _) = divide_loop_recursive(proc, whole, factor, rc=True)
    else:
        how = "cut" if tail == "specialize" else tail
        proc, (outer, _, rest) = divide_loop_(proc, whole, factor, how, rc=True)
        outers = [outer]
    if par_reduce:
        for outer in filterfalse(never_runs, outers):
            proc = parallelize_all_reductions(proc, outer, memory=memory, unroll=True)
    for outer in surviving(proc, outers):
        proc = _interleave(proc, get_inner_loop(proc, outer))
    if tail == "specialize" and surviving(proc, [rest]):
        trips = proc.forward(rest).hi()
        proc, (cases,) = binary_specialize(proc, rest, trips, range(factor), rc=True)
        for case in cases:
            proc = _interleave(proc, case)
    return proc


@library_op
def interleave_outer_loop_with_inner_loop(
    proc: Procedure,
    outer_loop_cursor: Cursor | str,
    inner_loop_cursor: Cursor | str,
    interleave_factor: int,
    unroll: Sequence[bool] = (True, True, True),
) -> Procedure:
    """Divide the outer loop, with a cut tail, and move its inner part inside the inner loop.

    The flags say whether to unroll that part before, within and after the inner loop.
    """
    outer, child = loop_in(proc, outer_loop_cursor), loop_in(proc, inner_loop_cursor)
    if child.parent() != outer:
        raise SchedulingError(
            f"loop `{child.name()}` is not directly in loop `{outer.name()}`", at=child.span()
        )
    if not isinstance(unroll, Sequence) or [type(flag) for flag in unroll] != [bool] * 3:
        raise SchedcValueError(f"`unroll` must be three of True and False, not {unroll!r}")
    proc, (_, copies, _) = divide_loop_(proc, outer, interleave_factor, "cut", rc=True)
    proc = primitives.simplify(proc)
    if not surviving(proc, [child]):  # there are too few trips for one group
        return proc
    proc = isolate(lift_own_allocs(proc, copies), child)
    middle = get_enclosing_loop(proc, child)
    proc = primitives.reorder_loops(proc, middle)
    for part, wanted in zip((middle.prev(), middle, middle.next()), unroll):
        if wanted and isinstance(part, ForCursor):
            proc = primitives.unroll_loop(proc, part)
    return proc


@library_op
def unroll_and_jam(
    proc: Procedure, loop: Cursor | str, factor: int, unroll: Sequence[bool] = (True, True, True)
) -> Procedure:
    """`interleave_outer_loop_with_inner_loop`, with the one loop that is directly in this."""
    outer = loop_in(proc, loop)
    inner = inner_loops(outer)
    if len(inner) != 1:
        raise SchedulingError(
            f"loop `{outer.name()}` must have one loop directly in it, and has {len(inner)}",
            at=outer.span(),
            hint="to choose among several, use unroll_and_jam_parent",
        )
    return interleave_outer_loop_with_inner_loop(proc, outer, inner[0], factor, unroll)


@library_op
def unroll_and_jam_parent(
    proc: Procedure, loop: Cursor | str, factor: int, unroll: Sequence[bool] = (True, True, True)
) -> Procedure:
    """`interleave_outer_loop_with_inner_loop`, with the loop round this."""
    inner = loop_in(proc, loop)
    outer = get_enclosing_loop(proc, inner)
    return interleave_outer_loop_with_inner_loop(proc, outer, inner, factor, unroll)
