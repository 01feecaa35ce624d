"""Parting the ends of a loop, where clamps and guards act, from its interior."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeGuard, cast

from schedc import Condition, Index, Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import Cursor, ExprCursor, ExternFunctionCursor, ForCursor
from schedc.stdlib.arguments import library_op, loop_in, surviving
from schedc.stdlib.ranges import Turn, at_least, at_most, is_index_test, turn_of
from schedc.stdlib.steps import cut_out
from schedc.stdlib.traversal import loops_around, stmt_of, uses_variable, walk


@library_op
def split_borders(proc: Procedure, loop: ForCursor | str) -> tuple[Procedure, ForCursor]:
    """Cut off the first and last trips in which a `min`, a `max` or a test on the loop's variable
    acts. Also gives the interior, which is free of those."""
    loop = loop_in(proc, loop)
    found = list(turns(loop))
    if not found:
        raise SchedulingError(f"nothing in loop `{loop.name()}` tests or clamps its variable")
    lo, hi = Index(loop.lo()), Index(loop.hi())
    far = {term for term, factor in hi.terms().items() if factor > 0}
    late = [turn for turn in found if far.intersection(turn.last.terms()) or _nearer(turn, lo, hi)]
    starts = _extremes([turn.first for turn in found if turn not in late], 1)
    ends = _extremes([turn.last for turn in late], -1)
    start = at_most(loop, at_least(loop, Index.max(*starts), lo), hi) if starts else lo
    end = at_most(loop, at_least(loop, Index.min(*ends), start), hi) if ends else hi
    proc, interior = cut_out(proc, loop, start, end)
    proc = primitives.tidy(_settled(proc, interior), interior, keep_loops=[interior])
    return proc, proc.forward(interior)


def turns(loop: ForCursor) -> Iterator[Turn]:
    for e in walk(loop.body()):
        if is_index_test(e):
            gap, op = e.lhs() - e.rhs(), e.op()
        elif _is_clamp(e):
            gap, op = _unclamped(e.args()[0], loop) - _unclamped(e.args()[1], loop), "clamp"
        else:
            continue
        if turn := turn_of(loop, gap, op, loops_around(e, loop)[::-1]):
            yield turn


def _is_clamp(e: Cursor) -> TypeGuard[ExternFunctionCursor]:
    is_extreme = isinstance(e, ExternFunctionCursor) and e.name() in ("min", "max")
    return is_extreme and cast(ExprCursor, e).type().is_indexable()


def _unclamped(e: ExprCursor, loop: ForCursor) -> Index:
    """What it is in the interior, if it is itself a clamp."""
    moving = [arg for arg in e.args() if uses_variable(arg, loop)] if _is_clamp(e) else []
    return _unclamped(moving[0], loop) if len(moving) == 1 else Index(e)


def _nearer(turn: Turn, lo: Index, hi: Index) -> bool:
    """Whether it is in the second half of a loop of constant length."""
    return ((2 * turn.last - lo - hi).constant() or 0) > 0


def _extremes(points: list[Index], sign: int) -> list[Index]:
    """Without those that another passes by a constant."""
    points = list(dict.fromkeys(points))
    return [a for a in points if not any(((b - a).constant() or 0) * sign > 0 for b in points)]


def _settled(proc: Procedure, loop: ForCursor) -> Procedure:
    """With the clamps and tests that always go one way gone."""
    parts = walk(proc.forward(loop).body(), node_first=False)
    for e in [e for e in parts if _is_clamp(e) or is_index_test(e)]:
        for found in surviving(proc, [e]):
            outcomes: list[tuple[Condition, object]] = []
            if _is_clamp(found):
                outcomes = [(Index(found) == each, each) for each in map(Index, found.args())]
            elif is_index_test(found):
                outcomes = [
                    (Condition(found), Condition(True)),
                    (~Condition(found), Condition(False)),
                ]
            for claim, value in outcomes:
                if stmt_of(found).proves(claim):
                    proc = primitives.rewrite_expr(proc, found, value)
                    break
    return proc
