"""The `avx2` and `avx512` platforms."""

from __future__ import annotations

from functools import partial

from schedc import Memory
from schedc.libs.memories import AVX2, AVX512
from schedc.platforms.kit import Calls, Library
from schedc.platforms.kit.operations import FLOATS
from schedc.platforms.kit.typed import Spellings, typed_registers
from schedc.platforms.platform import Platform
from schedc.platforms.x86 import arithmetic, transfers
from schedc.platforms.x86.features import AVX2_FEATURES, AVX512_FEATURES, HEADER
from schedc.platforms.x86.intrinsics import Shape
from schedc.platforms.x86.memories import AVX2_HALF, AVX512_HALF


class X86Vectors(Shape):
    @property
    def memory(self) -> type[Memory]:
        whole, half = (AVX2, AVX2_HALF) if self.width == 256 else (AVX512, AVX512_HALF)
        return whole if self.is_full else half

    def load(self, stored: str, count: str | None) -> str | Calls:
        return transfers.load_first(self, stored) if count else transfers.load(self, stored)

    def store(self, stored: str, count: str | None) -> str | Calls:
        return transfers.store_first(self, stored) if count else transfers.store(self, stored)

    def conversion(self, source: Shape) -> str | Calls | None:
        return transfers.conversion(self, source)

    def spellings(self) -> Spellings:
        lanewise = arithmetic.floats(self) if self.type in FLOATS else arithmetic.integers(self)
        return arithmetic.masks(self) | lanewise | transfers.others(self)


def _platform(name: str, width: int, features: tuple[str, ...], register_count: int) -> Platform:
    registers = partial(typed_registers, width, partial(X86Vectors, name, width=width))
    library = Library(name, registers, HEADER, features)
    return Platform(name, name, library, register_count=register_count)


AVX2_PLATFORM = _platform("avx2", 256, AVX2_FEATURES, 16)
AVX512_PLATFORM = _platform("avx512", 512, AVX512_FEATURES, 32)
