"""How Python spells what the language has, and what to say about what it lacks."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterable
from enum import Enum

from schedc.ir.node import LoopMode
from schedc.ir.operators import OPERATORS
from schedc.ir.scalars import SCALARS_BY_NAME, Scalar

OPERATOR_NAMES: dict[type[ast.AST], str] = {
    ast.Or: "or",
    ast.And: "and",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.BitAnd: "&",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
}

BUILTIN_NUMBERS = {"inf": math.inf, "nan": math.nan}
BUILTIN_FUNCTIONS = tuple(
    op.name for op in OPERATORS.values() if op.precedence is None and not op.approximates
)
APPROXIMATIONS = {op.approximates: op.name for op in OPERATORS.values() if op.approximates}
LOOP_MODES = {mode.value: mode for mode in LoopMode}

_LACKING: dict[type[ast.AST], tuple[str, str]] = {
    ast.MatMult: ("`@` in an expression", "write the loops"),
    **dict.fromkeys((ast.In, ast.NotIn), ("`in`", "write `a == b or a == c`, or `lo <= a < hi`")),
    **dict.fromkeys(
        (ast.List, ast.Tuple, ast.ListComp, ast.GeneratorExp),
        ("lists, tuples or comprehensions", "declare a buffer, as in `t: f32[4]`, and use a loop"),
    ),
    ast.While: ("`while`", "bound the trips: `for _ in range(most):`, then `if not ...: break`"),
    ast.Return: ("`return` of a value", "write the result to an argument, as in `out[0] = e`"),
    ast.FunctionDef: ("nested `def`", "define it outside, or under `with python:`"),
    ast.Expr: ("expression statement", "assign the value to something"),
}


def unsupported(node: ast.AST) -> tuple[str, str]:
    """A message and a hint for Python that is outside the language."""
    kind = type(node.op if isinstance(node, ast.BinOp | ast.UnaryOp) else node)
    what, hint = _LACKING.get(kind, (f"such form as Python's `{kind.__name__}`", ""))
    return f"a procedure has no {what}", hint


def named_type(value: object) -> Scalar | None:
    """The type that a Python value names: a string such as "f32", or an `ExoType`."""
    if isinstance(value, Enum):
        value = value.name if value.name == "R" else value.name.lower()
    return SCALARS_BY_NAME.get(value) if isinstance(value, str) else None


def subscript_parts(node: ast.Subscript) -> list[ast.expr]:
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def nearest(word: str, known: Iterable[str]) -> str:
    """A hint that names the likely spelling, if there is one."""
    from difflib import get_close_matches  # only errors pay for the import

    close = get_close_matches(word, list(known), n=1)
    return f"did you mean `{close[0]}`?" if close else ""
