"""Changing what a procedure is called, and how a call of it is emitted."""

from __future__ import annotations

from dataclasses import replace

from schedc.handles.decorators import instr_info
from schedc.handles.procedure import Procedure
from schedc.rewrites.arguments import NameA, StringA
from schedc.rewrites.editing import finish
from schedc.rewrites.operation import sched_op
from schedc.syntax.templates import check_template

__all__ = ["make_instr", "rename"]


@sched_op([NameA])
def rename(proc: Procedure, name: str) -> Procedure:
    """Give the procedure another name, which is also its name in C.

    Example:
        def clear(x: f32[4]):
            x[0] = 0.0

        p = rename(p, "clear_first")
    """
    return finish(proc, replace(proc._ir, name=name))


@sched_op([StringA, StringA])
def make_instr(proc: Procedure, c_instr: str, c_global: str = "") -> Procedure:
    """Make an instruction of the procedure: its body is the meaning, and a call emits `c_instr`.

    Example:
        def clear(x: f32[4]):
            for i in seq(0, 4):
                x[i] = 0.0

        p = make_instr(p, "memset({x}, 0, 16);", "#include <string.h>")
    """
    new = replace(proc._ir, instr=instr_info(c_instr, c_global))
    check_template(new)
    return finish(proc, new)
