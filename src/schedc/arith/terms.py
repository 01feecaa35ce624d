"""Affine terms and formulas. They are defined together because each can hold the other.

Integers are unbounded here. The constructors fold whatever is constant, so many questions are
answered by the time that they are built.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Set
from functools import lru_cache
from itertools import count
from math import gcd
from typing import NamedTuple, assert_never

from schedc.ir.limits import require_expanded_depth
from schedc.ir.node import Sym
from schedc.ir.sums import Sum


class Affine(Sum["Atom"]):
    """A sum of atoms."""

    __slots__ = ()

    @staticmethod
    def of(value: Affine | Atom | int) -> Affine:
        if isinstance(value, Affine):
            return value
        return number(value) if isinstance(value, int) else Affine({value: 1})

    def __floordiv__(self, divisor: int) -> Affine:
        """Floor division by a positive number. Whole multiples of it come out of the quotient."""
        whole = {a: c // divisor for a, c in self.terms.items() if c % divisor == 0}
        rest = {a: c for a, c in self.terms.items() if c % divisor}
        result = Affine(whole, self.constant // divisor)
        if not rest:
            return result
        common = gcd(divisor, *rest.values())
        rest = {a: c // common for a, c in rest.items()}
        numerator = Affine(rest, self.constant % divisor // common)
        return result + Affine.of(Quotient(numerator, divisor // common))

    def __mod__(self, divisor: int) -> Affine:
        return self.plus(self // divisor, -divisor)


@lru_cache(maxsize=1024)
def number(value: int) -> Affine:
    """Shared, so that its hash is found once."""
    return Affine({}, int(value))


ZERO = Affine({})
_MINUS_ONE = Affine({}, -1)


_serials = count()


class Compound:
    """An atom that is made of other terms.

    `min(a, b)` and `a % 8` each hold `a` twice, so a nest of them is small only as a graph. No walk
    may enter one compound twice, and a compound keeps what would otherwise take a walk to find.
    """

    __slots__ = ("_fields", "_hash", "_serial", "depth", "parts", "size", "variables")

    def __init__(self, fields: Hashable, parts: tuple[Affine | Formula, ...]) -> None:
        self._fields, self._hash, self._serial = fields, hash(fields), next(_serials)
        self.parts = parts
        variables, size, depth = set(), 1, 1
        for part in parts:
            for atom in _outer_atoms(part):
                if isinstance(atom, Sym):
                    variables.add(atom)
                    size += 1
                else:
                    variables |= atom.variables
                    size, depth = size + atom.size, max(depth, atom.depth + 1)
        self.variables: Set[Sym] = variables
        self.size: int = size  # as a tree of atoms
        self.depth: int = depth
        require_expanded_depth(depth)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)) or self._hash != other._hash:
            return False
        if self._serial != other._serial:
            if self._fields != other._fields:
                return False
            self._serial = other._serial = min(self._serial, other._serial)  # known to be equal
        return True

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self._fields}"


class Quotient(Compound):
    __match_args__ = ("numerator", "divisor")
    __slots__ = __match_args__

    def __init__(self, numerator: Affine, divisor: int) -> None:
        self.numerator, self.divisor = numerator, divisor
        super().__init__((numerator, divisor), (numerator,))


class Choice(Compound):
    __match_args__ = ("condition", "then", "otherwise")
    __slots__ = __match_args__

    def __init__(self, condition: Formula, then: Affine, otherwise: Affine) -> None:
        self.condition, self.then, self.otherwise = parts = condition, then, otherwise
        super().__init__(parts, parts)


class Lookup(Compound):
    """A function of which only the range is known: an index array, a stride, a havocked value."""

    __match_args__ = ("function", "args", "least", "greatest")
    __slots__ = __match_args__

    def __init__(
        self,
        function: Hashable,
        args: tuple[Affine, ...] = (),
        least: int | None = None,
        greatest: int | None = None,
    ) -> None:
        self.function, self.args, self.least, self.greatest = function, args, least, greatest
        super().__init__((function, args, least, greatest), args)


Atom = Sym | Quotient | Choice | Lookup
Term = Affine | Sym | int


class NonNegative(NamedTuple):
    term: Affine


class IsZero(NamedTuple):
    term: Affine
    holds: bool = True


class Junction(NamedTuple):
    """All of the parts, or any of them."""

    is_all: bool
    parts: tuple[Formula, ...]


class Quantified(NamedTuple):
    is_all: bool
    variables: tuple[Sym, ...]
    body: Formula


Formula = bool | NonNegative | IsZero | Junction | Quantified


def _divided(term: Affine, divisor: int) -> Affine:
    return Affine({a: c // divisor for a, c in term.terms.items()}, term.constant // divisor)


def non_negative(term: Affine) -> Formula:
    if not term.terms:
        return term.constant >= 0
    common = gcd(*term.terms.values())
    return NonNegative(term if common == 1 else _divided(term, common))


def is_zero(term: Affine) -> Formula:
    if not term.terms:
        return term.constant == 0
    common = gcd(*term.terms.values())
    return term.constant % common == 0 and IsZero(term if common == 1 else _divided(term, common))


def at_most(a: Term, b: Term) -> Formula:
    return non_negative(Affine.of(b).plus(Affine.of(a), -1))


def less(a: Term, b: Term) -> Formula:
    gap = Affine.of(b).plus(Affine.of(a), -1)
    return non_negative(Affine(gap.terms, gap.constant - 1))


def equal(a: Term, b: Term) -> Formula:
    return is_zero(Affine.of(a).plus(Affine.of(b), -1))


def within(lo: Term, value: Term, hi: Term) -> Formula:
    """`lo <= value < hi`."""
    value = Affine.of(value)
    above, below = at_most(lo, value), less(value, hi)
    is_open = type(above) is NonNegative and type(below) is NonNegative
    return Junction(True, (above, below)) if is_open else all_of((above, below))


def _junction(is_all: bool, formulas: Iterable[Formula]) -> Formula:
    parts: list[Formula] = []
    for formula in formulas:
        if type(formula) is bool:
            if formula is not is_all:
                return formula
        elif type(formula) is Junction and formula.is_all is is_all:
            parts += formula.parts
        else:
            parts.append(formula)
    if len(parts) > 1:
        return Junction(is_all, tuple(parts))
    return parts[0] if parts else is_all


def all_of(formulas: Iterable[Formula]) -> Formula:
    return _junction(True, formulas)


def any_of(formulas: Iterable[Formula]) -> Formula:
    return _junction(False, formulas)


def negate(formula: Formula) -> Formula:
    match formula:
        case bool():
            return not formula
        case NonNegative():
            return NonNegative(_MINUS_ONE.plus(formula.term, -1))
        case IsZero():
            return IsZero(formula.term, not formula.holds)
        case Junction():
            return Junction(not formula.is_all, tuple(map(negate, formula.parts)))
        case Quantified():
            return Quantified(not formula.is_all, formula.variables, negate(formula.body))
    assert_never(formula)


def implies(premise: Formula, conclusion: Formula) -> Formula:
    return any_of([negate(premise), conclusion])


def for_all(variables: Iterable[Sym], body: Formula) -> Formula:
    names = tuple(variables)
    if isinstance(body, bool) or not names:
        return body
    return Quantified(True, names, body)


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    if isinstance(formula, Junction) and formula.is_all:
        return formula.parts
    return () if formula is True else (formula,)


def choice(condition: Formula, then: Term, otherwise: Term) -> Affine:
    a, b = Affine.of(then), Affine.of(otherwise)
    if isinstance(condition, bool) or a == b:
        return a if condition else b
    return Affine.of(Choice(condition, a, b))


def substitute_term(term: Affine, values: Mapping[Sym, Affine]) -> Affine:
    return _term_image(term, values, {})


def substitute_formula(formula: Formula, values: Mapping[Sym, Affine]) -> Formula:
    """Quantified variables are always fresh, so none is captured."""
    return _formula_image(formula, values, {})


_Images = dict[Atom, Affine]


def _term_image(term: Affine, values: Mapping[Sym, Affine], done: _Images) -> Affine:
    terms: dict[Atom, int] = {}
    constant = term.constant
    for atom, factor in term.terms.items():
        if isinstance(atom, Sym):
            image = values.get(atom)
        elif values.keys().isdisjoint(atom.variables):
            image = None
        elif (image := done.get(atom)) is None:
            image = done[atom] = _compound_image(atom, values, done)
        if image is not None:
            constant += factor * image.constant
        for part, coefficient in ((atom, 1),) if image is None else image.terms.items():
            if total := terms.get(part, 0) + factor * coefficient:
                terms[part] = total
            else:
                del terms[part]
    return Affine(terms, constant)


def _compound_image(
    atom: Quotient | Choice | Lookup, values: Mapping[Sym, Affine], done: _Images
) -> Affine:
    match atom:
        case Quotient():
            return _term_image(atom.numerator, values, done) // atom.divisor
        case Choice():
            branches = [_term_image(term, values, done) for term in (atom.then, atom.otherwise)]
            return choice(_formula_image(atom.condition, values, done), *branches)
        case Lookup():
            args = tuple([_term_image(arg, values, done) for arg in atom.args])
            return Affine.of(Lookup(atom.function, args, atom.least, atom.greatest))
    assert_never(atom)


def _formula_image(formula: Formula, values: Mapping[Sym, Affine], done: _Images) -> Formula:
    match formula:
        case NonNegative():
            return non_negative(_term_image(formula.term, values, done))
        case bool():
            return formula
        case IsZero():
            zero = is_zero(_term_image(formula.term, values, done))
            return zero if formula.holds else negate(zero)
        case Junction():
            parts = [_formula_image(part, values, done) for part in formula.parts]
            return _junction(formula.is_all, parts)
        case Quantified():
            body = _formula_image(formula.body, values, done)
            return Quantified(formula.is_all, formula.variables, body)
    assert_never(formula)


def _outer_atoms(subject: Affine | Formula) -> Iterable[Atom]:
    """The atoms that are inside no other."""
    match subject:
        case Affine():
            return subject.terms
        case NonNegative() | IsZero():
            return subject.term.terms
        case Junction():
            return [atom for part in subject.parts for atom in _outer_atoms(part)]
        case Quantified():
            return _outer_atoms(subject.body)
    return ()


def atoms(subject: Affine | Formula) -> Iterator[Atom]:
    """Every atom at any depth, once, and after those inside it."""
    found: dict[Atom, None] = {}
    _collect(subject, found)
    return iter(found)


def _collect(subject: Affine | Formula, found: dict[Atom, None]) -> None:
    for atom in _outer_atoms(subject):
        if atom not in found:
            for part in () if isinstance(atom, Sym) else atom.parts:
                _collect(part, found)
            found[atom] = None


def mentions(subject: Affine | Formula, variables: Iterable[Sym]) -> bool:
    wanted = set(variables)
    return any(
        atom in wanted if isinstance(atom, Sym) else not wanted.isdisjoint(atom.variables)
        for atom in _outer_atoms(subject)
    )
