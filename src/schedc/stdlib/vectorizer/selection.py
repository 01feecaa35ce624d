"""Choosing instructions: the largest pattern that fits, from the root of a statement down."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from schedc import DRAM, Memory, Window
from schedc.authoring.cursors import ExprCursor
from schedc.libs.memories import DRAM_STACK
from schedc.platforms import Platform
from schedc.platforms.kit import Place, Row
from schedc.platforms.kit.operations import INTEGERS, bits
from schedc.stdlib.vectorizer.patterns import Pattern, patterns
from schedc.stdlib.vectorizer.terms import Term

Binding = tuple[ExprCursor, type[Memory]]
"""An expression, and the memory of the temporary that it must be computed into."""

BY_WAY_OF_THE_STACK = 4  # what that adds to an instruction's cost
_LAYOUTS = {
    Place.MEMORY: "adjacent elements",
    Place.STRIDED: "elements at a stride",
    Place.EVERY: "elements {} apart",
    Place.REVERSED: "elements in reverse",
    Place.GROUPS: "one element for each {} lanes",
    Place.GATHER: "elements chosen by an index array",
    Place.SCALAR: "one value for all lanes",
    Place.ELEMENT: "one element for all lanes",
    None: "elements at irregular indices",
}


class Missing(Exception):
    """No instruction does this. The text completes "has no instruction ..."."""

    def __init__(self, target: Term, value: Term) -> None:
        is_move = value.op in ("cast", "bitcast", "read")
        if target.is_uniform:
            need = f"to combine the lanes of {value.type} by `{value.op}`"
        elif value.op == "read" and value.place is not Place.REGISTER:
            need = f"to load {described(value)}"
        elif target.place is not Place.REGISTER and (is_move or target.place is not Place.MEMORY):
            need = f"to store {described(target)}"
        elif is_move:
            source = (value.args or (value,))[0].type
            need = (
                f"to {'bitcast' if value.op == 'bitcast' else 'convert'} {source} to {value.type}"
            )
        elif value.op == "look_up":
            need = f"to look up `{value.element}`; it needs a table of constant length, and a "
            need += "masked or clamped index that is no wider than an entry"
        elif value.op == "count":
            need = f"to make {value.type} of an index" + " that moves unevenly" * (
                not value.constant
            )
        elif value.op.startswith("if "):
            need = f"to choose between {value.type} values by comparing {value.args[0].type}"
        else:
            need = f"for `{value.op}` on {value.type}"
        super().__init__(need)


def described(access: Term) -> str:
    """An access, for a message."""
    name = f"`{access.element.name()}` " if isinstance(access.element, Window) else ""
    layout = "entries of a table" if access.op == "look_up" else _LAYOUTS[access.place]
    return f"{name}({access.type}, {layout.format(access.constant)})"


@dataclass
class _Fit:
    """A pattern laid over a statement."""

    target: Term
    constant: int | None = None
    loose: list[tuple[Term, Place]] = field(default_factory=list)  # operands yet to be computed


class _Tile(NamedTuple):
    """One step of a statement: a term, where it goes, and what the step costs."""

    term: Term
    home: type[Memory] | None  # None: the statement's own target
    cost: float


class Selector:
    def __init__(self, platform: Platform, lanes: int, fma: bool, flushes: bool) -> None:
        self.platform, self.library, self.lanes = platform, platform.library, lanes
        self.kinds = self.library.with_lanes(lanes)
        self.fma, self.flushes = fma, flushes

    def home(self, precision: str) -> type[Memory]:
        """A type that has no register with this many lanes waits on the stack."""
        return self.kinds[precision].memory if precision in self.kinds else DRAM_STACK

    def row(self, precision: str, name: str, constant: int | None = None) -> Row | None:
        """The instruction of this name, if the options allow it."""
        meaning = self.kinds[precision].table.get(name) if precision in self.kinds else None
        if not meaning or meaning.contracts > self.fma or meaning.flushes > self.flushes:
            return None
        constant = constant if meaning.has_constant else None
        return self.library.row(self.kinds[precision], name, constant)

    def price(self, precision: str, name: str, constant: int | None = None) -> float:
        """Its cost, which is infinite if there is none. Renaming a register is free."""
        if (row := self.row(precision, name, constant)) is None:
            return math.inf
        verb, _, source = name.partition("_")
        keeps_bits = {source, precision} <= set(INTEGERS) and bits(source) == bits(precision)
        return (
            0
            if name == "copy" or verb == "bitcast" or (verb == "from" and keeps_bits)
            else row.cost
        )

    def whole(self, target: Term, value: Term, tail: str = "") -> Row:
        """The one instruction that does the whole statement."""
        for pattern, fit in self._candidates(target, value, tail):
            if not fit.loose and (
                row := self.row(pattern.kind.type, pattern.name + tail, fit.constant)
            ):
                return row
        raise Missing(target, value)

    def bindings(self, target: Term, value: Term, tail: str = "") -> list[Binding]:
        """The temporaries, inner first, after which each statement is one instruction."""
        tiles = self._tiles(target, value, tail)
        return [(term.cursor, home) for term, home, _ in tiles if home and term.cursor]

    def cost(self, target: Term, value: Term) -> float:
        """That of a statement in a loop, with what all lanes share left out."""
        try:
            tiles = self._tiles(target, value)
        except Missing:
            return math.inf
        return sum(
            {t.term.key: t.cost for t in tiles if not (t.home and t.term.is_uniform)}.values()
        )

    def _tiles(self, target: Term, value: Term, tail: str = "") -> list[_Tile]:
        failure = None
        for pattern, fit in self._candidates(target, value, tail):
            try:
                tiles = [tile for term, place in fit.loose for tile in self._computed(term, place)]
            except Missing as missing:
                failure = missing  # the last and smallest pattern names what is really missing
            else:
                cost = self.price(pattern.kind.type, pattern.name, fit.constant)
                cost += sum(tile.cost for tile in tiles if tile.term is value)
                return [*tiles, _Tile(value, None, cost)]
        raise failure or Missing(target, value)

    def _computed(self, term: Term, place: Place) -> list[_Tile]:
        if place is Place.SCALAR:
            return [_Tile(term, DRAM, 0)]
        *tiles, last = self._tiles(Term("read", term.type, place=place), term)
        cost = last.cost + BY_WAY_OF_THE_STACK * (place is not Place.REGISTER)
        return [*tiles, _Tile(term, self.home(term.type), cost)]

    def _candidates(self, target: Term, value: Term, tail: str) -> Iterator[tuple[Pattern, _Fit]]:
        """The largest first, and of those that are alike, the cheapest."""
        # A pattern that is a bare operand copies or stores a value that is computed first.
        roots = dict.fromkeys([value.op, "read"])
        types = dict.fromkeys(
            self.kinds if target.group else (t.type for t in (target, *value.walk()))
        )
        kinds = [self.kinds[precision] for precision in types if precision in self.kinds]
        shaped = [p for root in roots for kind in kinds for p in patterns(kind).get(root, ())]
        fits = [(p, fit) for p in shaped if (fit := self._fit(p, target, value))]

        def rank(pair: tuple[Pattern, _Fit]) -> tuple[int, int]:
            return -pair[0].size, len(pair[1].loose)

        def price(pair: tuple[Pattern, _Fit]) -> float:
            return self.price(pair[0].kind.type, pair[0].name + tail, pair[1].constant)

        for _, alike in groupby(sorted(fits, key=rank), key=rank):
            yield from (pair for pair in sorted(alike, key=price) if price(pair) < math.inf)

    def _fit(self, pattern: Pattern, target: Term, value: Term) -> _Fit | None:
        wanted = pattern.target
        if (wanted.type, wanted.place, wanted.group) != (target.type, target.place, target.group):
            return None
        if value.is_uniform and pattern.value.args and target.place is Place.REGISTER:
            return None  # scalar code computes it once, for all the lanes
        fit = _Fit(target, int(target.constant) if target.constant and not target.group else None)
        if not self._matches(pattern, pattern.value, value, fit):
            return None
        is_circular = target.element is None and (value, target.place) in fit.loose
        return None if is_circular else fit

    def _matches(self, pattern: Pattern, shape: Term, term: Term, fit: _Fit) -> bool:
        if shape.type != term.type:
            return False
        if shape == pattern.target:
            return term.op == "read" and term.element == fit.target.element
        if shape.op == "read":
            if shape.place is Place.GATHER and shape.index_type != term.index_type:
                return False
            return self._is_operand(shape.place, term, fit)
        if shape.op != term.op or len(shape.args) != len(term.args):
            return False
        if shape.op in ("literal", "count"):
            if term.constant is None:
                return False
            if shape.constant is None and float(term.constant).is_integer():
                fit.constant = int(term.constant)
                return True
            return shape.constant == term.constant and str(term.constant) != "-0.0"
        if term.is_uniform and shape is not pattern.value and shape.op != "cast":
            return False
        return all(self._matches(pattern, a, b, fit) for a, b in zip(shape.args, term.args))

    def _is_operand(self, place: Place | None, term: Term, fit: _Fit) -> bool:
        if term.op == "read" and term.place is place and not term.is_computed_element:
            fit.constant = fit.constant if term.constant is None else int(term.constant)
            if term.element != fit.target.element:
                return True
            if place is not Place.REGISTER:
                return False
            # A call may not write what it is also given, so it is given a copy.
        if place is Place.SCALAR:
            can_compute = term.is_uniform
        else:
            can_compute = place is (Place.REGISTER if term.type in self.kinds else Place.MEMORY)
        if can_compute and place is not None and term.cursor is not None:
            fit.loose.append((term, place))
            return True
        return False
