"""Empty arrays. An extent may be 0 only if it depends on a `natural`; any other is positive."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from schedc.ir.binding import expr_symbols, substitute_expr
from schedc.ir.build import Operand, constant_value, op
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Expr, Proc, Stmt
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, map_stmts


def may_be_zero(proc: Proc, extent: Expr) -> bool:
    """Whether the rule lets this extent, in this procedure, be 0."""
    naturals = [p.name for p in proc.params if p.type is Scalar.NATURAL]
    return bool(naturals) and not expr_symbols(extent).isdisjoint(naturals)


def body_with_room(proc: Proc, values: Mapping[Sym, Operand], host: Proc) -> Block:
    """The body, fit to go into `host` once `values` replace some of its parameters.

    An extent that then no longer depends on a `natural` becomes `max(1, extent)`.
    """

    def roomy(extent: Expr) -> Expr:
        if not may_be_zero(proc, extent):
            return extent
        new = substitute_expr(extent, values)
        return extent if may_be_zero(host, new) or constant_value(new) else op("max", 1, extent)

    def with_room(s: Stmt) -> Stmt:
        if isinstance(s, Alloc) and (shape := tuple(map(roomy, s.shape))) != s.shape:
            return replace(s, shape=shape)
        return s

    return map_stmts(proc.body, with_room)
