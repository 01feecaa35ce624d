"""Printed procedures as HTML."""

from __future__ import annotations

import re
from functools import cache
from html import escape
from pathlib import Path

from schedc.ir.scalars import Scalar

_TYPES = "|".join(re.escape(str(kind)) for kind in Scalar if str(kind).isidentifier())

# Each group's name is a class in style.css. `here` is what marks a cursor's place.
_TOKEN = re.compile(
    r"(?P<here># <-- NODE|# BLOCK (?:START|END)|\[GAP - \w+\]|\^+$)"
    r"|(?P<comment>#.*)"
    r"|\b(?P<keyword>def|for|in|if|else|assert|pass|and|or|not|True|False)\b"
    rf"|(?P<type>\b(?:{_TYPES})\b(?!\()|@ \w+)"
    r"|(?P<call>\b[^\W\d]\w*(?=\())"
    r"|(?P<number>\b\d+(?:\.\d*)?(?:e[-+]?\d+)?\b)",
    re.MULTILINE,
)


def highlighted(code: str) -> str:
    parts, position = [], 0
    for token in _TOKEN.finditer(code):
        parts.append(escape(code[position : token.start()]))
        parts.append(f'<span class="{token.lastgroup}">{escape(token[0])}</span>')
        position = token.end()
    return "".join(parts) + escape(code[position:])


@cache
def _style() -> str:
    return Path(__file__).with_name("style.css").read_text(encoding="utf-8")


def styled(markup: str) -> str:
    """A fragment that brings its own style, and changes nothing round it."""
    return f'<style>{_style()}</style><div class="schedc">{markup}</div>'


def code_block(code: str) -> str:
    return f"<pre>{highlighted(code)}</pre>"
