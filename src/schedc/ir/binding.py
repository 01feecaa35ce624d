"""Names: which are free, and substituting, renaming and copying without capture."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, get_args

from schedc.ir.build import Operand, as_expr, fresh
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Aligned,
    Alloc,
    Expr,
    For,
    ForAll,
    Param,
    Read,
    Stmt,
    Stride,
    Var,
    Window,
    WindowStmt,
)
from schedc.ir.traverse import (
    Block,
    blocks,
    map_expr,
    map_exprs,
    map_operands,
    map_stmts,
    parts_of,
    walk_stmts,
)

Declaration = Param | Alloc | WindowStmt | For
NamingExpr = Var | Read | Window | Stride | Aligned
NAMING_KINDS = frozenset(get_args(NamingExpr))


def expr_symbols(e: Expr) -> set[Sym]:
    """The variables and buffers that an expression mentions."""
    return _symbols((e,))


def _symbols(exprs: Iterable[Expr]) -> set[Sym]:
    parts: list[Any] = parts_of(exprs)
    found = {part.name for part in parts if type(part) in NAMING_KINDS}
    if ForAll in map(type, parts):
        found -= {part.name for part in parts if type(part) is ForAll}
    return found


def stmt_symbols(s: Stmt) -> frozenset[Sym]:
    """The symbols that a statement mentions and does not declare, no-op operands included."""
    found: frozenset[Sym] | None = s.memo.get("symbols")
    if found is None:
        symbols: set[Sym] = set()
        for _, block in blocks(s):
            symbols |= free_symbols(block)
        if type(s) is For:
            symbols.discard(s.name)
        found = s.memo["symbols"] = frozenset(symbols | _symbols(s.operands))
    return found


def free_symbols(stmts: Iterable[Stmt]) -> set[Sym]:
    """The symbols that must be in scope where these statements stand.

    This is about scope alone. What the statements read and write is the effect engine's to say.
    """
    free: set[Sym] = set()
    for s in reversed(tuple(stmts)):
        if type(s) is Alloc or type(s) is WindowStmt:
            free.discard(s.name)
        free |= stmt_symbols(s)
    return free


def declared_symbols(stmts: Iterable[Stmt]) -> list[Sym]:
    """The buffers and windows that the statements leave in scope for those after them."""
    return [s.name for s in stmts if isinstance(s, Alloc | WindowStmt)]


def _substituter(values: Mapping[Sym, Operand]) -> Callable[[Expr], Expr]:
    return lambda e: as_expr(values[e.name]) if type(e) is Var and e.name in values else e


def substitute_expr(e: Expr, values: Mapping[Sym, Operand]) -> Expr:
    """Put control expressions in the place of control variables."""
    return map_expr(e, _substituter(values))


def substitute(stmts: Iterable[Stmt], values: Mapping[Sym, Operand]) -> Block:
    """`substitute_expr` throughout the statements, which keep their tags."""
    return map_exprs(stmts, _substituter(values))


def _renamer(names: Mapping[Sym, Sym]) -> Callable[[Expr], Expr]:
    def renamed(e: Any) -> Any:
        is_named = type(e) in NAMING_KINDS or type(e) is ForAll
        return replace(e, name=names[e.name]) if is_named and e.name in names else e

    return renamed


def rename_expr(e: Expr, names: Mapping[Sym, Sym]) -> Expr:
    return map_expr(e, _renamer(names))


def rename(stmts: Iterable[Stmt], names: Mapping[Sym, Sym]) -> Block:
    """Change symbols, where they are declared and where they are used."""
    renamed = _renamer(names)

    def rename_stmt(s: Stmt) -> Stmt:
        if isinstance(s, Alloc | WindowStmt | For) and s.name in names:
            s = replace(s, name=names[s.name])
        return map_operands(s, renamed)

    return map_stmts(stmts, rename_stmt)


def clone(stmts: Iterable[Stmt]) -> Block:
    """A copy that can stand beside the original: new tags, and new symbols for what it declares."""
    stmts = tuple(stmts)
    binders = [s.name for s in walk_stmts(stmts) if isinstance(s, Alloc | WindowStmt | For)]
    if binders:
        stmts = rename(stmts, {name: name.copy() for name in binders})
    return map_stmts(stmts, fresh)
