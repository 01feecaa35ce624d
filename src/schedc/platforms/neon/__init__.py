"""NEON instructions by Exo's names. The full library is `schedc.platforms.get("neon")`'s."""

from __future__ import annotations

from typing import TYPE_CHECKING

from schedc import DRAM, Procedure, instr
from schedc.compat.exo.instructions.neon import INSTRUCTIONS as _EXO_INSTRUCTIONS
from schedc.platforms.neon.memories import Neon

globals().update(_EXO_INSTRUCTIONS)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Procedure: ...


__all__ = ["DRAM", "Neon", "instr"]
__all__ += [*_EXO_INSTRUCTIONS]
