"""Making fast the nests that pack an operand."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from contextlib import suppress

from schedc import Procedure, SchedcError, SchedcWarning
from schedc.authoring import primitives
from schedc.authoring.cursors import ForCursor, ReadCursor
from schedc.platforms import Platform
from schedc.stdlib.blocking import tiles
from schedc.stdlib.blocking.moving import replaced
from schedc.stdlib.blocking.nest import Axis, Nest
from schedc.stdlib.blocking.products import arrays, is_dense, is_op
from schedc.stdlib.traversal import children, walk
from schedc.stdlib.vectorize import vectorize


def vectorized(proc: Procedure, loop: ForCursor, platform: Platform) -> Procedure:
    """Or else as it is, for the C compiler, if that fails or its lanes would move singly."""
    strictly = warnings.catch_warnings(action="error", category=SchedcWarning)
    with strictly, suppress(SchedcError, SchedcWarning):
        proc = vectorize(proc, loop, platform)
    return proc


def ungroup(nest: Nest, axis: Axis, lanes: int) -> list[Axis]:
    """Where whole vectors share an element, as in `scale[k / 32]`, give it a loop of its own."""
    for e in walk(nest.stmt.rhs()):
        if is_op(e, "/") and e.type().is_indexable() and nest.moving(e, [axis]):
            size = children(e)[1].constant() or 0
            if size > lanes and size % lanes == 0 and nest.divides(axis, size):
                groups = nest.split(axis, size, "g")
                nest.apply(primitives.tidy, groups, keep_loops=True)
                return [groups]
    return []


def fill_rows(copy: Nest, axes: Sequence[Axis], group: int, platform: Platform) -> Procedure:
    """Along its last axis, of which a `group` of trips may have a dimension of their own."""
    copy.apply(primitives.tidy, axes[0], keep_loops=True)
    if len(copy.stmt.idx()) > len(axes):
        groups = copy.split(axes[-1], group, "g", "cut")
        copy.apply(primitives.tidy, groups, keep_loops=True)
    ungroup(copy, axes[-1], platform.vector_width(copy.stmt.type()))
    return vectorized(copy.proc, copy[axes[-1]], platform)


def fill_panels(
    copy: Nest, axes: Sequence[Axis], panel: int, lanes: int, group: int, platform: Platform
) -> Procedure:
    """The last axis is the columns. A `group` of trips of the one before lie side by side."""
    *summed, columns = axes
    reads = arrays(copy.stmt.rhs())
    is_across = bool(summed) and not is_dense(reads, copy[columns])
    is_across = is_across and is_dense(reads, copy[summed[-1]]) and not copy.guards(axes[0])
    panels = copy.split(columns, panel, "p", "cut")
    vectors = copy.split(columns, lanes, "v")
    if is_across:
        copy.order([panels, vectors, *summed, columns])
    if group > 1 and summed:
        inner = Axis("member")
        copy.divide(summed[-1], summed[-1], inner, group, "cut")
        copy.order([columns, summed[-1], inner] if is_across else [panels, vectors, columns, inner])
        loop = copy[summed[-1] if is_across else columns]
        proc = primitives.unroll_loop(copy.proc, copy[inner])
        proc = primitives.tidy(proc, loop, keep_loops=True)
        return proc if is_across else vectorized(proc, loop, platform)
    copy.apply(primitives.tidy, panels, keep_loops=True)
    if is_across:
        return _transposed(copy, summed[-1], columns, platform)
    return vectorized(copy.proc, copy[columns], platform)


def _transposed(copy: Nest, depth: Axis, columns: Axis, platform: Platform) -> Procedure:
    """In square tiles. What must first be computed goes by way of a buffer of a few rows."""
    kind = platform.registers(copy.stmt.type())
    instr = platform.library.instruction(kind, "transpose")
    if instr is None:
        return copy.proc
    rows = None
    if not isinstance(copy.stmt.rhs(), ReadCursor):
        rows = tiles.packed(copy, [copy.stmt.rhs()], depth, [columns, depth], {}, None, "rows")
    copy.split(depth, kind.lanes, "v", "cut")
    copy.apply(primitives.tidy, depth, keep_loops=True)
    proc = replaced(copy, depth, instr)
    return fill_rows(Nest(proc, rows.filling, rows.axes), rows.axes, 1, platform) if rows else proc
