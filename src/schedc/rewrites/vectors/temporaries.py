"""What the rewrites that make scalar temporaries share."""

from __future__ import annotations

from itertools import chain, count

from schedc.errors import Span
from schedc.ir.memory import DRAM, MemoryClass
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Assign, Expr, For, Proc, Read, Stmt, WindowStmt
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import walk_stmts


class Temporaries:
    """Makes new names that hide none of a procedure's own."""

    def __init__(self, proc: Proc) -> None:
        declarations = [s for s in walk_stmts(proc.body) if isinstance(s, Alloc | WindowStmt | For)]
        self._taken = {d.name.text for d in declarations} | {p.name.text for p in proc.params}

    def name(self, stem: str) -> Sym:
        numbered = (f"{stem}_{k}" if stem[-1].isdigit() else f"{stem}{k}" for k in count(1))
        text = next(name for name in chain([stem], numbered) if name not in self._taken)
        self._taken.add(text)
        return Sym(text)

    def declare(
        self, stem: str, kind: Scalar, stmts: list[Stmt], memory: MemoryClass = DRAM
    ) -> Sym:
        name = self.name(stem)
        stmts.append(Alloc(name, kind, (), memory))
        return name

    def bind(
        self,
        stem: str,
        value: Expr,
        kind: Scalar,
        stmts: list[Stmt],
        span: Span | None,
        memory: MemoryClass = DRAM,
    ) -> Read:
        """Append `stem: kind; stem = value` to `stmts`, and give a read of it."""
        name = self.declare(stem, kind, stmts, memory)
        stmts.append(Assign(Read(name, (), kind), value, span=span))
        return Read(name, (), kind)
