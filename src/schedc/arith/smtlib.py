"""Formulas as SMT-LIB text."""

from __future__ import annotations

from collections.abc import Hashable
from typing import assert_never

from schedc.arith.terms import (
    Affine,
    Atom,
    Choice,
    Formula,
    IsZero,
    Junction,
    Lookup,
    NonNegative,
    Quantified,
    Quotient,
)
from schedc.ir.node import Sym

_SPELLED_OUT = 16  # a compound of more atoms is defined once, and then named


def _number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


class Script:
    """The declarations and assertions of one query.

    Names are given in order of appearance, so questions of one shape have one text. That makes
    verdicts repeat from run to run, and lets them be cached.
    """

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.has_quantifier = False
        self.has_function = False
        self._names: dict[Hashable, str] = {}
        self._ranged: set[str] = set()
        self._bound: tuple[Sym, ...] = ()  # by the enclosing quantifiers
        self._defined: dict[tuple[Atom, tuple[Sym, ...]], str] = {}

    def assume(self, formula: Formula) -> None:
        text = self.formula(formula)  # may add declarations, which must come first
        self.lines.append(f"(assert {text})")

    def formula(self, formula: Formula) -> str:
        match formula:
            case bool():
                return "true" if formula else "false"
            case NonNegative():
                return f"(>= {self.term(formula.term)} 0)"
            case IsZero():
                return f"({'=' if formula.holds else 'distinct'} {self.term(formula.term)} 0)"
            case Junction():
                parts = " ".join([self.formula(part) for part in formula.parts])
                return f"({'and' if formula.is_all else 'or'} {parts})"
            case Quantified():
                self.has_quantifier = True
                bound = self._binders(formula.variables)
                outer, self._bound = self._bound, (*self._bound, *formula.variables)
                body = self.formula(formula.body)
                self._bound = outer
                return f"({'forall' if formula.is_all else 'exists'} ({bound}) {body})"
        assert_never(formula)

    def term(self, term: Affine) -> str:
        parts = [
            self._atom(atom) if c == 1 else f"(* {_number(c)} {self._atom(atom)})"
            for atom, c in term.terms.items()
        ]
        if term.constant or not parts:
            parts.append(_number(term.constant))
        return parts[0] if len(parts) == 1 else f"(+ {' '.join(parts)})"

    def _atom(self, atom: Atom) -> str:
        if isinstance(atom, Sym):
            return self._name(atom, 0)
        if atom.size <= _SPELLED_OUT:
            return self._compound(atom)
        params = tuple(dict.fromkeys(v for v in self._bound if v in atom.variables))
        if (atom, params) not in self._defined:
            body = self._compound(atom)
            name = self._defined[atom, params] = f"d{len(self._defined)}"
            self.lines.append(f"(define-fun {name} ({self._binders(params)}) Int {body})")
        call = " ".join([self._defined[atom, params], *map(self._atom, params)])
        return f"({call})" if params else call

    def _binders(self, variables: tuple[Sym, ...]) -> str:
        return " ".join([f"({self._name(v, 0)} Int)" for v in variables])

    def _compound(self, atom: Quotient | Choice | Lookup) -> str:
        match atom:
            case Quotient():
                return f"(div {self.term(atom.numerator)} {atom.divisor})"
            case Choice():
                condition = self.formula(atom.condition)
                return f"(ite {condition} {self.term(atom.then)} {self.term(atom.otherwise)})"
            case Lookup():
                return self._lookup(atom)
        assert_never(atom)

    def _lookup(self, atom: Lookup) -> str:
        text = self._name((atom.function, len(atom.args)), len(atom.args))
        if atom.args:
            self.has_function = True
            text = f"({text} {' '.join([self.term(arg) for arg in atom.args])})"
        if atom.variables.isdisjoint(self._bound) and text not in self._ranged:
            self._ranged.add(text)
            if atom.least is not None:
                self.lines.append(f"(assert (>= {text} {_number(atom.least)}))")
            if atom.greatest is not None:
                self.lines.append(f"(assert (<= {text} {_number(atom.greatest)}))")
        return text

    def _name(self, key: Hashable, arity: int) -> str:
        name = self._names.get(key)
        if name is None:
            name = self._names[key] = f"v{len(self._names)}"
            self.lines.append(f"(declare-fun {name} ({' Int' * arity}) Int)")
        return name
