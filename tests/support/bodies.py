"""Procedures that share one signature, so that a test of a rewrite need give only a body."""

from __future__ import annotations

import textwrap

import pytest

from schedc import SchedulingError, config
from tests.support.comparison import assert_same, define


@config
class Cfg:
    n: index
    on: bool
    gain: f32


_HEAD = """\
def f(n: size, m: size, k: index, x: f32[n + m + 12], y: f32[n + m + 12], a: f32[n + 8, m + 8],
      t: f32, at: i32[2]):
    assert all(0 <= at[e] <= 3 for e in seq(0, 2))
"""
_ON_ENTRY = {(Cfg, "n"): 2, (Cfg, "on"): True, (Cfg, "gain"): 2.0}


def lines(text):
    """Indented text, or one line with no colons, in which `;` breaks a line and `>` indents."""
    if "\n" in text:
        return textwrap.dedent(text).strip("\n")
    result = []
    for part in map(str.strip, text.split(";")):
        code = part.lstrip("> ")
        colon = ":" if code.split()[0] in ("for", "if", "else") else ""
        result.append("    " * (len(part) - len(part.lstrip(">"))) + code + colon)
    return "\n".join(result)


def procedure(text, **names):
    return define(_HEAD + textwrap.indent(lines(text), "    "), Cfg=Cfg, **names)


def body(p):
    printed = str(p).split("for e in seq(0, 2))\n")[1]
    return textwrap.dedent(printed).replace(" @ DRAM", "")


def check(p, q, expected=None, **names):
    """`q` computes what `p` does, passes the checks of a definition, and has the body expected."""
    assert_same(p, q, trials=10, configs=_ON_ENTRY)
    assert body(define(str(q), Cfg=Cfg, **names)) == body(q)
    if expected is not None:
        assert body(q) == lines(expected)
    return q


def accepted(text, rewrite, expected=None, **names):
    p = procedure(text, **names)
    return check(p, rewrite(p), expected, **names)


def refused(text, rewrite, message, error=SchedulingError, **names):
    p = procedure(text, **names)
    with pytest.raises(error, match=message):
        rewrite(p)
