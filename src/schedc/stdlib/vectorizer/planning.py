"""Choosing how many lanes a loop gets, from the types that it computes in."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from schedc.authoring.cursors import ForCursor, IfCursor
from schedc.authoring.primitives import spell_out_conversions
from schedc.platforms import Platform
from schedc.platforms.kit.operations import NARROW_INTEGERS, bits
from schedc.stdlib.traversal import walk_stmts
from schedc.stdlib.vectorizer.selection import Selector
from schedc.stdlib.vectorizer.terms import Lanes, Term, Trips, Write, compared_data


class Options(NamedTuple):
    platform: Platform
    interleave: int | None
    masks_every_vector: bool
    fma: bool


class Plan:
    """One way to vectorize: so many lanes, and the narrow integer type to compute in, if any."""

    def __init__(self, options: Options, lanes: int, narrow_to: str | None = None) -> None:
        self.options, self.lanes, self.narrow_to = options, lanes, narrow_to
        self.selector = Selector(options.platform, lanes, options.fma)
        self.registers = {kind.memory for kind in options.platform.library.registers}

    def trips_of(self, loop: ForCursor) -> Trips:
        """A reader of a loop that is yet to be divided into vectors."""
        return Trips(loop, self.lanes, self.registers)

    def lanes_of(self, loop: ForCursor) -> Lanes:
        """A reader of a loop over the lanes of one vector."""
        return Lanes(loop, self.lanes, self.registers)


def plan_lanes(loop: ForCursor, options: Options) -> list[Plan]:
    """The plans to try, most lanes first. The last goes by the widest type, and is always there."""
    platform = options.platform
    widths = {kind.type: platform.vector_width(kind.type) for kind in platform.library.registers}
    usual = widths.get("f32", 1)

    def types(narrow_to: str | None) -> set[str]:
        spelled = spell_out_conversions(loop.proc(), loop, narrow_to).forward(loop)
        return {kind for term in _terms(Trips(spelled, usual, ())) for kind in _lane_types(term)}

    used, plans = types(None), []
    if used <= {*NARROW_INTEGERS, "i32"} and used != {"i32"}:
        for narrow in sorted(NARROW_INTEGERS, key=lambda kind: (bits(kind), kind not in used)):
            if narrow in widths and all(bits(kind) <= bits(narrow) for kind in types(narrow)):
                plans.append(Plan(options, widths[narrow], narrow))
    wide = [widths[kind] for kind in used if kind in widths and bits(kind) >= 32]
    return [*plans, Plan(options, min(wide, default=usual))]


def _terms(reader: Lanes) -> Iterator[Term]:
    for s in walk_stmts(reader.loop.body()):
        if isinstance(s, Write):
            yield from reader.statement(s)
        elif isinstance(s, IfCursor) and reader.varies(s.cond()):
            yield from map(reader.term, compared_data(s.cond()))


def _lane_types(term: Term) -> list[str]:
    """The types that vectors must hold. Scalar code computes a value that all lanes share."""
    is_shared = term.is_uniform and (bits(term.type) >= 32 or term.op != "cast")
    inner = [] if is_shared else [t for arg in term.args for t in _lane_types(arg)]
    return [term.type, *inner]
