"""An instruction as a row of data: its axes, each operand's shape and index map, and its cost."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass
from operator import add, floordiv, mul, sub
from typing import NamedTuple

from schedc import Index, Procedure
from schedc.authoring.cursors import BinaryOpCursor, ExprCursor, ForCursor, ReadCursor
from schedc.errors import entry_point
from schedc.forking import cached_property
from schedc.platforms.kit.operations import Operand, Operation
from schedc.stdlib.traversal import Write, walk


@entry_point
class Axis(NamedTuple):
    name: str
    trips: int | None  # None: an operand gives them
    reduces: bool  # all its trips write the same elements


@entry_point
class IndexMap(NamedTuple):
    """The index `(steps · axes + offset) / group`, or else an element of the operand `through`."""

    steps: tuple[int, ...]
    offset: int = 0
    group: int = 1
    through: str = ""


@entry_point
class Access(NamedTuple):
    """One way in which an operand is used. An extent or an index of no such form is None."""

    operand: Operand
    shape: tuple[int | None, ...]
    indices: tuple[IndexMap | None, ...]
    is_written: bool


@entry_point
@dataclass(frozen=True, eq=False)
class Row:
    """An operation at one number of lanes and one constant, and the instruction that does it.

    `cost` is roughly how many machine operations it takes. `by_lane` marks a fallback, which leaves
    the vector unit to handle its lanes one at a time.
    """

    operation: Operation
    lanes: int
    constant: int | None
    instruction: Procedure
    cost: int
    by_lane: bool

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        written = [at for use in self.accesses if use.is_written for at in use.indices]
        moves = [at.steps if at else [1] * len(self.operation.axes) for at in written]
        return tuple(
            Axis(name, extent(trips, self.lanes, self.constant), not any(m[k] for m in moves))
            for k, (name, trips) in enumerate(self.operation.axes.items())
        )

    @cached_property
    def accesses(self) -> tuple[Access, ...]:
        """In the order of the signature. An operand that is indexed in two ways has two."""
        code = list(walk(self.instruction.body()))
        loops = [s for s in code if isinstance(s, ForCursor) and s.name() in self.operation.axes]
        uses, found = [e for e in code if isinstance(e, ReadCursor | Write)], []
        for operand in self.operation.operands:
            shape = tuple(extent(text, self.lanes, self.constant) for text in operand.shape)
            own = [
                (tuple(_index_map(at, loops) for at in use.idx()), isinstance(use, Write))
                for use in uses
                if use.name() == operand.name
            ]
            for index in dict.fromkeys(index for index, _ in own):
                found.append(Access(operand, shape, index, (index, True) in own))
        return tuple(found)


def _index_map(e: ExprCursor, loops: list[ForCursor]) -> IndexMap | None:
    if isinstance(e, ReadCursor) and len(e.idx()) == 1:
        inner = _index_map(e.idx()[0], loops)
        return inner and inner._replace(through=e.name())
    if isinstance(e, BinaryOpCursor) and e.op() == "/" and e.constant() is None:
        inner = _index_map(e.lhs(), loops)
        return inner and inner._replace(group=inner.group * int(Index(e.rhs())))
    steps = Index(e).terms()
    on_axes = tuple(steps.pop(Index(loop), 0) for loop in loops)
    return None if steps else IndexMap(on_axes, Index(e).offset())


_OPERATORS: dict[type, Callable[..., int]] = {
    ast.Add: add,
    ast.Sub: sub,
    ast.Mult: mul,
    ast.Div: floordiv,
}


def extent(text: str, lanes: int, constant: int | None) -> int | None:
    """The number that an expression in `W` and `K` stands for."""

    def value(e: ast.expr) -> int | None:
        match e:
            case ast.Constant(int(number)):
                return number
            case ast.Name(name):
                return {"W": lanes, "K": constant}.get(name)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                a, b = value(left), value(right)
                is_defined = a is not None and b is not None and (b or type(op) is not ast.Div)
                return _OPERATORS[type(op)](a, b) if is_defined else None
        return None

    return value(ast.parse(text, mode="eval").body)
