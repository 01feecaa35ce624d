"""A target's kind of C: its spelling, with the emitters that it picks. A target subclasses it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from schedc.backend.frame import BlockEmitter, Frame, Spelling
from schedc.ir.node import LoopMode
from schedc.ir.nodes import For

if TYPE_CHECKING:  # the emitters load on first use, since every target makes a dialect
    from schedc.backend import cstmt
    from schedc.backend.library import Library


class Dialect(Spelling):
    """Hosted C11 with OpenMP. `Spelling` has the rest of what a subclass may change."""

    def library_type(self) -> type[Library]:
        """What makes functions of procedures."""
        from schedc.backend.library import Library

        return Library

    def loop(self, frame: Frame, loop: For, emit_block: BlockEmitter) -> list[cstmt.Stmt]:
        from schedc.backend.hardware_loops.emission import hardware_loop
        from schedc.backend.loops import openmp_loop

        if loop.mode is LoopMode.PAR:
            return openmp_loop(frame, loop, emit_block)
        if loop.mode is LoopMode.HARDWARE and self.hardware_loops:
            return hardware_loop(self.hardware_loops, frame, loop, emit_block)
        return super().loop(frame, loop, emit_block)
