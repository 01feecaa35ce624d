"""Walking over a procedure, in each of the orders that Exo names."""

from __future__ import annotations

from collections.abc import Iterator

from schedc import Procedure
from schedc.authoring.cursors import Cursor, InvalidCursor, StmtCursor
from schedc.errors import entry_point
from schedc.stdlib.arguments import WHOLE, block_in, cursor_in
from schedc.stdlib.traversal import children, walk, walk_stmts

__all__ = ["get_children", "lrn", "lrn_stmts", "nlr", "nlr_stmts", "nrl", "rln"]


def _start(proc: Procedure, cursor: Cursor) -> Cursor:
    return block_in(proc, cursor) if isinstance(cursor, InvalidCursor) else cursor_in(proc, cursor)


@entry_point
def get_children(proc: Procedure, cursor: Cursor = WHOLE, lr: bool = True) -> Iterator[Cursor]:
    """The expressions and statements directly in it, left to right or right to left."""
    return iter(children(_start(proc, cursor))[:: 1 if lr else -1])


@entry_point
def nlr(proc: Procedure, cursor: Cursor = WHOLE) -> Iterator[Cursor]:
    """Each node, then its children from the left."""
    return walk(_start(proc, cursor))


@entry_point
def lrn(proc: Procedure, cursor: Cursor = WHOLE) -> Iterator[Cursor]:
    """Each node after its children, from the left."""
    return walk(_start(proc, cursor), node_first=False)


@entry_point
def nrl(proc: Procedure, cursor: Cursor = WHOLE) -> Iterator[Cursor]:
    """Each node, then its children from the right."""
    return walk(_start(proc, cursor), lr=False)


@entry_point
def rln(proc: Procedure, cursor: Cursor = WHOLE) -> Iterator[Cursor]:
    """Each node after its children, from the right."""
    return walk(_start(proc, cursor), node_first=False, lr=False)


@entry_point
def nlr_stmts(proc: Procedure, block: Cursor = WHOLE) -> Iterator[StmtCursor]:
    """The statements in source order, outer before inner."""
    return walk_stmts(block_in(proc, block))


@entry_point
def lrn_stmts(proc: Procedure, block: Cursor = WHOLE) -> Iterator[StmtCursor]:
    """The statements in source order, inner before outer."""
    return walk_stmts(block_in(proc, block), node_first=False)
