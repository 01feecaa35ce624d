"""Tables for instruction sets in which each element type has its own C vector type.

NEON, SVE and RVV each subclass `Vectors` with what their hardware does. The rest follows here.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from schedc.platforms.kit.division import quotient_from_high, reciprocal
from schedc.platforms.kit.instructions import fill
from schedc.platforms.kit.library import MemoryClass, Registers
from schedc.platforms.kit.operations import FLOATS, INTEGERS, NARROW_INTEGERS, Operation, bits
from schedc.platforms.kit.sequences import sequence_spellings
from schedc.platforms.kit.spelling import Calls, Function, Speller, Spelling, c_type
from schedc.sequences import Vocabulary

Spellings = dict[str, Spelling]


@dataclass(frozen=True)
class Vectors(ABC):
    """`lanes` elements of `type`, on the platform named `platform`."""

    platform: str
    type: str
    lanes: int

    @property
    @abstractmethod
    def c_type(self) -> str: ...

    @property
    @abstractmethod
    def memory(self) -> MemoryClass: ...

    @abstractmethod
    def reinterpreted(self, value: str, source: str) -> str:
        """The bits of a vector of another type, as this type."""

    @abstractmethod
    def load(self, stored: str, count: str | None) -> str:
        """Elements at `{src}`, extended. With `count`, only so many, and zeros after them."""

    @abstractmethod
    def store(self, stored: str, count: str | None) -> str:
        """The low bits of each lane of `{src}`, or of the first `count`, to `{dst}`."""

    @abstractmethod
    def conversion(self, source: Self) -> str | None:
        """From `{a}`, of as many lanes. Those within one family or one width are needed."""

    @abstractmethod
    def spellings(self) -> Spellings:
        """All else. Besides the standard operations, these are used if they are given:

        `shift_left`, `shift_right`: by `{count}`, from 1 to less than the width.
        `mul_high`: the upper half of the product of `{a}` and `{b}`.
        `least`, `greatest`: the extreme lane of `{a}`, in which all lanes or none are NaN.
        """

    def words(self) -> dict[str, str]:
        """The optional words of a `Vocabulary`, for vectors of floats."""
        return {}

    def operations(self) -> dict[str, Operation]:
        """The target's own, besides the standard ones."""
        return {}

    @property
    def element(self) -> int:
        return bits(self.type)

    @property
    def family(self) -> str:
        """`f`, `i` or `ui`."""
        return self.type.rstrip("0123456789")

    @property
    def suffix(self) -> str:
        """Arm's name for the type: `f32`, `s8`, `u64`."""
        return {"f": "f", "i": "s", "ui": "u"}[self.family] + str(self.element)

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

    def function(self, name: str, operand: Vectors, *statements: str) -> Function:
        """A routine from the vector `a` to a vector of this kind."""
        full_name = f"schedc_{self.platform}_{name}_{self.type}x{self.lanes}"
        return Function(self.c_type, full_name, f"{operand.c_type} a", statements)


def typed_registers(width: int, vectors: Callable[[str, int], Vectors]) -> list[Registers]:
    """Every type in vectors of `width` bits, and the 32-bit types beside the 64-bit ones."""
    kinds = [vectors(kind, width // bits(kind)) for kind in (*FLOATS, *INTEGERS)]
    kinds += [vectors(kind, width // 64) for kind in ("f32", "i32", "ui32")]
    tables = {v: _transfers(v) | v.spellings() for v in kinds}
    for v, table in tables.items():
        peers = {peer.type: tables[peer] for peer in kinds if peer.lanes == v.lanes}
        table |= _conversions(v, list(peers)) | _composed(v, table) | table
    for v in (kind for kind in kinds if kind.type in FLOATS):
        peers = {peer.type: tables[peer] for peer in kinds if peer.lanes == v.lanes}
        tables[v] |= sequence_spellings(_vocabulary(v, peers))[v.type] | tables[v]
    return [
        Registers(v.type, v.lanes, v.memory, table, v.operations()) for v, table in tables.items()
    ]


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


def _conversions(v: Vectors, peers: list[str]) -> Spellings:
    table: Spellings = {}
    for source in (v.like(kind) for kind in peers if kind != v.type):
        if source.element == v.element:
            table[f"bitcast_{source.type}"] = v.cast("{a}", source.type)
        if c := _conversion(v, source):
            table[f"from_{source.type}"] = c
    return table


def _conversion(v: Vectors, source: Vectors) -> str | None:
    are_integers = v.type in INTEGERS and source.type in INTEGERS
    if are_integers and v.element == source.element:
        return v.cast("{a}", source.type)
    if direct := v.conversion(source):
        return direct
    if v.element < source.element and not are_integers:
        return None  # two steps would round twice, or wrap what should saturate
    between = v.like(f"{source.family}{v.element}")
    first, second = _conversion(between, source), _conversion(v, between)
    assert first and second
    return fill(second, {"a": first})


def _composed(v: Vectors, table: Spellings) -> Spellings:
    op = partial(Speller({v.type: table}, 0).spell, v.type)
    composed: Spellings = {}
    for name, extreme in ("min", "least"), ("max", "greatest"):
        if extreme in table:  # meeting `s` first rids the vector of NaN lanes
            composed[f"reduce_{name}"] = op(extreme, a=op(name, a=op("broadcast"), b="{a}"))
    if v.type in INTEGERS:
        composed["shl_by"] = partial(_shift_by, v, op, "shift_left")
        composed["shr_by"] = partial(_shift_by, v, op, "shift_right")
    if "mul_high" in table:
        composed["div_by"] = partial(_divide_by, v, op)
    return composed


def _shift_by(v: Vectors, op: Callable[..., str], shift: str, count: int) -> str:
    if (shift, v.family) == ("shift_right", "i"):
        count = min(count, v.element - 1)
    return op("zero") if count >= v.element else op(shift, count=str(count)) if count else "{a}"


def _divide_by(v: Vectors, op: Callable[..., str], divisor: int) -> str | Calls:
    def combine(name: str, a: str, b: str) -> str:
        return op(name, a=a, b=b)

    def right(value: str, count: int) -> str:
        return op("shift_right", a=value, count=str(count)) if count else value

    if divisor == 1:
        return "{a}"
    is_signed = v.family == "i"
    multiplier, shift = reciprocal(divisor, v.element, is_signed)
    high = op("mul_high", a="a", b=op("broadcast", s=f"{multiplier % (1 << v.element)}u"))
    quotient = quotient_from_high(multiplier, shift, v.element, is_signed, combine, right)
    steps = (f"{v.c_type} high = {high};", f"return {quotient};")
    return v.function(f"div_by_{divisor}", v, *steps).of("{a}")


def _vocabulary(v: Vectors, peers: dict[str, Spellings]) -> Vocabulary:
    """The words of the shared sequences are the standard operations under other names."""
    signed, unsigned = v.like(f"i{v.element}"), v.unsigned

    def word(kind: Vectors, name: str, **operands: str) -> str:
        operands = {"a": "{0}", "b": "{1}", "c": "{2}", "s": "{0}", "count": "{1}"} | operands
        return Speller(peers, 0).spell(kind.type, name, **operands)

    choice = {"mask": "{0}", "a": "{1}", "b": "{2}"}
    logical = word(unsigned, "shift_right", a=unsigned.cast("{0}", signed.type))
    words = {
        **{name: word(v, name) for name in ("add", "sub", "mul", "div", "sqrt", "less")},
        **{f"{name}_bits": word(signed, name) for name in ("add", "sub", "less")},
        **{name: word(signed, name) for name in ("and", "or", "shift_left")},
        "shift_right": signed.cast(logical, unsigned.type),
        "splat": word(v, "broadcast"),
        "splat_bits": word(signed, "broadcast"),
        "mad": word(v, "fma"),
        "select": word(v, "blend", **choice),
        "select_bits": word(signed, "blend", **choice),
        "as_bits": signed.cast("{0}", v.type),
        "as_floats": v.cast("{0}", signed.type),
        "truncate": word(signed, f"from_{v.type}"),
        "to_floats": word(v, f"from_{signed.type}"),
    }
    name_format = f"schedc_{v.platform}_{{}}_{v.type}x{v.lanes}"
    return Vocabulary(name_format, v.element, v.c_type, signed.c_type, words | v.words())
