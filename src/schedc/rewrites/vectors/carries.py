"""Values that one trip of a loop hands to the next."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.dependence import require_commute, require_no_conflict
from schedc.analysis.effects import Effects
from schedc.analysis.usage import written_names
from schedc.errors import SchedulingError
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import AssignCursor, ForCursor, ReduceCursor
from schedc.ir import build
from schedc.ir.binding import expr_symbols, rename, stmt_symbols, substitute_expr
from schedc.ir.build import fresh
from schedc.ir.hints import is_inert, is_noop
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Assign, Expr, For, Param, Read, Reduce, Stmt
from schedc.ir.paths import Region, block_around, sibling
from schedc.ir.precision import addend
from schedc.ir.printing import expr_text
from schedc.ir.reductions import Reduction, as_reduction
from schedc.ir.traverse import Block, map_expr, map_stmts, walk_expr, with_operands
from schedc.rewrites.control.scopes import branch, require_unchanged, runs
from schedc.rewrites.editing import edit
from schedc.rewrites.expressions.exactness import require_chosen_precisions
from schedc.rewrites.vectors import probing
from schedc.rewrites.vectors.predication import require_plain_writes
from schedc.rewrites.vectors.probing import scalar
from schedc.rewrites.vectors.temporaries import Temporaries


def carry_in_scalar(proc: Procedure, write: AssignCursor | ReduceCursor) -> Procedure:
    s, loop = write._node, write.parent()
    if not isinstance(loop, ForCursor):
        raise SchedulingError("this write is not directly in a loop", at=s)
    node, context, kind = loop._node, Context.at(proc._ir, loop._path), s.target.type
    probing.require_sequential(node)
    require_plain_writes(node.body)
    require_chosen_precisions((s,))
    require_own_elements(context, node, s)
    inner, setup = context.inside(node), list[Stmt]()
    last = substitute_expr(s.target, {node.name: build.sub(node.name, 1)})
    first = substitute_expr(s.target, {node.name: build.sub(node.lo, 1)})
    assert isinstance(last, Read)
    carry = Temporaries(proc._ir).bind(f"{last.name}_last", first, kind, setup, s.span).name
    local = probing.declared_in(node.body)

    def carried(e: Expr) -> Expr:
        if isinstance(e, Read) and e.name is last.name and _is_fixed(e, local):
            gaps = (inner.term(a) - inner.term(b) for a, b in zip(e.idx, last.idx))
            return scalar(carry, kind) if all(gap.value == 0 for gap in gaps) else e
        return e

    def reading(t: Stmt) -> Stmt:
        targets = int(isinstance(t, Assign | Reduce))
        values = [map_expr(e, carried) for e in t.operands[targets:]]
        return t if is_noop(t) else with_operands(t, [*t.operands[:targets], *values])

    value = s.rhs
    if isinstance(s, Reduce):
        value = build.op("+", fresh(s.target), build.converted(addend(s), kind))
    position = node.body.index(s)
    early = map_stmts((*node.body[:position], Assign(scalar(carry, kind), value, s.span)), reading)
    store = Assign(s.target, scalar(carry, kind), s.span, s.tag)
    stmts = [*setup, replace(node, body=(*early, store, *node.body[position + 1 :]))]
    guarded = stmts if context.proves(runs(node)) else [branch(runs(node), stmts)]
    return edit(proc, loop._region, guarded, reprove=True)


def _is_fixed(element: Read, local: set[Sym]) -> bool:
    """Whether the loop's variable and what is outside the loop decide which element it is."""
    parts = (part for index in element.idx for part in walk_expr(index))
    return not expr_symbols(element) & local and not any(part.type.is_data for part in parts)


def require_own_elements(context: Context, loop: For, write: Assign | Reduce) -> None:
    if not _is_fixed(write.target, probing.declared_in(loop.body)):
        raise SchedulingError("this place is a local's, or is computed from data", at=write.target)
    require_unchanged(context, [loop.lo, loop.hi, *write.target.idx], loop)
    # The element before the first counts too, since it is now read before the loop.
    own = replace(loop, lo=build.sub(loop.lo, 1), body=(Assign(write.target, build.literal(0)),))
    require_no_conflict(
        Effects.of(context, [own]).writes(),
        Effects.of(context, [loop]).writes().outside([write]),
        f"nothing else in loop `{loop.name}` writes `{expr_text(write.target)}`",
        reductions_commute=False,
    )


def isolate_update(proc: Procedure, update: AssignCursor | ReduceCursor) -> Procedure:
    s, block = update._node, block_around(proc._ir, update._path)
    name, kind, position = s.target.name, s.target.type, block.index(s)
    require_chosen_precisions((s,))
    require_only_write(Context.at(proc._ir, update._path), block, s)
    reduction = as_reduction(s)
    value = addend(s) if isinstance(s, Reduce) else reduction.value if reduction else s.rhs
    require_step(s, reduction, value)
    readers = [k for k, t in enumerate(block) if name in stmt_symbols(t) and not is_inert(t)]
    start, is_read_later = readers[0], readers[-1] > position
    earlier, path = block[start:position], sibling(update._path, start - position)
    temporaries, stmts = Temporaries(proc._ir), list[Stmt]()
    step = temporaries.bind("step", value, kind, stmts, s.span).name
    claim = f"`{expr_text(value)}` can be computed before `{name}` is first read"
    require_commute(Context.at(proc._ir, path), earlier, stmts, claim)

    def stepped(total: Read) -> Stmt:
        by = scalar(step, kind)
        return replace(
            reduction.combine(total, by) if reduction else Assign(total, by), span=s.span
        )

    def copy(to: Sym, source: Sym) -> Stmt:
        return Assign(scalar(to, kind), scalar(source, kind), s.span)

    before = after = step
    if earlier:
        before = temporaries.declare(f"{name}_before", kind, stmts)
    if is_read_later and reduction:
        after = temporaries.declare(f"{name}_after", kind, stmts)
    stmts += [copy(before, name)] * bool(earlier) + [replace(stepped(s.target), tag=s.tag)]
    if after is not step:
        stmts += (
            [copy(after, before), stepped(scalar(after, kind))] if earlier else [copy(after, name)]
        )
    rest = *rename(earlier, {name: before}), *rename(block[position + 1 :], {name: after})
    return edit(proc, Region(path, len(block) - start), [*stmts, *rest], reprove=True)


def require_only_write(context: Context, block: Block, update: Assign | Reduce) -> None:
    name = update.target.name
    if update.target.idx or not isinstance(context.declaration(name), Alloc | Param):
        raise SchedulingError(f"`{name}` is not a scalar", at=update, hint="stage_mem makes one")
    for s in block:
        if s is not update and name in written_names(s):
            raise SchedulingError(f"this writes `{name}` too", at=s)


def require_step(update: Assign | Reduce, reduction: Reduction | None, value: Expr) -> None:
    name = update.target.name
    if name in expr_symbols(value):
        raise SchedulingError(f"this does not combine `{name}` with another value", at=update)
    if reduction and not (reduction.keeps_bits or reduction.combiner.wraps):
        hint = f"write `{name} = {reduction.combiner.name}({name}, ...)`, which ignores a NaN"
        raise SchedulingError(f"a NaN would replace `{name}`", at=update, hint=hint)
