"""Integer terms as exact values: the range of each, and what it comes to on some sample inputs.

Nothing here is trusted. It only suggests other spellings, which `rewrite_expr` then proves.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from math import isfinite
from random import Random

from schedc.platforms.kit.operations import INTEGERS, bits, limits
from schedc.stdlib.vectorizer.terms import Term

SAMPLES = 64
MEANINGS: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda a, b: a << b if 0 <= b < 64 else 0,
    ">>": lambda a, b: a >> (b if 0 <= b < 64 else 64),
    "/": lambda a, b: b and abs(a) // abs(b) * (-1 if a * b < 0 else 1),
    "//": lambda a, b: b and a // b,
    "%": lambda a, b: b and a % b,
    "neg": operator.neg,
    "abs": abs,
    "min": min,
    "max": max,
    "select": lambda a, b, then, otherwise: then if a < b else otherwise,
    "cast": lambda a: a,
}
_ALIASES = {"minimum": "min", "maximum": "max", "bitcast": "cast"}
_Range = tuple[int, int]


def wrapped(number: int, precision: str) -> int:
    least, greatest = _limits(precision)
    return (number - least) % (greatest - least + 1) + least


_limits = cache(limits)


def is_arithmetic(term: Term) -> bool:
    """Whether it makes an integer of integers, in a way that is known here."""
    is_known = _ALIASES.get(term.op, term.op) in MEANINGS or term.op == "relu"
    return is_known and all(part.type in INTEGERS for part in (term, *term.args))


@dataclass(frozen=True, eq=False)
class Value:
    """An operator, a `literal`, or a `leaf`: any term that is not arithmetic."""

    op: str
    type: str
    args: tuple[Value, ...]
    least: int
    greatest: int
    samples: tuple[int, ...]
    leaves: frozenset[Term]  # without their cursors
    leaf: Term | None = None

    def fits(self, precision: str) -> bool:
        least, greatest = _limits(precision)
        return least <= self.least and self.greatest <= greatest

    @property
    def is_uniform(self) -> bool:
        return all(leaf.is_uniform for leaf in self.leaves)

    def term(self, precision: str) -> Term:
        """It as it is written, converted."""
        if self.op == "literal":
            return Term("literal", precision, constant=wrapped(self.least, precision))
        if self.op == "cast":
            return self.args[0].term(self.type).converted(precision)
        args = tuple(arg.term(self.type) for arg in self.args)
        return (self.leaf or Term(self.op, self.type, args)).converted(precision)


class Values:
    """Makes values, each just once. With `guesses`, a choice may be taken for an extremum."""

    def __init__(self, guesses: bool) -> None:
        self._guesses = guesses
        self._made: dict[object, Value] = {}
        self._leaves = 0

    def of(self, term: Term) -> Value:
        if term.op == "literal" and isfinite(term.constant or 0):
            return self.literal(int(term.constant or 0), term.type)
        if term.op == "if" and is_plain_test(term.args[1]):
            then, test, otherwise = term.args
            return self._choice(test, self.of(then), self.of(otherwise), term.type)
        if not is_arithmetic(term):
            return self._leaf(term)
        args = [self.of(arg) for arg in term.args]
        if term.op == "relu":
            return self.apply("max", term.type, *args, self.literal(0, term.type))
        return self.apply(_ALIASES.get(term.op, term.op), term.type, *args)

    def literal(self, number: int, precision: str) -> Value:
        number = wrapped(number, precision)
        value = Value("literal", precision, (), number, number, (number,) * SAMPLES, frozenset())
        return self._made.setdefault(number, value)

    def _leaf(self, term: Term) -> Value:
        if (key := term.key) not in self._made:
            samples = _samples(term.type, self._leaves)
            leaves, self._leaves = frozenset([key]), self._leaves + 1
            self._made[key] = Value(
                "leaf", term.type, (), *limits(term.type), samples, leaves, term
            )
        return self._made[key]

    def apply(self, op: str, precision: str, *args: Value) -> Value:
        if op == "cast" and args[0].fits(precision):
            return args[0]
        if op == "*" and args[0].op == "literal":
            args = args[::-1]
        divisor = args[-1].least if args[-1].op == "literal" else 0
        if op in ("/", "//", "%") and divisor > 0 and divisor.bit_count() == 1:
            if op == "%":
                return self.apply("&", precision, args[0], self.literal(divisor - 1, precision))
            if op == "//" or args[0].least >= 0:
                count = self.literal(divisor.bit_length() - 1, precision)
                return self.apply(">>", precision, args[0], count)
        if (key := (op, precision, *args)) not in self._made:
            exact = map(MEANINGS[op], *(arg.samples for arg in args))
            samples = tuple(wrapped(number, precision) for number in exact)
            bounds, whole = _bounds(op, [(a.least, a.greatest) for a in args]), limits(precision)
            bounds = bounds if bounds and whole[0] <= bounds[0] <= bounds[1] <= whole[1] else whole
            leaves = frozenset().union(*(arg.leaves for arg in args))
            value = Value(op, precision, args, *bounds, samples, leaves)
            if op == "select" and self._guesses:
                value = next((v for v in self._extrema(value) if v.samples == samples), value)
            self._made[key] = value if leaves else self.literal(samples[0], precision)
        return self._made[key]

    def _extrema(self, choice: Value) -> Iterator[Value]:
        sides = sorted(choice.args[2:], key=lambda side: side.op == "neg")
        yield from (self.apply("abs", choice.type, side) for side in sides)
        yield from (self.apply(op, choice.type, *sides) for op in ("min", "max"))

    def _choice(self, test: Term, then: Value, otherwise: Value, precision: str) -> Value:
        if not test.args:
            return then if test.constant else otherwise
        left, right = test.args
        if right.op == "literal" and isinstance(right.constant, bool):
            sides = (then, otherwise) if right.constant else (otherwise, then)
            return self._choice(left, *sides, precision)
        if test.op == "and":
            return self._choice(
                left, self._choice(right, then, otherwise, precision), otherwise, precision
            )
        if test.op == "or":
            return self._choice(
                left, then, self._choice(right, then, otherwise, precision), precision
            )
        a, b, tested = self.of(left), self.of(right), left.type
        if test.op == "==":
            fitting = (t for t in INTEGERS if a.fits(t) and b.fits(t))
            unsigned = f"ui{bits(next(fitting))}"
            a, b = (
                self.literal(0, tested),
                self.apply("cast", unsigned, self.apply("^", tested, a, b)),
            )
            tested = tested if b.fits(tested) else unsigned
        elif test.op in (">", "<="):
            a, b = b, a
        sides = (then, otherwise) if test.op in ("<", ">") else (otherwise, then)
        widest = max(tested, precision, key=bits)
        return self.apply("cast", precision, self.apply("select", widest, a, b, *sides))


def is_plain_test(test: Term) -> bool:
    """Whether a condition is made of comparisons of integer data alone."""
    if test.op not in ("and", "or", "==", "<", "<=", ">", ">="):
        return isinstance(test.constant, bool)
    return all(is_plain_test(part) or part.type in INTEGERS for part in test.args)


@cache
def _samples(precision: str, position: int) -> tuple[int, ...]:
    """Any two of the first leaves meet at each pair of their limits. The rest have every size."""
    random, ends = Random(position), limits(precision)
    numbers = [ends[(k & 1) ^ (k >> 1 & position).bit_count() % 2] for k in range(16)]
    while len(numbers) < SAMPLES:
        size = random.choice([bits(precision), random.randint(1, bits(precision))])
        numbers.append(wrapped(random.getrandbits(size) * random.choice([1, -1]), precision))
    return tuple(numbers)


def _bounds(op: str, ranges: Sequence[_Range]) -> _Range | None:
    """Of an operator's result, before it wraps."""
    (least, greatest), (least_b, greatest_b) = ranges[0], ranges[-1]
    if op == "select":
        return min(ranges[2][0], least_b), max(ranges[2][1], greatest_b)
    if op == "abs":
        return max(least, -greatest, 0), max(-least, greatest)
    if op == "&" and max(least, least_b) >= 0:
        return 0, min(high for low, high in ranges if low >= 0)
    if op in ("&", "|", "^"):
        size = 1 << max(max(~low, high) for low, high in ranges).bit_length()
        return -size * (min(least, least_b) < 0), size - 1
    if op == "%":
        return (0, greatest_b) if least_b >= 0 else None
    if (op in ("/", "//") and least_b <= 0) or (op == "<<" and not 0 <= least_b <= greatest_b < 64):
        return (0, greatest) if op != "<<" and min(least, least_b) >= 0 else None
    if op == ">>" and least_b < 0:
        return min(least, 0), max(greatest, 0)
    corners = [MEANINGS[op](*corner) for corner in product(*ranges)]  # the rest are monotonic
    return min(corners), max(corners)
