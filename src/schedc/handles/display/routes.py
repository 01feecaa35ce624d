"""Python text that finds a cursor, or gives an expression, in a procedure named `p`."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from schedc.cursors.places import StmtPlace
from schedc.errors import SchedcError, UnsupportedError
from schedc.handles.cursors import (
    BlockCursor,
    Cursor,
    ExprCursor,
    ExprListCursor,
    GapCursor,
    StmtCursor,
    cursor_at,
)
from schedc.handles.statement_cursors import ArgCursor
from schedc.ir.binding import expr_symbols
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Assign, Call, Expr, For, If, Op, Reduce, WindowStmt
from schedc.ir.paths import declarations_at, walk_paths
from schedc.ir.printing import expr_text

if TYPE_CHECKING:
    from schedc.handles.procedure import Procedure

_PARTS = ("lhs", "rhs", "arg", "cond", "lo", "hi", "winexpr", "idx", "args", "shape")
_HOLE = r"\b_\b"


def quoted(text: str) -> str:
    return json.dumps(text) if text.isascii() else repr(text)


def route(cursor: Cursor) -> str:
    """By a pattern where one fits, as a person would write it, and else by steps from one."""
    match cursor:
        case ArgCursor():
            return f"p.args()[{list(cursor.proc().args()).index(cursor)}]"
        case GapCursor():
            return f"{route(cursor.anchor())}.{cursor.type().name.lower()}()"
        case BlockCursor():
            if len(cursor) > 1 and cursor == cursor.expand():
                return _block_route(cursor[0])
            return f"{route(cursor[0])}.expand(0, {len(cursor) - 1})"
        case StmtCursor():
            return _by_pattern(cursor) or f"{_block_route(cursor)}[{cursor._path[-1][1]}]"
        case ExprCursor() | ExprListCursor():
            owner = cursor_at(cursor.proc(), cursor._place.owner)
            for steps, part in _parts(owner):
                if part == cursor:
                    return route(owner) + steps
    raise UnsupportedError(f"a script cannot name {cursor!r}")


def _block_route(s: StmtCursor) -> str:
    return f"{route(s.parent()) if s.parent() else 'p'}.{s._path[-1][0]}()"


def _by_pattern(s: StmtCursor) -> str | None:
    match node := s._node:
        case For():
            method, pattern = "find_loop", node.name.text
        case Alloc():
            method, pattern = "find", f"{node.name.text}: _"
        case Assign() | Reduce():
            target = node.target.name.text + "[_]" * bool(node.target.idx)
            method, pattern = "find", f"{target} {'+' * isinstance(node, Reduce)}= _"
        case Call():
            method, pattern = "find", f"{node.callee.name}(_)"
        case If():
            method, pattern = "find", "if _: _"
        case _:
            return None
    with suppress(SchedcError, ValueError):
        number = getattr(s.proc(), method)(pattern, many=True).index(s)
        return f"p.{method}({quoted(pattern + f' #{number}' * bool(number))})"
    return None


def _parts(cursor: Any) -> Iterator[tuple[str, Any]]:
    """Each expression within, with the method calls that lead to it."""
    parts: list[tuple[str, Any]] = []
    if isinstance(cursor, ExprListCursor | list | tuple):
        parts = [(f"[{k}]", item) for k, item in enumerate(cursor)]
    for name in (name for name in _PARTS if hasattr(cursor, name)):
        with suppress(SchedcError):  # a scalar has no shape
            parts.append((f".{name}()", getattr(cursor, name)()))
    for step, part in parts:
        yield step, part
        yield from ((step + steps, inner) for steps, inner in _parts(part))


def expression_route(text: str, holes: Sequence[Expr], p: Procedure) -> tuple[str, list[str]]:
    """The text with its holes filled. A variable that another may hide is left as a hole, and
    routes to fill those come second."""
    hidden = _hidden(p, {sym for e in holes for sym in expr_symbols(e)})
    marks = {sym: f"\0{k}\0" for k, sym in enumerate(hidden)}
    texts = (
        f"({expr_text(e, marks)})" if text != "_" and type(e) is Op else expr_text(e, marks)
        for e in holes
    )
    pieces = re.sub(_HOLE, lambda _: next(texts), text).split("\0")
    declarations = list(hidden.values())
    return "_".join(pieces[::2]), [route(declarations[int(k)]) for k in pieces[1::2]]


def _hidden(p: Procedure, symbols: set[Sym]) -> dict[Sym, Cursor]:
    """Those that a later declaration of the same name hides somewhere, with their declarations."""
    declared: dict[str, list[Any]] = defaultdict(list)
    for arg in p.args():
        declared[arg.name()].append(arg)
    for path, s in walk_paths(p._ir):
        if isinstance(s, For | Alloc | WindowStmt):
            declared[s.name.text].append(cursor_at(p, StmtPlace(path)))
    hidden = {}
    for sym in symbols:
        own = [c for c in declared[sym.text] if c._node.name is sym]
        others = [c for c in declared[sym.text] if c not in own and isinstance(c, StmtCursor)]
        if own and any(own[0]._node in declarations_at(p._ir, c._path) for c in others):
            if not isinstance(own[0]._node, For) and own[0]._node.type.is_data:
                raise UnsupportedError(f"a script cannot name the `{sym.text}` that another hides")
            hidden[sym] = own[0]
    return hidden
