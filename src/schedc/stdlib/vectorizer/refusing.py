"""How `vectorize` says no."""

from __future__ import annotations

from schedc import SchedulingError
from schedc.authoring.cursors import StmtCursor


def refusal(s: StmtCursor, reason: str, hint: str) -> SchedulingError:
    return SchedulingError(f"cannot vectorize `{s.heading()}`: {reason}", at=s.span(), hint=hint)
