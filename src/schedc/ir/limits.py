"""The stated size limits of a procedure."""

from __future__ import annotations

import sys

from schedc.errors import LimitError
from schedc.ir.nodes import Stmt

MAX_NESTING = 100
MAX_STATEMENTS = 100_000
MAX_EXPRESSION_DEPTH = 256
MAX_EXPANDED_DEPTH = 1_000
MAX_EXPANDED_STATEMENTS = 400_000

_SHALLOW = 32  # levels of any one kind. Python's default recursion limit has room for these.
_RECURSION_LIMIT = 12_000


def allow_depth(depth: int) -> None:
    """Let Python recurse as far as a walk of any procedure within the limits needs.

    A process that meets only shallow code keeps the recursion limit that it has.
    """
    if depth > _SHALLOW and sys.getrecursionlimit() < _RECURSION_LIMIT:
        sys.setrecursionlimit(_RECURSION_LIMIT)


def require_expanded_depth(depth: int) -> None:
    """`depth` counts levels of statements or of an index, through all the calls on the way."""
    if depth > MAX_EXPANDED_DEPTH:
        raise LimitError(
            f"with its calls expanded, this code nests more than {MAX_EXPANDED_DEPTH:,} deep",
            hint="call through fewer procedures",
        )
    allow_depth(depth)


def require_expanded_count(count: int, at: Stmt) -> None:
    """For an analysis that enters every call. Call it first, so that a refusal is quick."""
    if count > MAX_EXPANDED_STATEMENTS:
        raise LimitError(
            f"with its calls expanded, this code has over {MAX_EXPANDED_STATEMENTS:,} statements",
            at=at,
            hint="put repeated calls in a loop",
        )


def require_statement_count(count: int) -> None:
    """Call it before building the statements, so that a refusal is quick."""
    if count > MAX_STATEMENTS:
        raise LimitError(
            f"the procedure would have {count:,} statements; the limit is {MAX_STATEMENTS:,}",
            hint="unroll less, or move repeated code into a subprocedure",
        )
