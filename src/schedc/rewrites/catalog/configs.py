"""The primitives on config fields."""

from __future__ import annotations

from schedc.handles.cursors import ExprCursor, GapCursor, StmtCursor
from schedc.handles.procedure import Procedure
from schedc.ir.config import Config
from schedc.rewrites.arguments import (
    AnyA,
    ConfigA,
    ConfigFieldA,
    ExprCursorA,
    GapCursorA,
    ListA,
    OptionalA,
    ProcA,
    StmtCursorA,
)
from schedc.rewrites.operation import sched_op

__all__ = ["bind_config", "delete_config", "hoist_config", "insert_config", "write_config"]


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
    from schedc.rewrites.configs import bind_config

    return bind_config(proc, var_cursor, config, field)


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
    from schedc.rewrites.configs import write_config

    return write_config(proc, gap_cursor, config, field, rhs)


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
    from schedc.rewrites.configs import delete_config

    return delete_config(proc, stmt_cursor)


@sched_op([GapCursorA, ProcA, OptionalA(ListA(AnyA))])
def insert_config(
    proc: Procedure, gap_cursor: GapCursor, setter: Procedure, args: list[object] | None = None
) -> Procedure:
    """Insert a call of a procedure that writes only config fields, if no later read would notice.

    Example:
        def clear(x: f32[1]):
            x[0] = 0.0

        @config
        class Mode:
            level: index

        @proc
        def set_level(level: index):
            Mode.level = level
        p = insert_config(p, p.body().before(), set_level, [2])
    """
    from schedc.rewrites.configs import insert_config

    return insert_config(proc, gap_cursor, setter, args)


@sched_op([StmtCursorA, OptionalA(GapCursorA)])
def hoist_config(
    proc: Procedure, stmt_cursor: StmtCursor, gap_cursor: GapCursor | None = None
) -> Procedure:
    """Move a statement that writes only config fields to an earlier gap, out of any loops between.

    The fields must still have its values where it stood, and no read may see another value. Where
    they have them already, the statement just goes; with no gap, they must.

    Example:
        def clear(n: size, x: f32[n]):
            for i in seq(0, n):
                x[i] = 0.0

        @config
        class Mode:
            level: index
        p = write_config(p, p.find("x[_] = _").before(), Mode, "level", 2)
        p = hoist_config(p, "Mode.level = _", p.find_loop("i").before())
    """
    from schedc.rewrites.configs import hoist_config

    return hoist_config(proc, stmt_cursor, gap_cursor)
