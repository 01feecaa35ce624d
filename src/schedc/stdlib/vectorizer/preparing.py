"""Bringing a loop to the form that is vectorized: from 0, with no calls and no lane-wise `if`."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, cast

from schedc import ExoType, Procedure, SchedulingError
from schedc.authoring.cursors import (
    AllocCursor,
    AssignConfigCursor,
    BinaryOpCursor,
    BlockCursor,
    CallCursor,
    ExprCursor,
    ForCursor,
    IfCursor,
    ReadCursor,
    StmtCursor,
    WindowStmtCursor,
)
from schedc.authoring.primitives import (
    cut_loop,
    eliminate_dead_code,
    flatten_branch,
    inline,
    inline_window,
    rewrite_expr,
    set_precision,
    sink_alloc,
)
from schedc.stdlib.expression_text import substituted, tidied
from schedc.stdlib.traversal import solid, walk, walk_stmts
from schedc.stdlib.vectorizer.refusing import refusal
from schedc.stdlib.vectorizer.terms import (
    Lanes,
    Step,
    Write,
    is_control,
    tests_data,
)


def inline_everything(proc: Procedure, loop: ForCursor) -> Procedure:
    while True:
        for s in walk_stmts(proc.forward(loop).body()):
            if isinstance(s, WindowStmtCursor):
                proc = inline_window(proc, s)
            elif isinstance(s, CallCursor) and not s.is_noop() and not s.subproc().is_instr():
                proc = inline(proc, s)
            elif isinstance(s, CallCursor | AssignConfigCursor) and not s.is_noop():
                raise refusal(s, "it is not scalar arithmetic", "vectorize a loop without it")
            else:
                continue
            break
        else:
            return proc


def uses(loop: ForCursor) -> list[ReadCursor | Write]:
    """Every read and write of data in the loop."""
    found: list[ReadCursor | Write] = []
    for s in walk_stmts(loop.body()):
        if isinstance(s, Write | IfCursor):
            parts = walk(s.cond() if isinstance(s, IfCursor) else s.rhs())
            found += [e for e in parts if isinstance(e, ReadCursor) and e.type().is_numeric()]
        if isinstance(s, Write):
            found.append(s)
    return found


def settle_buffers(proc: Procedure, loop: ForCursor) -> Procedure:
    """`R` becomes the f32 that it would be in C, and scratch scalars move into the loop."""
    loop = proc.forward(loop)
    used = uses(loop)
    for buffer in dict.fromkeys(use.buffer() for use in used if use.type() is ExoType.R):
        proc = set_precision(proc, buffer, "f32")
    assigned = {use.buffer() for use in used if isinstance(use, Write)}
    before = loop.prev()
    while isinstance(before, AllocCursor) and before in assigned and not before.is_tensor():
        try:
            proc = sink_alloc(proc, before)
        except SchedulingError:
            break
        before = before.prev()
    return proc


class Surroundings:
    """Finds whatever a statement has become, by what stands on either side of it."""

    def __init__(self, s: StmtCursor) -> None:
        self._parent = s.parent()
        self._before, self._after = len(s.expand(None, 0)) - 1, len(s.expand(0, None)) - 1
        self._in_else = isinstance(self._parent, IfCursor) and s not in self._parent.body()

    def block(self, proc: Procedure) -> BlockCursor:
        holder: Any = proc.forward(self._parent) if self._parent else proc
        block = holder.orelse() if self._in_else else holder.body()
        return cast(BlockCursor, block[self._before : len(block) - self._after])


def is_guarded_vector(loop: ForCursor, lanes: int) -> bool:
    """Whether it is one vector cut short by an `if`, as `divide_loop` leaves it."""
    guard, *others = solid(loop.body()) or loop.body()
    if others or not isinstance(guard, IfCursor) or guard.orelse():
        return False
    test, reader = guard.cond(), Lanes(loop, lanes, ())
    if not (isinstance(test, BinaryOpCursor) and test.op() == "<" and is_control(test)):
        return False
    moves = reader.step(test.lhs()), reader.step(test.rhs())
    is_one_vector = (loop.lo().constant(), loop.hi().constant()) == (0, lanes)
    if not is_one_vector or moves != (Step(1), Step(0)):
        return False
    return guard.proves(f"({test.lhs()}) - {loop.name()} < ({test.rhs()})")


def cut_at_tests(
    proc: Procedure, loop: ForCursor, cuts: int = 0
) -> tuple[Procedure, list[ForCursor]]:
    """Cut the loop wherever a test on its variable changes, and give the pieces.

    `cuts` counts those already made for its first test. Even `==` needs only two.
    """
    loop = proc.forward(loop)
    found = _test_on_variable(loop)
    if found is None:
        return proc, [loop]
    branch, test = found
    for outcome in (True, False):
        if branch.proves(f"({test}) == {outcome}"):
            proc = rewrite_expr(proc, test, str(outcome))
            with suppress(SchedulingError):  # the rest of the condition may be undecided
                proc = eliminate_dead_code(proc, branch)
            return cut_at_tests(proc, loop)
    if cuts == 2:
        raise refusal(
            branch,
            f"cutting loop `{loop.name()}` does not settle `{test}`",
            "rename any variable that hides one in the test or the bounds",
        )
    proc = cut_loop(proc, loop, _turning_point(loop, branch, test))
    second = cast(ForCursor, proc.forward(loop).next())
    proc, earlier = cut_at_tests(proc, loop, cuts + 1)
    proc, later = cut_at_tests(proc, second, cuts + 1)
    return proc, earlier + later


def _test_on_variable(loop: ForCursor) -> tuple[IfCursor, BinaryOpCursor] | None:
    reader = Lanes(loop, 1, ())
    branches = [s for s in walk_stmts(loop.body()) if isinstance(s, IfCursor)]
    for branch in (s for s in branches if not s.is_hint_scope()):
        for test in (e for e in walk(branch.cond()) if isinstance(e, BinaryOpCursor)):
            if test.type().is_bool() and test.lhs().type().is_indexable() and reader.varies(test):
                return branch, test
    return None


def _turning_point(loop: ForCursor, branch: IfCursor, test: BinaryOpCursor) -> str:
    """The first trip on which the test differs from the trip before, kept within the loop."""
    reader, name = Lanes(loop, 1 << 62, ()), loop.name()
    left, right = reader.step(test.lhs()), reader.step(test.rhs())
    inner = [
        e
        for e in walk(test)
        if isinstance(e, ReadCursor) and e.declaration() != loop and not _is_outside(loop, e)
    ]
    if inner or not (left and right) or left.group * right.group > 1 or left == right:
        raise refusal(
            branch,
            f"`{test}` does not change at one trip of loop `{name}`",
            "cut or divide the loop so that the test is the same in every trip",
        )
    # With the variable's side on the left, the test is `slope * i + offset OP 0`.
    slope, op, a, b = left.scale - right.scale, test.op(), test.lhs(), test.rhs()
    if slope < 0:
        slope, op, a, b = -slope, op.translate(str.maketrans("<>", "><")), b, a
    gap = f"({_at_zero(b, name)}) - ({_at_zero(a, name)})"
    if op == "==":
        op = "<=" if branch.proves(f"({a}) >= ({b})") else "<"
    gap += f" + {slope - 1 if op in ('<', '>=') else slope}"
    point = tidied(gap) if slope == 1 else f"({tidied(gap)}) / {slope}"
    return f"max({loop.lo()}, min({loop.hi()}, {point}))"


def _is_outside(loop: ForCursor, read: ReadCursor) -> bool:
    declared = read.declaration()
    return not (isinstance(declared, StmtCursor) and loop.is_ancestor_of(declared))


def _at_zero(e: ExprCursor, variable: str) -> str:
    return substituted(str(e), {variable: "0"})


def flatten_branches(proc: Procedure, loop: ForCursor) -> Procedure:
    """Inner branches first. One that every lane takes alike can stay."""
    loop = proc.forward(loop)
    reader = Lanes(loop, 1, ())
    for s in solid(walk_stmts(loop.body())):
        if isinstance(s, ForCursor) and (reader.varies(s.lo()) or reader.varies(s.hi())):
            raise refusal(s, "its bounds differ from lane to lane", "vectorize this loop instead")
    branches = [s for s in walk_stmts(loop.body()) if isinstance(s, IfCursor)]
    for branch in reversed(branches):
        if tests_data(branch.cond()) and reader.varies(branch.cond()):
            proc = flatten_branch(proc, branch)
    return proc
