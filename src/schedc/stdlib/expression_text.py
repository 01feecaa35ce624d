"""Working on expressions as the strings that primitives take."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Mapping

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")


def substituted(text: str, values: Mapping[str, str]) -> str:
    """The expression with others in the place of some of its variables."""
    return _NAME.sub(lambda name: f"({values[name[0]]})" if name[0] in values else name[0], text)


def tidied(text: str) -> str:
    """An index expression with like terms gathered, the constant last, and no spare parentheses."""
    try:
        return _text(_terms(ast.parse(text, mode="eval").body))
    except SyntaxError:
        return text  # the primitive that is given it will say what is wrong


def _terms(e: ast.expr) -> Counter[str]:
    """Each part that is not a sum, with its coefficient. The constant's part is empty."""
    match e:
        case ast.Constant(int(value)):
            return Counter({"": value})
        case ast.UnaryOp(ast.USub(), a):
            return _scaled(_terms(a), -1)
        case ast.BinOp(a, ast.Add() | ast.Sub() as sign, b):
            total = _terms(a)
            total.update(_scaled(_terms(b), 1 if isinstance(sign, ast.Add) else -1))
            return total
        case ast.BinOp(ast.Constant(int(k)), ast.Mult(), a) | ast.BinOp(
            a, ast.Mult(), ast.Constant(int(k))
        ):
            return _scaled(_terms(a), k)
    text = ast.unparse(e)
    return Counter({f"({text})" if isinstance(e, ast.BinOp) else text: 1})


def _scaled(terms: Counter[str], factor: int) -> Counter[str]:
    return Counter({part: factor * coefficient for part, coefficient in terms.items()})


def _text(terms: Counter[str]) -> str:
    pieces = []
    for part, coefficient in sorted(terms.items(), key=lambda term: not term[0]):
        factors = [str(abs(coefficient))] * (abs(coefficient) != 1 or not part) + [part] * bool(
            part
        )
        pieces += [f"{'-' if coefficient < 0 else '+'} {' * '.join(factors)}"] * bool(coefficient)
    return " ".join(pieces).removeprefix("+ ") or "0"
