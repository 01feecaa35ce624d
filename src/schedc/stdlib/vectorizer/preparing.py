"""The stages that bring a loop to straight-line code: no calls, and no `if` that parts lanes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeGuard, cast

from schedc import Condition, ExoType, Index, Procedure, SchedulingError
from schedc.authoring.cursors import (
    AllocCursor,
    AssignConfigCursor,
    AssignCursor,
    BinaryOpCursor,
    BlockCursor,
    CallCursor,
    CastCursor,
    ConditionalCursor,
    Cursor,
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
    fold_extremum,
    inline,
    inline_window,
    lift_conditional,
    predicate_branch,
    rewrite_expr,
    set_precision,
    sink_alloc,
)
from schedc.errors import LimitError
from schedc.stdlib.lanes import holders
from schedc.stdlib.ranges import is_index_test, turn_of
from schedc.stdlib.traversal import (
    Use,
    Write,
    accesses,
    exprs_in,
    inner_stmts,
    lineage,
    loops_in,
    reads_in,
    solid,
    stmts_in,
    uses_variable,
    walk,
    walk_stmts,
    writes_in,
)
from schedc.stdlib.vectorizer.refusing import refusal
from schedc.stdlib.vectorizer.terms import Lanes, is_control

MAX_STATEMENTS = 1_000


def inline_calls(proc: Procedure, loop: ForCursor) -> Procedure:
    """Inline the loop's calls and windows, and those that they bring."""
    if _size(proc.forward(loop).body(), {}) > MAX_STATEMENTS:
        raise LimitError(
            f"with its calls inlined, loop `{loop.name()}` has over {MAX_STATEMENTS:,} statements",
            at=loop.span(),
            hint="fission it, or vectorize before unrolling",
        )
    while s := next(filter(_is_in_the_way, walk_stmts(proc.forward(loop).body())), None):
        if isinstance(s, WindowStmtCursor):
            proc = inline_window(proc, s)
        elif isinstance(s, CallCursor) and not s.subproc().is_instr():
            proc = inline(proc, s)
        else:
            raise refusal(s, "it is not scalar arithmetic", "vectorize a loop without it")
    return proc


def _is_in_the_way(s: StmtCursor) -> bool:
    return isinstance(s, WindowStmtCursor | CallCursor | AssignConfigCursor) and not s.is_noop()


def _size(block: BlockCursor, known: dict[Procedure, int]) -> int:
    """How many statements it has with its calls inlined. `known` holds the callees counted."""
    size = 0
    for s in walk_stmts(block):
        size += 1
        if isinstance(s, CallCursor):
            if (callee := s.subproc()) not in known:
                known[callee] = _size(callee.body(), known)
            size += known[callee]
    return size


def uses(loop: ForCursor) -> list[Use]:
    """Every read and write of data in the loop."""
    found: list[Use] = []
    for s in walk_stmts(loop.body()):
        found += [e for e in _parts(s) if isinstance(e, ReadCursor) and e.type().is_numeric()]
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
    for before in reversed(solid(loop.expand(None, 0))[:-1]):
        if not isinstance(before, AllocCursor) or before not in assigned or before.is_tensor():
            break
        try:
            proc = sink_alloc(proc, before)
        except SchedulingError:
            break
    return proc


def lift_conditionals(proc: Procedure, loop: ForCursor) -> Procedure:
    """Make an `if` of each conditional expression, outer ones first."""
    while True:
        for s in solid(walk_stmts(proc.forward(loop).body())):
            if any(isinstance(e, ConditionalCursor) for e in _parts(s)):
                proc = lift_conditional(proc, s)
                break
        else:
            return proc


def _parts(s: StmtCursor) -> Iterable[ExprCursor]:
    """All that an assignment computes, or that an `if` tests."""
    if isinstance(s, Write):
        return walk(s.rhs())
    return walk(s.cond()) if isinstance(s, IfCursor) else ()


def simplify_indices(proc: Procedure, loop: ForCursor) -> Procedure:
    """In a loop of 32 trips, `(32 * b + i) / 32` must lose `i` to be seen as one for all lanes."""
    loop = proc.forward(loop)
    for s in solid(walk_stmts(loop.body())):
        for index in _indices(s):
            if not any(exprs_in(index, CastCursor)) and Index(index).coefficient(loop) is None:
                simple = s.resolve_index(Index(index))
                if simple.coefficient(loop) is not None:
                    proc = rewrite_expr(proc, index, simple)
    return proc


def _indices(s: StmtCursor) -> list[ExprCursor]:
    return [i for e in (s, *_parts(s)) if isinstance(e, Use) for i in e.idx()]


def refuse_divergence(loop: ForCursor) -> None:
    """The lanes must share each inner loop, and an index cannot come from a register."""
    for bound in (*reads_in(loop.lo()), *reads_in(loop.hi())):
        if any(s.buffer() == bound.buffer() for s in writes_in(loop.proc().body())):
            hint = "compute them from arguments that are only read"
            raise refusal(loop, f"its bounds come from `{bound.name()}`, which is written", hint)
    reader = Lanes(loop)
    for s in solid(walk_stmts(loop.body())):
        if isinstance(s, ForCursor) and (reader.varies(s.lo()) or reader.varies(s.hi())):
            raise refusal(s, "its bounds differ from lane to lane", "vectorize this loop instead")
        for e in (e for index in _indices(s) for e in reads_in(index)):
            if reader.is_local(e):
                hint = "write its value in the index, as inline_assign does"
                raise refusal(s, f"an index reads the local `{e.name()}`", hint)


def is_one_vector(loop: ForCursor, lanes: int) -> bool:
    return (loop.lo().constant(), loop.hi().constant()) == (0, lanes)


def guard_of(loop: ForCursor, lanes: int) -> IfCursor | None:
    """The `if` that cuts one vector short, as `divide_loop` leaves it. It becomes the mask."""
    guard, *others = solid(loop.body()) or loop.body()
    if others or not isinstance(guard, IfCursor) or guard.orelse():
        return None
    test = guard.cond()
    if not (is_one_vector(loop, lanes) and isinstance(test, BinaryOpCursor) and test.op() == "<"):
        return None
    if not is_control(test):
        return None
    position, limit = Index(test.lhs()), Index(test.rhs())
    moves = position.coefficient(loop), limit.coefficient(loop)
    return guard if moves == (1, 0) and guard.proves(position - loop < limit) else None


def cut_at_tests(
    proc: Procedure, loop: ForCursor, lanes: int, cuts: int = 0
) -> tuple[Procedure, list[ForCursor]]:
    """Cut the loop wherever a test on its variable changes, and give the pieces.

    `cuts` counts those already made for its first test. Even `==` needs only two.
    """
    loop = proc.forward(loop)
    tests = list(_tests_on_variable(loop))
    if not tests or (len(tests) == 1 and guard_of(loop, lanes)):
        return proc, [loop]
    branch, test = tests[0]
    for outcome, claim in (True, Condition(test)), (False, ~Condition(test)):
        if branch.proves(claim):
            proc = rewrite_expr(proc, test, Condition(outcome))
            with suppress(SchedulingError):  # the rest of the condition may be undecided
                proc = eliminate_dead_code(proc, branch)
            return cut_at_tests(proc, loop, lanes)
    point = _turning_point(loop, branch, test) if cuts < 2 else None
    if point is None:
        raise refusal(
            branch,
            f"`{test}` does not change at one trip of loop `{loop.name()}`",
            "cut or divide the loop so that the test is the same in every trip",
        )
    proc = cut_loop(proc, loop, Index.max(loop.lo(), Index.min(loop.hi(), point)))
    second = cast(ForCursor, proc.forward(loop).next())
    proc, earlier = cut_at_tests(proc, loop, lanes, cuts + 1)
    proc, later = cut_at_tests(proc, second, lanes, cuts + 1)
    return proc, earlier + later


def _tests_on_variable(loop: ForCursor) -> Iterator[tuple[IfCursor, BinaryOpCursor]]:
    for s in stmts_in(loop.body(), IfCursor):
        if not s.is_hint_scope():
            for e in exprs_in(s.cond(), BinaryOpCursor):
                if is_index_test(e) and Condition(e).depends_on(loop):
                    yield s, e


def _turning_point(loop: ForCursor, branch: IfCursor, test: BinaryOpCursor) -> Index | None:
    """The first trip on which the test differs from the trip before, if there is just one."""
    gap, is_equality = test.lhs() - test.rhs(), test.op() == "=="
    # An equality turns twice: on reaching 0, and on passing it. Those are a clamp's two ends.
    turn = turn_of(loop, gap, "clamp" if is_equality else test.op())
    if not turn or any(map(gap.depends_on, loops_in(loop.body()))):
        return None
    return turn.last if is_equality and branch.proves(loop >= turn.first) else turn.first


def shared_writes(loop: ForCursor) -> list[Write]:
    """Those to places outside the loop that do not follow its variable."""
    reader = Lanes(loop)
    outer = (s for s in writes_in([loop]) if not reader.is_local(s))
    return [s for s in outer if not any(uses_variable(index, loop) for index in s.idx())]


def fold_extrema(proc: Procedure, loop: ForCursor) -> Procedure:
    """`if x > m: m = x` becomes a maximum."""
    for s in shared_writes(proc.forward(loop)):
        branch = s.parent()
        if not s.reduction() and isinstance(branch, IfCursor) and solid(inner_stmts(branch)) == [s]:
            with suppress(SchedulingError):
                flat = fold_extremum(proc, branch)
                proc = flat if flat.forward(s).reduction() else proc
    return proc


def is_exit_test(s: Cursor) -> TypeGuard[IfCursor]:
    """Whether it is round all of a loop's body, and stays false once it is, as after a `break`."""
    if not isinstance(s, IfCursor) or s.orelse():
        return False
    around = s.parent()
    if not isinstance(around, ForCursor | IfCursor) or len(solid(inner_stmts(around))) > 1:
        return False
    loop = next((each for each in lineage(s) if isinstance(each, ForCursor)), None)
    assigned = {t.buffer() for t in stmts_in(s.body(), AssignCursor)}
    changes = any(read.buffer() in assigned for read in accesses(s.cond()))
    is_outermost = around == loop or is_exit_test(around)
    return bool(loop and is_outermost and changes and not uses_variable(s.cond(), loop))


def flattened(proc: Procedure, branch: IfCursor) -> Procedure:
    """A choice then tests lanes as wide as its own, and a reduction stays one."""
    with suppress(SchedulingError):
        return fold_extremum(proc, branch)
    operators = {s.reduction() or "+" for s in writes_in([proc.forward(branch)])}
    return predicate_branch(proc, branch, holders(), True, sorted(operators))


def flatten_branches(proc: Procedure, loop: ForCursor) -> Procedure:
    """Inner branches first. One that every lane takes alike can stay."""
    loop = proc.forward(loop)
    reader = Lanes(loop)
    for s in reversed(stmts_in(loop.body(), IfCursor)):
        if reader.parts_lanes(s):
            proc = flattened(proc, s)
    return proc
