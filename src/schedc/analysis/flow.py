"""Liveness: which write, if any, a read can see.

A value reaches a read unless some plain write is sure to come between.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain

from schedc.analysis.context import Context
from schedc.analysis.effects import Access, Effects, Kind, Location
from schedc.analysis.instances import Hazard, Instance, Relation, always, same_cell
from schedc.analysis.overwrites import CellIndex, Overwrites
from schedc.arith.terms import (
    all_of,
    any_of,
)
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
    search, index = Overwrites(effects), CellIndex(sources.writes())
    for read in sinks.reads():
        cover, sink = search.covers.get(read), Instance(read)
        groups = index.near(read, len(cover.loops) if cover else 0)
        for write in search.nearest(chain(*[search.recent(g, read) for g in groups]), sink):
            source = search.since_cover(write, sink)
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
) -> Hazard | None:
    """A read (among `sinks`) that may see a value from before all of `effects`.

    With `of_cells_in`, only a read of an element that one of those accesses also touches, at any
    time.
    """
    search = Overwrites(effects)
    partners = None if of_cells_in is None else CellIndex(of_cells_in)
    for read in (effects if sinks is None else sinks).reads():
        if read in search.covers:
            continue
        sink = Instance(read)
        near = [] if partners is None else list(chain(*partners.near(read)))
        if partners is None or near[1:]:  # one question may clear the read of every partner
            if not (hazard := search.unless_killed((sink,), sink, sink.happens)):
                continue
            if partners is None:
                return hazard
        for other in map(Instance, near):
            premise = all_of([same_cell(sink.cell, other.cell), sink.happens, other.happens])
            if hazard := search.unless_killed((sink, other), sink, premise):
                return hazard
    return None


def find_clobber(effects: Effects, writer: Sym, victim: Sym) -> Hazard | None:
    """A write to one buffer that would destroy a value of another before that is read, if the two
    shared storage."""
    search, setters = Overwrites(effects), effects.on(victim).writes().accesses
    writes = effects.on(writer).writes()
    index = CellIndex(w for w in writes if setters and search.may_follow(w, setters[0]))
    for read in effects.on(victim).reads():
        sink, groups = Instance(read), index.near(replace(read, location=writer))
        recent = [write for group in groups for write in search.recent(group, read)]
        if recent[1:] and search.hide_all(recent, sink):
            continue
        if hazard := _clobber(
            search, recent, sink, setters, lambda a, b: same_cell(a.cell, b.cell)
        ):
            return hazard
    return None


def find_self_clobber(effects: Effects, collide: Relation) -> Hazard | None:
    """The same among the accesses to one buffer, if distinct elements of it shared storage.

    `collide` says when the element of the write, which comes first, shares that of the read.
    """
    search, writes = Overwrites(effects), effects.writes().accesses
    for read in effects.reads():
        if hazard := _clobber(search, search.recent(writes, read), Instance(read), writes, collide):
            return hazard
    return None


def _clobber(
    search: Overwrites,
    writes: Sequence[Access],
    sink: Instance,
    setters: Sequence[Access],
    collide: Relation,
) -> Hazard | None:
    for write in writes:
        source = search.since_cover(write, sink)
        if (meeting := all_of([source.before(sink), collide(source, sink)])) is False:
            continue
        premise = all_of([meeting, source.happens, sink.happens])
        if search.unless_killed((source, sink), sink, premise, source.before):
            # An element that is still unset has no value to lose.
            was_set = any_of(
                all_of([w.before(source), same_cell(w.cell, sink.cell), w.happens])
                for w in map(Instance, setters)
            )
            premise = all_of([premise, was_set])
            if hazard := search.unless_killed((source, sink), sink, premise, source.before):
                return hazard
    return None


def require_set(
    proc: Proc, path: Path, names: Iterable[Sym], is_test: Callable[[Access], bool]
) -> None:
    """Refuse if a test or an index may read an element of a temporary that nothing has written.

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
                hazard.refuse(
                    f"`{storage.name}` has a value wherever a test or an index now reads it", hint
                )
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
