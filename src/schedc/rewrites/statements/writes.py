"""Merging, splitting and factoring assignments and reductions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.dependence import require_no_conflict
from schedc.analysis.effects import Effects
from schedc.analysis.instances import Instance, same_cell
from schedc.arith.terms import all_of, for_all, negate
from schedc.errors import SchedcValueError, SchedulingError
from schedc.handles.cursors import BlockCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import AssignCursor, ReduceCursor
from schedc.ir.binding import expr_symbols
from schedc.ir.build import fresh, literal, op
from schedc.ir.equivalence import same_exprs
from schedc.ir.hints import solid
from schedc.ir.nodes import Assign, Const, Expr, For, If, Op, Read, ReadConfig, Reduce, Stmt
from schedc.ir.numbers import convert
from schedc.ir.paths import Region, declarations_at, rest_of_block, sibling, stmts_in
from schedc.ir.precision import addend
from schedc.ir.printing import expr_text
from schedc.ir.traverse import map_stmts, walk_stmts
from schedc.rewrites.editing import edit, require_proved
from schedc.rewrites.expressions.exactness import cast, computes_alike, plainest

Write = Assign | Reduce


def _pair_region(block: BlockCursor) -> Region:
    """The block. If a no-op took the second statement's place in it, on to that statement."""
    rest = stmts_in(block._proc._ir, rest_of_block(block._proc._ir, block._path))
    length = len(block)
    while length < len(rest) and len(solid(rest[:length])) == 1:
        length += 1
    return Region(block._path, length)


def _combined(kind: type[Write], target: Read, name: str, a: Expr, b: Expr) -> Write:
    """A write of `a op b`, with both first converted to the target's type, in its plainest form."""
    forms = [
        kind(target, op(name, left, right, span=b.span), span=target.span)
        for right in (b, cast(b, target.type))
        for left in (a, cast(a, target.type))
    ]
    return plainest(forms[-1], forms[:-1])


def _adding(write: Write, e: Expr) -> Reduce:
    """The reduction that adds `e`, once converted, to the write's target."""
    plain = Reduce(write.target, e, span=write.span)
    return plainest(replace(plain, rhs=cast(e, write.target.type)), [plain])


def require_done_in_target_type(write: Write, e: Op) -> None:
    """The operator gives what it would if its operands were first stored in the target."""
    kind = write.target.type
    converted = op(e.op, *(cast(arg, kind) for arg in e.args))
    if not computes_alike(write, replace(write, rhs=converted)):
        raise SchedulingError(
            f"`{expr_text(e)}` is not computed in {kind}, so its parts would round differently",
            at=e,
            hint="give the target and the operands one precision, with set_precision or casts",
        )


def require_same_place(context: Context, a: Read, b: Read) -> None:
    (root, cell), (other_root, other_cell) = (
        context.buffer(e.name).locate(context.cell(e.idx)) for e in (a, b)
    )
    if root.root is not other_root.root:
        raise SchedcValueError(
            f"`{expr_text(a)}` and `{expr_text(b)}` are in different buffers",
            culprits=[(a, ""), (b, "")],
        )
    context.require(
        same_cell(cell, other_cell),
        f"`{expr_text(a)}` and `{expr_text(b)}` are the same element",
        culprits=[(a, ""), (b, "")],
    )


def require_target_unread(context: Context, write: Write, e: Expr) -> None:
    require_no_conflict(
        Effects.of(context, [write]).writes(),
        Effects.of_expr(context, e),
        f"`{expr_text(e)}` does not read `{expr_text(write.target)}`",
        hint="copy the old value to a scalar first, with bind_expr",
    )


def merge_writes(proc: Procedure, block_cursor: BlockCursor) -> Procedure:
    region = _pair_region(block_cursor)
    stmts = stmts_in(proc._ir, region)
    match solid(stmts):
        case Assign() | Reduce() as first, Assign() | Reduce() as second:
            pass
        case _:
            raise SchedcValueError("expected two assignments or reductions")
    context = Context.at(proc._ir, region.start)
    require_same_place(context, first.target, second.target)
    require_target_unread(context, first, second.rhs)
    merged: Write = second
    if isinstance(second, Reduce):
        earlier = addend(first) if isinstance(first, Reduce) else first.rhs
        merged = _combined(type(first), first.target, "+", earlier, addend(second))
    return edit(proc, region, [merged if s is second else s for s in stmts if s is not first])


def _sum_in(write: Write) -> Op:
    if not (isinstance(write.rhs, Op) and write.rhs.op == "+"):
        raise SchedulingError("the right side must be a sum", at=write.rhs)
    return write.rhs


def split_write(proc: Procedure, stmt: AssignCursor | ReduceCursor) -> Procedure:
    write = stmt._node
    total = _sum_in(write)
    for later in (total.args[1], *write.target.idx):
        require_target_unread(Context.at(proc._ir, stmt._path), write, later)
    require_done_in_target_type(write, total)
    first = replace(write, rhs=total.args[0], tag=object())
    return edit(proc, stmt._region, [first, _adding(write, total.args[1])])


def fold_into_reduce(proc: Procedure, assign: AssignCursor) -> Procedure:
    write = assign._node
    total = _sum_in(write)
    old, added = total.args
    if not isinstance(old, Read):
        raise SchedulingError(
            "the left of the sum must read the target", at=old, hint="commute_expr can put it there"
        )
    require_same_place(Context.at(proc._ir, assign._path), write.target, old)
    require_done_in_target_type(write, total)
    return edit(proc, assign._region, [_adding(write, added)])


def lift_reduce_constant(proc: Procedure, block_cursor: BlockCursor) -> Procedure:
    region = _pair_region(block_cursor)
    stmts = stmts_in(proc._ir, region)
    match solid(stmts):
        case Assign() as start, For() as loop:
            pass
        case _:
            raise SchedulingError("expected an assignment and then a loop")
    require_zero(start)
    target = start.target
    sums = [s for s in walk_stmts([loop]) if isinstance(s, Reduce) and same_exprs(s.target, target)]
    products = {s: _product_in(s) for s in sums}
    if not products:
        raise SchedulingError(f"the loop has no reduction into `{expr_text(target)}`", at=loop)
    factor = products[sums[0]].args[0]
    for s, product in products.items():
        require_factor(proc, region, product.args[0], factor)
        require_done_in_target_type(s, product)
    context = Context.at(proc._ir, region.start)
    require_left_alone(context, start, loop, sums, factor)

    def unscaled(s: Stmt) -> Stmt:
        return replace(s, rhs=products[s].args[1]) if isinstance(s, Reduce) and s in products else s

    end = stmts.index(loop) + 1
    scaling: Stmt = _combined(Assign, target, "*", factor, target)
    if _may_be_unbounded(factor, target) and _may_be_empty(context, loop, sums):
        tests = (op(test, fresh(target), literal(0.0)) for test in "<>")
        scaling = If(op("or", *tests), (scaling,), (), span=start.span)
    result = edit(proc, region, [*map_stmts(stmts[:end], unscaled), scaling, *stmts[end:]])
    require_proved(result._ir, Region(sibling(region.start, end)))
    return result


def _may_be_unbounded(factor: Expr, target: Read) -> bool:
    """Whether the factor times 0 may be NaN."""
    kind = target.type.concrete
    if kind.is_integer or factor.type.is_integer:
        return False
    return not (isinstance(factor, Const) and math.isfinite(convert(factor.value, kind)))


def _may_be_empty(context: Context, loop: For, sums: Sequence[Stmt]) -> bool:
    terms = map(Instance, Effects.of(context, [loop]).under(sums).writes())
    return context.facts.allows(all_of([for_all(t.variables, negate(t.happens)) for t in terms]))


def _product_in(s: Reduce) -> Op:
    if not (isinstance(s.rhs, Op) and s.rhs.op == "*"):
        raise SchedulingError("each reduction into the sum must add a product `c * e`", at=s.rhs)
    return s.rhs


def require_zero(start: Assign) -> None:
    if not (isinstance(start.rhs, Const) and start.rhs.value == 0):
        raise SchedulingError(
            "the sum must start from 0, or that would be scaled too", at=start.rhs
        )


def require_factor(proc: Procedure, region: Region, e: Expr, factor: Expr) -> None:
    in_scope = {d.name for d in declarations_at(proc._ir, region.start)}
    if not isinstance(e, Const | Read | ReadConfig) or not expr_symbols(e) <= in_scope:
        raise SchedulingError(
            f"the factor `{expr_text(e)}` must be a literal, or one read for all trips",
            at=e,
            hint="the factor stands on the left of the product; commute_expr can put it there",
        )
    if not same_exprs(e, factor):
        raise SchedulingError(
            "the reductions have different factors", culprits=[(factor, ""), (e, "")]
        )


def require_left_alone(
    context: Context, start: Assign, loop: For, sums: Sequence[Stmt], factor: Expr
) -> None:
    """The loop touches the sum only to add to it, and changes nothing that the scaling reads."""
    effects = Effects.of(context, [start, loop])
    in_loop, adding = effects.under([loop]), set(sums)
    require_no_conflict(
        effects.under([start]).writes(),
        in_loop.where(lambda access: not (access.kind.writes and access.stmts[-1] in adding)),
        f"the loop touches `{expr_text(start.target)}` only to add products to it",
    )
    for e in (factor, *start.target.idx):
        require_no_conflict(
            Effects.of_expr(context, e),
            in_loop.writes(),
            f"the loop does not change `{expr_text(e)}`",
        )
