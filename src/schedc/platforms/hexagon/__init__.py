"""The `hexagon` platform: a Hexagon V67 with 128-byte HVX vectors."""

from __future__ import annotations

from schedc.platforms.hexagon.spellings import HEADER, HVX, registers
from schedc.platforms.hexagon.target import TARGET
from schedc.platforms.kit import Library
from schedc.platforms.platform import Platform

__all__ = ["HVX", "PLATFORM"]

PLATFORM = Platform(
    "hexagon", TARGET, Library("hvx", registers, HEADER, ("hvx",)), register_count=32
)
