"""Finding a result or a branch that depends on a local which nothing has set.

It reports only what the solver finds inputs for, so a safe procedure stays silent. The interpreter
catches the rest as it runs.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from schedc.analysis.effects import Access, Effects, Kind, Location
from schedc.analysis.instances import Hazard, Instance, same_cell
from schedc.analysis.overwrites import CellIndex, Overwrites
from schedc.arith.solver import Verdict
from schedc.arith.terms import Formula, Lookup, all_of, atoms, conjuncts
from schedc.errors import LimitError, SchedcTypeError, warn
from schedc.ir.binding import expr_symbols
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, For, If, Proc
from schedc.ir.traverse import Block

_MAX_STEPS = 200  # from one statement to the next. A value that goes further is taken to be used.

Scopes = dict[Location, tuple[Sym, ...]]
"""For each local, the loops on every trip of which it is new."""


def warn_of_unset_reads(proc: Proc) -> None:
    scopes: Scopes = dict(_locals(proc.body, ()))
    if not scopes:
        return
    with suppress(LimitError):
        effects = _trusting_flags(Effects.of_locals(proc), scopes)
        if hazard := _Tracer(effects, scopes).find():
            read = hazard.instances[0].access
            problem = SchedcTypeError(
                f"`{proc.name}` reads `{read.name}` before anything sets it\n  {hazard.story()}",
                at=read.node,
                hint=f"a local starts with no value: assign to `{read.name}` first",
            )
            warn(str(problem))


def _locals(stmts: Block, loops: tuple[Sym, ...]) -> Iterator[tuple[Sym, tuple[Sym, ...]]]:
    for s in stmts:
        if type(s) is Alloc:
            yield s.name, loops
        elif type(s) is For:
            yield from _locals(s.body, (*loops, s.name))
        elif type(s) is If:
            yield from _locals(s.body + s.orelse, loops)


def _data_tests(*guard: Formula) -> set[object]:
    lookups = [atom for part in guard for atom in atoms(part) if type(atom) is Lookup]
    return {lookup.function for lookup in lookups if type(lookup.function) is object}


def _trusting_flags(effects: Effects, scopes: Scopes) -> Effects:
    """Take a write under a test on data to happen, if the program may know more than the solver.

    It may if the test is of a local, or if a read is under another test, which could agree.
    """
    read_under = {
        location: _data_tests(*{part for read in reads for part in read.guard})
        for location, reads in effects.reads().by_location().items()
    }

    def trusted(access: Access) -> Access:
        if access.kind is not Kind.WRITE or not (tests := _data_tests(*access.guard)):
            return access
        tested = [name for s in access.stmts if type(s) is If for name in expr_symbols(s.cond)]
        if scopes.keys().isdisjoint(tested) and read_under.get(access.location, tests) <= tests:
            return access
        return replace(access, guard=tuple([g for g in access.guard if not _data_tests(g)]))

    return Effects(effects.context, list(map(trusted, effects)))


class _Tracer:
    """Follows an unset value from local to local. Spare lanes hold such values, and drop them."""

    def __init__(self, effects: Effects, scopes: Scopes) -> None:
        self.scopes, self.facts = scopes, effects.context.facts
        self.overwrites, self.reads = Overwrites(effects), effects.reads().accesses
        self.readers = CellIndex(self.reads)
        self.writes = {write.time: write for write in effects.writes()}
        self.steps = 0

    def find(self) -> Hazard | None:
        for read in self.reads:
            if read not in self.overwrites.covers:
                sink, loops = Instance(read), self.scopes[read.location]
                unset = self.overwrites.unless_killed((sink,), sink, sink.happens, same_trip=loops)
                if unset and (used := self.use_of(unset)):
                    return used
        return None

    def use_of(self, unset: Hazard, *provisos: Formula) -> Hazard | None:
        """The case in which the value that the last of its reads sees leaves the locals."""
        self.steps += 1
        formula, last = all_of(dict.fromkeys(conjuncts(unset.formula))), unset.instances[-1]
        write = self.writes.get((*last.access.time[:-1], 1))  # that of the same statement
        if write is None or self.steps > _MAX_STEPS:
            exact = all_of([formula, unset.proviso, *provisos])
            is_real = self.facts.verdict(exact) is Verdict.POSSIBLE
            return Hazard(unset.context, unset.instances[:1], exact) if is_real else None
        source, passed = Instance(write, last.trip), [i.access for i in unset.instances]
        loops = self.scopes[write.location]
        lifetime = {variable: source[variable] for variable in loops}
        for read in [r for group in self.readers.near(write) for r in group if r not in passed]:
            sink = Instance(read, {**Instance(read).trip, **lifetime})
            meeting = [source.before(sink), same_cell(source.cell, sink.cell), sink.happens]
            path, premise = (*unset.instances, sink), all_of([formula, *meeting])
            copied = self.overwrites.unless_killed(path, sink, premise, source.before, loops)
            if copied and (used := self.use_of(copied, unset.proviso, *provisos)):
                return used
        return None
