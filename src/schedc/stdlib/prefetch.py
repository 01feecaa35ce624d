"""Placing prefetches. Their operands may point anywhere, so none of them needs a guard."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any, cast

from schedc import Procedure, SchedcError, SchedulingError
from schedc.authoring.cursors import (
    AssignCursor,
    Cursor,
    ExprCursor,
    ForCursor,
    GapCursor,
    ReadCursor,
    ReduceCursor,
    StmtCursor,
    WindowExprCursor,
)
from schedc.authoring.primitives import (
    add_loop,
    delete_pass,
    insert_noop,
    insert_noop_call,
    insert_pass,
    replace,
)
from schedc.errors import SchedcTypeError, SchedcValueError
from schedc.stdlib.arguments import cursor_in, library_op, loop_in
from schedc.stdlib.expression_text import substituted, tidied
from schedc.stdlib.vectorizer.terms import Lanes, Step

if TYPE_CHECKING:
    from schedc.platforms import Platform

__all__ = ["insert_prefetch", "prefetch_ahead", "prefetch_offset_from_access"]

Access = ReadCursor | WindowExprCursor | AssignCursor | ReduceCursor
Range = tuple[str, str]

_MOST_UNROLLED_LINES = 8


@library_op
def insert_prefetch(
    p: Procedure,
    gap: GapCursor,
    mem_operand: object,
    locality_hint: object,
    prefetch_instr: Procedure,
) -> Procedure:
    """Prefetch a place, such as `"A[i + 64]"`, at the gap.

    `locality_hint` is None for an instruction that takes only the place.
    """
    if not isinstance(prefetch_instr, Procedure):
        raise SchedcTypeError(f"`prefetch_instr` must be an instruction, not {prefetch_instr!r}")
    hint = [] if locality_hint is None else [locality_hint]
    parameters = list(prefetch_instr.args())
    if len(parameters) != 1 + len(hint):
        names = ", ".join(parameter.name() for parameter in parameters)
        raise SchedcValueError(
            f"`{prefetch_instr.name()}` takes ({names})",
            hint="give a `locality_hint` if it takes one, and None if it does not",
        )
    if parameters[0].is_tensor():
        return insert_noop_call(p, gap, prefetch_instr, [_as_window(mem_operand), *hint])
    p, (noop,) = insert_noop(p, gap, mem_operand, *hint, rc=True)
    return replace(p, noop, prefetch_instr)


def _as_window(place: object) -> object:
    """`A[i]` as `A[i:i + 1]`, for instructions that take a window of one element."""
    try:
        e = ast.parse(str(place), mode="eval").body
    except SyntaxError:
        return place
    if not isinstance(e, ast.Subscript):
        return place
    indices = e.slice.elts if isinstance(e.slice, ast.Tuple) else [e.slice]
    if any(isinstance(index, ast.Slice) for index in indices):
        return place
    *rows, last = map(ast.unparse, indices)
    return f"{ast.unparse(e.value)}[{', '.join([*rows, f'{last}:{last} + 1'])}]"


@library_op
def prefetch_offset_from_access(
    p: Procedure,
    access: Cursor | str,
    dims_offset: list[int | str],
    locality_hint: object,
    prefetch_instr: Procedure,
    gap: GapCursor | None = None,
) -> Procedure:
    """Prefetch the element that lies at one offset a dimension from a read or a write.

    The gap defaults to just before the access's statement.
    """
    found = _access(p, access)
    starts = [lo for lo, _ in _ranges(found)]
    is_list = isinstance(dims_offset, list | tuple)
    if not is_list or not all(_is_index(offset) for offset in dims_offset):
        raise SchedcTypeError(f"`dims_offset` must list integers or strings, not {dims_offset!r}")
    if len(dims_offset) != len(starts):
        raise SchedcValueError(
            f"`{found.name()}` has {len(starts)} dimensions, and `dims_offset` {len(dims_offset)}"
        )
    place = _place(found, [f"({start}) + ({by})" for start, by in zip(starts, dims_offset)])
    gap = _statement(found).before() if gap is None else gap
    return insert_prefetch(p, gap, place, locality_hint, prefetch_instr)


@library_op
def prefetch_ahead(
    p: Procedure,
    access: Cursor | str,
    loop: ForCursor | str,
    distance: int | str,
    platform: Platform,
    locality_hint: object = 3,
    prefetch_instr: Procedure | None = None,
) -> Procedure:
    """At the top of the loop, prefetch each cache line that the access touches `distance` trips on.

    A pattern is sought within the loop. The access may lie in inner loops, and may take its indices
    from data. A row not known to start on a line gets one more prefetch, of its last element.
    """
    outer = loop_in(p, loop)
    found = _access(p, outer.find(access) if isinstance(access, str) else access)
    if not outer.is_ancestor_of(found):
        raise SchedulingError(f"`{found.name()}` is not accessed there within that loop")
    if not _is_index(distance):
        raise SchedcTypeError(f"`distance` must be an integer or a string, not {distance!r}")
    if not hasattr(platform, "cache_line"):
        raise SchedcTypeError(f"`platform` must be a Platform, such as `native()`: {platform!r}")
    instr = prefetch_instr or platform.prefetch
    if isinstance(made := found.declaration(), StmtCursor) and outer.is_ancestor_of(made):
        raise SchedulingError(
            f"`{found.name()}` is declared within the loop, so a later trip's does not exist yet",
            hint="use inline_window on a window, or lift_alloc on a buffer",
        )
    per_line = max(platform.cache_line * 8 // found.buffer().type().bits(), 1)
    loops, rows, first, last = _footprint(found, outer, per_line)
    later = {outer.name(): f"{outer.name()} + ({distance})"}
    # Unlike a hint's operand, a loop's bound may load only what a real trip would.
    real = {outer.name(): f"max({outer.lo()}, min({later[outer.name()]}, ({outer.hi()}) - 1))"}
    reach = tidied(f"({last}) - ({first})")
    first, last, *rows = (substituted(text, later) for text in (first, last, *rows))
    gap = outer.body()[0].before()
    for name, trips in loops:
        p, gap = _new_loop(p, gap, name, substituted(trips, real))

    def hint(p: Procedure, gap: GapCursor, column: str) -> Procedure:
        return insert_prefetch(p, gap, _place(found, [*rows, column]), locality_hint, instr)

    if reach.isdecimal() and int(reach) // per_line < _MOST_UNROLLED_LINES:
        for offset in range(0, int(reach) + 1, per_line):
            p = hint(p, gap, f"({first}) + {offset}")
        covers_last = int(reach) % per_line == 0
    else:
        line = _unused("line", outer)
        p, inside = _new_loop(p, gap, line, substituted(f"({reach}) / {per_line} + 1", real))
        p = hint(p, inside, f"({first}) + {per_line} * {line}")
        loops, covers_last = [*loops, (line, "")], False
    if not covers_last and not _starts_a_line(found, first, per_line, platform.cache_line, outer):
        p = hint(p, gap, last)
    return delete_pass(p) if loops else p


def _footprint(
    access: Access, outer: ForCursor, per_line: int
) -> tuple[list[Range], list[str], str, str]:
    """What one trip touches: loops over rows, each row's indices, and its first and last column."""
    ranges = _ranges(access)
    if not ranges:
        raise SchedcValueError(f"`{access.name()}` is a scalar, so there is nothing ahead of it")
    *row_ranges, (first, last) = ranges
    rows: list[str] = []
    loops: list[Range] = []
    for lo, hi in row_ranges:
        name = _unused(f"row{len(rows)}", outer)
        rows.append(lo if lo == hi else f"({lo}) + {name}")
        loops += [] if lo == hi else [(name, f"({hi}) - ({lo}) + 1")]
    column = list(access.idx())[-1]
    column = column[0] if isinstance(column, tuple) else column
    scope: Any = _statement(access).parent()
    while scope != outer:
        if isinstance(scope, ForCursor):
            name, lo, hi = scope.name(), str(scope.lo()), f"({scope.hi()}) - 1"
            step = Lanes(scope, 1 << 62, ()).step(column)
            picks_rows = any(
                substituted(t, {name: "0"}) != t for t in [*rows, *dict(loops).values()]
            )
            if picks_rows or step is None or abs(step.scale) > per_line * step.group:
                loops.insert(0, (name, f"({hi}) - ({lo}) + 1"))
                lo = hi = f"({lo}) + {name}"
                rows = [substituted(row, {name: lo}) for row in rows]
            elif step < Step(0):
                lo, hi = hi, lo
            first, last = substituted(first, {name: lo}), substituted(last, {name: hi})
        scope = scope.parent()
    return loops, rows, first, last


def _starts_a_line(access: Access, first: str, per_line: int, line: int, loop: ForCursor) -> bool:
    buffer = access.buffer()
    if access.declaration() != buffer or getattr(buffer, "is_window", bool)():
        return False
    width = list(buffer.shape())[-1]
    claims = [f"aligned({access.name()}, {line})", f"({first}) % {per_line} == 0"]
    claims += [f"({width}) % {per_line} == 0"] * (len(buffer.shape()) > 1)
    try:
        return all(loop.body()[0].proves(claim) for claim in claims)
    except SchedcError:  # it names a loop over rows
        return False


def _new_loop(p: Procedure, gap: GapCursor, name: str, trips: str) -> tuple[Procedure, GapCursor]:
    """An empty loop at a gap that lies before a statement, and such a gap within it."""
    p = insert_pass(p, gap)
    placeholder = cast(StmtCursor, p.forward(gap.anchor()).prev())
    trips = tidied(trips)
    p = add_loop(
        p, placeholder, name, trips if placeholder.proves(f"{trips} > 0") else f"max(1, {trips})"
    )
    return p, p.forward(placeholder).before()


def _unused(name: str, loop: ForCursor) -> str:
    while loop.body()[0].lookup(name):
        name += "_"
    return name


def _is_index(value: object) -> bool:
    return isinstance(value, str) or (hasattr(value, "__index__") and not isinstance(value, bool))


def _access(p: Procedure, access: Cursor | str) -> Access:
    access = cursor_in(p, access)
    if not isinstance(access, Access) or (isinstance(access, ReadCursor) and not access.idx()):
        raise SchedcTypeError(
            f"`access` must be a read, a write or a window of an array, not {access!r}",
            hint='give a pattern such as "x[_]" or "y[_] = _"',
        )
    return access


def _ranges(access: Access) -> list[Range]:
    """The first and the last index in each dimension."""
    return [
        (str(index[0]), f"({index[1]}) - 1") if isinstance(index, tuple) else (str(index),) * 2
        for index in access.idx()
    ]


def _place(access: Access, indices: list[str]) -> str:
    return f"{access.name()}[{', '.join(map(tidied, indices))}]"


def _statement(access: Cursor) -> StmtCursor:
    while isinstance(access, ExprCursor):
        access = access.parent()
    assert isinstance(access, StmtCursor)
    return access
