"""What is known at some point, and what follows from it: by bounds first, and only then by z3."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, product

from schedc.arith import solver
from schedc.arith.shortcuts import contradicts_its_equations, hold_at_a_guess
from schedc.arith.solver import Verdict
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
    all_of,
    atoms,
    conjuncts,
    for_all,
    less,
    mentions,
    negate,
    non_negative,
    substitute_formula,
)
from schedc.ir.node import Sym

_ELIMINATION_STEPS = 48
_CHOICES = 4  # each doubles the work
_SPLITS = 64  # of a choice in a sum into its cases, in the search for one bound
_INSTANCES = 256
_LONG_CHAIN = 64  # of facts, past which indexing would recurse too deeply


class Facts:
    """A conjunction of formulas. `assume` gives a new one."""

    __slots__ = ("_bounds", "_earlier", "_least", "_ranks", "formulas")

    def __init__(self, formulas: tuple[Formula, ...] = (), earlier: Facts | None = None) -> None:
        self.formulas = formulas
        self._earlier = earlier  # its formulas are the first of these
        self._ranks: dict[Sym, int] | None = None
        self._bounds: dict[Atom, list[Affine]] = {}
        self._least: dict[Affine, int | None] = {}

    def assume(self, formula: Formula) -> Facts:
        parts = conjuncts(formula)
        return Facts(self.formulas + parts, self) if parts else self

    def twin(self) -> Facts:
        """The same facts, for another search, which must not see this one's unfinished bounds."""
        return Facts(self.formulas, self)

    def proves(self, goal: Formula) -> bool:
        return self.evidently(goal) or self.verdict(negate(goal)) is Verdict.IMPOSSIBLE

    def verdict(self, formula: Formula) -> Verdict:
        """Whether the formula can hold here."""
        both = self.assume(formula)
        if formula is False or contradicts_its_equations(formula, both.least):
            return Verdict.IMPOSSIBLE
        variables = list(both._index())
        if hold_at_a_guess(both.formulas, variables, both._bounds):
            return Verdict.POSSIBLE
        return solver.decide(self._question(formula))

    def allows(self, formula: Formula) -> bool:
        """False only if the formula is proved never to hold here."""
        return self.verdict(formula) is not Verdict.IMPOSSIBLE

    def example(self, formula: Formula, terms: Sequence[Affine]) -> list[int] | None:
        return solver.example(self._question(formula), terms)

    def evidently(self, goal: Formula) -> bool:
        """Whether bounds alone prove the goal."""
        match goal:
            case NonNegative():
                least = self.least(goal.term)
                return least is not None and least >= 0
            case IsZero() if goal in self.formulas:
                return True
            case IsZero():
                least, greatest = self.least(goal.term), self.greatest(goal.term)
                if goal.holds:
                    return least == greatest == 0
                return (least is not None and least > 0) or (greatest is not None and greatest < 0)
            case Junction():
                return (all if goal.is_all else any)(map(self.evidently, goal.parts))
        return goal is True

    def least(self, term: Affine) -> int | None:
        """A lower bound, found without the solver."""
        return self._least_of(term, iter(range(_SPLITS)))

    def _least_of(self, term: Affine, splits: Iterator[int]) -> int | None:
        if not term.terms:
            return term.constant
        linear = term.linear
        if linear not in self._least:
            self._least[linear] = None  # what a search that comes back to this term will find
            try:
                found = islice(self._lower_bounds(linear, 1, splits), _ELIMINATION_STEPS)
                self._least[linear] = max([b for b in found if b is not None], default=None)
            except BaseException:  # an interrupted search has no result
                del self._least[linear]
                raise
        least = self._least[linear]
        return None if least is None else least + term.constant

    def greatest(self, term: Affine) -> int | None:
        least = self.least(-term)
        return None if least is None else -least

    def _lower_bounds(
        self, term: Affine, scale: int, splits: Iterator[int]
    ) -> Iterator[int | None]:
        """Lower bounds of `term / scale`, got by replacing its innermost atom by a bound of that.

        Each step yields, with None if it has no bound yet, so that the caller can cap the work.
        """
        if not term.terms:
            yield -(-term.constant // scale)
            return
        yield None
        ranks = self._index()
        atom = _latest(term, ranks)
        coefficient = term.terms[atom]
        for bound in (*_own_bounds(atom), *self._bounds.get(atom, ())[::-1]):
            if (weight := bound.terms[atom]) * coefficient > 0:
                rest = (term * abs(weight)).plus(bound, -abs(coefficient))
                yield from self._lower_bounds(rest, scale * abs(weight), splits)
        if (
            isinstance(atom, Choice)
            and sum(isinstance(a, Choice) for a in term.terms) <= _CHOICES
            and (len(term.terms) == 1 or next(splits, None) is not None)
        ):
            # It is one value or the other, so the worse of their bounds holds.
            rest = term.plus(Affine.of(atom), -coefficient)
            values = atom.then, atom.otherwise
            cases = [self._least_of(rest.plus(value, coefficient), splits) for value in values]
            if cases[0] is not None and cases[1] is not None:
                yield -(-min(cases[0], cases[1]) // scale)

    def _index(self) -> dict[Sym, int]:
        """Rank the variables as they first appear, and file each bound under its latest atom."""
        if self._ranks is None:
            # Sibling loops share what is known outside them, and so its index.
            outer = self._earlier if self._earlier and len(self.formulas) < _LONG_CHAIN else None
            ranks = dict(outer._index()) if outer else {}
            bounds = dict(outer._bounds) if outer else {}
            for formula in self.formulas[len(outer.formulas) if outer else 0 :]:
                if type(formula) is NonNegative:
                    terms = [formula.term]
                elif type(formula) is IsZero and formula.holds:
                    terms = [formula.term, -formula.term]
                else:
                    continue
                for atom in atoms(terms[0]):
                    if type(atom) is Sym:
                        ranks.setdefault(atom, len(ranks))
                latest = _latest(terms[0], ranks)
                bounds[latest] = bounds.get(latest, []) + terms
            self._bounds, self._ranks = bounds, ranks
        return self._ranks

    def _question(self, formula: Formula) -> list[Formula]:
        """The facts and the formula, each universal fact giving way to its relevant instances."""
        question: list[Formula] = [f for f in self.formulas if not isinstance(f, Quantified)]
        question.append(_skolemized(formula))
        question += [bound for f in question for part in conjuncts(f) for bound in _unnested(part)]
        universals = [f for f in self.formulas if isinstance(f, Quantified) and f.is_all]
        if universals:
            found = (atom for f in question for atom in atoms(f) if isinstance(atom, Lookup))
            lookups = list(dict.fromkeys(found))
            for universal in universals:
                question += _instances(universal, lookups)
        return question


def _latest(term: Affine, ranks: dict[Sym, int]) -> Atom:
    """Later variables go first, and a compound atom goes just before the latest inside it."""

    def rank(atom: Atom) -> tuple[int, int]:
        if isinstance(atom, Sym):
            return ranks.get(atom, len(ranks)), 0
        return max([ranks.get(v, len(ranks)) for v in atom.variables], default=-1), atom.size

    return max(term.terms, key=rank) if len(term.terms) > 1 else next(iter(term.terms))


@lru_cache(maxsize=1024)
def _own_bounds(atom: Atom) -> list[Affine]:
    """Terms that are non-negative by what the atom is."""
    if type(atom) is Sym:
        return []
    term = Affine.of(atom)
    if isinstance(atom, Quotient):
        remainder = atom.numerator.plus(term, -atom.divisor)
        return [remainder, -remainder + (atom.divisor - 1)]
    if isinstance(atom, Choice):
        a, b = atom.otherwise, atom.then
        if atom.condition == less(b, a):  # a minimum
            return [a - term, b - term]
        return [term - a, term - b] if atom.condition == less(a, b) else []
    bounds = []
    if isinstance(atom, Lookup) and atom.least is not None:
        bounds.append(term - atom.least)
    if isinstance(atom, Lookup) and atom.greatest is not None:
        bounds.append(-term + atom.greatest)
    return bounds


def _unnested(fact: Formula) -> Iterator[Formula]:
    """What `i < min(min(a, b), c)` says of each operand. In a deep nest, z3 may not find it."""
    if type(fact) is not NonNegative:
        return
    nests = [a for a in fact.term.terms if type(a) is Choice and a.depth > _CHOICES]
    pending = [(fact.term, atom) for atom in nests]
    for term, atom in islice(pending, _INSTANCES):
        for bound in _own_bounds(atom):
            if (factor := -bound.terms[atom] * term.terms[atom]) > 0:
                yield non_negative(weaker := term.plus(bound, factor))
                pending += [
                    (weaker, a) for a in weaker.terms if type(a) is Choice and a in bound.terms
                ]


def _skolemized(formula: Formula) -> Formula:
    """Outer existential variables are fresh, so they may as well be free."""
    if isinstance(formula, Quantified) and not formula.is_all:
        return _skolemized(formula.body)
    if isinstance(formula, Junction):
        return Junction(formula.is_all, tuple(map(_skolemized, formula.parts)))
    return formula


def _prenex(formula: Formula) -> tuple[tuple[Sym, ...], Formula]:
    """The variables of nested universal quantifiers, and the body without them."""
    if isinstance(formula, Quantified) and formula.is_all:
        variables, body = _prenex(formula.body)
        return formula.variables + variables, body
    if isinstance(formula, Junction):
        lifted = [_prenex(part) for part in formula.parts]
        body = Junction(formula.is_all, tuple(part for _, part in lifted))
        return tuple(v for variables, _ in lifted for v in variables), body
    return (), formula


def _instances(universal: Formula, lookups: Sequence[Lookup]) -> list[Formula]:
    """A fact about all of an index array, stated for the elements that a question mentions."""
    variables, body = _prenex(universal)
    candidates: dict[Sym, dict[Affine, None]] = {v: {} for v in variables}
    for pattern in atoms(body):
        if not isinstance(pattern, Lookup):
            continue
        for lookup in lookups:
            if lookup.function == pattern.function:
                for formal, actual in zip(pattern.args, lookup.args):
                    for variable, value in _solutions(formal, actual, variables):
                        candidates[variable][value] = None
    if not any(isinstance(atom, Lookup) and atom.args for atom in atoms(body)):
        return [for_all(variables, body)]  # plain arithmetic, which the solver can decide
    choices = islice(product(*(list(c) or [Affine.of(0)] for c in candidates.values())), _INSTANCES)
    return [all_of(substitute_formula(body, dict(zip(variables, values))) for values in choices)]


def _solutions(
    formal: Affine, actual: Affine, variables: Sequence[Sym]
) -> list[tuple[Sym, Affine]]:
    """Values for the variables that make `formal` into `actual`. Any guess is sound."""
    unknowns = sorted(
        (v for v in variables if v in formal.terms), key=lambda v: -abs(formal.terms[v])
    )
    known = Affine({a: c for a, c in formal.terms.items() if a not in unknowns}, formal.constant)
    if mentions(known, variables):
        return []
    residue, solutions = actual - known, []
    for variable in unknowns:
        coefficient = formal.terms[variable]
        value = residue // coefficient if coefficient > 0 else -residue // -coefficient
        residue = residue.plus(value, -coefficient)
        solutions.append((variable, value))
    return solutions
