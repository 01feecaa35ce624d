"""The registers of RISC-V's vector extension."""

from __future__ import annotations

from typing import ClassVar

from schedc.platforms.kit.operations import PRECISIONS, bits
from schedc.platforms.kit.scalable import ScalableRegisters

HEADER = "#include <riscv_vector.h>"
GROUP = 2  # registers to a vector: half the instructions, and still enough vectors for a tile


def suffix(precision: str, lanes: int, register_bits: int) -> str:
    """The type and the share of a register that the lanes fill: `f32m2`, `u8mf2`."""
    size = bits(precision) * lanes
    share = f"m{size // register_bits}" if size >= register_bits else f"mf{register_bits // size}"
    return f"{precision[0]}{bits(precision)}{share}"


def vector_type(suffix: str) -> str:
    return {"f": "vfloat", "i": "vint", "u": "vuint"}[suffix[0]] + f"{suffix[1:]}_t"


def splat(suffix: str, value: object, lanes: object) -> str:
    return f"__riscv_{'vfmv_v_f' if suffix[0] == 'f' else 'vmv_v_x'}_{suffix}({value}, {lanes})"


class RvvRegisters(ScalableRegisters):
    """Vectors of f32, f64 or integers that fill one or two registers of `bits` bits."""

    header = HEADER
    length = "__riscv_vlenb() * 8"
    bits: ClassVar[int]
    _suffixes: ClassVar[dict[tuple[str, int], str]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._suffixes = {
            (element, lanes): suffix(kind, lanes, cls.bits)
            for element, kind in PRECISIONS.items()
            for lanes in (cls.bits // bits(kind), GROUP * cls.bits // bits(kind))
        }
        cls._suffixes |= {("float", lanes): "f32m1" for lanes in (1, 2, 3)}  # as Exo allows
        cls.vector_types = {key: vector_type(name) for key, name in cls._suffixes.items()}

    @classmethod
    def zero(cls, prim_type: str, lanes: int) -> str:
        return splat(cls._suffixes[prim_type, lanes], 0, lanes)

    @classmethod
    def needed_bits(cls, prim_type: str, lanes: int) -> int:
        return cls.bits


class RVV(RvvRegisters):
    bits = 128


class RVV256(RvvRegisters):
    bits = 256


class RVV512(RvvRegisters):
    bits = 512
