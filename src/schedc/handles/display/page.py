"""A schedule's history as HTML. Folded steps cost a browser nothing to lay out."""

from __future__ import annotations

import os
from html import escape
from typing import TYPE_CHECKING

from schedc.handles.display.highlighting import code_block, highlighted, styled

if TYPE_CHECKING:
    from schedc.handles.display.history import Change, History

_MOST_OPEN_STEPS, _MOST_OPEN_LINES = 20, 60

_DOCUMENT = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title}</title></head>
<body style="font: 15px system-ui, sans-serif; max-width: 1100px; margin: auto; padding: 16px">
<h1>{title}</h1>
<p>{size} Click a step to fold or unfold it.</p>
{content}
</body></html>
"""


def document(history: History) -> str:
    last = history[-1].after if history else history.origin
    primitives = sum(len(change.primitives) or 1 for change in history)
    return _DOCUMENT.format(
        title=escape(f"The schedule of {last.name()}"),
        size=f"{_count(len(history), 'step')}, made of {_count(primitives, 'primitive')}.",
        content=styled(
            _steps(history, with_primitives=True)
            + _fold("<b>The result</b>", code_block(str(last)))
        ),
    )


def fragment(history: History) -> str:
    """For a notebook, which stores its output: the primitives are counted, but left out."""
    return styled(_steps(history, with_primitives=False))


def _steps(history: History, with_primitives: bool) -> str:
    parts = [_fold("<b>As written</b>", code_block(str(history.origin)), is_open=True)]
    for number, change in enumerate(history, 1):
        diff = change.diff()
        content = _diff_block(diff)
        if with_primitives and change.primitives:
            beneath = [_primitive(f"{number}.{k}", c) for k, c in enumerate(change.primitives, 1)]
            content += _fold(_count(len(beneath), "primitive"), "\n".join(beneath))
        notes = [_count(len(change.primitives), "primitive")] if change.primitives else []
        title = _title(str(number), change, diff, *notes, os.path.basename(change.location))
        is_open = len(history) <= _MOST_OPEN_STEPS and diff.count("\n") < _MOST_OPEN_LINES
        parts.append(_fold(title, content, is_open))
    return "\n".join(parts)


def _primitive(number: str, change: Change) -> str:
    diff = change.diff()
    return _fold(_title(number, change, diff), _diff_block(diff))


def _title(number: str, change: Change, diff: str, *notes: str) -> str:
    added, removed = diff.count("\n+"), diff.count("\n-")
    aside = escape(", ".join(filter(None, [f"+{added} \N{MINUS SIGN}{removed}", *notes])))
    arguments = escape(str(change).removeprefix(change.name))
    call = f"<code><b>{escape(change.name)}</b>{arguments}</code>"
    return f'{number}. {call}<span class="aside">{aside}</span>'


def _diff_block(diff: str) -> str:
    lines = "\n".join(map(_diff_line, diff.split("\n")))
    return f"<pre>{lines}</pre>" if diff else '<p class="aside">The text is the same.</p>'


def _diff_line(line: str) -> str:
    match line[:1]:
        case "+":
            return f"<ins>{highlighted(line)}</ins>"
        case "-":
            return f"<del>{highlighted(line)}</del>"
        case "@":
            return f'<span class="hunk">{escape(line)}</span>'
    return highlighted(line)


def _fold(title: str, content: str, is_open: bool = False) -> str:
    return f"<details{' open' * is_open}><summary>{title}</summary>{content}</details>"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
