"""Proving that the trips of a `par` loop may run at the same time."""

from __future__ import annotations

from schedc.analysis.context import Context
from schedc.analysis.dependence import find_conflict, require_no_conflict
from schedc.analysis.effects import Access, Effects, Kind
from schedc.analysis.instances import Hazard
from schedc.arith.terms import less
from schedc.errors import SchedcError, SchedcTypeError
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import Call, For, Stmt
from schedc.ir.reductions import Reduction

_OWN_ELEMENTS = "give each trip its own elements (expand_dim, or an allocation inside the loop)"
_ONLY_REDUCE = "use the total after the loop, or split_reduction"
_NO_TOTALS = (
    "only a `par` loop shares a total among its trips: give each its own (split_reduction), "
    "and combine those in a later loop"
)


def find_race(
    context: Context, loop: For, on: Sym | None = None, *, may_reduce: bool = False
) -> Hazard | None:
    """A trip that touches an element, of `on` if given, that another trip changes.

    With `may_reduce`, two reductions of one kind are no race.
    """
    effects = Effects.of(context, [loop]).under(loop.body)
    if loop.mode is LoopMode.PAR:  # `require_own_state` sees to what each thread has of its own
        effects = effects.where(lambda a: not a.is_per_thread)
    if on is not None:
        effects = effects.on(on)
    return _across_trips(effects, effects, loop, reductions_commute=may_reduce)


def _across_trips(
    earlier: Effects, later: Effects, loop: For, reductions_commute: bool = False
) -> Hazard | None:
    trip = loop.name
    return find_conflict(
        earlier, later, lambda a, b: less(a[trip], b[trip]), [trip], reductions_commute
    )


def require_race_free(
    context: Context,
    loop: For,
    error: type[SchedcError] = SchedcTypeError,
    on: Sym | None = None,
    *,
    may_reduce: bool = False,
) -> None:
    if hazard := find_race(context, loop, on, may_reduce=may_reduce):
        first, second = (instance.access.combiner for instance in hazard.instances)
        hint = (
            _NO_TOTALS
            if first and first is second and loop.mode is not LoopMode.PAR
            else _OWN_ELEMENTS
        )
        hazard.refuse(f"the trips of loop `{loop.name}` can run in parallel", hint, error)


def shared_totals(context: Context, loop: For) -> dict[tuple[Stmt, Sym], Reduction]:
    """The statements of a `par` loop that several trips reduce with, and the buffer of each.

    The loop is refused unless it is free of races once those have totals of their own.
    """
    if not find_race(context, loop):
        return {}
    require_race_free(context, loop, may_reduce=True)
    effects = Effects.of(context, [loop]).under(loop.body)
    claim = f"the trips of loop `{loop.name}` can run in parallel"
    groups: dict[tuple[Stmt, Sym], list[Access]] = {}
    for access in effects:
        if access.reduction and isinstance(access.location, Sym):
            groups.setdefault((access.stmts[-1], access.location), []).append(access)
    totals = {}
    for (s, root), accesses in groups.items():
        own, every = Effects(context, accesses), effects.on(root)
        if _across_trips(own, every, loop) or _across_trips(every, own, loop):
            # Even in its own trip, nothing else may see an element whose share is held back.
            require_no_conflict(own, every, claim, hint=_ONLY_REDUCE, error=SchedcTypeError)
            reduction = accesses[0].reduction
            assert reduction is not None
            if isinstance(s, Call):
                _require_one_reduction(loop, s, every.under([s]), reduction)
            totals[s, root] = reduction
    return totals


def _require_one_reduction(loop: For, call: Call, effects: Effects, reduction: Reduction) -> None:
    for access in effects:
        if access.combiner is not reduction.combiner and access.kind is not Kind.LAYOUT:
            raise SchedcTypeError(
                f"the trips of loop `{loop.name}` reduce into `{access.name}` through "
                f"`{call.callee.name}`, which uses it in other ways too",
                at=call,
                hint="inline the call",
            )
