"""The affine form: a constant plus multiples of parts.

The parts of an index as it is written are expressions. Those of a term in a proof are atoms, and
`arith.terms.Affine` is this class with division added.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Generic, Self, TypeVar

from schedc.ir.build import as_expr, constant_value, mul, op
from schedc.ir.nodes import Const, Expr, Op, Var
from schedc.ir.printing import expr_text

Part = TypeVar("Part", bound=Hashable)


class Sum(Generic[Part]):
    """`constant + sum(coefficient * part)`, the parts in the order met. Never changed once made."""

    __slots__ = ("_hash", "constant", "terms")

    def __init__(self, terms: Mapping[Part, int], constant: int = 0) -> None:
        self.terms = terms  # holds no zero coefficient
        self.constant = constant
        self._hash: int | None = None

    @property
    def value(self) -> int | None:
        """The number that this is, if it is one."""
        return None if self.terms else self.constant

    @property
    def linear(self) -> Self:
        return type(self)(self.terms) if self.constant else self

    def only(self, wanted: Callable[[Part], bool]) -> Self:
        """The terms whose parts are wanted, without the constant."""
        return type(self)({part: c for part, c in self.terms.items() if wanted(part)})

    def split(self, divisor: int) -> tuple[Self, Self]:
        """`whole` and `rest`, with `self == divisor * whole + rest`. `rest` has the constant."""
        whole = {part: c // divisor for part, c in self.terms.items() if c % divisor == 0}
        rest = {part: c for part, c in self.terms.items() if c % divisor}
        return type(self)(whole), type(self)(rest, self.constant)

    def plus(self, other: Self, factor: int = 1) -> Self:
        """`self + factor * other`."""
        if not other.terms:
            shift = factor * other.constant
            return type(self)(self.terms, self.constant + shift) if shift else self
        terms = dict(self.terms)
        for part, coefficient in other.terms.items():
            if total := terms.get(part, 0) + factor * coefficient:
                terms[part] = total
            else:
                terms.pop(part, None)
        return type(self)(terms, self.constant + factor * other.constant)

    def __add__(self, other: Self | Part | int) -> Self:
        if isinstance(other, Sum):
            return self.plus(other)  # type: ignore[arg-type]
        if isinstance(other, int):
            return type(self)(self.terms, self.constant + other)
        return self.plus(type(self)({other: 1}))

    def __sub__(self, other: Self | Part | int) -> Self:
        subtrahend = other if isinstance(other, Sum) else type(self)({}) + other
        return self.plus(subtrahend, -1)  # type: ignore[arg-type]

    def __mul__(self, factor: int) -> Self:
        terms = {part: c * factor for part, c in self.terms.items()} if factor else {}
        return type(self)(terms, self.constant * factor)

    def __neg__(self) -> Self:
        return self * -1

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Sum) and self.constant == other.constant and self.terms == other.terms
        )

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((self.constant, frozenset(self.terms.items())))
        return self._hash

    def __repr__(self) -> str:
        return " + ".join([*(f"{c}*{p!r}" for p, c in self.terms.items()), str(self.constant)])


def sum_of(e: Expr) -> Sum[Expr]:
    """An index as a sum. A quotient, a remainder, a `min` or a load is one part, left as it is."""
    match e:
        case Const(int(value)):
            return Sum({}, value)
        case Op("+" | "-", (a, b)):
            return sum_of(a).plus(sum_of(b), 1 if e.op == "+" else -1)
        case Op("neg", (a,)):
            return -sum_of(a)
        case Op("*", (a, b)):
            left, right = sum_of(a), sum_of(b)
            if not (left.terms and right.terms):
                return left * right.constant if left.terms else right * left.constant
        case Op() if (number := constant_value(e)) is not None:
            return Sum({}, number)
    return Sum({e: 1})


def expr_of(total: Sum[Expr]) -> Expr:
    """A sum as a person would write it: `4 * io + ii + 1`, `n - 4 * io`, `7 - i`."""
    terms = list(total.terms.items())
    if len(terms) > 1:
        terms.sort(key=lambda term: (term[1] < 0, -abs(term[1]), expr_text(term[0])))
    constant = [(None, total.constant)] if total.constant else []
    leads = total.constant > 0 and all(c < 0 for _, c in terms)
    return added([*constant, *terms] if leads else [*terms, *constant])


def added(terms: Iterable[tuple[Expr | None, int]]) -> Expr:
    """The sum of these multiples, in this order. None is the part of the constant."""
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


def _scaled(part: Expr | None, factor: int) -> Expr:
    if part is None:
        return as_expr(factor)
    if factor == 1:
        return part
    return mul(factor, part) if isinstance(part, Var) else mul(part, factor)
