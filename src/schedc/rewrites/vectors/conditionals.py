"""Turning a conditional expression into an `if`."""

from __future__ import annotations

from dataclasses import replace

from schedc.errors import SchedulingError
from schedc.handles.cursors import StmtCursor
from schedc.handles.procedure import Procedure
from schedc.ir.build import or_pass
from schedc.ir.nodes import Assign, Expr, If, Op, Read, Reduce, Stmt
from schedc.ir.precision import settle_precision
from schedc.ir.reductions import is_element
from schedc.ir.traverse import Block, map_expr, with_operands
from schedc.rewrites.arguments import StmtCursorA
from schedc.rewrites.editing import edit
from schedc.rewrites.expressions.exactness import plainest, require_chosen_precisions
from schedc.rewrites.operation import sched_op
from schedc.rewrites.vectors.conversions import typed_literal
from schedc.rewrites.vectors.temporaries import Temporaries

__all__ = ["lift_conditional"]


@sched_op([StmtCursorA])
def lift_conditional(proc: Procedure, stmt: StmtCursor) -> Procedure:
    """Compute a statement's first `a if c else b` by an `if` before it, into a new scalar.

    If that is all of an assignment's right side, the `if` assigns the target itself. One on the
    right of an `and` or an `or` is passed over, since it may not be evaluated.

    Example:
        def shift(n: size, x: f32[n], y: f32[n]):
            for i in seq(0, n):
                y[i] += x[i + 1] if i + 1 < n else 0.0

        p = lift_conditional(p, "y[_] += _")
    """
    s = stmt._node
    head = replace(s, body=(), orelse=()) if isinstance(s, If) else s
    require_chosen_precisions((head,))
    # The settled form says what is meant. The form as written is kept wherever it means the same.
    (settled,) = settle_precision(replace(proc._ir, body=(head,))).body
    written, meant = _first_conditional(s), _first_conditional(settled)
    if not (written and meant):
        raise SchedulingError("this has no conditional expression that is always evaluated", at=s)
    before: list[Stmt] = []
    if isinstance(s, Assign) and s.rhs is written:
        return edit(proc, stmt._region, [_branch(s.target, written, meant, s)])
    value = Read(Temporaries(proc._ir).declare("picked", meant.type, before), (), meant.type)
    before.append(_branch(value, written, meant, s))

    def reading(conditional: Op, within: Stmt) -> Stmt:
        *targets, e = within.operands
        return with_operands(s, [*s.operands[: len(targets)], _replaced(e, conditional, value)])

    rest = plainest(_as_source(reading(meant, settled)), [reading(written, s)])
    return edit(proc, stmt._region, [*before, rest])


def _first_conditional(s: Stmt) -> Op | None:
    pending = list(s.operands[-1:]) if isinstance(s, Assign | Reduce | If) else []
    while pending:
        if isinstance(e := pending.pop(), Op) and e.op == "if":
            return e
        is_lazy = isinstance(e, Op) and e.op in ("and", "or")
        pending += e.operands[:1] if is_lazy else e.operands[::-1]
    return None


def _replaced(e: Expr, old: Expr, new: Expr) -> Expr:
    return new if e is old else with_operands(e, [_replaced(part, old, new) for part in e.operands])


def _branch(target: Read, written: Op, meant: Op, s: Stmt) -> Stmt:
    def side(position: int) -> Block:
        meaning, plain = (
            Assign(replace(target, tag=object()), e.args[position], span=s.span)
            for e in (meant, written)
        )
        write = plainest(_as_source(meaning), [plain])
        return () if is_element(write.operands[1], target) else (write,)

    then, otherwise = or_pass(side(0)), side(2)
    meaning, plain = (If(e.args[1], then, otherwise, span=s.span) for e in (meant, written))
    return plainest(_as_source(meaning), [plain])


def _as_source(s: Stmt) -> Stmt:
    return with_operands(s, [map_expr(e, typed_literal) for e in s.operands])
