"""Scalar types: the control types, and the precisions of data."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from functools import cached_property


class Scalar(Enum):
    """A scalar type: its spelling, its kind and its width in bits."""

    SIZE = ("size", "control", 64)
    INDEX = ("index", "control", 64)
    STRIDE = ("stride", "control", 64)
    INT = ("int", "control", 64)  # an integer literal in a control position
    BOOL = ("bool", "control", 8)

    LITERAL = ("literal", "open", 0)  # made of data literals alone: takes its context's precision
    R = ("R", "open", 32)  # not chosen yet: f32 when the procedure runs

    F16 = ("f16", "float", 16)
    BF16 = ("bf16", "float", 16)
    F32 = ("f32", "float", 32)
    F64 = ("f64", "float", 64)
    I8 = ("i8", "signed", 8)
    I16 = ("i16", "signed", 16)
    I32 = ("i32", "signed", 32)
    I64 = ("i64", "signed", 64)
    UI8 = ("ui8", "unsigned", 8)
    UI16 = ("ui16", "unsigned", 16)
    UI32 = ("ui32", "unsigned", 32)
    UI64 = ("ui64", "unsigned", 64)
    F8E4M3 = ("f8e4m3", "storage", 8)
    F8E5M2 = ("f8e5m2", "storage", 8)
    E8M0 = ("e8m0", "storage", 8)

    def __init__(self, spelling: str, kind: str, bits: int) -> None:
        self.spelling = spelling
        self.bits = bits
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
        self.width_order = 0 if self.is_literal else 256 * (not self.is_integer) + bits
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


Scalar.R.concrete = Scalar.F32
Scalar.I8.promoted = Scalar.I16.promoted = Scalar.UI8.promoted = Scalar.UI16.promoted = Scalar.I32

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
