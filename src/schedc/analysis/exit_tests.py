"""Loops that can stop early, such as those that had a `break`."""

from __future__ import annotations

from schedc.ir.binding import expr_symbols
from schedc.ir.nodes import Assign, For, If
from schedc.ir.traverse import walk_stmts


def exit_tests(loop: For) -> list[If]:
    """The `if`s round its whole body, outer first, on a buffer that the body assigns.

    None names the loop's variable. So once one fails nothing changes, and it fails on every trip.
    """
    tests, body = list[If](), loop.body
    while len(body) == 1 and isinstance(guard := body[0], If) and not guard.orelse:
        tested = expr_symbols(guard.cond)
        assigned = (s.target.name for s in walk_stmts(guard.body) if isinstance(s, Assign))
        if loop.name in tested or tested.isdisjoint(assigned):
            break
        tests.append(guard)
        body = guard.body
    return tests
