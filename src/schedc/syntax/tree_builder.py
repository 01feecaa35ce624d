"""The lark parser of strings.lark, which builds Python's own syntax trees."""

from __future__ import annotations

import ast
import io
import sys
import unicodedata
from functools import cache
from pathlib import Path
from typing import Any

import lark
from lark.indenter import Indenter

from schedc.cache import cached
from schedc.syntax.spelling import OPERATOR_NAMES
from schedc.version import __version__

_GRAMMAR = Path(__file__).with_name("strings.lark")
_OPERATORS: dict[str, Any] = {
    **{name: kind for kind, name in OPERATOR_NAMES.items()},
    **{"!=": ast.NotEq, "//": ast.FloorDiv, "**": ast.Pow, "@": ast.MatMult},
}
_LOAD = ast.Load()


def _name(token: str) -> str:
    return unicodedata.normalize("NFKC", str(token))  # as Python does


class _TreeBuilder(lark.Transformer[lark.Token, Any]):
    def statements(self, parts: list[Any]) -> list[ast.stmt]:
        return [s for part in parts for s in (part if isinstance(part, list) else [part])]

    def for_stmt(self, parts: list[Any]) -> ast.stmt:
        return ast.For(parts[0], parts[1], parts[2], [])

    def if_stmt(self, parts: list[Any]) -> ast.stmt:
        return ast.If(parts[0], parts[1], self.statements([parts[2] or []]))

    def expr_stmt(self, parts: list[Any]) -> ast.stmt:
        return ast.Expr(parts[0])

    def assign(self, parts: list[Any]) -> ast.stmt:
        return ast.Assign(parts[:1], parts[1])

    def reduce(self, parts: list[Any]) -> ast.stmt:
        return ast.AugAssign(parts[0], ast.Add(), parts[1])

    def alloc(self, parts: list[Any]) -> ast.stmt:
        return ast.AnnAssign(parts[0], parts[1], None, 1)

    def pass_stmt(self, _: list[Any]) -> ast.stmt:
        return ast.Pass()

    def disjunction(self, parts: list[Any]) -> Any:
        return ast.BoolOp(ast.Or(), parts) if parts[1:] else parts[0]

    def conjunction(self, parts: list[Any]) -> ast.expr:
        return ast.BoolOp(ast.And(), parts)

    def logical_not(self, parts: list[Any]) -> ast.expr:
        return ast.UnaryOp(ast.Not(), parts[0])

    def comparison(self, parts: list[Any]) -> ast.expr:
        return ast.Compare(parts[0], [_OPERATORS[op]() for op in parts[1::2]], parts[2::2])

    def binary(self, parts: list[Any]) -> ast.expr:
        return ast.BinOp(parts[0], _OPERATORS[parts[1]](), parts[2])

    def minus(self, parts: list[Any]) -> ast.expr:
        return ast.UnaryOp(ast.USub(), parts[0])

    def number(self, parts: list[Any]) -> ast.expr:
        text = str(parts[0])
        is_float = text[1:2].lower() != "x" and any(mark in text for mark in ".eE")
        return ast.Constant(float(text) if is_float else int(text, 0))

    def name(self, parts: list[Any]) -> ast.expr:
        name = _name(parts[0])
        return ast.Constant(name == "True") if name in ("True", "False") else ast.Name(name, _LOAD)

    def attribute(self, parts: list[Any]) -> ast.expr:
        return ast.Attribute(parts[0], _name(parts[1]), _LOAD)

    def subscript(self, parts: list[Any]) -> ast.expr:
        inside = ast.Tuple(parts[1:], _LOAD) if parts[2:] else parts[1]
        return ast.Subscript(parts[0], inside, _LOAD)

    def slice(self, parts: list[Any]) -> ast.expr:
        return ast.Slice(parts[0], parts[1], None)

    def call(self, parts: list[Any]) -> ast.expr:
        args = [part for part in parts[1:] if not isinstance(part, ast.keyword)]
        return ast.Call(parts[0], args, [part for part in parts if isinstance(part, ast.keyword)])

    def keyword(self, parts: list[Any]) -> ast.keyword:
        return ast.keyword(ast.unparse(parts[0]), parts[1])

    def generated(self, parts: list[Any]) -> ast.expr:
        return ast.GeneratorExp(parts[0], parts[1:])

    def generator(self, parts: list[Any]) -> ast.comprehension:
        return ast.comprehension(parts[0], parts[1], [], 0)


class _Indenter(Indenter):
    NL_type = "_NL"
    OPEN_PAREN_types = ["LPAR", "LSQB"]
    CLOSE_PAREN_types = ["RPAR", "RSQB"]
    INDENT_type = "_INDENT"
    DEDENT_type = "_DEDENT"
    tab_len = 8


@cache
def parser() -> lark.Lark:
    """Building the tables takes longer than many a schedule, so they go in the build cache."""
    grammar = _GRAMMAR.read_text(encoding="utf-8")

    def build() -> bytes:
        saved = io.BytesIO()
        lark.Lark(
            grammar, parser="lalr", lexer="basic", postlex=_Indenter(), transformer=_TreeBuilder()
        ).save(saved)
        return saved.getvalue()

    tables = cached([grammar, lark.__version__, __version__, sys.version], ".tables", build)
    with tables.open("rb") as file:
        return lark.Lark.load(file)
