"""The operator table: each operator's spelling, typing and meanings, side by side."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple

from schedc.ir import reals
from schedc.ir.math_functions import APPROX_ULPS, MATH_FUNCTIONS, ULPS, MathFunction
from schedc.ir.numbers import rounder
from schedc.ir.scalars import Scalar

Function = Callable[..., Any]


class Operands(Enum):
    """The data that an operator accepts."""

    NONE = auto()
    ANY = auto()
    INTEGERS = auto()
    FLOATS = auto()


class Meaning(NamedTuple):
    """What an operator does to one family of precisions, in Python and in C.

    Python's result has yet to be rounded or wrapped. The C is an expression in `a` and `b`, where
    `T` is their type, `U` its unsigned twin and `BITS` its width. An operator that takes more than
    an expression has none here, and a routine of its name in the back end.
    """

    python: Function
    c: str | None = None


class Operator(NamedTuple):
    name: str
    arity: int
    precedence: int | None = None  # Python's binding strength; None if it is written as a call
    gives_bool: bool = False
    on_control: Function | None = None  # its meaning on indices and booleans, if any
    on_floats: Meaning | None = None
    on_signed: Meaning | None = None
    on_unsigned: Meaning | None = None
    approximates: str | None = None  # for `f(x, approx=True)`, the exact `f`
    ulps: int | None = None  # a math function's error bound; the other operators round correctly

    @property
    def data(self) -> Operands:
        if self.on_floats:
            return Operands.ANY if self.on_signed else Operands.FLOATS
        return Operands.INTEGERS if self.on_signed else Operands.NONE

    def meaning(self, kind: Scalar) -> Meaning:
        """Its meaning on settled operands of this precision."""
        on_integers = self.on_signed if kind.is_signed else self.on_unsigned
        meaning = on_integers if kind.is_integer else self.on_floats
        assert meaning is not None, f"settle_precision refuses `{self.name}` on {kind}"
        return meaning


COMPARISON_PRECEDENCE = 3
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}
"""The comparison that says the same with its sides exchanged."""


def _comparison(symbol: str, function: Function) -> Operator:
    same = Meaning(function, f"a {symbol} b")
    return Operator(symbol, 2, COMPARISON_PRECEDENCE, True, function, same, same, same)


def _bitwise(symbol: str, precedence: int, function: Function, c: str | None = None) -> Operator:
    same = Meaning(function, c or f"a {symbol} b")
    return Operator(symbol, 2, precedence, on_signed=same, on_unsigned=same)


def _wrapping(name: str, precedence: int, function: Function, c: str) -> Operator:
    """Arithmetic whose signed overflow C leaves undefined, and so is done unsigned."""
    plain = Meaning(function, c)
    signed = Meaning(function, "(T)({})".format(c.replace("a", "(U)a").replace("b", "(U)b")))
    return Operator(name, 1 + ("b" in c), precedence, False, function, plain, signed, plain)


def _extreme(name: str, function: Function, c: str) -> Operator:
    same = Meaning(function, c)
    return Operator(name, 2, None, False, function, same, same, same)


def _shift_left(a: int, b: int) -> int:
    return a << b if 0 <= b < 64 else 0


def _shift_right(a: int, b: int) -> int:
    return a >> (b if 0 <= b < 64 else 64)


def _quotient(a: int, b: int) -> int:
    if b == 0:
        return 0
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _floored(name: str, on_floats: Function, function: Function, signed_c: str) -> Operator:
    """`//` or `%`, as in NumPy."""

    def on_integers(a: int, b: int) -> int:
        return function(a, b) if b else 0

    return Operator(
        name,
        2,
        9,
        on_control=function if name == "%" else None,  # between control values, `//` is `/`
        on_floats=Meaning(on_floats),
        on_signed=Meaning(on_integers, signed_c.format(below="a % b != 0 && (a ^ b) < 0")),
        on_unsigned=Meaning(on_integers, f"b == 0 ? 0 : a {name[0]} b"),
    )


def _keeping_nan(name: str, function: Function, symbol: str) -> Operator:
    """NumPy's `maximum` or `minimum`."""
    plain = Meaning(function, f"b {symbol} a ? b : a")
    floats = Meaning(lambda a, b: b if b != b else function(a, b), f"b != b || {plain.c}")
    return Operator(name, 2, on_floats=floats, on_signed=plain, on_unsigned=plain)


def _forms(f: MathFunction) -> Iterator[Operator]:
    exact = Operator(f.name, f.arity, on_floats=Meaning(f.python), ulps=ULPS if f.domain else None)
    is_rounding = f.domain is None
    unchanged = Meaning(int, "a") if is_rounding else None
    yield exact._replace(on_signed=unchanged, on_unsigned=unchanged)
    for name in f.forms[1:]:
        yield exact._replace(name=name, approximates=f.name, ulps=APPROX_ULPS)


_CHOICE = Meaning(lambda a, condition, b: a if condition else b)

_TABLE = (
    # `a if condition else b`, on data. Like `and` and `or`, it evaluates only what it must.
    Operator("if", 3, 0, on_floats=_CHOICE, on_signed=_CHOICE, on_unsigned=_CHOICE),
    Operator("or", 2, 1, gives_bool=True, on_control=operator.or_),
    Operator("and", 2, 2, gives_bool=True, on_control=operator.and_),
    _comparison("<", operator.lt),
    _comparison("<=", operator.le),
    _comparison(">", operator.gt),
    _comparison(">=", operator.ge),
    _comparison("==", operator.eq),
    _bitwise("|", 4, operator.or_),
    _bitwise("^", 5, operator.xor),
    _bitwise("&", 6, operator.and_),
    _bitwise("<<", 7, _shift_left, "(U)b < BITS ? (T)((U)a << b) : 0"),
    _bitwise(">>", 7, _shift_right, "(U)b < BITS ? a >> b : a >> (BITS - 1) >> 1"),
    _wrapping("+", 8, operator.add, "a + b"),
    _wrapping("-", 8, operator.sub, "a - b"),
    _wrapping("*", 9, operator.mul, "a * b"),
    Operator(
        "/",
        2,
        9,
        on_control=operator.floordiv,
        on_floats=Meaning(reals.divide, "a / b"),
        on_signed=Meaning(_quotient, "b == 0 ? 0 : b == -1 ? (T)-(U)a : a / b"),
        on_unsigned=Meaning(_quotient, "b == 0 ? 0 : a / b"),
    ),
    _floored(
        "//",
        reals.floor_divide,
        operator.floordiv,
        "b == 0 ? 0 : b == -1 ? (T)-(U)a : a / b - ({below})",
    ),
    _floored(
        "%", reals.remainder, operator.mod, "b == 0 || b == -1 ? 0 : a % b + ({below} ? b : 0)"
    ),
    _wrapping("neg", 10, operator.neg, "-a"),
    _extreme("max", max, "b > a ? b : a"),
    _extreme("min", min, "b < a ? b : a"),
    _keeping_nan("maximum", max, ">"),
    _keeping_nan("minimum", min, "<"),
    Operator(
        "abs",
        1,
        on_floats=Meaning(abs),
        on_signed=Meaning(abs, "a < 0 ? (T)-(U)a : a"),
        on_unsigned=Meaning(abs, "a"),
    ),
    Operator("sqrt", 1, on_floats=Meaning(reals.sqrt)),
    Operator("fma", 3, on_floats=Meaning(reals.narrow_fma)),
    *(form for function in MATH_FUNCTIONS.values() for form in _forms(function)),
)

OPERATORS = {op.name: op for op in _TABLE}


@cache
def evaluator(name: str, kind: Scalar) -> Function:
    """The operator as a function on Python numbers, for settled operands of type `kind`."""
    op = OPERATORS[name]
    if kind.is_control:
        assert op.on_control is not None, f"`{name}` has no meaning on {kind}"
        return op.on_control
    exact = op.meaning(kind).python
    if kind is Scalar.F64:  # Python's own arithmetic
        return reals.fma if name == "fma" else exact
    if op.gives_bool or exact in (max, min):
        return exact
    fit = rounder(kind)
    if op.arity == 1:
        return lambda a: fit(exact(a))
    if op.arity == 2:
        return lambda a, b: fit(exact(a, b))
    return lambda a, b, c: fit(exact(a, b, c))
