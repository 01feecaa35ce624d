"""How `vectorize` says no. It quotes the source, since its stages make up names of their own."""

from __future__ import annotations

from schedc import SchedulingError
from schedc.authoring.cursors import ForCursor, StmtCursor
from schedc.authoring.queries import dependences
from schedc.platforms.kit import Place
from schedc.stdlib.vectorizer.selection import Missing, Selector, described
from schedc.stdlib.vectorizer.terms import Term


def refusal(s: StmtCursor, reason: str, hint: str) -> SchedulingError:
    return SchedulingError(f"cannot vectorize `{_source(s)}`: {reason}", at=s.span(), hint=hint)


def lacks(s: StmtCursor, selector: Selector, missing: Missing) -> SchedulingError:
    return refusal(
        s,
        f"`{selector.platform.name}` has no {selector.lanes}-lane instruction {missing}",
        "fission that statement into a loop of its own, or add the instruction to a platform",
    )


def one_at_a_time(s: StmtCursor, selector: Selector, terms: list[Term]) -> list[str]:
    """A warning for the access among the terms, if the instruction is one that moves data."""
    together = (Place.REGISTER, Place.MEMORY, Place.SCALAR, Place.ELEMENT)
    span = s.span()  # a copy that a stage made has none, and its text would show made-up names
    place = f"in `{span.text()}`, " if span and span.text() else ""
    return [
        f"{place}the lanes of {described(term)} move one at a time: "
        f"`{selector.platform.name}` has no instruction for that, and the plain loop may be faster"
        for term in terms
        if term.op == "look_up" or (term.op == "read" and term.place not in together)
    ]


def not_a_reduction(s: StmtCursor) -> SchedulingError:
    if _source(s) in ("break", "return"):  # to the compiler, the setting of a flag
        return refusal(s, "a trip may stop the loop", "vectorize a loop round this one")
    return refusal(
        s,
        "every lane would write the same place, and this is not a reduction",
        "declare it inside the loop, or update it with one operator, such as `+=` or `max`",
    )


def too_near(loop: ForCursor, lanes: int) -> SchedulingError | None:
    """For a dependence between two trips of one vector, if the loop has one."""
    carried = [d for d in dependences(loop, carried_by=loop) if d.kind != "reduction"]
    for found in sorted(carried, key=lambda d: d.kind != "flow"):
        if (distance := found.distances[0]) is None or distance < lanes:
            trip = "an earlier trip" if distance is None else f"trip `{loop.name()} - {distance}`"
            return refusal(
                found.sink,
                f"it must follow what `{_source(found.source)}` does to `{found.buffer}` on {trip}",
                f"trips that depend on each other must be a vector of {lanes} apart",
            )
    return None


def _source(s: StmtCursor) -> str:
    span = s.span()
    return (span and span.text()) or s.heading()
