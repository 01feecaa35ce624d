"""An excerpt of a procedure with some nodes underlined, for error messages."""

from __future__ import annotations

import re

from schedc.errors import Culprit
from schedc.ir.node import Node
from schedc.ir.nodes import Alloc, Expr, Param, Proc, Stmt
from schedc.ir.printing import INDENT, Line, Printer

_MARK = "\x01(\\d+)\x02|\x03"
_CONTEXT_LINES = 2


class _MarkingPrinter(Printer):
    """Brackets each culprit's text with control characters, which no printed name can hold."""

    def __init__(self, numbers: dict[object, int]) -> None:
        super().__init__()
        self.numbers = numbers  # of the culprits, by their identities or their tags
        self.found: set[int | None] = set()

    def marked(self, node: Expr | Stmt | Param, text: str) -> str:
        number = self.numbers.get(id(node), self.numbers.get(node.tag))
        self.found.add(number)
        return text if number is None else f"\x01{number}\x02{text}\x03"

    def expr(self, e: Expr, precedence: int = 0) -> str:
        return self.marked(e, super().expr(e, precedence))

    def head(self, s: Stmt) -> str:
        return self.marked(s, super().head(s))

    def declaration(self, d: Param | Alloc) -> str:
        text = super().declaration(d)
        return self.marked(d, text) if isinstance(d, Param) else text


def underlined_listing(proc: Proc, culprits: tuple[Culprit, ...]) -> str:
    """The lines round the culprits and the headers above them; empty if none is in `proc`."""
    printer = _MarkingPrinter({id(node): number for number, (node, _) in enumerate(culprits)})
    lines = printer.proc(proc)
    # A check is often of a draft of the result, where a culprit has been rebuilt.
    missing = {k for k in printer.numbers.values() if k not in printer.found}
    if rebuilt := {n.tag: k for k in missing if isinstance(n := culprits[k][0], Node)}:
        lines = _MarkingPrinter(printer.numbers | rebuilt).proc(proc)
    marked = [k for k, line in enumerate(lines) if "\x01" in line.text]
    shown = {k for at in marked for k in _context(lines, at)}
    result: list[str] = []
    for k, line in enumerate(lines):
        if k in shown:
            result += _with_underlines(INDENT * line.depth + line.text, culprits)
        elif k - 1 in shown:
            result.append(INDENT * line.depth + "...")
    return "\n".join(result)


def _context(lines: list[Line], at: int) -> list[int]:
    shown = list(range(max(at - _CONTEXT_LINES, 0), at + _CONTEXT_LINES + 1))
    depth = lines[at].depth
    for k in reversed(range(at)):
        if lines[k].depth < depth:
            shown.append(k)
            depth = lines[k].depth + (lines[k].text == "else:")
    return shown


def _with_underlines(text: str, culprits: tuple[Culprit, ...]) -> list[str]:
    plain, position = "", 0
    opened: list[tuple[int, int]] = []
    underlines = []
    for mark in re.finditer(_MARK, text):
        plain += text[position : mark.start()]
        position = mark.end()
        if mark[1]:
            opened.append((len(plain), int(mark[1])))
        else:
            start, number = opened.pop()
            node = culprits[number][0]
            labels = " and ".join(dict.fromkeys(t for n, t in culprits if n is node and t))
            underlines.append(f"{' ' * start}{'^' * (len(plain) - start)} {labels}".rstrip())
    return [plain + text[position:], *underlines]
