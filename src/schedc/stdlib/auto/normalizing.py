"""The stage that takes away differences of spelling."""

from __future__ import annotations

from contextlib import suppress
from functools import reduce
from operator import and_

from schedc import Procedure, SchedcError, Window
from schedc.authoring import primitives
from schedc.authoring.cursors import AllocCursor, CallCursor, WindowStmtCursor
from schedc.stdlib.auto.goal import Goal, stage
from schedc.stdlib.nests import shrink_buffer
from schedc.stdlib.traversal import loops_in, stmts_in, walk_stmts

MOST_INLINED = 100  # calls and windows


@stage
def normalize(proc: Procedure, goal: Goal) -> Procedure:
    """Inline calls and windows, give dense windows a branch of their own, and move each buffer to
    the innermost loop that needs it."""
    proc = _with_dense_branch(_inlined(proc))
    for alloc in stmts_in(proc.body(), AllocCursor)[::-1]:
        with suppress(SchedcError):
            proc = shrink_buffer(proc, alloc)
    return proc


def _inlined(proc: Procedure) -> Procedure:
    for _ in range(MOST_INLINED):
        for s in walk_stmts(proc.body()):
            with suppress(SchedcError):
                if isinstance(s, WindowStmtCursor):
                    proc = primitives.inline_window(proc, s)
                    break
                if isinstance(s, CallCursor) and not _is_kept(s):
                    proc = primitives.inline(proc, s)
                    break
        else:
            break
    return proc


def _is_kept(call: CallCursor) -> bool:
    return call.is_noop() or call.subproc().is_instr() or call.subproc().is_out_of_line()


def _with_dense_branch(proc: Procedure) -> Procedure:
    """Vectors need a unit stride, and the result must take every window that the original does."""
    windows = [arg for arg in proc.args() if arg.is_tensor() and arg.is_window()]
    tests = [Window(arg).buffer_has_unit_stride(len(arg.shape()) - 1) for arg in windows]
    tests = [test for test in tests if not proc.body().proves(test)]
    if tests and loops_in(proc.body()):
        with suppress(SchedcError):
            return primitives.specialize(proc, proc.body(), reduce(and_, tests))
    return proc
