"""Structural equality, up to the naming of what the code itself declares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from schedc.ir.build import constant_value
from schedc.ir.node import Node, Sym
from schedc.ir.nodes import (
    Alloc,
    Call,
    Cast,
    Const,
    Expr,
    For,
    ForAll,
    Op,
    Param,
    Proc,
    Stmt,
    WindowStmt,
)
from schedc.ir.scalars import Scalar


def fold_negated_literal(e: Expr) -> Expr:
    """`-1` may be one literal or a minus on another. This gives the first form."""
    if type(e) is Op and e.op == "neg" and type(literal := e.args[0]) is Const:
        is_signed = literal.value != 0 or isinstance(literal.value, float)
        return Const(-literal.value, literal.type, e.span, e.tag) if is_signed else e
    return e


def _without_idle_casts(e: Any) -> Any:
    """A control value that is converted may pass through the data literal type on its way."""
    if type(e) is not Cast:
        return e
    value = constant_value(e.arg) if e.arg.type.is_index else None
    if value is not None and not e.type.is_control:
        return e if e.type.is_literal else Cast(Const(value, Scalar.LITERAL), e.type)
    if type(inner := e.arg) is not Cast:
        return e
    if inner.type.is_literal and inner.arg.type.is_control and not e.type.is_literal:
        return inner.arg if e.type.is_index else _without_idle_casts(Cast(inner.arg, e.type))
    return e


def _same(a: Any, b: Any, names: dict[Sym, Sym]) -> bool:
    if isinstance(a, Sym):
        return names.get(a, a) is b
    if isinstance(a, tuple):
        return len(a) == len(b) and all([_same(x, y, names) for x, y in zip(a, b)])
    if not isinstance(a, Node):
        return bool(a == b)
    a, b = fold_negated_literal(a), fold_negated_literal(b)  # type: ignore[arg-type]
    if type(a) is Cast or type(b) is Cast:
        a, b = _without_idle_casts(a), _without_idle_casts(b)
    if type(a) is not type(b):
        return False
    if isinstance(a, Const):
        return bool(a == b)
    if isinstance(a, Call):
        same_callee = a.callee is b.callee or same_procs(a.callee, b.callee)
        return same_callee and a.required == b.required and _same(a.args, b.args, names)
    declares = isinstance(a, Param | Alloc | WindowStmt | For | ForAll)
    if declares:
        names[a.name] = b.name
    for field in a.__match_args__:
        x, y = getattr(a, field), getattr(b, field)
        # A use of a size is as good as a use of an index: only declarations tell them apart.
        both_indices = isinstance(x, Scalar) and x.is_index and y.is_index and not declares
        if not both_indices and not _same(x, y, names):
            return False
    return True


def same_exprs(a: Expr, b: Expr, names: Mapping[Sym, Sym] | None = None) -> bool:
    """`names` pairs free symbols of `a` with those of `b`."""
    return _same(a, b, dict(names or {}))


def same_stmts(
    a: Sequence[Stmt], b: Sequence[Stmt], names: Mapping[Sym, Sym] | None = None
) -> bool:
    return _same(tuple(a), tuple(b), dict(names or {}))


def same_procs(a: Proc, b: Proc) -> bool:
    return _same(a, b, {})
