"""The stages for a loop in which each trip hands a value to the next, as in a running total."""

from __future__ import annotations

from contextlib import suppress
from itertools import pairwise
from typing import cast

from schedc import Index, Procedure, SchedcError, SchedulingError, Window
from schedc.authoring.cursors import (
    AssignCursor,
    BlockCursor,
    ForCursor,
    IfCursor,
    ReadCursor,
    ReduceCursor,
)
from schedc.authoring.primitives import (
    carry_in_scalar,
    cut_loop,
    isolate_update,
    reorder_stmts,
    replace,
    stage_mem,
)
from schedc.errors import warn
from schedc.stdlib.ranges import divides
from schedc.stdlib.traversal import (
    Write,
    accesses,
    buffers_in,
    loops_in,
    position,
    preceding,
    reads_in,
    solid,
    trips,
    writes_in,
)
from schedc.stdlib.vectorizer.plans import Plan
from schedc.stdlib.vectorizer.preparing import flattened, fold_extrema, shared_writes
from schedc.stdlib.vectorizer.refusing import refusal
from schedc.stdlib.vectorizer.terms import Lanes

FEWEST_LANES = 8  # that gain from a scan of 64-bit integers, which scalar code takes one a cycle
MOST_REORDERED = 24  # statements, each of which may have to pass all the others
_NAMES = {"+": "add", "*": "mul", "&": "and", "|": "or", "^": "xor", None: "last"}


def isolate_scans(proc: Procedure, loop: ForCursor, plan: Plan) -> tuple[Procedure, list[Write]]:
    """Give each value that is handed on an update and a copy, which are one instruction's work.

    Also gives the updates. The trips past the last whole vector get a scalar loop. A loop whose
    trips hand on anything else is left for the later stages to refuse.
    """
    if _compacts(proc.forward(loop)):
        return proc, []
    with suppress(SchedcError):
        new, done = fold_extrema(_with_scalars(proc, loop), loop), list[Write]()
        while left := [s for s in _carried(new.forward(loop)) if s not in map(new.forward, done)]:
            new, update = _isolated(new, loop, left[-1])
            done.append(update)
        if done and not divides(plan.lanes, whole := new.forward(loop)):
            count = Index.max(0, trips(whole)) // plan.lanes * plan.lanes
            new = cut_loop(new, loop, whole.resolve_index(whole.lo() + count))
        return new if done else proc, done
    return proc, []


def _compacts(loop: ForCursor) -> bool:
    """Whether a running count says where to store. Those stores would go one lane at a time."""
    changing = {s.buffer() for s in shared_writes(loop)}
    return any(read.buffer() in changing for s in writes_in([loop]) for read in accesses(s.idx()))


def _with_scalars(proc: Procedure, loop: ForCursor) -> Procedure:
    """`y[i] = y[i - 1] + x[i]` hands its value on through memory."""
    loop = proc.forward(loop)
    reader, reads = Lanes(loop), list[ReadCursor]()
    for s in loop.body():
        reads += [a for a in reads_in(s) if len(a.idx())]
        if isinstance(s, Write) and not reader.is_local(s) and any(map(reader.varies, s.idx())):
            own = [a for a in reads if a.buffer() == s.buffer()]
            if any(_is_one_trip_behind(a, s, loop) for a in own):
                proc = carry_in_scalar(proc, s)
    return proc


def _is_one_trip_behind(read: ReadCursor, write: Write, loop: ForCursor) -> bool:
    pairs = zip(map(Index, read.idx()), map(Index, write.idx()))
    return all((at - to.substitute({loop: loop - 1})).constant() == 0 for at, to in pairs)


def _carried(loop: ForCursor) -> list[Write]:
    """The shared writes that are not mere reductions, whose totals nothing else reads."""
    writes = shared_writes(loop)
    reads = reads_in(loop)
    totals = [s for s in writes if s.reduction() and not isinstance(s, ReduceCursor)]

    def is_read(place: Write) -> bool:
        own = [a for a in (*reads, *totals) if a.buffer() == place.buffer()]
        same = [a for a in own if Window(a) == Window(place)]
        return len(same) > 2 * sum(isinstance(a, Write) for a in same)

    return [s for s in writes if not s.reduction() or is_read(s)]


def _isolated(proc: Procedure, loop: ForCursor, s: Write) -> tuple[Procedure, Write]:
    if len(s.idx()):
        proc = stage_mem(proc, loop, Window(s), f"{s.name()}_held")
    updates = [t for t in _carried(proc.forward(loop)) if t.buffer() == proc.forward(s).buffer()]
    if not updates:
        raise SchedulingError("other writes to its array are in the way")
    for update in updates:
        while isinstance(branch := proc.forward(update).parent(), IfCursor):
            proc = flattened(proc, branch)
    first, last = proc.forward(updates[0]), proc.forward(updates[-1])
    if not first.parent() == last.parent() == proc.forward(loop):
        raise SchedulingError("it is updated in an inner loop")
    if first != last:
        between = first.expand(0, position(last) - position(first))
        proc = stage_mem(proc, between, Window(first), f"{s.name()}_change", accum=True)
        total = proc.forward(first.buffer())
        first = [t for t in _carried(proc.forward(loop)) if t.buffer() == total][-1]
    return isolate_update(_with_readers_last(proc, first), first), first


def _with_readers_last(proc: Procedure, update: Write) -> Procedure:
    """The update is to move before the statements that read the old value, so what it needs
    must come before those."""
    earlier = preceding(update)
    readers = [s for s in earlier if update.buffer() in buffers_in([s])]
    passing = earlier[earlier.index(readers[0]) :] if readers else []
    for s in passing if len(passing) <= MOST_REORDERED else ():
        with suppress(SchedulingError):
            while s not in readers and proc.forward(readers[0]) in proc.forward(s).expand(None, 0):
                proc = reorder_stmts(proc, proc.forward(s).expand(1, 0))
    return proc


def second_of_scans(loop: ForCursor) -> list[Write]:
    """Of each update of an outer scalar and the copy beside it, the one that comes later."""

    def copies(s: Write, update: Write) -> bool:
        is_scalar = not len(update.idx()) and not loop.is_ancestor_of(update.buffer())
        read = s.rhs()
        is_copy = isinstance(s, AssignCursor) and isinstance(read, ReadCursor)
        return is_scalar and is_copy and Window(read) == Window(update)

    found: list[Write] = []
    for a, b in pairwise(solid(loop.body())):
        is_pair = isinstance(a, Write) and isinstance(b, Write) and (copies(a, b) or copies(b, a))
        if is_pair and a not in found:
            found.append(cast(Write, b))
    return found


def replace_scans(proc: Procedure, block: BlockCursor, plan: Plan) -> Procedure:
    """`run_in_lockstep` has left each update in one loop with its copy."""
    for loop in loops_in(block):
        stmts = solid(loop.body())
        updates = [s for s in stmts if isinstance(s, Write) and not len(s.idx())]
        if len(stmts) == 2 and len(updates) == 1 and all(isinstance(s, Write) for s in stmts):
            (s,) = updates
            fold = _NAMES.get(s.reduction(), s.reduction())
            name = f"scan_{fold}" + "_exclusive" * (s == stmts[1])
            if not (row := plan.selector.row(s.type().spelling(), name, None)):
                missing = f"`{plan.options.platform.name}` has no {plan.lanes}-lane `{name}`"
                raise refusal(s, f"{missing} on {s.type().spelling()}", "leave this loop scalar")
            proc = replace(proc, loop, row.instruction, quiet=True)
            if s.type().is_integer() and s.type().bits() == 64 and plan.lanes < FEWEST_LANES:
                warn(f"a scan of just {plan.lanes} integers may be slower than the plain loop")
    return proc
