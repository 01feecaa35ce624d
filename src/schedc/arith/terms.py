"""Affine terms and formulas. They are defined together because each can hold the other.

Integers are unbounded here. The constructors fold whatever is constant, so many questions are
answered by the time that they are built.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import gcd
from typing import assert_never

from schedc.ir.node import Sym


class Affine:
    """`constant + sum(coefficient * atom)`. Never changed once made."""

    __slots__ = ("_hash", "constant", "terms")

    def __init__(self, terms: Mapping[Atom, int], constant: int = 0) -> None:
        self.terms = terms  # holds no zero coefficient
        self.constant = constant
        self._hash: int | None = None

    @staticmethod
    def of(value: Affine | Atom | int) -> Affine:
        if isinstance(value, Affine):
            return value
        return number(value) if isinstance(value, int) else Affine({value: 1})

    @property
    def value(self) -> int | None:
        """The number that this is, if it is one."""
        return None if self.terms else self.constant

    @property
    def linear(self) -> Affine:
        return Affine(self.terms) if self.constant else self

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Affine)
            and self.constant == other.constant
            and self.terms == other.terms
        )

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((self.constant, frozenset(self.terms.items())))
        return self._hash

    def plus(self, other: Affine, factor: int = 1) -> Affine:
        """`self + factor * other`."""
        if not other.terms:
            shift = factor * other.constant
            return Affine(self.terms, self.constant + shift) if shift else self
        terms = dict(self.terms)
        for atom, coefficient in other.terms.items():
            if total := terms.get(atom, 0) + factor * coefficient:
                terms[atom] = total
            else:
                terms.pop(atom, None)
        return Affine(terms, self.constant + factor * other.constant)

    def __add__(self, other: Term) -> Affine:
        if isinstance(other, Affine):
            return self.plus(other)
        if isinstance(other, int):
            return Affine(self.terms, self.constant + other)
        return self.plus(Affine({other: 1}))

    def __sub__(self, other: Term) -> Affine:
        return self.plus(other if isinstance(other, Affine) else Affine.of(other), -1)

    def __mul__(self, factor: int) -> Affine:
        terms = {a: c * factor for a, c in self.terms.items()} if factor else {}
        return Affine(terms, self.constant * factor)

    def __neg__(self) -> Affine:
        return self * -1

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

    def __repr__(self) -> str:
        return " + ".join([*(f"{c}*{a!r}" for a, c in self.terms.items()), str(self.constant)])


@lru_cache(maxsize=1024)
def number(value: int) -> Affine:
    """Shared, so that its hash is found once."""
    return Affine({}, int(value))


ZERO = Affine({})
_MINUS_ONE = Affine({}, -1)


@dataclass(frozen=True)
class Quotient:
    numerator: Affine
    divisor: int


@dataclass(frozen=True)
class Choice:
    condition: Formula
    then: Affine
    otherwise: Affine


@dataclass(frozen=True)
class Lookup:
    """A function of which only the range is known: an index array, a stride, a havocked value."""

    function: Hashable
    args: tuple[Affine, ...] = ()
    least: int | None = None
    greatest: int | None = None


Atom = Sym | Quotient | Choice | Lookup
Term = Affine | Sym | int


@dataclass(frozen=True)
class NonNegative:
    term: Affine


@dataclass(frozen=True)
class IsZero:
    term: Affine
    holds: bool = True


@dataclass(frozen=True)
class Junction:
    """All of the parts, or any of them."""

    is_all: bool
    parts: tuple[Formula, ...]


@dataclass(frozen=True)
class Quantified:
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
    terms: dict[Atom, int] = {}
    constant = term.constant
    for atom, factor in term.terms.items():
        image = values.get(atom) if isinstance(atom, Sym) else _substitute_atom(atom, values)
        if image is not None:
            constant += factor * image.constant
        for part, coefficient in ((atom, 1),) if image is None else image.terms.items():
            if total := terms.get(part, 0) + factor * coefficient:
                terms[part] = total
            else:
                del terms[part]
    return Affine(terms, constant)


def _substitute_atom(atom: Quotient | Choice | Lookup, values: Mapping[Sym, Affine]) -> Affine:
    match atom:
        case Quotient():
            return substitute_term(atom.numerator, values) // atom.divisor
        case Choice():
            branches = substitute_term(atom.then, values), substitute_term(atom.otherwise, values)
            return choice(substitute_formula(atom.condition, values), *branches)
        case Lookup():
            args = tuple([substitute_term(arg, values) for arg in atom.args])
            return Affine.of(Lookup(atom.function, args, atom.least, atom.greatest))
    assert_never(atom)


def substitute_formula(formula: Formula, values: Mapping[Sym, Affine]) -> Formula:
    """Quantified variables are always fresh, so none is captured."""
    match formula:
        case NonNegative():
            return non_negative(substitute_term(formula.term, values))
        case bool():
            return formula
        case IsZero():
            zero = is_zero(substitute_term(formula.term, values))
            return zero if formula.holds else negate(zero)
        case Junction():
            return _junction(formula.is_all, [substitute_formula(p, values) for p in formula.parts])
        case Quantified():
            return Quantified(
                formula.is_all, formula.variables, substitute_formula(formula.body, values)
            )
    assert_never(formula)


def atoms(subject: Affine | Formula) -> Iterator[Atom]:
    """Every atom at any depth, each after those inside it. Some may come twice."""
    match subject:
        case Affine():
            for atom in subject.terms:
                if type(atom) is not Sym:
                    for part in _parts(atom):
                        yield from atoms(part)
                yield atom
        case NonNegative() | IsZero():
            yield from atoms(subject.term)
        case Junction():
            for formula in subject.parts:
                yield from atoms(formula)
        case Quantified():
            yield from atoms(subject.body)


def _parts(atom: Atom) -> tuple[Affine | Formula, ...]:
    match atom:
        case Quotient():
            return (atom.numerator,)
        case Choice():
            return atom.condition, atom.then, atom.otherwise
        case Lookup():
            return atom.args
    return ()


def mentions(subject: Affine | Formula, variables: Iterable[Sym]) -> bool:
    return not set(variables).isdisjoint(atoms(subject))
