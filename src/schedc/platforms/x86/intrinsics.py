"""How x86 intrinsics are named, and exact-size moves between memory and a vector."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from schedc.platforms.kit.operations import INTEGERS, bits
from schedc.platforms.kit.typed import Vectors


def prefix(width: int) -> str:
    return "_mm" if width == 128 else f"_mm{width}"


def resized(value: str, width: int, wanted: int) -> str:
    """The low bits of an integer vector, or all of them with zeros above."""
    if width == wanted:
        return value
    verb = "cast" if wanted < width else "zext"
    return f"{prefix(max(width, wanted))}_{verb}si{width}_si{wanted}({value})"


def load_bits(count: int, width: int, src: str = "{src}") -> str:
    """Exactly `count` bits from `src`, as the low part of an integer vector."""
    if count == 8:
        value = f"_mm_cvtsi32_si128(*(const uint8_t *){src})"
    else:
        value = f"{prefix(max(count, 128))}_loadu_si{count}((const void *){src})"
    return resized(value, max(count, 128), width)


def store_bits(count: int, value: str, width: int, dst: str = "{dst}") -> str:
    """Exactly the low `count` bits of an integer vector, to `dst`."""
    held = max(count, 128)
    return f"{prefix(held)}_storeu_si{count}((void *){dst}, {resized(value, width, held)})"


class Shape(Vectors):
    """The names of the intrinsics for one kind of vector."""

    @property
    def suffix(self) -> str:
        """For operations in which the sign plays no part."""
        return {"f32": "ps", "f64": "pd"}.get(self.type, f"epi{self.element}")

    @property
    def signed_suffix(self) -> str:
        return f"epu{self.element}" if self.type[0] == "u" else self.suffix

    @property
    def whole(self) -> str:
        """For operations on the register as a row of bits."""
        return f"si{self.width}" if self.type in INTEGERS else self.suffix

    @property
    def c_type(self) -> str:
        return f"__m{self.width}" + {"f32": "", "f64": "d"}.get(self.type, "i")

    def call(self, name: str, *arguments: object) -> str:
        return f"{prefix(self.width)}_{name}({', '.join(map(str, arguments))})"

    def op(self, name: str, *arguments: object) -> str:
        return self.call(f"{name}_{self.suffix}", *arguments)

    def bitwise(self, name: str, *arguments: str) -> str:
        return self.call(f"{name}_{self.whole}", *arguments)

    def splat(self, value: object) -> str:
        if self.type not in INTEGERS:
            return self.op("set1", value)
        name = f"set1_{self.suffix}" + ("x" if (self.element, self.width) == (64, 256) else "")
        return self.call(name, f"(int{self.element}_t){value}")

    def to_bits(self, value: str) -> str:
        if self.type in INTEGERS:
            return value
        return self.call(f"cast{self.suffix}_si{self.width}", value)

    def from_bits(self, value: str) -> str:
        if self.type in INTEGERS:
            return value
        return self.call(f"castsi{self.width}_{self.suffix}", value)

    def words(self, values: list[int]) -> str:
        """A constant vector of 32-bit integers, padded with zeros."""
        return self.call("setr_epi32", *values, *[0] * (self.width // 32 - len(values)))

    def permuted(self, value: str, order: list[int]) -> str:
        """Each 32-bit word takes the word of the integer vector `value` that `order` names."""
        if self.width == 512:
            return self.call("permutexvar_epi32", self.words(order), value)
        return self.call("permutevar8x32_epi32", value, self.words(order))

    def constant(self, values: Sequence[int], element: int) -> str:
        """A constant integer vector, with lanes of `element` bits."""
        packed = b"".join(value.to_bytes(element // 8, "little") for value in values)
        return self.words(list(struct.unpack(f"<{len(packed) // 4}i", packed)))

    def filled(self, precision: str, width: int) -> Self:
        """A whole register of another type or width."""
        return replace(self, type=precision, lanes=width // bits(precision), width=width)

    def reinterpreted(self, value: str, source: str) -> str:
        return self.from_bits(self.like(source).to_bits(value))
