"""Verdicts that need no solver. Each is either certain, or says nothing.

Starting z3 and asking it costs more than the rest of a typical rewrite.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from schedc.arith.terms import (
    Affine,
    Atom,
    Formula,
    IsZero,
    Lookup,
    conjuncts,
    substitute_formula,
    substitute_term,
)
from schedc.ir.node import Sym

LowerBound = Callable[[Affine], int | None]

_ROUND_NUMBER = 2**10 * 3**2 * 5 * 7  # large, and a multiple of most tile sizes


def contradicts_its_equations(formula: Formula, least: LowerBound = lambda term: None) -> bool:
    """Whether it folds to False once its own equations are put into it.

    Most questions of dependence do: two trips that touch one element turn out to be one trip.
    `least` gives lower bounds that hold wherever the formula does.
    """
    parts = conjuncts(formula)
    values: dict[Sym, Affine] = {}
    for part in parts:
        # With a choice or a quotient in a value, each substitution could double the terms.
        if type(part) is not IsZero or not part.holds or set(map(type, part.term.terms)) != {Sym}:
            continue
        for digit in _digits(part.term, least):
            zero = substitute_term(digit, values)
            for atom, sign in zero.terms.items():
                if type(atom) is Sym and abs(sign) == 1:
                    solved = {atom: Affine.of(atom).plus(zero, -sign)}
                    values = {v: substitute_term(t, solved) for v, t in values.items()} | solved
                    break
    return bool(values) and any(substitute_formula(part, values) is False for part in parts)


def _digits(zero: Affine, least: LowerBound) -> Iterator[Affine]:
    """Terms that are all zero if this one is: `8 * a + b` needs both to be, if -8 < b < 8."""
    for base in sorted({abs(c) for c in zero.terms.values()} - {1}):
        rest = Affine({a: c for a, c in zero.terms.items() if c % base}, zero.constant)
        if rest.terms and all(
            (bound := least(side)) is not None and bound > -base for side in (rest, -rest)
        ):
            yield rest
            zero = zero.plus(rest, -1) // base
            yield from _digits(zero, least)
            return
    yield zero


def hold_at_a_guess(
    formulas: Sequence[Formula], variables: Sequence[Sym], bounds: Mapping[Atom, Sequence[Affine]]
) -> bool:
    """Whether they all hold with large sizes, and each loop at its second trip or its first.

    `bounds` has terms that are non-negative, each under the last of the variables in it.
    """
    # An unknown that one equation pins, as a stride is, can have that value if nothing else asks.
    pins = {_pinned(formula): formula for formula in formulas}
    formulas = [f for f in formulas if (atom := _pinned(f)) is None or pins[atom] != f]
    for trip in 1, 0:
        values: dict[Sym, Affine] = {}
        for variable in variables:
            lows, highs = [], []
            for bound in bounds.get(variable, ()):
                rest = substitute_term(bound, values)
                if len(rest.terms) == 1 and (factor := rest.terms.get(variable, 0)):
                    if factor > 0:
                        lows.append(-(rest.constant // factor))
                    else:
                        highs.append(rest.constant // -factor)
            guess = max(lows, default=0) + trip
            values[variable] = Affine.of(min(guess, *highs) if highs else max(guess, _ROUND_NUMBER))
        if all(substitute_formula(formula, values) is True for formula in reversed(formulas)):
            return True
    return False


def _pinned(formula: Formula) -> Lookup | None:
    """The unknown, if the formula only gives a value to one that has no range or arguments."""
    if type(formula) is IsZero and formula.holds and len(formula.term.terms) == 1:
        (atom,) = formula.term.terms
        if type(atom) is Lookup and atom == Lookup(atom.function):
            return atom
    return None
