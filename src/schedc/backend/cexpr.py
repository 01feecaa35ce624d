"""C expressions. Each knows its text and how tightly that binds; index arithmetic folds."""

from __future__ import annotations

from schedc.ir.record import record

POSTFIX, UNARY, CONDITIONAL, LOWEST = 16, 15, 3, 0
NEGATION = 10  # lower than it is, because compilers warn of `!a == b`

_PRECEDENCE = {
    **dict.fromkeys(("*", "/", "%"), 13),
    **dict.fromkeys(("+", "-"), 12),
    ">>": 11,
    **dict.fromkeys(("<", "<=", ">", ">="), 10),
    "==": 9,
    "&": 8,
    "&&": 5,
    "||": 4,
}

# Compilers warn where these rely on precedence, so their operands must bind at least this tightly.
_CAUTIOUS = {">>": UNARY, "&": UNARY, "==": 11, "||": 6}


@record()
class Expr:
    text: str
    precedence: int = POSTFIX

    def __str__(self) -> str:
        return self.text

    def within(self, precedence: int) -> str:
        """The text for a place where nothing weaker than `precedence` can stand."""
        return self.text if self.precedence >= precedence else f"({self.text})"


@record(kw_only=True)
class Integer(Expr):
    value: int


@record(kw_only=True)
class Binary(Expr):
    op: str
    left: Expr
    right: Expr


def integer(value: int) -> Integer:
    """A 64-bit literal. A larger value wraps, which only the address of a hint can need."""
    value = (value + 2**63) % 2**64 - 2**63
    text = "INT64_MIN" if value == -(2**63) else str(value)
    return Integer(text, UNARY if value < 0 else POSTFIX, value=value)


ZERO: Expr = integer(0)
ONE: Expr = integer(1)
TRUE, FALSE = Expr("true"), Expr("false")


def boolean(value: bool) -> Expr:
    return TRUE if value else FALSE


def binary(op: str, left: Expr, right: Expr) -> Binary:
    precedence, least = _PRECEDENCE[op], _CAUTIOUS.get(op, 0)
    is_chain = op == "||" and left.precedence == precedence
    left_text = left.text if is_chain else left.within(max(precedence, least))
    text = f"{left_text} {op} {right.within(max(precedence + 1, least))}"
    return Binary(text, precedence, op=op, left=left, right=right)


def add(a: Expr, b: Expr) -> Expr:
    match a, b:
        case Integer(value=x), Integer(value=y):
            return integer(x + y)
        case (Integer(value=0), other) | (other, Integer(value=0)):
            return other
        case _, Integer(value=y) if y < 0:
            return binary("-", a, integer(-y))
    return binary("+", a, b)


def subtract(a: Expr, b: Expr) -> Expr:
    return add(a, integer(-b.value)) if isinstance(b, Integer) else binary("-", a, b)


def multiply(a: Expr, b: Expr) -> Expr:
    match a, b:
        case Integer(value=x), Integer(value=y):
            return integer(x * y)
        case (Integer(value=0), _) | (_, Integer(value=0)):
            return ZERO
        case (Integer(value=1), other) | (other, Integer(value=1)):
            return other
    return binary("*", a, b)


def prefix(op: str, operand: Expr) -> Expr:
    needed = POSTFIX if operand.text.startswith(op) else UNARY  # `--x` is another operator
    return Expr(op + operand.within(needed), UNARY)


def cast(c_type: str, operand: Expr) -> Expr:
    return Expr(f"({c_type}){operand.within(UNARY)}", UNARY)


def subscript(array: Expr, index: Expr) -> Expr:
    return Expr(f"{array.within(POSTFIX)}[{index}]")


def call(function: str, *args: Expr) -> Expr:
    return Expr(f"{function}({', '.join([a.text for a in args])})")


def conditional(test: Expr, then: Expr, otherwise: Expr) -> Expr:
    parts = [part.within(CONDITIONAL + 1) for part in (test, then, otherwise)]
    return Expr("{} ? {} : {}".format(*parts), CONDITIONAL)


def string(text: str) -> Expr:
    """A string literal. Octal escapes cannot run on, and an escaped `?` makes no trigraph."""
    plain = [32 <= byte < 127 and chr(byte) not in '"\\?' for byte in range(256)]
    return Expr('"' + "".join(chr(b) if plain[b] else f"\\{b:03o}" for b in text.encode()) + '"')


def wrapping(e: Expr, unsigned_type: str) -> Expr:
    """The same sums and products in an unsigned type, where overflow is defined."""
    match e:
        case Integer(value=value) if 0 <= value < 2**31:
            return e
        case Binary(op="+" | "-" | "*"):
            left, right = wrapping(e.left, unsigned_type), wrapping(e.right, unsigned_type)
            return binary(e.op, left, right)
    return cast(unsigned_type, e)
