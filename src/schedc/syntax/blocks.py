"""The blocks that are open while a body is elaborated, and the limits on their size."""

from __future__ import annotations

from collections.abc import Callable

from schedc.errors import LimitError
from schedc.ir.limits import MAX_NESTING, MAX_STATEMENTS
from schedc.ir.nodes import Alloc, Stmt, WindowStmt
from schedc.ir.traverse import Block, blocks
from schedc.syntax.scope import Scope


class OpenBlocks:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.stack: list[list[Stmt]] = []
        self.count = 0

    @property
    def is_at_start(self) -> bool:
        return len(self.stack) == 1 and not self.stack[0]

    def collected(self, elaborate: Callable[[], None]) -> Block:
        """What it emits, as a block of its own."""
        self.stack.append([])
        try:
            with self.scope.block():
                elaborate()
            return tuple(self.stack[-1])
        finally:
            self.stack.pop()

    def emit(self, s: Stmt, declares: bool = True) -> None:
        self._count(1, s)
        self.stack[-1].append(s)
        if declares and isinstance(s, Alloc | WindowStmt):
            self.scope.declare(s)

    def emit_whole(self, s: Stmt) -> None:
        """For a statement whose inner statements were not emitted here."""
        pending = [s]
        while pending:
            inner = [child for _, block in blocks(pending.pop()) for child in block]
            self._count(len(inner), s)
            pending += inner
        self.emit(s)

    def _count(self, added: int, s: Stmt) -> None:
        self.count += added
        if self.count > MAX_STATEMENTS:
            raise LimitError(f"a procedure may have at most {MAX_STATEMENTS:,} statements", at=s)


def check_nesting(body: Block) -> None:
    level = list(body)
    for _ in range(MAX_NESTING + 1):
        level = [inner for s in level for _, block in blocks(s) for inner in block]
        if not level:
            return
    raise LimitError(f"loops and ifs may be nested at most {MAX_NESTING} deep", at=level[0])
