"""Walking over statements and expressions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import overload

from schedc import Procedure
from schedc.API_cursors import (
    AllocCursor,
    ArgCursor,
    AssignConfigCursor,
    AssignCursor,
    BinaryOpCursor,
    BlockCursor,
    CallCursor,
    CastCursor,
    Cursor,
    ExprCursor,
    ExprListCursor,
    ExternFunctionCursor,
    ForCursor,
    IfCursor,
    InvalidCursor,
    PassCursor,
    RangeCursor,
    ReadCursor,
    ReduceCursor,
    StmtCursor,
    UnaryMinusCursor,
    WindowExprCursor,
    WindowStmtCursor,
)
from schedc.errors import entry_point
from schedc.stdlib.arguments import WHOLE, block_in, cursor_in
from schedc.stdlib.expression_text import tidied

__all__ = ["get_children", "lrn", "lrn_stmts", "nlr", "nlr_stmts", "nrl", "rln"]

Access = ReadCursor | WindowExprCursor | AssignCursor | ReduceCursor


def inner_blocks(cursor: Cursor) -> list[BlockCursor]:
    """The body of a loop, or the branches of an if."""
    orelse = cursor.orelse() if isinstance(cursor, IfCursor) else None
    body = [cursor.body()] if isinstance(cursor, ForCursor | IfCursor) else []
    return [*body, orelse] if isinstance(orelse, BlockCursor) else body


def inner_stmts(cursor: Cursor) -> list[StmtCursor]:
    """The statements directly in a loop, or in either branch of an if."""
    return [stmt for block in inner_blocks(cursor) for stmt in block]


def is_inert(stmt: StmtCursor) -> bool:
    """Whether it is a no-op, or a loop or an if of hints. To Exo, one of `pass` alone is work."""
    if not stmt.is_hint_scope():
        return stmt.is_noop()
    noops = (s for s in walk_stmts([stmt]) if isinstance(s, PassCursor | CallCursor))
    return any(isinstance(s, CallCursor) or len(s.args()) for s in noops)


def solid(stmts: Iterable[StmtCursor]) -> list[StmtCursor]:
    """Those that are not inert."""
    return [s for s in stmts if not is_inert(s)]


def substance(stmts: Iterable[StmtCursor]) -> list[StmtCursor]:
    """`solid`, but where there is nothing else, loops and ifs of hints count."""
    kept = [s for s in stmts if not s.is_noop()]
    return solid(kept) or kept


def inner_loops(holder: Cursor) -> list[ForCursor]:
    """The loops directly in a loop or an if. Loops of hints count only if there is no other."""
    loops = [s for s in inner_stmts(holder) if isinstance(s, ForCursor)]
    return [loop for loop in loops if not is_inert(loop)] or loops


def trips(loop: ForCursor) -> str:
    """How many it has, as an expression that primitives take."""
    return tidied(f"({loop.hi()}) - ({loop.lo()})")


@overload
def children(cursor: ExprCursor) -> Sequence[ExprCursor]: ...
@overload
def children(cursor: Cursor) -> Sequence[Cursor]: ...
def children(cursor: Cursor) -> Sequence[Cursor]:
    match cursor:
        case BlockCursor() | ExprListCursor():
            return list(cursor)
        case ForCursor():
            return [cursor.lo(), cursor.hi(), *cursor.body()]
        case IfCursor():
            return [cursor.cond(), *inner_stmts(cursor)]
        case AssignCursor() | ReduceCursor():
            return [*cursor.idx(), cursor.rhs()]
        case AssignConfigCursor():
            return [cursor.rhs()]
        case AllocCursor() | ArgCursor() if cursor.is_tensor():
            return list(cursor.shape())
        case CallCursor() | PassCursor() | ExternFunctionCursor():
            return list(cursor.args())
        case WindowStmtCursor():
            return [cursor.winexpr()]
        case ReadCursor():
            return list(cursor.idx())
        case WindowExprCursor():
            return [e for dim in cursor.idx() for e in (dim if isinstance(dim, tuple) else [dim])]
        case BinaryOpCursor():
            return [cursor.lhs(), cursor.rhs()]
        case RangeCursor():
            return [cursor.lo(), cursor.hi()]
        case UnaryMinusCursor() | CastCursor():
            return [cursor.arg()]
    return []


@overload
def walk(cursor: ExprCursor) -> Iterator[ExprCursor]: ...
@overload
def walk(cursor: Cursor, node_first: bool = True, lr: bool = True) -> Iterator[Cursor]: ...
def walk(cursor: Cursor, node_first: bool = True, lr: bool = True) -> Iterator[Cursor]:
    if node_first:
        yield cursor
    for child in children(cursor)[:: 1 if lr else -1]:
        yield from walk(child, node_first, lr)
    if not node_first:
        yield cursor


def walk_stmts(stmts: Iterable[StmtCursor], node_first: bool = True) -> Iterator[StmtCursor]:
    for stmt in stmts:
        if node_first:
            yield stmt
        yield from walk_stmts(inner_stmts(stmt), node_first)
        if not node_first:
            yield stmt


def accesses(cursor: Cursor) -> Iterator[Access]:
    """The uses of buffers, each after its operands. A no-op uses nothing."""
    if isinstance(cursor, StmtCursor) and is_inert(cursor):
        return
    for child in children(cursor):
        yield from accesses(child)
    if isinstance(cursor, Access) and cursor.type().is_numeric():
        yield cursor


def uses_variable(cursor: Cursor, loop: ForCursor) -> bool:
    """Whether the code, no-ops aside, reads the loop's variable."""
    if isinstance(cursor, StmtCursor) and is_inert(cursor):
        return False
    if isinstance(cursor, ReadCursor) and cursor.name() == loop.name():
        return cursor.declaration() == loop
    return any(uses_variable(child, loop) for child in children(cursor))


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
