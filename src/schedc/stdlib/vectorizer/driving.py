"""The steps of `vectorize`, in order."""

from __future__ import annotations

from schedc import Procedure, SchedulingError
from schedc.authoring.cursors import BlockCursor, ForCursor
from schedc.stdlib.vectorizer.lowering import Loops, Lowering, Options, layouts
from schedc.stdlib.vectorizer.preparing import (
    Surroundings,
    cut_at_tests,
    flatten_branches,
    inline_everything,
    is_guarded_vector,
    settle_buffers,
)


def vectorize_loop(
    proc: Procedure, loop: ForCursor, options: Options
) -> tuple[Procedure, Loops, BlockCursor]:
    """The new procedure, the loops made from the first piece of the old one, and all new code."""
    proc = settle_buffers(inline_everything(proc, loop), loop)
    surroundings = Surroundings(proc.forward(loop))
    proc = flatten_branches(proc, loop)
    loop = proc.forward(loop)
    tried = layouts(proc, loop, options.platform)
    pieces = [loop]
    if is_guarded_vector(loop, tried[-1][0]):
        tried = tried[-1:]
    else:
        proc, pieces = cut_at_tests(proc, loop)
    made = []
    for piece in pieces:
        proc, loops = _lowered(proc, piece, options, tried)
        made.append(loops)
    return proc, made[0], surroundings.block(proc)


def _lowered(
    proc: Procedure, loop: ForCursor, options: Options, tried: list[tuple[int, str | None]]
) -> tuple[Procedure, Loops]:
    """With the most lanes for which the platform has every instruction."""
    for lanes, narrow_to in tried[:-1]:
        try:
            return Lowering(proc, loop, options, lanes, narrow_to).run()
        except SchedulingError:
            continue
    return Lowering(proc, loop, options, *tried[-1]).run()
