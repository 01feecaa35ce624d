"""The `helium` platform: the M-profile vector extension of a Cortex-M55."""

from __future__ import annotations

from schedc.platforms.helium.spellings import HEADER, HELIUM, registers
from schedc.platforms.helium.target import TARGET
from schedc.platforms.kit import Library
from schedc.platforms.platform import Platform

__all__ = ["HELIUM", "PLATFORM"]

PLATFORM = Platform(
    "helium",
    TARGET,
    Library("helium", registers, HEADER, ("mve",)),
    register_count=8,
    cache_line=32,
    tail="predicate",
)
