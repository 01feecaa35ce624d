"""Wrapping a printed line so that it is still Python."""

from __future__ import annotations

import re

WIDTH = 79

_VALUE_START = re.compile(r"^(?:if|assert) |^(?!def |for )[^=]*? \+?= ")


def wrap(indent: str, text: str) -> str:
    """Break a long line inside its brackets, adding a pair round the value if it needs one."""
    if len(indent) + len(text) <= WIDTH or text.startswith("#"):
        return indent + text
    lines = _fill(indent, _pieces(text))
    if any(len(line) > WIDTH for line in lines) and (start := _VALUE_START.match(text)):
        colon = ":" if text.endswith(":") else ""
        value = text[start.end() :].removesuffix(colon)
        lines = _fill(indent, _pieces(f"{start[0]}({value}){colon}"))
    return "\n".join(lines)


def _pieces(text: str) -> list[str]:
    """Split where a break is both legal and readable: after a comma or operator in brackets."""
    pieces, start, depth = [], 0, 0
    in_signature = text.startswith("def ")
    for position, char in enumerate(text):
        depth += (char in "([") - (char in ")]")
        if char == " " and depth > 0:
            if in_signature:
                may_break = depth == 1 and text[position - 1] == ","
            else:
                may_break = text.endswith((*",+-*/%|&^", " and", " or"), 0, position)
            if may_break:
                pieces.append(text[start:position])
                start = position + 1
    return [*pieces, text[start:]]


def _fill(indent: str, pieces: list[str]) -> list[str]:
    lines = [indent + pieces[0]]
    opening = lines[0].find("(") + 1
    hanging = " " * opening if 0 < opening < WIDTH // 2 else indent + " " * 8
    for piece in pieces[1:]:
        if len(lines[-1]) + 1 + len(piece) <= WIDTH:
            lines[-1] += " " + piece
        else:
            lines.append(hanging + piece)
    return lines
