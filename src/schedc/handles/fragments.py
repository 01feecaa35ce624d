"""New expressions, in the forms that a schedule may give them."""

from __future__ import annotations

from numbers import Real
from typing import Any, Literal

from schedc.analysis.context import Context
from schedc.analysis.usage import index_reads
from schedc.errors import SchedcTypeError, entry_point
from schedc.ir.nodes import Expr, For, Param, Proc, Var
from schedc.ir.paths import Path, declarations_at
from schedc.ir.scalars import Scalar
from schedc.syntax.fragments import Fragment, parse_expression

Wanted = Literal["index", "bool", "data", "operand"] | Scalar | Param
"""What an expression is for. An operand is anything that a no-op takes."""

_EXPECTED: dict[object, Scalar | None] = {
    "index": Scalar.INDEX,
    "bool": Scalar.BOOL,
    "data": Scalar.R,
    "operand": None,
}


def _expr_of(value: Any) -> Expr | None:
    """The expression that a value or a cursor stands for, if it stands for one."""
    node = getattr(value, "_node", None)
    if isinstance(node, For) or (isinstance(node, Param) and node.type.is_control):
        return Var(node.name, node.type if isinstance(node, Param) else Scalar.INDEX)
    return node if isinstance(node, Expr) else None


@entry_point
class FormattedExprStr:
    """An expression string in which each `_` is filled, left to right, from a cursor.

    The cursors are not forwarded: the variables that they name must still be in scope.
    """

    def __init__(self, expr_str: str, *expr_holes: object) -> None:
        if not isinstance(expr_str, str):
            raise SchedcTypeError(f"expected an expression string, not {expr_str!r}")
        self._text = expr_str
        self._holes = [e for e in map(_expr_of, expr_holes) if e is not None]
        if len(self._holes) < len(expr_holes):
            raise SchedcTypeError(f"holes are filled from expression cursors, not {expr_holes!r}")

    def __repr__(self) -> str:
        return f"FormattedExprStr({self._text!r}, ...)"


def text_and_holes(value: Any) -> tuple[Fragment, list[Expr]]:
    if isinstance(value, FormattedExprStr):
        return value._text, value._holes
    if e := _expr_of(value):
        return e, []
    if isinstance(value, str | int | float | Real):
        return value, []  # type: ignore[return-value]
    raise SchedcTypeError(
        "expected a number, an expression string, an `Index` or a cursor to an expression, "
        f"not {value!r}"
    )


def new_expression(proc: Proc, path: Path, value: object, wanted: Wanted = "operand") -> Expr:
    """A number, a string, a value such as an `Index`, or a cursor, resolved just before `path`."""
    text, holes = text_and_holes(value)
    expect = _EXPECTED[wanted] if isinstance(wanted, str) else wanted
    declarations = declarations_at(proc, path)
    e = parse_expression(text, declarations, expect=expect, holes=holes, proc=proc)
    for read in index_reads([e]):
        Context.at(proc, path).require_index_source(read)
    return e
