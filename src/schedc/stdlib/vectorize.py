"""`vectorize`: from a scalar loop to a platform's vector instructions, a stage at a time.

Every stage is made of checked rewrites, so a bad choice is refused and is never wrong.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from schedc import Procedure, SchedcError, SchedulingError
from schedc.authoring.cursors import BlockCursor, ForCursor
from schedc.authoring.primitives import eliminate_dead_code, tidy
from schedc.errors import SchedcValueError, warn
from schedc.platforms import Platform
from schedc.stdlib.arguments import expect, expect_count, if_left, library_op, loop_in
from schedc.stdlib.nests.strips import hints_may_go
from schedc.stdlib.traversal import Surroundings, trips, walk_stmts
from schedc.stdlib.vectorizer import (
    Vectorized,
    dividing,
    exits,
    integers,
    interleaving,
    lowering,
    preparing,
    scans,
    searches,
)
from schedc.stdlib.vectorizer.dividing import Loops
from schedc.stdlib.vectorizer.planning import plan_lanes
from schedc.stdlib.vectorizer.plans import Options, Plan

__all__ = ["Vectorized", "vectorize"]


@library_op
def vectorize(
    proc: Procedure,
    loop: ForCursor | str,
    platform: Platform,
    *,
    interleave: int | None = None,
    tail: str | None = None,
    fma: bool = True,
    rc: bool = False,
    flush_subnormals: bool = False,
) -> Any:
    """Replace the loop by the platform's vector instructions, or say which one is missing.

    `interleave` is how many vectors a trip handles, each with its own accumulators. By default it
    is 4 for a loop with a reduction, and 1 otherwise. `tail` is `"mask"`, for one masked vector
    after the whole ones, or `"predicate"`, for a mask on every vector; the default is the
    platform's. With `fma`, a product and the sum that it feeds are rounded once. With `rc`, the
    result is `(procedure, Vectorized)`. `flush_subnormals` allows bf16 dot products that take
    subnormal numbers for 0. A `SchedcWarning` names each access whose lanes move one at a time.
    """
    options = _checked_options(platform, interleave, tail, fma, flush_subnormals)
    expect(rc, bool, "True or False for `rc`")
    try:
        proc, made = _vectorize(proc, loop_in(proc, loop), options)
    except SchedcError as error:
        # Show the user's own lines, and neither a stage's code nor the step that it had reached.
        error.operation, error.listing = "", None
        raise
    return (proc, made) if rc else proc


def _vectorize(proc: Procedure, loop: ForCursor, options: Options) -> tuple[Procedure, Vectorized]:
    proc, loop = options.platform.before_vectorizing(proc, loop)
    proc = preparing.inline_calls(proc, loop)
    proc = preparing.settle_buffers(proc, loop)
    proc = interleaving.unroll_members(proc, loop)
    surroundings, made = Surroundings(proc.forward(loop)), list[Loops]()
    proc, searching = searches.untie_search(proc, loop, options)
    for part in searching:
        proc, loops = _vectorize_part(proc, *part)
        made += loops
    with hints_may_go():
        proc = tidy(proc, surroundings.block(proc), keep_loops=True)
        proc = _without_idle_loops(proc, surroundings.block(proc))
    parts = made[0].main, made[0].remainder, made[0].tail
    main, remainder, tail = (if_left(proc, part) for part in parts)
    return proc, Vectorized(main, remainder, tail, surroundings.block(proc))


def _vectorize_part(
    proc: Procedure, loop: ForCursor, options: Options
) -> tuple[Procedure, list[Loops]]:
    proc = integers.join_statements(proc, loop)
    proc = integers.mask_indices(proc, loop)
    proc = preparing.lift_conditionals(proc, loop)
    proc = preparing.simplify_indices(proc, loop)
    preparing.refuse_divergence(proc.forward(loop))
    plans = plan_lanes(proc.forward(loop), options)
    proc, pieces = preparing.cut_at_tests(proc, loop, plans[-1].lanes)
    made = []
    for piece in pieces:
        proc, vectors = exits.leave_together(proc, piece, plans[-1])
        for each in vectors or [piece]:
            proc, loops = _lower_by_best_plan(proc, each, plans[-1:] if vectors else plans)
            made.append(loops)
    return proc, made


def _lower(proc: Procedure, loop: ForCursor, plan: Plan) -> tuple[Procedure, Loops]:
    written = proc.forward(loop)
    proc, updates = scans.isolate_scans(proc, loop, plan)
    surroundings = Surroundings(proc.forward(loop))
    proc, reduces = lowering.split_reductions(proc, loop, plan, updates)
    proc = preparing.flatten_branches(proc, loop)
    proc = integers.pair_products(proc, loop, plan.selector)
    proc = interleaving.stage_records(proc, loop, plan)
    if halved := interleaving.by_halves(proc.forward(loop), plan):
        with suppress(SchedulingError):
            return _into_vectors(proc, written, halved, surroundings, reduces)
    return _into_vectors(proc, written, plan, surroundings, reduces)


def _into_vectors(
    proc: Procedure, loop: ForCursor, plan: Plan, surroundings: Surroundings, reduces: bool
) -> tuple[Procedure, Loops]:
    """`loop` is the loop as it came, which refusals quote."""
    proc = lowering.split_operations(proc, loop, plan)
    proc, loops = dividing.divide_into_vectors(proc, loop, plan, reduces)
    proc = dividing.interleave_accumulators(proc, loops, plan, surroundings.block(proc))
    proc, loops = interleaving.deal_by_halves(proc, loops, plan)
    proc = lowering.run_in_lockstep(proc, loops.over_lanes, plan, loop)
    proc = scans.replace_scans(proc, surroundings.block(proc), plan)
    proc, warnings = lowering.replace_by_instructions(proc, surroundings.block(proc), plan)
    proc = dividing.unroll_vectors(proc, loops, plan, surroundings)
    for message in dict.fromkeys(warnings):
        warn(message)
    return proc, loops


def _lower_by_best_plan(
    proc: Procedure, loop: ForCursor, plans: list[Plan]
) -> tuple[Procedure, Loops]:
    """The first for which the platform has every instruction, and the lanes can run together."""
    if not preparing.guard_of(proc.forward(loop), plans[-1].lanes):
        for plan in plans[:-1]:
            with suppress(SchedulingError):
                return _lower(proc, loop, plan)
    return _lower(proc, loop, plans[-1])


def _without_idle_loops(proc: Procedure, block: BlockCursor) -> Procedure:
    """Any call is proved right in a loop of no trips, even one that has no C."""
    for s in walk_stmts(block, node_first=False):
        if isinstance(s, ForCursor) and trips(s).constant() == 0:
            proc = eliminate_dead_code(proc, s)
    return proc


def _checked_options(
    platform: Platform, interleave: int | None, tail: str | None, fma: bool, flushes: bool
) -> Options:
    expect(platform, Platform, "a Platform, such as `native()`")
    expect(fma, bool, "True or False for `fma`")
    expect(flushes, bool, "True or False for `flush_subnormals`")
    if interleave is not None:
        expect_count(interleave, "interleave")
    if tail not in (None, "mask", "predicate"):
        raise SchedcValueError(f"`tail` must be 'mask' or 'predicate', not {tail!r}")
    if platform.is_gpu:
        raise SchedcValueError(
            f"`{platform.name}` is a GPU, which runs a loop on threads and not in vectors",
            hint="use map_elements or map_rows, from schedc.stdlib.gpu",
        )
    return Options(platform, interleave, (tail or platform.tail) == "predicate", fma, flushes)
