"""The primitives on calls and instructions."""

from __future__ import annotations

from typing import Any

from schedc.handles.cursors import BlockCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import CallCursor
from schedc.rewrites.arguments import (
    BlockCursorA,
    BoolA,
    CallCursorA,
    ListA,
    NameA,
    OptionalA,
    ProcA,
    StringA,
)
from schedc.rewrites.operation import Arguments, sched_op

__all__ = ["call_eqv", "extract_subproc", "inline", "make_instr", "outline", "rename", "replace"]


def _callee(value: Any, arguments: Arguments) -> Procedure:
    if hasattr(value, "instruction_for"):
        value = value.instruction_for(arguments["block_cursor"])
    return ProcA(value, arguments)


@sched_op([CallCursorA])
def inline(proc: Procedure, call_cursor: CallCursor) -> Procedure:
    """Put the callee's body in the place of a call.

    Each window argument first gets a statement of its own, under the parameter's name.

    Example:
        def clear(x: f32[4, 8]):
            for i in seq(0, 4):
                for j in seq(0, 8):
                    x[i, j] = 0.0

        p, _ = extract_subproc(p, "for j in _: _", "clear_row", windows=True)
        p = inline(p, "clear_row(_)")
    """
    from schedc.rewrites.calls.callees import inline

    return inline(proc, call_cursor)


@sched_op([CallCursorA, ProcA])
def call_eqv(proc: Procedure, call_cursor: CallCursor, eqv_proc: Procedure) -> Procedure:
    """Call another version of the callee: one scheduled from it, or from the same original.

    Its asserts are proved afresh. A config field that the two may leave different, from the
    values that fields have at the call, must not be read afterwards.

    Example:
        def clear(x: f32[4, 8]):
            for i in seq(0, 4):
                for j in seq(0, 8):
                    x[i, j] = 0.0

        p, row = extract_subproc(p, "for j in _: _", "clear_row")
        p = call_eqv(p, "clear_row(_)", rename(unroll_loop(row, "j"), "clear_unrolled"))
    """
    from schedc.rewrites.calls.callees import call_eqv

    return call_eqv(proc, call_cursor, eqv_proc)


@sched_op([NameA])
def rename(proc: Procedure, name: str) -> Procedure:
    """Give the procedure another name, which is also its name in C.

    Example:
        def clear(x: f32[4]):
            x[0] = 0.0

        p = rename(p, "clear_first")
    """
    from schedc.rewrites.calls.naming import rename

    return rename(proc, name)


@sched_op([StringA, StringA])
def make_instr(proc: Procedure, c_instr: str, c_global: str = "") -> Procedure:
    """Make an instruction of the procedure: its body is the meaning, and a call emits `c_instr`.

    Example:
        def clear(x: f32[4]):
            for i in seq(0, 4):
                x[i] = 0.0

        p = make_instr(p, "memset({x}, 0, 16);", "#include <string.h>")
    """
    from schedc.rewrites.calls.naming import make_instr

    return make_instr(proc, c_instr, c_global)


@sched_op([BlockCursorA, _callee, BoolA, OptionalA(ListA(ProcA))])
def replace(
    proc: Procedure,
    block_cursor: BlockCursor,
    subproc: Procedure,
    quiet: bool = False,
    setters: list[Procedure] | None = None,
) -> Procedure:
    """Replace statements by a call of `subproc`, inferring its arguments.

    Statements and data expressions must agree in structure; indices, bounds and conditions need
    only be provably equal. Statements beyond the callee's length stay. Every conversion and
    rounding must be the same. That the arguments have the callee's precisions and memories is
    checked when the procedure is run, so that `set_precision` may follow. A hint inside a replaced
    loop moves before the call, as of the loop's first trip. A failure shows both sides in full,
    unless `quiet`.

    A lane count that would pass the callee's limit, as `n - 8 * i` may, is passed as a `min`.
    Where a size may be 0 and the block then does nothing, the call goes under an `if`.

    In place of a procedure, `subproc` may be an object such as `debug_print`, whose method
    `instruction_for(block)` makes one to suit the block.

    The callee's asserts are proved. The one exception is a unit stride on a window argument whose
    strides are unknown: that is added to this procedure's asserts, with a warning.

    `setters` are instructions that write only config fields. Where the callee asserts a field's
    value, and the field may have another, a call of one goes first. A callee may also open with
    config writes of its own that the block lacks. No other code may see a value from either.

    Example:
        def clear(x: f32[4, 8]):
            for i in seq(0, 4):
                for j in seq(0, 8):
                    x[i, j] = 0.0

        zero = proc_from_source('''
        def zero(n: size, v: [f32][n]):
            for k in seq(0, n):
                v[k] = 0.0
        ''')
        p = replace(p, "for j in _: _", zero)
    """
    from schedc.rewrites.calls.replacing import replace

    return replace(proc, block_cursor, subproc, quiet, setters)


@sched_op([BlockCursorA, NameA, BoolA, BoolA])
def extract_subproc(
    proc: Procedure,
    block: BlockCursor,
    subproc_name: str,
    include_asserts: bool = True,
    windows: bool = False,
) -> tuple[Procedure, Procedure]:
    """Move a block into a new procedure, and call that. Returns `(proc, subproc)`.

    The parameters are the variables, buffers and windows that the block uses, and no others, in
    order of declaration; if one is a window statement's, the control variables come first. With
    `windows`, each buffer is cut down to the window that the block touches, with the strides and
    alignment that are known of it.

    The new procedure asserts what is known of its parameters at the block. Without
    `include_asserts` it keeps only those asserts that it is unsafe without, and warns of them.

    Example:
        def scale(n: size, x: f32[n, 8], y: f32[n, 8]):
            for i in seq(0, n):
                for j in seq(0, 8):
                    y[i, j] = 2.0 * x[i, j]

        p, row = extract_subproc(p, "for j in _: _", "scale_row", windows=True)
    """
    from schedc.rewrites.extraction.primitives import extract_subproc

    return extract_subproc(proc, block, subproc_name, include_asserts, windows)


@sched_op([BlockCursorA(many=True), NameA])
def outline(proc: Procedure, blocks: list[BlockCursor], name: str) -> tuple[Procedure, Procedure]:
    """Make one function of blocks that differ only in operands. Returns `(proc, subproc)`.

    `blocks` is a list, or a pattern that means all its matches. The function takes the windows
    that a block touches, asserts the strides and alignment that hold at every call, and is kept
    out of line in the C. Hints that the blocks do not share move before the calls.

    Example:
        def twice(x: f32[8], y: f32[8], z: f32[2, 8]):
            for i in seq(0, 8):
                y[i] += x[i]
            for i in seq(0, 8):
                z[1, i] += y[i]

        p, add = outline(p, "for i in _: _", "add")
    """
    from schedc.rewrites.extraction.primitives import outline

    return outline(proc, blocks, name)
