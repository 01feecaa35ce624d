"""Scalar types: the control types, and the precisions of data."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from functools import cached_property


class FloatFormat:
    """A binary format with a sign, subnormals and the usual bias."""

    def __init__(self, exponent_bits: int, fraction_bits: int, has_infinity: bool = True) -> None:
        self.fraction_bits = fraction_bits
        self.has_infinity = has_infinity  # if not, only the largest code is NaN
        self.bias = (1 << exponent_bits - 1) - 1
        self.sign = 1 << exponent_bits + fraction_bits
        # The first code past the finite ones.
        self.overflow = self.sign - (1 << fraction_bits if has_infinity else 1)
        self.quiet_nan = self.overflow | 1 << fraction_bits - 1
        top, fraction = divmod(self.overflow - 1, 1 << fraction_bits)
        self.greatest = (1 + fraction * 0.5**fraction_bits) * 2.0 ** (top - self.bias)


class Scalar(Enum):
    """The table of scalar types.

    A row is a spelling, a kind and a width in bits. A float adds its format and, if NumPy lacks it,
    its name in ml_dtypes and its code in DLPack. Pickles hold the first three, so those stay.
    """

    SIZE = ("size", "control", 64)
    NATURAL = ("natural", "control", 64)
    INDEX = ("index", "control", 64)
    STRIDE = ("stride", "control", 64)
    INT = ("int", "control", 64)  # an integer literal in a control position
    BOOL = ("bool", "control", 8)

    LITERAL = ("literal", "open", 0)  # made of data literals alone: takes its context's precision
    R = ("R", "open", 32)  # not chosen yet: f32 when the procedure runs

    F16 = ("f16", "float", 16, FloatFormat(5, 10))
    BF16 = ("bf16", "float", 16, FloatFormat(8, 7), "bfloat16", 4)
    F32 = ("f32", "float", 32, FloatFormat(8, 23))
    F64 = ("f64", "float", 64, FloatFormat(11, 52))
    I8 = ("i8", "signed", 8)
    I16 = ("i16", "signed", 16)
    I32 = ("i32", "signed", 32)
    I64 = ("i64", "signed", 64)
    UI8 = ("ui8", "unsigned", 8)
    UI16 = ("ui16", "unsigned", 16)
    UI32 = ("ui32", "unsigned", 32)
    UI64 = ("ui64", "unsigned", 64)
    F8E4M3 = ("f8e4m3", "storage", 8, FloatFormat(4, 3, has_infinity=False), "float8_e4m3fn", 10)
    F8E5M2 = ("f8e5m2", "storage", 8, FloatFormat(5, 2), "float8_e5m2", 12)
    E8M0 = ("e8m0", "storage", 8, None, "float8_e8m0fnu", 14)

    def __new__(cls, *row: object) -> Scalar:
        member = object.__new__(cls)
        member._value_ = row[:3]
        return member

    def __init__(
        self,
        spelling: str,
        kind: str,
        bits: int,
        form: FloatFormat | None = None,
        ml_dtype: str = "",
        dlpack_code: int | None = None,
    ) -> None:
        self.spelling, self.bits, self.format, self.ml_dtype = spelling, bits, form, ml_dtype
        self.dlpack_code = dlpack_code or {"signed": 0, "unsigned": 1}.get(kind, 2)
        self.is_control = kind == "control"
        self.is_data = kind != "control"
        self.is_index = kind == "control" and spelling != "bool"
        self.is_bool = spelling == "bool"  # flags are ten times as quick to read as members
        self.is_literal = spelling == "literal"
        self.is_float = kind == "float"  # has floating-point arithmetic
        self.is_storage = kind == "storage"  # a floating-point format with no arithmetic
        self.is_signed = kind == "signed"
        self.is_integer = kind in ("signed", "unsigned")
        self.is_narrow_integer = self.is_integer and bits < 32
        # Floats come after integers, then wider after narrower, and R just before f32.
        self.width_order = 256 * (not self.is_integer) + bits if self.is_data and bits else 0
        self.width_order -= spelling == "R"
        self.concrete = self  # the type that this one is when the procedure runs
        self.promoted = self  # the type in which arithmetic on this one is done

    __hash__ = object.__hash__  # Enum's own is written in Python, and types are hashed often

    def __str__(self) -> str:
        return self.spelling

    __repr__ = __str__

    @cached_property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type."""
        if self.is_signed or self.is_index:
            return -(1 << self.bits - 1), (1 << self.bits - 1) - 1
        return 0, (1 << self.bits) - 1

    @property
    def exact_up_to(self) -> int:
        """The magnitude up to which a type with float arithmetic has every integer."""
        return 2 << self.format.fraction_bits if self.is_float and self.format else 0

    def holds(self, other: Scalar) -> bool:
        """Whether it is known to have every value of the other type of data."""
        if not other.is_integer:
            return self is other or (self.is_float and self.bits > max(other.bits, 16))
        least, greatest = self.limits if self.is_integer else (-self.exact_up_to, self.exact_up_to)
        return least <= other.limits[0] and other.limits[1] <= greatest


Scalar.R.concrete = Scalar.F32
for _narrow in (t for t in Scalar if t.is_narrow_integer):
    _narrow.promoted = Scalar.I32

LEAST_SIZES = {Scalar.SIZE: 1, Scalar.NATURAL: 0}
"""The types that count things, each with its least value."""

SCALARS_BY_NAME = {t.spelling: t for t in Scalar if t not in (Scalar.INT, Scalar.LITERAL)}
"""The types that a program may write."""

_LITERAL = Scalar.LITERAL

PRECISIONS = tuple(t for t in Scalar if t.is_float or t.is_integer or t.is_storage)


def common_precision(types: Iterable[Scalar]) -> Scalar:
    """The precision in which operands of these types meet: `LITERAL` if there are none.

    Unlike precisions meet in the wider one. That matters only inside instructions and midway
    through a schedule: elsewhere precision.py refuses the mix before anything runs.
    """
    common = _LITERAL
    for kind in types:
        if kind.width_order > common.width_order:
            common = kind
    return common
