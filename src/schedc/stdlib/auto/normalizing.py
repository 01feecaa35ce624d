"""The stages that take away differences of spelling, and what would keep a loop from vectors."""

from __future__ import annotations

from contextlib import suppress
from itertools import count

from schedc import Procedure, SchedcError, Window
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor, CallCursor, ForCursor, WindowStmtCursor
from schedc.stdlib.arguments import surviving
from schedc.stdlib.auto.goal import Goal
from schedc.stdlib.auto.survey import Survey, Touch, from_data, loops_in
from schedc.stdlib.nests import shrink_buffer, split_borders
from schedc.stdlib.nests.borders import turns
from schedc.stdlib.traversal import accesses, lineage, trips, uses_variable, walk_stmts

MOST_INLINED = 100  # calls and windows
SHORT = 7  # trips of a loop that is written out
MOST_UNROLLED_TOUCHES = 80


def normalize(proc: Procedure, goal: Goal) -> Procedure:
    """Inline calls and windows, give dense windows a branch of their own, and move each buffer to
    the innermost loop that needs it."""
    proc = _with_dense_branch(_inlined(proc))
    for alloc in [s for s in walk_stmts(proc.body()) if isinstance(s, AllocCursor)][::-1]:
        with suppress(SchedcError):
            proc = shrink_buffer(proc, alloc)
    return proc


def _inlined(proc: Procedure) -> Procedure:
    for _ in range(MOST_INLINED):
        for s in walk_stmts(proc.body()):
            with suppress(SchedcError):
                if isinstance(s, WindowStmtCursor):
                    proc = primitives.inline_window(proc, s)
                    break
                if isinstance(s, CallCursor) and not _is_kept(s):
                    proc = primitives.inline(proc, s)
                    break
        else:
            break
    return proc


def _is_kept(call: CallCursor) -> bool:
    return call.is_noop() or call.subproc().is_instr() or call.subproc().is_out_of_line()


def _with_dense_branch(proc: Procedure) -> Procedure:
    """Vectors need a unit stride, and the result must take every window that the original does."""
    windows = [arg for arg in proc.args() if arg.is_tensor() and arg.is_window()]
    tests = [f"stride({arg.name()}, {len(arg.shape()) - 1}) == 1" for arg in windows]
    tests = [test for test in tests if not proc.body().proves(test)]
    if tests and loops_in(proc.body()):
        with suppress(SchedcError):
            return primitives.specialize(proc, proc.body(), " and ".join(tests))
    return proc


def straighten_loops(proc: Procedure, goal: Goal) -> Procedure:
    """Cut the borders from each heavy nest, keep its totals in scalars, and write out its shortest
    loops."""
    for body in Survey(proc, goal).heavy_bodies(share=0.01):
        for loop in surviving(proc, body.loops[-1:]):
            proc, loop = _without_borders(proc, loop)
            proc = _with_totals_held(_from_zero(proc, loop), loop, goal)
            proc = _unrolled(proc, loop, goal)
    return proc


def _around(loop: ForCursor) -> list[ForCursor]:
    return [s for s in lineage(loop) if isinstance(s, ForCursor)][::-1]


def _without_borders(proc: Procedure, loop: ForCursor) -> tuple[Procedure, ForCursor]:
    """Inner loops first, so that the borders of an outer one have an interior too. Gives the copy
    of the loop that is in every interior."""
    for depth in reversed(range(len(_around(loop)))):
        outer = _around(loop)[depth]
        if not _is_short(outer) and any(turns(outer)):
            with suppress(SchedcError, IndexError):
                position = loops_in([outer]).index(loop)
                split, interior = split_borders(proc, outer)
                proc, loop = split, loops_in([interior])[position]
    return proc, loop


def _from_zero(proc: Procedure, loop: ForCursor) -> Procedure:
    """A window that slides along an outer loop then has the same bounds in every lane."""
    for each in (around := _around(proc.forward(loop))):
        moves = any(uses_variable(each.lo(), outer) for outer in around)
        if moves and not from_data(each.lo()) and not any(map(trips(each).depends_on, around)):
            with suppress(SchedcError):
                proc = primitives.shift_loop(proc, each, 0)
                proc = primitives.tidy(proc, each, keep_loops=True)
    return proc


def _with_totals_held(proc: Procedure, loop: ForCursor, goal: Goal) -> Procedure:
    """An element that is updated again and again is kept in a scalar meanwhile."""
    body = Survey(proc, goal).body_of(loop)
    writes: dict[Window, list[Touch]] = {}
    for touch in body.touches if body else ():
        if touch.writes and touch.moves and not touch.is_indirect:
            writes.setdefault(Window(touch.cursor), []).append(touch)
    for window, (touch, *others) in writes.items():
        *_, scope = touch.moves
        if others or scope != touch.cursor.parent() and loops_in(scope.body()):
            stmts = proc.forward(scope).body()
            using = [k for k, s in enumerate(stmts) if window in map(Window, accesses(s))]
            name = unused_name(proc, f"{window.name()}_held")
            with suppress(SchedcError):
                proc = primitives.stage_mem(proc, stmts[using[0] : using[-1] + 1], window, name)
    return proc


def unused_name(proc: Procedure, stem: str) -> str:
    taken = {s.name() for s in walk_stmts(proc.body()) if isinstance(s, AllocCursor)}
    return next(name for k in count() if (name := f"{stem}{k or ''}") not in taken)


def _is_short(loop: ForCursor) -> bool:
    return 0 < (trips(loop).constant() or 0) <= SHORT and loop.mode() == "seq"


def _unrolled(proc: Procedure, loop: ForCursor, goal: Goal) -> Procedure:
    survey = Survey(proc, goal)
    *around, loop = _around(proc.forward(loop))
    size, before = len(survey.touches(loop)), proc
    while around and _is_short(loop) and not loops_in(proc.forward(loop).body()):
        if (size := size * int(trips(loop))) > MOST_UNROLLED_TOUCHES:
            break
        proc, loop = primitives.unroll_loop(proc, loop), around.pop()
    return proc if proc is before else primitives.tidy(proc, loop, keep_loops=True)
