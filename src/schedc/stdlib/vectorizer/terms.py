"""Statements as typed trees, in which each read says how it moves from lane to lane."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from math import prod
from typing import NamedTuple

from schedc import Index, Memory, Window
from schedc.authoring.cursors import (
    ArgCursor,
    BinaryOpCursor,
    BlockCursor,
    CastCursor,
    ExprCursor,
    ExternFunctionCursor,
    ForCursor,
    IfCursor,
    LiteralCursor,
    ReadCursor,
    ReduceCursor,
    StmtCursor,
    UnaryMinusCursor,
)
from schedc.platforms.kit import Place
from schedc.stdlib.traversal import Use, Write, children, exprs_in, inner_stmts, walk


class Term(NamedTuple):
    """An operator, `cast`, `bitcast`, `literal`, `read`, `index` or `count`. So is a pattern.

    An `index` is a control value as data. A `count` is one that grows by `constant` a lane. A
    `look_up` reads a table of `constant` entries, at the index that its one operand computes.
    """

    op: str
    type: str
    args: tuple[Term, ...] = ()
    place: Place | None = None  # of a read; None if no load could follow it
    constant: float | None = None  # a literal's value, or the K of a read's place
    element: Window | str | None = None  # what a read names; in a pattern, the operand
    cursor: ExprCursor | None = None
    index_type: str = ""  # of the array that a gather takes its indices from

    @property
    def is_uniform(self) -> bool:
        """Whether it is the same in every lane."""
        if self.op == "read":
            return self.place in (Place.SCALAR, Place.ELEMENT)
        return self.op != "count" and all(arg.is_uniform for arg in self.args)

    @property
    def is_computed_element(self) -> bool:
        """Such as `x[k]` for a variable `k`. No instruction can be given a window there."""
        parts = walk(self.cursor) if self.cursor and self.place is Place.ELEMENT else ()
        return any(isinstance(part, CastCursor) for part in parts)

    @property
    def group(self) -> int | None:
        """How many adjacent lanes share each element of a register, if several do."""
        return int(self.constant) if self.place is Place.REGISTER and self.constant else None

    @property
    def key(self) -> Term:
        """What terms that are written alike have in common."""
        return self._replace(args=tuple(arg.key for arg in self.args), cursor=None)

    def standing_for(self, other: Term) -> Term:
        """With the other's cursor on each part that has none."""
        args = tuple(arg.standing_for(other) for arg in self.args)
        return self._replace(args=args, cursor=self.cursor or other.cursor)

    def walk(self) -> Iterator[Term]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    def converted(self, precision: str) -> Term:
        if self.op == "literal" and not self.type:
            return self._replace(type=precision)
        return self if self.type == precision else Term("cast", precision, (self,))


def operation(op: str, args: list[Term]) -> Term:
    """An operator works in the type of its operands. On narrow integers, it is cut back to that."""
    precision = next((arg.type for arg in args if arg.type), "f32")
    return Term(op, precision, tuple(arg if arg.type else arg.converted(precision) for arg in args))


def compared_data(condition: ExprCursor) -> list[ExprCursor]:
    """The operands of the comparisons of data within a condition."""
    if condition.type().is_numeric():
        return [condition]
    parts = children(condition) if condition.type().is_bool() else ()
    return [e for part in parts for e in compared_data(part)]


def is_control(e: ExprCursor) -> bool:
    return e.type().is_bool() and not compared_data(e)


class Step(NamedTuple):
    """An index that is `(scale * lane + the same in every lane) / group`."""

    scale: int
    group: int = 1


class Lanes:
    """Reads code in which the variable of `loop` runs over `count` lanes."""

    def __init__(
        self, loop: ForCursor, count: int = 1, registers: Collection[type[Memory]] = ()
    ) -> None:
        self.loop, self.count, self.registers = loop, count, registers
        self._variable = loop.name()

    def is_local(self, use: Use) -> bool:
        buffer = use.buffer()
        return isinstance(buffer, StmtCursor) and self.loop.is_ancestor_of(buffer)

    def varies(self, e: ExprCursor) -> bool:
        return any(
            self.is_local(read) if read.type().is_numeric() else self._is_lane(read)
            for read in exprs_in(e, ReadCursor)
        )

    def parts_lanes(self, branch: IfCursor) -> bool:
        """Whether it tests data that differs from lane to lane."""
        return any(map(self.varies, compared_data(branch.cond())))

    def _is_lane(self, read: ReadCursor) -> bool:
        return read.name() == self._variable and read.declaration() == self.loop

    def step(self, index: ExprCursor) -> Step | None:
        """None if the index moves in some other way."""
        if isinstance(index, ReadCursor) and self._is_lane(index):
            return Step(1)
        if isinstance(index, CastCursor):  # it is computed from data
            return None if self.varies(index) else Step(0)
        steps = [self.step(child) for child in children(index)]
        if all(step == Step(0) for step in steps):
            return Step(0)
        if isinstance(index, UnaryMinusCursor) and steps[0] and steps[0].group == 1:
            return Step(-steps[0].scale)
        if not isinstance(index, BinaryOpCursor) or not (steps[0] and steps[1]):
            return None
        left, right, op = steps[0], steps[1], index.op()
        if (op in ("+", "-") and right == Step(0)) or (op == "+" and left == Step(0)):
            return left if left.scale else right
        if op == "/" and left.scale == 1:
            return Step(1, left.group * (index.rhs().constant() or 1))
        if left.group > 1 or right.group > 1:
            return None
        if op in ("+", "-"):
            return Step(left.scale + (right.scale if op == "+" else -right.scale))
        if op == "*":
            factor = (index.rhs() if left.scale else index.lhs()).constant() or 0
            return Step((left.scale or right.scale) * factor)
        return left if op == "%" and (index.rhs().constant() or 1) % self.count == 0 else None

    def access(self, use: Use) -> Term:
        indices = list(use.idx())
        place, constant = self._layout(indices)
        if use.buffer().mem() in self.registers:
            place, constant = Place.REGISTER, self._sharing(use)
        elif self.is_local(use):
            place, constant = Place.MEMORY, None
        elif place is Place.STRIDED:
            constant = self._spacing(use)
        elif place is None and isinstance(use, ReadCursor) and (found := self._look_up(use)):
            return found
        read = Term("read", use.type().spelling(), (), place, constant, Window(use))
        if place is not Place.GATHER:
            return read
        (index,) = (i for i in indices if isinstance(i, ReadCursor) and self.step(i) is None)
        return read._replace(index_type=index.buffer().type().spelling())

    def moving(self, use: Use) -> list[ExprCursor]:
        """Its indices that differ from lane to lane."""
        return [index for index in use.idx() if self.step(index) != Step(0)]

    def _sharing(self, use: Use) -> int | None:
        """For a register with fewer elements than there are lanes, how many lanes take each."""
        parts = (e for index in self.moving(use) for e in walk(index))
        quotients = [e for e in parts if isinstance(e, BinaryOpCursor) and e.op() == "/"]
        is_short = quotients and (list(use.buffer().shape())[-1].constant() or 0) < self.count
        return quotients[0].rhs().constant() if is_short else None

    def _spacing(self, use: Use) -> int | None:
        """The stride of the dimension that moves, if it is constant."""
        buffer, indices = use.buffer(), list(use.idx())
        if use.declaration() != buffer or (isinstance(buffer, ArgCursor) and buffer.is_window()):
            return None
        later = list(buffer.shape())[indices.index(self.moving(use)[0]) + 1 :]
        return prod(extent.constant() or 0 for extent in later) or None

    def _look_up(self, use: ReadCursor) -> Term | None:
        (index, *others), extent = self.moving(use), list(use.buffer().shape())[-1]
        if others or index != list(use.idx())[-1]:
            return None
        length = extent.constant() if isinstance(index, CastCursor) else None
        while isinstance(index, BinaryOpCursor) and index.op() == "+":
            index, *others = (side for side in children(index) if self.step(side) != Step(0))
            if others:
                return None
        if not isinstance(index, CastCursor):
            return None
        args = (self.term(index.arg()),)
        return Term("look_up", use.type().spelling(), args, constant=length, element=Window(use))

    def _layout(self, indices: list[ExprCursor]) -> tuple[Place | None, int | None]:
        moving = [(index, step) for index in indices if (step := self.step(index)) != Step(0)]
        if len(moving) != 1:
            return None if moving else Place.ELEMENT if indices else Place.SCALAR, None
        ((index, step),) = moving
        if step is None:
            is_gather = isinstance(index, ReadCursor) and self._layout(list(index.idx()))[0]
            return Place.GATHER if is_gather == Place.MEMORY else None, None
        if step == Step(1):
            return Place.MEMORY if index == indices[-1] else Place.STRIDED, None
        if step == Step(-1) and index == indices[-1]:
            return Place.REVERSED, None
        if step.group > 1:
            return Place.GROUPS, step.group
        return Place.EVERY, step.scale

    def term(self, e: ExprCursor) -> Term:
        return self._term(e)._replace(cursor=e)

    def _term(self, e: ExprCursor) -> Term:
        if isinstance(e, ReadCursor):
            return self.access(e)
        if isinstance(e, LiteralCursor):
            return Term("literal", "", constant=e.value())
        if isinstance(e, UnaryMinusCursor) and isinstance(number := e.arg(), LiteralCursor):
            return Term("literal", "", constant=-number.value())
        if isinstance(e, CastCursor) and not e.arg().type().is_numeric():
            return self._index_as_data(e.arg(), e.type().spelling())
        args = [self.term(child) for child in children(e)]
        match e:
            case CastCursor() if e.is_bitcast():
                return Term("bitcast", e.type().spelling(), (args[0],))
            case CastCursor():
                return args[0].converted(e.type().spelling())
            case BinaryOpCursor():
                return operation(e.op(), args)
            case UnaryMinusCursor():
                return operation("neg", args)
            case ExternFunctionCursor():
                return operation("approx_" * e.is_approx() + e.name(), args)
        return Term(
            "read", e.type().spelling(), place=Place.SCALAR, element=str(e)
        )  # a config field

    def _index_as_data(self, index: ExprCursor, precision: str) -> Term:
        if not self.varies(index):
            return Term("index", precision, element=str(index))
        step = Index(index).coefficient(self.loop)
        return Term("count", precision, constant=step, element=str(index))

    def computations(self, scope: StmtCursor | None = None) -> Iterator[Write | IfCursor]:
        """The loop's writes. A choice between two values counts as one."""
        for s in inner_stmts(scope or self.loop):
            if isinstance(s, Write) or (isinstance(s, IfCursor) and self.parts_lanes(s)):
                yield s
            else:
                yield from self.computations(s)

    def statement(self, s: Write | IfCursor) -> tuple[Term, Term]:
        """What is written, and its new value. An `if` is a choice between two values."""
        if isinstance(s, IfCursor):
            test, orelse = s.cond(), s.orelse()
            assert isinstance(test, BinaryOpCursor) and isinstance(orelse, BlockCursor)
            (target, then), (_, other) = (self.statement(b[0]) for b in (s.body(), orelse))
            tested = [self.term(e) for e in children(test)]
            return target, Term(f"if {test.op()}", target.type, (*tested, then, other))
        target, value = self.access(s), self.term(s.rhs())
        value = value.converted(target.type)
        return target, operation("+", [target, value]) if isinstance(s, ReduceCursor) else value


class Trips(Lanes):
    """Reads a loop that is yet to be divided. A group of whole vectors then counts as a scalar."""

    def _layout(self, indices: list[ExprCursor]) -> tuple[Place | None, int | None]:
        place, constant = super()._layout(indices)
        if place is Place.GROUPS and constant and constant % self.count == 0:
            return Place.ELEMENT, None
        return place, constant
