"""Finding the syntax tree of a definition, and the place of each node in its file."""

from __future__ import annotations

import ast
import linecache
import os
import re
import warnings
import zlib
from collections.abc import Iterator
from functools import cached_property, lru_cache
from types import FrameType, FunctionType
from typing import Any

from schedc.errors import LimitError, ParseError, Span

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_INDENTED = re.compile(r"(?:[ \t\f]*(?:#.*)?\n)*+[ \t]")
_TOO_DEEP = "too many (nested|levels)|too complex"
_FROM_SOURCE_HINT = "put it in a file or a notebook cell, or give its text to `proc_from_source`"


class Source:
    """The text of a file, a notebook cell or a string. It is parsed once."""

    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self.text = text
        self.lines = text.split("\n")

    def span(self, node: Any) -> Span | None:
        line = self.lines[node.lineno - 1]
        start = node.col_offset
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        if not line.isascii():  # Python counts UTF-8 bytes
            encoded = line.encode()
            start = len(encoded[:start].decode(errors="ignore"))
            end = end and len(encoded[:end].decode(errors="ignore"))
        return tuple.__new__(Span, (self.file, node.lineno, start, end))  # twice as quick as `Span`

    @cached_property
    def statements(self) -> list[ast.stmt]:
        # Dedenting would trip over comments and strings at the margin; a header does not.
        header = "if True:\n" if _INDENTED.match(self.text) else ""
        try:
            with warnings.catch_warnings(action="ignore"):  # Python gave them once already
                tree: Any = ast.parse(header + self.text, self.file)
        except SyntaxError as error:
            line = max((error.lineno or 1) - bool(header), 1)
            column = max((error.offset or 1) - 1, 0)
            kind = LimitError if re.search(_TOO_DEEP, error.msg) else ParseError
            raise kind(error.msg, at=Span(self.file, line, column, column + 1)) from None
        except ValueError as error:
            raise ParseError(f"{self.file} is not Python: {error}") from None
        except (RecursionError, MemoryError):
            raise LimitError(f"{self.file} is nested too deeply for Python's parser") from None
        if header:
            ast.increment_lineno(tree, -1)
            return [*tree.body[0].body, *tree.body[1:]]
        return list(tree.body)

    @cached_property
    def definitions(self) -> dict[int, Definition]:
        """Every function and class, by its first line, decorators included."""
        return {
            (d.decorator_list or [d])[0].lineno: d  # type: ignore[list-item]
            for d in _definitions(self.statements)
        }


def shown(node: ast.AST) -> str:
    """The node's text, for a message."""
    try:
        return ast.unparse(node)
    except ValueError:  # Python will not write an integer of thousands of digits
        return "<a very long number>"


def _definitions(statements: list[ast.stmt]) -> Iterator[Definition]:
    pending: list[ast.AST] = list(statements)
    while pending:
        node = pending.pop()
        if isinstance(node, Definition):
            yield node
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            pending += getattr(node, field, ())


def string_source(text: str) -> Source:
    """The source of a procedure given as a string, filed so that errors can quote its lines."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    source = Source(f"<source {zlib.crc32(text.encode(errors='replace')):08x}>", text)
    lines = [line + "\n" for line in source.lines]
    linecache.cache[source.file] = (len(text), None, lines, source.file)
    return source


@lru_cache(maxsize=16)
def _latest_reading(file: str) -> dict[str, Any]:
    return {}


def _file_source(file: str, namespace: dict[str, Any], what: str) -> Source:
    if os.path.exists(file):  # the text of a file that is gone stays in use
        linecache.checkcache(file)
    latest = _latest_reading(file)
    lines = linecache.getlines(file, namespace) or latest.get("lines")
    if not lines:
        reason = "Python keeps no text for" if file.startswith("<") else "it cannot read"
        raise ParseError(
            f"schedc needs the source of `{what}`, but {reason} {file}", hint=_FROM_SOURCE_HINT
        )
    if lines is not latest.get("lines"):
        latest.update(lines=lines, source=Source(file, "".join(lines).removeprefix("\ufeff")))
    source: Source = latest["source"]
    return source


def _not_found(what: str, source: Source) -> ParseError:
    return ParseError(
        f"cannot find the definition of `{what}` in {source.file}",
        hint=f"if the file has changed since it ran, reload it; otherwise {_FROM_SOURCE_HINT}",
    )


def function_source(function: FunctionType) -> tuple[Source, ast.FunctionDef]:
    code = function.__code__
    if code.co_name == "<lambda>":
        raise ParseError("a lambda cannot be a procedure", hint="write it with `def`")
    source = _file_source(code.co_filename, function.__globals__, code.co_name)
    node = source.definitions.get(code.co_firstlineno)
    if node is None or node.name != code.co_name:
        raise _not_found(code.co_name, source)
    if not isinstance(node, ast.FunctionDef):
        raise ParseError("a procedure is written with a plain `def`", at=source.span(node))
    return source, node


def class_source(cls: type, caller: FrameType) -> tuple[Source, ast.ClassDef]:
    """The class statement that the class's own module ran last on its way to `caller`."""
    frame = caller
    while frame.f_globals.get("__name__") != cls.__module__ and frame.f_back:
        frame = frame.f_back
    source = _file_source(frame.f_code.co_filename, frame.f_globals, cls.__name__)
    for line in range(frame.f_lineno, 0, -1):
        node = source.definitions.get(line)
        if isinstance(node, ast.ClassDef) and node.name == cls.__name__:
            return source, node
    raise _not_found(cls.__name__, source)
