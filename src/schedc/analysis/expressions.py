"""From affine terms back to control expressions."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

from schedc.analysis.context import Context
from schedc.arith.terms import Affine, Atom, Choice, Lookup, Quotient, equal, less
from schedc.ir import build
from schedc.ir.config import Config
from schedc.ir.node import Sym
from schedc.ir.nodes import Expr, For, Param, Read, ReadConfig, Stride, Var
from schedc.ir.scalars import Scalar

_MAX_SUMS = 2_000  # in one expression. A term that is small as a graph may be vast as a tree.


class _Inexpressible(Exception):
    pass


def expression_of(context: Context, term: Affine, explicit_constant: bool = False) -> Expr | None:
    """An expression that has this value here, or None if the language cannot say it.

    The constant comes last, and with `explicit_constant` is written even when it is 0.
    """
    try:
        e = _sum(context, term, iter(range(_MAX_SUMS)), explicit_constant)
    except _Inexpressible:
        return None
    return e if context.proves(equal(context.term(e), term)) else None


def without_fixed_quotients(context: Context, term: Affine) -> Affine:
    """The term with each quotient that bounds show to be a number replaced by that number."""
    for atom, coefficient in list(term.terms.items()):
        if isinstance(atom, Quotient):
            least, greatest = (
                context.facts.least(atom.numerator),
                context.facts.greatest(atom.numerator),
            )
            if least is not None and greatest is not None:
                value = least // atom.divisor
                if value == greatest // atom.divisor:
                    term = term.plus(Affine.of(atom) - value, -coefficient)
    return term


def _sum(
    context: Context, term: Affine, room: Iterator[int], explicit_constant: bool = False
) -> Expr:
    if next(room, None) is None:
        raise _Inexpressible
    remainders: list[tuple[int, Expr]] = []
    quotients = [atom for atom in term.terms if isinstance(atom, Quotient)]
    for atom in sorted(quotients, key=lambda q: -q.depth):  # an outer remainder holds the inner
        if atom in term.terms and term.terms[atom] % atom.divisor == 0:
            factor = -term.terms[atom] // atom.divisor
            rest = term.plus(atom.numerator % atom.divisor, -factor)
            if len(rest.terms) < len(term.terms) - 1:
                remainder = build.mod(_sum(context, atom.numerator, room), atom.divisor)
                remainders.append((factor, remainder))
                term = rest
    parts = [(c, _atom(context, atom, room)) for atom, c in term.terms.items()] + remainders
    parts.sort(key=lambda part: part[0] < 0)
    if not parts:
        return build.as_expr(term.constant)
    (coefficient, e), *others = parts
    total = reduce(_add_multiple, others, _multiple(coefficient, e))
    if term.constant < 0:
        return build.sub(total, -term.constant)
    return build.add(total, term.constant) if term.constant or explicit_constant else total


def _multiple(coefficient: int, e: Expr) -> Expr:
    if coefficient < 0:
        return build.op("neg", _multiple(-coefficient, e))
    return e if coefficient == 1 else build.mul(coefficient, e)


def _add_multiple(total: Expr, part: tuple[int, Expr]) -> Expr:
    coefficient, e = part
    return build.op("+" if coefficient > 0 else "-", total, _multiple(abs(coefficient), e))


def _atom(context: Context, atom: Atom, room: Iterator[int]) -> Expr:
    match atom:
        case Sym() if any(shown.term.terms == {atom: 1} for shown in context.variables()):
            declaration = context.declaration(atom)
            assert isinstance(declaration, Param | For)
            return Var(atom, declaration.type if isinstance(declaration, Param) else Scalar.INDEX)
        case Quotient():
            return build.div(_sum(context, atom.numerator, room), atom.divisor)
        case Choice(condition, b, a) if condition in (less(a, b), less(b, a)):
            name = "max" if condition == less(a, b) else "min"
            return build.op(name, _sum(context, a, room), _sum(context, b, room))
        case Lookup(Sym() as buffer) if context.declares(buffer):
            return Read(
                buffer, tuple([_sum(context, arg, room) for arg in atom.args]), Scalar.INDEX
            )
        case Lookup(("stride", Sym() as buffer, int(dim))) if context.declares(buffer):
            return Stride(buffer, dim, Scalar.STRIDE)
        case Lookup((Config() as config, str(field))):
            return ReadConfig(config, field, config.lookup_type(field))
    raise _Inexpressible
