"""Finding a cursor's ancestors, siblings and inner loops."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from schedc import Procedure
from schedc.authoring.cursors import BlockCursor, Cursor, ForCursor, IfCursor, StmtCursor
from schedc.errors import (
    CursorNavigationError,
    SchedcAssertionError,
    SchedcTypeError,
    SchedcValueError,
    SchedulingError,
    entry_point,
)
from schedc.stdlib.arguments import cursor_in, expect, expect_count, loop_in, stmt_in
from schedc.stdlib.traversal import lineage, position

__all__ = [
    "get_bounding_block",
    "get_depth",
    "get_distance",
    "get_enclosing_if",
    "get_enclosing_loop",
    "get_enclosing_loop_by_name",
    "get_enclosing_scope",
    "get_enclosing_stmt",
    "get_index_in_body",
    "get_inner_loop",
    "get_lca",
    "get_my_stmt",
    "get_nth_inner_loop",
    "get_observed_stmts",
    "get_parent",
    "get_parents",
    "get_top_level_stmt",
    "loop_body_len",
    "match_parent",
]


def _nth(candidates: Iterable[Cursor], kind: Any, n: int, missing: str) -> Any:
    found = next(islice((c for c in candidates if isinstance(c, kind)), n, None), None)
    if found is None:
        raise SchedulingError(missing)
    return found


def _enclosing(proc: Procedure, cursor: Cursor, kind: type[Cursor], n: int, noun: str) -> Any:
    expect_count(n, "n")
    inner = cursor_in(proc, cursor)
    missing = f"{inner!r} is not within {'any ' + noun if n == 1 else f'{n} {noun}s'}"
    return _nth(lineage(inner)[1:], kind, n - 1, missing)


@entry_point
def get_enclosing_scope(proc: Procedure, cursor: Cursor, scope_type: type[Cursor]) -> Any:
    """The nearest `ForCursor` or `IfCursor` round it."""
    if scope_type not in (ForCursor, IfCursor):
        raise SchedcTypeError(f"`scope_type` must be ForCursor or IfCursor, not {scope_type!r}")
    return _enclosing(proc, cursor, scope_type, 1, "loop" if scope_type is ForCursor else "if")


@entry_point
def get_enclosing_loop(proc: Procedure, cursor: Cursor, n: int = 1) -> Any:
    """The nth loop round it."""
    return _enclosing(proc, cursor, ForCursor, n, "loop")


@entry_point
def get_enclosing_if(proc: Procedure, cursor: Cursor, n: int = 1) -> Any:
    """The nth if round it."""
    return _enclosing(proc, cursor, IfCursor, n, "if")


@entry_point
def get_enclosing_stmt(proc: Procedure, cursor: Cursor, n: int = 1) -> Any:
    """The nth statement round it."""
    return _enclosing(proc, cursor, StmtCursor, n, "statement")


@entry_point
def get_enclosing_loop_by_name(proc: Procedure, cursor: Cursor, loop_iter: str) -> ForCursor:
    """The nearest loop of that variable, which may be the cursor itself."""
    inner = cursor_in(proc, cursor)
    for outer in lineage(inner):
        if isinstance(outer, ForCursor) and outer.name() == loop_iter:
            return outer
    raise CursorNavigationError(f"{inner!r} is not within a loop over `{loop_iter}`")


@entry_point
def get_my_stmt(proc: Procedure, cursor: Cursor) -> Any:
    """The statement that it is, or is a part of."""
    inner = cursor_in(proc, cursor)
    return _nth(lineage(inner), StmtCursor, 0, f"{inner!r} is not a part of a statement")


@entry_point
def get_top_level_stmt(proc: Procedure, c: Cursor) -> Any:
    """The statement of the procedure's body that it is, or is within."""
    return lineage(cursor_in(proc, c))[-1]


@entry_point
def get_parent(proc: Procedure, stmt: Cursor) -> Cursor | Procedure:
    """What holds it: at the top level, the procedure."""
    return cursor_in(proc, stmt).parent() or proc


@entry_point
def get_parents(proc: Procedure, stmt: Cursor, up_to: Cursor | None = None) -> Iterator[Cursor]:
    """Its ancestors from the inside out, as far as `up_to`, which is included."""
    chain = lineage(cursor_in(proc, stmt))
    last = cursor_in(proc, up_to) if up_to else None
    return iter(chain[1 : chain.index(last) + 1] if last in chain else chain[1:])


@entry_point
def get_nth_inner_loop(proc: Procedure, loop: Cursor, n: int) -> Any:
    """Loop n, from 0, of those directly in the loop."""
    expect_count(n, "n", 0)
    outer = loop_in(proc, loop)
    missing = f"loop `{outer.name()}` has {f'at most {n} loops' if n else 'no loop'} directly in it"
    return _nth(outer.body(), ForCursor, n, missing)


@entry_point
def get_inner_loop(proc: Procedure, loop: Cursor) -> Any:
    """The first loop directly in the loop."""
    return get_nth_inner_loop(proc, loop, 0)


@entry_point
def get_index_in_body(proc: Procedure, stmt: Cursor, from_top: bool = True) -> int:
    """Its position among its siblings: from 0 at the top, or else from -1 at the bottom."""
    found = stmt_in(proc, stmt)
    return position(found) if from_top else -len(found.expand(0, None))


@entry_point
def loop_body_len(proc: Procedure, loop: Cursor) -> int:
    return len(loop_in(proc, loop).body())


@entry_point
def get_depth(proc: Procedure, cursor: Cursor) -> int:
    """2 for a statement of the procedure's body, and one more for each level below that."""
    return len(lineage(cursor_in(proc, cursor))) + 1


@entry_point
def get_lca(proc: Procedure, cursor1: Cursor, cursor2: Cursor) -> Cursor:
    """The innermost statement or expression that is, or holds, each of them."""
    first, second = cursor_in(proc, cursor1), cursor_in(proc, cursor2)
    above_second = set(lineage(second))
    for outer in lineage(first):
        if outer in above_second:
            return outer
    raise CursorNavigationError(f"no statement holds both {first!r} and {second!r}")


@entry_point
def get_distance(proc: Procedure, cursor1: Cursor, cursor2: Cursor) -> int:
    """How many steps lead up from one to what holds both, and down to the other."""
    return len(set(lineage(cursor_in(proc, cursor1))) ^ set(lineage(cursor_in(proc, cursor2))))


def _statement_path(cursor: Cursor) -> list[StmtCursor]:
    return [c for c in reversed(lineage(cursor)) if isinstance(c, StmtCursor)]


@entry_point
def get_bounding_block(proc: Procedure, cursors: Iterable[Cursor]) -> BlockCursor:
    """The smallest block that holds them all."""
    found = [cursor_in(proc, c) for c in cursors]
    ends = [end for c in found for end in ((c[0], c[-1]) if isinstance(c, BlockCursor) else (c,))]
    paths = list(map(_statement_path, ends))
    if not paths or not all(paths):
        raise SchedcValueError("expected one or more cursors into the procedure's body")
    for level in reversed(list(zip(*paths))):
        if len({stmt.expand() for stmt in level}) == 1:
            break
    positions = list(map(position, level))
    block: BlockCursor = level[0].expand()[min(positions) : max(positions) + 1]
    return block


@entry_point
def match_parent(cursor1: Cursor, cursor2: Cursor) -> tuple[StmtCursor, StmtCursor]:
    """The two statements, one at or round each cursor, that have one parent."""
    for cursor in cursor1, cursor2:
        expect(cursor, Cursor, "a cursor")
    if cursor1.proc() is not cursor2.proc():
        raise SchedcAssertionError(
            "the cursors point into different procedures", hint="forward both to one of them"
        )
    pairs = list(zip(_statement_path(cursor1), _statement_path(cursor2)))
    if not pairs:
        raise SchedcTypeError("expected cursors to statements or expressions in the body")
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[-1])


@entry_point
def get_observed_stmts(stmt_cursor: StmtCursor) -> Iterator[StmtCursor]:
    """The statements before it and round it, the nearest first."""
    expect(stmt_cursor, StmtCursor, "a cursor to a statement")
    stmt: Cursor = stmt_cursor
    while isinstance(stmt, StmtCursor):
        stmt = stmt.prev() or stmt.parent()
        if isinstance(stmt, StmtCursor):
            yield stmt
