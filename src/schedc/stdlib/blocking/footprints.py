"""The smallest window of a buffer that a block touches."""

from __future__ import annotations

import re
from typing import NamedTuple

from schedc import SchedulingError
from schedc.API_cursors import BlockCursor, Cursor, ForCursor
from schedc.stdlib.expression_text import substituted, tidied
from schedc.stdlib.inspecting.traversal import Access, accesses


class Extent(NamedTuple):
    """The half-open range of one dimension."""

    lo: str
    hi: str
    is_point: bool

    @property
    def length(self) -> str:
        return tidied(f"({self.hi}) - ({self.lo})")

    def __str__(self) -> str:
        return self.lo if self.is_point else f"{self.lo}:{self.hi}"


def footprint(block: BlockCursor, buffer: str) -> list[Extent]:
    """Guards are not considered, and indices are taken to be monotonic: stage_mem checks both."""
    uses = [a for a in accesses(block) if a.name() == buffer and list(a.idx())]
    if not uses:
        raise SchedulingError(f"the block indexes no buffer `{buffer}`")
    boxes = [[_extent(block, use, index) for index in use.idx()] for use in uses]
    return [_hull(block, list(extents)) for extents in zip(*boxes)]


def window_text(buffer: str, extents: list[Extent]) -> str:
    return f"{buffer}[{', '.join(map(str, extents))}]"


def constant_bound(block: BlockCursor, length: str) -> int | None:
    """A number that the length provably never exceeds, if one is to be found."""
    if length.isdigit():
        return int(length)
    # A bound comes from a `min` or a `%`, so it is one of the literals in the text.
    literals = sorted({int(digits) for digits in re.findall(r"\b\d+\b", length)})
    return next((bound for bound in literals if block.proves(f"{length} <= {bound}")), None)


def _extent(block: BlockCursor, use: Access, index: Cursor | tuple[Cursor, Cursor]) -> Extent:
    first, last = (
        (str(index[0]), f"({index[1]}) - 1") if isinstance(index, tuple) else [str(index)] * 2
    )
    scope = use.parent()
    while scope and scope != block.anchor():
        if isinstance(scope, ForCursor):
            ends = [{scope.name(): str(scope.lo())}, {scope.name(): f"({scope.hi()}) - 1"}]
            if _falls(first, scope.name()):
                ends.reverse()
            first, last = substituted(first, ends[0]), substituted(last, ends[1])
        scope = scope.parent()
    is_point = not isinstance(index, tuple) and tidied(first) == tidied(last)
    return Extent(tidied(first), tidied(f"({last}) + 1"), is_point)


def _falls(index: str, variable: str) -> bool:
    step = tidied(
        f"({substituted(index, {variable: '1'})}) - ({substituted(index, {variable: '0'})})"
    )
    return step.startswith("-") and step[1:].strip().isdigit()


def _hull(block: BlockCursor, extents: list[Extent]) -> Extent:
    lo, hi, _ = extents[0]
    for other in extents[1:]:
        lo, hi = _extreme(block, "min", lo, other.lo), _extreme(block, "max", hi, other.hi)
    return Extent(lo, hi, all(e.is_point and e.lo == lo for e in extents))


def _extreme(block: BlockCursor, which: str, a: str, b: str) -> str:
    both = f"{which}({a}, {b})"
    return a if a == b else next((e for e in (a, b) if block.proves(f"{both} == {e}")), both)
