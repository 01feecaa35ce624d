"""Half registers, for 32-bit lanes that meet 64-bit ones, and bundles of whole ones."""

from __future__ import annotations

from schedc.libs.memories import AVX2, AVX512
from schedc.platforms.kit.bundles import Bundles, Halves


class AVX2_HALF(Halves):
    part = AVX2


class AVX512_HALF(Halves):
    part = AVX512


class AVX2_BUNDLE(Bundles):
    part = AVX2


class AVX512_BUNDLE(Bundles):
    part = AVX512
