"""Halide's `split` and `tile`."""

from __future__ import annotations

from collections.abc import Sequence

from schedc import Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import Cursor
from schedc.compat.exo.composite.fissioning import isolate
from schedc.stdlib.arguments import expect, expect_option, library_op, loop_in


@library_op
def split(
    proc: Procedure, loop: Cursor | str, o_iter: str, i_iter: str, split_factor: int, tail: str
) -> Procedure:
    """`divide_loop`, where `tail` may also be `"perfect"`."""
    expect_option(tail, "tail", "guard", "cut", "cut_and_guard", "perfect")
    how = {"perfect": True} if tail == "perfect" else {"tail": tail}
    return primitives.divide_loop(proc, loop, split_factor, [o_iter, i_iter], **how)


@library_op
def tile(
    proc: Procedure,
    i_loop: Cursor | str,
    j_loop: Cursor | str,
    new_i_iters: Sequence[str],
    new_j_iters: Sequence[str],
    i_tile_size: int,
    j_tile_size: int,
    perfect: bool = True,
) -> Procedure:
    """Divide two nested loops, into the order outer i, outer j, inner i, inner j.

    Without `perfect`, what is left over in each is cut off.
    """
    expect(perfect, bool, "True or False for `perfect`")
    rows, columns = loop_in(proc, i_loop), loop_in(proc, j_loop)
    if columns.parent() != rows:
        raise SchedulingError(
            f"loop `{columns.name()}` is not directly in loop `{rows.name()}`", at=columns.span()
        )
    how = {"perfect": True} if perfect else {"tail": "cut"}
    proc = primitives.divide_loop(proc, rows, i_tile_size, new_i_iters, **how)
    proc = primitives.divide_loop(proc, columns, j_tile_size, new_j_iters, **how)
    return primitives.lift_scope(isolate(proc, columns), columns)
