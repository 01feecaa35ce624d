"""Where in a loop's range things happen: its multiples, its clamps and its turning points."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeGuard

from schedc import Index, SchedcError
from schedc.authoring.cursors import BinaryOpCursor, Cursor, ForCursor, StmtCursor
from schedc.stdlib.traversal import trips


def divides(factor: int, loop: ForCursor) -> bool:
    """Whether its trips are sure to be a multiple of the factor."""
    try:
        return loop.proves(trips(loop) % factor == 0)
    except SchedcError:  # a bound is computed from data
        return False


def at_least(place: StmtCursor, value: Index, bound: Index) -> Index:
    """The greater, with no `max` if what is known at the place says which that is."""
    if place.proves(value >= bound):
        return value
    return bound if place.proves(value <= bound) else Index.max(bound, value)


def at_most(place: StmtCursor, value: Index, bound: Index) -> Index:
    """The lesser, likewise."""
    if place.proves(value <= bound):
        return value
    return bound if place.proves(value >= bound) else Index.min(bound, value)


def is_index_test(e: Cursor) -> TypeGuard[BinaryOpCursor]:
    return isinstance(e, BinaryOpCursor) and e.type().is_bool() and e.lhs().type().is_indexable()


class Turn(NamedTuple):
    """Where a clamp or a test changes: it is one way before `last`, the other from `first` on."""

    first: Index
    last: Index


def turn_of(loop: ForCursor, gap: Index, op: str, inner: Sequence[ForCursor] = ()) -> Turn | None:
    """That of `gap OP 0` on all trips of the `inner` loops, if the gap changes steadily.

    `op` is a comparison, or `clamp`, whose two sides agree at 0.
    """
    if not (slope := gap.coefficient(loop)):
        return None
    if slope < 0:
        gap, slope, op = -gap, -slope, op.translate(str.maketrans("<>", "><"))
    rest = gap.substitute({loop: 0})
    least, greatest = rest.bounds(inner) if inner else (rest, rest)
    if least is None or greatest is None or least.depends_on(loop) or greatest.depends_on(loop):
        return None
    # `gap` grows. The test is settled while it is at most `below`, and from `above` on.
    below = 0 if op in ("<=", ">", "clamp") else -1
    above = 0 if op in ("<", ">=", "clamp") else 1
    return Turn((above - least + slope - 1) // slope, (below - greatest) // slope + 1)
