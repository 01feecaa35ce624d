"""What cursors can tell a library about the code round them."""

from __future__ import annotations

from collections.abc import Iterator

from schedc.analysis.context import Context
from schedc.analysis.normal_form import normalized
from schedc.cursors.places import Owner, ParamPlace, StmtPlace
from schedc.handles.fragments import Wanted, new_expression
from schedc.ir.build import constant_value
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Expr, For, Interval, Op, Proc, Stmt, WindowStmt
from schedc.ir.operators import OPERATORS
from schedc.ir.paths import Path, node_at
from schedc.syntax.fragments import parse_assertion


def form_of(e: Expr) -> object:
    """The node's class, or for an operator how it is written, such as `call` or `infix`."""
    if not isinstance(e, Op):
        return type(e)
    if e.op == "if":
        return "conditional"
    if OPERATORS[e.op].precedence is None:
        return "call"
    return "prefix" if len(e.args) == 1 else "infix"


def proves(proc: Proc, path: Path, condition: object) -> bool:
    if isinstance(condition, str) and condition.startswith("aligned("):
        e = parse_assertion(condition, proc)
    else:
        e = new_expression(proc, path, condition, "bool")
    return Context.at(proc, path).proves(e)


def resolved(proc: Proc, path: Path, value: object, wanted: Wanted, simplify: bool) -> Expr:
    e = new_expression(proc, path, value, wanted)
    return normalized(e, Context.at(proc, path)) if simplify else e


def limits(proc: Proc, path: Path, value: object) -> tuple[int | None, int | None]:
    context = Context.at(proc, path)
    term = context.term(new_expression(proc, path, value, "index"))
    return context.facts.least(term), context.facts.greatest(term)


def constant(proc: Proc, path: Path, e: Expr) -> int | None:
    if not e.type.is_index or isinstance(e, Interval):
        return None
    value = constant_value(e)
    return Context.at(proc, path).constant(e) if value is None else value


def declaration_of(proc: Proc, path: Path, sym: Sym) -> Owner:
    """Where a symbol that is used at `path` is declared."""
    return next(place for name, place in _visible(proc, path) if name is sym)


def declaration_named(proc: Proc, path: Path, text: str) -> Owner | None:
    return next((place for name, place in _visible(proc, path) if name.text == text), None)


def _visible(proc: Proc, path: Path) -> Iterator[tuple[Sym, Owner]]:
    """The names in scope just before `path`, the latest first."""
    while path:
        (field, position), path = path[-1], path[:-1]
        holder = node_at(proc, path)
        for k, name in reversed(_declared_in(holder, field)):
            if k < position:
                yield name, StmtPlace((*path, (field, k)))
        if isinstance(holder, For):
            yield holder.name, StmtPlace(path)
    for k in reversed(range(len(proc.params))):
        yield proc.params[k].name, ParamPlace(k)


def _declared_in(holder: Proc | Stmt, field: str) -> list[tuple[int, Sym]]:
    found: list[tuple[int, Sym]] | None = holder.memo.get(("declared", field))
    if found is None:
        stmts = enumerate(getattr(holder, field))
        found = [(k, s.name) for k, s in stmts if isinstance(s, Alloc | WindowStmt)]
        holder.memo["declared", field] = found
    return found
