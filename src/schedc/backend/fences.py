"""Waiting for a unit whose copies run behind the host's back: see `Memory.copy_fence`.

The host, the unit's loads and the unit's stores each keep their own order, and no order with the
others. So a fence parts two of them that use one buffer, unless both only read it. A function's
caller is the host, and may have written any argument or go on to.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from schedc.analysis.usage import written_buffers
from schedc.backend.allocation import last_uses, may_fail
from schedc.ir.node import InstrInfo, Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Call,
    For,
    Noop,
    Param,
    Proc,
    Read,
    Reduce,
    Stmt,
    Window,
    WindowStmt,
)
from schedc.ir.traverse import Block, blocks, parts_of, walk_stmts, with_block


class _Use(NamedTuple):
    buffer: Sym | None  # a root, or None for all of them
    writes: bool
    fence: str = ""  # what waits for it. The host's own uses have none


def fenced(proc: Proc) -> Proc:
    """The procedure with the fences that it needs, each outside as many loops as it can be."""
    callees = {s.callee for s in walk_stmts(proc.body) if isinstance(s, Call)}
    if not any(map(_fence_of, callees)):
        return proc
    arguments = {_Use(p.name, True) for p in proc.params if p.type.is_data}
    body, pending = _Placer(proc).block(proc.body, arguments)
    return replace(proc, body=(*body, *_fences(pending)))


def is_fence(s: Stmt) -> bool:
    return isinstance(s, Call) and "is_fence" in s.callee.memo


def _fence_of(callee: Proc) -> str:
    fences = (p.mem.copy_fence for p in callee.params if p.mem and p.mem.copy_fence)
    return "\n".join(dict.fromkeys(fences)) if callee.instr else ""


def _is_passed_by_value(callee: Proc, param: Param) -> bool:
    """Whether it is a scalar that the template only ever loads, as `*{x}`."""
    names = param.name.text, f"{param.name.text}_data"
    pieces = callee.instr.pieces() if callee.instr else ()
    return not param.shape and all(text.endswith("*") for text, name in pieces if name in names)


@cache
def _fence_instruction(text: str) -> Proc:
    template = text.replace("{", "{{").replace("}", "}}")
    made = Proc("fence", (), (), (Noop((), True),), InstrInfo(template))
    made.memo["is_fence"] = True
    return made


def _fences(uses: Iterable[_Use]) -> list[Stmt]:
    texts = sorted({use.fence for use in uses if use.fence})
    return [Call(_fence_instruction(text), (), True) for text in texts]


def _clash(earlier: set[_Use], later: set[_Use]) -> bool:
    return any(
        (a.buffer is b.buffer or b.buffer is None)
        and (a.writes or b.writes)
        and (a.fence or b.fence)
        and (a.fence, a.writes) != (b.fence, b.writes)
        for a in earlier
        for b in later
    )


def _needs_inner_fence(s: Stmt, uses: set[_Use]) -> bool:
    freed = {_Use(t.name, True) for t in walk_stmts([s]) if isinstance(t, Alloc)}
    return _clash(uses, uses | freed)


class _Placer:
    def __init__(self, proc: Proc) -> None:
        self.roots: dict[Sym, Sym] = {}
        for s in walk_stmts(proc.body):
            if isinstance(s, WindowStmt):
                self.roots[s.name] = self.root(s.rhs.name)

    def root(self, name: Sym) -> Sym:
        return self.roots.get(name, name)

    def block(self, block: Block, pending: set[_Use]) -> tuple[Block, set[_Use]]:
        """`pending` holds the uses that may have come since the last fence."""
        out: list[Stmt] = []
        ends = last_uses(block)
        for position, s in enumerate(block):
            uses = {use for t in walk_stmts([s]) for use in self._uses(t)}
            if _clash(pending, uses):
                out += _fences(pending | uses)
                pending = set()
            dying = {_Use(alloc.name, True) for alloc in ends.get(position, ())}
            before, pending = pending, pending | uses
            if _needs_inner_fence(s, uses):
                # An earlier trip may have made any of its uses, but a branch is entered only once.
                entry = pending if isinstance(s, For) else before | set(self._uses(s))
                for field, inner in blocks(s):
                    s = with_block(s, field, self.block(inner, entry)[0])
            out.append(s)
            if _clash(pending, dying):
                out += _fences(pending)  # before the buffer is freed
                pending = set()
        return tuple(out), pending

    def _uses(self, s: Stmt) -> Iterator[_Use]:
        """Those of the statement itself, and not of the ones inside it."""
        values = list(s.operands)
        if isinstance(s, Assign | Reduce):
            yield _Use(self.root(s.target.name), True)
        elif isinstance(s, Call):
            fence, written, values = _fence_of(s.callee), written_buffers(s.callee), []
            for param, arg in zip(s.callee.params, s.args):
                if param.type.is_control or not isinstance(arg, Read | Window):
                    values.append(arg)
                    continue
                values += arg.idx
                if not (param.mem and param.mem.copy_fence):
                    writes = param.name in written
                    is_copied = fence and (writes or not _is_passed_by_value(s.callee, param))
                    yield _Use(self.root(arg.name), writes, fence if is_copied else "")
        if _may_return(s):
            yield _Use(None, True)
        yield from (_Use(self.root(e.name), False) for e in parts_of(values) if type(e) is Read)


def _may_return(s: Stmt) -> bool:
    """Whether the function may free its buffers and return here, for want of memory."""
    if isinstance(s, Call) and not s.callee.instr:
        return any(map(_may_return, walk_stmts(s.callee.body)))
    return isinstance(s, Alloc) and not s.mem.copy_fence and may_fail(s)
