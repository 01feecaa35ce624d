"""An instruction as a row of data: its axes, each operand's shape and index map, and its cost."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from schedc import Procedure
from schedc.errors import entry_point
from schedc.forking import cached_property
from schedc.platforms.kit.operations import Operand, Operation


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
        uses = list(_uses(ast.parse(self.operation.statement)))
        found = []
        for operand in self.operation.operands:
            shape = tuple(extent(text, self.lanes, self.constant) for text in operand.shape)
            own = [(tuple(map(self._map, at)), w) for name, at, w in uses if name == operand.name]
            for index in dict.fromkeys(index for index, _ in own):
                found.append(Access(operand, shape, index, (index, True) in own))
        return tuple(found)

    def _map(self, e: ast.expr) -> IndexMap | None:
        numbers = _numbers(self.lanes, self.constant)
        match e:
            case ast.Subscript(ast.Name(name), index) if inner := self._map(index):
                return inner._replace(through=name)
            case ast.BinOp(top, ast.Div(), bottom):
                inner, group = self._map(top), _constant(_linear(bottom, numbers))
                return inner._replace(group=inner.group * group) if inner and group else None
        terms, axes = _linear(e, numbers), self.operation.axes
        if terms is None or terms.keys() - {"", *axes}:
            return None
        return IndexMap(tuple(terms.get(axis, 0) for axis in axes), terms.get("", 0))


def extent(text: str, lanes: int, constant: int | None) -> int | None:
    """The number that an expression in `W` and `K` stands for."""
    return _constant(_linear(ast.parse(text, mode="eval").body, _numbers(lanes, constant)))


def _numbers(lanes: int, constant: int | None) -> dict[str, int]:
    return {"W": lanes} | ({} if constant is None else {"K": constant})


def _uses(node: ast.AST) -> Iterator[tuple[str, list[ast.expr], bool]]:
    """Each name, with its indices and whether it is written there."""
    children: Iterator[ast.AST] = ast.iter_child_nodes(node)
    match node:
        case ast.Name(name, context):
            yield name, [], isinstance(context, ast.Store)
        case ast.Subscript(ast.Name(name), index, context):
            indices = index.elts if isinstance(index, ast.Tuple) else [index]
            yield name, indices, isinstance(context, ast.Store)
            children = iter(indices)
    for child in children:
        yield from _uses(child)


_Terms = dict[str, int]
"""The coefficient of each name, and under "" the constant."""


def _constant(terms: _Terms | None) -> int | None:
    return terms[""] if terms and terms.keys() == {""} else None


def _linear(e: ast.expr, numbers: Mapping[str, int]) -> _Terms | None:
    match e:
        case ast.Constant(int(value)):
            return {"": value}
        case ast.Name(name):
            return {"": numbers[name]} if name in numbers else {name: 1}
        case ast.UnaryOp(ast.USub(), operand):
            return _linear(ast.BinOp(ast.Constant(0), ast.Sub(), operand), numbers)
        case ast.BinOp(left, op, right):
            a, b = _linear(left, numbers), _linear(right, numbers)
            return a and b and _combined(a, op, b)
    return None


def _combined(a: _Terms, op: ast.operator, b: _Terms) -> _Terms | None:
    match op, _constant(a), _constant(b):
        case ast.Add() | ast.Sub(), _, _:
            sign = 1 if isinstance(op, ast.Add) else -1
            return {name: a.get(name, 0) + sign * b.get(name, 0) for name in a | b}
        case ast.Mult(), int(factor), _:
            return {name: factor * value for name, value in b.items()}
        case ast.Mult(), None, int():
            return _combined(b, op, a)
        case ast.Div(), int(top), int(bottom) if bottom:
            return {"": top // bottom}
    return None
