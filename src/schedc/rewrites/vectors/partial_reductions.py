"""Giving a reduction several accumulators."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.checks import check_stmts
from schedc.analysis.context import Context
from schedc.analysis.dependence import require_no_conflict
from schedc.analysis.effects import Effects
from schedc.errors import SchedcTypeError, SchedulingError
from schedc.handles.fragments import new_expression
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import AssignCursor, ForCursor, ReduceCursor
from schedc.ir import build
from schedc.ir.binding import expr_symbols
from schedc.ir.build import fresh
from schedc.ir.equivalence import same_exprs
from schedc.ir.memory import MemoryClass
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Assign, Expr, For, Param, Read, Reduce, Stmt, WindowStmt
from schedc.ir.printing import expr_text
from schedc.ir.reductions import COMBINERS, Reduction, as_reduction
from schedc.ir.traverse import map_expr, map_stmts, walk_stmts
from schedc.rewrites.buffers.checks import require_no_new_race
from schedc.rewrites.buffers.reindexing import extents
from schedc.rewrites.control.scopes import require_unchanged
from schedc.rewrites.editing import edit
from schedc.rewrites.vectors.temporaries import Temporaries


def split_reduction(
    proc: Procedure,
    loop: ForCursor,
    stmt: AssignCursor | ReduceCursor,
    parts: int,
    memory: MemoryClass,
    by: ForCursor | None,
    slot: object,
) -> Procedure:
    picker, context = (by or loop)._node, Context.at(proc._ir, loop._path)
    reduction, target = require_reduction(stmt, loop, by or loop), stmt._node.target
    inner = {s.name for s in walk_stmts([loop._node]) if isinstance(s, Alloc | WindowStmt | For)}
    require_outside(target, inner)

    members = {
        s.tag: found
        for s in walk_stmts(picker.body)
        if isinstance(s, Assign | Reduce) and same_exprs(s.target, target)
        if (found := as_reduction(s)) and found.combiner is reduction.combiner
    }

    effects = Effects.of(context, [loop._node])
    updates = effects.where(lambda a: a.stmts[-1].tag in members and a.reduction is not None)
    own = set(updates)
    require_no_conflict(
        updates.writes(),
        effects.where(lambda access: access not in own),
        f"nothing else in loop `{loop.name()}` uses `{expr_text(target)}`",
        hint="a running total that the loop also reads cannot be split",
    )

    varying = [dim for dim, index in enumerate(target.idx) if expr_symbols(index) & inner]
    shape = [build.as_expr(parts), *(_extent(context, target, dim) for dim in varying)]
    fixed = [index for dim, index in enumerate(target.idx) if dim not in varying]
    require_unchanged(context, [*fixed, *shape], loop._node)
    temporaries = Temporaries(proc._ir)
    name, kind = temporaries.name(f"{target.name}_part"), target.type

    turn = trip_modulo(picker, parts)
    turn = turn if slot is None else new_expression(proc._ir, stmt._path, slot, "index")

    def accumulated(s: Stmt) -> Stmt:
        if s.tag not in members:
            return s
        assert isinstance(s, Assign | Reduce)
        idx = (
            map_expr(turn, fresh),
            *(s.target.idx[dim] for dim in varying),
        )
        member = members[s.tag]
        return replace(member.update(Read(name, idx, kind)), span=s.span, tag=s.tag)

    def over_accumulators(start: Read | None) -> Stmt:
        """A nest that fills them with `start`, or else folds them into the target."""
        counters = [Sym("part"), *(Sym(f"i{dim}") for dim in varying)]
        idx = [build.as_expr(counter) for counter in counters]
        place = [idx[varying.index(d) + 1] if d in varying else i for d, i in enumerate(target.idx)]
        element = Read(name, tuple(idx), kind)
        total = Read(target.name, tuple(place), kind, span=target.span)
        nest: Stmt = Assign(element, start) if start else reduction.combine(total, element)
        nest = replace(nest, span=stmt._node.span)
        for counter, extent in zip(counters[::-1], shape[::-1]):
            nest = build.loop(counter, 0, extent, [nest])
        return nest

    stmts: list[Stmt] = [Alloc(name, kind, tuple(shape), memory)]
    start = temporaries.bind("identity", reduction.combiner.identity(kind), kind, stmts, None)
    stmts += [over_accumulators(start), *map_stmts([loop._node], accumulated)]
    combine = over_accumulators(None)
    require_in_bounds(context.after_all(stmts), combine)
    result = edit(proc, loop._region, [*stmts, combine], reprove=slot is not None)
    require_no_new_race(proc._ir, result._ir, loop._path, context.root(target.name))
    return result


def trip_modulo(loop: For, modulus: int) -> Expr:
    starts_at_zero = build.constant_value(loop.lo) == 0
    return build.mod(loop.name if starts_at_zero else build.sub(loop.name, loop.lo), modulus)


def require_reduction(
    stmt: AssignCursor | ReduceCursor, loop: ForCursor, by: ForCursor
) -> Reduction:
    reduction = as_reduction(stmt._node)
    if reduction is None or stmt._node.target.type.is_storage:
        raise SchedcTypeError(
            "this is not a reduction",
            at=stmt._node,
            hint=f"write `x += e`, or combine `x` with a value by one of {', '.join(COMBINERS)}",
        )
    if not (loop.is_ancestor_of(by) and by.is_ancestor_of(stmt)):
        raise SchedulingError(
            f"the reduction must be within loop `{by.name()}`, and that within `{loop.name()}`",
            at=stmt._node,
        )
    return reduction


def require_outside(target: Read, inner: set[Sym]) -> None:
    if target.name in inner:
        raise SchedulingError(
            f"`{target.name}` is declared within the loop", at=target, hint="choose an inner loop"
        )


def require_in_bounds(context: Context, combine: Stmt) -> None:
    """The target is now updated even if the loop never reached the reduction."""
    check_stmts(context, [combine])


def _extent(context: Context, target: Read, dim: int) -> Expr:
    declaration = context.declaration(target.name)
    if not isinstance(declaration, Alloc | Param):
        raise SchedulingError("the target is a window", at=target, hint="inline_window it first")
    return extents(context, target.name)[dim]
