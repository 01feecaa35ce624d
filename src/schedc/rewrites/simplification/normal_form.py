"""The normal form of control expressions, and of the indices within data.

A sum of variables is its constant, then its terms by rising coefficient, ties by name. A sum that
holds anything else (`/`, `%`, `max`, `min`, a config field, an index from data) keeps the order
that it was written in, unless such parts cancel or combine.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import gcd
from operator import countOf

from schedc.analysis.context import Context
from schedc.ir.build import as_expr, constant_value, div, mod, mul, op
from schedc.ir.nodes import Const, Expr, ForAll, Op, Var
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import with_operands
from schedc.rewrites.simplification.data_folding import fold_data


@dataclass(frozen=True)
class _Sum:
    """`constant + sum(coefficient * part)`, the parts in the order that they were written."""

    terms: Mapping[Expr, int]
    constant: int = 0

    def plus(self, other: _Sum, factor: int = 1) -> _Sum:
        terms = dict(self.terms)
        for part, coefficient in other.terms.items():
            if total := terms.get(part, 0) + factor * coefficient:
                terms[part] = total
            else:
                terms.pop(part, None)
        return _Sum(terms, self.constant + factor * other.constant)

    def times(self, factor: int) -> _Sum:
        return _Sum({}).plus(self, factor)

    def split(self, divisor: int) -> tuple[_Sum, _Sum]:
        """`whole` and `rest`, with `self == divisor * whole + rest`. `rest` has the constant."""
        whole = {part: c // divisor for part, c in self.terms.items() if c % divisor == 0}
        rest = {part: c for part, c in self.terms.items() if c % divisor}
        return _Sum(whole), _Sum(rest, self.constant)

    @property
    def compound_parts(self) -> int:
        return len(self.terms) - countOf(map(type, self.terms), Var)

    def expr(self) -> Expr:
        terms: list[tuple[Expr | None, int]] = list(self.terms.items())
        constant = [(None, self.constant)] if self.constant else []
        if self.compound_parts:
            terms += constant
        else:
            terms = [*constant, *sorted(terms, key=_by_coefficient_then_name)]
        total: Expr | None = None
        for part, coefficient in terms:
            size = _scaled(part, abs(coefficient))
            if total is not None:
                total = op("+" if coefficient > 0 else "-", total, size)
            elif coefficient > 0:
                total = size
            else:
                total = as_expr(coefficient) if part is None else op("neg", size)
        return as_expr(0) if total is None else total


def _by_coefficient_then_name(term: tuple[Expr | None, int]) -> tuple[int, str]:
    part, coefficient = term
    return coefficient, part.name.text if isinstance(part, Var) else ""


def _scaled(part: Expr | None, factor: int) -> Expr:
    if part is None:
        return as_expr(factor)
    if factor == 1:
        return part
    return mul(factor, part) if isinstance(part, Var) else mul(part, factor)


@dataclass(frozen=True, eq=False)
class _Normal:
    """An index in normal form, and the same as a sum."""

    expr: Expr
    sum: _Sum

    @staticmethod
    def of(total: _Sum) -> _Normal:
        return _Normal(total.expr(), total)

    @staticmethod
    def part(e: Expr) -> _Normal:
        return _Normal(e, _Sum({e: 1}))


class Normalizer:
    """`context` gives the ranges of loops, and `known` the expressions that equal a literal."""

    def __init__(self, context: Context, known: dict[Expr, Const]) -> None:
        self.context = context
        self.known = known
        self._done: dict[Expr, Expr | None] = {}  # None: normal already

    def expr(self, e: Expr) -> Expr:
        """Any expression with its control parts normalised: `e` itself, if they already are."""
        if type(e) is Const or (type(e) is Var and not self.known):
            return e
        if e.type.is_index and (type(e) is Op or type(e) is Var):
            done = self._done.get(e, e)
            if done is e:
                normal = self._index(e).expr
                done = self._done[e] = None if normal == e else normal
            return e if done is None else replace(done, span=e.span, tag=e.tag)
        if type(e) is ForAll:
            inner = Normalizer(self.context.over(e), self.known)
            return with_operands(e, [self.expr(e.lo), self.expr(e.hi), inner.expr(e.body)])
        new: Expr = with_operands(e, list(map(self.expr, e.operands)))
        if new.type.is_bool and type(new) is Op:
            new = _decided(new)
        return self.known.get(new, new) if self.known and new.type.is_control else new

    def _index(self, e: Expr) -> _Normal:
        match e:
            case Const() if isinstance(e.value, int):
                return _Normal(e, _Sum({}, e.value))
            case Op():
                normal = self._operation(e, [self._index(arg) for arg in e.args])
            case Var():
                normal = _Normal.part(e)
            case _:
                new = self.expr(e)
                normal = self._index(new) if isinstance(new, Const) else _Normal.part(new)
        if self.known and (literal := self.known.get(normal.expr)):
            return self._index(literal)
        return normal

    def _operation(self, e: Op, args: list[_Normal]) -> _Normal:
        a, b = args[0], args[-1]
        match e.op:
            case "+" | "-":
                total = _recombined(a.sum.plus(b.sum, 1 if e.op == "+" else -1))
            case "neg":
                total = a.sum.times(-1)
            case "*":
                factor, other = (b, a) if a.sum.terms else (a, b)
                total = other.sum.times(factor.sum.constant)
            case "/":
                return self._quotient(a, b.sum.constant)
            case "%":
                return self._remainder(a, b.sum.constant)
            case _:
                return self._extreme(e, a, b)
        compound = total.compound_parts
        if not compound or compound != sum(arg.sum.compound_parts for arg in args):
            return _Normal.of(total)
        return _Normal(_without_identity(e, [arg.expr for arg in args]), total)

    def _range(self, total: _Sum) -> tuple[int | None, int | None]:
        if not total.terms:
            return total.constant, total.constant
        term = self.context.term(total.expr())
        return self.context.facts.least(term), self.context.facts.greatest(term)

    def _exact_quotient(self, total: _Sum, divisor: int) -> _Sum | None:
        """The quotient as a sum, if the terms that the divisor does not divide cannot sway it."""
        whole, rest = total.split(divisor)
        least, greatest = self._range(rest)
        if least is None or greatest is None or least // divisor != greatest // divisor:
            return None
        return _Sum(whole.terms, least // divisor)

    def _quotient(self, numerator: _Normal, divisor: int) -> _Normal:
        if divisor == 1:
            return numerator
        match numerator.expr:
            case Op("/", (inner, Const(int(first)))):
                return self._quotient(self._index(inner), first * divisor)
        factors = {divisor, *(gcd(divisor, c) for c in numerator.sum.terms.values())} - {1}
        for factor in sorted(factors, reverse=True):
            if (reduced := self._exact_quotient(numerator.sum, factor)) is not None:
                return self._quotient(_Normal.of(reduced), divisor // factor)
        return _Normal.part(div(numerator.expr, divisor))

    def _remainder(self, numerator: _Normal, divisor: int) -> _Normal:
        whole, rest = numerator.sum.split(divisor)
        if rest.constant % divisor == 0:
            rest = _Sum(rest.terms)
        if (quotient := self._exact_quotient(rest, divisor)) is not None:
            return _Normal.of(rest.plus(quotient, -divisor))
        kept = numerator.expr if rest == numerator.sum else rest.expr()
        if self.known and self.known.get(div(kept, divisor)) == as_expr(0):
            return _Normal(kept, rest)
        return _Normal.part(mod(kept, divisor))

    def _extreme(self, e: Op, a: _Normal, b: _Normal) -> _Normal:
        least, greatest = self._range(a.sum.plus(b.sum, -1))
        if least is not None and least >= 0:
            return a if e.op == "max" else b
        if greatest is not None and greatest <= 0:
            return b if e.op == "max" else a
        return _Normal.part(with_operands(e, [a.expr, b.expr]))


def _recombined(total: _Sum) -> _Sum:
    """The sum, with `e` for each `e / q * q + e % q` in it."""
    for part, coefficient in total.terms.items():
        match part:
            case Op("%", (whole, Const(int(divisor)))):
                quotient = div(whole, divisor)
                if total.terms.get(quotient) == coefficient * divisor:
                    pair = _Sum({quotient: divisor, part: 1})
                    rest = total.plus(pair, -coefficient)
                    return _recombined(rest.plus(_as_sum(whole), coefficient))
    return total


def _as_sum(e: Expr) -> _Sum:
    """An index that is in normal form already, as a sum."""
    match e:
        case Const(int(value)):
            return _Sum({}, value)
        case Op("+" | "-", (a, b)):
            return _as_sum(a).plus(_as_sum(b), 1 if e.op == "+" else -1)
        case Op("neg", (a,)):
            return _as_sum(a).times(-1)
        case Op("*", (Const(int(factor)), a)) | Op("*", (a, Const(int(factor)))):
            return _as_sum(a).times(factor)
    return _Sum({e: 1})


def _without_identity(e: Op, args: list[Expr]) -> Expr:
    match e.op, args:
        case ("+", [Const(0), x] | [x, Const(0)]) | ("-", [x, Const(0)]):
            return x
        case "*", [Const(1), x] | [x, Const(1)]:
            return x
        case "-", [Const(0), x]:
            return op("neg", x)
    return with_operands(e, args)


def _decided(e: Op) -> Expr:
    """A comparison, `and` or `or`, with what its literal operands settle."""
    match e:
        case Op("and" | "or", (Const() as literal, other) | (other, Const() as literal)):
            return other if literal.value == (e.op == "and") else literal
        case Op(args=(a, _)) if a.type.is_data:
            return fold_data(e, Scalar.F64)
        case Op(args=(Const(), Const())):
            return Const(bool(constant_value(e)), Scalar.BOOL, span=e.span, tag=e.tag)
    return e
