"""Whether two ways to write a statement compute the same bits.

Literals take their context's precision, assignment converts, and arithmetic on narrow integers is
done in 32 bits, so moving an expression can change its value. A rewrite therefore writes down
what it means with every conversion explicit, and uses a plainer form only if that is the same.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from schedc.errors import SchedcTypeError, SchedulingError
from schedc.ir.node import InstrInfo, number_key
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Cast,
    Const,
    Expr,
    ExternCall,
    If,
    Op,
    Proc,
    Read,
    Reduce,
    Stmt,
)
from schedc.ir.numbers import convert
from schedc.ir.operators import OPERATORS, evaluator
from schedc.ir.precision import settle_precision, unlike_operands
from schedc.ir.scalars import Scalar, common_precision
from schedc.ir.traverse import (
    Block,
    S,
    map_operands,
    operands,
    walk_exprs,
    walk_stmts,
    with_operands,
)

_WRAPPING = frozenset({"+", "-", "*", "neg"})
"""The low bits of their results depend only on the low bits of their operands."""


def cast(e: Expr, kind: Scalar) -> Cast:
    return Cast(e, kind, span=e.span)


def require_chosen_precisions(stmts: Block) -> None:
    allocs = (s for s in walk_stmts(stmts) if isinstance(s, Alloc))
    for e in (*walk_exprs(stmts), *allocs):
        if e.type is Scalar.R:
            raise SchedulingError(
                "`R` is not a precision yet", at=e, hint="choose one with set_precision"
            )


def computes_alike(reference: Stmt, other: Stmt) -> bool:
    """Whether `other` evaluates to the same bits, and mixes precisions only if `reference` does."""
    for may_mix in False, True:
        if (wanted := _meaning(reference, may_mix)) is not None:
            return wanted == _meaning(other, may_mix)
    return True  # it cannot run as it stands, so it has no value to keep


def plainest(reference: S, candidates: Iterable[S]) -> S:
    """The first candidate that computes as the reference does, or else the reference."""
    return next((s for s in candidates if computes_alike(reference, s)), reference)


def with_widened_operands(s: S) -> S:
    """The statement with a cast on each operand that meets one of a type that it widens to."""

    def widen(e: Expr) -> Expr:
        if isinstance(e, Op | ExternCall) and unlike_operands(e):
            wide = common_precision([a.type for a in e.args])
            if wide in (Scalar.I32, Scalar.I64, Scalar.F64):
                alike = (wide, Scalar.LITERAL, Scalar.BOOL)
                return with_operands(e, [a if a.type in alike else cast(a, wide) for a in e.args])
        return e

    return map_operands(s, widen)


def _meaning(s: Stmt, may_mix: bool) -> object:
    """A key for what the statement's own expressions compute; None if they cannot be settled."""
    head = replace(s, body=(), orelse=()) if isinstance(s, If) else s
    try:
        # Only an instruction's body may mix precisions.
        holder = Proc("", (), (), (head,), InstrInfo("") if may_mix else None)
        settled = settle_precision(holder).body[0]
    except SchedcTypeError:
        return None
    if isinstance(settled, Assign | Reduce) and settled.target.type.is_integer:
        return settled.target, _key(settled.rhs, settled.target.type.bits)
    return [_key(e) for e in operands(settled)]


def _key(e: Expr, bits: int = 0) -> object:
    """With `bits`, an integer of which only that many low bits matter."""
    if (value := _literal(e)) is not None:
        return value % (1 << bits) if bits else (number_key(value), e.type)
    is_wrapping = e.type.is_integer and (
        (isinstance(e, Cast) and e.arg.type.is_integer) or (isinstance(e, Op) and e.op in _WRAPPING)
    )
    if is_wrapping and not 0 < bits <= e.type.bits:
        return e.type, _key(e, e.type.bits)
    if is_wrapping:
        parts = [_key(part, bits) for part in operands(e)]
        return (e.op, *parts) if isinstance(e, Op) else parts[0]
    if isinstance(e, Read) or not operands(e):
        return e
    name = e.op if isinstance(e, Op) else getattr(e, "function", type(e))
    return name, e.type, *map(_key, operands(e))


def _literal(e: Expr) -> int | float | None:
    """The value of a data literal, through any conversions and exact operators."""
    if isinstance(e, Op) and e.type.is_data and OPERATORS[e.op].ulps is None:
        values = [_literal(arg) for arg in e.args]
        return None if None in values else evaluator(e.op, e.type)(*values)
    value = _literal(e.arg) if isinstance(e, Cast) else e.value if isinstance(e, Const) else None
    return convert(value, e.type) if value is not None and e.type.is_data else None
