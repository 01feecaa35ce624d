"""Inserting and removing statements that do nothing."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from schedc.analysis.checks import check_noop_call
from schedc.analysis.context import Context
from schedc.cursors.places import StmtPlace
from schedc.errors import (
    OperandError,
    ParseFragmentError,
    SchedcTypeError,
    SchedulingError,
    user_line,
)
from schedc.handles.cursors import Cursor, ExprCursor, GapCursor, cursor_at
from schedc.handles.fragments import Wanted, new_expression
from schedc.handles.procedure import Procedure
from schedc.ir.binding import expr_symbols
from schedc.ir.build import as_expr, pass_stmt
from schedc.ir.hints import is_noop, is_pass
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Call,
    Expr,
    For,
    Noop,
    Param,
    Read,
    Reduce,
    Stmt,
    Var,
    WindowStmt,
)
from schedc.ir.paths import declarations_at
from schedc.ir.printing import expr_text
from schedc.ir.traverse import B, blocks, with_block
from schedc.rewrites.arguments import AnyA, BoolA, GapCursorA, ListA, ProcA
from schedc.rewrites.editing import edit, finish
from schedc.rewrites.operation import sched_op

__all__ = ["delete_pass", "insert_noop", "insert_noop_call", "insert_pass"]


@sched_op([GapCursorA])
def insert_pass(proc: Procedure, gap_cursor: GapCursor) -> Procedure:
    """Put a `pass` in the gap.

    Example:
        def clear(x: f32[4]):
            x[0] = 0.0

        p = insert_pass(p, p.find("x[_] = _").after())
    """
    return edit(proc, gap_cursor._region, [pass_stmt()])


@sched_op([])
def delete_pass(proc: Procedure) -> Procedure:
    """Remove every `pass`, and every loop that holds nothing else. A branch keeps its last one.

    Example:
        def clear(n: size, x: f32[4]):
            pass
            x[0] = 0.0
            for i in seq(0, n):
                pass

        p = delete_pass(p)
    """
    return finish(proc, _without_passes(proc._ir))


def _without_passes(holder: B) -> B:
    for field, block in blocks(holder):
        stmts = [_without_passes(s) for s in block]
        kept = [s for s in stmts if not _is_empty(s)]
        if stmts and not kept:
            kept = [stmts[0] if is_pass(stmts[0]) else pass_stmt()]
        holder = with_block(holder, field, kept)
    return holder


def _is_empty(s: Stmt) -> bool:
    return is_pass(s) or (isinstance(s, For) and all(map(is_pass, s.body)))


@sched_op([GapCursorA, ListA(AnyA), BoolA, BoolA])
def insert_noop(
    proc: Procedure, gap: GapCursor, *exprs: object, rc: bool = False, required: bool = False
) -> Any:
    """Put `noop(*exprs)` in the gap, to be replaced later by a hint such as a prefetch.

    An operand is a number, a string, or a cursor: to an expression, to a write (for its target),
    or to an argument, allocation, window or loop (for its name). Buffer operands are not read, and
    may be out of bounds. With `required` the no-op is a synchronisation point that no rewrite may
    drop. With `rc` the result is `proc, (noop,)`.

    Example:
        def copy(n: size, x: f32[n], y: f32[n]):
            for i in seq(0, n):
                y[i] = x[i]

        p = insert_noop(p, p.find("y[_] = _").before(), "x[i + 64]", 3)
    """
    operands = tuple(_operand(proc, gap, value, "operand") for value in exprs)
    result = edit(proc, gap._region, [Noop(operands, required, span=user_line())])
    return (result, (cursor_at(result, StmtPlace(gap._path)),)) if rc else result


def _operand(proc: Procedure, gap: GapCursor, value: object, wanted: Wanted) -> Expr:
    if isinstance(value, Cursor):
        value = proc.forward(value)
    if not isinstance(value, Cursor) or isinstance(value, ExprCursor) or wanted != "operand":
        return new_expression(proc._ir, gap._path, value, wanted)
    e = _named_by(value)
    if not expr_symbols(e) <= {d.name for d in declarations_at(proc._ir, gap._path)}:
        raise ParseFragmentError(
            f"`{expr_text(e)}` names something that is not in scope at the gap"
        )
    return e


def _named_by(cursor: Cursor) -> Expr:
    match node := cursor._node:
        case Assign() | Reduce():
            return replace(node.target, tag=object())
        case Param() if node.type.is_control:
            return Var(node.name, node.type)
        case Param() | Alloc():
            return Read(node.name, (), node.type)
        case WindowStmt():
            return Read(node.name, (), node.rhs.type)
        case For():
            return as_expr(node.name)
    raise SchedcTypeError(f"{cursor!r} names no value or place, so it cannot be an operand")


@sched_op([GapCursorA, ProcA, ListA(AnyA)])
def insert_noop_call(
    proc: Procedure, gap_cursor: GapCursor, instr: Procedure, args: list[object]
) -> Procedure:
    """Put a call in the gap, of a procedure whose body is only `pass` or `noop`.

    Example:
        def copy(n: size, x: f32[n], y: f32[n]):
            for i in seq(0, n):
                y[i] = x[i]

        from schedc.platforms.portable import prefetch
        p = insert_noop_call(p, p.find("y[_] = _").before(), prefetch, ["x[i + 64]", "3"])
    """
    callee = instr._ir
    require_no_effects(instr)
    if len(args) != len(callee.params):
        raise OperandError(f"`{callee.name}` takes {len(callee.params)} arguments, not {len(args)}")
    operands = tuple(_operand(proc, gap_cursor, v, param) for v, param in zip(args, callee.params))
    call = Call(callee, operands, False, span=user_line())
    require_valid_call(Context.at(proc._ir, gap_cursor._path), call)
    return edit(proc, gap_cursor._region, [call])


def require_no_effects(instr: Procedure) -> None:
    if not all(map(is_noop, instr._ir.body)):
        raise SchedulingError(
            f"`{instr.name()}` does something, so a call of it cannot just be inserted",
            hint="its body must be only `pass` or `noop(...)`; for other code use `replace`",
        )


def require_valid_call(context: Context, call: Call) -> None:
    check_noop_call(context, call, SchedulingError)
