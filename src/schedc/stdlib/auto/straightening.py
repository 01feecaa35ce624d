"""The stages that leave straight-line code in the innermost loops."""

from __future__ import annotations

from contextlib import suppress

from schedc import Procedure, SchedcError, Window
from schedc.authoring import primitives
from schedc.authoring.cursors import ForCursor
from schedc.stdlib.arguments import surviving
from schedc.stdlib.auto.costs import is_one_run
from schedc.stdlib.auto.goal import Goal
from schedc.stdlib.auto.survey import Body, Survey, from_data, loops_around, loops_in, unused_name
from schedc.stdlib.nests import split_borders
from schedc.stdlib.nests.borders import turns
from schedc.stdlib.traversal import accesses, trips, uses_variable

SHORT = 7  # trips of a loop that is written out
MOST_UNROLLED = 130  # accesses of arrays


def unroll_short_loops(proc: Procedure, goal: Goal) -> Procedure:
    """Write out the short innermost loops of each heavy nest, such as a filter's window."""
    survey = Survey.of(proc, goal)
    for body in survey.heavy_bodies(share=0.01):
        *around, loop = body.loops
        size, short = sum(bool(touch.shape) for touch in body.touches), list[ForCursor]()
        while around and _is_short(loop) and loops_in(loop.body()) == short[::-1]:
            if (size := size * int(trips(loop))) > MOST_UNROLLED or is_one_run(survey, body):
                break
            short.append(loop)
            loop = around.pop()
        if short:
            proc = _with_totals_held(proc, body, loop)
            for each in short:
                proc = primitives.unroll_loop(proc, each)
            proc = primitives.tidy(proc, loop, keep_loops=True)
    return proc


def _is_short(loop: ForCursor) -> bool:
    return 0 < (trips(loop).constant() or 0) <= SHORT and loop.mode() == "seq"


def straighten_loops(proc: Procedure, goal: Goal) -> Procedure:
    """Cut the borders from each heavy nest, and keep the totals of its interior in scalars."""
    for body in Survey.of(proc, goal).heavy_bodies(share=0.01):
        for loop in surviving(proc, body.loops[-1:]):
            proc, loop = _without_borders(proc, loop)
            proc = _from_zero(proc, loop)
            if interior := Survey.of(proc, goal).body_of(loop):
                proc = _with_totals_held(proc, interior, interior.loops[0])
    return unroll_short_loops(proc, goal)


def _without_borders(proc: Procedure, loop: ForCursor) -> tuple[Procedure, ForCursor]:
    """Inner loops first, so that the borders of an outer one have an interior too. Gives the copy
    of the loop that is in every interior."""
    for depth in reversed(range(len(loops_around(loop)))):
        outer = loops_around(loop)[depth]
        is_window = outer == loop and depth and _slides(loop)
        if not _is_short(outer) and not is_window and any(turns(outer)):
            with suppress(SchedcError, IndexError):
                position = loops_in([outer]).index(loop)
                split, interior = split_borders(proc, outer)
                proc, loop = split, loops_in([interior])[position]
    return proc, loop


def _slides(loop: ForCursor) -> bool:
    """Whether its tests move with the loop round it, whose interior will then have none."""
    outer = loops_around(loop)[-2]
    return len(list(turns(outer))) >= len(list(turns(loop))) and all(
        turn.first.depends_on(outer) and not _spans(loop, outer) for turn in turns(loop)
    )


def _spans(loop: ForCursor, outer: ForCursor) -> bool:
    return (trips(loop) - trips(outer)).constant() is not None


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
            name = unused_name(proc, f"{place.name()}_held")
            with suppress(SchedcError):
                proc = primitives.stage_mem(proc, stmts[using[0] : using[-1] + 1], place, name)
    return proc
