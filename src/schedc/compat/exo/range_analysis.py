"""The range of an index over the loops within a scope."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from schedc.authoring.cursors import AssignCursor, ExprCursor, ForCursor, IfCursor, ReduceCursor
from schedc.errors import SchedcValueError, SchedulingError, entry_point
from schedc.stdlib.arguments import expect, expect_count, expect_option
from schedc.stdlib.index_bounds import Linear, Scope
from schedc.stdlib.traversal import Access, accesses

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


def _range_of(indices: Sequence[Linear] | None, scope: Scope) -> IndexRange:
    bases = [{a: k for a, k in i.terms.items() if not scope.varies(a)} for i in indices or ()]
    if not indices or any(base != bases[0] for base in bases):
        return IndexRange("0", None, None)
    lows, highs = zip(*(scope.bounds(index - Linear(0, bases[0])) for index in indices))
    lo = None if any(not e or e.terms for e in lows) else min(e.constant for e in lows)
    hi = None if any(not e or e.terms for e in highs) else max(e.constant for e in highs)
    terms = [a.text if k == 1 else f"{a.text} * {k}" for a, k in bases[0].items()]
    return IndexRange(" + ".join(terms) or "0", lo, hi)


@entry_point
def infer_range(idx_expr: ExprCursor, scope: ForCursor | IfCursor) -> IndexRange:
    """Its range over the loops strictly inside `scope`. Other variables stay in the base."""
    expect(idx_expr, ExprCursor, "a cursor to an index")
    expect(scope, ForCursor | IfCursor, "a cursor to a loop or an if")
    if not idx_expr.type().is_indexable() or not scope.is_ancestor_of(idx_expr):
        raise SchedcValueError(f"{idx_expr!r} is not an index within {scope!r}")
    inside = Scope(scope.body() if isinstance(scope, ForCursor) else scope)
    return _range_of([inside.linear(idx_expr)], inside)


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
    inside = Scope(loop.body())
    touched = [inside.touched(access, buffer_dim) for access in uses]
    if not any(touched) and any(len(access.idx()) for access in uses):
        raise SchedcValueError(f"`{buffer_name}` has no dimension {buffer_dim}")
    indices = [index for found in touched for index in found or ()]
    return _range_of(None if None in touched else indices, inside)
