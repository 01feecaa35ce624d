"""Using whatever hardware loops a platform has."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from schedc import HardwareLoopError, Procedure
from schedc.authoring.history import one_step
from schedc.authoring.primitives import hardware_loop
from schedc.errors import SchedcTypeError, entry_point
from schedc.stdlib.traversal import loops_in

if TYPE_CHECKING:
    from schedc.platforms import Platform

__all__ = ["mark_hardware_loops"]


@one_step
@entry_point
def mark_hardware_loops(proc: Procedure, platform: Platform) -> Procedure:
    """Make a hardware loop of each `seq` loop that the platform's rules allow, inner ones first.

    Call it last, on a procedure that can be emitted. The result prints the loops that it marked as
    `hwloop`. To be told why another is not one, use `hardware_loop` on it.
    """
    from schedc.platforms import Platform

    if not isinstance(proc, Procedure) or not isinstance(platform, Platform):
        raise SchedcTypeError("`mark_hardware_loops` takes a Procedure and a Platform")
    if platform.hardware_loops is None:
        return proc
    for loop in reversed(loops_in(proc.body())):
        if loop.mode() == "seq":
            with suppress(HardwareLoopError):
                marked = hardware_loop(proc, loop)
                marked.c_code_str(platform)
                proc = marked
    return proc
