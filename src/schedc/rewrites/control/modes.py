"""Choosing how a loop is to run. Its meaning stays sequential, and emission checks the choice."""

from __future__ import annotations

from dataclasses import replace

from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import ForCursor
from schedc.ir.node import LoopMode
from schedc.rewrites.editing import edit


def _with_mode(proc: Procedure, loop: ForCursor, mode: LoopMode) -> Procedure:
    return edit(proc, loop._region, [replace(loop._node, mode=mode)])


def parallelize_loop(proc: Procedure, loop_cursor: ForCursor) -> Procedure:
    return _with_mode(proc, loop_cursor, LoopMode.PAR)


def hardware_loop(proc: Procedure, loop: ForCursor) -> Procedure:
    return _with_mode(proc, loop, LoopMode.HARDWARE)


def bind_loop(proc: Procedure, loop: ForCursor, level: str) -> Procedure:
    return _with_mode(proc, loop, LoopMode.BLOCK if level == "block" else LoopMode.THREAD)
