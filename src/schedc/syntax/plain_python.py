"""A short cut past lark, which takes longer to load than many a schedule takes to run.

Most strings lie where strings.lark and Python agree, and there Python's parser gives the same tree.
"""

from __future__ import annotations

import ast
import re

from schedc.syntax.spelling import OPERATOR_NAMES, subscript_parts

_SHORT_AND_SIMPLE = re.compile(r"[-+*/%<>=:,.()\[\] \w\n]{1,200}", re.ASCII)
# What Python takes and its tree does not show: `1or`, `x[a:b:]` and `for (i)`.
_UNSEEN = re.compile(r"\b\d[\d._]*[A-Za-z]|:\s*[,\]]|for\s*\(")


def plain_statements(code: str) -> list[ast.stmt] | None:
    """None leaves the string to lark, which alone may call it malformed."""
    if not _SHORT_AND_SIMPLE.fullmatch(code) or _UNSEEN.search(code):
        return None
    try:
        statements = ast.parse(code).body
    except (SyntaxError, MemoryError):  # the second is for deep nesting
        return None
    return statements if statements and _are_plain(*statements) else None


def _are_plain(*nodes: ast.AST) -> bool:
    return all(map(_is_plain, nodes))


def _is_plain(node: ast.AST) -> bool:
    match node:
        case ast.Name() | ast.Constant(int() | float()) | ast.Pass():
            return True
        case ast.Expr(inner) | ast.Attribute(inner) | ast.UnaryOp(ast.USub(), inner):
            return _is_plain(inner)
        case ast.For(ast.Name(), bounds, body, []):
            return _are_plain(bounds, *body)
        case ast.Subscript(array, inside) if parts := subscript_parts(node):
            is_parenthesised_tuple = inside.col_offset != parts[0].col_offset and (
                inside.end_col_offset != parts[-1].end_col_offset
            )
            return not is_parenthesised_tuple and _are_plain(array, *parts)
        case ast.Slice(lo, hi, None):
            return _are_plain(*filter(None, (lo, hi)))
        case ast.Assign([a], b) | ast.AugAssign(a, ast.Add(), b):
            return _are_plain(a, b)
        case ast.AnnAssign(ast.Name(), annotation, None, 1):
            return _is_plain(annotation)
        case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in OPERATOR_NAMES:
            return _are_plain(a, b)
        case ast.BoolOp(_, values):
            return _are_plain(*values)
        case ast.Call(function, args, []):
            return _are_plain(function, *args)
        case ast.If(test, body, orelse):
            return _are_plain(test, *body, *orelse)
    return False
