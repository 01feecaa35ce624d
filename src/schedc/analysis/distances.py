"""Every dependence in some code, with its distance and direction in each loop."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product, takewhile
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.analysis.dependence import MAX_QUESTIONS
from schedc.analysis.effects import Access, Effects, Kind
from schedc.analysis.instances import Instance, plainly_apart, same_cell
from schedc.arith.facts import Facts
from schedc.arith.terms import Affine, Formula, all_of, equal, less, negate
from schedc.errors import LimitError
from schedc.ir.nodes import Alloc, For, Stmt


class Found(NamedTuple):
    """`source` comes first. Each step is for one of the loops round both, outermost first."""

    source: Access
    sink: Access
    steps: list[Step]


class Step(NamedTuple):
    """How the sink's trip of a loop compares with the source's."""

    loop: For
    direction: str
    distance: int | None


def carried_by(context: Context, loop: For) -> Iterator[Found]:
    """The dependences from one trip of the loop to a later one."""
    for a, b in _pairs(Effects.of(context, [loop])):
        if loops := _shared_loops(a.access, b.access):
            facts = _meeting(context, a, b, less(a[loop.name], b[loop.name]))
            if facts:
                steps = [_step(facts, s, b[s.name] - a[s.name]) for s in loops]
                yield Found(a.access, b.access, steps)


def between(context: Context, stmts: Sequence[Stmt]) -> Iterator[Found]:
    """The dependences from one of the statements to a later one."""
    # Effects leave out the buffers that the statements declare, so these are declared first.
    outside = context.after_all(s for s in stmts if isinstance(s, Alloc))
    for a, b in _pairs(Effects.of(outside, [s for s in stmts if not isinstance(s, Alloc)])):
        if a.access.stmts[0] is not b.access.stmts[0] and _meeting(context, a, b, a.before(b)):
            yield Found(a.access, b.access, [])


def _pairs(effects: Effects) -> Iterator[tuple[Instance, Instance]]:
    """Two accesses to one buffer, in either order, of which one changes it."""
    for group in effects.where(lambda a: a.kind is not Kind.LAYOUT).by_location().values():
        if not (writes := sum(a.kind.writes for a in group)):
            continue
        if writes * len(group) > MAX_QUESTIONS:
            raise LimitError(
                f"there are too many accesses to {group[0].name} to list their dependences",
                hint="ask before unrolling, or of a smaller piece of code",
            )
        for a, b in product(group, repeat=2):
            if (a.kind.writes or b.kind.writes) and not plainly_apart(a, b):
                yield Instance(a), Instance(b)


def _shared_loops(a: Access, b: Access) -> list[For]:
    shared = takewhile(lambda pair: pair[0] is pair[1], zip(a.stmts[:-1], b.stmts[:-1]))
    return [s for s, _ in shared if isinstance(s, For)]


def _meeting(context: Context, a: Instance, b: Instance, order: Formula) -> Facts | None:
    """What holds when the two touch one element in that order. None if they never do."""
    formula = all_of([a.happens, b.happens, order, same_cell(a.cell, b.cell)])
    return context.facts.assume(formula) if context.facts.allows(formula) else None


_DIRECTIONS = {"<=>": "*", "<>": "*", "=>": ">="}


def _step(facts: Facts, loop: For, gap: Affine) -> Step:
    if facts.proves(equal(gap, 0)):
        return Step(loop, "=", 0)
    cases = {"<": less(0, gap), "=": equal(gap, 0), ">": less(gap, 0)}
    signs = "".join(sign for sign, case in cases.items() if not facts.proves(negate(case)))
    distance = _only_value(facts, gap, 1 if signs == "<" else -1) if len(signs) == 1 else None
    return Step(loop, _DIRECTIONS.get(signs, signs), distance)


def _only_value(facts: Facts, gap: Affine, sign: int) -> int | None:
    """The bound nearest to 0 is tried first, which seldom takes the solver."""
    nearest = sign * (facts.least(gap * sign) or 1)
    if not facts.allows(equal(gap, nearest)):
        (nearest,) = facts.example(True, [gap]) or [nearest]
    return nearest if facts.proves(equal(gap, nearest)) else None
