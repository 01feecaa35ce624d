"""Turning a conditional expression into an `if`, and back."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.flow import require_set
from schedc.analysis.usage import indexing_data
from schedc.errors import SchedulingError
from schedc.handles.cursors import StmtCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import IfCursor
from schedc.ir.build import fresh, literal, op, or_pass
from schedc.ir.equivalence import same_exprs
from schedc.ir.hints import is_hint, is_pass
from schedc.ir.nodes import Assign, Expr, ExternCall, If, Op, Read, Reduce, Stmt
from schedc.ir.precision import addend, depends_on_use, settle_precision
from schedc.ir.reductions import is_element
from schedc.ir.traverse import Block, map_expr, with_operands
from schedc.rewrites.buffers.checks import require_no_new_race
from schedc.rewrites.editing import edit
from schedc.rewrites.expressions.exactness import cast, plainest, require_chosen_precisions
from schedc.rewrites.vectors.conversions import typed_literal
from schedc.rewrites.vectors.predication import require_test_on_data
from schedc.rewrites.vectors.temporaries import Temporaries


def lift_conditional(proc: Procedure, stmt: StmtCursor) -> Procedure:
    s = _as_choice(stmt._node)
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


def _as_choice(s: Stmt) -> Stmt:
    if not isinstance(s, Assign) or _first_conditional(s):
        return s
    match s.rhs:
        case ExternCall(f, (a, b, then, other)) if f.is_stock and f.name() == "select":
            test, values = op(">", b, a), [a, b, then, other]
        case Op("max" | "min" as name, (other, then)):
            test, values = op(">" if name == "max" else "<", then, other), [then, other]
        case _:
            return s
    is_exact = all(e.type is s.target.type and not depends_on_use(e) for e in values)
    if not (is_exact and (is_element(then, s.target) or is_element(other, s.target))):
        return s
    return replace(s, rhs=op("if", then, test, other))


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
            Assign(fresh(target), e.args[position], span=s.span) for e in (meant, written)
        )
        write = plainest(_as_source(meaning), [plain])
        return () if is_element(write.operands[1], target) else (write,)

    then, otherwise = or_pass(side(0)), side(2)
    meaning, plain = (If(e.args[1], then, otherwise, span=s.span) for e in (meant, written))
    return plainest(_as_source(meaning), [plain])


def _as_source(s: Stmt) -> Stmt:
    return with_operands(s, [map_expr(e, typed_literal) for e in s.operands])


def fold_branch(proc: Procedure, if_cursor: IfCursor) -> Procedure:
    branch = if_cursor._node
    require_test_on_data(branch.cond)
    hints = [s for s in (*branch.body, *branch.orelse) if is_hint(s)]
    sides = [
        [s for s in side if not (is_hint(s) or is_pass(s))] for side in (branch.body, branch.orelse)
    ]
    require_one_integer_write(branch, sides)
    write = (*sides[0], *sides[1])[0]
    assert isinstance(write, Assign | Reduce)
    require_set(proc._ir, if_cursor._path, indexing_data([write.target]), lambda read: True)

    def value(side: list[Stmt]) -> Expr:
        for s in side:
            return cast(addend(s) if isinstance(s, Reduce) else s.operands[1], write.target.type)
        if isinstance(write, Reduce):
            return cast(literal(0), write.target.type)
        return map_expr(write.target, fresh)

    choice = op("if", value(sides[0]), branch.cond, value(sides[1]), span=branch.span)
    result = edit(proc, if_cursor._region, [*hints, replace(write, rhs=choice)], reprove=True)
    root = Context.at(proc._ir, if_cursor._path).root(write.target.name)
    require_no_new_race(proc._ir, result._ir, if_cursor._path, root)
    return result


def require_one_integer_write(branch: If, sides: list[list[Stmt]]) -> None:
    writes = [s for side in sides for s in side]
    first = writes[0] if writes else None
    is_write = isinstance(first, Assign | Reduce) and first.target.type.is_integer
    if (
        not is_write
        or max(map(len, sides)) > 1
        or not all(
            type(s) is type(first) and same_exprs(s.operands[0], writes[0].operands[0])
            for s in writes
        )
    ):
        raise SchedulingError(
            "each side must be empty or one write, of the same kind and to the same integer",
            at=branch,
            hint="flatten_branch takes any `if` on data",
        )
