"""Changing what a procedure is called, and how a call of it is emitted."""

from __future__ import annotations

from dataclasses import replace

from schedc.handles.decorators import instr_info
from schedc.handles.procedure import Procedure
from schedc.rewrites.editing import finish
from schedc.syntax.templates import check_template


def rename(proc: Procedure, name: str) -> Procedure:
    return finish(proc, replace(proc._ir, name=name))


def make_instr(proc: Procedure, c_instr: str, c_global: str) -> Procedure:
    new = replace(proc._ir, instr=instr_info(c_instr, c_global))
    check_template(new)
    return finish(proc, new)
