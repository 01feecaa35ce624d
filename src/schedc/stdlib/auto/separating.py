"""The stage that frees a loop's other work from the part of it that must run in order."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

from schedc import Index, Procedure, SchedcError, SchedulingError, Window
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor, Cursor, ExprCursor, ReadCursor, StmtCursor
from schedc.authoring.queries import carried, dependences
from schedc.stdlib.auto.goal import Goal, stage
from schedc.stdlib.auto.survey import Body, Survey, arithmetic_in
from schedc.stdlib.blocking import strip_mine
from schedc.stdlib.nests import distribute
from schedc.stdlib.steps import bound, moved_up_to
from schedc.stdlib.traversal import Write, accesses, buffers_in, children, position, unused_name

STRIP = 256  # trips whose intermediate values wait in the nearest cache
HEAVY = 2.5  # cycles of arithmetic that are worth a loop of their own


@stage
def separate_serial_work(proc: Procedure, goal: Goal) -> Procedure:
    """Cut out the one trip that ties an inner loop's others together. Or, a strip at a time, give
    its recurrences and scattered writes a loop of their own, so that the rest can be vectorized."""
    survey = Survey.of(proc, goal)
    for body in survey.heavy_bodies(share=0.05):
        loop = body.loops[-1]
        scatters = any(t.writes and t.is_indirect and loop in t.moves for t in body.touches)
        if len(survey.within(loop)) > 1 or not (scatters or survey.carried(loop) == "order"):
            continue
        with suppress(SchedcError):
            proc = _around_pivot(proc, body)
            continue
        if body.arithmetic > HEAVY and goal.pick("separate", (True, False)):
            with suppress(SchedcError):
                proc = _in_phases(proc, body)
    return proc


def _around_pivot(proc: Procedure, body: Body) -> Procedure:
    """Every trip reads an element that just one trip writes."""
    loop = body.loops[-1]
    arrays = [touch for touch in body.touches if touch.shape and not touch.is_indirect]
    for write, read in product(arrays, repeat=2):
        is_pair = write.writes and write.buffer == read.buffer and loop not in read.moves
        if is_pair and write.steps.get(loop) == 1:
            mine, fixed = (Window(touch.cursor).ranges()[-1].lo for touch in (write, read))
            for point in fixed - mine + loop + 1, fixed - mine + loop:
                end = Index(proc.forward(loop).hi())
                within = loop.resolve_index(Index.max(loop.lo(), Index.min(end, point)))
                proc = primitives.cut_loop(proc, loop, within)
            if carried(proc.forward(loop)) != "order":
                return proc
    raise SchedulingError("no one trip ties the others together")


def _in_phases(proc: Procedure, body: Body) -> Procedure:
    loop = proc.forward(body.loops[-1])
    stmts = list(loop.body())
    if not all(isinstance(s, Write | AllocCursor) for s in stmts):
        raise SchedulingError("it is not straight-line code")
    tied = {each.source for each in dependences(loop, loop) if each.kind in ("flow", "reduction")}
    serial = [s for s in stmts if s in tied and isinstance(s, Write)]
    if not serial:
        raise SchedulingError("nothing in it is a recurrence")
    first, last = (stmts.index(serial[end]) for end in (0, -1))
    carriers = sorted(dict.fromkeys(s.buffer() for s in serial), key=lambda buffer: buffer.name())
    while buffers_in(stmts[:first]).intersection(carriers):
        first -= 1
    middle = [s for s in stmts[first : last + 1] if isinstance(s, Write)]
    changing: set[Cursor] = {s.buffer() for s in middle}
    early = [e for s in middle for e in _free_parts(s.rhs(), changing)]
    later = [s for s in stmts[last + 1 :] if isinstance(s, Write)]
    has_tail = sum(map(arithmetic_in, later)) > HEAVY
    has_head = sum(map(arithmetic_in, [*early, *stmts[:first]])) > HEAVY
    if not (has_head or has_tail):
        raise SchedulingError("it has little else to do")
    start, end = stmts[first], stmts[last if has_tail else -1]
    for e in early:
        proc, _ = _bound_beside(proc, [e], start, "ahead")
    for buffer in carriers if has_tail else ():
        reads = [a for s in later for a in accesses(s) if a.buffer() == buffer]
        if reads:
            proc, end = _bound_beside(proc, reads, stmts[last + 1], f"{buffer.name()}_then")
    proc, _ = strip_mine(proc, loop, STRIP)
    start, end = proc.forward(start), proc.forward(end)
    return distribute(proc, start.expand(0, position(end) - position(start)))


def _free_parts(e: ExprCursor, changing: set[Cursor]) -> Iterator[ExprCursor]:
    """The largest parts, of some weight, that need nothing from the recurrence."""
    if any(access.buffer() in changing for access in accesses(e)):
        for part in () if isinstance(e, ReadCursor) else children(e):
            yield from _free_parts(part, changing)
    elif e.type().is_numeric() and arithmetic_in(e) > 1:
        yield e


def _bound_beside(
    proc: Procedure, exprs: list[Any], place: StmtCursor, stem: str
) -> tuple[Procedure, StmtCursor]:
    """Compute them into a scalar just before a statement. Also gives the assignment."""
    proc, binding = bound(proc, exprs, unused_name(proc.body(), stem))
    return moved_up_to(moved_up_to(proc, binding.prev(), place), binding, place), binding
