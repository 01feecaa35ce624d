"""Editing several expressions at once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from schedc.cursors.places import ExprPlace, Route, StmtPlace, edit_expr
from schedc.errors import UnsupportedError
from schedc.ir.nodes import (
    Expr,
    Proc,
    Stmt,
)
from schedc.ir.paths import Path, Region, splice, stmt_at

Sites = dict[Path, list[Route]]
"""Expressions, by the statement that holds them."""


def sites_of(places: Iterable[ExprPlace]) -> Sites:
    sites: Sites = {}
    for place in places:
        if not isinstance(place.owner, StmtPlace):
            raise UnsupportedError("an expression in the signature cannot be rewritten")
        sites.setdefault(place.owner.path, []).append(place.route)
    return sites


def rewritten(s: Stmt, routes: Sequence[Route], rewrite: Callable[[Expr], Expr]) -> Stmt:
    for route in sorted(set(routes), key=len, reverse=True):  # inner first, so that routes hold
        s = edit_expr(s, route, rewrite)
    return s


def at_each(proc: Proc, sites: Sites, rewrite: Callable[[Stmt, list[Route]], Stmt]) -> Proc:
    for path, routes in sites.items():
        proc = splice(proc, Region(path), [rewrite(stmt_at(proc, path), routes)])
    return proc
