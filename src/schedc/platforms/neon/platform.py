"""The `neon` platform."""

from __future__ import annotations

from functools import cache, partial

from schedc import InProcess, cpu_features
from schedc.platforms.kit import Library
from schedc.platforms.kit.typed import typed_registers
from schedc.platforms.linux_targets import AARCH64
from schedc.platforms.neon.memories import HEADER, NEON_BUNDLE
from schedc.platforms.neon.vectors import PARTIAL_MOVES, NeonVectors
from schedc.platforms.platform import Platform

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
    vectors = partial(NeonVectors, name, extensions=frozenset(extensions))
    return Platform(
        name,
        AARCH64.best(emulated, InProcess(cpu_features=needs)),
        Library(
            name,
            partial(typed_registers, 128, vectors),
            HEADER,
            needs,
            routines=PARTIAL_MOVES,
            bundles=NEON_BUNDLE,
        ),
        register_count=32,
    )


NEON_PLATFORM = extended("neon")
NEON_DOT_PLATFORM = extended("neon_dot", "dotprod", "i8mm", "bf16")
