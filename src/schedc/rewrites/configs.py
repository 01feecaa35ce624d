"""Adding and removing writes to config fields.

No read may come to see another value. What a field holds on return may change: the procedure's
lineage records that, and `call_eqv` checks it at each caller.
"""

from __future__ import annotations

from typing import cast

from schedc.analysis.context import Context
from schedc.analysis.effects import Effects, Kind
from schedc.analysis.flow import find_flow, lifetime, require_no_flow
from schedc.analysis.unit_state import require_own_state
from schedc.analysis.usage import written_buffers, written_fields
from schedc.cursors.places import StmtPlace, edit_expr
from schedc.errors import ConfigError, OperandError, SchedcTypeError, SchedulingError, user_line
from schedc.handles.cursors import Cursor, ExprCursor, GapCursor, StmtCursor
from schedc.handles.fragments import new_expression
from schedc.handles.procedure import Procedure
from schedc.ir.binding import clone, free_symbols
from schedc.ir.config import Config, ConfigField
from schedc.ir.equivalence import same_stmts
from schedc.ir.hints import is_noop
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import (
    Call,
    Const,
    Expr,
    For,
    Proc,
    Read,
    ReadConfig,
    Stmt,
    Stride,
    Var,
    WriteConfig,
)
from schedc.ir.paths import (
    Path,
    Region,
    ancestors,
    block_around,
    declarations_at,
    sibling,
    splice,
    stmt_at,
    stmts_in,
)
from schedc.ir.printing import expr_text, stmt_head
from schedc.ir.scalars import Scalar
from schedc.rewrites.editing import edit, finish, require_proved


def bind_config(proc: Procedure, var_cursor: ExprCursor, config: Config, field: str) -> Procedure:
    variable, kind = var_cursor._node, config.lookup_type(field)
    require_bindable(var_cursor, kind)
    region = StmtPlace(var_cursor._path).region
    write = WriteConfig(config, field, variable, span=user_line())
    read = ReadConfig(config, field, kind, span=variable.span)
    user = edit_expr(stmt_at(proc._ir, region.start), var_cursor._place.route, lambda _: read)
    new = splice(proc._ir, region, [write, user])
    changes = changed_fields(new, Region(region.start), intended=read)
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


def write_config(
    proc: Procedure, gap_cursor: GapCursor, config: Config, field: str, rhs: object
) -> Procedure:
    given = proc.forward(rhs) if isinstance(rhs, Cursor) else rhs
    value = new_expression(proc._ir, gap_cursor._path, given, config.lookup_type(field))
    require_simple_value(value)
    write = WriteConfig(config, field, value, span=user_line())
    new = splice(proc._ir, gap_cursor._region, [write])
    return finish(proc, new, config_changes=changed_fields(new, Region(gap_cursor._path)))


def require_simple_value(e: Expr) -> None:
    """These cannot be out of bounds, and no loop variable is among them."""
    if not (isinstance(e, Const | Stride) or _is_bare_value(e)):
        raise SchedcTypeError(
            f"expected a literal, a stride, a data scalar or a bool, not `{expr_text(e)}`"
        )


def delete_config(proc: Procedure, stmt_cursor: StmtCursor) -> Procedure:
    require_no_buffer_writes(Effects.at(proc._ir, stmt_cursor._region), stmt_cursor._node)
    changes = changed_fields(proc._ir, stmt_cursor._region)
    return edit(proc, stmt_cursor._region, [], config_changes=changes)


def insert_config(
    proc: Procedure, gap_cursor: GapCursor, setter: Procedure, args: list[object] | None
) -> Procedure:
    callee, path, args = setter._ir, gap_cursor._path, args or []
    require_setter(callee)
    if len(args) != len(callee.params):
        raise OperandError(f"`{callee.name}` takes {len(callee.params)} arguments, not {len(args)}")
    given = (proc.forward(arg) if isinstance(arg, Cursor) else arg for arg in args)
    values = tuple(new_expression(proc._ir, path, v, p) for v, p in zip(given, callee.params))
    new = splice(proc._ir, gap_cursor._region, [Call(callee, values, False, span=user_line())])
    require_proved(new, Region(path))
    return finish(proc, new, config_changes=changed_fields(new, Region(path)))


def require_setter(callee: Proc) -> None:
    if written_buffers(callee) or not written_fields(callee):
        raise SchedulingError(f"`{callee.name}` must write config fields, and nothing else")


def hoist_config(
    proc: Procedure, stmt_cursor: StmtCursor, gap_cursor: GapCursor | None
) -> Procedure:
    s, new, path, changes = stmt_cursor._node, proc._ir, stmt_cursor._path, []
    require_no_buffer_writes(Effects.at(new, Region(path)), s)
    require_config_write(s)
    if gap_cursor is not None and not _is_in_force(new, path):
        gap = gap_cursor._path
        require_leads_to(new, gap, path, s)
        new = splice(new, gap_cursor._region, clone([s]))
        require_proved(new, Region(gap))
        changes = changed_fields(new, Region(gap))
        path = (*sibling(path[: len(gap)], 1), *path[len(gap) :])
    require_in_force(new, path, s)
    return finish(proc, splice(new, Region(path), []), config_changes=changes)


def require_config_write(s: Stmt) -> None:
    if not isinstance(s, WriteConfig | Call) or not written_fields(s):
        raise SchedulingError(f"`{stmt_head(s)}` is not a write of config fields", at=s)


def require_leads_to(proc: Proc, gap: Path, path: Path, s: Stmt) -> None:
    (*outer, (field, position)), depth = gap, len(gap) - 1
    is_round = len(path) > depth and list(path[:depth]) == outer and path[depth][0] == field
    if not is_round or position > path[depth][1]:
        raise SchedulingError("the gap must come before the statement, in a block round it", at=s)
    if hidden := free_symbols([s]) - {d.name for d in declarations_at(proc, gap)}:
        raise SchedulingError(f"`{min(map(str, hidden))}` is not in scope at the gap", at=s)


def _is_in_force(proc: Proc, path: Path) -> bool:
    """Whether the statement changes nothing. Another thread's configuration does not count."""
    if _altered(proc, Region(path)):
        return False
    if not any(config.is_per_thread for config, _ in written_fields(stmt_at(proc, path))):
        return True
    loops = [at for at, s in ancestors(proc, path) if type(s) is For and s.mode is LoopMode.PAR]
    try:
        for at in loops:
            without = splice(proc, Region(path), [])
            require_own_state(Context.at(without, at), cast(For, stmt_at(without, at)))
    except ConfigError:
        return False
    return True


def require_in_force(proc: Proc, path: Path, s: Stmt) -> None:
    if not _is_in_force(proc, path):
        raise SchedulingError(
            f"could not prove that what `{stmt_head(s)}` sets would still hold where it stands",
            at=s,
            hint="something between may write the same fields, or change its arguments; "
            "and each thread of a `par` loop may need its own configuration",
        )


def require_no_buffer_writes(effects: Effects, s: Stmt) -> None:
    for access in effects.writes():
        if isinstance(access.location, Sym):
            raise SchedulingError(
                f"`{stmt_head(s)}` writes `{access.name}`, and not only config fields",
                at=access.node,
            )


def changed_fields(proc: Proc, region: Region, intended: Expr | None = None) -> list[ConfigField]:
    """The fields that the statements may leave changed on return. Refuses if a read sees one."""
    changed: list[ConfigField] = []
    path, stmts = region.start, stmts_in(proc, region)
    for key in _altered(proc, region):
        effects = lifetime(proc, key, path)
        writes = effects.under(stmts)
        require_no_flow(
            effects,
            writes,
            effects.outside(stmts).where(lambda access: access.node is not intended),
            f"no read sees the value that `{stmt_head(stmts[0])}` writes",
            hint="the field must be written again before it is next read",
        )
        on_return = effects.then_read(key, stmts[0])
        if find_flow(on_return, writes, on_return.where(lambda access: not access.stmts)):
            changed.append(key)
    return changed


def _only_repeats(proc: Proc, path: Path, s: Stmt) -> bool:
    """Whether the same statement has surely run, and nothing since has changed what it touches.

    This sees the repeated writes of computed data, whose values `_altered` cannot compare.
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


def _altered(proc: Proc, region: Region) -> list[ConfigField]:
    """The fields that the statements write, less those that provably hold the value already."""
    context, stmts = Context.at(proc, region.start), stmts_in(proc, region)
    if len(stmts) == 1 and _only_repeats(proc, region.start, stmts[0]):
        return []
    after = context.after_all(stmts)
    fields = dict.fromkeys(key for s in stmts for key in written_fields(s))
    return [key for key in fields if not context.agrees_with(after, key)]
