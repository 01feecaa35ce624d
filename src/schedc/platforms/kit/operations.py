"""How an operation is written down, for any number of lanes.

An operation is a list of operands and the statement that it runs for each lane `i`. That one
statement is the instruction's body, the pattern that `vectorize` looks for, and the reference that
the instruction's C is tested against.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Container
from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum
from functools import cache
from typing import NamedTuple

from schedc import ExoType
from schedc.errors import SchedcValueError, entry_point

_ELEMENTS = sorted(
    (kind for kind in ExoType if kind.is_numeric() and kind is not ExoType.R),
    key=lambda kind: (kind.bits(), kind.spelling()),
)
_BITS = {kind.spelling(): kind.bits() for kind in _ELEMENTS}
INTEGERS = tuple(kind.spelling() for kind in _ELEMENTS if kind.is_integer())
NARROW_INTEGERS = tuple(name for name in INTEGERS if _BITS[name] < 32)
FLOATS = tuple(name for name in _BITS if name not in INTEGERS and _BITS[name] >= 32)
SMALL_FLOATS = tuple(name for name in _BITS if name not in INTEGERS and _BITS[name] < 32)
TYPES = (*FLOATS, *INTEGERS, *SMALL_FLOATS)


def bits(precision: str) -> int:
    """The width of an element. `R` counts as f32."""
    return _BITS.get(precision, 32)


def limits(precision: str) -> tuple[int, int]:
    """The least and the greatest value of an integer type."""
    least = -(precision[0] == "i") << bits(precision) - 1
    return least, least + (1 << bits(precision)) - 1


def index_type(precision: str) -> str:
    """That of the register which indexes a table of this type."""
    return f"{'ui' if bits(precision) < 32 else 'i'}{bits(precision)}"


def c_type(precision: str) -> str:
    """The C type that holds an element; for a small float, one that holds its bits."""
    if precision in FLOATS:
        return "float" if bits(precision) == 32 else "double"
    return f"{'' if precision[0] == 'i' else 'u'}int{bits(precision)}_t"


PRECISIONS = {c_type(kind): kind for kind in sorted((*FLOATS, *INTEGERS))}
"""The types that fill a CPU's vectors, by their C types."""


def long_name(precision: str) -> str:
    """As the name of a vector type has it: `float32`, `int8`, `uint64`."""
    return {"f": "float", "i": "int", "u": "uint"}[precision[0]] + str(bits(precision))


def arm_suffix(precision: str) -> str:
    """Arm's name for a type: `f32`, `s8`, `u64`."""
    return f"{precision[0].replace('i', 's')}{bits(precision)}"


class Place(Enum):
    """Where an operand is. Those from EVERY to GATHER are MEMORY, with a word for their index."""

    REGISTER = "register"
    MEMORY = "memory"  # adjacent elements
    STRIDED = "strided"  # at any stride
    EVERY = "every"  # x[K * i]
    REVERSED = "reversed"  # x[W - 1 - i]
    GROUPS = "groups"  # x[i / K]
    GATHER = "gather"  # x[idx[i]]
    SCALAR = "scalar"  # x
    ELEMENT = "element"  # x[0], of a window that holds one
    SIZE = "size"  # a size or an index


class Operand(NamedTuple):
    name: str
    type: str
    place: Place
    extent: str | None  # None: as many elements as there are lanes

    @property
    def shape(self) -> tuple[str, ...]:
        if self.place in (Place.SIZE, Place.SCALAR):
            return ()
        return tuple((self.extent or "W").split(", "))


_OPERAND = re.compile(r"(\w+): (\w+)(?:\[(.+)\])?(?: (\w+))?")


@cache
def _parse_operands(signature: str) -> tuple[Operand, ...]:
    operands = []
    for text in re.split(r", (?![^\[]*\])", signature):
        found = _OPERAND.fullmatch(text)
        if not found or (found[4] or "").upper() not in ("", *Place.__members__):
            raise SchedcValueError(
                f"`{text}` is not an operand",
                hint="write `a: f32`, `src: f32 memory`, `s: f32 scalar` or `n: size`",
            )
        name, precision, extent, place = found.groups()
        default = "size" if precision in ("size", "index") else "register"
        operands.append(Operand(name, precision, Place(place or default), extent))
    return tuple(operands)


@entry_point
@dataclass(frozen=True)
class Operation:
    """`signature` lists operands as `name: type[shape] place`; the shape and the place may be left
    out for a register. `W` is the number of lanes, and `K` a constant that is chosen when the
    instruction is made.

    The statement runs for each `i` below `trips`, and within that for each of `inner`, which pairs
    further axes with their trips. `K` may be any of `constants`; a library lists the `usual` ones.

    Floats may differ from the statement's in two stated ways. With `contracts`, a product and a sum
    round once. With `flushes`, subnormal operands and results may count as 0.
    """

    signature: str
    statement: str
    asserts: tuple[str, ...] = ()
    trips: str = "W"
    _: KW_ONLY
    inner: tuple[tuple[str, str], ...] = ()
    constants: Container[int] = range(1, 1 << 31)
    usual: tuple[int, ...] = (3,)
    contracts: bool = False
    flushes: bool = False

    @property
    def operands(self) -> tuple[Operand, ...]:
        return _parse_operands(self.signature)

    @property
    def axes(self) -> dict[str, str]:
        """The trips of each axis, outermost first."""
        return {"i": self.trips, **dict(self.inner)}

    @property
    def is_one_loop(self) -> bool:
        """Whether it is one statement for each lane, and so one loop over them."""
        return not self.inner and not re.search(r"\n(?!\s|else)", self.statement)

    @property
    def has_constant(self) -> bool:
        return any("K" in text for text in (self.statement, *self.asserts))

    def masked(self, zeroing: bool = False) -> Operation:
        """On the first `n` lanes only. The others are left unchanged, or with `zeroing` cleared."""
        statement = f"if i < n:\n{textwrap.indent(self.statement, '    ')}"
        if zeroing:
            statement += "\nelse:\n    dst[i] = 0"
        return replace(self, signature=f"{self.signature}, n: size", statement=statement)
