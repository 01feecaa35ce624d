"""The primitives on loops and branches."""

from __future__ import annotations

from schedc.handles.cursors import BlockCursor, GapCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import ForCursor, IfCursor
from schedc.ir.nodes import Expr
from schedc.rewrites.arguments import (
    BlockCursorA,
    BoolA,
    EnumA,
    ForCursorA,
    ForOrIfCursorA,
    GapCursorA,
    IfCursorA,
    ListA,
    NameA,
    NestedForCursorA,
    NewExprA,
    OneOrListA,
    PosIntA,
)
from schedc.rewrites.operation import sched_op

__all__ = [
    "add_loop",
    "add_unsafe_guard",
    "autofission",
    "bind_loop",
    "cut_loop",
    "divide_loop",
    "divide_with_recompute",
    "eliminate_dead_code",
    "fission",
    "fuse",
    "hardware_loop",
    "join_loops",
    "lift_scope",
    "mult_loops",
    "parallelize_loop",
    "remove_guard",
    "remove_loop",
    "reorder_loops",
    "resize_loop",
    "shift_loop",
    "specialize",
    "unroll_loop",
]


@sched_op([BlockCursorA(), OneOrListA(NewExprA("block", "bool"))])
def specialize(proc: Procedure, block: BlockCursor, conds: list[Expr]) -> Procedure:
    """Give a block a copy for each condition, tested in order, and one for when none holds.

    Nothing that the block declares may be used after it. Cursors into it do not forward.

    Example:
        def clear(n: size, x: f32[n]):
            for i in seq(0, n):
                x[i] = 0.0

        p = specialize(p, "for i in _: _", "n == 4")
    """
    from schedc.rewrites.control.branches import specialize

    return specialize(proc, block, conds)


@sched_op([ForOrIfCursorA])
def eliminate_dead_code(proc: Procedure, stmt_cursor: ForCursor | IfCursor) -> Procedure:
    """Replace an if whose outcome is certain by its live branch, or delete a loop that never runs.

    Example:
        def clear(x: f32[4]):
            for i in seq(0, 4):
                if i < 8:
                    x[i] = 0.0

        p = eliminate_dead_code(p, "if _: _")
    """
    from schedc.rewrites.control.branches import eliminate_dead_code

    return eliminate_dead_code(proc, stmt_cursor)


@sched_op([BlockCursorA(), NewExprA("block_cursor", "bool")])
def add_unsafe_guard(proc: Procedure, block_cursor: BlockCursor, var_expr: Expr) -> Procedure:
    """Put the block's first statement under `if var_expr`. Nothing checks that this is harmless.

    Example:
        def clear(n: size, x: f32):
            for i in seq(0, n):
                x = 0.0

        p = add_unsafe_guard(p, "x = _", "i == 0")
    """
    from schedc.rewrites.control.branches import add_unsafe_guard

    return add_unsafe_guard(proc, block_cursor, var_expr)


@sched_op([GapCursorA, PosIntA, BoolA])
def fission(
    proc: Procedure, gap_cursor: GapCursor, n_lifts: int = 1, unsafe_disable_checks: bool = False
) -> Procedure:
    """Split the `n_lifts` innermost loops or ifs round a gap, each into two with the same header.

    An allocation may not be parted from its uses; a window is declared again. A cursor to a split
    loop or if forwards to the first half. `unsafe_disable_checks` takes it on trust that the
    halves may run one after the other.

    Example:
        def clear(n: size, x: f32[n], y: f32[n]):
            for i in seq(0, n):
                x[i] = 0.0
                y[i] = 0.0

        p = fission(p, p.find("x[_] = _").after())
    """
    from schedc.rewrites.control.fission import fission

    return fission(proc, gap_cursor, n_lifts, unsafe_disable_checks)


@sched_op([GapCursorA, PosIntA])
def autofission(proc: Procedure, gap_cursor: GapCursor, n_lifts: int = 1) -> Procedure:
    """As `fission`, then `remove_loop` on each half that allows it. `n_lifts` may be too large.

    Example:
        def fill(n: size, x: f32[n], t: f32):
            for i in seq(0, n):
                t = 1.0
                x[i] = t

        p = autofission(p, p.find("t = _").after())
    """
    from schedc.rewrites.control.fission import autofission

    return autofission(proc, gap_cursor, n_lifts)


@sched_op([ForOrIfCursorA, ForOrIfCursorA, BoolA])
def fuse(
    proc: Procedure,
    stmt1: ForCursor | IfCursor,
    stmt2: ForCursor | IfCursor,
    unsafe_disable_check: bool = False,
) -> Procedure:
    """Join the bodies of two adjacent loops of one range, or of two ifs of one condition.

    The first survives, and no-ops between the two move before it. It keeps a mode that both had,
    or `par` if no trips would race. `unsafe_disable_check` takes it on trust that the trips may be
    interleaved.

    Example:
        def clear(n: size, x: f32[n], y: f32[n]):
            for i in seq(0, n):
                x[i] = 0.0
            for j in seq(0, n):
                y[j] = 0.0

        p = fuse(p, "i", "j")
    """
    from schedc.rewrites.control.fusion import fuse

    return fuse(proc, stmt1, stmt2, unsafe_disable_check)


@sched_op([ForCursorA, ForCursorA])
def join_loops(proc: Procedure, loop1_cursor: ForCursor, loop2_cursor: ForCursor) -> Procedure:
    """Join two adjacent loops with like bodies, the second starting where the first ends.

    The first survives, with the hints of both, and no-ops between the two move before it. It
    keeps a mode that both had, or `par` if no trips would race.

    Example:
        def clear(n: size, x: f32[n + 4]):
            for i in seq(0, 4):
                x[i] = 0.0
            for j in seq(4, n + 4):
                x[j] = 0.0

        p = join_loops(p, "i", "j")
    """
    from schedc.rewrites.control.fusion import join_loops

    return join_loops(proc, loop1_cursor, loop2_cursor)


@sched_op([NestedForCursorA])
def reorder_loops(proc: Procedure, nested_loops: ForCursor) -> Procedure:
    """Swap a loop with the one loop in it, whose bounds must not use the outer variable.

    Each loop keeps its mode and its cursors. No-ops between the two headers move inside both.

    Example:
        def clear(n: size, m: size, x: f32[n, m]):
            for j in seq(0, m):
                for i in seq(0, n):
                    x[i, j] = 0.0

        p = reorder_loops(p, "j i")
    """
    from schedc.rewrites.control.interchange import reorder_loops

    return reorder_loops(proc, nested_loops)


@sched_op([ForOrIfCursorA])
def lift_scope(proc: Procedure, scope_cursor: ForCursor | IfCursor) -> Procedure:
    """Swap a loop or an if with its parent, in whose body or branch it is the only statement.

    Each branch of a lifted if gets a copy of the parent. A loop can leave an if only when the other
    branch does nothing. No-ops beside the lifted statement stay inside the parent.

    Example:
        def clear(n: size, on: bool, x: f32[n]):
            for i in seq(0, n):
                if on:
                    x[i] = 0.0

        p = lift_scope(p, "if _: _")
    """
    from schedc.rewrites.control.interchange import lift_scope

    return lift_scope(proc, scope_cursor)


@sched_op([ForCursorA])
def parallelize_loop(proc: Procedure, loop_cursor: ForCursor) -> Procedure:
    """Make a loop `par`. Emission proves that its trips do not race, except to reduce into a total.

    Example:
        def clear(n: size, x: f32[n]):
            for i in seq(0, n):
                x[i] = 0.0

        p = parallelize_loop(p, "i")
    """
    from schedc.rewrites.control.modes import parallelize_loop

    return parallelize_loop(proc, loop_cursor)


@sched_op([ForCursorA])
def hardware_loop(proc: Procedure, loop: ForCursor) -> Procedure:
    """Make a loop a hardware loop, `hwloop`. Emission checks it against the target's rules.

    Example:
        def clear(n: size, x: f32[n]):
            for i in seq(0, n):
                x[i] = 0.0

        p = hardware_loop(p, "i")
    """
    from schedc.rewrites.control.modes import hardware_loop

    return hardware_loop(proc, loop)


@sched_op([ForCursorA, EnumA("block", "thread")])
def bind_loop(proc: Procedure, loop: ForCursor, level: str) -> Procedure:
    """Map a loop's trips to GPU blocks (`"block"`) or to the threads of a block (`"thread"`).

    Emission proves that the parallel run gives what the sequential one does.

    Example:
        def clear(n: size, x: f32[n, 128]):
            for i in seq(0, n):
                for j in seq(0, 128):
                    x[i, j] = 0.0

        p = bind_loop(p, "i", "block")
        p = bind_loop(p, "j", "thread")
    """
    from schedc.rewrites.control.modes import bind_loop

    return bind_loop(proc, loop, level)


@sched_op([ForCursorA, NewExprA("loop"), NewExprA("loop")])
def resize_loop(proc: Procedure, loop: ForCursor, lo: Expr, hi: Expr) -> Procedure:
    """Make a loop run from `lo` to `hi`. An `if` skips the trips that it gains.

    The trips that it loses must do nothing.

    Example:
        def lower(n: size, x: f32[n, n]):
            for i in seq(0, n):
                for j in seq(0, i):
                    x[i, j] = 0.0

        p = resize_loop(p, "j", 0, "n")
    """
    from schedc.rewrites.control.padding import resize_loop

    return resize_loop(proc, loop, lo, hi)


@sched_op([IfCursorA])
def remove_guard(proc: Procedure, if_cursor: IfCursor) -> Procedure:
    """Run the body of an `if` on control values even where the test fails.

    There each access must be in bounds, and each write must be harmless: it goes to an element of
    a local buffer that nothing else will read, or it adds what is made of zeros that were stored in
    local buffers. Adding zero may change the sign of a zero.

    Example:
        def double(n: size, x: f32[n]):
            assert n <= 8
            t: f32[8]
            for i in seq(0, 8):
                if i < n:
                    t[i] = 2.0
            for i in seq(0, n):
                x[i] = x[i] * t[i]

        p = remove_guard(p, "if _: _")
    """
    from schedc.rewrites.control.padding import remove_guard

    return remove_guard(proc, if_cursor)


@sched_op([ForCursorA, NewExprA("loop_cursor")])
def cut_loop(proc: Procedure, loop_cursor: ForCursor, cut_point: Expr) -> Procedure:
    """Cut a loop in two at a point of its range. Cursors forward to the first part.

    Example:
        def clear(n: size, x: f32[n]):
            for i in seq(0, n):
                x[i] = 0.0

        p = cut_loop(p, "i", "n - 1")
    """
    from schedc.rewrites.control.ranges import cut_loop

    return cut_loop(proc, loop_cursor, cut_point)


@sched_op([ForCursorA, NewExprA("loop_cursor")])
def shift_loop(proc: Procedure, loop_cursor: ForCursor, new_lo: Expr) -> Procedure:
    """Make a loop count from `new_lo`, which must not be negative.

    Example:
        def clear(n: size, x: f32[n + 2]):
            for i in seq(2, n + 2):
                x[i] = 0.0

        p = shift_loop(p, "i", 0)
    """
    from schedc.rewrites.control.ranges import shift_loop

    return shift_loop(proc, loop_cursor, new_lo)


@sched_op([ForCursorA])
def unroll_loop(proc: Procedure, loop_cursor: ForCursor) -> Procedure:
    """Replace a loop that has a constant number of trips by a copy of its body for each.

    Cursors to the loop and into its body do not forward.

    Example:
        def clear(x: f32[3]):
            for i in seq(0, 3):
                x[i] = 0.0

        p = unroll_loop(p, "i")
    """
    from schedc.rewrites.control.ranges import unroll_loop

    return unroll_loop(proc, loop_cursor)


@sched_op([BlockCursorA(), NameA, NewExprA("block_cursor"), BoolA, BoolA])
def add_loop(
    proc: Procedure,
    block_cursor: BlockCursor,
    iter_name: str,
    hi_expr: Expr,
    guard: bool = False,
    unsafe_disable_check: bool = False,
) -> Procedure:
    """Wrap one statement in a loop from 0 to `hi_expr`, which must be positive.

    Running the statement again must change nothing, unless `guard` confines it to the first trip.
    `unsafe_disable_check` takes that on trust.

    Example:
        def clear(n: size, x: f32):
            x = 0.0

        p = add_loop(p, "x = _", "i", "n")
    """
    from schedc.rewrites.control.ranges import add_loop

    return add_loop(proc, block_cursor, iter_name, hi_expr, guard, unsafe_disable_check)


@sched_op([ForCursorA, BoolA])
def remove_loop(
    proc: Procedure, loop_cursor: ForCursor, unsafe_disable_check: bool = False
) -> Procedure:
    """Replace a loop by its body, under `if hi > lo` unless the loop is sure to run.

    The body must not use the loop's variable, and running it again must change nothing.
    `unsafe_disable_check` takes the latter on trust.

    Example:
        def clear(n: size, x: f32):
            for i in seq(0, n):
                x = 0.0

        p = remove_loop(p, "i")
    """
    from schedc.rewrites.control.ranges import remove_loop

    return remove_loop(proc, loop_cursor, unsafe_disable_check)


@sched_op([ForCursorA, PosIntA, ListA(NameA, 2), EnumA("cut", "guard", "cut_and_guard"), BoolA])
def divide_loop(
    proc: Procedure,
    loop_cursor: ForCursor,
    div_const: int,
    new_iters: list[str],
    tail: str = "guard",
    perfect: bool = False,
) -> Procedure:
    """Divide a loop into an outer loop, and an inner one of `div_const` trips.

    `tail` says what becomes of the trips left over. With `"guard"` the last tile runs them under
    an `if`; with `"cut"` they get a loop of their own; `"cut_and_guard"` puts that loop under an
    `if`. `perfect` proves that there are none.

    The outer loop and the tail keep the loop's mode, and the inner loop keeps only `par`. A cursor
    to the loop forwards to the outer loop, and one into its body to the main copy.

    Example:
        def scale(n: size, x: f32[n]):
            for i in seq(0, n):
                x[i] = 2.0 * x[i]

        p = divide_loop(p, "i", 8, ["io", "ii"], tail="cut")
    """
    from schedc.rewrites.control.tiling import divide_loop

    return divide_loop(proc, loop_cursor, div_const, new_iters, tail, perfect)


@sched_op([ForCursorA, NewExprA("loop_cursor"), PosIntA, ListA(NameA, 2)])
def divide_with_recompute(
    proc: Procedure, loop_cursor: ForCursor, outer_hi: Expr, outer_stride: int, new_iters: list[str]
) -> Procedure:
    """Divide a loop into `outer_hi` tiles that start `outer_stride` trips apart, and may overlap.

    Every tile is lengthened so that the last one ends where the loop did. Running the trips that
    two tiles share a second time must change nothing. The outer loop keeps the loop's mode.

    Example:
        def copy(n: size, x: f32[4 * n + 2], y: f32[4 * n + 2]):
            for i in seq(0, 4 * n + 2):
                y[i] = x[i]

        p = divide_with_recompute(p, "i", "n", 4, ["io", "ii"])
    """
    from schedc.rewrites.control.tiling import divide_with_recompute

    return divide_with_recompute(proc, loop_cursor, outer_hi, outer_stride, new_iters)


@sched_op([NestedForCursorA, NameA])
def mult_loops(proc: Procedure, nested_loops: ForCursor, new_iter_name: str) -> Procedure:
    """Flatten a loop and the one loop in it, which must have a constant number of trips.

    The new loop keeps a mode that both had, or the outer one's `par` if no trips would race. A
    cursor to the outer loop forwards to it.

    Example:
        def clear(n: size, x: f32[n, 4]):
            for i in seq(0, n):
                for j in seq(0, 4):
                    x[i, j] = 0.0

        p = mult_loops(p, "i j", "k")
    """
    from schedc.rewrites.control.tiling import mult_loops

    return mult_loops(proc, nested_loops, new_iter_name)
