"""Expression strings, such as "n / 4 - 1" and "A[i, 0:4]", at a place in a procedure."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from schedc.errors import (
    FragmentSyntaxError,
    LimitError,
    OperandError,
    ParseError,
    ParseFragmentError,
    SchedcTypeError,
    Span,
    user_line,
    warn,
)
from schedc.ir.binding import Declaration
from schedc.ir.config import Config
from schedc.ir.extern import STOCK_EXTERNS, Extern
from schedc.ir.nodes import Expr, ExternCall, Param, Proc, Read, ReadConfig, Window, WriteConfig
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import map_expr, reachable_procs, walk_expr, walk_exprs, walk_stmts
from schedc.syntax.assertions import assertion
from schedc.syntax.expressions import Elaborator
from schedc.syntax.python_scope import caller_values
from schedc.syntax.scope import QuotedExpr, Scope
from schedc.syntax.source import Source
from schedc.syntax.spelling import BUILTIN_FUNCTIONS
from schedc.syntax.strings import parse_string

Fragment = str | int | float | Expr
"""An expression string, a number, or an expression from elsewhere that is to be checked here."""

_HOLE = "_"
_statements_of = lru_cache(maxsize=4096)(parse_string)


def parse_expression(
    text: Fragment,
    declarations: Iterable[Declaration],
    *,
    expect: Scalar | Param | None = None,
    holes: Sequence[Expr] = (),
    proc: Proc | None = None,
    configs: Iterable[Config] = (),
) -> Expr:
    """A typed expression over the declarations, of which a later one hides an earlier one.

    With a scalar type as `expect`, it is a value for that type: an index, a control predicate or
    one number. With a parameter, it is an argument for it. With None it is anything that a no-op
    takes, with the type that it has by itself: `2` is an index, and `x[i]` and `x[0:4]` are places.

    `holes` fill each `_` from left to right. Of Python's values it sees only configs and externs:
    those in `configs`, in the user's running frames and in `proc`, and the stock externs.
    """

    def elaborate(elaborator: Elaborator, node: ast.expr) -> Expr:
        if expect is None:
            return elaborator.operand(node)
        if isinstance(expect, Param):
            return elaborator.types.argument(elaborator.expr(node), expect, "the callee")
        return elaborator.types.typed(elaborator.expr(node), expect)

    return _parse(text, declarations, holes, _Globals(proc, configs), elaborate)


def parse_assertion(
    text: Fragment, proc: Proc, *, holes: Sequence[Expr] = (), configs: Iterable[Config] = ()
) -> Expr:
    """What may follow `assert` in the procedure, `aligned` and `all` included."""
    return _parse(text, proc.params, holes, _Globals(proc, configs), assertion)


def _parse(
    text: Fragment,
    declarations: Iterable[Declaration],
    holes: Sequence[Expr],
    names: _Globals,
    elaborate: Callable[[Elaborator, ast.expr], Expr],
) -> Expr:
    scope = Scope(names)
    for declaration in declarations:
        scope.declare(declaration)
    source = text
    if isinstance(text, Expr):
        holes = [text]
        source, text = _HOLE, expr_text(text)
    elaborator = _HoleFiller(scope, holes)
    try:
        e = elaborate(elaborator, _syntax_tree(source))
    except ParseError as error:
        raise ParseFragmentError(f"in `{text}`: {error.message}", hint=error.hint) from None
    except SchedcTypeError as error:
        where = f"in `{text}`: " if isinstance(text, str) else ""
        raise OperandError(where + error.message, hint=error.hint) from None
    except RecursionError:
        raise LimitError("an expression string is nested too deeply") from None
    if len(elaborator.filled) < len(holes):
        counts = f"{len(elaborator.filled)} holes, but {len(holes)} expressions were given"
        warn(f"`{text}` has {counts}, so the rest are unused")
    return e


def _syntax_tree(text: Any) -> ast.expr:
    if not isinstance(text, str):
        return ast.Constant(text)
    if text.isascii() and text.isdecimal() and len(text) < 19:
        return ast.Constant(int(text))
    match _statements_of(text):
        case [ast.Expr(node)]:
            return node
    raise FragmentSyntaxError(f"`{text}` is not an expression")


class _CallingLine(Source):
    """A string has no lines of its own: its nodes point at the call that gave it."""

    def __init__(self) -> None:
        super().__init__("<string>", "")
        self.line = user_line()

    def span(self, node: Any) -> Span | None:
        return self.line


class _HoleFiller(Elaborator):
    def __init__(self, scope: Scope, holes: Sequence[Expr]) -> None:
        super().__init__(_CallingLine(), scope)
        self.holes = holes
        self.filled: dict[ast.expr, Expr] = {}  # the middle of `a < _ < b` is visited twice

    def value(self, node: ast.expr) -> Any:
        is_hole = isinstance(node, ast.Name) and node.id == _HOLE
        if not is_hole or (not self.holes and _HOLE in self.scope.layers[0]):
            return super().value(node)
        if node not in self.filled:
            if len(self.filled) == len(self.holes):
                hint = "give `FormattedExprStr` one expression cursor for each `_`"
                raise self.error(node, "there is nothing to fill a `_` with", hint)
            self.filled[node] = map_expr(self.holes[len(self.filled)], self._as_declared)
        return QuotedExpr(self.filled[node])

    def _as_declared(self, e: Expr) -> Expr:
        """The buffer's type and rank may have changed since the expression was taken."""
        if not isinstance(e, Read | Window) or not (known := self.scope.variables.get(e.name)):
            return e
        if e.idx and len(e.idx) != len(known.shape):
            raise SchedcTypeError(f"`{e.name}` has {len(known.shape)} dimensions, not {len(e.idx)}")
        return e if e.type.is_control or e.type is known.type else replace(e, type=known.type)


class _Globals(Mapping[str, Config | Extern]):
    """The configs and externs that a string can name. They are sought only when one is named."""

    def __init__(self, proc: Proc | None, configs: Iterable[Config]) -> None:
        self.proc = proc
        self.given = {config.name(): config for config in configs}

    def __getitem__(self, name: str) -> Config | Extern:
        if name in self.given:
            return self.given[name]
        found = (value for value in caller_values(name) if isinstance(value, Config | Extern))
        if value := next(found, None):
            return value
        if name in BUILTIN_FUNCTIONS:  # spares a search of the whole procedure for each `min`
            raise KeyError(name)
        return (STOCK_EXTERNS | _mentioned(self.proc))[name]

    def __iter__(self) -> Iterator[str]:
        return iter({**self.given, **_mentioned(self.proc)})

    def __len__(self) -> int:
        return len(list(iter(self)))


def _mentioned(proc: Proc | None) -> dict[str, Config | Extern]:
    """The configs and externs in a procedure and its callees, by name."""
    found: dict[str, Config | Extern] = {}
    for p in reachable_procs([proc] if proc else []):
        in_asserts = [e for a in p.asserts for e in walk_expr(a)]
        for node in (*walk_stmts(p.body), *walk_exprs(p.body), *in_asserts):
            if isinstance(node, ReadConfig | WriteConfig):
                found[node.config.name()] = node.config
            elif isinstance(node, ExternCall):
                found[node.function.name()] = node.function
    return found
