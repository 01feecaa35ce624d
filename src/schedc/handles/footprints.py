"""The footprint query: the part of a buffer that some code touches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from schedc.analysis.context import Context
from schedc.analysis.footprint import hull, uses_in
from schedc.errors import SchedcTypeError, SchedcValueError, SchedulingError, entry_point
from schedc.handles.cursors import BlockCursor, Cursor, StmtCursor
from schedc.handles.indices import Index
from schedc.handles.statement_cursors import NameUse
from schedc.handles.windows import Window, part_named_by
from schedc.ir.nodes import Expr, Interval


@entry_point
def footprint(code: StmtCursor | BlockCursor, buffer: str | Cursor | Sequence[Cursor]) -> Window:
    """The smallest box of a buffer that holds all that the code touches by that name.

    `buffer` is the name, or its declaration; or one or more accesses, and then only those count.
    The box is in terms of what is fixed while the code runs. A dimension in which there is one such
    index is a point. An end that cannot be found is the buffer's own. Hints touch nothing, and an
    access counts whatever guards it, so the box may overhang the buffer.
    """
    if not isinstance(code, StmtCursor | BlockCursor):
        raise SchedcTypeError(f"expected a cursor to a statement or a block, not {code!r}")
    declaration, chosen = _declaration_and_accesses(code, buffer)
    whole = Window(declaration)
    context = Context.at(code.proc()._ir, code._path)
    uses = [
        use
        for use in uses_in(context, code._stmts, whole._node.name)
        if not chosen or any(use.access is access for access in chosen)
    ]
    if not uses or not context.declares(whole._node.name):
        raise _unused(code, whole.name())
    box = hull(context, uses, [extent._node for extent in whole.shape()])
    dims = [
        (Index._of(e.lo), Index._of(e.hi)) if type(e) is Interval else Index._of(e) for e in box
    ]
    return Window(whole, dims)


def _declaration_and_accesses(
    code: StmtCursor | BlockCursor, buffer: object
) -> tuple[Cursor, list[Expr]]:
    if isinstance(buffer, str):
        if not (declaration := code.lookup(buffer)):
            raise _unused(code, buffer)
        return declaration, []
    given: list[Any] = list(buffer) if isinstance(buffer, list | tuple) else [buffer]
    if not given or not all(isinstance(cursor, Cursor) for cursor in given):
        raise SchedcTypeError(f"expected a buffer's name, declaration or accesses, not {buffer!r}")
    cursors = [code.proc().forward(cursor) for cursor in given]
    declarations = {c.declaration() if isinstance(c, NameUse) else c for c in cursors}
    if len(declarations) > 1:
        raise SchedcValueError(f"these are not all of one buffer: {buffer!r}")
    return declarations.pop(), [part_named_by(c) for c in cursors if isinstance(c, NameUse)]


def _unused(code: StmtCursor | BlockCursor, name: str) -> SchedulingError:
    message = f"{code!r} does not use any `{name}` declared before it"
    return SchedulingError(message, at=code._stmts[0])
