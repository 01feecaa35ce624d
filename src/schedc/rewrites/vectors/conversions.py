"""Writing out the conversions that the language leaves implicit."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

from schedc.errors import SchedcValueError
from schedc.handles.cursors import BlockCursor
from schedc.handles.procedure import Procedure
from schedc.ir.build import literal, op
from schedc.ir.nodes import (
    Assign,
    Bitcast,
    Cast,
    Const,
    Expr,
    If,
    Op,
    Read,
    Reduce,
    Stmt,
    WriteConfig,
)
from schedc.ir.numbers import convert
from schedc.ir.operators import evaluator
from schedc.ir.precision import settle_precision
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import (
    map_expr,
    map_stmts,
    operands,
    with_operands,
)
from schedc.rewrites.arguments import BlockCursorA, OptionalA, PrecisionA
from schedc.rewrites.editing import edit
from schedc.rewrites.expressions.exactness import require_chosen_precisions
from schedc.rewrites.operation import sched_op

__all__ = ["spell_out_conversions"]

# The low bits of these results depend only on the low bits of the operands.
_WRAPPING = ("+", "-", "*", "&", "|", "^", "neg")


@sched_op([BlockCursorA(), OptionalA(PrecisionA)])
def spell_out_conversions(
    proc: Procedure, block: BlockCursor, narrow_to: Scalar | None = None
) -> Procedure:
    """Write every conversion as a cast, and every `x += e` as `x = x + e`.

    Each operator then works in the type of its operands. Values narrower than 32 bits are computed,
    converted and copied by way of f32 or i32. With `narrow_to`, an 8- or 16-bit integer type,
    arithmetic whose result is stored that narrow is instead cut to that type after each step,
    wherever that gives the same value.

    Example:
        def mean(x: ui8[9], y: ui8[8]):
            for i in seq(0, 8):
                y[i] = (x[i] + x[i + 1]) / 2

        p = spell_out_conversions(p, p.body(), narrow_to="ui16")
    """
    if narrow_to is not None and not narrow_to.is_narrow_integer:
        raise SchedcValueError(f"`narrow_to` must be i8, ui8, i16 or ui16, not {narrow_to}")
    require_chosen_precisions(block._stmts)

    def spelled(s: Stmt) -> Stmt:
        if not isinstance(s, Assign | Reduce | If | WriteConfig):
            return s
        if isinstance(s, Reduce):
            kind = s.target.type
            total = op(
                "+", cast_if_needed(s.target, kind.promoted), cast_if_needed(s.rhs, kind.promoted)
            )
            own = replace(s.target, tag=object())
            s = Assign(own, cast_if_needed(total, kind), span=s.span, tag=s.tag)
        *targets, value = operands(s)
        value = map_expr(value, _in_f32)
        if narrow_to is not None:
            value = _narrow_stores(value, narrow_to)
        else:
            if isinstance(value, Read | Const) and value.type.is_data and value.type.bits < 32:
                value = Cast(value, value.type)
            value = map_expr(value, _through_32_bits)
        return with_operands(s, [*targets, map_expr(value, typed_literal)])

    settled = settle_precision(replace(proc._ir, body=block._stmts)).body
    return edit(proc, block._region, map_stmts(settled, spelled))


def cast_if_needed(e: Expr, kind: Scalar) -> Expr:
    return e if e.type is kind else Cast(e, kind, span=e.span)


def typed_literal(e: Expr) -> Expr:
    """Source has no typed literals, only casts of plain ones."""
    if isinstance(e, Const) and e.type.is_data:
        return Cast(literal(e.value), e.type, span=e.span)
    return e


def _in_f32(e: Expr) -> Expr:
    """f32 has over twice the digits, so rounding twice is harmless, except after an `fma`.

    There f64 serves for f16, whose range is too small for the first rounding to make a tie.
    """
    if not isinstance(e, Op) or e.args[0].type not in (Scalar.F16, Scalar.BF16):
        return e
    if e.op == "fma" and e.type is Scalar.BF16:
        return e
    wide = Scalar.F64 if e.op == "fma" else Scalar.F32
    args = [arg if arg.type.is_bool else Cast(arg, wide) for arg in e.args]
    return cast_if_needed(with_operands(e, args), e.type)


def _through_32_bits(e: Expr) -> Expr:
    """Take a conversion from or to a narrow type in two steps, where the first changes nothing."""
    if isinstance(e, Bitcast) and e.type.bits < 32:
        if e.type.is_integer and e.arg.type.is_integer:
            return _through_32_bits(Cast(e.arg, e.type))
        raw = Scalar.UI8 if e.type.bits == 8 else Scalar.UI16
        if e.arg.type.is_signed:
            return replace(e, arg=_through_32_bits(Cast(e.arg, raw)))
        return _through_32_bits(Cast(replace(e, type=raw), e.type)) if e.type.is_signed else e
    if not isinstance(e, Cast) or min(e.arg.type.bits, e.type.bits) >= 32:
        return e
    source, result = e.arg.type, e.type
    is_whole = source.is_integer or source.is_index
    if source.bits < 32 and not (is_whole and (result.is_integer or result.bits == 64)):
        middle = Scalar.F32
    elif is_whole and (result.is_integer or result.bits == 64):
        middle = Scalar.I32
    elif source.is_integer and source.bits == 32:
        # Only these two have room for an integer that f32 would round.
        middle = Scalar.F64 if result in (Scalar.BF16, Scalar.E8M0) else Scalar.F32
    else:
        return e
    return cast_if_needed(cast_if_needed(e.arg, middle), result)


def _narrow_stores(e: Expr, kind: Scalar) -> Expr:
    is_cut = isinstance(e, Cast) and e.type.is_integer and e.type.bits <= kind.bits
    if isinstance(e, Cast) and is_cut and e.arg.type is Scalar.I32:
        return cast_if_needed(_narrowed(e.arg, kind), e.type)
    if isinstance(e, Read):
        return e
    return with_operands(e, [_narrow_stores(part, kind) for part in operands(e)])


def _narrowed(e: Expr, kind: Scalar) -> Expr:
    """`kind(e)` for an i32 expression, with the cast pushed as far in as it can go."""
    match e:
        case Const():
            return Const(convert(convert(e.value, e.type), kind), kind)
        case Cast() if e.arg.type.is_narrow_integer:
            return cast_if_needed(_narrow_stores(e.arg, kind), kind)
        case Op() if e.op != "if":
            wraps = e.op in _WRAPPING or (e.op == "<<" and _fits(e.args[1], kind))
            if wraps or all(_fits(arg, kind) for arg in e.args):
                return Cast(with_operands(e, [_narrowed(arg, kind) for arg in e.args]), kind)
    return cast_if_needed(e, kind)


def _fits(e: Expr, kind: Scalar) -> bool:
    return _within(_bounds(e), kind)


def _within(bounds: tuple[int, int], kind: Scalar) -> bool:
    least, greatest = kind.limits
    return least <= bounds[0] and bounds[1] <= greatest


def _bounds(e: Expr) -> tuple[int, int]:
    """The least and the greatest value of an i32 expression."""
    match e:
        case Const():
            value = int(convert(e.value, e.type))
            return value, value
        case Cast() if e.arg.type.is_narrow_integer:
            return e.arg.type.limits
        case Op(args=(a, b)):
            left, right = _bounds(a), _bounds(b)
            if e.op == "&" and min(left[0], right[0]) >= 0:
                return 0, min(left[1], right[1])
            by_small_count = e.op in ("<<", ">>") and right[0] >= 0 and right[1] < 32
            by_positive = e.op == "/" and right[0] > 0
            if e.op in ("+", "-", "*", "min", "max") or by_small_count or by_positive:
                # Each of these is monotonic in each operand, and exact in 64 bits.
                corners = [evaluator(e.op, Scalar.I64)(x, y) for x, y in product(left, right)]
                if _within((min(corners), max(corners)), Scalar.I32):
                    return min(corners), max(corners)
    return Scalar.I32.limits
