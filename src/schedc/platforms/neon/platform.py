"""The `neon` platform."""

from __future__ import annotations

from functools import partial

from schedc import InProcess, cpu_features
from schedc.platforms.kit import Library
from schedc.platforms.kit.typed import typed_registers
from schedc.platforms.linux_targets import AARCH64
from schedc.platforms.neon.memories import HEADER
from schedc.platforms.neon.vectors import PARTIAL_MOVES, NeonVectors
from schedc.platforms.platform import Platform

# Only Exo's f16 instructions need f16 arithmetic. A host that lacks it still runs all the rest.
_HAS_F16 = "fp16" in cpu_features() or "neon" not in cpu_features()
_EMULATED = AARCH64.emulated(
    "neon",
    ("-march=armv8.2-a+fp16",) if _HAS_F16 else (),
    ("neon", "fp16") if _HAS_F16 else ("neon",),
    "max,sve=off",
)
_REGISTERS = partial(typed_registers, 128, partial(NeonVectors, "neon"))

NEON_PLATFORM = Platform(
    "neon",
    AARCH64.best(_EMULATED, InProcess(cpu_features=("neon",))),
    Library("neon", _REGISTERS, HEADER, ("neon",), routines=PARTIAL_MOVES),
    register_count=32,
)
