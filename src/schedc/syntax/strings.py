"""Parsing a pattern or an expression string, with Python's own parser."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from schedc.errors import FragmentSyntaxError, LimitError

_ORDINAL = re.compile(r"#\s*([0-9]{1,18})\s*\Z")
_COMMENT = re.compile(r"#(?!\s*[-0-9]).*")  # a misplaced `#n` is an error, and not a comment
_HEAD = re.compile(r"(?:for|if|elif|else)\b(?:[^:\[]|\[[^\]]*\])*:")


def split_ordinal(pattern: str) -> tuple[str, int | None]:
    """The pattern without its final `#n`, and that n."""
    ordinal = _ORDINAL.search(pattern)
    return (pattern[: ordinal.start()].rstrip(), int(ordinal[1])) if ordinal else (pattern, None)


def parse_string(text: str) -> tuple[ast.stmt, ...]:
    text = _COMMENT.sub("", text).replace("\r", "")
    if "\n" in text:
        from textwrap import dedent

        text = dedent(text)
    lines = text.strip().split("\n")
    stretch = max(len(_HEAD.findall(line)) for line in lines) + 1
    code = "\n".join(piece for line in lines for piece in _one_to_a_line(line, stretch))
    if not code or "#" in code:
        raise _malformed(code, 0)
    try:
        return tuple(ast.parse(code).body)
    except SyntaxError as error:
        raise _malformed(error.text or code, error.offset or 0) from None
    except ValueError:  # a null or a lone surrogate
        raise _malformed(ascii(code), 0) from None
    except (MemoryError, RecursionError):
        raise LimitError("a string is nested too deeply") from None


def _one_to_a_line(line: str, stretch: int) -> Iterator[str]:
    """The statements of a line, since Python does not take `for i in _: for j in _: _`.

    The line's own indent is stretched, to leave room for those that are added.
    """
    rest = line.strip()
    indent = len(line[: len(line) - len(line.lstrip())].expandtabs()) * stretch
    while rest:
        head = _HEAD.match(rest)
        piece = head[0] if head else "".join(rest.partition(";")[:2])
        yield " " * indent + piece
        rest, indent = rest[len(piece) :].lstrip(), indent + bool(head)


def _malformed(code: str, column: int) -> FragmentSyntaxError:
    shown = code.rstrip("\n") + ("\n" + " " * (column - 1) + "^" if column else "")
    hint = "write it as in a procedure; in a pattern, `_` is any part, and `#n` comes last"
    indented = "".join(f"\n    {line}" for line in shown.split("\n"))
    return FragmentSyntaxError(f"this string is not well formed:{indented}", hint=hint)
