"""The small language of sequences: values that turn Python's operators into a target's C."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeVar

from schedc.errors import entry_point
from schedc.ir.numbers import FORMATS, convert, encode, float_literal
from schedc.ir.scalars import Scalar

_WHOLE_ARGUMENT = re.compile(r"(?:(?<=\()|(?<=, ))\{(\d)\}(?=[,)])")


@entry_point
@dataclass(frozen=True)
class Vocabulary:
    """How one target spells operations on registers of f32 or f64 lanes.

    Each of `words` is a C expression over `{0}`, `{1}` and `{2}`. docs/numbers.md lists them. A
    sequence that needs a word which the target lacks is not offered.
    """

    name_format: str  # of its routines, such as "schedc_avx2_{}"
    lane_bits: int
    float_type: str
    bits_type: str  # integer lanes of the same width
    words: Mapping[str, str]
    fast_paths: Mapping[str, str] = field(default_factory=dict)  # a sequence's C, over `{0}`
    extra_parameters: str = ""  # for words that name a predicate or a length, such as "size_t vl"
    qualifier: str = "static inline __attribute__((always_inline))"


class MissingWord(Exception):
    """A sequence needs an operation that the target does not have."""


class Value:
    """A C expression for one register."""

    def __init__(self, code: Code, text: str) -> None:
        self.code, self.text = code, text

    def apply(self, word: str, *others: Value | float) -> Self:
        return type(self)(self.code, self.code.spell(word, self, *others))


class Floats(Value):
    def __add__(self, other: Floats | float) -> Floats:
        return self.apply("add", other)

    def __sub__(self, other: Floats | float) -> Floats:
        return self.apply("sub", other)

    def __mul__(self, other: Floats | float) -> Floats:
        return self.apply("mul", other)

    def __truediv__(self, other: Floats | float) -> Floats:
        return self.apply("div", other)

    def __lt__(self, other: Floats | float) -> Mask:
        return Mask(self.code, self.code.spell("less", self, other))

    def mad(self, factor: Floats | float, addend: Floats | float) -> Floats:
        """`self * factor + addend`. Every bound holds whether or not it is fused."""
        if self.code.has("mad"):
            return self.apply("mad", factor, addend)
        return self * factor + addend

    def fma(self, factor: Floats | float, addend: Floats | float) -> Floats:
        """As `mad`, for a sum that needs every bit of the product."""
        return self.apply("fma", factor, addend)

    def product_error(self, factor: Floats | float, product: Floats) -> Floats:
        """What rounding took from `product`, which is `self * factor`."""
        return self.fma(factor, product.apply("neg"))

    def equals(self, other: Floats | float) -> Mask:
        return Mask(self.code, self.code.spell("equal", self, other))

    def magnitude(self) -> Floats:
        return (self.as_bits() & self.code.format.sign - 1).as_floats()

    def sign_bit(self) -> Bits:
        return self.as_bits() & self.code.format.sign

    def signed_as(self, other: Floats) -> Floats:
        """Made negative where `other` is."""
        return (self.as_bits() | other.sign_bit()).as_floats()

    def at_least(self, limit: float) -> Floats:
        """NaN stays NaN."""
        if self.code.has("at_least"):
            return self.apply("at_least", limit)
        return (self < limit).select(self.code.floats(limit), self)

    def at_most(self, limit: float) -> Floats:
        """NaN stays NaN."""
        if self.code.has("at_most"):
            return self.apply("at_most", limit)
        return (self.code.floats(limit) < self).select(self.code.floats(limit), self)

    def max(self, limit: float) -> Floats:
        """As `at_least`, but NaN may give anything."""
        return self.apply("max", limit) if self.code.has("max") else self.at_least(limit)

    def as_bits(self) -> Bits:
        return Bits(self.code, self.code.spell("as_bits", self))

    def truncate(self) -> Bits:
        """Toward zero, to a signed integer. Out of range it may give anything."""
        return Bits(self.code, self.code.spell("truncate", self))


class Bits(Value):
    def __add__(self, other: Bits | int) -> Bits:
        return self.apply("add_bits", other)

    def __sub__(self, other: Bits | int) -> Bits:
        return self.apply("sub_bits", other)

    def __and__(self, other: Bits | int) -> Bits:
        return self.apply("and", other)

    def __or__(self, other: Bits | int) -> Bits:
        return self.apply("or", other)

    def __xor__(self, other: Bits | int) -> Bits:
        return self.apply("xor", other)

    def __lshift__(self, count: int) -> Bits:
        return self.apply("shift_left", Value(self.code, str(count)))

    def __rshift__(self, count: int) -> Bits:
        return self.apply("shift_right", Value(self.code, str(count)))

    def __lt__(self, other: Bits | int) -> Mask:
        """Signed."""
        return Mask(self.code, self.code.spell("less_bits", self, other))

    def __gt__(self, other: int) -> Mask:
        return self.code.bits(other) < self

    def as_floats(self) -> Floats:
        return Floats(self.code, self.code.spell("as_floats", self))

    def look_up(self, table: Sequence[float]) -> Floats:
        """The entry, of 32, that the low five bits name."""
        code = self.code
        halves = [", ".join(map(code.literal, half)) for half in (table[:16], table[16:])]
        return Floats(code, code.spell("look_up", self, *(Value(code, half) for half in halves)))

    def to_floats(self) -> Floats:
        """The signed integer's value."""
        return Floats(self.code, self.code.spell("to_floats", self))


Register = TypeVar("Register", Floats, Bits)


class Mask(Value):
    def select(self, if_set: Register, if_clear: Register) -> Register:
        if isinstance(if_set, Bits) and not self.code.has("select_bits"):
            return self.select(if_set.as_floats(), if_clear.as_floats()).as_bits()
        word = "select_bits" if isinstance(if_set, Bits) else "select"
        return type(if_set)(self.code, self.code.spell(word, self, if_set, if_clear))


class Code:
    """The body of one routine as it is being written."""

    def __init__(self, vocabulary: Vocabulary, parameters: Sequence[str]) -> None:
        self.vocabulary = vocabulary
        self.width = vocabulary.lane_bits
        self.kind = Scalar.F32 if self.width == 32 else Scalar.F64
        self.format = FORMATS[self.kind]
        self.lines: list[str] = []
        self._uses = Counter(parameters)

    def has(self, word: str) -> bool:
        return word in self.vocabulary.words

    def spell(self, word: str, *operands: Value | float) -> str:
        """An `int` operand stands for integer lanes, and a `float` for float lanes."""
        if not self.has(word):
            raise MissingWord(word)
        texts = [self._text(operand) for operand in operands]
        match operands:
            case [_, int(n) | float(n), *_] if self.has(f"{word}_literal") and math.isfinite(n):
                word, texts[1] = f"{word}_literal", self.literal(n)
        template = self.vocabulary.words[word]
        return _WHOLE_ARGUMENT.sub(lambda hole: bare(texts[int(hole[1])]), template).format(*texts)

    def _text(self, operand: Value | float) -> str:
        if isinstance(operand, Value):
            return operand.text
        return (self.bits(operand) if isinstance(operand, int) else self.floats(operand)).text

    def floats(self, value: float) -> Floats:
        if not math.isfinite(value):
            return self.bits(self.bits_of(value)).as_floats()
        return Floats(self, self.spell("splat", Value(self, self.literal(float(value)))))

    def bits(self, value: int) -> Bits:
        return Bits(self, self.spell("splat_bits", Value(self, self.literal(value))))

    def literal(self, value: float) -> str:
        if isinstance(value, int):
            return f"{value % (1 << self.width):#x}{'u' if self.width == 32 else 'ull'}"
        return float_literal(convert(value, self.kind), self.kind)

    def bits_of(self, value: float) -> int:
        return encode(value, self.kind)

    def c_type(self, kind: type[Value]) -> str:
        return self.vocabulary.float_type if kind is Floats else self.vocabulary.bits_type

    def let(self, name: str, value: Register) -> Register:
        """A new variable. A name that is taken gets a number."""
        self._uses[name] += 1
        name += str(self._uses[name]) if self._uses[name] > 1 else ""
        self.lines.append(f"{self.c_type(type(value))} {name} = {bare(value.text)};")
        return type(value)(self, name)

    def rounding_constant(self, offset: int = 0) -> float:
        """Adding this leaves, in a float's low bits, the nearest integer plus `offset`."""
        return 1.5 * 2.0**self.format.fraction_bits + offset

    def power_of_two(self, biased: Bits) -> Floats:
        return (biased << self.format.fraction_bits).as_floats()

    def exact_sum(self, name: str, large: Floats, small: Floats) -> tuple[Floats, Floats]:
        """The rounded sum, in a variable, and what the rounding took from it."""
        total = self.let(name, large + small)
        return total, (large - total) + small

    def polynomial(self, x: Floats, coefficients: Sequence[float], longest: int = 12) -> Floats:
        """Horner's rule, constant term first. Past `longest` terms, the small ones form a tree.

        A tree takes a few more products, but a CPU overlaps them, and a chain makes it wait.
        """
        if len(coefficients) > longest:
            p, rest = self._tree(x, coefficients[2:]), coefficients[:2]
        else:
            p = self.let("p", x.mad(float(coefficients[-1]), coefficients[-2]))
            rest = coefficients[:-2]
        for coefficient in reversed(rest):
            self.lines.append(f"{p.text} = {bare(p.mad(x, coefficient).text)};")
        return p

    def _tree(self, x: Floats, coefficients: Sequence[float]) -> Floats:
        """Estrin's scheme: neighbours pair up, and the pairs are a polynomial in x^2."""
        terms = [self.floats(coefficient) for coefficient in coefficients]
        while True:
            pairs = [self.let("p", b.mad(x, a)) for a, b in zip(terms[::2], terms[1::2])]
            terms = pairs + terms[2 * len(pairs) :]
            if len(terms) == 1:
                return terms[0]
            x = self.let("power", x * x)

    def usually(self, rare: Callable[[], Mask], result: Callable[[], Floats]) -> None:
        """Where a branch is cheap, return early if no lane is `rare`. The bits must be the same."""
        if self.has("none"):
            self.lines.append(f"if (__builtin_expect({bare(self.spell('none', rare()))}, 1)) {{")
            start = len(self.lines)
            self.lines.append(f"return {bare(result().text)};")
            self.lines[start:] = [*(f"  {line}" for line in self.lines[start:]), "}"]

    def mend(self, rare: Mask, variables: Sequence[Floats], *statements: str) -> None:
        """If any lane is `rare`, run scalar C on each. In it, `{0}`... are `variables`' lanes."""
        count, rows = self.spell("lanes"), [f"lanes[{k}]" for k in range(len(variables))]
        places = [(Value(self, row), variable) for row, variable in zip(rows, variables)]
        block = [
            f"{'float' if self.width == 32 else 'double'} lanes[{len(rows)}][{count}];",
            *(f"{self.spell('store', row, variable)};" for row, variable in places),
            f"for (int k = 0; k < {count}; k++) {{",
            *("  " + line.format(*(f"{row}[k]" for row in rows)) for line in statements),
            "}",
            *(f"{variable.text} = {self.spell('load', row)};" for row, variable in places),
        ]
        test = f"if (__builtin_expect({bare(self.spell('any', rare))}, 0)) {{"
        self.lines += [test, *(f"  {line}" for line in block), "}"]


def bare(text: str) -> str:
    """An expression without the parentheses round the whole of it."""
    depth = 0
    for character in text[:-1]:
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return text
    return text[1:-1] or text
