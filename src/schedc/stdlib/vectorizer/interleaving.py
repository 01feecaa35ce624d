"""The stages that move the members of short records together: `x[i, 0]` with `x[i, 1]`, or
`x[2 * i]` with `x[2 * i + 1]`."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import inf
from typing import NamedTuple, cast

from schedc import Index, Procedure, SchedcError, SchedulingError, Window
from schedc.authoring.cursors import AllocCursor, ForCursor, IfCursor, ReadCursor, StmtCursor
from schedc.authoring.primitives import (
    divide_loop,
    fuse,
    mult_loops,
    reorder_loops,
    replace,
    stage_mem,
    tidy,
    unroll_buffer,
    unroll_loop,
)
from schedc.platforms.kit import Place
from schedc.platforms.kit.shaped import INTERLEAVED
from schedc.stdlib.traversal import Use, Write, loops_in, trips, uses_in, uses_variable, walk_stmts
from schedc.stdlib.vectorizer.dividing import Loops
from schedc.stdlib.vectorizer.plans import Plan
from schedc.stdlib.vectorizer.preparing import is_one_vector, shared_writes
from schedc.stdlib.vectorizer.selection import Selector
from schedc.stdlib.vectorizer.terms import Lanes, Term


class Group(NamedTuple):
    """One record, and the loop in whose body its members are used."""

    scope: ForCursor
    record: Window
    members: Sequence[object]
    type: str
    size: int
    verbs: list[str]

    def price(self, selector: Selector) -> float:
        return sum(selector.price(self.type, f"{v}_interleaved_{self.size}") for v in self.verbs)


def _size(term: Term) -> int | None:
    """That of the record that an access may be a member of."""
    is_spaced = term.place in (Place.EVERY, Place.STRIDED) and term.constant in INTERLEAVED
    return int(term.constant or 0) if is_spaced else None


def unroll_members(proc: Procedure, loop: ForCursor) -> Procedure:
    """Write out each short loop over the members of a record."""
    for inner in reversed(loops_in(proc.forward(loop).body())):
        if trips(inner).constant() in INTERLEAVED:
            reader = Lanes(proc.forward(loop))
            inner = proc.forward(inner)
            spaced = [use for use in uses_in(inner) if _size(reader.access(use))]
            if any(uses_variable(list(use.idx())[-1], inner) for use in spaced):
                with suppress(SchedcError):
                    proc = unroll_loop(proc, inner)
    return proc


def groups_in(loop: ForCursor, plan: Plan) -> Iterator[Group]:
    """Those that the platform moves whole, with several members read or any written."""
    reader = plan.trips_of(loop)
    for scope in loops_in([loop]):
        rows: dict[object, list[Use]] = defaultdict(list)
        for s in (s for s in scope.body() if not isinstance(s, ForCursor)):
            for use in uses_in(s):
                if size := _size(reader.access(use)):
                    *outer, last = map(Index, use.idx())
                    rows[Window(use, [*outer, last - last.offset()]), size].append(use)
        for uses in rows.values():
            for group in _records(uses, reader, scope):
                is_worth_it = len(group.members) > 1 or "store" in group.verbs
                if is_worth_it and group.price(plan.selector) < inf:
                    yield group


def _records(uses: list[Use], reader: Lanes, scope: ForCursor) -> Iterator[Group]:
    """Of accesses that differ only by a number in their last index."""
    first, term = uses[0], reader.access(uses[0])
    (*outer, last), size = map(Index, first.idx()), _size(term) or 1
    extent = list(first.buffer().shape())[-1]
    is_flat = term.place is Place.EVERY and last.coefficient(reader.loop) == size
    if not (is_flat or (extent.constant() == size and last.constant() is not None)):
        return
    offsets = {use: Index(list(use.idx())[-1]).offset() for use in uses}
    least = min(offsets.values())
    shift = least if set(range(least, least + size)) <= set(offsets.values()) else 0
    for number in dict.fromkeys((offset - shift) // size for offset in offsets.values()):
        within = [use for use in uses if (offsets[use] - shift) // size == number]
        start = last - last.offset() + shift + number * size
        members = list(dict.fromkeys(reader.access(use).element for use in within))
        written = {offsets[use] for use in within if isinstance(use, Write)}
        is_fresh = len(written) == size and not any(isinstance(u, ReadCursor) for u in within)
        verbs = ["load"] * (not is_fresh) + ["store"] * bool(written)
        if scope.body().proves((start >= 0) & (start + size <= extent)):
            record = Window(first, [*outer, (start, start + size)])
            yield Group(scope, record, members, term.type, size, verbs)


def stage_records(proc: Procedure, loop: ForCursor, plan: Plan) -> Procedure:
    """Copy each record's members to scalars of their own, and back, in adjacent statements."""
    for group in groups_in(proc.forward(loop), plan) if plan.interleaves else ():
        with suppress(SchedcError):
            scope = group.scope
            body = proc.forward(scope).body()
            staged = stage_mem(proc, body, group.record, f"{group.record.name()}_member")
            staged = tidy(staged, staged.forward(scope).body(), keep_loops=True)
            copy, *stmts = staged.forward(scope).body()
            for s in stmts[:1] * ("load" in group.verbs) + stmts[-1:] * ("store" in group.verbs):
                staged = unroll_loop(staged, s)
            proc = unroll_buffer(staged, cast(AllocCursor, copy), 0)
    return proc


def by_halves(loop: ForCursor, plan: Plan) -> Plan | None:
    """If a loop only turns records into records, it matters not which lane takes which."""
    is_whole = not plan.options.masks_every_vector and not is_one_vector(loop, plan.lanes)
    if not plan.interleaves or not is_whole or shared_writes(loop):
        return None
    reader, sizes = plan.trips_of(loop), set[int | None]()
    for s in walk_stmts(loop.body()):
        if isinstance(s, IfCursor) and uses_variable(s.cond(), loop):
            return None
        if isinstance(s, Write):
            target, value = reader.statement(s)
            if any(term.is_uniform and term.args and term.op != "cast" for term in value.walk()):
                return None  # that work would stay in the loop
            if uses_variable(s, loop):
                size = _size(value if reader.is_local(s) else target)
                row = plan.selector.row(value.type, f"load_interleaved_{size}_by_halves")
                sizes.add(size if row else None)
    size, *others = sizes or [None]
    return dataclasses.replace(plan, halved=size) if size and not others else None


def deal_by_halves(proc: Procedure, loops: Loops, plan: Plan) -> tuple[Procedure, Loops]:
    """Reorder the trips of each whole vector, so that its records need no move between halves."""
    if plan.halved is None:
        return proc, loops
    run, over_lanes = plan.lanes // 2 // plan.halved, []
    for loop in loops.over_lanes:
        holder, name = cast("ForCursor | IfCursor", loop.parent()), loop.name()
        if not isinstance(holder, IfCursor):
            proc = divide_loop(proc, loop, 2 * run, ["register", name], perfect=True)
            proc = divide_loop(
                proc, proc.forward(loop).body()[0], run, ["half", name], perfect=True
            )
            proc = reorder_loops(proc, loop)
            proc = mult_loops(proc, loop, name)
            proc = mult_loops(proc, proc.forward(holder).body()[0], name)
        over_lanes.append(cast(ForCursor, proc.forward(holder).body()[0]))
    return proc, loops._replace(over_lanes=over_lanes)


def replace_records(
    proc: Procedure, over_lanes: list[ForCursor], plan: Plan
) -> tuple[Procedure, list[ForCursor]]:
    """Each run of loops that copies a whole record becomes one call. Gives the other loops."""
    left, pending = [], list(over_lanes)
    while pending:
        count = 0
        with suppress(SchedcError):
            proc, count = _replaced(proc, pending, plan)
        if not count and plan.halved and _halved_move(pending[0].body()[0], pending[0], plan)[1]:
            raise SchedulingError("a record's members do not move together")
        left += pending[: 1 - bool(count)]
        del pending[: count or 1]
    return proc, left


def _replaced(proc: Procedure, loops: list[ForCursor], plan: Plan) -> tuple[Procedure, int]:
    s = loops[0].body()[0]
    if not plan.interleaves or not isinstance(s, Write):
        return proc, 0
    name, size = (_halved_move if plan.halved else _move)(s, loops[0], plan)
    row = plan.selector.row(s.type().spelling(), name, size)
    if row is None or len(loops) < size:
        return proc, 0
    for later in loops[1:size]:
        proc = fuse(proc, loops[0], later)
    return replace(proc, loops[0], row.instruction, quiet=True), size


def _move(s: Write, loop: ForCursor, plan: Plan) -> tuple[str, int]:
    """The operation that a copy of a record's first member begins, and the record's size."""
    target, value = plan.lanes_of(loop).statement(s)
    verb, spaced = ("load", value) if target.place is Place.REGISTER else ("store", target)
    size = _size(spaced)
    if not size or target.type != value.type or value.op != "read":
        return "", 0
    return f"{verb}_{'interleaved' if spaced.place is Place.EVERY else 'columns'}_{size}", size


def _halved_move(s: StmtCursor, loop: ForCursor, plan: Plan) -> tuple[str, int]:
    """The same in a whole vector whose trips were dealt out."""
    for use in uses_in(s) if isinstance(s, Write) else ():
        if use.buffer().mem() not in plan.registers and uses_variable(use, loop) and len(use.idx()):
            form = "interleaved" if uses_variable(list(use.idx())[-1], loop) else "columns"
            verb = "store" if use == s else "load"
            return f"{verb}_{form}_{plan.halved}_by_halves", plan.halved or 0
    return "", 0
