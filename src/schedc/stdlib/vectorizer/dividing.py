"""The stages that shape the loops: several whole vectors a trip, then one, then a masked one."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, cast

from schedc import Procedure, SchedcError
from schedc.authoring.cursors import BlockCursor, ForCursor, IfCursor
from schedc.authoring.primitives import split_reduction, unroll_loop
from schedc.stdlib.nests.strips import hints_may_go
from schedc.stdlib.steps import divided, with_separate_registers
from schedc.stdlib.traversal import Surroundings, Write, writes_in
from schedc.stdlib.vectorizer.plans import Plan
from schedc.stdlib.vectorizer.preparing import is_one_vector

ACCUMULATORS = 4  # enough to hide the latency of an addition on most CPUs


class Loops(NamedTuple):
    over_lanes: Sequence[ForCursor]
    main: ForCursor | None = None
    group: ForCursor | None = None  # over the vectors of one trip of `main`
    remainder: ForCursor | None = None
    tail: IfCursor | None = None


def divide_into_vectors(
    proc: Procedure, loop: ForCursor, plan: Plan, reduces: bool
) -> tuple[Procedure, Loops]:
    """The loops over lanes keep the user's name, which is what a refusal then quotes."""
    if is_one_vector(proc.forward(loop), plan.lanes):
        return proc, Loops([loop])
    name, masks_all = loop.name(), plan.options.masks_every_vector
    cut = "guard" if masks_all else "cut_and_guard"
    proc, main, tail = divided(proc, loop, plan.lanes, [f"{name}o", name], cut)
    wanted = plan.options.interleave or (ACCUMULATORS if reduces and not masks_all else 1)
    count = main.hi().constant()
    interleave = wanted if count is None else min(wanted, count)
    group = remainder = None
    if interleave > 1:
        proc, main, remainder = divided(proc, main, interleave, [f"{name}o", f"{name}u"])
        group = cast(ForCursor, main.body()[0])
    over_lanes = [each.body()[0] for each in (tail, group or main, remainder) if each]
    return proc, Loops(cast("list[ForCursor]", over_lanes), main, group, remainder, tail)


def interleave_accumulators(
    proc: Procedure, loops: Loops, plan: Plan, made: BlockCursor
) -> Procedure:
    """Accumulators of their own let the vectors of one trip overlap in time."""
    if loops.main is None or loops.group is None:
        return proc
    parts, updates = loops.group.hi().constant(), dict[Any, Write]()
    for s in writes_in(loops.group.body()):
        if s.buffer() in list(made):
            updates.setdefault(s.buffer(), s)
    for buffer, s in updates.items():
        with suppress(SchedcError):  # one that is updated in several steps stays shared
            proc = split_reduction(proc, loops.main, s, parts, buffer.mem(), by=loops.group)
    return proc


def unroll_vectors(proc: Procedure, loops: Loops, plan: Plan, made: Surroundings) -> Procedure:
    """Write out a trip's vectors, and its accumulators too where C has no arrays of vectors."""
    if loops.group:
        proc = unroll_loop(proc, loops.group)
    if plan.options.platform.register_arrays:
        return proc
    with hints_may_go():
        return with_separate_registers(proc, made, lambda memory: memory in plan.registers)
