"""How an index changes from one trip of a loop to the next."""

from __future__ import annotations

from typing import NamedTuple

from schedc.ir.binding import expr_symbols
from schedc.ir.build import as_expr
from schedc.ir.nodes import Alloc, Expr, For, Read, ReadConfig, WindowStmt
from schedc.ir.sums import Sum, sum_of
from schedc.ir.traverse import walk_expr, walk_stmts


class Motion(NamedTuple):
    """An index that is `step * variable + fixed + rest`."""

    step: int
    fixed: Sum[Expr]  # known before the loop, with the constant
    rest: Sum[Expr]


def loads(e: Expr) -> bool:
    return any(isinstance(part, Read | ReadConfig) for part in walk_expr(e))


class LoopScope:
    def __init__(self, loop: For) -> None:
        self.variable = as_expr(loop.name)
        binders = (s for s in walk_stmts([loop]) if isinstance(s, Alloc | WindowStmt | For))
        self.declared = {s.name for s in binders}

    def is_fixed(self, e: Expr) -> bool:
        """A load is not: before a loop of no trips, it might be out of bounds."""
        return not loads(e) and not expr_symbols(e) & self.declared

    def motion(self, index: Expr) -> Motion:
        total = sum_of(index)
        return Motion(
            total.terms.get(self.variable, 0),
            total.only(self.is_fixed) + total.constant,
            total.only(lambda part: part != self.variable and not self.is_fixed(part)),
        )
