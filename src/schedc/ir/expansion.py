"""How large a procedure would be with its calls expanded, found without expanding them."""

from __future__ import annotations

from typing import NamedTuple

from schedc.ir.hints import is_noop
from schedc.ir.limits import allow_depth, require_expanded_depth
from schedc.ir.nodes import Call, For, If, Proc, WriteConfig
from schedc.ir.traverse import Block


class Expansion(NamedTuple):
    statements: int
    config_writes: int
    depth: int  # in loops, ifs and calls


def expansion(proc: Proc, level: int = 0) -> Expansion:
    found: Expansion | None = proc.memo.get("expansion")
    if found is None:
        found = proc.memo["expansion"] = _of_block(proc.body, level)
    return found


def require_walkable(proc: Proc) -> None:
    """Refuse calls that nest past the limit, and make room for walks of those that do not."""
    require_expanded_depth(expansion(proc).depth)


def _of_block(stmts: Block, level: int) -> Expansion:
    allow_depth(level)
    statements = config_writes = depth = 0
    for s in stmts:
        if is_noop(s):
            continue
        statements += 1
        if type(s) is Call:
            inner = expansion(s.callee, level + 1)
        elif type(s) is For or type(s) is If:
            inner = _of_block(s.body + s.orelse if type(s) is If else s.body, level + 1)
        else:
            config_writes += type(s) is WriteConfig
            continue
        statements += inner.statements
        config_writes += inner.config_writes
        depth = max(depth, inner.depth + 1)
    return Expansion(statements, config_writes, depth)
