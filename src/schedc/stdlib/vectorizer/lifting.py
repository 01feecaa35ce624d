"""Finding the instructions that compute an integer value, however it is spelled.

The table of idioms is the platform's own library. A row fits a value if its statement, run on some
of the value's parts, gives the same result on every sample.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from schedc.platforms.kit import Place, Registers
from schedc.stdlib.vectorizer.patterns import Pattern, patterns
from schedc.stdlib.vectorizer.terms import Term
from schedc.stdlib.vectorizer.values import MEANINGS, SAMPLES, Value, Values, is_arithmetic, wrapped

MOST_PARTS = 16  # of a value that are tried as operands, the outermost first
_CONSTANT = "K"


class Idiom(NamedTuple):
    pattern: Pattern
    operands: dict[str, str]  # the type of each, by name


class Lifted(NamedTuple):
    """An idiom, and what stands for its operands and for its constant."""

    idiom: Idiom
    parts: Mapping[str, Value]

    @property
    def constant(self) -> int | None:
        return self.parts[_CONSTANT].least if _CONSTANT in self.parts else None

    def term(self, operands: Mapping[str, Term]) -> Term:
        def filled(shape: Term) -> Term:
            if shape.op == "read":
                return operands[str(shape.element)]
            if shape.op == "literal" and shape.constant is None:
                return shape._replace(constant=self.constant)
            return shape._replace(args=tuple(map(filled, shape.args)))

        return filled(self.idiom.pattern.value)


@cache
def idioms(kind: Registers) -> list[Idiom]:
    """The integer operations on registers that do more than one operator's work."""
    found = []
    for pattern in (each for shapes in patterns(kind).values() for each in shapes):
        terms = list(pattern.value.walk())
        reads = [term for term in terms if term.op == "read"]
        operators = [term for term in terms if term.op not in ("read", "literal")]
        if len(operators) < 2 or not all(map(is_arithmetic, operators)):
            continue
        operands = {str(read.element): read.type for read in reads}
        is_plain = len(operands) <= 2 and pattern.target not in reads
        if all(r.place is Place.REGISTER for r in reads) and (is_plain or pattern.target.group):
            found.append(Idiom(pattern, operands))
    return found


def lift(value: Value, idiom: Idiom, parts: Sequence[Value]) -> Iterator[Lifted]:
    """Each way in which the idiom gives the value's low bits, from some of these parts."""
    choices = {
        name: [part for part in parts if part.fits(precision)]
        for name, precision in idiom.operands.items()
    }
    if idiom.pattern.kind.table[idiom.pattern.name].has_constant:
        choices[_CONSTANT] = [part for part in parts if not part.leaves]
    shape = idiom.pattern.value
    for chosen in product(*choices.values()):
        if frozenset().union(*(part.leaves for part in chosen)) == value.leaves:
            given = dict(zip(choices, chosen))
            last_first = reversed(range(SAMPLES))  # the random ones tell most
            if all(
                _run(shape, given, k) == wrapped(value.samples[k], shape.type) for k in last_first
            ):
                yield Lifted(idiom, given)


def parts_of(value: Value, values: Values) -> list[Value]:
    """Those that might be operands. A number may be added in one spelling and taken in another."""
    parts = list(dict.fromkeys(value.args))
    for part in parts:
        if len(parts) < MOST_PARTS:
            parts += [arg for arg in dict.fromkeys(part.args) if arg not in parts]
    negated = [values.literal(-part.least, "i64") for part in parts if not part.leaves]
    return list(dict.fromkeys([*parts, *negated]))


def _run(shape: Term, parts: Mapping[str, Value], sample: int) -> int:
    if shape.op == "literal" and shape.constant is not None:
        return int(shape.constant)
    if not shape.args:
        return parts[str(shape.element or _CONSTANT)].samples[sample]
    exact = MEANINGS[shape.op](*[_run(arg, parts, sample) for arg in shape.args])
    return wrapped(exact, shape.type)
