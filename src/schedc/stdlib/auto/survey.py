"""A procedure in numbers, at the sizes that matter: trips, strides and arithmetic.

These are estimates. They steer choices, and no proof rests on them.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from math import prod

from schedc import ExoType, Procedure
from schedc.authoring.cursors import (
    AllocCursor,
    ArgCursor,
    BinaryOpCursor,
    CallCursor,
    CastCursor,
    Cursor,
    ExprCursor,
    ExternFunctionCursor,
    ForCursor,
    IfCursor,
    LiteralCursor,
    ReadCursor,
    ReduceCursor,
    StmtCursor,
    StrideExprCursor,
    UnaryMinusCursor,
)
from schedc.authoring.queries import carried
from schedc.stdlib.auto.goal import Goal
from schedc.stdlib.traversal import Use, Write, children, exprs_in, lineage, uses_variable, walk

Values = Mapping[Cursor, float]  # by loop or argument

_SCATTER = 7919.0  # how far an index from data is taken to jump, from one trip to the next
_USUAL_TRIPS = 16.0
_OPERATORS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / (b or 1),
    "%": lambda a, b: a % (b or 1),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "and": min,
    "or": max,
    "min": min,
    "max": max,
}
# Cycles for which an operation keeps a vector unit busy. A math function takes `_FUNCTION`.
_SIMPLE, _FUNCTION = 0.3, 7.0
_CYCLES = {"/": 3.0, "%": 4.0, "//": 4.0, "sqrt": 5.0}
_CYCLES |= dict.fromkeys("if min max abs fma select relu floor ceil trunc round".split(), 0.5)  # noqa: SIM905


@dataclass(frozen=True, eq=False)
class Touch:
    """One access of data. `place` is its indices midway through the loops round it."""

    cursor: Use
    buffer: ArgCursor | AllocCursor
    shape: tuple[float, ...]
    place: tuple[float, ...]
    moves: Mapping[ForCursor, tuple[float, ...]]  # from one trip to the next, where it does move
    owners: tuple[ForCursor, ...]  # the loops in each trip of which the buffer is new
    is_indirect: bool

    @property
    def writes(self) -> bool:
        return isinstance(self.cursor, Write)

    @cached_property
    def element(self) -> int:
        """Bytes."""
        return max(1, (32 if self.buffer.type() is ExoType.R else self.buffer.type().bits()) // 8)

    @property
    def size(self) -> float:
        """Bytes in the whole buffer."""
        return self.element * prod(self.shape)

    @cached_property
    def address(self) -> float:
        return self._flat(self.place)

    @cached_property
    def steps(self) -> dict[ForCursor, float]:
        """Elements from one trip to the next, for the loops that move it."""
        return {loop: self._flat(move) for loop, move in self.moves.items()}

    def _flat(self, indices: Iterable[float]) -> float:
        return sum(index * prod(self.shape[dim + 1 :]) for dim, index in enumerate(indices))


@dataclass(eq=False)
class Body:
    """The statements of one loop that are in no deeper loop."""

    loops: tuple[ForCursor, ...]  # outermost first
    runs: float
    touches: list[Touch] = field(default_factory=list)
    arithmetic: float = 0.0  # cycles a run
    calls: int = 0

    @property
    def work(self) -> float:
        """Cycles in all, roughly, for scalar code whose data is near."""
        moves = sum(bool(touch.shape) for touch in self.touches)
        return self.runs * (self.arithmetic + 0.5 * moves + 0.7 * self.calls)


class Survey:
    """One version of a procedure. Code that the sizes rule out is left out."""

    def __init__(self, proc: Procedure, goal: Goal) -> None:
        self.proc, self.goal, self.sizes = proc, goal, goal.sizes(proc)
        self.trips: dict[ForCursor, float] = {}
        self.middles: dict[ForCursor, float] = {}
        self.bodies: list[Body] = []
        self.carried = cache(carried)
        values: Values = {a: self.sizes[a.name()] for a in proc.args() if a.name() in self.sizes}
        self._visit(proc.body(), Body((), 1.0), values)

    @staticmethod
    def of(proc: Procedure, goal: Goal) -> Survey:
        """Most stages leave most procedures alone, so the last survey is kept."""
        last: Survey | None = goal.memo.get("survey")
        if not last or last.proc is not proc:
            last = goal.memo["survey"] = Survey(proc, goal)
        return last

    def within(self, loop: ForCursor) -> list[Body]:
        return [body for body in self.bodies if loop in body.loops]

    def touches(self, loop: ForCursor) -> list[Touch]:
        return [touch for body in self.within(loop) for touch in body.touches]

    def work(self, loop: ForCursor) -> float:
        return sum(body.work for body in self.within(loop))

    def is_scheduled(self, loop: ForCursor) -> bool:
        """Whether it holds instructions already."""
        return any(body.calls for body in self.within(loop))

    def heavy_bodies(self, share: float = 0.001) -> list[Body]:
        """Those of plain statements that do at least that share of the work, heaviest first."""
        least = share * sum(body.work for body in self.bodies)
        plain = [b for b in self.bodies if b.work > least and not self.is_scheduled(b.loops[-1])]
        return sorted(plain, key=lambda body: -body.work)

    def body_of(self, loop: ForCursor) -> Body | None:
        loop = self.proc.forward(loop)
        return next((body for body in self.bodies if body.loops[-1] == loop), None)

    def _visit(self, stmts: Iterable[StmtCursor], body: Body, values: Values) -> None:
        for s in stmts:
            if s.is_noop():
                continue
            if isinstance(s, ForCursor):
                lo, count = value_of(s.lo(), values), self._trips(s, body, values)
                self.trips[s], self.middles[s] = count, lo + (count - 1) / 2
                self.bodies.append(inner := Body((*body.loops, s), body.runs * count))
                self._visit(s.body(), inner, {**values, s: self.middles[s]})
            elif isinstance(s, IfCursor):
                branches = [s.body(), s.orelse()]
                if self._is_settled(s.cond()):
                    branches = [branches[not value_of(s.cond(), values)]]
                self._count(s.cond(), body, values)
                for branch in filter(None, branches):
                    self._visit(branch, body, values)  # type: ignore[arg-type]
            elif isinstance(s, CallCursor):
                body.calls += 1
            elif isinstance(s, Write):
                self._count(s, body, values)

    def _is_settled(self, test: ExprCursor) -> bool:
        """Whether the sizes alone decide it."""
        reads = exprs_in(test, ReadCursor)
        return all(e.name() in self.sizes and isinstance(e.declaration(), ArgCursor) for e in reads)

    def _trips(self, loop: ForCursor, around: Body, values: Values) -> float:
        """Where data gives the bounds, the loop's runs are taken to share an array between them."""
        if not (from_data(loop.lo()) or from_data(loop.hi())):
            return max(value_of(loop.hi(), values) - value_of(loop.lo(), values), 0.0)
        for e in exprs_in(loop.body(), ReadCursor):
            row = next(iter(e.idx()), None)
            if isinstance(row, ReadCursor) and row.declaration() == loop:
                count = self._shape(e.buffer(), values)[0] / max(self._outer(loop, around), 1)
                return count if count > 1 else _USUAL_TRIPS
        return _USUAL_TRIPS

    def _outer(self, loop: ForCursor, around: Body) -> float:
        return prod(self.trips[outer] for outer in around.loops if uses_variable(loop.hi(), outer))

    def _count(self, code: Cursor, body: Body, values: Values) -> None:
        for e in _data_parts(code):
            if isinstance(e, Use):
                body.touches.append(self._touch(e, body.loops, values))
            body.arithmetic += _cycles(e)

    def _touch(self, e: Use, loops: tuple[ForCursor, ...], values: Values) -> Touch:
        buffer, indices = e.buffer(), list(e.idx())
        place = tuple(value_of(index, values) for index in indices)
        moves = {}
        for loop in loops if indices else ():
            later = {**values, loop: values[loop] + 1}
            move = tuple(round(value_of(i, later) - at, 6) for i, at in zip(indices, place))
            if any(move):
                moves[loop] = move
        owners = tuple(loop for loop in loops if loop in lineage(buffer))
        shape = self._shape(buffer, values)
        return Touch(e, buffer, shape, place, moves, owners, any(map(from_data, indices)))

    def _shape(self, buffer: ArgCursor | AllocCursor, values: Values) -> tuple[float, ...]:
        extents = buffer.shape() if buffer.is_tensor() else ()
        return tuple(max(value_of(extent, values), 1.0) for extent in extents)


def from_data(e: ExprCursor) -> bool:
    reads = exprs_in(e, ReadCursor)
    return any(len(read.idx()) or read.type().is_numeric() for read in reads)


def value_of(e: ExprCursor, values: Values) -> float:
    """A control expression's value, with exact division."""
    if isinstance(e, LiteralCursor):
        return float(e.value())
    if isinstance(e, StrideExprCursor):
        return 1.0
    operands = [value_of(operand, values) for operand in children(e)]
    if isinstance(e, ReadCursor) and operands:
        return _SCATTER * sum(operands)
    if isinstance(e, ReadCursor):
        known = None if e.type().is_numeric() else values.get(e.declaration())
        return _SCATTER * sum(values.values()) if known is None else known
    if isinstance(e, UnaryMinusCursor):
        return -operands[0]
    name = _operation(e)
    is_known = name in _OPERATORS and not e.type().is_numeric()
    return _OPERATORS[name](*operands) if is_known else sum(operands)


def _operation(e: Cursor) -> str:
    if isinstance(e, BinaryOpCursor):
        return e.op()
    return e.name() if isinstance(e, ExternFunctionCursor) else ""


def _data_parts(code: Cursor) -> Iterator[ExprCursor | Write]:
    for e in walk(code, node_first=False):
        if isinstance(e, ExprCursor | Write) and e.type().is_numeric():
            yield e


def arithmetic_in(code: Cursor) -> float:
    return sum(map(_cycles, _data_parts(code)))


def _cycles(e: Cursor) -> float:
    if isinstance(e, BinaryOpCursor | ExternFunctionCursor):
        return _CYCLES.get(_operation(e), _SIMPLE if isinstance(e, BinaryOpCursor) else _FUNCTION)
    return _SIMPLE if isinstance(e, CastCursor | UnaryMinusCursor | ReduceCursor) else 0.0
