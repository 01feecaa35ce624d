"""The platform, on which `vectorize` first moves a loop's arrays on chip."""

from __future__ import annotations

from schedc import Procedure
from schedc.authoring.cursors import ForCursor
from schedc.platforms.ascend.instructions import prefetch
from schedc.platforms.ascend.memories import UB
from schedc.platforms.ascend.spellings import registers
from schedc.platforms.ascend.staging import is_in_vector_scope, stream_on_chip
from schedc.platforms.ascend.target import TARGET
from schedc.platforms.kit import Library
from schedc.platforms.platform import Platform


class _Ascend(Platform):
    def before_vectorizing(self, proc: Procedure, loop: ForCursor) -> tuple[Procedure, ForCursor]:
        return (proc, loop) if is_in_vector_scope(loop) else stream_on_chip(proc, loop)


PLATFORM: Platform = _Ascend(
    "ascend",
    TARGET,
    Library("cce", registers, requires=("cce",), on_chip=UB),
    register_count=32,
    tail="predicate",
    prefetch=prefetch,
)
