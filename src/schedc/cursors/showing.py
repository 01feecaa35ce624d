"""A procedure's text with one place marked."""

from __future__ import annotations

from dataclasses import replace

from schedc.cursors.places import BlockPlace, GapPlace, StmtPlace
from schedc.ir.layout import wrap
from schedc.ir.nodes import Proc
from schedc.ir.paths import Path, sibling, stmt_at
from schedc.ir.printing import INDENT, Line, Printer


def marked_text(proc: Proc, place: StmtPlace | BlockPlace | GapPlace) -> str:
    lines = Printer().proc(replace(proc, asserts=()))
    texts = [wrap(INDENT * line.depth, line.text) for line in lines]
    indent = INDENT * len(place.region.start)
    match place:
        case StmtPlace(path):
            start, _ = _extent(proc, lines, path)
            first, *rest = texts[start].split("\n")
            texts[start] = "\n".join([f"{first}  # <-- NODE", *rest])
        case BlockPlace(region):
            texts.insert(_extent(proc, lines, sibling(region.end, -1))[1], f"{indent}# BLOCK END")
            texts.insert(_extent(proc, lines, region.start)[0], f"{indent}# BLOCK START")
        case GapPlace(anchor, after):
            label = f"{indent}[GAP - {'After' if after else 'Before'}]"
            texts.insert(_extent(proc, lines, anchor)[after], label)
    return "\n".join(texts)


def _extent(proc: Proc, lines: list[Line], path: Path) -> tuple[int, int]:
    """The statement's first line, and the first line after it."""
    stmt = stmt_at(proc, path)
    start = next(k for k, line in enumerate(lines) if line.node is stmt)
    end = start + 1
    while end < len(lines) and lines[end].depth + (lines[end].node is None) > len(path):
        end += 1
    return start, end
