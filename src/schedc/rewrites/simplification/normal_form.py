"""The normal form of control expressions, and of the indices within data, in two styles."""

from __future__ import annotations

from dataclasses import replace
from operator import countOf

from schedc.analysis.context import Context
from schedc.analysis.normal_form import IndexNormalizer, Normal
from schedc.ir.build import constant_value, div, mod, op
from schedc.ir.nodes import Const, Expr, ForAll, Op, Var
from schedc.ir.scalars import Scalar
from schedc.ir.sums import Sum, added
from schedc.ir.traverse import with_operands
from schedc.rewrites.simplification.data_folding import fold_data


class Normalizer(IndexNormalizer):
    """The style of `tidy`, and of an `Index`."""

    context: Context
    known: dict[Expr, Const]

    def __init__(self, context: Context, known: dict[Expr, Const]) -> None:
        super().__init__(context, known)
        self._done: dict[Expr, Expr | None] = {}  # None: normal already

    def expr(self, e: Expr) -> Expr:
        """Any expression with its control parts normalised: `e` itself, if they already are."""
        if type(e) is Const or (type(e) is Var and not self.known):
            return e
        if e.type.is_index and (type(e) is Op or type(e) is Var):
            done = self._done.get(e, e)
            if done is e:
                normal = self.index(e).expr
                done = self._done[e] = None if normal == e else normal
            return e if done is None else replace(done, span=e.span, tag=e.tag)
        if type(e) is ForAll:
            inner = type(self)(self.context.over(e), self.known)
            return with_operands(e, [self.expr(e.lo), self.expr(e.hi), inner.expr(e.body)])
        new: Expr = with_operands(e, list(map(self.expr, e.operands)))
        if new.type.is_bool and type(new) is Op:
            new = decided(new)
        return self.known.get(new, new) if self.known and new.type.is_control else new


class SimplifyNormalizer(Normalizer):
    """The style of `simplify`. Schedules hold patterns that match it, so it must not improve.

    A sum of variables is its constant, then its terms by rising coefficient, ties by name. A sum
    that holds anything else (`/`, `%`, `max`, `min`, a config field, an index from data) keeps the
    order that it was written in, unless such parts cancel or combine.
    """

    def spelled(self, total: Sum[Expr]) -> Normal:
        terms = list(total.terms.items())
        constant = [(None, total.constant)] if total.constant else []
        if _compound_parts(total):
            return Normal(added([*terms, *constant]), total)
        return Normal(added([*constant, *sorted(terms, key=_by_coefficient_then_name)]), total)

    def combined(self, e: Op, args: list[Normal], total: Sum[Expr]) -> Normal:
        compound = _compound_parts(total)
        if not compound or compound != sum(_compound_parts(arg.sum) for arg in args):
            return self.spelled(total)
        return Normal(_without_identity(e, [arg.expr for arg in args]), total)

    def unsettled_quotient(self, numerator: Normal, divisor: int) -> Normal:
        return Normal.part(div(numerator.expr, divisor))

    def unsettled_remainder(self, numerator: Normal, divisor: int) -> Normal:
        return Normal.part(mod(numerator.expr, divisor))

    def quotient(self, numerator: Normal, divisor: int) -> Normal:
        if _follows_a_cut(numerator.sum, divisor):
            return self.unsettled_quotient(numerator, divisor)
        return super().quotient(numerator, divisor)

    def remainder(self, numerator: Normal, divisor: int) -> Normal:
        if _follows_a_cut(numerator.sum, divisor):
            return self.unsettled_remainder(numerator, divisor)
        return super().remainder(numerator, divisor)


def _follows_a_cut(numerator: Sum[Expr], divisor: int) -> bool:
    """Whether it is like `i + n / 4 * 4`: a variable, and a quotient times the divisor."""
    whole, rest = numerator.split(divisor)
    has_quotient = any(isinstance(part, Op) and part.op == "/" for part in whole.terms)
    return has_quotient and bool(rest.terms)


def _compound_parts(total: Sum[Expr]) -> int:
    return len(total.terms) - countOf(map(type, total.terms), Var)


def _by_coefficient_then_name(term: tuple[Expr, int]) -> tuple[int, str]:
    part, coefficient = term
    return coefficient, part.name.text if isinstance(part, Var) else ""


def _without_identity(e: Op, args: list[Expr]) -> Expr:
    match e.op, args:
        case ("+", [Const(0), x] | [x, Const(0)]) | ("-", [x, Const(0)]):
            return x
        case "*", [Const(1), x] | [x, Const(1)]:
            return x
        case "-", [Const(0), x]:
            return op("neg", x)
    return with_operands(e, args)


def decided(e: Op) -> Expr:
    """A comparison, `and` or `or`, with what its literal operands settle."""
    match e:
        case Op("and" | "or", (Const() as literal, other) | (other, Const() as literal)):
            return other if literal.value == (e.op == "and") else literal
        case Op(args=(a, _)) if a.type.is_data:
            return fold_data(e, Scalar.F64)
        case Op(args=(Const(), Const())):
            return Const(bool(constant_value(e)), Scalar.BOOL, span=e.span, tag=e.tag)
    return e
