"""Walking and rebuilding the IR.

Every rebuilder returns the very node that it was given when nothing changed, and otherwise keeps
the node's tag and span, so that cursors follow it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter, is_
from typing import Any, TypeVar

from schedc.ir.build import extern_type, op_type, or_pass
from schedc.ir.node import Node
from schedc.ir.nodes import (
    Call,
    Expr,
    ExternCall,
    For,
    If,
    Op,
    Proc,
    Stmt,
)

Block = tuple[Stmt, ...]
S = TypeVar("S", bound=Stmt)


def same_nodes(old: Sequence[object], new: Sequence[object]) -> bool:
    return len(old) == len(new) and all(map(is_, old, new))


operands: Callable[[Expr | Stmt], tuple[Expr, ...]] = attrgetter("operands")
"""The expressions directly under an expression or a statement, in source order."""

N = TypeVar("N", bound=Expr | Stmt)


def with_operands(node: N, new: Sequence[Expr]) -> N:
    """The node with other operands. An operator's type follows them."""
    old = node.operands
    if len(old) == len(new) and all(map(is_, old, new)):
        return node
    rebuilt: N = _rebuilt(node, tuple(new))
    return rebuilt


def _rebuilt(node: Any, new: tuple[Expr, ...]) -> Any:
    if type(node) is Op:
        return Op(node.op, new, op_type(node.op, new), node.span, node.tag)
    if type(node) is ExternCall:
        return replace(node, args=new, type=extern_type(new))
    return node.rebuilt(new)


def blocks(node: Stmt | Proc) -> tuple[tuple[str, Block], ...]:
    """The statement lists directly under a node, with the names of their fields."""
    if type(node) is For or type(node) is Proc:
        return (("body", node.body),)
    return (("body", node.body), ("orelse", node.orelse)) if type(node) is If else ()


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
        pending += e.operands[::-1]


def walk_stmts(stmts: Iterable[Stmt]) -> Iterator[Stmt]:
    """The statements and all within them, in source order. Callees are not entered."""
    pending = list(stmts)[::-1]
    while pending:
        s = pending.pop()
        yield s
        if type(s) is For:
            pending += s.body[::-1]
        elif type(s) is If:
            pending += (s.body + s.orelse)[::-1]


def parts_of(exprs: Iterable[Expr]) -> list[Expr]:
    """The expressions and all within them, level by level. It is far quicker than `walk_expr`."""
    parts = list(exprs)
    for e in parts:
        parts += e.operands
    return parts


def walk_exprs(stmts: Iterable[Stmt]) -> Iterator[Expr]:
    """Every expression in the statements, assignment targets and no-op operands included."""
    for s in walk_stmts(stmts):
        for e in operands(s):
            yield from walk_expr(e)


def exprs_in(stmts: Iterable[Stmt]) -> list[Expr]:
    """`walk_exprs` for when the order does not matter."""
    return parts_of([e for s in walk_stmts(stmts) for e in s.operands])


def map_expr(e: Expr, rewrite: Callable[[Expr], Expr]) -> Expr:
    """Apply `rewrite` to every subexpression, inner first."""
    new, is_changed = [], False
    for child in e.operands:
        image = map_expr(child, rewrite) if child.operands else rewrite(child)
        new.append(image)
        if image is not child:
            is_changed = True
    return rewrite(_rebuilt(e, tuple(new)) if is_changed else e)


def map_operands(s: S, rewrite: Callable[[Expr], Expr]) -> S:
    """`map_expr` over one statement's own expressions, leaving nested statements alone."""
    return with_operands(s, [map_expr(e, rewrite) for e in operands(s)])


def map_stmts(stmts: Iterable[Stmt], rewrite: Callable[[Stmt], Stmt | Iterable[Stmt]]) -> Block:
    """Apply `rewrite` to every statement, inner first. It may give none, one or several."""
    result: list[Stmt] = []
    for s in stmts:
        if type(s) is For or type(s) is If:
            for field, block in blocks(s):
                s = with_block(s, field, map_stmts(block, rewrite))
        new = rewrite(s)
        result += (new,) if isinstance(new, Node) else new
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
