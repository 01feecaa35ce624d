"""What a schedule needs to know about a GPU."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from schedc import Compiler, Emulator, Memory, Procedure, Target
from schedc.errors import entry_point
from schedc.platforms.gpu import instructions
from schedc.platforms.gpu.memories import SHARED
from schedc.platforms.platform import Platform

_FOLDER = Path(__file__).parent
_AS_CXX = ("-x", "c++")


def header(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


@entry_point
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GpuPlatform(Platform):
    """`model` is a target that runs the same text on the host, a thread for each GPU thread."""

    is_gpu: ClassVar[bool] = True
    shared: ClassVar[type[Memory]] = SHARED
    barrier: ClassVar[Procedure] = instructions.barrier
    warp_barrier: ClassVar[Procedure] = instructions.warp_barrier
    range_barrier: ClassVar[Procedure] = instructions.range_barrier
    predicate_barrier: ClassVar[Procedure] = instructions.predicate_barrier

    warp: int
    model: Target

    @staticmethod
    def of(target: Target, warp: int) -> GpuPlatform:
        model = Target(
            name=f"{target.name} (host model)",
            compilers=(Compiler("g++", "g++", _AS_CXX), Compiler("clang++", "clang", _AS_CXX)),
            flags=("-std=c++17", f"-I{_FOLDER / 'model'}", "-pthread", "-fno-strict-aliasing"),
            features=target.features,
            dialect=target.dialect,
            runner=Emulator(link_flags=("-lm",)),
        )
        return GpuPlatform(
            target.name,
            target,
            instructions.LIBRARY,
            register_count=255,
            cache_line=128,
            prefetch=instructions.prefetch,
            warp=warp,
            model=model,
        )

    def warp_reduction(self, operation: str, precision: str = "f32") -> Procedure:
        """For a loop over a warp's lanes of `s += a[i]` ("add"), or of "max" or "min" likewise."""
        return instructions.warp_reduction(self.warp, operation, precision)

    def shuffle(
        self, pattern: str, precision: str = "f32", distance: int | None = None
    ) -> Procedure:
        """For a loop over a warp's lanes of `dst[i] = src[...]`.

        The index is any one lane for "broadcast", `(i + distance) % warp` for "rotate", and for
        "butterfly" the lane whose number differs from `i` in the bit `distance`.
        """
        return instructions.shuffle(self.warp, pattern, precision, distance)
