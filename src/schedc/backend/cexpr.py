"""C expressions. Each knows its text and how tightly that binds; index arithmetic folds."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache, partial, reduce

POSTFIX, UNARY, CONDITIONAL, LOWEST = 16, 15, 3, 0
NEGATION = 10  # lower than it is, because compilers warn of `!a == b`

PRECEDENCE = {
    **dict.fromkeys(("*", "/", "%"), 13),
    **dict.fromkeys(("+", "-"), 12),
    ">>": 11,
    **dict.fromkeys(("<", "<=", ">", ">="), 10),
    "==": 9,
    "&": 8,
    "^": 7,
    "|": 6,
    "&&": 5,
    "||": 4,
}

# Compilers warn where these rely on precedence, so their operands must bind at least this tightly.
_CAUTIOUS = {">>": UNARY, "&": UNARY, "==": 11, "||": 6}
# Each operator's precedence, and how tightly its left and its right operand must bind.
_BINDING = {
    op: (own, max(own, _CAUTIOUS.get(op, 0)), max(own + 1, _CAUTIOUS.get(op, 0)))
    for op, own in PRECEDENCE.items()
}


class Expr:
    __slots__ = ("precedence", "text")

    def __init__(self, text: str, precedence: int = POSTFIX) -> None:
        self.text = text
        self.precedence = precedence

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __str__(self) -> str:
        return self.text

    def within(self, precedence: int) -> str:
        """The text for a place where nothing weaker than `precedence` can stand."""
        return self.text if self.precedence >= precedence else f"({self.text})"


class Integer(Expr):
    __slots__ = ("value",)

    def __init__(self, value: int) -> None:
        self.text = "INT64_MIN" if value == -(2**63) else str(value)
        self.precedence = UNARY if value < 0 else POSTFIX
        self.value = value


class Binary(Expr):
    __slots__ = ("left", "op", "right")

    def __init__(self, op: str, left: Expr, right: Expr) -> None:
        own, for_left, for_right = _BINDING[op]
        is_bare = left.precedence >= for_left or (op == "||" and left.precedence == own)
        first = left.text if is_bare else f"({left.text})"
        second = right.text if right.precedence >= for_right else f"({right.text})"
        self.text = f"{first} {op} {second}"
        self.precedence = own
        self.op = op
        self.left = left
        self.right = right


@lru_cache(maxsize=1024)
def integer(value: int) -> Integer:
    """A 64-bit literal. A larger value wraps, which only the address of a hint can need."""
    return Integer((value + 2**63) % 2**64 - 2**63)


ZERO: Expr = integer(0)
ONE: Expr = integer(1)
TRUE, FALSE = Expr("true"), Expr("false")


def boolean(value: bool) -> Expr:
    return TRUE if value else FALSE


def add(a: Expr, b: Expr) -> Expr:
    if type(a) is Integer:
        if type(b) is Integer:
            return integer(a.value + b.value)
        if a.value == 0:
            return b
    elif type(b) is Integer and -(2**63) < b.value <= 0:
        return Binary("-", a, integer(-b.value)) if b.value else a
    return Binary("+", a, b)


def extend(a: Expr, b: Expr) -> Expr:
    """`a + b` as one flat sum. A constant then comes last, where it can go into an address."""
    if a != ZERO and type(b) is Binary and b.op in ("+", "-"):
        return (add if b.op == "+" else subtract)(extend(a, b.left), b.right)
    return add(a, b)


def subtract(a: Expr, b: Expr) -> Expr:
    if type(b) is Integer and (b.value > -(2**63) or type(a) is Integer):
        return add(a, integer(-b.value))
    return Binary("-", a, b)


def multiply(a: Expr, b: Expr) -> Expr:
    if type(a) is Integer:
        if type(b) is Integer:
            return integer(a.value * b.value)
        if 0 <= a.value <= 1:
            return b if a.value else ZERO
    elif type(b) is Integer and 0 <= b.value <= 1:
        return a if b.value else ZERO
    return Binary("*", a, b)


def prefix(op: str, operand: Expr) -> Expr:
    needed = POSTFIX if operand.text.startswith(op) else UNARY  # `--x` is another operator
    return Expr(op + operand.within(needed), UNARY)


def cast(c_type: str, operand: Expr) -> Expr:
    return Expr(f"({c_type}){operand.within(UNARY)}", UNARY)


def subscript(array: Expr, index: Expr) -> Expr:
    return Expr(f"{array.within(POSTFIX)}[{index.text}]")


def call(function: str, *args: Expr) -> Expr:
    return Expr(f"{function}({', '.join([a.text for a in args])})")


def conditional(test: Expr, then: Expr, otherwise: Expr) -> Expr:
    parts = [part.within(CONDITIONAL + 1) for part in (test, then, otherwise)]
    return Expr("{} ? {} : {}".format(*parts), CONDITIONAL)


def all_of(conditions: Iterable[Expr]) -> Expr:
    return reduce(partial(Binary, "&&"), conditions)


def any_of(conditions: Iterable[Expr]) -> Expr:
    return reduce(partial(Binary, "||"), conditions)


def string(text: str) -> Expr:
    """A string literal. Octal escapes cannot run on, and an escaped `?` makes no trigraph."""
    parts = [chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in text.encode()]
    return Expr(f'"{"".join(parts)}"')


def wrapping(e: Expr, unsigned_type: str) -> Expr:
    """The same sums and products in an unsigned type, where overflow is defined."""
    match e:
        case Integer(value=value) if 0 <= value < 2**31:
            return e
        case Binary(op="+" | "-" | "*"):
            left, right = wrapping(e.left, unsigned_type), wrapping(e.right, unsigned_type)
            return Binary(e.op, left, right)
    return cast(unsigned_type, e)
