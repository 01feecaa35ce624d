"""Choosing how a loop is to run. Its meaning stays sequential, and emission checks the choice."""

from __future__ import annotations

from dataclasses import replace

from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import ForCursor
from schedc.ir.node import LoopMode
from schedc.rewrites.arguments import EnumA, ForCursorA
from schedc.rewrites.editing import edit
from schedc.rewrites.operation import sched_op

__all__ = ["bind_loop", "hardware_loop", "parallelize_loop"]

_GPU_LEVELS = {"block": LoopMode.BLOCK, "thread": LoopMode.THREAD}


def _with_mode(proc: Procedure, loop: ForCursor, mode: LoopMode) -> Procedure:
    return edit(proc, loop._region, [replace(loop._node, mode=mode)])


@sched_op([ForCursorA])
def parallelize_loop(proc: Procedure, loop_cursor: ForCursor) -> Procedure:
    """Make a loop `par`. Emission proves that its trips do not race, except to reduce into a total.

    Example:
        def clear(n: size, x: f32[n]):
            for i in seq(0, n):
                x[i] = 0.0

        p = parallelize_loop(p, "i")
    """
    return _with_mode(proc, loop_cursor, LoopMode.PAR)


@sched_op([ForCursorA])
def hardware_loop(proc: Procedure, loop: ForCursor) -> Procedure:
    """Make a loop a hardware loop, `hwloop`. Emission checks it against the target's rules.

    Example:
        def clear(n: size, x: f32[n]):
            for i in seq(0, n):
                x[i] = 0.0

        p = hardware_loop(p, "i")
    """
    return _with_mode(proc, loop, LoopMode.HARDWARE)


@sched_op([ForCursorA, EnumA(*_GPU_LEVELS)])
def bind_loop(proc: Procedure, loop: ForCursor, level: str) -> Procedure:
    """Map a loop's trips to GPU blocks (`"block"`) or to the threads of a block (`"thread"`).

    Emission proves that the parallel run gives what the sequential one does.

    Example:
        def clear(n: size, x: f32[n, 128]):
            for i in seq(0, n):
                for j in seq(0, 128):
                    x[i, j] = 0.0

        p = bind_loop(p, "i", "block")
        p = bind_loop(p, "j", "thread")
    """
    return _with_mode(proc, loop, _GPU_LEVELS[level])
