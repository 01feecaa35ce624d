"""Parsing a pattern or an expression string. lark is imported when one needs it."""

from __future__ import annotations

import ast
import re
from _thread import allocate_lock
from functools import lru_cache
from typing import cast

from schedc.errors import FragmentSyntaxError
from schedc.syntax.plain_python import plain_statements

_ORDINAL = re.compile(r"#\s*([0-9]{1,18})\s*\Z")
_COMMENT = re.compile(r"#(?!\s*[-0-9]).*")  # a misplaced `#n` is an error, and not a comment
_PARSER_LOCK = allocate_lock()  # the parser tracks indentation in itself


def split_ordinal(pattern: str) -> tuple[str, int | None]:
    """The pattern without its final `#n`, and that n."""
    ordinal = _ORDINAL.search(pattern)
    return (pattern[: ordinal.start()].rstrip(), int(ordinal[1])) if ordinal else (pattern, None)


@lru_cache(maxsize=4096)
def parse_string(text: str) -> tuple[ast.stmt, ...]:
    """The statements of a string. They are shared, and must not be changed."""
    code = _COMMENT.sub("", text).replace("\r", "")
    if "\n" in code:
        from textwrap import dedent

        code = dedent(code)
    code = code.strip() + "\n"
    return tuple(plain_statements(code) or parse_by_grammar(code))


def parse_by_grammar(code: str) -> list[ast.stmt]:
    from lark import LarkError

    from schedc.syntax.tree_builder import parser

    with _PARSER_LOCK:
        try:
            return cast("list[ast.stmt]", parser().parse(code))
        except (LarkError, ValueError) as error:  # the second is for a malformed number
            raise _syntax_error(code, error) from None


def _syntax_error(code: str, error: Exception) -> FragmentSyntaxError:
    lines = code.rstrip("\n").split("\n")
    line, column = getattr(error, "line", None), getattr(error, "column", None)
    if isinstance(line, int) and isinstance(column, int) and 0 < line <= len(lines):
        lines.insert(line, " " * (column - 1) + "^")
    shown = "\n".join(f"    {line}" for line in lines)
    hint = "write it as in a procedure; in a pattern, `_` is any part, and `#n` comes last"
    return FragmentSyntaxError(f"this string is not well formed:\n{shown}", hint=hint)
