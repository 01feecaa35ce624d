"""The `rvv` platform, for every vector length, and its forms for longer registers."""

from __future__ import annotations

from functools import partial

from schedc import Target
from schedc.errors import entry_point
from schedc.platforms.kit import Library
from schedc.platforms.kit.scalable import require_length
from schedc.platforms.kit.typed import typed_registers
from schedc.platforms.linux_targets import RISCV64, scalable_target
from schedc.platforms.platform import Platform
from schedc.platforms.rvv.memories import GROUP, HEADER, RVV, RVV256, RVV512, RvvRegisters
from schedc.platforms.rvv.vectors import RvvVectors

__all__ = ["emulated"]

_LONGEST = 1024  # in QEMU
# Zicbop is the prefetches. They are encoded as hints, which a processor without it skips.
_FLAGS = ("-march=rv64gcv_zicbop",)


@entry_point
def emulated(bits: int) -> Target:
    """The target under QEMU, on a processor whose registers have `bits` bits."""
    require_length(bits, _LONGEST, "QEMU's RVV registers")
    # It fills the lanes that an instruction need not keep with ones, as some hardware does.
    cpu = f"rv64,v=true,vlen={bits},vext_spec=v1.0,rvv_ta_all_1s=true,rvv_ma_all_1s=true"
    return RISCV64.emulated("rvv", _FLAGS, ("rvv",), cpu)


def _platform(name: str, memory: type[RvvRegisters]) -> Platform:
    registers = partial(typed_registers, RvvVectors, name, (), GROUP * memory.bits, memory)
    library = Library(name, registers, HEADER, ("rvv",))
    target = scalable_target(RISCV64, emulated(memory.bits), memory, memory.bits)
    return Platform(name, target, library, register_count=32 // GROUP)


RVV_PLATFORM = _platform("rvv", RVV)
RVV256_PLATFORM = _platform("rvv256", RVV256)
RVV512_PLATFORM = _platform("rvv512", RVV512)
