"""`hoist_configs`: configuring a unit as seldom as can be proved enough."""

from __future__ import annotations

from contextlib import suppress
from itertools import takewhile

from schedc import Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    AssignConfigCursor,
    BlockCursor,
    CallCursor,
    Cursor,
    ForCursor,
    StmtCursor,
)
from schedc.stdlib.arguments import WHOLE, block_in, library_op
from schedc.stdlib.traversal import lineage, solid, walk_stmts


def is_setter(instr: Procedure) -> bool:
    """Whether it only writes config fields."""
    body = solid(instr.body())
    return bool(body) and all(isinstance(s, AssignConfigCursor) for s in body)


def settings_in(block: BlockCursor) -> list[StmtCursor]:
    return [
        s
        for s in walk_stmts(block)
        if isinstance(s, AssignConfigCursor)
        or (isinstance(s, CallCursor) and is_setter(s.subproc()))
    ]


def _is_per_thread(setting: StmtCursor) -> bool:
    writes = setting.subproc().body() if isinstance(setting, CallCursor) else [setting]
    return any(isinstance(s, AssignConfigCursor) and s.config().is_per_thread for s in writes)


@library_op
def hoist_configs(proc: Procedure, block: Cursor | str = WHOLE) -> Procedure:
    """Move each write of config fields out of as many of the block's loops as it can leave, and
    drop those that repeat what holds already."""
    block = block_in(proc, block)
    for setting in settings_in(block):
        around = [s for s in lineage(setting, block.parent())[1:] if isinstance(s, StmtCursor)]
        if _is_per_thread(setting):
            around = [
                *takewhile(lambda s: not isinstance(s, ForCursor) or s.mode() != "par", around)
            ]
        loops = [k for k, s in enumerate(around) if isinstance(s, ForCursor)]
        for gap in [s.before() for s in reversed(around[loops[0] :])] if loops else [None]:
            with suppress(SchedulingError):
                proc = primitives.hoist_config(proc, setting, gap)
                break
    return proc
