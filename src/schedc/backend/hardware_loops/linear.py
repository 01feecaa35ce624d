"""Indices as sums, split by how each part changes in a loop."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce
from typing import NamedTuple

from schedc.ir.binding import expr_symbols
from schedc.ir.build import add, as_expr, constant_value, mul
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Expr, For, Op, Read, ReadConfig, Var, WindowStmt
from schedc.ir.traverse import walk_expr, walk_stmts


class Sum(NamedTuple):
    """`constant`, plus each part times its coefficient."""

    terms: Mapping[Expr, int]
    constant: int = 0

    @staticmethod
    def of(e: Expr) -> Sum:
        if (value := constant_value(e)) is not None:
            return Sum({}, value)
        match e:
            case Op("+" | "-", (a, b)):
                return Sum.of(a).plus(Sum.of(b), 1 if e.op == "+" else -1)
            case Op("neg", (a,)):
                return Sum({}).plus(Sum.of(a), -1)
            case Op("*", (a, b)):
                for factor, other in ((a, b), (b, a)):
                    if (value := constant_value(factor)) is not None:
                        return Sum({}).plus(Sum.of(other), value)
        return Sum({e: 1})

    def plus(self, other: Sum, factor: int = 1) -> Sum:
        terms = dict(self.terms)
        for part, coefficient in other.terms.items():
            terms[part] = terms.get(part, 0) + factor * coefficient
        kept = {part: coefficient for part, coefficient in terms.items() if coefficient}
        return Sum(kept, self.constant + factor * other.constant)

    def only(self, wanted: Callable[[Expr], bool]) -> Sum:
        return Sum({part: c for part, c in self.terms.items() if wanted(part)})

    def expr(self) -> Expr:
        parts = [part if c == 1 else mul(c, part) for part, c in self.terms.items()]
        if self.constant or not parts:
            parts.append(as_expr(self.constant))
        return reduce(add, parts)


class Motion(NamedTuple):
    """An index that is `step * variable + fixed + rest`."""

    step: int
    fixed: Sum  # known before the loop, with the constant
    rest: Sum


class LoopScope:
    def __init__(self, loop: For) -> None:
        self.loop = loop
        binders = (s for s in walk_stmts([loop]) if isinstance(s, Alloc | WindowStmt | For))
        self.declared: set[Sym] = {s.name for s in binders}

    def is_variable(self, e: Expr) -> bool:
        return isinstance(e, Var) and e.name is self.loop.name

    def is_fixed(self, e: Expr) -> bool:
        """A load is not: before a loop of no trips, it might be out of bounds."""
        loads = any(isinstance(part, Read | ReadConfig) for part in walk_expr(e))
        return not loads and not expr_symbols(e) & self.declared

    def motion(self, index: Expr) -> Motion:
        total = Sum.of(index)
        return Motion(
            sum(total.only(self.is_variable).terms.values()),
            total.only(self.is_fixed)._replace(constant=total.constant),
            total.only(lambda part: not self.is_variable(part) and not self.is_fixed(part)),
        )
