"""Changing the precision, memory or windowhood that a buffer is declared with."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.usage import index_buffers
from schedc.errors import OperandError, SchedcTypeError, SchedulingError
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import AllocCursor, ArgCursor
from schedc.ir.memory import MemoryClass
from schedc.ir.node import Sym
from schedc.ir.nodes import Aligned, Alloc, Call, Param, Proc, Stride
from schedc.ir.paths import Region, rest_of_block, sibling, splice, stmts_in
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import walk_expr, walk_stmts
from schedc.rewrites.buffers.checks import require_valid_calls
from schedc.rewrites.buffers.uses import (
    Site,
    Use,
    aliases,
    finish_dropping,
    rewrite_uses,
)
from schedc.rewrites.editing import finish, require_proved


def _buffer(cursor: ArgCursor | AllocCursor) -> Param | Alloc:
    declaration = cursor._node
    assert isinstance(declaration, Param | Alloc)
    if declaration.type.is_control:
        raise SchedcTypeError(f"`{declaration.name}` is a control value, not a buffer")
    return declaration


def _redeclared(proc: Proc, cursor: ArgCursor | AllocCursor, new: Param | Alloc) -> Proc:
    if isinstance(new, Param):
        return replace(proc, params=tuple([new if p.name is new.name else p for p in proc.params]))
    assert isinstance(cursor, AllocCursor)
    return splice(proc, cursor._region, [new])


def _scope(proc: Proc, cursor: ArgCursor | AllocCursor) -> Region:
    start = sibling(cursor._path, 1) if isinstance(cursor, AllocCursor) else (("body", 0),)
    return rest_of_block(proc, start)


def require_still_aligned(proc: Proc, scope: Region, name: Sym) -> None:
    """A buffer's memory and element size decide what alignment its callees may assume."""
    stmts = stmts_in(proc, scope)
    callees = {s.callee for s in walk_stmts(stmts) if isinstance(s, Call)}
    asserts = [e for callee in callees for e in callee.asserts]
    if any(isinstance(part, Aligned) for e in asserts for part in walk_expr(e)):
        require_valid_calls(Context.at(proc, scope.start), stmts, aliases([name], stmts))


def require_satisfiable(proc: Proc) -> None:
    if proc.asserts and not Context.entry(proc).facts.allows(True):
        raise SchedulingError(
            f"the asserts of `{proc.name}` could then never all hold",
            culprits=[(assertion, "") for assertion in proc.asserts],
        )


def set_precision(proc: Procedure, cursor: ArgCursor | AllocCursor, typ: Scalar) -> Procedure:
    old, ir = _buffer(cursor), proc._ir
    scope = _scope(ir, cursor)
    stmts = stmts_in(ir, scope)
    names = aliases([old.name], stmts)
    gives_indices = isinstance(old, Param) and old.name in index_buffers(ir)
    if gives_indices:
        require_integer(old.name, typ)

    def retyped(site: Site, use: Use) -> Use:
        if use.type.is_data:
            return replace(use, type=typ)
        if not isinstance(use, Stride):
            require_integer(old.name, typ)
        return use

    body = rewrite_uses(Context.at(ir, scope.start), stmts, names, retyped)
    new = splice(_redeclared(ir, cursor, replace(old, type=typ)), scope, body.stmts)
    if gives_indices:
        # A proof of bounds may have leaned on the limits of the old type.
        require_satisfiable(new)
        require_proved(new, _scope(new, cursor))
    require_still_aligned(new, _scope(new, cursor), old.name)
    return finish_dropping(proc, new, body.dropped)


def require_integer(name: Sym, kind: Scalar) -> None:
    if not kind.is_integer:
        raise SchedulingError(f"`{name}` supplies indices, so it must have an integer type")


def set_memory(
    proc: Procedure, cursor: ArgCursor | AllocCursor, memory_type: MemoryClass
) -> Procedure:
    old = _buffer(cursor)
    new = _redeclared(proc._ir, cursor, replace(old, mem=memory_type))
    require_still_aligned(new, _scope(new, cursor), old.name)
    return finish(proc, new)


def set_window(proc: Procedure, cursor: ArgCursor, is_window: bool) -> Procedure:
    old = _buffer(cursor)
    assert isinstance(old, Param)
    if not old.shape:
        raise OperandError(f"`{old.name}` is a scalar, and only an array can be a window")
    new = _redeclared(proc._ir, cursor, replace(old, is_window=is_window))
    require_satisfiable(new)
    require_proved(new, _scope(new, cursor))
    return finish(proc, new)
