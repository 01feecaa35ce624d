"""Casting to void each parameter and variable that a compiler would warn of as unused."""

from __future__ import annotations

from collections.abc import Sequence

from schedc.backend import cstmt
from schedc.backend.ctext import identifiers, identifiers_read
from schedc.ir.record import replace


def mark_unused(function: cstmt.Function) -> cstmt.Function:
    unmentioned = {p.name for p in function.parameters}
    body, _ = _marked(function.body, unmentioned)
    casts = [f"(void){p.name};" for p in function.parameters if p.name in unmentioned]
    return replace(function, body=[cstmt.Text(" ".join(casts)), *body])


def _marked(
    stmts: Sequence[cstmt.Stmt], unmentioned: set[str]
) -> tuple[list[cstmt.Stmt], set[str]]:
    """The statements with their casts, and the outer names that they read."""
    backwards: list[cstmt.Stmt] = []
    read: set[str] = set()
    for s in reversed(stmts):
        text = ""
        match s:
            case cstmt.Text() | cstmt.Declaration():
                text = s.text
            case cstmt.If():
                body, in_body = _marked(s.body, unmentioned)
                orelse, in_orelse = _marked(s.orelse, unmentioned)
                text, s = f"if ({s.test})", cstmt.If(s.test, body, orelse)
                read.update(in_body, in_orelse)
            case cstmt.For() | cstmt.Scope():
                body, in_body = _marked(s.body, unmentioned)
                text = f"for ({s.start}, {s.test})" if isinstance(s, cstmt.For) else s.opener
                s = replace(s, body=body)
                read |= in_body
        if isinstance(s, cstmt.Declaration) and s.name not in read:
            backwards.append(cstmt.Text(f"(void){s.name};"))
        if unmentioned:
            unmentioned -= identifiers(text)
        read |= identifiers_read(text)
        if isinstance(s, cstmt.Declaration):
            read.discard(s.name)
        backwards.append(s)
    return backwards[::-1], read
