"""Choosing instructions: the largest pattern that fits, from the root of a statement down."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from schedc import DRAM, Memory, Procedure, Window
from schedc.authoring.cursors import ExprCursor
from schedc.libs.memories import DRAM_STACK
from schedc.platforms import Platform
from schedc.platforms.kit import Place
from schedc.stdlib.vectorizer.patterns import Pattern, patterns
from schedc.stdlib.vectorizer.terms import Term

Binding = tuple[ExprCursor, type[Memory]]
"""An expression, and the memory of the temporary that it must be computed into."""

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
            need = f"to load {_layout(value)}"
        elif target.place is not Place.REGISTER and (is_move or target.place is not Place.MEMORY):
            need = f"to store {_layout(target)}"
        elif is_move:
            source = (value.args or (value,))[0].type
            need = (
                f"to {'bitcast' if value.op == 'bitcast' else 'convert'} {source} to {value.type}"
            )
        elif value.op == "count":
            need = f"to make {value.type} of an index" + " that moves unevenly" * (
                not value.constant
            )
        elif value.op.startswith("if "):
            need = f"to choose between {value.type} values by comparing {value.args[0].type}"
        else:
            need = f"for `{value.op}` on {value.type}"
        super().__init__(need)


def _layout(access: Term) -> str:
    name = f"`{access.element.name()}` " if isinstance(access.element, Window) else ""
    return f"{name}({access.type}, {_LAYOUTS[access.place].format(access.constant)})"


@dataclass
class _Fit:
    """A pattern laid over a statement."""

    target: Term
    constant: int | None = None
    loose: list[tuple[Term, Place]] = field(default_factory=list)  # operands yet to be computed


class Selector:
    def __init__(self, platform: Platform, lanes: int, fma: bool) -> None:
        self.platform, self.library, self.lanes, self.fma = platform, platform.library, lanes, fma
        self.kinds = self.library.with_lanes(lanes)

    def home(self, precision: str) -> type[Memory]:
        """A type that has no register with this many lanes waits on the stack."""
        return self.kinds[precision].memory if precision in self.kinds else DRAM_STACK

    def instruction(self, target: Term, value: Term, tail: str = "") -> Procedure:
        """The one instruction that does the whole statement."""
        for instruction, fit in self._candidates(target, value, tail):
            if not fit.loose:
                return instruction
        raise Missing(target, value)

    def bindings(self, target: Term, value: Term, tail: str = "") -> list[Binding]:
        """The temporaries, inner first, after which each statement is one instruction."""
        failure = None
        for _, fit in self._candidates(target, value, tail):
            try:
                return [b for term, place in fit.loose for b in self._computed(term, place)]
            except Missing as missing:
                failure = missing  # the last and smallest pattern names what is really missing
        raise failure or Missing(target, value)

    def _computed(self, term: Term, place: Place) -> list[Binding]:
        assert term.cursor is not None
        if place is Place.SCALAR:
            return [(term.cursor, DRAM)]
        temporary = Term("read", term.type, place=place)
        return [*self.bindings(temporary, term), (term.cursor, self.home(term.type))]

    def _candidates(self, target: Term, value: Term, tail: str) -> Iterator[tuple[Procedure, _Fit]]:
        # A pattern that is a bare operand copies or stores a value that is computed first.
        roots = dict.fromkeys([value.op, "read"])
        types = dict.fromkeys(term.type for term in (target, *value.walk()))
        kinds = [self.kinds[precision] for precision in types if precision in self.kinds]
        shaped = [p for root in roots for kind in kinds for p in patterns(kind).get(root, ())]
        fits = [(p, fit) for p in shaped if (fit := self._fit(p, target, value))]
        for pattern, fit in sorted(fits, key=lambda pair: (-pair[0].size, len(pair[1].loose))):
            if self.fma or not pattern.kind.table[pattern.name].contracts:
                found = self.library.instruction(pattern.kind, pattern.name + tail, fit.constant)
                if found is not None:
                    yield found, fit

    def _fit(self, pattern: Pattern, target: Term, value: Term) -> _Fit | None:
        if (pattern.target.type, pattern.target.place) != (target.type, target.place):
            return None
        if value.is_uniform and pattern.value.args and target.place is Place.REGISTER:
            return None  # scalar code computes it once, for all the lanes
        fit = _Fit(target, None if target.constant is None else int(target.constant))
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
            return shape.constant == term.constant and math.copysign(1, term.constant) > 0
        if term.is_uniform and shape is not pattern.value and shape.op != "cast":
            return False
        return all(self._matches(pattern, a, b, fit) for a, b in zip(shape.args, term.args))

    def _is_operand(self, place: Place | None, term: Term, fit: _Fit) -> bool:
        if term.op == "read" and term.place is place:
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
