"""Reading an instruction's shape from its body, and laying it over a statement."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import NamedTuple

from schedc import ExoType, Index, Memory, Procedure, SchedcError, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    ArgCursor,
    BinaryOpCursor,
    CastCursor,
    ExprCursor,
    ExternFunctionCursor,
    ForCursor,
    LiteralCursor,
    ReadCursor,
    UnaryMinusCursor,
)
from schedc.stdlib.blocking.nest import Axis, Nest
from schedc.stdlib.blocking.products import arrays, is_target
from schedc.stdlib.traversal import Use, Write, children, solid, trips


@dataclass(eq=False)
class Lane(Axis):
    """One of an instruction's loops. A size argument may give it fewer trips than `size`."""

    size: int
    is_fixed: bool = True


class Operand(NamedTuple):
    """Each dimension is indexed by its lanes, as by the digits of a number."""

    name: str
    memory: type[Memory]
    type: ExoType
    dims: tuple[tuple[Lane, ...], ...]

    @property
    def lanes(self) -> list[Lane]:
        return [lane for dim in self.dims for lane in dim]


class Binding(NamedTuple):
    """An operand, and the copies of the expression that it stands for."""

    operand: Operand
    uses: list[ExprCursor]


class Match(NamedTuple):
    bindings: list[Binding]
    swaps: list[ExprCursor]  # the sums and products whose operands must change places


Hosts = Mapping[Lane, Axis]
"""The loop from which each of an instruction's loops is cut."""

_UNLIMITED = 1 << 16


class Unit:
    """An instruction that is a perfect nest round one write."""

    def __init__(self, instr: Procedure) -> None:
        self.instr, self._loops = instr, dict[Lane, ForCursor]()
        body = solid(instr.body())
        while len(body) == 1 and isinstance(loop := body[0], ForCursor):
            most, is_fixed = loop.limits(trips(loop))[1], trips(loop).constant() is not None
            self._loops[Lane(loop.name(), most or _UNLIMITED, is_fixed)] = loop
            body = solid(loop.body())
        if not self._loops or len(body) != 1 or not isinstance(write := body[0], Write):
            raise SchedulingError(
                f"`{instr.name()}` is not a perfect nest of loops round one write",
                hint="shape the code by hand, and use replace",
            )
        self.write, self.lanes, self.target = write, list(self._loops), self._operand(write)

    def _operand(self, use: Use) -> Operand:
        buffer, dims = use.buffer(), []
        for index in map(Index, use.idx()):
            steps = {lane: index.coefficient(loop) for lane, loop in self._loops.items()}
            lanes = sorted((n for n in steps if steps[n] != 0), key=lambda n: -(steps[n] or 0))
            digits = [prod(n.size for n in lanes[k + 1 :]) for k in range(len(lanes))]
            if [steps[lane] for lane in lanes] != digits or index.offset():
                raise SchedulingError(
                    f"`{self.instr.name()}` does not take each element of `{use.name()}` in turn",
                    at=use.span() if isinstance(use, Write) else None,
                    hint="shape the code by hand, and use replace",
                )
            dims.append(tuple(lanes))
        assert isinstance(buffer, ArgCursor)
        kind = ExoType.F32 if buffer.type() is ExoType.R else buffer.type()
        return Operand(use.name(), buffer.mem(), kind, tuple(dims))

    def matches(self, stmt: Write) -> Iterator[Match]:
        """The ways in which the statement has the instruction's arithmetic."""
        if type(stmt) is not type(self.write) or stmt.type() is not self.target.type:
            return
        for pairs, swaps in _overlaid(self.write.rhs(), stmt.rhs()):
            bound: dict[str, Binding] = {}
            for read, ours in pairs:
                if read.name() != self.target.name:
                    binding = bound.setdefault(read.name(), Binding(self._operand(read), []))
                    binding.uses.append(ours)
                elif not is_target(ours, stmt):
                    break
            else:
                if all(use.is_same_as(b.uses[0]) for b in bound.values() for use in b.uses):
                    yield Match(list(bound.values()), swaps)

    def takes(self, nest: Nest) -> bool:
        """Whether it has the statement's arithmetic, and its types are sure to hold the factors."""
        for match in self.matches(nest.stmt):
            with suppress(SchedcError):
                for operand, uses in match.bindings:
                    precision = operand.type.spelling()
                    primitives.precompute(nest.proc, uses, nest.stmt, [], "t", None, precision)
                return True
        return False

    def placings(self, nest: Nest, axes: Sequence[Axis], match: Match) -> list[tuple[float, Hosts]]:
        """The ways to cut the instruction's loops from these, each with a rough cost."""
        values = [nest.proc.forward(binding.uses[0]) for binding in match.bindings]
        operands = [self.target, *(binding.operand for binding in match.bindings)]
        moving = [[axis for axis in axes if not nest.summed([axis])]]
        moving += [nest.moving(e, axes) for e in values]
        uses_of: list[Sequence[Use]] = [[nest.stmt], *map(arrays, values)]
        ends = [
            [axis for use in uses if len(use.idx()) for axis in nest.moving(use.idx()[-1], axes)]
            for uses in uses_of
        ]

        def cost(lane: Lane, host: Axis) -> float | None:
            total = -0.01 * axes.index(host)
            for operand, moved, end in zip(operands, moving, ends):
                if host in moved and lane not in operand.lanes:
                    return None
                if lane in operand.lanes and host not in moved:  # partial sums, or repeated values
                    if operand is self.target and not nest.stmt.reduction():
                        return None
                    total += 1 if operand is self.target else 2
                total -= 0.1 * (operand.lanes[-1:] == [lane] and host in end)
            most = trips(nest[host]).limits()[1]
            return total + (0.5 if most is not None and most < lane.size else 0)

        options = [
            [(price, host) for host in axes if (price := cost(lane, host)) is not None]
            for lane in self.lanes
        ]
        found = (
            (sum(price for price, _ in choice), dict(zip(self.lanes, (host for _, host in choice))))
            for choice in product(*options)
        )
        return [(total, hosts) for total, hosts in found if self._may_share(hosts)]

    def _may_share(self, hosts: Hosts) -> bool:
        groups = (cut_from(hosts, host) for host in hosts.values())
        return all(len(group) == 1 or all(lane.is_fixed for lane in group) for group in groups)


def cut_from(hosts: Hosts, host: Axis) -> list[Lane]:
    return [lane for lane in hosts if hosts[lane] is host]


def size_of(hosts: Hosts, host: Axis) -> int:
    """How many of its trips one instruction does."""
    return prod(lane.size for lane in cut_from(hosts, host))


_Overlay = tuple[list[tuple[ReadCursor, ExprCursor]], list[ExprCursor]]


def _overlaid(theirs: ExprCursor, ours: ExprCursor) -> Iterator[_Overlay]:
    """Pairs each of the instruction's reads with what stands in its place."""
    is_conversion = isinstance(theirs, CastCursor) and not theirs.is_bitcast()
    if isinstance(read := theirs.arg() if is_conversion else theirs, ReadCursor):  # type: ignore[attr-defined]
        kind = ExoType.F32 if read.type() is ExoType.R else read.type()
        is_narrow = is_conversion or (kind.is_integer() and kind.bits() < 32)
        if is_narrow and isinstance(ours, CastCursor) and ours.arg().type() is kind:
            yield [(read, ours.arg())], []
        elif ours.type() in (kind, ExoType.R) or (is_narrow and ours.type().is_integer()):
            yield [(read, ours)], []
    elif _head(theirs) == _head(ours):
        parts, commutes = children(ours), _head(ours)[1] in ("+", "*")
        for order in (parts, parts[::-1])[: 1 + commutes]:
            for each in product(*(list(_overlaid(a, b)) for a, b in zip(children(theirs), order))):
                swaps = [e for _, inner in each for e in inner] + [ours] * (order is not parts)
                yield [pair for pairs, _ in each for pair in pairs], swaps


def _head(e: ExprCursor) -> tuple[object, object]:
    match e:
        case BinaryOpCursor():
            return 2, e.op()
        case ExternFunctionCursor():
            return len(e.args()), e.name()
        case CastCursor():
            return e.is_bitcast(), e.type()
        case LiteralCursor():
            return 0, e.value()
    return 1, "neg" if isinstance(e, UnaryMinusCursor) else e
