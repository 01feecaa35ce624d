"""The range of an index over the loops within a scope."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from schedc import Index, Window
from schedc.authoring.cursors import (
    AssignCursor,
    Cursor,
    ExprCursor,
    ForCursor,
    IfCursor,
    ReduceCursor,
)
from schedc.errors import SchedcValueError, SchedulingError, entry_point
from schedc.stdlib.arguments import expect, expect_count, expect_option
from schedc.stdlib.traversal import Access, accesses, loops_around

__all__ = ["IndexRange", "bounds_inference", "infer_range"]


@entry_point
@dataclass(frozen=True, repr=False)
class IndexRange:
    """From `base + lo` to `base + hi`, both included. An end that is no constant is None."""

    base: str
    lo: int | None
    hi: int | None

    def __repr__(self) -> str:
        lo, hi = "-inf" if self.lo is None else self.lo, "inf" if self.hi is None else self.hi
        return f"({self.base}, {lo}, {hi})"

    def get_bounds(self) -> tuple[str, str]:
        """The first index, and the one after the last."""
        start = "" if self.base == "0" else f"{self.base} + "
        return (
            "-inf" if self.lo is None else f"{start}{self.lo}",
            "inf" if self.hi is None else f"{start}{self.hi + 1}",
        )

    def get_size(self) -> int | None:
        return None if self.lo is None or self.hi is None else self.hi - self.lo + 1


def _range_of(indices: Sequence[tuple[Index, Cursor]] | None, scope: Cursor) -> IndexRange:
    """Each index comes with its place, and ranges over the loops between there and the scope."""
    bases, lows, highs = [], [], []
    for index, place in indices or ():
        loops = loops_around(place, scope)[::-1]
        base = {e: k for e, k in index.terms().items() if not any(map(e.depends_on, loops))}
        least, greatest = (index - sum(e * k for e, k in base.items())).bounds(loops)
        bases.append(base)
        lows.append(None if least is None else least.constant())
        highs.append(None if greatest is None else greatest.constant())
    if not bases or any(base != bases[0] for base in bases):
        return IndexRange("0", None, None)
    parts = {f"({e})" if " " in str(e) else str(e): k for e, k in bases[0].items()}
    text = " + ".join(part if k == 1 else f"{part} * {k}" for part, k in parts.items())
    return IndexRange(text or "0", _extreme(min, lows), _extreme(max, highs))


def _extreme(pick: Callable[[list[int]], int], ends: list[int | None]) -> int | None:
    known = [end for end in ends if end is not None]
    return pick(known) if len(known) == len(ends) else None


@entry_point
def infer_range(idx_expr: ExprCursor, scope: ForCursor | IfCursor) -> IndexRange:
    """Its range over the loops strictly inside `scope`. Other variables stay in the base."""
    expect(idx_expr, ExprCursor, "a cursor to an index")
    expect(scope, ForCursor | IfCursor, "a cursor to a loop or an if")
    if not idx_expr.type().is_indexable() or not scope.is_ancestor_of(idx_expr):
        raise SchedcValueError(f"{idx_expr!r} is not an index within {scope!r}")
    return _range_of([(Index(idx_expr), idx_expr)], scope)


def _kinds(access: Access) -> str:
    if isinstance(access, AssignCursor):
        return "W"
    is_operand = isinstance(access.parent(), ExprCursor | AssignCursor | ReduceCursor)
    return "R" if is_operand else "RW"  # a reduction does both, and a callee may


@entry_point
def bounds_inference(
    loop: ForCursor, buffer_name: str, buffer_dim: int, include: Sequence[str] = ("W",)
) -> IndexRange:
    """The range in one dimension of the reads (`"R"`) or writes (`"W"`) of one trip."""
    expect(loop, ForCursor, "a cursor to a loop")
    expect_count(buffer_dim, "buffer_dim", 0)
    for kind in include:
        expect_option(kind, "include", "R", "W")
    uses = [a for a in accesses(loop) if a.name() == buffer_name and set(_kinds(a)) & set(include)]
    if not uses:
        raise SchedulingError(
            f"{loop!r} has no access to `{buffer_name}` of the kinds {include}", at=loop.span()
        )
    touched = [(Window(access).ranges()[buffer_dim:][:1], access) for access in uses]
    if not any(dims for dims, _ in touched) and any(len(access.idx()) for access in uses):
        raise SchedcValueError(f"`{buffer_name}` has no dimension {buffer_dim}")
    ends = [(end, access) for dims, access in touched for lo, hi in dims for end in (lo, hi - 1)]
    return _range_of(ends if all(dims for dims, _ in touched) else None, loop)
