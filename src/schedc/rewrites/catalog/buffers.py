"""The primitives on buffers."""

from __future__ import annotations

from typing import Any

from schedc.errors import SchedcTypeError
from schedc.handles.cursors import BlockCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import AllocCursor, ArgCursor, WindowStmtCursor
from schedc.ir.memory import MemoryClass
from schedc.ir.nodes import Expr, Read, Window
from schedc.ir.scalars import Scalar
from schedc.rewrites.arguments import (
    AllocCursorA,
    ArgOrAllocCursorA,
    BlockCursorA,
    BoolA,
    EnumA,
    IntA,
    ListA,
    MemoryA,
    NameA,
    NewExprA,
    OptionalA,
    PosIntA,
    PrecisionA,
    WindowExprA,
    WindowStmtCursorA,
)
from schedc.rewrites.operation import Arguments, sched_op

__all__ = [
    "autolift_alloc",
    "delete_buffer",
    "divide_dim",
    "expand_dim",
    "inline_window",
    "lift_alloc",
    "mult_dim",
    "rearrange_dim",
    "resize_dim",
    "reuse_buffer",
    "set_memory",
    "set_precision",
    "set_window",
    "sink_alloc",
    "stage_mem",
    "unroll_buffer",
]


def _ArgCursorA(value: Any, arguments: Arguments) -> ArgCursor:
    """An argument, or its name."""
    named = [a for a in arguments["proc"].args() if isinstance(value, str) and a.name() == value]
    found = named[0] if named else ArgOrAllocCursorA()(value, arguments)
    if not isinstance(found, ArgCursor):
        raise SchedcTypeError("expected an argument, not an allocation")
    return found


@sched_op([AllocCursorA, PosIntA])
def lift_alloc(proc: Procedure, alloc_cursor: AllocCursor, n_lifts: int = 1) -> Procedure:
    """Move an allocation to just before the `n_lifts`-th loop or `if` round it.

    Its extents must have the same values there; one that only a guard kept positive becomes
    `max(1, e)`. The trips of a `par` loop that it leaves must use separate elements of it.

    Example:
        def scale(x: f32[8]):
            for i in seq(0, 8):
                t: f32
                t = x[i]
                x[i] = t * 2.0

        p = lift_alloc(p, "t")
    """
    from schedc.rewrites.buffers.allocations import lift_alloc

    return lift_alloc(proc, alloc_cursor, n_lifts)


@sched_op([AllocCursorA, PosIntA, EnumA("row", "col"), OptionalA(PosIntA), BoolA])
def autolift_alloc(
    proc: Procedure,
    alloc_cursor: AllocCursor,
    n_lifts: int = 1,
    mode: str = "row",
    size: int | None = None,
    keep_dims: bool = False,
) -> Procedure:
    """`lift_alloc`, with `keep_dims` adding a dimension for each loop that the contents depend on.

    The new dimensions go in front (`"row"`) or behind (`"col"`). The extent of each is `size` if
    that is given, else the loop's upper bound if it is a literal, else that bound plus one.

    Example:
        def scale(x: f32[8]):
            for i in seq(0, 8):
                t: f32
                t = x[i]
                x[i] = t * 2.0

        p = autolift_alloc(p, "t", keep_dims=True)
    """
    from schedc.rewrites.buffers.allocations import autolift_alloc

    return autolift_alloc(proc, alloc_cursor, n_lifts, mode, size, keep_dims)


@sched_op([AllocCursorA])
def sink_alloc(proc: Procedure, alloc_cursor: AllocCursor) -> Procedure:
    """Make an allocation the first statement of the loop or `if` that directly follows it.

    An `else` gets a copy of its own. Nothing after that statement may use the buffer, and no trip
    of a loop may read what an earlier trip wrote.

    Example:
        def scale(x: f32[8]):
            t: f32
            for i in seq(0, 8):
                t = x[i]
                x[i] = t * 2.0

        p = sink_alloc(p, "t")
    """
    from schedc.rewrites.buffers.allocations import sink_alloc

    return sink_alloc(proc, alloc_cursor)


@sched_op([AllocCursorA])
def delete_buffer(proc: Procedure, buf_cursor: AllocCursor) -> Procedure:
    """Remove an allocation that nothing uses, with any windows that are made of it.

    Example:
        def clear(x: f32[8]):
            t: f32[8]
            x[0] = 0.0

        p = delete_buffer(p, "t")
    """
    from schedc.rewrites.buffers.allocations import delete_buffer

    return delete_buffer(proc, buf_cursor)


@sched_op([AllocCursorA, AllocCursorA])
def reuse_buffer(
    proc: Procedure, buf_cursor: AllocCursor, replace_cursor: AllocCursor
) -> Procedure:
    """Remove the second allocation, and use the first in its place.

    They must have one precision and shape, and the first must be in scope wherever the second is
    used. No write to either may land on a value of the other that is still to be read.

    Example:
        def twice(x: f32[2]):
            a: f32
            a = x[0]
            x[0] = a * a
            b: f32
            b = x[1]
            x[1] = b * b

        p = reuse_buffer(p, "a", "b")
    """
    from schedc.rewrites.buffers.allocations import reuse_buffer

    return reuse_buffer(proc, buf_cursor, replace_cursor)


@sched_op([ArgOrAllocCursorA, PrecisionA])
def set_precision(proc: Procedure, cursor: ArgCursor | AllocCursor, typ: Scalar) -> Procedure:
    """Change the element type of an allocation or argument, and of its windows. Values may change.

    That operators and callees agree with it is checked when the procedure is compiled or run.

    Example:
        def total(x: f32[8], y: f32):
            s: f32
            s = 0.0
            for i in seq(0, 8):
                s += x[i]
            y = s

        p = set_precision(p, "s", "f64")
    """
    from schedc.rewrites.buffers.declarations import set_precision

    return set_precision(proc, cursor, typ)


@sched_op([ArgOrAllocCursorA, MemoryA])
def set_memory(
    proc: Procedure, cursor: ArgCursor | AllocCursor, memory_type: MemoryClass
) -> Procedure:
    """Put an allocation or argument in another memory.

    That the memory allows each of its uses is checked when the procedure is compiled.

    Example:
        def copy(x: f32[8]):
            t: f32[8]
            for i in seq(0, 8):
                t[i] = x[i]

        from schedc.libs.memories import DRAM_STACK
        p = set_memory(p, "t", DRAM_STACK)
    """
    from schedc.rewrites.buffers.declarations import set_memory

    return set_memory(proc, cursor, memory_type)


@sched_op([_ArgCursorA, BoolA])
def set_window(proc: Procedure, cursor: ArgCursor, is_window: bool = True) -> Procedure:
    """Make an array argument a window, which may have any strides, or a dense array again.

    Example:
        def clear(x: f32[8]):
            for i in seq(0, 8):
                x[i] = 0.0

        p = set_window(p, "x")
    """
    from schedc.rewrites.buffers.declarations import set_window

    return set_window(proc, cursor, is_window)


@sched_op([AllocCursorA, NewExprA("buf_cursor"), NewExprA("buf_cursor")])
def expand_dim(
    proc: Procedure, buf_cursor: AllocCursor, alloc_dim: Expr, indexing_expr: Expr
) -> Procedure:
    """Give an allocation a new leading dimension of extent `alloc_dim`.

    Every use takes `indexing_expr` as its first index. That must be in range at each access, and
    keep one value for as long as the buffer lives.

    Example:
        def scale(x: f32[8]):
            for i in seq(0, 8):
                t: f32
                t = x[i]
                x[i] = t * 2.0

        p = expand_dim(p, "t", 8, "i")
    """
    from schedc.rewrites.buffers.dimensions import expand_dim

    return expand_dim(proc, buf_cursor, alloc_dim, indexing_expr)


@sched_op([AllocCursorA, IntA, NewExprA("buf_cursor"), NewExprA("buf_cursor"), BoolA])
def resize_dim(
    proc: Procedure,
    buf_cursor: AllocCursor,
    dim_idx: int,
    size: Expr,
    offset: Expr,
    fold: bool = False,
) -> Procedure:
    """Keep `size` elements of one dimension, from `offset` on. No access may fall outside them.

    With `fold` the dimension becomes a ring of literal `size`, indexed modulo it, and `offset` is
    not used. No write may then land on an element whose value is still to be read.

    Example:
        def pairs(x: f32[9], y: f32[8]):
            t: f32[9]
            t[0] = x[0]
            for i in seq(0, 8):
                t[i + 1] = x[i + 1]
                y[i] = t[i] + t[i + 1]

        p = resize_dim(p, "t", 0, 2, 0, fold=True)
    """
    from schedc.rewrites.buffers.dimensions import resize_dim

    return resize_dim(proc, buf_cursor, dim_idx, size, offset, fold)


@sched_op([AllocCursorA, IntA, PosIntA])
def divide_dim(
    proc: Procedure, alloc_cursor: AllocCursor, dim_idx: int, quotient: int
) -> Procedure:
    """Split a dimension into rows of `quotient` elements, which must divide its extent.

    Index `i` becomes `i / quotient, i % quotient`. A window must stay within one row.

    Example:
        def copy(x: f32[12]):
            t: f32[12]
            for i in seq(0, 12):
                t[i] = x[i]

        p = divide_dim(p, "t", 0, 4)
    """
    from schedc.rewrites.buffers.dimensions import divide_dim

    return divide_dim(proc, alloc_cursor, dim_idx, quotient)


@sched_op([AllocCursorA, IntA, IntA])
def mult_dim(
    proc: Procedure, alloc_cursor: AllocCursor, hi_dim_idx: int, lo_dim_idx: int
) -> Procedure:
    """Merge two dimensions into one, in the place of the first. The second has a literal extent.

    With that extent `c`, indices `i` and `j` become `c * i + j`.

    Example:
        def copy(n: size, x: f32[n, 4]):
            t: f32[n, 4]
            for i in seq(0, n):
                for j in seq(0, 4):
                    t[i, j] = x[i, j]

        p = mult_dim(p, "t", 0, 1)
    """
    from schedc.rewrites.buffers.dimensions import mult_dim

    return mult_dim(proc, alloc_cursor, hi_dim_idx, lo_dim_idx)


@sched_op([AllocCursorA, ListA(IntA)])
def rearrange_dim(proc: Procedure, buf_cursor: AllocCursor, permute_vector: list[int]) -> Procedure:
    """Permute an allocation's dimensions: new dimension `k` is old dimension `permute_vector[k]`.

    The slices of each window, and of the buffer where it is passed whole, must keep their order.

    Example:
        def copy(n: size, x: f32[n, 4]):
            t: f32[n, 4]
            for i in seq(0, n):
                for j in seq(0, 4):
                    t[i, j] = x[i, j]

        p = rearrange_dim(p, "t", [1, 0])
    """
    from schedc.rewrites.buffers.dimensions import rearrange_dim

    return rearrange_dim(proc, buf_cursor, permute_vector)


@sched_op([AllocCursorA, IntA])
def unroll_buffer(proc: Procedure, alloc_cursor: AllocCursor, dimension: int) -> Procedure:
    """Replace `t` by `t_0`, `t_1`, ..., one for each index used in a dimension of literal extent.

    Every index in that dimension must be a constant. Cursors to the allocation become invalid.

    Example:
        def swap(x: f32[2]):
            t: f32[2]
            t[0] = x[1]
            t[1] = x[0]
            x[0] = t[0]
            x[1] = t[1]

        p = unroll_buffer(p, "t", 0)
    """
    from schedc.rewrites.buffers.dimensions import unroll_buffer

    return unroll_buffer(proc, alloc_cursor, dimension)


@sched_op([BlockCursorA, WindowExprA("block_cursor"), NameA, BoolA, OptionalA(ListA(NameA))])
def stage_mem(
    proc: Procedure,
    block_cursor: BlockCursor,
    win_expr: Window | Read,
    new_buf_name: str,
    accum: bool = False,
    new_iters: list[str] | None = None,
) -> Procedure:
    """Run a block on a copy of a window: allocate it, load it, run the block, and store it back.

    Each access must lie wholly inside the window or wholly outside it. There is no store if the
    block only reads. There is no load if it only writes, and surely all of the window, or if the
    window is one element that the block starts by assigning. Where the window may overhang the
    buffer, the copying is guarded. Hints keep naming the original. `new_iters` names the
    copying loops, one for each slice; they are otherwise `i0`, `i1` and so on.

    With `accum` the block may only reduce into the window, and by one operator. The
    copy then starts as `0.0`, or as that operator's identity, and is reduced into the original
    at the end. As when any sum is reordered, rounding and the sign of a zero may change.

    Example:
        def rows(n: size, x: f32[n, 8], y: f32[8]):
            for i in seq(0, n):
                for j in seq(0, 8):
                    y[j] += x[i, j]

        p = simplify(stage_mem(p, "for i in _: _", "y[0:8]", "acc"))
    """
    from schedc.rewrites.buffers.staging import stage_mem

    return stage_mem(proc, block_cursor, win_expr, new_buf_name, accum, new_iters)


@sched_op([WindowStmtCursorA])
def inline_window(proc: Procedure, winstmt_cursor: WindowStmtCursor) -> Procedure:
    """Remove `w = x[lo:hi]`, and write each `w[i]` as `x[i + lo]`.

    Example:
        def clear(x: f32[4, 8]):
            row = x[1, 2:6]
            for i in seq(0, 4):
                row[i] = 0.0

        p = inline_window(p, "row = _")
    """
    from schedc.rewrites.buffers.windows import inline_window

    return inline_window(proc, winstmt_cursor)
