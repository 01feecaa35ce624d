"""How emitted code gives up when it finds no memory."""

from __future__ import annotations

from schedc.backend import cexpr, cstmt
from schedc.ir.node import Sym

ABORT = "abort();"


class Exit:
    """The way out of a function, or of one trip of a `par` loop. `jump` is the C that takes it."""

    def __init__(self, jump: str) -> None:
        self.jump = jump
        self.is_used = False
        self._branches: dict[Sym, list[list[cstmt.Stmt]]] = {}  # taken while each buffer is held

    def taken_if(self, test: cexpr.Expr) -> cstmt.If:
        """A branch that releases the buffers now held, and leaves."""
        branch: list[cstmt.Stmt] = [cstmt.Text(self.jump)]
        if self.jump != ABORT:
            self.is_used = True
            for branches in self._branches.values():
                branches.append(branch)
        return cstmt.If(test, branch)

    def hold(self, buffer: Sym) -> None:
        self._branches[buffer] = []

    def release(self, buffer: Sym, free: cstmt.Text) -> None:
        """Complete the branches. A memory may keep state, so it is asked only once how to free."""
        # The code after a branch still needs the macro that a memory has defined for the buffer.
        lines = [line for line in free.text.splitlines() if not line.lstrip().startswith("#undef")]
        for branch in self._branches.pop(buffer):
            branch.insert(-1, cstmt.Text("\n".join(lines)))
