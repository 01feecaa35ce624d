"""Dividing a loop into strips, the last of which is shorter."""

from __future__ import annotations

import warnings
from typing import NamedTuple

from schedc import Index, Procedure, SchedcWarning
from schedc.authoring.cursors import ForCursor
from schedc.authoring.primitives import cut_loop, delete_pass, eliminate_dead_code
from schedc.stdlib.arguments import expect_count, library_op, loop_in
from schedc.stdlib.ranges import divides
from schedc.stdlib.steps import divided
from schedc.stdlib.traversal import trips


class Strip(NamedTuple):
    outer: ForCursor  # over the tiles
    inner: ForCursor  # within one


@library_op
def strip_mine(proc: Procedure, loop: ForCursor | str, size: int) -> tuple[Procedure, Strip]:
    """Divide loop `i` into `io` over tiles and `ii` up to `min(size, what is left)`."""
    loop = loop_in(proc, loop)
    expect_count(size, "size")
    proc, outer, _ = divided(proc, loop, size, tail="guard")
    inner = outer.body()[0]
    if divides(size, loop):
        return proc, Strip(outer, inner)
    proc = cut_loop(proc, inner, Index.min(size, trips(loop) - size * outer))
    inner = proc.forward(inner)
    beyond = inner.next()
    proc = eliminate_dead_code(proc, inner.body()[0])
    with hints_may_go():
        proc = delete_pass(eliminate_dead_code(proc, beyond.body()[0]))
    return proc, Strip(proc.forward(loop), proc.forward(inner))


def hints_may_go() -> warnings.catch_warnings[None]:
    """For removing dead code whose hints live on in another copy."""
    return warnings.catch_warnings(action="ignore", category=SchedcWarning)
