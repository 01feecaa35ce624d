"""Names: their declarations, fresh ones, and expressions as text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import count

from schedc import Procedure, SchedulingError
from schedc.authoring.cursors import (
    AllocCursor,
    ArgCursor,
    BinaryOpCursor,
    CastCursor,
    Cursor,
    ExprCursor,
    ExternFunctionCursor,
    ForCursor,
    InvalidCursor,
    ReadCursor,
    StmtCursorPrototype,
    StrideExprCursor,
    UnaryMinusCursor,
    WindowExprCursor,
    WindowStmtCursor,
)
from schedc.compat.exo.inspecting.orders import lrn, nlr_stmts
from schedc.compat.exo.inspecting.relatives import get_my_stmt
from schedc.errors import entry_point
from schedc.stdlib.arguments import WHOLE, cursor_in, expect
from schedc.stdlib.traversal import Access

__all__ = ["expr_to_string", "get_declaration", "get_symbols", "get_unique_names"]

_Declaring = AllocCursor | ForCursor | WindowStmtCursor


@entry_point
def get_declaration(proc: Procedure, ctxt: Cursor, name: str) -> AllocCursor | ArgCursor:
    """The allocation or argument that the name means at the cursor, through any windows."""
    place = cursor_in(proc, ctxt)
    stmt = place if isinstance(place, StmtCursorPrototype) else get_my_stmt(proc, place)
    found = stmt.lookup(name)
    if isinstance(found, WindowStmtCursor) and isinstance(window := found.winexpr(), Access):
        return window.buffer()
    if not isinstance(found, AllocCursor | ArgCursor):
        raise SchedulingError(f"no allocation or argument `{name}` is in scope at {place!r}")
    return found


@entry_point
def get_symbols(proc: Procedure, cursor: Cursor = WHOLE) -> Iterator[str]:
    """Each name that is used or declared, as often as it is."""
    nodes = lrn(proc, cursor)
    if isinstance(cursor, InvalidCursor):
        yield from (arg.name() for arg in proc.args())
    yield from (c.name() for c in nodes if isinstance(c, _Declaring | Access | StrideExprCursor))


@entry_point
def get_unique_names(proc: Procedure) -> Iterator[str]:
    """`var0`, `var1` and so on, without those that the procedure has."""
    taken = {s.name() for s in nlr_stmts(proc) if isinstance(s, _Declaring)}
    taken |= {arg.name() for arg in proc.args()}
    return (name for k in count() if (name := f"var{k}") not in taken)


def fresh_name(proc: Procedure) -> str:
    return next(get_unique_names(proc))


@entry_point
def expr_to_string(expr_cursor: ExprCursor, subst: Mapping[str, object] | None = None) -> str:
    """Its source, with every part in parentheses. `subst` puts text in the place of variables."""
    expect(expr_cursor, ExprCursor, "a cursor to an expression")
    values = {name: str(value) for name, value in (subst or {}).items()}

    def text(e: ExprCursor) -> str:
        match e:
            case BinaryOpCursor():
                return f"({text(e.lhs())}{e.op()}{text(e.rhs())})"
            case UnaryMinusCursor():
                return f"(-{text(e.arg())})"
            case ReadCursor() if len(e.idx()):
                return f"({values.get(e.name(), e.name())}[{','.join(map(text, e.idx()))}])"
            case ReadCursor():
                return f"({values.get(e.name(), e.name())})"
            case ExternFunctionCursor():
                args = [*map(text, e.args()), *["approx=True"] * e.is_approx()]
                return f"({e.name()}({','.join(args)}))"
            case CastCursor():
                kind, arg = e.type().spelling(), text(e.arg())
                return f"(bitcast({kind},{arg}))" if e.is_bitcast() else f"({kind}({arg}))"
            case WindowExprCursor():
                dims = (
                    ":".join(map(text, d)) if isinstance(d, tuple) else text(d) for d in e.idx()
                )
                return f"({values.get(e.name(), e.name())}[{','.join(dims)}])"
        return f"({e})"

    return text(expr_cursor)
