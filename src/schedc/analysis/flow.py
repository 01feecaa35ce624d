"""Liveness: which write, if any, a read can see.

A value reaches a read unless some plain write is sure to come between. "Some write" would need a
quantifier, so the trip on which it might happen is first guessed from its indices; any guess is
sound. Only if the guesses fail does the solver get the quantified question.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from schedc.analysis.context import Context, Loop
from schedc.analysis.dependence import MAX_QUESTIONS
from schedc.analysis.effects import Access, Effects, Kind, Location
from schedc.analysis.instances import Hazard, Instance, Relation, always, plainly_apart, same_cell
from schedc.arith.terms import (
    ZERO,
    Affine,
    Formula,
    all_of,
    any_of,
    equal,
    for_all,
    mentions,
    negate,
    substitute_term,
)
from schedc.errors import LimitError
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Param, Proc, Read, Stmt, Window
from schedc.ir.paths import (
    Path,
    ancestors,
    block_around,
    rest_of_block,
    sibling,
    stmt_at,
    walk_paths,
)
from schedc.ir.printing import stmt_head
from schedc.ir.traverse import operands, walk_expr

MAX_KILLERS = 512


def lifetime(proc: Proc, location: Location, near: Path) -> Effects:
    """Every access to a root buffer or config field that is in scope at `near`.

    For a parameter they end with a read of all of it, on the caller's behalf. For a config field
    they do not: add one with `then_read` if the value left on return matters.
    """
    for path in (*(path for path, _ in ancestors(proc, near)), near):
        for position, s in enumerate(block_around(proc, path)[: path[-1][1] + 1]):
            if isinstance(s, Alloc) and s.name is location:
                after = sibling(path, position + 1 - path[-1][1])
                return Effects.at(proc, rest_of_block(proc, after)).on(location)
    effects = Effects.of(Context.entry(proc), proc.body)
    if isinstance(location, Sym):
        view = effects.context.buffer(location)
        assert isinstance(view.storage, Param)
        effects = effects.then_read(view, view.storage)
    return effects.on(location)


def find_flow(
    effects: Effects, sources: Effects, sinks: Effects, when: Relation = always
) -> Hazard | None:
    """A write among `sources` whose value a read among `sinks` may see, on trips that meet `when`.

    Both are drawn from `effects`, whose plain writes are the ones that can come between.
    """
    search, writes = _Search(effects), sources.writes().by_location()
    for read in sinks.reads():
        cover = search.covers.get(read)
        for write in writes.get(read.location, ()):
            if plainly_apart(write, read) or (cover and search.is_hidden(write, cover, read)):
                continue
            source, sink = Instance(write), Instance(read)
            meeting = all_of([source.before(sink), same_cell(source.cell, sink.cell)])
            if meeting is not False:
                premise = all_of([meeting, source.happens, sink.happens, when(source, sink)])
                if hazard := search.unless_killed((source, sink), sink, premise, source.before):
                    return hazard
    return None


def require_no_flow(
    effects: Effects,
    sources: Effects,
    sinks: Effects,
    message: str,
    when: Relation = always,
    hint: str = "",
) -> None:
    """Refuse if `find_flow` finds one. `message` completes "could not prove that ..."."""
    if hazard := find_flow(effects, sources, sinks, when):
        hazard.refuse(message, hint)


def find_exposed_read(
    effects: Effects,
    sinks: Effects | None = None,
    of_cells_in: Effects | None = None,
    per_trip_of: Iterable[Sym] = (),
) -> Hazard | None:
    """A read (among `sinks`) that may see a value from before all of `effects`.

    With `per_trip_of`, from before the current trip of those loops. With `of_cells_in`, only a
    read of an element that one of those accesses also touches, at any time.
    """
    search, variables = _Search(effects), tuple(per_trip_of)
    partners = None if of_cells_in is None else of_cells_in.by_location()
    for read in (effects if sinks is None else sinks).reads():
        cover = search.covers.get(read)
        if cover and {v for v, _, _ in cover.loops}.issuperset(variables):
            continue
        sink = Instance(read)

        def on_same_trip(killer: Instance, sink: Instance = sink) -> Formula:
            return all_of(
                [equal(killer[v], sink[v]) if v in killer.trip else False for v in variables]
            )

        if partners is None:
            cases: list[tuple[tuple[Instance, ...], Formula]] = [((sink,), sink.happens)]
        else:
            near = [
                Instance(a) for a in partners.get(read.location, ()) if not plainly_apart(a, read)
            ]
            cases = [
                (
                    (sink, other),
                    all_of([same_cell(sink.cell, other.cell), sink.happens, other.happens]),
                )
                for other in near
            ]
        for instances, premise in cases:
            if hazard := search.unless_killed(instances, sink, premise, on_same_trip):
                return hazard
    return None


def find_clobber(effects: Effects, collide: Relation) -> Hazard | None:
    """A write that would destroy a value before it is read, if distinct elements shared storage.

    `collide` says when the element of the write, which comes first, shares that of the read.
    """
    search, writes = _Search(effects), effects.writes()
    for read in effects.reads():
        cover, sink = search.covers.get(read), Instance(read)
        recent = writes.accesses
        if cover and len(cover.loops) == len(read.loops):  # the rest are all hidden
            recent = effects.accesses[search.positions[cover] : search.positions[read]]
        for write in recent:
            if not write.kind.writes or (cover and search.is_hidden(write, cover, read)):
                continue
            source = Instance(write)
            if (meeting := all_of([source.before(sink), collide(source, sink)])) is False:
                continue
            premise = all_of([meeting, source.happens, sink.happens])
            if search.unless_killed((source, sink), sink, premise, source.before):
                # An element that is still unset has no value to lose.
                was_set = any_of(
                    all_of([w.before(source), same_cell(w.cell, sink.cell), w.happens])
                    for w in map(Instance, writes.on(read.location))
                )
                premise = all_of([premise, was_set])
                if hazard := search.unless_killed((source, sink), sink, premise, source.before):
                    return hazard
    return None


def require_set(
    proc: Proc, path: Path, names: Iterable[Sym], is_test: Callable[[Access], bool]
) -> None:
    """Refuse if a branch may test an element of a temporary that nothing has written.

    The tests are those reads of the names, by the statement at `path`, that `is_test` picks. That
    statement's own writes do not count.
    """
    branch = stmt_at(proc, path)
    pending, seen = [(path, sorted(names, key=str))], {branch}
    while pending:
        here, read_names = pending.pop()
        context, s = Context.at(proc, here), stmt_at(proc, here)
        for storage in (context.buffer(name).storage for name in read_names):
            if not isinstance(storage, Alloc):
                continue
            life = lifetime(proc, storage.name, here)
            reads = life.under([s])
            if s is branch:
                life = life.where(lambda a: a.kind is Kind.READ or branch not in a.stmts)
                reads = life.under([s]).where(is_test)
            if hazard := find_exposed_read(life, reads):
                hint = f"give `{storage.name}` a value before `{stmt_head(s)}`"
                hazard.refuse(f"`{storage.name}` has a value wherever it is now to be tested", hint)
            # What is computed from an unset value is unset too.
            writers = {write.stmts[-1] for write in life.writes()} - seen
            seen |= writers
            pending += [(at, _buffers_in(w)) for at, w in walk_paths(proc) if w in writers]


def _buffers_in(s: Stmt) -> list[Sym]:
    parts = (part for e in operands(s) for part in walk_expr(e))
    return list(dict.fromkeys(part.name for part in parts if isinstance(part, Read | Window)))


def find_second_run_change(context: Context, stmts: Sequence[Stmt]) -> Hazard | None:
    """A read through which running the statements twice may differ from running them once."""
    effects = Effects.of(context, stmts)
    # What only ever takes a maximum, say, has already taken in each of the values.
    saturated = {
        location
        for location, group in effects.by_location().items()
        if (combiner := group[0].combiner) and combiner.is_idempotent
        if all(access.combiner is combiner for access in group)
    }
    sinks = effects.where(lambda access: access.location not in saturated)
    return find_exposed_read(effects, sinks, of_cells_in=effects.writes())


def require_idempotent(context: Context, stmts: Sequence[Stmt], hint: str = "") -> None:
    """Refuse unless running the statements twice is the same as running them once."""
    if hazard := find_second_run_change(context, stmts):
        hazard.refuse("running this code again changes nothing", hint)


class _Search:
    def __init__(self, effects: Effects) -> None:
        self.context = effects.context
        self.questions = 0
        self.positions = {access: position for position, access in enumerate(effects)}
        self.killers = effects.where(lambda a: a.kind is Kind.WRITE).by_location()
        # For a read, the nearest write of the same indices that plainly always comes before it.
        self.covers: dict[Access, Access] = {}
        latest: dict[object, Access] = {}
        for access in effects:
            write = latest.get((access.location, access.cell))
            if write and access.kind.reads and _encloses(write, access):
                self.covers[access] = write
            if access.kind is Kind.WRITE:
                latest[access.location, access.cell] = access

    def is_hidden(self, write: Access, cover: Access, read: Access) -> bool:
        """Whether `cover` always runs between the write and the read."""
        if self.positions[write] < self.positions[cover]:
            return True
        depth = len(cover.loops)
        shares_inner_loop = (
            read.loops[depth:] and write.loops[depth : depth + 1] == read.loops[depth : depth + 1]
        )
        return self.positions[write] >= self.positions[read] and not shares_inner_loop

    def unless_killed(
        self,
        instances: tuple[Instance, ...],
        sink: Instance,
        premise: Formula,
        counts: Callable[[Instance], Formula],
    ) -> Hazard | None:
        """The premise as a hazard, unless a write that `counts` always precedes the sink."""
        if premise is False:
            return None
        self.questions += 1
        if self.questions > MAX_QUESTIONS:
            raise LimitError(
                f"following the values in {sink.access.name} is past the solver's budget",
                hint="apply this rewrite before unrolling, or to a smaller piece of code",
            )

        def spared_by(killer: Instance) -> Formula:
            order = all_of([killer.before(sink), counts(killer)])
            if order is False:
                return True
            return negate(all_of([order, same_cell(killer.cell, sink.cell), killer.happens]))

        writes = [
            w
            for w in self.killers.get(sink.access.location, ())
            if not plainly_apart(w, sink.access)
        ]
        writes.sort(key=lambda w: abs(self.positions[w] - self.positions[sink.access]))
        del writes[MAX_KILLERS:]
        guessed = [spared_by(Instance(w, trip)) for w in writes for trip in _guesses(w, sink)]
        formula = all_of([premise, *guessed])
        if not self.context.facts.allows(formula):
            return None
        general = [Instance(w) for w in writes if w.loops]
        never = all_of([for_all(killer.variables, spared_by(killer)) for killer in general])
        if never is not True and not self.context.facts.allows(all_of([formula, never])):
            return None
        return Hazard(self.context, instances, formula)


def _encloses(write: Access, read: Access) -> bool:
    """Whether the write runs whenever the read does, on the same trip."""
    same_loops = write.loops == read.loops[: len(write.loops)]
    return same_loops and write.guard == read.guard[: len(write.guard)]


def _guesses(write: Access, sink: Instance) -> Iterator[dict[Sym, Affine]]:
    """Trips on which the write may be the one that sets the sink's element."""
    shared = [loop for loop in write.loops if loop.variable in sink.trip]
    seen = []
    for count in reversed(range(len(shared) + 1)):
        same_trip = {loop.variable: sink[loop.variable] for loop in shared[:count]}
        solved = _solved(write, sink, same_trip)
        for latest in False, True:
            trip = dict(solved)
            for variable, lo, hi in write.loops:
                if variable in trip:
                    continue
                if latest and count < len(shared) and variable is shared[count].variable:
                    trip[variable] = sink[variable] - 1
                else:
                    trip[variable] = substitute_term(hi - 1 if latest else lo, trip)
            if trip not in seen:
                seen.append(trip)
                yield trip


def _solved(write: Access, sink: Instance, known: dict[Sym, Affine]) -> dict[Sym, Affine]:
    """`known`, with the variables that the indices fix, read as digits of a mixed-radix number."""
    trip = dict(known)
    for index, wanted in zip(write.cell, sink.cell):
        unknown = [loop for loop in write.loops if loop.variable not in trip]
        open_variables = [loop.variable for loop in unknown]
        digits = [loop for loop in unknown if loop.variable in index.terms]
        starts = {loop.variable: _start(loop, index, trip, open_variables) for loop in digits}
        first = substitute_term(index, {**trip, **starts})
        if mentions(first, open_variables):
            continue
        residue = wanted - first
        for variable in sorted(starts, key=lambda v: -abs(index.terms[v])):
            step = index.terms[variable]
            trip[variable] = starts[variable].plus(residue // abs(step), 1 if step > 0 else -1)
            residue %= abs(step)
    return trip


def _start(loop: Loop, index: Affine, trip: dict[Sym, Affine], unknown: list[Sym]) -> Affine:
    """The loop variable's value where the index is least."""
    start = substitute_term(loop.lo if index.terms[loop.variable] > 0 else loop.hi - 1, trip)
    return ZERO if mentions(start, unknown) else start
