"""Scalar types as schedules see them."""

from __future__ import annotations

from enum import Enum, auto

from schedc.errors import entry_point
from schedc.ir.scalars import Scalar


@entry_point
class ExoType(Enum):
    """The type of a control value, or the element type of data."""

    F16 = auto()
    F32 = auto()
    F64 = auto()
    UI8 = auto()
    I8 = auto()
    UI16 = auto()
    I32 = auto()
    R = auto()
    Index = auto()
    Bool = auto()
    Size = auto()
    Int = auto()
    Stride = auto()
    BF16 = auto()
    I16 = auto()
    I64 = auto()
    UI32 = auto()
    UI64 = auto()
    F8E4M3 = auto()
    F8E5M2 = auto()
    E8M0 = auto()
    Natural = auto()

    def is_indexable(self) -> bool:
        return scalar_of(self).is_index

    def is_numeric(self) -> bool:
        return scalar_of(self).is_data

    def is_bool(self) -> bool:
        return self is ExoType.Bool

    def is_integer(self) -> bool:
        """Whether it is integer data, such as `i8`. An index is not data."""
        return scalar_of(self).is_integer

    def spelling(self) -> str:
        """The name that a procedure uses for it, such as `f32`."""
        return scalar_of(self).spelling

    def bits(self) -> int:
        return scalar_of(self).bits


def scalar_of(kind: ExoType) -> Scalar:
    return Scalar[kind.name.upper()]


_PUBLIC_TYPES = {scalar_of(kind): kind for kind in ExoType} | {Scalar.LITERAL: ExoType.R}


def public_type(scalar: Scalar) -> ExoType:
    return _PUBLIC_TYPES[scalar]
