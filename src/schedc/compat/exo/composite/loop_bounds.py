"""Changing where loops start and end: peeling, rounding, and cases by trip count."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from schedc import Procedure, SchedulingError
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    BinaryOpCursor,
    Cursor,
    ExprCursor,
    ForCursor,
    IfCursor,
    ReadCursor,
    StmtCursor,
)
from schedc.compat.exo.composite.tidying import as_literal, never_runs
from schedc.compat.exo.composite.wrappers import cut_loop_, divide_loop_, result, specialize_
from schedc.errors import SchedcValueError
from schedc.stdlib.arguments import (
    expect,
    expect_count,
    expect_option,
    library_op,
    loop_in,
    stmt_in,
    surviving,
)
from schedc.stdlib.traversal import inner_loops, solid, uses_variable

__all__ = [
    "binary_specialize",
    "binary_specialize_cursors",
    "bound_loop_by_if",
    "cut_loop_and_unroll",
    "cut_loop_and_unroll_cursors",
    "divide_loop_recursive",
    "divide_loop_recursive_cursors",
    "round_loop",
    "undo_divide_and_guard_loop",
]


class divide_loop_recursive_cursors(NamedTuple):
    outer_loops: list[ForCursor]
    inner_loops: list[ForCursor]
    tail_loop: ForCursor


class binary_specialize_cursors(NamedTuple):
    stmts: list[StmtCursor]


class cut_loop_and_unroll_cursors(NamedTuple):
    loop: ForCursor


@library_op
def divide_loop_recursive(
    proc: Procedure, loop: Cursor | str, factor: int, tail: str = "cut", rc: bool = False
) -> Any:
    """Divide by `factor`, then each tail by half the factor before, down to 2."""
    expect_count(factor, "factor")
    expect_option(tail, "tail", "cut", "cut_and_guard")
    rest, outers = loop_in(proc, loop), []
    while factor > 1:
        proc, (outer, _, left) = divide_loop_(proc, rest, factor, tail, rc=True)
        rest = left.body()[0] if isinstance(left, IfCursor) else left
        outers.append(outer)
        factor //= 2
    outers = [proc.forward(outer) for outer in outers]
    inners = [outer.body()[0] for outer in outers]
    return result(proc, divide_loop_recursive_cursors(outers, inners, rest), rc)


@library_op
def binary_specialize(
    proc: Procedure,
    stmt: Cursor | str,
    expr: ExprCursor | str,
    values: Iterable[int],
    rc: bool = False,
) -> Any:
    """A tree of ifs on `expr`, with a copy of the statement for each value, and simplify.

    The copies take `expr` as a literal where the tests leave it one value. Dead ones go.
    """
    expect(expr, ExprCursor | str, "an expression")
    cases = list(values)
    if not cases or any(type(value) is not int for value in cases):
        raise SchedcValueError(f"`values` must be one or more ints, not {values!r}")
    leaves, equations, whole = [], [], stmt_in(proc, stmt)
    index = whole.resolve_index(expr, simplify=False)  # `simplify` knows it only as it is written
    pending = [(whole, sorted(set(cases)))]
    while pending:
        copy, cases = pending.pop()
        if half := len(cases) // 2:
            proc, (fork,) = specialize_(proc, copy, index < cases[half], rc=True)
            pending += [(fork.orelse()[0], cases[half:]), (fork.body()[0], cases[:half])]
            continue
        if copy.proves(index == cases[0]):  # under this if, `simplify` uses the value
            proc, (fork,) = specialize_(proc, copy, index == cases[0], rc=True)
            equations.append(fork)
            copy = fork.body()[0]
        leaves.append(copy)
    proc = primitives.simplify(proc)
    for fork in surviving(proc, equations):
        proc = primitives.eliminate_dead_code(proc, fork)
    return result(proc, binary_specialize_cursors(surviving(proc, leaves)), rc)


@library_op
def round_loop(proc: Procedure, loop: Cursor | str, factor: int, up: bool = True) -> Procedure:
    """Round the trips to a multiple of `factor`: up, with a guard, or down, with a tail loop."""
    expect(up, bool, "True or False for `up`")
    whole = loop_in(proc, loop)
    proc = divide_loop_(proc, whole, factor, "guard" if up else "cut")
    return primitives.mult_loops(proc, whole, whole.name())


@library_op
def cut_loop_and_unroll(
    proc: Procedure, loop: Cursor | str, const: int, front: bool = True, rc: bool = False
) -> Any:
    """Peel `const` trips off the front or the back. The loop that is left counts from 0."""
    expect_count(const, "const")
    expect(front, bool, "True or False for `front`")
    whole = loop_in(proc, loop)
    point = whole.lo() + const if front else whole.hi() - const
    proc, (first, second) = cut_loop_(proc, whole, point, rc=True)
    if front:
        proc = as_literal(proc, second.lo())
    peeled, kept = (first, second) if front else (second, first)
    proc = primitives.unroll_loop(proc, peeled)
    if kept.lo().constant() != 0:
        proc = primitives.shift_loop(proc, kept, 0)
    return result(proc, cut_loop_and_unroll_cursors(proc.forward(kept)), rc)


@library_op
def bound_loop_by_if(proc: Procedure, loop: Cursor | str) -> Procedure:
    """Make the `e` of a sole `if i < e` the loop's bound. An empty loop has the other trips."""
    whole = loop_in(proc, loop)
    guard, *others = solid(whole.body()) or whole.body()
    test = guard.cond() if isinstance(guard, IfCursor) and not guard.orelse() else None
    if others or not (isinstance(test, BinaryOpCursor) and _limits(test, whole)):
        raise SchedulingError(
            f"the body of loop `{whole.name()}` must be one `if {whole.name()} < e` with no else",
            at=whole.span(),
            hint="simplify may put the test in that form",
        )
    proc, (_, beyond) = cut_loop_(proc, whole, test.rhs(), rc=True)
    for dead in guard, beyond if never_runs(beyond) else solid(beyond.body())[0]:
        proc = primitives.eliminate_dead_code(proc, dead)
    return proc


def _limits(test: BinaryOpCursor, loop: ForCursor) -> bool:
    is_variable = isinstance(test.lhs(), ReadCursor) and uses_variable(test.lhs(), loop)
    return test.op() == "<" and is_variable and not uses_variable(test.rhs(), loop)


@library_op
def undo_divide_and_guard_loop(proc: Procedure, loop: Cursor | str) -> Procedure:
    """Make one loop `i` of the `io` and `ii` of a guarded division, and simplify."""
    outer = loop_in(proc, loop)
    if not any(isinstance(s, IfCursor) for inner in inner_loops(outer)[:1] for s in inner.body()):
        raise SchedulingError(
            f"loop `{outer.name()}` does not hold a loop with a guard in it", at=outer.span()
        )
    proc = primitives.simplify(
        primitives.mult_loops(proc, outer, outer.name()[:-1] or outer.name())
    )
    return bound_loop_by_if(proc, outer)
