"""Writing out the conversions that the language leaves implicit."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from schedc.errors import SchedulingError
from schedc.handles.cursors import BlockCursor
from schedc.handles.procedure import Procedure
from schedc.ir import build
from schedc.ir.build import fresh, literal, op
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
from schedc.ir.precision import settle_precision
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import (
    map_expr,
    map_stmts,
    operands,
    with_operands,
)
from schedc.rewrites.editing import edit
from schedc.rewrites.expressions.exactness import require_chosen_precisions

Routes = dict[Scalar, dict[Scalar, Scalar]]
"""By its source and then its result, the type that a conversion is to pass through."""


def write_casts(
    proc: Procedure, block: BlockCursor, casts: Routes | None, bitcasts: Routes | None
) -> Procedure:
    require_chosen_precisions(block._stmts)
    router = _Router(casts or {}, bitcasts or {})

    def spelled(s: Stmt) -> Stmt:
        if not isinstance(s, Assign | Reduce | If | WriteConfig):
            return s
        if isinstance(s, Reduce):
            kind = s.target.type
            total = op("+", *(build.converted(e, kind.promoted) for e in s.operands))
            own = fresh(s.target)
            s = Assign(own, build.converted(total, kind), span=s.span, tag=s.tag)
        *targets, value = operands(s)
        value = map_expr(map_expr(value, _in_f32), router.routed)
        if isinstance(value, Read | Const) and value.type.is_data:
            value = router.converted(value, value.type)
        return with_operands(s, [*targets, map_expr(value, typed_literal)])

    settled = settle_precision(replace(proc._ir, body=block._stmts)).body
    return edit(proc, block._region, map_stmts(settled, spelled))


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
    return build.converted(with_operands(e, args), e.type)


class _Router(NamedTuple):
    casts: Routes
    bitcasts: Routes

    def routed(self, e: Expr) -> Expr:
        if isinstance(e, Cast) and self.middle(e.arg.type, e.type):
            return self.converted(e.arg, e.type)
        if isinstance(e, Bitcast) and (raw := self.bitcasts.get(e.arg.type, {}).get(e.type)):
            require_same_bits(e, raw)
            return self.reinterpreted(self.reinterpreted(e.arg, raw), e.type)
        return e

    def middle(self, source: Scalar, result: Scalar) -> Scalar | None:
        return self.casts.get(Scalar.INDEX if source.is_index else source, {}).get(result)

    def converted(self, e: Expr, result: Scalar) -> Expr:
        if middle := self.middle(e.type, result):
            require_exact_route(e, middle, result)
        return build.converted(build.converted(e, middle or result), result)

    def reinterpreted(self, e: Expr, result: Scalar) -> Expr:
        if e.type is result:
            return e
        is_wrapping = e.type.is_integer and result.is_integer
        return self.converted(e, result) if is_wrapping else Bitcast(e, result, span=e.span)


def require_same_bits(e: Bitcast, raw: Scalar) -> None:
    if not raw.is_integer or raw.bits != e.type.bits:
        raise SchedulingError(f"{raw} is not an integer of {e.type.bits} bits", at=e)


def require_exact_route(e: Expr, middle: Scalar, result: Scalar) -> None:
    source = Scalar.I64 if e.type.is_index else e.type
    if source.is_integer and result.is_integer:  # it wraps, which a float would not
        is_exact = middle.is_integer and (middle.holds(source) or middle.bits >= result.bits)
    elif source.is_integer and middle.is_float and result.format:
        # An integer too large for the middle to hold overflows the result either way.
        is_exact = middle.holds(source) or 2 * result.format.greatest < middle.exact_up_to
    else:
        is_exact = middle.holds(source)
    if not is_exact and middle not in (source, result):
        raise SchedulingError(f"by way of {middle}, {e.type} may convert to another {result}", at=e)
