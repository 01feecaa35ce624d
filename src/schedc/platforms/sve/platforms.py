"""The `sve` platform, for every vector length, and its forms for longer registers."""

from __future__ import annotations

from functools import cache, partial

from schedc import Target
from schedc.errors import entry_point
from schedc.platforms.kit import Library
from schedc.platforms.kit.scalable import LEAST_BITS, require_length
from schedc.platforms.kit.typed import typed_registers
from schedc.platforms.linux_targets import AARCH64, scalable_target
from schedc.platforms.platform import Platform
from schedc.platforms.sve.memories import HEADER, LONGEST, SVE
from schedc.platforms.sve.vectors import SveVectors

__all__ = ["emulated", "platform"]

_QEMU_BITS = 512  # its default


@entry_point
def emulated(bits: int) -> Target:
    """The target under QEMU, on a processor whose registers have `bits` bits."""
    require_length(bits, LONGEST, "SVE's registers")
    cpu = f"max,sve-default-vector-length={bits // 8}"
    return AARCH64.emulated("sve", ("-march=armv8.2-a+sve",), ("fp16", "neon", "sve"), cpu)


@entry_point
def platform(bits: int) -> Platform:
    """The platform with vectors of `bits` bits. Its code needs registers at least that long."""
    require_length(bits, LONGEST, "SVE's vectors")
    return _platform(bits)


@cache
def _platform(bits: int) -> Platform:
    name = "sve" if bits == LEAST_BITS else f"sve{bits}"
    registers = partial(typed_registers, SveVectors, name, (), bits, SVE)
    target = scalable_target(AARCH64, emulated(max(bits, _QEMU_BITS)), SVE, bits)
    return Platform(name, target, Library(name, registers, HEADER, ("sve",)), register_count=32)


SVE_PLATFORM, SVE256_PLATFORM, SVE512_PLATFORM = map(platform, (128, 256, 512))
