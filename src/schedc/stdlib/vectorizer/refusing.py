"""How `vectorize` says no. It quotes the source, since its stages make up names of their own."""

from __future__ import annotations

from schedc import SchedulingError
from schedc.authoring.cursors import StmtCursor
from schedc.stdlib.vectorizer.selection import Missing, Selector


def refusal(s: StmtCursor, reason: str, hint: str) -> SchedulingError:
    return SchedulingError(f"cannot vectorize `{_source(s)}`: {reason}", at=s.span(), hint=hint)


def lacks(s: StmtCursor, selector: Selector, missing: Missing) -> SchedulingError:
    return refusal(
        s,
        f"`{selector.platform.name}` has no {selector.lanes}-lane instruction {missing}",
        "fission that statement into a loop of its own, or add the instruction to a platform",
    )


def not_a_reduction(s: StmtCursor) -> SchedulingError:
    if _source(s) in ("break", "return"):  # to the compiler, the setting of a flag
        return refusal(s, "a trip may stop the loop", "vectorize a loop round this one")
    return refusal(
        s,
        "every lane would write the same place, and this is not a reduction",
        "declare it inside the loop, or update it with one operator, such as `+=` or `max`",
    )


def _source(s: StmtCursor) -> str:
    span = s.span()
    return (span and span.text()) or s.heading()
