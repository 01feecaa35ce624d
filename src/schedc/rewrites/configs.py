"""Adding and removing writes to config fields.

No read may come to see another value. What a field holds on return may change: the procedure's
lineage records that, and `call_eqv` checks it at each caller.
"""

from __future__ import annotations

from collections.abc import Iterable

from schedc.analysis.context import Context
from schedc.analysis.effects import Effects, Kind
from schedc.analysis.flow import find_flow, lifetime, require_no_flow
from schedc.analysis.usage import written_fields
from schedc.cursors.places import StmtPlace, edit_expr
from schedc.errors import SchedcTypeError, SchedulingError, user_line
from schedc.handles.cursors import Cursor, ExprCursor, GapCursor, StmtCursor
from schedc.handles.fragments import new_expression
from schedc.handles.procedure import Procedure
from schedc.ir.config import Config, ConfigField
from schedc.ir.equivalence import same_stmts
from schedc.ir.hints import is_noop
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Call,
    Const,
    Expr,
    Proc,
    Read,
    ReadConfig,
    Stmt,
    Stride,
    Var,
    WriteConfig,
)
from schedc.ir.paths import Path, Region, ancestors, block_around, sibling, splice, stmt_at
from schedc.ir.printing import expr_text, stmt_head
from schedc.ir.scalars import Scalar
from schedc.rewrites.arguments import (
    AnyA,
    ConfigA,
    ConfigFieldA,
    ExprCursorA,
    GapCursorA,
    StmtCursorA,
)
from schedc.rewrites.editing import edit, finish
from schedc.rewrites.operation import sched_op

__all__ = ["bind_config", "delete_config", "write_config"]


@sched_op([ExprCursorA, ConfigA, ConfigFieldA])
def bind_config(proc: Procedure, var_cursor: ExprCursor, config: Config, field: str) -> Procedure:
    """Write a data scalar or a bool to a config field, and read the field in its place.

    Example:
        def scale(gain: f32, x: f32[1]):
            x[0] = x[0] * gain

        @config
        class Amplifier:
            gain: f32
        p = bind_config(p, "gain", Amplifier, "gain")
    """
    variable, kind = var_cursor._node, config.lookup_type(field)
    require_bindable(var_cursor, kind)
    region = StmtPlace(var_cursor._path).region
    write = WriteConfig(config, field, variable, span=user_line())
    read = ReadConfig(config, field, kind, span=variable.span)
    user = edit_expr(stmt_at(proc._ir, region.start), var_cursor._place.route, lambda _: read)
    new = splice(proc._ir, region, [write, user])
    changes = _changed_fields(new, region.start, write, intended=read)
    return finish(proc, new, config_changes=changes, reprove=isinstance(user, Call))


def _is_bare_value(e: Expr) -> bool:
    return (isinstance(e, Read) and not e.idx) or (isinstance(e, Var) and e.type is Scalar.BOOL)


def require_bindable(cursor: ExprCursor, kind: Scalar) -> None:
    e, s = cursor._node, stmt_at(cursor.proc()._ir, cursor._path)
    is_array = isinstance(s, Call) and s.callee.params[cursor._place.route[0]].shape
    if not _is_bare_value(e) or is_array or is_noop(s):
        raise SchedcTypeError(f"expected a read of a data scalar or a bool, not `{cursor}`", at=e)
    if e.type.concrete is not kind:
        raise SchedcTypeError(f"`{cursor}` is {e.type}, but the field is {kind}", at=e)


@sched_op([GapCursorA, ConfigA, ConfigFieldA, AnyA])
def write_config(
    proc: Procedure, gap_cursor: GapCursor, config: Config, field: str, rhs: object
) -> Procedure:
    """Insert `config.field = rhs`: a literal, a stride, or the name of a data scalar or a bool.

    Example:
        def clear(x: [f32][4]):
            x[0] = 0.0

        @config
        class Store:
            step: stride
        p = write_config(p, p.body().before(), Store, "step", "stride(x, 0)")
    """
    given = proc.forward(rhs) if isinstance(rhs, Cursor) else rhs
    value = new_expression(proc._ir, gap_cursor._path, given, config.lookup_type(field))
    require_simple_value(value)
    write = WriteConfig(config, field, value, span=user_line())
    new = splice(proc._ir, gap_cursor._region, [write])
    return finish(proc, new, config_changes=_changed_fields(new, gap_cursor._path, write))


def require_simple_value(e: Expr) -> None:
    """These cannot be out of bounds, and no loop variable is among them."""
    if not (isinstance(e, Const | Stride) or _is_bare_value(e)):
        raise SchedcTypeError(
            f"expected a literal, a stride, a data scalar or a bool, not `{expr_text(e)}`"
        )


@sched_op([StmtCursorA])
def delete_config(proc: Procedure, stmt_cursor: StmtCursor) -> Procedure:
    """Delete a statement that writes only config fields, if no later read would notice.

    Example:
        def clear(x: f32[1]):
            x[0] = 0.0

        @config
        class Mode:
            level: index
        p = write_config(p, p.body().before(), Mode, "level", 2)
        p = write_config(p, p.body().after(), Mode, "level", 2)
        p = delete_config(p, "Mode.level = _ #1")
    """
    require_no_buffer_writes(Effects.at(proc._ir, stmt_cursor._region), stmt_cursor._node)
    changes = _changed_fields(proc._ir, stmt_cursor._path, stmt_cursor._node)
    return edit(proc, stmt_cursor._region, [], config_changes=changes)


def require_no_buffer_writes(effects: Effects, s: Stmt) -> None:
    for access in effects.writes():
        if isinstance(access.location, Sym):
            raise SchedulingError(
                f"`{stmt_head(s)}` writes `{access.name}`, and not only config fields",
                at=access.node,
            )


def _changed_fields(
    proc: Proc, path: Path, s: Stmt, intended: Expr | None = None
) -> list[ConfigField]:
    """The fields that `s`, at `path`, may leave changed on return. Refuses if a read sees one."""
    changed: list[ConfigField] = []
    if _only_repeats(proc, path, s):
        return changed
    for key in _altered_by(Context.at(proc, path), s):
        effects = lifetime(proc, key, path)
        writes = effects.under([s])
        require_no_flow(
            effects,
            writes,
            effects.outside([s]).where(lambda access: access.node is not intended),
            f"no read sees the value that `{stmt_head(s)}` writes",
            hint="the field must be written again before it is next read",
        )
        on_return = effects.then_read(key, s)
        if find_flow(on_return, writes, on_return.where(lambda access: not access.stmts)):
            changed.append(key)
    return changed


def _only_repeats(proc: Proc, path: Path, s: Stmt) -> bool:
    """Whether the same statement has surely run, and nothing since has changed what it touches.

    This sees the repeated writes of computed data, whose values `_altered_by` cannot compare.
    """
    own = Effects.at(proc, Region(path))
    if own.reads().by_location().keys() & own.writes().by_location().keys():
        return False
    for here in (path, *(outer for outer, _ in reversed(ancestors(proc, path)))):
        earlier = block_around(proc, here)[: here[-1][1]]
        for distance, other in enumerate(reversed(earlier)):
            if same_stmts([other], [s]):
                since = Effects.at(proc, Region(sibling(here, -distance), distance + 1))
                changed = since.outside([s]).writes().by_location()
                touched = own.where(lambda access: access.kind is not Kind.LAYOUT).by_location()
                return not changed.keys() & touched.keys()
    return False


def _altered_by(context: Context, s: Stmt) -> Iterable[ConfigField]:
    """The fields that it writes, less those that provably hold the value already."""
    after = context.after(s)
    return [key for key in written_fields(s) if not context.agrees_with(after, key)]
