"""Short ways to make well-typed nodes. Nothing here simplifies."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from typing import TypeVar

from schedc.errors import Span
from schedc.ir.extern import Extern
from schedc.ir.literals import working_type
from schedc.ir.node import LoopMode, Node, Sym
from schedc.ir.nodes import Cast, Const, Expr, ExternCall, For, Interval, Noop, Op, Stmt, Var
from schedc.ir.operators import OPERATORS
from schedc.ir.scalars import Scalar, common_precision

N = TypeVar("N", bound=Node)
Operand = Expr | Sym | int
"""An expression; a symbol stands for an index variable, and an int for a control literal."""

UNLESS_ORDERED = object()
"""The tag of the `max(lo, hi)` that ends a `range`, until a proof has had its say."""

_BOOL, _INDEX, _INT = Scalar.BOOL, Scalar.INDEX, Scalar.INT  # an enum's members are slow to look up


def as_expr(operand: Operand) -> Expr:
    if isinstance(operand, Node):
        return operand
    if isinstance(operand, Sym):
        return Var(operand, _INDEX)
    return Const(operand, _BOOL if type(operand) is bool else _INT)


def literal(value: int | float) -> Const:
    """A data literal."""
    return Const(value, Scalar.LITERAL)


def op(name: str, *operands: Operand, span: Span | None = None) -> Op:
    args = tuple(map(as_expr, operands))
    return Op(name, args, op_type(name, args), span)


def op_type(name: str, args: tuple[Expr, ...]) -> Scalar:
    if OPERATORS[name].gives_bool:
        return _BOOL
    if args[0].type.is_control:
        return _INDEX
    kind = common_precision([a.type for a in args]).promoted
    return (kind.is_integer and working_type(name, kind, args)) or kind


def extern_call(function: Extern, args: Iterable[Expr], span: Span | None = None) -> ExternCall:
    args = tuple(args)
    return ExternCall(function, args, extern_type(args), span=span)


def extern_type(args: tuple[Expr, ...]) -> Scalar:
    kind = common_precision([a.type for a in args])
    return (kind.is_integer and working_type(None, kind, args)) or kind


def add(a: Operand, b: Operand) -> Op:
    return op("+", a, b)


def sub(a: Operand, b: Operand) -> Op:
    return op("-", a, b)


def mul(a: Operand, b: Operand) -> Op:
    return op("*", a, b)


def div(a: Operand, b: Operand) -> Op:
    return op("/", a, b)


def mod(a: Operand, b: Operand) -> Op:
    return op("%", a, b)


def converted(e: Expr, kind: Scalar) -> Expr:
    """With a cast, unless it has that type already or is a condition."""
    return e if e.type is kind or e.type.is_bool else Cast(e, kind, span=e.span)


def fresh(node: N) -> N:
    """A copy that may stand beside it, and that no cursor follows."""
    return replace(node, tag=object())


def negation(condition: Expr) -> Op:
    """What `not` and `!=` are made of."""
    return op("==", condition, False)


def conjunction(conditions: Iterable[Expr]) -> Expr:
    parts = list(conditions)
    return reduce(lambda a, b: op("and", a, b), parts) if parts else as_expr(True)


def conjuncts(conditions: Iterable[Expr]) -> Iterator[Expr]:
    """The conditions, in order, with each `and` taken apart."""
    for e in conditions:
        if isinstance(e, Op) and e.op == "and":
            yield from conjuncts(e.args)
        else:
            yield e


def interval(lo: Operand, hi: Operand, span: Span | None = None) -> Interval:
    return Interval(as_expr(lo), as_expr(hi), Scalar.INDEX, span=span)


def loop(name: Sym, lo: Operand, hi: Operand, body: Iterable[Stmt]) -> For:
    return For(name, as_expr(lo), as_expr(hi), tuple(body), LoopMode.SEQ)


def pass_stmt() -> Noop:
    return Noop((), False)


def or_pass(stmts: Iterable[Stmt]) -> tuple[Stmt, ...]:
    """The statements as a body, which may not be empty."""
    return tuple(stmts) or (pass_stmt(),)


def constant_value(e: Expr) -> int | None:
    """The value of a control expression made of literals alone."""
    match e:
        case Const(value=int(value)) if e.type.is_control:
            return value
        case Op() if meaning := OPERATORS[e.op].on_control:
            values = [constant_value(a) for a in e.args]
            if None in values or (e.op in ("/", "%") and values[1] == 0):
                return None
            result: int = meaning(*values)
            return result
    return None
