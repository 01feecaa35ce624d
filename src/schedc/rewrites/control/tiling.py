"""Dividing one loop into two, and making one of two."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.context import Context
from schedc.errors import SchedulingError
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import ForCursor
from schedc.ir.binding import clone, substitute
from schedc.ir.build import add, as_expr, conjunction, constant_value, div, mod, mul, op, sub
from schedc.ir.hints import nested
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import Const, Expr, For, Op, Stmt
from schedc.ir.printing import expr_text
from schedc.ir.traverse import Block
from schedc.rewrites.control.scopes import (
    Beside,
    branch,
    extent,
    on_trip,
    require_unchanged,
    require_valid_header,
    restructure,
    trip_count,
    with_shared_mode,
)
from schedc.rewrites.editing import require_room

_ZERO = as_expr(0)


def divide_loop(
    proc: Procedure,
    loop_cursor: ForCursor,
    div_const: int,
    new_iters: list[str],
    tail: str,
    perfect: bool,
) -> Procedure:
    loop, context = loop_cursor._node, Context.at(proc._ir, loop_cursor._path)
    outer, inner = map(Sym, new_iters)
    require_unchanged(context, [loop.lo] if perfect else [loop.lo, loop.hi], loop)

    trip = add(mul(div_const, outer), inner)
    body, rest = _body_on(loop, trip), []
    if perfect:
        tiles = _exact_quotient(context, loop, div_const)
    elif tail == "guard":
        tiles = div(add(extent(loop), div_const - 1), div_const)
        body = (branch(op("<", trip, extent(loop)), body),)
    else:
        require_room(proc, loop.body, 2)
        trips = trip_count(context, loop)
        tiles = div(trips, div_const)
        rest = [_tail(loop, inner.copy(), trips, div_const, guarded=tail == "cut_and_guard")]
    mode = LoopMode.PAR if loop.mode is LoopMode.PAR else LoopMode.SEQ
    tile = For(inner, _ZERO, as_expr(div_const), body, mode, span=loop.span)
    main = replace(loop, name=outer, lo=_ZERO, hi=tiles, body=(tile,))
    return restructure(proc, loop_cursor._region, [main, *rest])


def _body_on(loop: For, trip: Expr) -> Block:
    return substitute(loop.body, {loop.name: on_trip(loop, trip)})


def _exact_quotient(context: Context, loop: For, divisor: int) -> Expr:
    trips = trip_count(context, loop)
    context.require(
        op("==", mod(trips, divisor), 0),
        f"{divisor} divides the `{expr_text(trips)}` trips of loop `{loop.name}`",
        hint='assert that it does, or use tail="cut" or tail="guard" without `perfect`',
    )
    literal = constant_value(trips)
    return div(trips, divisor) if literal is None else as_expr(literal // divisor)


def _tail(loop: For, name: Sym, trips: Expr, divisor: int, guarded: bool) -> Stmt:
    body = clone(_body_on(loop, add(name, mul(div(trips, divisor), divisor))))
    tail = For(name, _ZERO, mod(trips, divisor), body, loop.mode, span=loop.span)
    return branch(op(">", mod(trips, divisor), 0), [tail]) if guarded else tail


def divide_with_recompute(
    proc: Procedure, loop_cursor: ForCursor, outer_hi: Expr, outer_stride: int, new_iters: list[str]
) -> Procedure:
    loop, context = loop_cursor._node, Context.at(proc._ir, loop_cursor._path)
    outer, inner = map(Sym, new_iters)
    trips, covered = trip_count(context, loop), _multiple(outer_hi, outer_stride)
    overlap = sub(trips, covered)
    body = _body_on(loop, add(mul(outer, outer_stride), inner))
    tile = For(inner, _ZERO, add(outer_stride, overlap), body, LoopMode.SEQ, span=loop.span)
    tiled = replace(loop, name=outer, lo=_ZERO, hi=outer_hi, body=(tile,))

    require_valid_header(context, tiled)
    context.require(
        op(">=", overlap, 0),
        f"`{expr_text(covered)}` is at most the `{expr_text(trips)}` trips of loop `{loop.name}`",
        hint="use fewer tiles or a smaller stride",
    )
    context.require(
        op("or", op(">", outer_hi, 0), op("==", trips, 0)),
        f"there is a tile whenever loop `{loop.name}` runs",
        hint=f"assert that `{expr_text(outer_hi)} > 0`",
    )
    require_unchanged(context, [loop.lo, loop.hi, outer_hi], loop)

    # Each tile but the first begins by repeating the last `overlap` trips of the one before.
    done, repeated = sub(loop.name, loop.lo), loop.name.copy()
    starts_tile = [op("==", mod(done, outer_stride), 0), op(">", done, 0), op("<", done, covered)]
    shared = substitute(loop.body, {loop.name: repeated})
    from schedc.analysis.flow import require_idempotent

    require_idempotent(
        context.inside(loop).assuming(conjunction(starts_tile)),
        [For(repeated, as_expr(loop.name), add(loop.name, overlap), shared, LoopMode.SEQ)],
        hint="tiles overlap, so write to a buffer that the loop does not read, or use divide_loop",
    )
    return restructure(proc, loop_cursor._region, [tiled])


def _multiple(count: Expr, stride: int) -> Expr:
    match count:
        case Op("/", (whole, Const(divisor))) if divisor == stride:
            return sub(whole, mod(whole, stride))
    return mul(count, stride)


def mult_loops(proc: Procedure, nested_loops: ForCursor, new_iter_name: str) -> Procedure:
    outer, context = nested_loops._node, Context.at(proc._ir, nested_loops._path)
    (inner,) = nested(outer)
    assert isinstance(inner, For)
    width = context.inside(outer).constant(extent(inner))
    if width is None or width < 1:
        raise SchedulingError(
            f"loop `{inner.name}` must have a constant, positive number of trips",
            at=inner,
            hint="divide it first, or fix its size with partial_eval",
        )
    require_unchanged(context, [outer.lo], outer)
    require_unchanged(context.inside(outer), [inner.lo], inner)

    name = Sym(new_iter_name)
    row = Beside.of(inner, outer.body).round(_body_on(inner, mod(name, width)))
    body = _body_on(replace(outer, body=row), div(name, width))
    flat = replace(outer, name=name, lo=_ZERO, hi=mul(extent(outer), width), body=body)
    return restructure(proc, nested_loops._region, [with_shared_mode(context, flat, inner)])
