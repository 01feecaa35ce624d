"""Wrapping a printed line so that it is still Python."""

from __future__ import annotations

import re

WIDTH = 79

_Piece = tuple[str, int]
"""Some text with its space, and the cost of a break after it: more if deeper or binding tighter."""

_VALUE_START = r"^(?:if|assert) |^(?!def |for )[^=]*? \+?= "


def wrap(indent: str, text: str) -> str:
    """Break a long line inside its brackets, adding a pair round the value if it needs one."""
    if len(indent) + len(text) <= WIDTH or text.startswith("#"):
        return indent + text
    lines = _fill(indent, _pieces(text))
    if any(len(line) > WIDTH for line in lines) and (start := re.match(_VALUE_START, text)):
        colon = ":" if text.endswith(":") else ""
        value = text[start.end() :].removesuffix(colon)
        lines = _fill(indent, _pieces(f"{start[0]}({value}){colon}"))
    return "\n".join(lines)


def _pieces(text: str) -> list[_Piece]:
    """Split where a break is legal: after a comma, a colon or an operator in brackets."""
    pieces, start, depth = [], 0, 0
    in_signature = text.startswith("def ")
    value = found.end() if (found := re.match(_VALUE_START, text)) else 0  # a target stays whole
    for position, char in enumerate(text):
        depth += (char in "([") - (char in ")]")
        if char == ":" and depth > 0 and not in_signature:  # between the ends of a slice
            pieces.append((text[start : position + 1], 4 * (depth + 2 * (position < value)) + 1))
            start = position + 1
        elif char == " " and depth > 0:
            if in_signature:
                may_break = depth == 1 and text[position - 1] == ","
            else:
                may_break = text.endswith((*",+-*/%|&^", " and", " or"), 0, position)
            if may_break:
                tightness = (
                    0 if text[position - 1] == "," else 3 if text[position - 1] in "*/%" else 2
                )
                pieces.append(
                    (text[start : position + 1], 4 * (depth + 2 * (position < value)) + tightness)
                )
                start = position + 1
    return [*pieces, (text[start:], 0)]


def _fill(indent: str, pieces: list[_Piece]) -> list[str]:
    """Each line ends at the last of the cheapest breaks that fit in it."""
    opening = (indent + pieces[0][0]).find("(") + 1
    hanging = " " * opening if 0 < opening < WIDTH // 2 else indent + " " * 8
    lines: list[str] = []
    start = 0
    while start < len(pieces):
        margin = hanging if lines else indent
        last, width = start, len(margin)
        for k in range(start, len(pieces)):
            if width + len(pieces[k][0].rstrip()) > WIDTH:
                break
            width += len(pieces[k][0])
            if pieces[k][1] <= pieces[last][1]:
                last = k
        lines.append(margin + "".join([text for text, _ in pieces[start : last + 1]]).rstrip())
        start = last + 1
    return lines
