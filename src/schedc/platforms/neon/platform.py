"""The `neon` platform."""

from __future__ import annotations

from functools import cache, partial

from schedc import InProcess, cpu_features
from schedc.platforms.kit import Library
from schedc.platforms.kit.typed import typed_registers
from schedc.platforms.linux_targets import AARCH64
from schedc.platforms.neon.memories import HEADER, NEON_BUNDLE, NEON_HALF, Neon
from schedc.platforms.neon.vectors import PARTIAL_MOVES, NeonVectors
from schedc.platforms.platform import Platform
from schedc.platforms.registry import HOSTS

# Only Exo's f16 instructions need f16 arithmetic. A host that lacks it still runs all the rest.
_HAS_F16 = "fp16" in cpu_features() or "neon" not in cpu_features()
_BASE = ("neon", "fp16") if _HAS_F16 else ("neon",)


@cache
def extended(name: str, *extensions: str) -> Platform:
    """NEON with some of dotprod, i8mm and bf16."""
    wanted = [*_BASE[1:], *extensions]
    flags = (f"-march=armv8.2-a+{'+'.join(wanted)}",) if wanted else ()
    emulated = AARCH64.emulated(name, flags, ("neon", *wanted), "max,sve=off")
    needs = ("neon", *extensions)
    registers = partial(typed_registers, NeonVectors, name, needs, 128, Neon, NEON_HALF)
    library = Library(name, registers, HEADER, needs, routines=PARTIAL_MOVES, bundles=NEON_BUNDLE)
    target = AARCH64.best(emulated, InProcess(cpu_features=needs))
    return Platform(name, target, library, register_count=32)


NEON_PLATFORM = extended("neon")
NEON_DOT_PLATFORM = extended("neon_dot", *HOSTS["neon"].extensions)
