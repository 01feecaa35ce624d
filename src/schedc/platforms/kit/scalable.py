"""Registers whose length the hardware chooses, such as SVE's and RVV's."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from math import prod

from schedc.authoring.memory import BufferType
from schedc.errors import MemGenError, SchedcValueError
from schedc.libs.memories import RegisterMemory

LEAST_BITS = 128  # of a register, on any such hardware

_CHECK = """\
#ifndef SCHEDC_NEED_BITS
#define SCHEDC_NEED_BITS
__attribute__((unused)) static inline void schedc_need_bits(uint64_t found, unsigned needed) {
  if (__builtin_expect(found >= needed, 1)) return;
  fprintf(stderr, "this kernel needs vector registers of at least %u bits\\n", needed);
  abort();
}
#endif"""


class ScalableRegisters(RegisterMemory):
    """Code uses a fixed number of lanes at the low end, so it is right on any longer register.

    On one that is too short, it stops the program.
    """

    has_packed_lanes = True
    header: str
    length: str  # C for the hardware's number of bits

    @classmethod
    def zero(cls, prim_type: str, lanes: int) -> str:
        """C for a cleared vector."""
        raise NotImplementedError

    @classmethod
    def needed_bits(cls, prim_type: str, lanes: int) -> int:
        """The shortest hardware register in which this vector fits."""
        raise NotImplementedError

    @classmethod
    def global_(cls) -> str:
        return f"{cls.header}\n{_CHECK}"

    @classmethod
    def alloc(cls, new_name: str, prim_type: str, shape: list[str], srcinfo: object) -> str:
        super().alloc(new_name, prim_type, shape, srcinfo)  # which refuses any other shape
        if not all(extent.isdecimal() for extent in shape):
            raise MemGenError(
                f"{cls.name()} needs constant extents, but `{new_name}` has [{', '.join(shape)}]",
                hint="bound the buffer with resize_dim, or stage a tile of it",
            )
        *outer, lanes = map(int, shape)
        vector, zero = cls.vector_types[prim_type, lanes], cls.zero(prim_type, lanes)
        needed = cls.needed_bits(prim_type, lanes)
        lines = [f"schedc_need_bits({cls.length}, {needed});"] if needed > LEAST_BITS else []
        if not outer:
            return "\n".join([*lines, f"{vector} {new_name} = {zero};"])
        # C has no arrays of these types, but it has arrays of pointers to them. Once the loops
        # that index one are unrolled, the compiler keeps each variable in a register.
        lines += [f"{vector} schedc_r{k}_{new_name} = {zero};" for k in range(prod(outer))]
        pointers = _nested(outer, (f"&schedc_r{k}_{new_name}" for k in count()))
        extents = "".join(f"[{extent}]" for extent in outer)
        return "\n".join([*lines, f"{vector} *const {new_name}{extents} = {pointers};"])

    @classmethod
    def window(
        cls,
        basetyp: BufferType,
        baseptr: str,
        indices: list[str],
        strides: list[str],
        srcinfo: object,
    ) -> str:
        place = super().window(basetyp, baseptr, indices, strides, srcinfo)
        return f"(*{place})" if len(indices) > 1 else place


def _nested(extents: list[int], items: Iterator[str]) -> str:
    if not extents:
        return next(items)
    return f"{{ {', '.join(_nested(extents[1:], items) for _ in range(extents[0]))} }}"


def require_length(bits: object, longest: int, what: str) -> None:
    lengths = [LEAST_BITS << k for k in range((longest // LEAST_BITS).bit_length())]
    if type(bits) is not int or bits not in lengths:
        raise SchedcValueError(
            f"{what} cannot be {bits!r} bits long",
            hint=f"choose from {', '.join(map(str, lengths))}",
        )
