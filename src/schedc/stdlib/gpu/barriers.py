"""Placing barriers."""

from __future__ import annotations

from schedc import Procedure
from schedc.authoring.cursors import GapCursor
from schedc.authoring.primitives import insert_noop, replace
from schedc.stdlib.arguments import library_op


@library_op
def insert_barrier(p: Procedure, gap: GapCursor, barrier: Procedure, *threads: object) -> Procedure:
    """Put a required no-op in the gap, and replace it by one of a platform's barriers.

    `threads` is for a barrier that takes them: a range, `"seq(0, 64)"`, or a predicate, `"t < 64"`.
    """
    p, (noop,) = insert_noop(p, gap, *threads, rc=True, required=True)
    return replace(p, noop, barrier)
