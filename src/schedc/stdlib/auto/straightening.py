"""The stages that leave straight-line code in the innermost loops."""

from __future__ import annotations

from contextlib import suppress
from math import prod

from schedc import Procedure, SchedcError, Window
from schedc.authoring import primitives
from schedc.authoring.cursors import ForCursor, ReadCursor
from schedc.stdlib.arguments import surviving
from schedc.stdlib.auto.costs import channel_loop
from schedc.stdlib.auto.goal import Goal, stage
from schedc.stdlib.auto.survey import Body, Survey, from_data
from schedc.stdlib.nests import split_borders, unroll_nest
from schedc.stdlib.nests.borders import turns
from schedc.stdlib.traversal import (
    accesses,
    exprs_in,
    loops_around,
    loops_in,
    trips,
    unused_name,
    uses_variable,
)

SHORT = 7  # trips of a loop that is written out
MOST_UNROLLED = 40  # elements of arrays that it reads or writes


@stage
def unroll_short_loops(proc: Procedure, goal: Goal) -> Procedure:
    """Write out the short innermost loops of each heavy nest, such as a filter's window."""
    survey = Survey.of(proc, goal)
    chosen: dict[ForCursor, None] = {}
    for body in survey.heavy_bodies(share=0.04):
        short = [loop for loop in body.loops[1:] if _can_be_written_out(survey, loop)]
        short = [loop for loop in short if loop != channel_loop(survey, body)]
        if short:
            chosen[short[0]] = None
            proc = _with_totals_held(proc, body, body.loops[body.loops.index(short[0]) - 1])
    for top in chosen:
        with suppress(SchedcError):
            proc = unroll_nest(proc, top)
    return proc


def _can_be_written_out(survey: Survey, top: ForCursor) -> bool:
    """Whether it and the loops within it are short, whatever the sizes are."""
    loops, bodies = loops_in([top]), survey.within(top)
    if survey.is_scheduled(top) or any(loop.mode() != "seq" for loop in loops):
        return False
    ends = (end for loop in loops for end in (loop.lo(), loop.hi()))
    if not all(e.declaration() in loops for end in ends for e in exprs_in(end, ReadCursor)):
        return False
    size = sum(
        prod(survey.trips[loop] for loop in body.loops if loop in loops) / (1 + bool(touch.owners))
        for body in bodies
        for touch in body.touches
        if not touch.moves.keys().isdisjoint(loops)
    )
    return all(0 < survey.trips.get(loop, 0) <= SHORT for loop in loops) and size <= MOST_UNROLLED


def _is_short(loop: ForCursor) -> bool:
    return 0 < (trips(loop).constant() or 0) <= SHORT


@stage
def straighten_loops(proc: Procedure, goal: Goal) -> Procedure:
    """Cut the borders from each heavy nest, and keep the totals of its interior in scalars."""
    survey = Survey.of(proc, goal)
    seen: set[ForCursor] = set()
    for body in survey.heavy_bodies(share=0.01):
        wanted = [not (s in seen or _is_short(s) or _is_window(survey, s)) for s in body.loops]
        seen |= set(body.loops)
        for loop in surviving(proc, body.loops[-1:]):
            proc, loop = _without_borders(proc, loop, wanted)
            proc = _from_zero(proc, loop)
            if interior := Survey.of(proc, goal).body_of(loop):
                proc = _with_totals_held(proc, interior, interior.loops[0])
    return unroll_short_loops(proc, goal)


def _without_borders(
    proc: Procedure, loop: ForCursor, wanted: list[bool]
) -> tuple[Procedure, ForCursor]:
    """Inner loops first, so that the borders of an outer one have an interior too. Gives the copy
    of the loop that is in every interior."""
    for depth in reversed(range(len(loops_around(loop)))):
        outer = loops_around(loop)[depth]
        if wanted[depth] and any(turns(outer)):
            with suppress(SchedcError, IndexError):
                position = loops_in([outer]).index(loop)
                split, interior = split_borders(proc, outer)
                proc, loop = split, loops_in([interior])[position]
    return proc, loop


def _is_window(survey: Survey, loop: ForCursor) -> bool:
    """Whether its tests move with longer loops round it, whose interiors will then have none."""
    longer = [s for s in loops_around(loop) if survey.trips[s] >= 2 * survey.trips[loop]]
    return all(any(map(turn.first.depends_on, longer)) for turn in turns(loop))


def _from_zero(proc: Procedure, loop: ForCursor) -> Procedure:
    """A window that slides along an outer loop then has the same bounds in every lane."""
    for each in (around := loops_around(proc.forward(loop))):
        moves = any(uses_variable(each.lo(), outer) for outer in around)
        if moves and not from_data(each.lo()) and not any(map(trips(each).depends_on, around)):
            with suppress(SchedcError):
                proc = primitives.shift_loop(proc, each, 0)
                proc = primitives.tidy(proc, each, keep_loops=True)
    return proc


def _with_totals_held(proc: Procedure, body: Body, outermost: ForCursor) -> Procedure:
    """An element that is updated again and again within `outermost` is a scalar meanwhile."""
    writes = [t for t in body.touches if t.writes and t.moves and not t.is_indirect]
    places = [Window(touch.cursor) for touch in writes]
    for place, touch in dict(zip(places, writes)).items():
        scope = max([*touch.moves, outermost], key=body.loops.index)
        if scope != body.loops[-1] or places.count(place) > 1:
            stmts = proc.forward(scope).body()
            using = [k for k, s in enumerate(stmts) if place in map(Window, accesses(s))]
            name = unused_name(proc.body(), f"{place.name()}_held")
            with suppress(SchedcError):
                proc = primitives.stage_mem(proc, stmts[using[0] : using[-1] + 1], place, name)
    return proc
