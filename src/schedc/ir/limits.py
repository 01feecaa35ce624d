"""The stated size limits of a procedure."""

from __future__ import annotations

from schedc.errors import LimitError

MAX_NESTING = 100
MAX_STATEMENTS = 100_000
MAX_EXPRESSION_DEPTH = 256


def require_statement_count(count: int) -> None:
    """Call it before building the statements, so that a refusal is quick."""
    if count > MAX_STATEMENTS:
        raise LimitError(
            f"the procedure would have {count:,} statements; the limit is {MAX_STATEMENTS:,}",
            hint="unroll less, or move repeated code into a subprocedure",
        )
