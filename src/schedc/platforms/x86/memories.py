"""Half registers, for 32-bit lanes that meet 64-bit ones, and bundles of whole ones."""

from __future__ import annotations

from schedc.libs.memories import AVX2, AVX512, RegisterMemory
from schedc.platforms.kit.bundles import Bundles
from schedc.platforms.x86.features import HEADER


def _halved(memory: type[RegisterMemory]) -> dict[tuple[str, int], str]:
    return {(kind, lanes // 2): vector for (kind, lanes), vector in memory.vector_types.items()}


class _HalfRegisters(RegisterMemory):
    has_packed_lanes = True

    @classmethod
    def global_(cls) -> str:
        return HEADER


class AVX2_HALF(_HalfRegisters):
    vector_types = _halved(AVX2)


class AVX512_HALF(_HalfRegisters):
    vector_types = _halved(AVX512)


class AVX2_BUNDLE(Bundles):
    part = AVX2


class AVX512_BUNDLE(Bundles):
    part = AVX512
