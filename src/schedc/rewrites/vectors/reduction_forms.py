"""The ways of writing a reduction that can be given several accumulators."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from schedc.ir import build
from schedc.ir.equivalence import same_exprs
from schedc.ir.extern import Extern
from schedc.ir.nodes import Assign, Expr, ExternCall, Op, Read, Reduce, Stmt
from schedc.ir.reductions import extremum_reduction
from schedc.ir.scalars import Scalar

Update = Callable[[Read, Expr], Assign | Reduce]


class Reduction(NamedTuple):
    operator: str  # `+`, `max`, `min` or `fmaxf`
    value: Expr  # what one trip brings
    update: Update  # brings that value to an accumulator
    combine: Update  # brings an accumulator to the total


def as_reduction(s: Stmt) -> Reduction | None:
    if isinstance(s, Reduce):
        return Reduction("+", s.rhs, Reduce, Reduce)
    if not isinstance(s, Assign):
        return None
    target, rhs = s.target, _without_select(s.rhs)
    if isinstance(rhs, Op) and (value := extremum_reduction(replace(s, rhs=rhs))) is not None:
        extremum = partial(_with_operator, rhs.op)
        return Reduction(rhs.op, value, extremum, extremum)
    if rhs.type is not target.type:  # the store converts, which makes the order matter
        return None
    match rhs:
        case Op("fma", (a, b, own)) if same_exprs(own, target):
            return Reduction("+", Op("*", (a, b), rhs.type), _with_fma, Reduce)
        case ExternCall(function, (a, b)) if _is_stock(function, "fmaxf"):
            for own, other in (a, b), (b, a):
                if same_exprs(own, target):
                    greater = partial(_with_extern, function)
                    return Reduction("fmaxf", other, greater, greater)
    added = _added_to(target, rhs)
    return None if added is None else Reduction("+", added, Reduce, Reduce)


def _is_stock(function: Extern, name: str) -> bool:
    return function.is_stock and function.name() == name


def _without_select(e: Expr) -> Expr:
    """A `select` between the two values that it compares is their maximum or minimum."""
    match e:
        case ExternCall(function, (a, b, then, other)) if _is_stock(function, "select"):
            if same_exprs(then, b) and same_exprs(other, a):
                return build.op("max", a, b)
            if same_exprs(then, a) and same_exprs(other, b):
                return build.op("min", b, a)
    return e


def _added_to(target: Read, e: Expr) -> Expr | None:
    """The rest of a sum that has the target as one term."""
    if not (isinstance(e, Op) and e.op in ("+", "-") and e.type is target.type):
        return None
    a, b = e.args
    for own, other in [(a, b), (b, a)] if e.op == "+" else [(a, b)]:
        if same_exprs(own, target):
            if e.op == "+":
                return other
            rest = build.op("neg", other)
        elif (inner := _added_to(target, own)) is not None:
            rest = build.op(e.op, inner, other)
        else:
            continue
        return rest if rest.type in (target.type, Scalar.LITERAL) else None
    return None


def _with_operator(operator: str, target: Read, value: Expr) -> Assign:
    return Assign(target, build.op(operator, replace(target, tag=object()), value))


def _with_extern(function: Extern, target: Read, value: Expr) -> Assign:
    return Assign(target, build.extern_call(function, [replace(target, tag=object()), value]))


def _with_fma(target: Read, product: Expr) -> Assign:
    return Assign(target, build.op("fma", *product.operands, replace(target, tag=object())))
