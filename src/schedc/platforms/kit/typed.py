"""Tables for a CPU that has vectors of every type.

x86, NEON, SVE and RVV each subclass `Vectors` with what their hardware does. The rules do the rest.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from schedc.platforms.kit.library import MemoryClass, Registers
from schedc.platforms.kit.operations import (
    FLOATS,
    INTEGERS,
    NARROW_INTEGERS,
    Operation,
    arm_suffix,
    bits,
    c_type,
)
from schedc.platforms.kit.spelling import Calls, Function, Spelling

Spellings = dict[str, Spelling]


@dataclass(frozen=True)
class Vectors(ABC):
    """`lanes` elements of `type`, at the low end of a vector of `width` bits."""

    platform: str
    features: frozenset[str]
    width: int
    type: str
    lanes: int

    @property
    @abstractmethod
    def c_type(self) -> str: ...

    @abstractmethod
    def reinterpreted(self, value: str, source: str) -> str:
        """The bits of a vector of another type, as this type."""

    @abstractmethod
    def load(self, stored: str, count: str | None) -> str | Calls:
        """Elements at `{src}`, extended. With `count`, only so many, and zeros after them."""

    @abstractmethod
    def store(self, stored: str, count: str | None) -> str | Calls:
        """The low bits of each lane of `{src}`, or of the first `count`, to `{dst}`."""

    @abstractmethod
    def conversion(self, source: Self) -> str | Calls | None:
        """From `{a}`, which has as many lanes. Two integer types agree in sign."""

    @abstractmethod
    def spellings(self) -> Spellings:
        """All else: standard operations, and the further spellings of docs/platforms.md."""

    def operations(self) -> dict[str, Operation]:
        """The target's own, besides the standard ones."""
        return {}

    @property
    def element(self) -> int:
        return bits(self.type)

    @property
    def is_full(self) -> bool:
        return self.lanes * self.element == self.width

    @property
    def family(self) -> str:
        """`f`, `i` or `ui`."""
        return self.type.rstrip("0123456789")

    @property
    def suffix(self) -> str:
        return arm_suffix(self.type)

    @property
    def unsigned(self) -> Self:
        return self.like(f"ui{self.element}")

    @property
    def count(self) -> str:
        """How many lanes a masked operation touches."""
        return f"({{n}} < {self.lanes} ? {{n}} : {self.lanes})"

    def like(self, precision: str) -> Self:
        return replace(self, type=precision)

    def cast(self, value: str, source: str) -> str:
        return value if source == self.type else self.reinterpreted(value, source)

    def pointer(self, operand: str) -> str:
        return f"({'const ' * (operand != 'dst')}{c_type(self.type)} *){{{operand}}}"

    def function(self, name: str, *statements: str, **operands: Vectors) -> Function:
        """A routine from these vectors to one of this kind."""
        parameters = ", ".join(f"{kind.c_type} {operand}" for operand, kind in operands.items())
        full_name = f"schedc_{self.platform}_{name}_{self.type}x{self.lanes}"
        return Function(self.c_type, full_name, parameters, statements)


def register_shapes(width: int) -> list[tuple[str, int]]:
    """Every type in vectors of `width` bits, and the 32-bit types beside the 64-bit ones."""
    whole = [(kind, width // bits(kind)) for kind in (*FLOATS, *INTEGERS)]
    return whole + [(kind, width // 64) for kind, _ in whole if bits(kind) == 32]


def typed_registers(
    vectors: type[Vectors],
    platform: str,
    features: Sequence[str],
    width: int,
    memory: MemoryClass,
    halves: MemoryClass | None = None,
) -> Iterator[Registers]:
    """Without `halves`, `memory` also holds the vectors that are half full."""
    kinds = [vectors(platform, frozenset(features), width, *s) for s in register_shapes(width)]
    for v in kinds:
        table = _transfers(v) | _conversions(v, kinds) | v.spellings()
        home = halves if halves and not v.is_full else memory
        yield Registers(v.type, v.lanes, home, table, v.operations())


def _transfers(v: Vectors) -> Spellings:
    narrower = [kind for kind in NARROW_INTEGERS if v.type in INTEGERS and bits(kind) < v.element]
    table: Spellings = {}
    for stored in (v.type, *(narrower if v.element <= 32 else ())):
        suffix = "" if stored == v.type else f"_{stored}"
        table[f"load{suffix}"] = v.load(stored, None)
        table[f"load{suffix}_zeroing"] = v.load(stored, v.count)
        table[f"store{suffix}"] = v.store(stored, None)
        table[f"store{suffix}_masked"] = v.store(stored, v.count)
    return table


def _conversions(v: Vectors, kinds: list[Vectors]) -> Spellings:
    table: Spellings = {}
    for source in (kind for kind in kinds if kind.type != v.type):
        if source.lanes * source.element == v.lanes * v.element:
            table[f"view_{source.type}"] = v.reinterpreted("{a}", source.type)
        # The rules change the sign of an integer, by a bitcast.
        changes_sign = {v.family, source.family} == {"i", "ui"}
        if source.lanes == v.lanes and not changes_sign and (c := v.conversion(source)):
            table[f"from_{source.type}"] = c
    return table
