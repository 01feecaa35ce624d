"""That a buffer may be kept as one copy for each thread, and how much of it a thread needs."""

from __future__ import annotations

from itertools import product

from schedc.analysis.instances import Hazard, Instance
from schedc.analysis.threads.ordering import clash, require_few_pairs
from schedc.analysis.threads.trace import THREAD, Threads, Touch, Trace
from schedc.arith.terms import all_of, equal, implies, negate, substitute_term
from schedc.errors import SchedcTypeError
from schedc.ir.node import Sym


def require_private(trace: Trace, name: Sym) -> None:
    if hazard := find_foreign_read(trace, name):
        hazard.refuse(
            f"each thread reads only its own values of `{name}`, which is in registers",
            f"put it in {trace.layout.machine.shared_memory.name()}, with a barrier; "
            "or give each thread its own (sink_alloc, expand_dim)",
            SchedcTypeError,
        )


def find_foreign_read(trace: Trace, name: Sym) -> Hazard | None:
    """A thread's copy is right wherever the thread itself made every earlier write."""
    _, home = trace.allocations[name]
    touches = trace.touches.get(name, [])
    partial = [t for t in touches if t.access.kind.writes and t.makers != home.group]
    reads = [t for t in touches if t.access.kind.reads]
    if partial:
        require_few_pairs(len(partial) * len(reads), partial[0].access)
    for write, read in product(partial, reads):
        first, second = Instance(write.access), Instance(read.access)
        one_lifetime = [equal(first[v], second[v]) for v, _, _ in trace.loops(home)]
        writers = Threads(first.value(write.makers.first), write.makers.number)
        unseen = negate(writers.include(second[THREAD]))
        formula = all_of([clash(first, second), *one_lifetime, unseen])
        if trace.context.facts.allows(formula):
            return Hazard(trace.context, (first, second), formula)
    return None


def fixed_dimensions(trace: Trace, name: Sym) -> int:
    """How many leading indices never change within a thread. Its copy need not have those."""
    alloc, _ = trace.allocations[name]
    touches = trace.touches.get(name, [])
    count = 0
    while touches and count < len(alloc.shape) and _is_fixed(trace, touches, count):
        count += 1
    return count


def _is_fixed(trace: Trace, touches: list[Touch], dim: int) -> bool:
    access, site, _ = touches[0]
    index = access.cell[dim]
    for variable, lo, _ in reversed(access.loops[1:]):  # a guess, in terms of the thread alone
        index = substitute_term(index, {variable: site.trips.get(variable, lo)})
    return all(
        trace.context.proves(implies(all_of(a.guard), equal(a.cell[dim], index)))
        for a, _, _ in touches
    )
