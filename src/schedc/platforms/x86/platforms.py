"""The `avx2` and `avx512` platforms."""

from __future__ import annotations

from functools import cache, partial

from schedc.libs.memories import AVX2, AVX512, X86_HEADER
from schedc.platforms.kit import Calls, Library, Operation
from schedc.platforms.kit.operations import FLOATS
from schedc.platforms.kit.typed import Spellings, typed_registers
from schedc.platforms.platform import Platform
from schedc.platforms.registry import HOSTS
from schedc.platforms.x86 import arithmetic, shuffles, sums, transfers, widths
from schedc.platforms.x86.intrinsics import Shape
from schedc.platforms.x86.memories import AVX2_BUNDLE, AVX2_HALF, AVX512_BUNDLE, AVX512_HALF


class X86Vectors(Shape):
    def load(self, stored: str, count: str | None) -> str | Calls:
        return transfers.load_first(self, stored) if count else transfers.load(self, stored)

    def store(self, stored: str, count: str | None) -> str | Calls:
        return transfers.store_first(self, stored) if count else transfers.store(self, stored)

    def conversion(self, source: Shape) -> str | Calls | None:
        return transfers.conversion(self, source)

    def spellings(self) -> Spellings:
        lanewise = arithmetic.floats(self) if self.type in FLOATS else arithmetic.integers(self)
        table = (
            arithmetic.masks(self) | lanewise | transfers.others(self) | shuffles.spellings(self)
        )
        return table | widths.spellings(self) | (sums.spellings(self) if self.is_full else {})

    def operations(self) -> dict[str, Operation]:
        return shuffles.operations(self) | (sums.SAD if self.type == "i32" else {})


@cache
def extended(name: str, *extensions: str) -> Platform:
    """AVX2 or AVX-512, with some extensions. A set that no named platform has is the host's."""
    host = HOSTS[name.partition("_")[0]]
    features = (*host.needs, *extensions)
    target = "native" if extensions and name != host.complete else name
    is_wide = "avx512f" in features
    width, register_count = (512, 32) if is_wide else (256, 16)
    memory, halves = (AVX512, AVX512_HALF) if is_wide else (AVX2, AVX2_HALF)
    bundles = AVX512_BUNDLE if is_wide else AVX2_BUNDLE
    registers = partial(typed_registers, X86Vectors, name, features, width, memory, halves)
    library = Library(name, registers, X86_HEADER, features, bundles=bundles)
    return Platform(name, target, library, register_count=register_count)


AVX2_PLATFORM = extended("avx2")
AVX512_PLATFORM = extended("avx512")
AVX512_VNNI_PLATFORM = extended("avx512_vnni", *HOSTS["avx512"].extensions)
