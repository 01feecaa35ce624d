"""Whether `for i: A; B` equals `for i: A` and then `for i: B`. Fission and fusion both ask it.

It does if no trip's B conflicts with a later trip's A. Four kinds of conflict do no harm: A only
repeats what it did on the first trip, A only loads what B has just stored, nothing but the last
trip's B leaves a trace, or A is a tile that recomputes the end of the tile before.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.analysis.dependence import find_conflict, require_no_conflict
from schedc.analysis.effects import Access, Effects, Kind
from schedc.analysis.flow import find_exposed_read
from schedc.analysis.instances import Instance, same_cell
from schedc.analysis.recomputation import only_recomputes
from schedc.arith.terms import Formula, all_of, for_all, less, mentions, negate
from schedc.ir.binding import declared_symbols, free_symbols
from schedc.ir.hints import solid, without_noops
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Assign, For, Read, Stmt
from schedc.ir.traverse import Block

_MAX_COPIES = 16


def is_idempotent(context: Context, stmts: Sequence[Stmt]) -> bool:
    """Whether what the statements write owes nothing to what those elements held before."""
    effects = Effects.of(context, stmts)
    return find_exposed_read(effects, of_cells_in=effects.writes()) is None


def require_distributable(
    context: Context, loop: For, position: int, message: str, fusing: bool = False
) -> None:
    """Refuse unless the loop may be parted before `loop.body[position]`.

    `message` completes "could not prove that ...". With `fusing`, the parted form is the original.
    """
    first, second, i = loop.body[:position], loop.body[position:], loop.name
    effects = Effects.of(context, [loop])

    def earlier(a: Instance, b: Instance) -> Formula:
        return less(a[i], b[i])

    hazard = find_conflict(effects.under(second), effects.under(first), earlier, [i])
    if not hazard:
        return
    inside = context.inside(loop)
    is_early = fusing and _reads_unfinished_temporary(effects, first, second)
    if not is_early and _only_last_trip_counts(inside, loop, position):
        return
    if _only_reloads(inside, loop, position) or only_recomputes(context, loop, position):
        return
    culprit = hazard.instances[1].access.stmts[1]
    require_no_conflict(
        effects.under(second),
        effects.under(first).outside(_settled(inside, loop, first, effects, culprit)),
        message,
        earlier,
        [i],
        hint="these two would change places; if the buffer is a temporary, "
        "give each trip its own elements with expand_dim",
    )


def _is_invariant(stmts: Block, loop: For, preceding: Block) -> bool:
    varying = {loop.name, *declared_symbols(preceding)}
    return varying.isdisjoint(free_symbols(without_noops(stmts)))


def _settled(inside: Context, loop: For, first: Block, effects: Effects, culprit: Stmt) -> Block:
    """The statements among `first` that change nothing after the loop's first trip.

    They are not worth the search if the culprit of a known conflict cannot be among them.
    """

    def is_disturbed(stmts: Block) -> bool:
        return bool(find_conflict(effects.outside(stmts).writes(), effects.under(stmts)))

    if _is_invariant(first, loop, ()) and not is_disturbed(first) and is_idempotent(inside, first):
        return first
    if len(solid(first)) < 2 or is_disturbed((culprit,)):
        return ()
    starts, varying = {}, {loop.name}
    for s in first:
        if varying.isdisjoint(free_symbols(without_noops([s]))):
            starts[s] = inside
        varying.update(declared_symbols([s]))
        inside = inside.after(s)
    alone = _undisturbed(tuple(starts), effects.under(starts), effects.outside(starts).writes())
    return tuple([s for s in alone if is_idempotent(starts[s], [s])])


def _undisturbed(stmts: Block, own: Effects, writes: Effects) -> Block:
    """Those whose elements neither `writes` nor the rest of them change. Halving keeps it quick."""
    threats = writes.accesses if find_conflict(writes, own) else ()
    if len(stmts) < 2:
        return () if threats else stmts
    found: Block = ()
    for half in stmts[: len(stmts) // 2], stmts[len(stmts) // 2 :]:
        others = Effects(own.context, [*threats, *own.outside(half).writes()])
        found += _undisturbed(half, own.under(half), others)
    return found


def _on_every_trip(effects: Effects, variable: Sym) -> bool:
    """Whether each trip makes these very accesses. Tests on data count as varying by trip."""
    return not any(mentions(part, [variable]) for a in effects for part in (*a.cell, *a.guard))


def _only_last_trip_counts(inside: Context, loop: For, position: int) -> bool:
    """Whether each B overwrites all that the one before wrote, and nothing reads that."""
    first, second = loop.body[:position], loop.body[position:]
    if not _is_invariant(second, loop, first):
        return False
    trip = Effects.of(inside, loop.body)
    writes = trip.under(second).writes()
    # A's accesses are those of one trip, left open, and B's writes are the same on all.
    return (
        _on_every_trip(writes, loop.name)
        and not find_conflict(writes, trip.under(first).reads(), reductions_commute=False)
        and is_idempotent(inside.after_all(first), second)
    )


def _reads_unfinished_temporary(effects: Effects, first: Block, second: Block) -> bool:
    """Whether B, run after only some trips of A, may find unset what A has yet to write."""
    filled = {a.location for a in effects.under(first) if a.kind is Kind.WRITE}
    reads = effects.under(second).where(
        lambda a: a.location in filled and a.view is not None and isinstance(a.view.storage, Alloc)
    )
    return find_exposed_read(effects, reads) is not None


class _Copy(NamedTuple):
    """One execution of a statement that copies an element unchanged."""

    source: Instance
    target: Instance

    def links(self, source: Instance, target: Instance) -> Formula:
        return all_of([_same_element(self.source, source), _same_element(self.target, target)])


def _same_element(a: Instance, b: Instance) -> Formula:
    return a.access.location == b.access.location and same_cell(a.cell, b.cell)


def _as_copy(write: Access, effects: Effects) -> _Copy | None:
    match write.stmts[-1]:
        case Assign(target, Read() as source) if source.type.concrete is target.type.concrete:
            for read in effects.under(write.stmts[-1:]):
                if read.node is source and read.kind is Kind.READ:
                    instance = Instance(write)
                    return _Copy(Instance(read, instance.trip), instance)
    return None


def _only_reloads(inside: Context, loop: For, position: int) -> bool:
    """Whether A only copies elements, and B leaves each copy equal to its original again."""
    first = loop.body[:position]
    if not _is_invariant(first, loop, ()):
        return False
    trip = Effects.of(inside, loop.body)
    loading = trip.under(first)
    touched = {a.location for a in loading}
    changes = trip.outside(first).writes().where(lambda a: a.location in touched)
    if len(loading.writes()) + len(changes) > _MAX_COPIES or not _on_every_trip(loading, loop.name):
        return False
    if find_conflict(loading.writes(), loading.reads(), reductions_commute=False):
        return False

    faults: list[Formula] = []
    for write in loading.writes():
        if (load := _as_copy(write, trip)) is None:
            return False
        for other in loading.writes():
            faults.append(_writes_otherwise(other, trip, load.target, load.source))
        for change in changes:
            faults.append(_writes_otherwise(change, trip, load.source, load.target))
            faults.append(_is_not_stored(change, changes, load))
    return not any(map(inside.facts.allows, faults))


def _writes_otherwise(write: Access, trip: Effects, target: Instance, source: Instance) -> Formula:
    """That the write sets the element at `target` to anything but the one at `source`."""
    copy = _as_copy(write, trip)
    instance = copy.target if copy else Instance(write)
    differs = negate(copy.links(source, target)) if copy else True
    return all_of([_same_element(instance, target), instance.happens, target.happens, differs])


def _is_not_stored(change: Access, changes: Effects, load: _Copy) -> Formula:
    """That the write changes a loaded copy, and no write to its original follows."""
    instance = Instance(change)
    parts = [_same_element(instance, load.target), instance.happens, load.target.happens]
    for store in map(Instance, changes.on(load.source.access.location)):
        follows = all_of([instance.before(store), store.happens, _same_element(store, load.source)])
        parts.append(for_all(store.variables, negate(follows)))
        if (store.access.loops, store.access.guard) == (change.loops, change.guard):
            # The store of the same trip is the likely one, and naming it spares the solver.
            own = Instance(store.access, instance.trip)
            parts.append(negate(all_of([instance.before(own), _same_element(own, load.source)])))
    return all_of(parts)
