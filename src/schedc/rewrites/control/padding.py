"""Giving a loop other bounds, and running the trips that a guard skips."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.effects import Access, Effects
from schedc.analysis.flow import find_exposed_read, find_flow, lifetime
from schedc.analysis.instances import Instance
from schedc.errors import SchedulingError
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import ForCursor, IfCursor
from schedc.ir.binding import clone
from schedc.ir.build import conjunction, negation, op
from schedc.ir.hints import is_noop, is_required
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Assign, Cast, Const, Expr, For, If, Op, Proc, Read, Reduce, Stmt
from schedc.ir.numbers import convert
from schedc.ir.paths import Path, Region, splice
from schedc.ir.printing import expr_text, stmt_head
from schedc.ir.traverse import Block, walk_expr, walk_stmts
from schedc.rewrites.buffers.checks import require_no_new_race
from schedc.rewrites.control.scopes import (
    branch,
    require_unchanged,
    require_valid_header,
    restructure,
)
from schedc.rewrites.editing import edit, require_proved

_KEEP_ZERO = frozenset({"+", "-", "*", "neg", "abs", "min", "max"})


def resize_loop(proc: Procedure, loop: ForCursor, lo: Expr, hi: Expr) -> Procedure:
    old, context = loop._node, Context.at(proc._ir, loop._path)
    new = replace(old, lo=lo, hi=hi)
    require_valid_header(context, new)
    require_unchanged(context, [old.lo, old.hi, lo, hi], old)
    kept = conjunction([op("<=", lo, old.name), op("<", old.name, hi)])
    require_idle(context.over(old).assuming(negation(kept)), old)
    tests = [op("<=", old.lo, old.name), op("<", old.name, old.hi)]
    if tests := [test for test in tests if not context.over(new).proves(test)]:
        new = replace(new, body=(branch(conjunction(tests), old.body),))
    return restructure(proc, loop._region, [new])


def require_idle(lost: Context, loop: For) -> None:
    if not lost.facts.allows(True):
        return
    writes = Effects.of(lost, loop.body).writes()
    culprit = next((a.node for a in writes if lost.facts.allows(Instance(a).happens)), None)
    if culprit := culprit or next(filter(is_required, walk_stmts(loop.body)), None):
        raise SchedulingError(
            f"could not prove that the trips that loop `{loop.name}` would lose do nothing",
            at=culprit,
            hint="cut_loop keeps them, in a loop of their own",
        )


def remove_guard(proc: Procedure, if_cursor: IfCursor) -> Procedure:
    guard, path = if_cursor._node, if_cursor._path
    require_plain(guard)
    extra = clone(guard.body)
    both = splice(proc._ir, Region(path), [replace(guard, orelse=extra)])
    require_proved(both, Region(path))
    writes = [s for s in walk_stmts(extra) if isinstance(s, Assign | Reduce)]
    context = Context.at(both, path)
    # Whichever holds for one must hold for all, since one may read what another wrote.
    if not all(_is_unread(both, path, context.root(s.target.name), extra) for s in writes):
        for s in writes:
            require_adds_zero(both, path, s, guard)
    result = edit(proc, Region(path), guard.body)
    for root in dict.fromkeys(context.root(s.target.name) for s in writes):
        require_no_new_race(proc._ir, result._ir, path, root)
    return result


def require_plain(guard: If) -> None:
    """Whatever the extra trips read may be unset, so it must not steer them."""
    for s in walk_stmts([guard]):
        tested = walk_expr(s.cond) if isinstance(s, If) else ()
        is_steered = any(e.type.is_data for e in tested) or (s is guard and guard.orelse)
        is_plain = isinstance(s, For | If | Assign | Reduce) or (is_noop(s) and not is_required(s))
        if is_steered or not is_plain:
            raise SchedulingError(
                f"`{stmt_head(s)}` cannot run where `{expr_text(guard.cond)}` fails",
                at=s,
                hint="the `if` has no `else`, and holds only writes, loops and tests of indices",
            )


def _is_unread(proc: Proc, path: Path, root: Sym, extra: Block) -> bool:
    """A parameter's lifetime ends with a read of all of it."""
    life = lifetime(proc, root, path)
    return not find_flow(life, life.under(extra), life.outside(extra))


def require_adds_zero(proc: Proc, path: Path, s: Assign | Reduce, guard: If) -> None:
    context = Context.at(proc, path)

    def is_zero(e: Expr) -> bool:
        match e:
            case Const():
                return e.value == 0
            case Cast():
                return not e.type.is_storage and is_zero(e.arg)
            case Op("*") if e.type.is_integer:  # a float may be infinite
                return any(map(is_zero, e.args))
            case Op():
                return e.op in _KEEP_ZERO and all(map(is_zero, e.args))
            case Read() if isinstance(context.buffer(e.name).storage, Alloc):
                life = lifetime(proc, context.root(e.name), path)
                reads = life.under([s]).in_expr(e)
                others = life.where(lambda access: not _stores_zero(access))
                return not (find_flow(life, others, reads) or find_exposed_read(life, reads))
        return False

    if not (isinstance(s, Reduce) and is_zero(s.rhs)):
        raise SchedulingError(
            f"could not prove that `{stmt_head(s)}` is harmless where "
            f"`{expr_text(guard.cond)}` fails",
            at=s,
            hint="stage its target in a local buffer, or precompute its factors with padding",
        )


def _stores_zero(access: Access) -> bool:
    s: Stmt | None = access.stmts[-1] if access.stmts else None
    if not (isinstance(s, Assign) and isinstance(s.rhs, Const) and s.rhs.value == 0):
        return False
    return convert(0, s.target.type.concrete) == 0
