"""Choosing how many lanes a loop gets: of the numbers that its types suggest, the cheapest."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from math import ceil, inf, log2

from schedc import SchedulingError
from schedc.authoring.cursors import ForCursor, IfCursor
from schedc.platforms.kit.operations import INTEGERS, bits
from schedc.stdlib.lanes import spell_out_conversions
from schedc.stdlib.traversal import Write, trips, walk_stmts, writes_in
from schedc.stdlib.vectorizer.costs import priced
from schedc.stdlib.vectorizer.interleaving import groups_in
from schedc.stdlib.vectorizer.plans import Options, Plan
from schedc.stdlib.vectorizer.preparing import flatten_branches
from schedc.stdlib.vectorizer.terms import Lanes, Term, Trips, compared_data

DOUBLING = 1.1  # what twice the lanes must gain, for the registers and the longer tail


def plan_lanes(loop: ForCursor, options: Options) -> list[Plan]:
    """The plans to try, best first. The last goes by the widest type, and is always there."""
    platform = options.platform
    widths = {kind.type: platform.vector_width(kind.type) for kind in platform.library.registers}
    usual = widths.get("f32", 1)
    spelled = spell_out_conversions(loop.proc(), loop).forward(loop)
    used = {kind for term in _terms(Trips(spelled, usual, ())) for kind in _lane_types(term)}
    wide = [widths[kind] for kind in used if kind in widths and bits(kind) >= 32]
    plain = Plan(options, min(wide, default=usual))

    if "bf16" in used and any(s.reduction() for s in writes_in([loop])):
        used.add("ui16")  # whose registers a dot product takes them in
    most = max((widths.get(kind, 0) for kind in used if kind in INTEGERS), default=0)
    counts = sorted({count for count in widths.values() if plain.lanes < count <= most})
    plans = [plain, *(Plan(options, count) for count in counts)]
    plans += [Plan(options, p.lanes, interleaves=True) for p in plans if any(groups_in(loop, p))]
    if len(plans) > 1:
        with suppress(SchedulingError):  # which the plain plan will explain
            return [*_better_than_first(plans, loop), plain]
    return [plain]


def _better_than_first(plans: list[Plan], loop: ForCursor) -> list[Plan]:
    straight = spell_out_conversions(flatten_branches(loop.proc(), loop), loop).forward(loop)
    count, costs = trips(loop).constant(), {}
    for plan, cost in (priced(straight, plan) for plan in plans):
        vectors = 1 / plan.lanes if count is None else ceil(count / plan.lanes)
        costs[plan] = cost * vectors * DOUBLING ** log2(plan.lanes)
    worst = next(iter(costs.values()), inf)
    return sorted((plan for plan in costs if costs[plan] < worst), key=costs.__getitem__)


def _terms(reader: Lanes) -> Iterator[Term]:
    for s in walk_stmts(reader.loop.body()):
        if isinstance(s, Write):
            yield from reader.statement(s)
        elif isinstance(s, IfCursor) and reader.varies(s.cond()):
            yield from map(reader.term, compared_data(s.cond()))


def _lane_types(term: Term) -> list[str]:
    """The types that vectors must hold. Scalar code computes a value that all lanes share."""
    is_shared = term.is_uniform and (bits(term.type) >= 32 or term.op != "cast")
    args = term.args[0].args if term.op == "look_up" and term.args[0].op == "cast" else term.args
    return [term.type, *(t for arg in args if not is_shared for t in _lane_types(arg))]
