"""Tests of what kind of code a cursor points at."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from schedc import Procedure
from schedc.authoring.cursors import (
    AssignCursor,
    BinaryOpCursor,
    Cursor,
    ExprCursor,
    ExternFunctionCursor,
    ForCursor,
    IfCursor,
    InvalidCursor,
    LiteralCursor,
    ReadCursor,
    ReduceCursor,
    StmtCursor,
    UnaryMinusCursor,
)
from schedc.errors import entry_point
from schedc.stdlib.arguments import cursor_in, expect, loop_in, stmt_in
from schedc.stdlib.traversal import solid

__all__ = [
    "are_exprs_equal",
    "check_is_loop",
    "is_access",
    "is_add",
    "is_assign",
    "is_binop",
    "is_builtin",
    "is_copy",
    "is_div",
    "is_end_of_body",
    "is_if",
    "is_literal",
    "is_loop",
    "is_loop_bounds_const",
    "is_mod",
    "is_mul",
    "is_read",
    "is_reduce",
    "is_relu",
    "is_select",
    "is_sin",
    "is_single_stmt_loop",
    "is_start_of_body",
    "is_stmt",
    "is_sub",
    "is_unary_minus",
    "is_write",
]


def _at(proc: Procedure, cursor: Cursor) -> Any:
    """Every test is false of an invalid cursor, and of the procedure that `get_parent` gives."""
    return cursor if isinstance(cursor, InvalidCursor | Procedure) else cursor_in(proc, cursor)


def _is_a(kind: Any) -> Callable[[Procedure, Cursor], bool]:
    return entry_point(lambda proc, cursor: isinstance(_at(proc, cursor), kind))


is_stmt = _is_a(StmtCursor)
is_if = _is_a(IfCursor)
is_loop = _is_a(ForCursor)
is_assign = _is_a(AssignCursor)
is_reduce = _is_a(ReduceCursor)
is_write = _is_a(AssignCursor | ReduceCursor)
is_access = _is_a(AssignCursor | ReduceCursor | ReadCursor)
is_unary_minus = _is_a(UnaryMinusCursor)


@entry_point
def is_binop(proc: Procedure, expr: Cursor, op: str | None = None) -> bool:
    e = _at(proc, expr)
    return isinstance(e, BinaryOpCursor) and op in (None, e.op())


@entry_point
def is_literal(proc: Procedure, expr: Cursor, value: float | None = None) -> bool:
    e = _at(proc, expr)
    return isinstance(e, LiteralCursor) and value in (None, e.value())


@entry_point
def is_read(proc: Procedure, read: Cursor, name: str | None = None) -> bool:
    e = _at(proc, read)
    return isinstance(e, ReadCursor) and name in (None, e.name())


@entry_point
def is_builtin(proc: Procedure, expr: Cursor, name: str) -> bool:
    e = _at(proc, expr)
    return isinstance(e, ExternFunctionCursor) and e.name() == name


def _applies(test: Callable[..., bool], operator: str) -> Callable[[Procedure, Cursor], bool]:
    return entry_point(lambda proc, expr: test(proc, expr, operator))


is_add, is_sub, is_mul, is_div, is_mod = (_applies(is_binop, op) for op in "+-*/%")
is_select, is_relu, is_sin = (_applies(is_builtin, name) for name in ("select", "relu", "sin"))


@entry_point
def is_copy(proc: Procedure, assign: Cursor) -> bool:
    """Whether it assigns a plain read, from one buffer to another in the same memory."""
    stmt = _at(proc, assign)
    if not isinstance(stmt, AssignCursor):
        return False
    source = stmt.rhs()
    return isinstance(source, ReadCursor) and source.buffer().mem() is stmt.buffer().mem()


@entry_point
def is_start_of_body(proc: Procedure, stmt: Cursor) -> bool:
    return not stmt_in(proc, stmt).prev()


@entry_point
def is_end_of_body(proc: Procedure, stmt: Cursor) -> bool:
    return not stmt_in(proc, stmt).next()


@entry_point
def is_loop_bounds_const(proc: Procedure, loop: Cursor) -> bool:
    """Whether both bounds are literals."""
    found = loop_in(proc, loop)
    return isinstance(found.lo(), LiteralCursor) and isinstance(found.hi(), LiteralCursor)


@entry_point
def is_single_stmt_loop(proc: Procedure, loop: Cursor) -> bool:
    """Whether the body is one statement. No-ops beside it do not count."""
    body = loop_in(proc, loop).body()
    return 1 in (len(body), len(solid(body)))


@entry_point
def check_is_loop(proc: Procedure, loop: Cursor) -> None:
    """Raise a `TypeError` unless it is a loop."""
    expect(_at(proc, loop), ForCursor, "a cursor to a loop")


@entry_point
def are_exprs_equal(proc: Procedure, expr1: Cursor, expr2: Cursor) -> bool:
    """Whether two expressions, or two lists of them, are written alike."""
    first, second = cursor_in(proc, expr1), cursor_in(proc, expr2)
    alike = isinstance(first, ExprCursor) == isinstance(second, ExprCursor)
    return alike and str(first) == str(second)
