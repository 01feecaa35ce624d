"""Placing prefetches. Their operands may point anywhere, so none of them needs a guard."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from schedc import Index, Procedure, Range, SchedcError, SchedulingError, Window
from schedc.authoring.cursors import Cursor, ForCursor, GapCursor, ReadCursor, StmtCursor
from schedc.authoring.primitives import (
    add_loop,
    delete_pass,
    insert_noop_call,
    insert_pass,
)
from schedc.errors import SchedcTypeError, SchedcValueError
from schedc.stdlib.arguments import cursor_in, library_op, loop_in, one_in
from schedc.stdlib.ranges import at_least
from schedc.stdlib.traversal import Access, loops_around, stmt_of, trips

if TYPE_CHECKING:
    from schedc.platforms import Platform

__all__ = ["insert_prefetch", "prefetch_ahead", "prefetch_offset_from_access"]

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
    place = cursor_in(p, mem_operand) if isinstance(mem_operand, Cursor) else mem_operand
    if parameters[0].is_tensor():
        place = window = one_in(p, gap, GapCursor, "a gap").resolve_window(place)
        if window.dims() and not window.shape():  # `A[i]` becomes `A[i:i + 1]`
            place = Window(window, [*window.dims()[:-1], window.ranges()[-1]])
    return insert_noop_call(p, gap, prefetch_instr, [place, *hint])


@library_op
def prefetch_offset_from_access(
    p: Procedure,
    access: Cursor | str,
    dims_offset: list[int | str | Index],
    locality_hint: object,
    prefetch_instr: Procedure,
    gap: GapCursor | None = None,
) -> Procedure:
    """Prefetch the element that lies at one offset a dimension from a read or a write.

    The gap defaults to just before the access's statement.
    """
    found = _access(p, access)
    starts = [lo for lo, _ in Window(found).ranges()]
    is_list = isinstance(dims_offset, list | tuple)
    if not is_list or not all(_is_index(offset) for offset in dims_offset):
        raise SchedcTypeError(
            f"`dims_offset` must list integers, strings or indices, not {dims_offset!r}"
        )
    if len(dims_offset) != len(starts):
        raise SchedcValueError(
            f"`{found.name()}` has {len(starts)} dimensions, and `dims_offset` {len(dims_offset)}"
        )
    gap = stmt_of(found).before() if gap is None else one_in(p, gap, GapCursor, "a gap")
    place = Window(found, [start + gap.resolve_index(by) for start, by in zip(starts, dims_offset)])
    return insert_prefetch(p, gap, place, locality_hint, prefetch_instr)


@library_op
def prefetch_ahead(
    p: Procedure,
    access: Cursor | str,
    loop: ForCursor | str,
    distance: int | str | Index,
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
        raise SchedcTypeError(
            f"`distance` must be an integer, a string or an index, not {distance!r}"
        )
    if not hasattr(platform, "cache_line"):
        raise SchedcTypeError(f"`platform` must be a Platform, such as `native()`: {platform!r}")
    instr = prefetch_instr or platform.prefetch
    if isinstance(made := found.declaration(), StmtCursor) and outer.is_ancestor_of(made):
        raise SchedulingError(
            f"`{found.name()}` is declared within the loop, so a later trip's does not exist yet",
            hint="use inline_window on a window, or lift_alloc on a buffer",
        )
    per_line = max(platform.cache_line * 8 // found.buffer().type().bits(), 1)
    if not Window(found).dims():
        raise SchedcValueError(f"`{found.name()}` is a scalar, so there is nothing ahead of it")
    repeated, (first, end) = _runs_of_a_trip(found, outer, per_line)
    top = outer.body()[0].before()
    ahead = outer + top.resolve_index(distance)
    # Unlike a hint's operand, a loop's bound may load only what a real trip would.
    later, real = {outer: ahead}, {outer: Index.max(outer.lo(), ahead.min(outer.hi() - 1))}
    p, gap, rows = _loops_over_rows(p, top, Window(found), repeated, later, real)
    reach, first, last = end - first - 1, first.substitute(later), end.substitute(later) - 1

    def hint(p: Procedure, gap: GapCursor, column: Index) -> Procedure:
        return insert_prefetch(p, gap, Window(found, [*rows, column]), locality_hint, instr)

    span, has_loops = reach.constant(), gap != top
    if span is not None and span // per_line < _MOST_UNROLLED_LINES:
        for offset in range(0, span + 1, per_line):
            p = hint(p, gap, first + offset)
        covers_last = span % per_line == 0
    else:
        p, inside, line = _new_loop(p, gap, "line", reach.substitute(real) // per_line + 1)
        p, covers_last, has_loops = hint(p, inside, first + per_line * line), False, True
    if not covers_last and not _starts_a_line(found, first, per_line, platform.cache_line, outer):
        p = hint(p, gap, last)
    return delete_pass(p) if has_loops else p


def _loops_over_rows(
    p: Procedure,
    gap: GapCursor,
    window: Window,
    repeated: list[ForCursor],
    later: dict[ForCursor, Index],
    real: dict[ForCursor, Index],
) -> tuple[Procedure, GapCursor, list[Index]]:
    """Loops that visit each row, a gap within them, and the row's indices there.

    The values of the `repeated` loops' variables are added to `later` and `real`.
    """
    for inner in repeated:
        p, gap, trip = _new_loop(p, gap, inner.name(), trips(inner).substitute(real))
        for values in later, real:
            values[inner] = Index(inner.lo()).substitute(values) + trip
    rows = []
    for dim, row in enumerate(window.dims()[:-1]):
        if isinstance(row, Range):
            p, gap, trip = _new_loop(p, gap, f"row{dim}", row.length.substitute(real))
            row = row.lo + trip
        rows.append(row.substitute(later))
    return p, gap, rows


def _runs_of_a_trip(
    access: Access, outer: ForCursor, per_line: int
) -> tuple[list[ForCursor], Range]:
    """The inner loops whose trips need hints of their own, and the columns that the rest sweep."""
    *rows, columns = Window(access).ranges()
    repeated: list[ForCursor] = []
    for loop in reversed(loops_around(access, outer)):
        chosen = [
            *(i for row in rows for i in row),
            *(Index(e) for s in repeated for e in (s.lo(), s.hi())),
        ]
        jumps = (columns.lo.substitute({loop: loop + 1}) - columns.lo).limits()
        is_dense = all(jump is not None and abs(jump) <= per_line for jump in jumps)
        lo, hi = columns.lo.bounds(loop).least, columns.hi.bounds(loop).greatest
        if (
            is_dense
            and lo is not None
            and hi is not None
            and not any(i.depends_on(loop) for i in chosen)
        ):
            columns = Range(lo, hi)
        else:
            repeated.insert(0, loop)
    return repeated, columns


def _starts_a_line(access: Access, first: Index, per_line: int, line: int, loop: ForCursor) -> bool:
    buffer = access.buffer()
    if access.declaration() != buffer or getattr(buffer, "is_window", bool)():
        return False
    claim = Window(buffer).buffer_is_aligned(line) & (first % per_line == 0)
    if len(buffer.shape()) > 1:
        claim &= buffer.shape()[-1] % per_line == 0
    try:
        return loop.body().proves(claim)
    except SchedcError:  # it names a loop over rows
        return False


def _new_loop(
    p: Procedure, gap: GapCursor, name: str, count: Index
) -> tuple[Procedure, GapCursor, Index]:
    """An empty loop at a gap that lies before a statement, such a gap in it, and its variable."""
    p = insert_pass(p, gap)
    placeholder = cast(StmtCursor, p.forward(gap.anchor()).prev())
    p = add_loop(p, placeholder, name, at_least(placeholder, count, Index(1)))
    placeholder = p.forward(placeholder)
    return p, placeholder.before(), Index(placeholder.parent())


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
