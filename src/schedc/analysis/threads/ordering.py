"""That two threads of a block touch one element only in sequential order, a barrier between."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NoReturn

from schedc.analysis.dependence import find_conflict
from schedc.analysis.effects import Access, Effects
from schedc.analysis.instances import Hazard, Instance, plainly_apart, same_cell
from schedc.analysis.threads.barriers import Barrier
from schedc.analysis.threads.trace import THREAD, Gap, Trace
from schedc.arith.terms import Formula, all_of, equal, negate
from schedc.errors import Culprit, LimitError, SchedcTypeError
from schedc.ir.printing import stmt_head

MAX_PAIRS = 20_000


def require_ordered(trace: Trace, barriers: Sequence[Barrier]) -> None:
    for name, touches in trace.touches.items():
        if trace.is_private(name):
            continue
        effects = Effects(trace.context, [touch.access for touch in touches])
        # Most buffers are parted among the threads, which one question about them all shows.
        if not find_conflict(effects, effects, _on_two_threads, [THREAD], reductions_commute=False):
            continue
        for first, second in _pairs(effects.accesses):
            formula = all_of([clash(first, second), _on_two_threads(first, second)])
            if trace.context.facts.allows(formula):
                unordered = [negate(barrier.orders(first, second)) for barrier in barriers]
                if trace.context.facts.allows(formula := all_of([formula, *unordered])):
                    _refuse(trace, Hazard(trace.context, (first, second), formula))


def clash(first: Instance, second: Instance) -> Formula:
    """That both happen, to one element, and in this order in the sequential run."""
    meet = same_cell(first.cell, second.cell)
    return all_of([meet, first.before(second), first.happens, second.happens])


def require_few_pairs(count: int, access: Access) -> None:
    if count > MAX_PAIRS:
        raise LimitError(
            f"comparing the threads' accesses to `{access.name}` is past the solver's budget",
            at=access.node,
            hint="unroll less: the GPU's compiler unrolls loops of constant length by itself",
        )


def _on_two_threads(first: Instance, second: Instance) -> Formula:
    return negate(equal(first[THREAD], second[THREAD]))


def _pairs(accesses: Sequence[Access]) -> Iterator[tuple[Instance, Instance]]:
    require_few_pairs(sum(a.kind.writes for a in accesses) * len(accesses), accesses[0])
    for a in accesses:
        for b in accesses:
            if (a.kind.writes or b.kind.writes) and not plainly_apart(a, b):
                yield Instance(a), Instance(b)


def _refuse(trace: Trace, hazard: Hazard) -> NoReturn:
    name = hazard.instances[0].access.name
    gap, hazard = _remedy(trace, hazard)
    culprits: list[Culprit] = [
        (instance.access.node, f"{which} thread {instance.access.kind.value} {name}")
        for which, instance in zip(("one", "another"), hazard.instances)
    ]
    if gap:
        culprits.append((gap.anchor, f"a barrier would do {gap.side} this"))
        hint = (
            f"put a barrier for both threads {gap.side} `{stmt_head(gap.anchor)}`: "
            "`platform.barrier`, or an instruction of your own with a `scope`"
        )
    else:
        hint = (
            "no gap between the two is reached by every thread, so no barrier would do: "
            "fission the `threads` loop, or give each thread its own elements"
        )
    raise SchedcTypeError(
        f"could not prove that a barrier keeps two threads in order on `{name}`\n"
        f"  {hazard.story()}",
        culprits=culprits,
        hint=hint,
    )


def _remedy(trace: Trace, hazard: Hazard) -> tuple[Gap | None, Hazard]:
    """A gap at which a barrier would end the hazard, or failing that the part of it returned."""
    facts, partly = trace.context.facts, None
    for gap in sorted(reversed(trace.gaps), key=lambda gap: len(gap.site.stmts)):
        barrier = Barrier.for_block(trace, gap.site, gap.anchor)
        ordered = barrier.orders(*hazard.instances)
        cured = all_of([hazard.formula, ordered])
        if facts.allows(cured) and barrier.is_reached_by_all():
            if not facts.allows(all_of([hazard.formula, negate(ordered)])):
                return gap, hazard
            partly = partly or (gap, Hazard(hazard.context, hazard.instances, cured))
    return partly or (None, hazard)
