"""The stages that turn a straight-line loop's statements into instructions."""

from __future__ import annotations

from collections.abc import Sequence

from schedc import Procedure, SchedulingError, Window
from schedc.authoring.cursors import AllocCursor, BlockCursor, CastCursor, ForCursor, IfCursor
from schedc.authoring.primitives import (
    bind_operands,
    replace,
    set_memory,
    split_reduction,
    spread_lanes,
)
from schedc.errors import UnificationError
from schedc.platforms.kit import Place, Row
from schedc.stdlib.lanes import hoist_invariants, placed_buffers, spell_out_conversions
from schedc.stdlib.ranges import divides
from schedc.stdlib.traversal import Write, exprs_in, loops_in, stmts_in, writes_in
from schedc.stdlib.vectorizer.integers import narrow
from schedc.stdlib.vectorizer.interleaving import replace_records
from schedc.stdlib.vectorizer.plans import Plan
from schedc.stdlib.vectorizer.preparing import fold_extrema, guard_of, is_one_vector
from schedc.stdlib.vectorizer.refusing import (
    lacks,
    not_a_reduction,
    one_at_a_time,
    refusal,
    too_near,
)
from schedc.stdlib.vectorizer.scans import second_of_scans
from schedc.stdlib.vectorizer.selection import Binding, Missing
from schedc.stdlib.vectorizer.terms import Term, is_control


def split_reductions(
    proc: Procedure, loop: ForCursor, plan: Plan, scans: Sequence[Write]
) -> tuple[Procedure, bool]:
    """Give each lane its own accumulator for whatever every trip writes. Says if there was any."""
    proc = fold_extrema(proc, loop)
    updates = [
        s for s in _shared_writes(proc.forward(loop), plan) if s not in map(proc.forward, scans)
    ]
    for s in updates:
        if not s.reduction():
            raise not_a_reduction(s)
        if proc.forward(s).buffer() == proc.forward(s.buffer()):  # else an earlier one took it
            proc = _split(proc, proc.forward(loop), s, plan)
    return proc, bool(updates)


def _split(proc: Procedure, loop: ForCursor, s: Write, plan: Plan) -> Procedure:
    """Lanes that share an accumulator take the one at which their bits start."""
    precision, platform = s.type().spelling(), plan.options.platform
    if (group := plan.sharing.get(Window(s))) is None:
        return split_reduction(proc, loop, s, plan.lanes, plan.selector.home(precision))
    kind = platform.registers(precision)
    slot = (loop - loop.lo()) % plan.lanes // group * (kind.lanes * group // plan.lanes)
    return split_reduction(proc, loop, s, kind.lanes, kind.memory, slot=slot)


def _shared_writes(loop: ForCursor, plan: Plan) -> list[Write]:
    """Those that every lane makes to the same place."""
    reader = plan.trips_of(loop)
    return [s for s in writes_in(loop.body()) if reader.access(s).is_uniform]


def split_operations(proc: Procedure, loop: ForCursor, plan: Plan) -> Procedure:
    """Leave one instruction's work in each statement, with the invariants before the loop."""
    for alloc in stmts_in(proc.forward(loop).body(), AllocCursor):
        proc = set_memory(proc, alloc, plan.selector.home(alloc.type().spelling()))
    proc = spell_out_conversions(proc, loop)
    proc = narrow(proc, plan.trips_of(proc.forward(loop)), plan.selector)
    loop = proc.forward(loop)
    reader, bindings = plan.trips_of(loop), list[Binding]()
    is_whole = divides(plan.lanes, loop) and not guard_of(loop, plan.lanes)
    for s in reader.computations():
        is_masked = not is_whole and isinstance(s, Write) and not reader.is_local(s)
        try:
            bindings += plan.selector.bindings(*reader.statement(s), "_masked" * is_masked)
        except Missing as missing:
            raise lacks(s, plan.selector, missing) from None
    proc = bind_operands(proc, loop, [e for e, _ in bindings], [home for _, home in bindings])
    if plan.halved or is_one_vector(loop, plan.lanes):  # the C compiler will hoist them
        return proc
    return hoist_invariants(proc, loop, plan.lanes)


def run_in_lockstep(
    proc: Procedure, over_lanes: Sequence[ForCursor], plan: Plan, written: ForCursor
) -> Procedure:
    """Give each statement a loop over the lanes of its own. `written` is the loop as it came."""
    for loop in over_lanes:
        try:
            loop = proc.forward(loop)
            placed = placed_buffers(loop)
            vectors = [s for s in placed if loop.is_ancestor_of(s) or s.mem().is_register()]
            proc = spread_lanes(proc, loop, plan.lanes, vectors, second_of_scans(loop))
        except SchedulingError as error:
            is_hazard = len(error.culprits) == 2
            raise (is_hazard and too_near(written, plan.lanes)) or error from None
    return proc


def replace_by_instructions(
    proc: Procedure, block: BlockCursor, plan: Plan
) -> tuple[Procedure, list[str]]:
    """Each loop over lanes becomes one call. Gives a warning for each access that goes by lanes."""
    proc, loops = replace_records(proc, list(filter(_is_over_lanes, loops_in(block))), plan)
    whole, warnings = plan, []
    for loop in loops:
        # Accumulators that lanes share have fewer lanes of their own.
        count = (
            min(loop.hi().constant() or whole.lanes, whole.lanes) if whole.sharing else whole.lanes
        )
        plan = whole if count == whole.lanes else Plan(whole.options, count)
        s, mask = loop.body()[0], ""
        if isinstance(s, IfCursor) and is_control(s.cond()):
            s, mask = s.body()[0], "_zeroing" if s.orelse() else "_masked"
        target, value = plan.lanes_of(loop).statement(s)
        if not _is_scalar_work(target, value):
            try:
                proc, row = _replaced(proc, loop, plan, target, value, mask)
            except Missing as missing:
                if any(term.place is Place.GROUPS for term in value.walk()):
                    hint = "cut_loop at the start of a group, and vectorize the second part"
                    raise refusal(s, "its groups may not start where vectors do", hint) from None
                if any(e.type().is_indexable() for e in exprs_in(loop, CastCursor)):
                    reason = "a bound or an index is computed in a way that `replace` cannot follow"
                    raise refusal(s, reason, "pass that value as an argument") from None
                raise lacks(s, plan.selector, missing) from None
            if row.by_lane and (not mask or plan.options.masks_every_vector):
                warnings += one_at_a_time(s, plan.selector, [target, *value.walk()])
    return proc, warnings


def _is_over_lanes(loop: ForCursor) -> bool:
    """Lockstep leaves every write of a vector in an innermost loop of its own."""
    return not loops_in(loop.body()) and bool(writes_in(loop.body()))


def _is_scalar_work(target: Term, value: Term) -> bool:
    """Accumulators that no register holds are filled and combined a lane at a time."""
    in_memory = all(term.place is not Place.REGISTER for term in (target, *value.walk()))
    return in_memory and (target.is_uniform or value.is_uniform)


def _replaced(
    proc: Procedure, loop: ForCursor, plan: Plan, target: Term, value: Term, mask: str
) -> tuple[Procedure, Row]:
    row = plan.selector.whole(target, value, mask)
    try:
        result: Procedure = replace(proc, loop, row.instruction, quiet=True)
    except (SchedulingError, UnificationError):
        strided = _strided(target), _strided(value)  # a window's last dimension need not be dense
        if strided == (target, value):
            raise Missing(target, value) from None
        return _replaced(proc, loop, plan, *strided, mask)
    return result, row


def _strided(term: Term) -> Term:
    place = Place.STRIDED if term.place is Place.MEMORY else term.place
    return term._replace(place=place, args=tuple(map(_strided, term.args)))
