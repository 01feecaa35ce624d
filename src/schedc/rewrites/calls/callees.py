"""Rewrites of one call: putting its callee's body in its place, and swapping its callee."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.flow import lifetime, require_no_flow
from schedc.analysis.usage import written_fields
from schedc.errors import SchedulingError
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import CallCursor
from schedc.ir.binding import clone
from schedc.ir.config import ConfigField
from schedc.ir.extents import body_with_room
from schedc.ir.hints import noop_only_params
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Aligned,
    Call,
    Const,
    Expr,
    Noop,
    Proc,
    Read,
    ReadConfig,
    Stmt,
    Stride,
    Var,
    Window,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.paths import Path, Region, splice
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import map_exprs, map_stmts, walk_expr, walk_exprs, walk_stmts
from schedc.rewrites.editing import edit


def inline(proc: Procedure, call_cursor: CallCursor) -> Procedure:
    call = call_cursor._node
    windows: list[Stmt] = []
    values: dict[Sym, Expr] = {}
    indexed = {
        e.name for e in walk_exprs(call.callee.body) if isinstance(e, Read | Window) and e.idx
    }
    for param, arg in zip(call.callee.params, call.args):
        # A place that is only hinted at goes straight into the hint: its indices are never loaded.
        only_hinted = param.name in noop_only_params(call.callee) and param.name not in indexed
        if isinstance(arg, Window) and not only_hinted:
            window = WindowStmt(param.name.copy(), arg, span=call.span)
            windows.append(window)
            values[param.name] = Read(window.name, (), arg.type)
        else:
            require_steady(call, arg)
            values[param.name] = arg
    body = clone(body_with_room(call.callee, values, proc._ir))
    body = map_exprs(body, lambda e: _with_arguments(e, values))
    if call.required:
        body = map_stmts(
            body, lambda s: replace(s, required=True) if isinstance(s, Noop | Call) else s
        )
    body = _retyped(body, {s.name: s.rhs.type for s in windows if isinstance(s, WindowStmt)})
    return edit(proc, Region(call_cursor._path), [*windows, *body], reprove=True, merges_noops=True)


def require_steady(call: Call, arg: Expr) -> None:
    """An argument is evaluated once, before the call. Inlined, it is evaluated at each use."""
    for e in walk_expr(arg):
        if isinstance(e, ReadConfig) and (e.config, e.field) in written_fields(call.callee):
            raise SchedulingError(
                f"`{call.callee.name}` writes `{expr_text(e)}`, which this argument reads",
                at=arg,
                hint="use rewrite_expr to state the argument without that field",
            )


def _with_arguments(e: Expr, values: dict[Sym, Expr]) -> Expr:
    if not isinstance(e, Var | Read | Window | Stride | Aligned) or e.name not in values:
        return e
    value = values[e.name]
    if isinstance(e, Var) or (isinstance(e, Read) and not e.idx and e.type.is_data):
        return value
    assert isinstance(value, Read | Window)
    if isinstance(e, Read | Window):
        kind = value.type if e.type.is_data else e.type
        return replace(e, name=value.name, idx=e.idx or value.idx, type=kind)
    return replace(e, name=value.name)


def _retyped(stmts: tuple[Stmt, ...], types: dict[Sym, Scalar]) -> tuple[Stmt, ...]:
    """The callee's own windows take the precision of the buffers that they now look into."""
    for s in walk_stmts(stmts):
        if isinstance(s, WindowStmt):
            types[s.name] = types.get(s.rhs.name, s.rhs.type)

    def retyped(e: Expr) -> Expr:
        if (
            isinstance(e, Read | Window)
            and e.type.is_data
            and types.get(e.name, e.type) is not e.type
        ):
            return replace(e, type=types[e.name])
        return e

    return map_exprs(stmts, retyped)


def call_eqv(proc: Procedure, call_cursor: CallCursor, eqv_proc: Procedure) -> Procedure:
    call, path = call_cursor._node, call_cursor._path
    old = Procedure._of(call.callee)
    require_same_lineage(old, eqv_proc)
    new = replace(call, callee=eqv_proc._ir)
    differences = old._lineage.config_differences(eqv_proc._lineage)
    if differences:
        context = Context.at(proc._ir, path)
        was, now = context.after(call), context.after(new)
        differences = [field for field in differences if not was.agrees_with(now, field)]
    for field in differences:
        require_unread_after(proc._ir, path, new, field)
    return edit(proc, Region(path), [new], reprove=True, config_changes=differences)


def require_same_lineage(old: Procedure, new: Procedure) -> None:
    if not old._lineage.is_related(new._lineage):
        raise SchedulingError(
            f"`{new.name()}` is not known to do what `{old.name()}` does",
            hint="schedule it from the callee; partial_eval, add_assertion and transpose "
            "start a new lineage",
        )
    kinds = [
        [(p.type.is_data or p.type.is_index, len(p.shape)) for p in q._ir.params]
        for q in (old, new)
    ]
    if kinds[0] != kinds[1]:
        raise SchedulingError(f"`{new.name()}` and `{old.name()}` take different arguments")


def require_unread_after(proc: Proc, path: Path, call: Call, field: ConfigField) -> None:
    """Stand a write of the field just after the call, and see whether any read could see it."""
    config, name = field
    kind = config.lookup_type(name)
    value = Const(False if kind is Scalar.BOOL else 0, kind if kind.is_control else Scalar.LITERAL)
    marker = WriteConfig(config, name, value, span=call.span)
    effects = lifetime(splice(proc, Region(path), [call, marker]), field, path)
    require_no_flow(
        effects,
        effects.under([marker]),
        effects,
        f"{config.name()}.{name}, which `{call.callee.name}` may leave different, is not read",
        hint="write the field again before it is read",
    )
