"""Recognising `m = max(m, e)` and `m = min(m, e)`, which are reductions as `+=` is."""

from __future__ import annotations

from schedc.ir.equivalence import same_exprs
from schedc.ir.nodes import Assign, Expr, Op, Stmt


def extremum_reduction(s: Stmt) -> Expr | None:
    """The value that the statement folds into its target, if it is such a reduction."""
    match s:
        case Assign(target, Op("max" | "min", (a, b))):
            for own, value in (a, b), (b, a):
                # If the store converts, its rounding or wrapping makes the order matter.
                keeps_type = s.rhs.type.concrete is target.type.concrete
                if same_exprs(own, target) and (keeps_type or value.type is target.type):
                    return value
    return None
