"""Casting to void each parameter and variable that a compiler would warn of as unused."""

from __future__ import annotations

from collections.abc import Sequence

from schedc.backend import cstmt
from schedc.backend.ctext import identifiers, identifiers_read, may_mention


def mark_unused(function: cstmt.Function) -> cstmt.Function:
    unmentioned = {p.name for p in function.parameters}
    body = _marked(function.body, unmentioned, set())
    casts = [f"(void){p.name};" for p in function.parameters if p.name in unmentioned]
    return function._replace(body=[cstmt.Text(" ".join(casts)), *body])


def _marked(
    stmts: Sequence[cstmt.Stmt], unmentioned: set[str], unread: set[str]
) -> list[cstmt.Stmt]:
    """The statements with their casts. Each set loses the names that they turn out to use."""
    backwards: list[cstmt.Stmt] = []
    unread.update([s.name for s in stmts if type(s) is cstmt.Declaration])
    for s in reversed(stmts):
        text = ""
        match s:
            case cstmt.Text():
                text = s.text
            case cstmt.Declaration():
                text = s.text
                if s.name in unread:
                    backwards.append(cstmt.Text(f"(void){s.name};"))
                    unread.remove(s.name)
            case cstmt.If():
                orelse = _marked(s.orelse, unmentioned, unread)
                body = _marked(s.body, unmentioned, unread)
                text, s = f"if ({s.test})", cstmt.If(s.test, body, orelse)
            case cstmt.For() | cstmt.Scope():
                text = f"for ({s.start}, {s.test})" if isinstance(s, cstmt.For) else s.opener
                s = s._replace(body=_marked(s.body, unmentioned, unread))
        if unmentioned and may_mention(text, unmentioned):
            unmentioned -= identifiers(text)
        if unread and may_mention(text, unread):
            unread -= identifiers_read(text)
        backwards.append(s)
    return backwards[::-1]
