"""A statement and the loops round it, followed through the rewrites that copy those loops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from schedc import Condition, Index, Procedure
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    BinaryOpCursor,
    Cursor,
    ExprCursor,
    ForCursor,
    IfCursor,
    StmtCursor,
)
from schedc.stdlib.nests import distribute, lift_loop
from schedc.stdlib.ranges import at_least, at_most, divides, turn_of
from schedc.stdlib.traversal import Write, lineage, loops_around, trips, uses_variable, walk


@dataclass(eq=False)
class Axis:
    """Stands for whichever copy of a loop is round the statement."""

    name: str


class Nest:
    """Each method moves `proc` on. `axes` are the loops round the statement, outermost first."""

    def __init__(self, proc: Procedure, stmt: StmtCursor, axes: Sequence[Axis] = ()) -> None:
        """`axes` stand for the innermost loops."""
        self.proc, self._stmt = proc, stmt
        outer = loops_around(self.stmt)[: -len(axes) or None]
        self.axes = [*(Axis(loop.name()) for loop in outer), *axes]

    def summed(self, axes: Iterable[Axis]) -> list[Axis]:
        """Those all of whose trips write the same element."""
        stmt = self.stmt
        moved = {axis for index in stmt.idx() for axis in self.moving(index, self.axes)}
        owners = lineage(stmt.buffer())
        return [axis for axis in axes if axis not in moved and self[axis] not in owners]

    @property
    def stmt(self) -> Write:
        return cast(Write, self.proc.forward(self._stmt))

    def __getitem__(self, axis: Axis) -> ForCursor:
        return loops_around(self.stmt)[self.axes.index(axis)]

    def axis_of(self, loop: ForCursor) -> Axis:
        return self.axes[loops_around(self.stmt).index(self.proc.forward(loop))]

    def below(self, axis: Axis) -> list[Axis]:
        """The axis, and those within it."""
        return self.axes[self.axes.index(axis) :]

    def outermost(self, axes: Iterable[Axis]) -> Axis:
        return min(axes, key=self.axes.index)

    def moving(self, code: Cursor, axes: Iterable[Axis]) -> list[Axis]:
        """Those whose variables the code reads."""
        code = self.proc.forward(code)
        return [axis for axis in axes if uses_variable(code, self[axis])]

    def apply(self, rewrite: Callable[..., Procedure], *args: Any, **options: Any) -> None:
        given = (self[arg] if isinstance(arg, Axis) else arg for arg in args)
        self.proc = rewrite(self.proc, *given, **options)

    def divides(self, axis: Axis, size: int) -> bool:
        return size == 1 or divides(size, self[axis])

    def divide(self, axis: Axis, outer: Axis, inner: Axis, size: int, tail: str = "guard") -> None:
        """Two axes in the place of one, which may be either. `tail` is as for `divide_loop`, or
        `min` for a last tile that is shorter."""
        count, position = trips(self[axis]), self.axes.index(axis)
        is_even, how = self.divides(axis, size), "guard" if tail == "min" else tail
        self.apply(primitives.divide_loop, axis, size, [outer.name, inner.name], how, is_even)
        self.axes[position : position + 1] = outer, inner
        if tail == "min" and not is_even:
            self.apply(
                primitives.resize_loop, inner, 0, Index.min(size, count - size * self[outer])
            )
            self.apply(primitives.eliminate_dead_code, self[inner].body()[0])

    def split(self, axis: Axis, size: int, suffix: str = "o", tail: str = "min") -> Axis:
        """Gives the new axis over tiles. This one is then within a tile."""
        self.divide(axis, outer := Axis(axis.name + suffix), axis, size, tail)
        return outer

    def fork(self, code: Cursor | None = None) -> Nest:
        """Itself, or the first statement of a copy of its loops, to be rewritten apart."""
        return Nest(self.proc, self.stmt if code is None else statement_in(code), self.axes)

    def order(self, axes: Sequence[Axis]) -> None:
        """Make these the outermost of the loops from the first of them inwards."""
        start = self.axes.index(self.outermost(axes))
        for position, axis in enumerate(axes, start):
            if lifts := self.axes.index(axis) - position:
                self.apply(lift_loop, axis, lifts)
                self.axes.insert(position, self.axes.pop(position + lifts))

    def isolate(self, axis: Axis) -> None:
        """Leave only the statement, and the loops and guards round it, within the axis."""
        for depth in range(lineage(self.stmt).index(self[axis])):
            held = cast(StmtCursor, lineage(self.stmt)[depth])
            if len(held.expand()) > 1:
                self.apply(distribute, held)

    def guards(self, axis: Axis) -> list[IfCursor]:
        """The `if`s between the axis and the statement, innermost first."""
        return [s for s in lineage(self.stmt, self[axis]) if isinstance(s, IfCursor)]

    def gaps(self, axis: Axis) -> list[Index]:
        """The `margins` of those guards, as far as they have any."""
        found = (gap for guard in self.guards(axis) for gap in margins(guard.cond()))
        return [gap for gap in found if gap is not None]

    def sink_guards(self, axis: Axis) -> None:
        """Move them inside all the loops."""
        for inner in self.below(axis)[1:]:
            while isinstance(self[inner].parent(), IfCursor):
                self.apply(primitives.lift_scope, inner)

    def lift_guards(self, axis: Axis, staying: Iterable[Axis] = ()) -> None:
        """Move those that test none of the axes from this one inwards, nor `staying`, outside."""
        for guard in reversed(self.guards(axis)):
            if not self.moving(guard.cond(), [*self.below(axis), *staying]):
                while self[axis].is_ancestor_of(self.proc.forward(guard)):
                    self.apply(primitives.lift_scope, guard)

    def remove_guards(self, axis: Axis, tested: Sequence[Axis]) -> None:
        """Those within the axis that test any of these."""
        for guard in self.guards(axis):
            if self.moving(guard.cond(), tested):
                self.apply(primitives.remove_guard, guard)

    def square(self, axis: Axis) -> None:
        """Free the loops within the axis of bounds that use each other, by guards."""
        axes = self.below(axis)
        for inner in axes[1:]:
            loop, outer = self[inner], [self[each] for each in axes[: axes.index(inner)]]
            if self.moving(loop.lo(), axes) or self.moving(loop.hi(), axes):
                lo, hi = (
                    Index(loop.lo()).bounds(outer).least,
                    Index(loop.hi()).bounds(outer).greatest,
                )
                if lo is not None and hi is not None:
                    self.apply(primitives.resize_loop, inner, lo, at_least(self[inner], hi, lo))

    def narrow(self, axis: Axis) -> None:
        """Drop the trips at each end in which the guards let nothing run."""
        loop, inner = self[axis], [self[each] for each in self.below(axis)[1:]]
        best = [gap.bounds(inner).greatest if inner else gap for gap in self.gaps(axis)]
        lo, hi = span(loop, [gap for gap in best if gap is not None])
        if not (loop.proves(lo == loop.lo()) and loop.proves(hi == loop.hi())):
            self.apply(primitives.resize_loop, axis, lo, hi)

    def shorten(self, axes: Sequence[Axis]) -> None:
        """Give the innermost loops the bounds that their guards amount to, and tidy them."""
        for axis in axes if self.guards(axes[0]) else ():
            self.narrow(axis)
        self.apply(primitives.tidy, axes[0], keep_loops=True)


def margins(test: ExprCursor) -> Iterator[Index | None]:
    """For each conjunct, what is not negative just where that holds; or None."""
    op = test.op() if isinstance(test, BinaryOpCursor) else ""
    if not isinstance(test, BinaryOpCursor) or op not in ("and", "<", "<=", ">", ">="):
        yield None
    elif op == "and":
        yield from (*margins(test.lhs()), *margins(test.rhs()))
    elif test.lhs().type().is_indexable():
        yield (test.lhs() - test.rhs()) * (1 if op[0] == ">" else -1) - int(len(op) == 1)
    else:
        yield None


def span(loop: ForCursor, gaps: Iterable[Index]) -> tuple[Index, Index]:
    """The loop's trips in which none of the gaps that change steadily is negative."""
    lo, hi = start, end = Index(loop.lo()), Index(loop.hi())
    for gap in gaps:
        if turn := turn_of(loop, gap, ">="):
            if (gap.coefficient(loop) or 0) > 0:
                start = at_least(loop, turn.first, start)
            else:
                end = at_most(loop, turn.last, end)
    start = at_most(loop, start, hi) if start is not lo else lo
    return start, at_least(loop, end, start)


def all_hold(gaps: Iterable[Index]) -> Condition:
    test = Condition(True)
    for gap in gaps:
        test &= gap - gap.offset() >= -gap.offset()
    return test


def statement_in(code: Cursor) -> Write:
    return next(s for s in walk(code) if isinstance(s, Write))
