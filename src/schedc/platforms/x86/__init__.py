"""x86 instructions by name: Exo's, and the four prefetches.

The full libraries belong to the platforms, `schedc.platforms.get("avx2")` and `get("avx512")`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from schedc import DRAM, Procedure, instr, instr_from_source
from schedc.compat.exo.instructions.x86 import INSTRUCTIONS as _EXO_INSTRUCTIONS
from schedc.libs.externs import relu, select
from schedc.libs.memories import AVX2, AVX512


def _prefetch(name: str, locality: int) -> Procedure:
    source = f"def {name}(A: R):\n    noop(A)\n"
    return instr_from_source(source, f"__builtin_prefetch(&{{A_data}}, 0, {locality});")


prefetcht0 = _prefetch("prefetcht0", 3)
prefetcht1 = _prefetch("prefetcht1", 2)
prefetcht2 = _prefetch("prefetcht2", 1)
prefetchnta = _prefetch("prefetchnta", 0)

globals().update(_EXO_INSTRUCTIONS)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Procedure: ...


__all__ = ["AVX2", "AVX512", "DRAM", "instr", "relu", "select"]
__all__ += ["prefetchnta", "prefetcht0", "prefetcht1", "prefetcht2", *_EXO_INSTRUCTIONS]
