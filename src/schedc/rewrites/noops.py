"""Inserting and removing statements that do nothing."""

from __future__ import annotations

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
from schedc.ir.build import as_expr, fresh, pass_stmt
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
from schedc.rewrites.editing import edit, finish


def insert_pass(proc: Procedure, gap_cursor: GapCursor) -> Procedure:
    return edit(proc, gap_cursor._region, [pass_stmt()])


def delete_pass(proc: Procedure) -> Procedure:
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


def insert_noop(proc: Procedure, gap: GapCursor, *exprs: object, rc: bool, required: bool) -> Any:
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
            return fresh(node.target)
        case Param() if node.type.is_control:
            return Var(node.name, node.type)
        case Param() | Alloc():
            return Read(node.name, (), node.type)
        case WindowStmt():
            return Read(node.name, (), node.rhs.type)
        case For():
            return as_expr(node.name)
    raise SchedcTypeError(f"{cursor!r} names no value or place, so it cannot be an operand")


def insert_noop_call(
    proc: Procedure, gap_cursor: GapCursor, instr: Procedure, args: list[object]
) -> Procedure:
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
