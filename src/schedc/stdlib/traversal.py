"""Walking over statements and expressions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any, TypeVar, cast, overload

from schedc import Index, Procedure
from schedc.authoring.cursors import (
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
    PassCursor,
    RangeCursor,
    ReadCursor,
    ReduceCursor,
    StmtCursor,
    UnaryMinusCursor,
    WindowExprCursor,
    WindowStmtCursor,
)

Write = AssignCursor | ReduceCursor
Use = ReadCursor | Write
Access = Use | WindowExprCursor
Stmt = TypeVar("Stmt", bound=StmtCursor)
Expr = TypeVar("Expr", bound=ExprCursor)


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


def inner_loop(holder: Cursor) -> ForCursor:
    """The first of its `inner_loops`."""
    return inner_loops(holder)[0]


def trips(loop: ForCursor) -> Index:
    """How many it has."""
    return loop.hi() - loop.lo()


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


def stmts_in(stmts: Iterable[StmtCursor], kind: type[Stmt]) -> list[Stmt]:
    """Those of one class, at any depth, in source order."""
    return [s for s in walk_stmts(stmts) if isinstance(s, kind)]


def loops_in(stmts: Iterable[StmtCursor]) -> list[ForCursor]:
    return stmts_in(stmts, ForCursor)


def writes_in(stmts: Iterable[StmtCursor]) -> list[Write]:
    return [s for s in walk_stmts(stmts) if isinstance(s, Write)]


def copies_of(loop: ForCursor, stmts: Iterable[StmtCursor]) -> list[ForCursor]:
    """A cursor follows just one of the copies that a split makes. All keep its name and source."""
    return [s for s in loops_in(stmts) if (s.name(), s.span()) == (loop.name(), loop.span())]


def exprs_in(code: Cursor, kind: type[Expr]) -> Iterator[Expr]:
    """Those of one class, outer before inner, control values and hints' operands included."""
    return (e for e in walk(code) if isinstance(e, kind))


def accesses(cursor: Cursor) -> Iterator[Access]:
    """The uses of buffers, each after its operands. A no-op uses nothing."""
    if isinstance(cursor, StmtCursor) and is_inert(cursor):
        return
    for child in children(cursor):
        yield from accesses(child)
    if isinstance(cursor, Access) and cursor.type().is_numeric():
        yield cursor


def reads_in(code: Cursor) -> list[ReadCursor]:
    """The `accesses` that read."""
    return [access for access in accesses(code) if isinstance(access, ReadCursor)]


def uses_in(code: Cursor) -> list[Use]:
    """The `accesses` that read or write, and so not the windows."""
    return [access for access in accesses(code) if isinstance(access, Use)]


def uses_variable(cursor: Cursor, loop: ForCursor) -> bool:
    """Whether the code, no-ops aside, reads the loop's variable."""
    if isinstance(cursor, StmtCursor) and is_inert(cursor):
        return False
    if isinstance(cursor, ReadCursor) and cursor.name() == loop.name():
        return cursor.declaration() == loop
    return any(uses_variable(child, loop) for child in children(cursor))


def lineage(cursor: Cursor, within: Cursor | None = None) -> list[Cursor]:
    """The cursor and its ancestors, from the inside out, up to but without `within`."""
    found = []
    while cursor and cursor != within:
        found.append(cursor)
        cursor = cursor.parent()
    return found


def loops_around(cursor: Cursor, within: Cursor | None = None) -> list[ForCursor]:
    """The loops of its `lineage`, outermost first."""
    return [s for s in reversed(lineage(cursor, within)) if isinstance(s, ForCursor)]


def stmt_of(cursor: Cursor) -> StmtCursor:
    """The statement that it is, or is a part of."""
    return next(s for s in lineage(cursor) if isinstance(s, StmtCursor))


def position(stmt: StmtCursor) -> int:
    """How many statements come before it in its block."""
    return len(stmt.expand(None, 0)) - 1


def preceding(stmt: StmtCursor) -> list[StmtCursor]:
    """The statements before it in its block."""
    return list(stmt.expand(None, 0))[:-1]


def following(stmt: StmtCursor) -> list[StmtCursor]:
    """The statements after it in its block."""
    return list(stmt.expand(0, None))[1:]


def buffers_in(stmts: Iterable[StmtCursor]) -> set[Cursor]:
    """The allocations and arguments that they use, directly or through windows."""
    return {access.buffer() for s in stmts for access in accesses(s)}


def users(alloc: AllocCursor) -> list[StmtCursor]:
    """The statements of its block that use it."""
    return [s for s in following(alloc) if any(a.buffer() == alloc for a in accesses(s))]


def unused_name(place: StmtCursor | BlockCursor, stem: str) -> str:
    """A name that hides none in scope at the place, and that none within it hides."""
    stmts = walk_stmts(place.as_block())
    taken = {s.name() for s in stmts if isinstance(s, AllocCursor | ForCursor | WindowStmtCursor)}
    names = (f"{stem}{k or ''}" for k in count())
    return next(name for name in names if name not in taken and not place.lookup(name))


class Surroundings:
    """Finds whatever some statements have become, by what stands on either side of them."""

    def __init__(self, code: StmtCursor | BlockCursor) -> None:
        block = code.as_block()
        self._parent = parent = block.parent()
        self._before, self._after = position(block[0]), len(block[-1].expand(0, None)) - 1
        self._in_else = isinstance(parent, IfCursor) and parent.body() != block.expand()

    def block(self, proc: Procedure) -> BlockCursor:
        """If nothing is left, this is an empty list, as any empty slice of a block is."""
        holder: Any = proc.forward(self._parent) if self._parent else proc
        block = (holder.orelse() or []) if self._in_else else holder.body()
        return cast(BlockCursor, block[self._before : len(block) - self._after])
