"""Walking and rebuilding the IR.

Every rebuilder returns the very node that it was given when nothing changed, and otherwise keeps
the node's tag and span, so that cursors follow it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from operator import is_
from typing import Any, TypeVar, cast

from schedc.ir.build import extern_type, or_pass
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Bitcast,
    Call,
    Cast,
    Expr,
    ExternCall,
    For,
    ForAll,
    If,
    Interval,
    Noop,
    Op,
    Proc,
    Read,
    Reduce,
    Stmt,
    Window,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.operators import OPERATORS

Block = tuple[Stmt, ...]
S = TypeVar("S", bound=Stmt)

_CHILD_FIELDS: dict[type, tuple[str, ...]] = {
    Interval: ("lo", "hi"),
    Cast: ("arg",),
    Bitcast: ("arg",),
    ForAll: ("lo", "hi", "body"),
    Assign: ("target", "rhs"),
    Reduce: ("target", "rhs"),
    WriteConfig: ("rhs",),
    WindowStmt: ("rhs",),
    If: ("cond",),
    For: ("lo", "hi"),
}
_CHILD_LIST: dict[type, str] = {
    Read: "idx",
    Window: "idx",
    Op: "args",
    ExternCall: "args",
    Noop: "args",
    Call: "args",
    Alloc: "shape",
}


def same_nodes(old: Sequence[object], new: Sequence[object]) -> bool:
    return len(old) == len(new) and all(map(is_, old, new))


def operands(node: Expr | Stmt) -> tuple[Expr, ...]:
    """The expressions directly under an expression or a statement, in source order."""
    if field := _CHILD_LIST.get(type(node)):
        return cast(tuple[Expr, ...], getattr(node, field))
    return tuple([getattr(node, field) for field in _CHILD_FIELDS.get(type(node), ())])


N = TypeVar("N", bound=Expr | Stmt)


def with_operands(node: N, new: Sequence[Expr]) -> N:
    """The node with other operands. An operator's type follows them."""
    if same_nodes(operands(node), new):
        return node
    new = tuple(new)
    rebuilt: Any
    match node:
        case Op():
            kind = OPERATORS[node.op].result_type([a.type for a in new])
            rebuilt = Op(node.op, new, kind, span=node.span, tag=node.tag)
        case Read() | Window():
            rebuilt = type(node)(node.name, new, node.type, span=node.span, tag=node.tag)
        case ExternCall():
            rebuilt = replace(node, args=new, type=extern_type(new))
        case _:
            field = _CHILD_LIST.get(type(node))
            changes: Any = {field: new} if field else dict(zip(_CHILD_FIELDS[type(node)], new))
            rebuilt = replace(node, **changes)
    return cast(N, rebuilt)


def blocks(node: Stmt | Proc) -> tuple[tuple[str, Block], ...]:
    """The statement lists directly under a node, with the names of their fields."""
    if isinstance(node, If):
        return ("body", node.body), ("orelse", node.orelse)
    return (("body", node.body),) if isinstance(node, For | Proc) else ()


B = TypeVar("B", bound=Stmt | Proc)


def with_block(node: B, field: str, stmts: Iterable[Stmt]) -> B:
    """The node with another statement list. An emptied body gets a `pass`."""
    new = or_pass(stmts) if field == "body" else tuple(stmts)
    changes: Any = {field: new}
    return node if same_nodes(getattr(node, field), new) else replace(node, **changes)


def walk_expr(e: Expr) -> Iterator[Expr]:
    """The expression and all within it, outer first, left to right."""
    pending = [e]
    while pending:
        e = pending.pop()
        yield e
        pending += operands(e)[::-1]


def walk_stmts(stmts: Iterable[Stmt]) -> Iterator[Stmt]:
    """The statements and all within them, in source order. Callees are not entered."""
    pending = list(stmts)[::-1]
    while pending:
        s = pending.pop()
        yield s
        for _, block in blocks(s)[::-1]:
            pending += block[::-1]


def walk_exprs(stmts: Iterable[Stmt]) -> Iterator[Expr]:
    """Every expression in the statements, assignment targets and no-op operands included."""
    for s in walk_stmts(stmts):
        for e in operands(s):
            yield from walk_expr(e)


def map_expr(e: Expr, rewrite: Callable[[Expr], Expr]) -> Expr:
    """Apply `rewrite` to every subexpression, inner first."""
    if children := operands(e):
        e = with_operands(e, [map_expr(child, rewrite) for child in children])
    return rewrite(e)


def map_operands(s: S, rewrite: Callable[[Expr], Expr]) -> S:
    """`map_expr` over one statement's own expressions, leaving nested statements alone."""
    return with_operands(s, [map_expr(e, rewrite) for e in operands(s)])


def map_stmts(stmts: Iterable[Stmt], rewrite: Callable[[Stmt], Stmt | Iterable[Stmt]]) -> Block:
    """Apply `rewrite` to every statement, inner first. It may give none, one or several."""
    result: list[Stmt] = []
    for s in stmts:
        for field, block in blocks(s):
            s = with_block(s, field, map_stmts(block, rewrite))
        new = rewrite(s)
        result += new if isinstance(new, Iterable) else (new,)
    return tuple(result)


def map_exprs(stmts: Iterable[Stmt], rewrite: Callable[[Expr], Expr]) -> Block:
    """Apply `rewrite` to every expression, assignment targets and no-op operands included."""
    return map_stmts(stmts, lambda s: map_operands(s, rewrite))


def reachable_procs(procs: Iterable[Proc]) -> list[Proc]:
    """The procedures and all that they call, each once, callees first."""
    found: dict[Proc, None] = {}

    def visit(proc: Proc) -> None:
        if proc not in found:
            for s in walk_stmts(proc.body):
                if isinstance(s, Call):
                    visit(s.callee)
            found[proc] = None

    for proc in procs:
        visit(proc)
    return list(found)
