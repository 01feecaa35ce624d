"""Indices in normal form: like terms gathered, and what the ranges of loops settle taken out."""

from __future__ import annotations

from collections.abc import Mapping
from math import gcd
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.ir.build import as_expr, div, mod
from schedc.ir.nodes import Const, Expr, Op, Var
from schedc.ir.sums import Sum, expr_of, sum_of
from schedc.ir.traverse import with_operands


class Normal(NamedTuple):
    """An index in normal form, and the same as a sum."""

    expr: Expr
    sum: Sum[Expr]

    @staticmethod
    def part(e: Expr) -> Normal:
        return Normal(e, Sum({e: 1}))


def normalized(e: Expr, context: Context | None = None) -> Expr:
    """The expression with each index in it as a person would write it."""
    return IndexNormalizer(context).expr(e)


class IndexNormalizer:
    """`context` gives the ranges of loops, and `known` the expressions that equal a literal."""

    def __init__(self, context: Context | None, known: Mapping[Expr, Const] = {}) -> None:
        self.context = context
        self.known = known

    def expr(self, e: Expr) -> Expr:
        if e.type.is_index and type(e) is Op:
            return self.index(e).expr
        return with_operands(e, list(map(self.expr, e.operands)))

    def index(self, e: Expr) -> Normal:
        match e:
            case Const() if isinstance(e.value, int):
                return Normal(e, Sum({}, e.value))
            case Op():
                normal = self._operation(e, [self.index(arg) for arg in e.args])
            case Var():
                normal = Normal.part(e)
            case _:
                new = self.expr(e)
                normal = self.index(new) if isinstance(new, Const) else Normal.part(new)
        if self.known and (literal := self.known.get(normal.expr)):
            return self.index(literal)
        return normal

    # How a result is written. `simplify` has a style of its own.

    def spelled(self, total: Sum[Expr]) -> Normal:
        return Normal(expr_of(total), total)

    def combined(self, e: Op, args: list[Normal], total: Sum[Expr]) -> Normal:
        """The sum, difference or multiple `e`, whose value is `total`."""
        return self.spelled(_with_remainders(total))

    def unsettled_quotient(self, numerator: Normal, divisor: int) -> Normal:
        """Whole multiples of the divisor come out."""
        whole, rest = numerator.sum.split(divisor)
        carried = abs(rest.constant) // divisor * (1 if rest.constant > 0 else -1)
        left = expr_of(rest - carried * divisor)
        return self.spelled(whole + self._settled(div(left, divisor)) + carried)

    def unsettled_remainder(self, numerator: Normal, divisor: int) -> Normal:
        """A remainder by a multiple of the divisor, within this one, does nothing."""
        for part, coefficient in numerator.sum.terms.items():
            match part:
                case Op("%", (inner, Const(int(multiple)))) if multiple % divisor == 0:
                    total = numerator.sum.plus(sum_of(inner) - part, coefficient)
                    return self.remainder(self.spelled(total), divisor)
        return self.spelled(self._settled(mod(numerator.expr, divisor)))

    def _settled(self, e: Expr) -> Sum[Expr]:
        """As a sum, which is a number if asserts or guards leave it only one value."""
        least, greatest = self._range(total := Sum({e: 1}))
        return total if least is None or least != greatest else Sum({}, least)

    # What the result is.

    def _operation(self, e: Op, args: list[Normal]) -> Normal:
        a, b = args[0], args[-1]
        match e.op:
            case "+" | "-":
                total = _recombined(a.sum.plus(b.sum, 1 if e.op == "+" else -1))
            case "neg":
                total = -a.sum
            case "*":
                total = a.sum * b.sum.constant if a.sum.terms else b.sum * a.sum.constant
            case "/":
                return self.quotient(a, b.sum.constant)
            case "%":
                return self.remainder(a, b.sum.constant)
            case _:
                return self._extreme(e, a, b)
        return self.combined(e, args, total)

    def _range(self, total: Sum[Expr]) -> tuple[int | None, int | None]:
        if not total.terms or self.context is None:
            return total.value, total.value
        term = self.context.term(expr_of(total))
        return self.context.facts.least(term), self.context.facts.greatest(term)

    def _exact_quotient(self, total: Sum[Expr], divisor: int) -> Sum[Expr] | None:
        """The quotient as a sum, if the terms that the divisor does not divide cannot sway it."""
        whole, rest = total.split(divisor)
        least, greatest = self._range(rest)
        if least is None or greatest is None or least // divisor != greatest // divisor:
            return None
        return whole + least // divisor

    def quotient(self, numerator: Normal, divisor: int) -> Normal:
        if divisor == 1:
            return numerator
        match numerator.expr:
            case Op("/", (inner, Const(int(first)))):
                return self.quotient(self.index(inner), first * divisor)
        factors = {divisor, *(gcd(divisor, c) for c in numerator.sum.terms.values())} - {1}
        for factor in sorted(factors, reverse=True):
            if (reduced := self._exact_quotient(numerator.sum, factor)) is not None:
                return self.quotient(self.spelled(reduced), divisor // factor)
        return self.unsettled_quotient(numerator, divisor)

    def remainder(self, numerator: Normal, divisor: int) -> Normal:
        _, rest = numerator.sum.split(divisor)
        if rest.constant % divisor == 0:
            rest = rest.linear
        if (quotient := self._exact_quotient(rest, divisor)) is not None:
            return self.spelled(rest.plus(quotient, -divisor))
        kept = numerator.expr if rest == numerator.sum else self.spelled(rest).expr
        if self.known and self.known.get(div(kept, divisor)) == as_expr(0):
            return Normal(kept, rest)
        return self.unsettled_remainder(Normal(kept, rest), divisor)

    def _extreme(self, e: Op, a: Normal, b: Normal) -> Normal:
        least, greatest = self._range(a.sum - b.sum)
        if least is not None and least >= 0:
            return a if e.op == "max" else b
        if greatest is not None and greatest <= 0:
            return b if e.op == "max" else a
        return Normal.part(with_operands(e, [a.expr, b.expr]))


def _recombined(total: Sum[Expr]) -> Sum[Expr]:
    """The sum, with `e` for each `e / q * q + e % q` in it."""
    for part, coefficient in total.terms.items():
        match part:
            case Op("%", (whole, Const(int(divisor)))):
                quotient = div(whole, divisor)
                if total.terms.get(quotient) == coefficient * divisor:
                    pair = Sum[Expr]({quotient: divisor, part: 1})
                    return _recombined(total.plus(sum_of(whole) - pair, coefficient))
    return total


def _with_remainders(total: Sum[Expr]) -> Sum[Expr]:
    """The sum, with `e % q` for each `e - e / q * q` in it, where that leaves fewer terms."""
    for part, coefficient in total.terms.items():
        match part:
            case Op("/", (whole, Const(int(divisor)))) if coefficient % divisor == 0:
                nothing = sum_of(whole) - Sum[Expr]({part: divisor, mod(whole, divisor): 1})
                shorter = total.plus(nothing, coefficient // divisor)
                if len(shorter.terms) < len(total.terms):
                    return _with_remainders(shorter)
    return total
