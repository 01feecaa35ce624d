"""What a loop runs over: `seq` and its likes, or Python's `range`. All count up by one."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from schedc.ir import build
from schedc.ir.node import Sym
from schedc.ir.nodes import Assign, Call, Expr, Op, Read, ReadConfig, Reduce, Window, WriteConfig
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, walk_expr, walk_stmts
from schedc.syntax import functions
from schedc.syntax.expressions import Elaborator
from schedc.syntax.scope import QuotedExpr, Scope, Variable


class Range(NamedTuple):
    """Its `hi` may be less than its `lo`, if it is Python's."""

    counter: Sym
    lo: Expr
    hi: Expr
    value: Expr | None = None  # of Python's variable, where that is not the counter

    def declare(self, scope: Scope) -> None:
        scope.bind(Variable(self.counter, Scalar.INDEX))
        if self.value:
            scope.layers[-1][self.counter.text] = QuotedExpr(self.value)


def loop_range(elaborator: Elaborator, node: ast.Call, name: str) -> Range:
    counter = Sym(name)
    if getattr(node.func, "id", None) != "range":
        return Range(counter, *elaborator.bounds(node))
    if not 1 <= len(node.args) <= 3 or node.keywords:
        raise elaborator.error(node, "`range` takes one, two or three integers")
    bounds = [build.as_expr(0), *map(elaborator.index, node.args[:2])]
    start, stop = bounds[-2:]
    step = functions.integer(elaborator, node.args[2], "the step") if node.args[2:] else 1
    if step == 0:
        raise elaborator.type_error(node.args[2], "the step of a `range` cannot be 0")
    if step == 1:
        return Range(counter, start, stop)
    stride = abs(step)
    distance = _difference(stop, start) if step > 0 else _difference(start, stop)
    trips = distance if stride == 1 else build.div(_plus(distance, stride - 1), stride)
    moved = build.as_expr(counter) if stride == 1 else build.mul(stride, counter)
    is_from_zero = step > 0 and build.constant_value(start) == 0
    value = moved if is_from_zero else build.op("+" if step > 0 else "-", start, moved)
    return Range(counter, build.as_expr(0), _plus(trips, 0), value)


def is_unchanged_by(body: Block, e: Expr, scope: Scope) -> bool:
    """Whether the statements surely leave alone all that the expression reads."""

    def roots(exprs: Iterable[Expr]) -> set[object]:
        buffers = [scope.variables.get(p.name) for p in exprs if isinstance(p, Read | Window)]
        return {buffer.root or buffer.name for buffer in buffers if buffer}

    parts, stmts = list(walk_expr(e)), list(walk_stmts(body))
    if ReadConfig in map(type, parts) and any(isinstance(s, WriteConfig | Call) for s in stmts):
        return False
    targets = [s.target for s in stmts if isinstance(s, Assign | Reduce)]
    passed = [arg for s in stmts if isinstance(s, Call) for arg in s.args if arg.type.is_data]
    return roots(parts).isdisjoint(roots([*targets, *passed]))


def at_least(lo: Expr, hi: Expr) -> Expr:
    """A loop's bounds must be in order, and a `range`'s need not be."""
    return replace(build.op("max", lo, hi, span=hi.span), tag=build.UNLESS_ORDERED)


def _plus(e: Expr, number: int) -> Expr:
    if (value := build.constant_value(e)) is not None:
        return build.as_expr(value + number)
    match e:
        case Op("+" | "-", (left, right)) if (last := build.constant_value(right)) is not None:
            return _plus(left, number + (last if e.op == "+" else -last))
    return build.op("+" if number > 0 else "-", e, abs(number)) if number else e


def _difference(a: Expr, b: Expr) -> Expr:
    value = build.constant_value(b)
    return build.sub(a, b) if value is None else _plus(a, -value)
