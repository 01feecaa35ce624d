"""Which statements are no-ops: `noop(...)`, `pass`, and calls of instructions that do nothing."""

from __future__ import annotations

from collections.abc import Iterable

from schedc.ir.binding import expr_symbols, free_symbols
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import Call, For, If, Noop, Proc, ReadConfig, Stmt
from schedc.ir.traverse import Block, map_stmts, parts_of, walk_stmts


def is_noop_instr(proc: Proc) -> bool:
    return proc.instr is not None and all(map(is_noop, proc.body))


def is_noop(s: Stmt) -> bool:
    """Whether the statement has no effects by its form. Every analysis skips it."""
    return type(s) is Noop or (type(s) is Call and is_noop_instr(s.callee))


def is_pass(s: Stmt) -> bool:
    return isinstance(s, Noop) and not s.args and not s.required


def is_required(s: Stmt) -> bool:
    """Whether it is a synchronisation point, replaced or not, which no rewrite may drop."""
    if isinstance(s, Call) and is_noop_instr(s.callee):
        return s.required or any(map(is_required, s.callee.body))
    return isinstance(s, Noop) and s.required


def is_hint(s: Stmt) -> bool:
    """Whether it is a no-op that says something, and that a rewrite may drop with a warning."""
    return is_noop(s) and not is_pass(s) and not is_required(s)


def is_hint_scope(s: Stmt) -> bool:
    """Whether it is a plain loop or an if round nothing but hints, that reads no state."""
    if type(s) is not For and type(s) is not If:
        return False
    for t in s.body + s.orelse if type(s) is If else s.body:
        if is_required(t) if is_noop(t) else not is_hint_scope(t):
            return False
    return (type(s) is not For or s.mode is LoopMode.SEQ) and not any(
        part.type.is_data or type(part) is ReadConfig for part in parts_of(s.operands)
    )


def is_idle(stmts: Iterable[Stmt]) -> bool:
    """Whether there is nothing here but no-ops, and loops and ifs round them."""
    return all(is_noop(s) or isinstance(s, For | If) for s in walk_stmts(stmts))


def is_inert(s: Stmt) -> bool:
    """Whether it is a no-op, or a loop or an if that only says where or how often hints run."""
    return is_noop(s) or is_hint_scope(s)


def solid(stmts: Iterable[Stmt]) -> Block:
    """The statements of one list that are not inert. A rewrite tests shapes on these."""
    return tuple([s for s in stmts if not is_inert(s)])


def nested(loop: For) -> Block:
    """What counts as a loop's body in a perfect nest, even in one that is made of hints."""
    return solid(loop.body) or tuple([s for s in loop.body if not is_noop(s)])


def without_noops(stmts: Iterable[Stmt]) -> Block:
    """The statements with all that is inert removed at every depth."""
    return map_stmts(stmts, lambda s: () if is_inert(s) else s)


def noop_only_params(proc: Proc) -> frozenset[Sym]:
    """An instruction's parameters that only its no-ops use.

    Such a buffer names a place: it may be out of bounds, alias another, and have any precision.
    Such a size may be 0. In an instruction that is a no-op as a whole, that is every parameter.
    """
    found: frozenset[Sym] | None = proc.memo.get("noop_only_params")
    if found is None:
        names: set[Sym] = set()
        if is_noop_instr(proc):
            names = {p.name for p in proc.params}
        elif proc.instr is not None:
            used = free_symbols(map_stmts(proc.body, lambda s: () if is_noop(s) else s))
            extents = [e for p in proc.params if p.name in used for e in p.shape]
            names = free_symbols(filter(is_noop, walk_stmts(proc.body)))
            names = names.difference(used, *map(expr_symbols, extents))
        found = proc.memo["noop_only_params"] = frozenset(names)
    return found
