"""The stage for a loop that searches: its trips change what all share, but only if a test says so.

It leaves plain reductions, which the later stages vectorize, and a little scalar code.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeGuard, cast

from schedc import ExoType, Procedure, SchedcError, SchedulingError
from schedc.authoring.cursors import (
    BinaryOpCursor,
    Cursor,
    ExprCursor,
    ExternFunctionCursor,
    ForCursor,
    IfCursor,
    StmtCursor,
)
from schedc.authoring.primitives import bind_expr, fuse, lift_conditional, pick_winner, screen_trips
from schedc.stdlib.nests.moving import distribute
from schedc.stdlib.nests.strips import strip_mine
from schedc.stdlib.steps import divided
from schedc.stdlib.traversal import (
    Surroundings,
    Write,
    accesses,
    exprs_in,
    following,
    inner_stmts,
    lineage,
    loops_around,
    reads_in,
    solid,
    stmts_in,
    trips,
    uses_variable,
    walk,
    walk_stmts,
    writes_in,
)
from schedc.stdlib.vectorizer.plans import Options, Part
from schedc.stdlib.vectorizer.preparing import (
    fold_extrema,
    is_exit_test,
    lift_conditionals,
    shared_writes,
)
from schedc.stdlib.vectorizer.terms import Lanes, compared_data

STRIP = 1024  # trips of an argmax. One that holds a new record is read again, from the cache
SCREENED = 4  # vectors that are tested at once


def untie_search(
    proc: Procedure, loop: ForCursor, options: Options
) -> tuple[Procedure, list[Part]]:
    """Gives the loops to vectorize. Anything else, or a search of no known kind, is left alone."""
    if not all(s.reduction() for s in shared_writes(proc.forward(loop))):
        with suppress(SchedulingError):
            branching = _with_branches(proc, loop)
            if _events(branching.forward(loop)):
                with suppress(SchedcError):
                    return _by_winners(branching, loop, options)
                return _by_screening(branching, loop, options)
    return proc, [Part(loop, options)]


def _events(loop: ForCursor) -> list[Write]:
    """The shared writes, reductions aside, that depend on a test of data."""
    writes = (s for s in shared_writes(loop) if not s.reduction())
    return [s for s in writes if any(_tests_data(each) for each in lineage(s, loop))]


def _tests_data(s: Cursor) -> TypeGuard[IfCursor]:
    return isinstance(s, IfCursor) and bool(compared_data(s.cond()))


def _tested(loop: ForCursor) -> set[Cursor]:
    """The buffers that tests read, or that locals bring to them."""
    stmts = list(walk_stmts(loop.body()))
    found = {a.buffer() for s in stmts if isinstance(s, IfCursor) for a in accesses(s.cond())}
    for s in reversed(stmts):
        if isinstance(s, Write) and s.buffer() in found and s.buffer() in stmts:
            found |= {a.buffer() for a in accesses(s.rhs())}
    return set(found)


def _with_branches(proc: Procedure, loop: ForCursor) -> Procedure:
    """Spell each choice of a shared value as an `if`, and join those that make one test."""
    proc = fold_extrema(lift_conditionals(proc, loop), loop)
    for s in shared_writes(proc.forward(loop)):
        if not s.reduction() and isinstance(s.rhs(), ExternFunctionCursor):  # a `select`
            with suppress(SchedulingError):
                proc = lift_conditional(proc, s)
    if not _events(proc.forward(loop)):
        return proc
    tested = _tested(proc.forward(loop))
    for s in shared_writes(proc.forward(loop)):
        if s.reduction() in ("max", "min") and s.buffer() in tested:
            with suppress(SchedulingError):
                proc = lift_conditional(proc, s)
    for branch in filter(_tests_data, reversed(stmts_in(proc.forward(loop).body(), IfCursor))):
        later = next(iter(solid(following(proc.forward(branch)))), branch)
        if later != branch and _tests_data(later):
            with suppress(SchedcError):
                proc = fuse(proc, branch, later)
    return proc


def _by_winners(proc: Procedure, loop: ForCursor, options: Options) -> tuple[Procedure, list[Part]]:
    """Each argmax gets a loop of its own, over a strip whose other work is done beforehand."""
    loop = proc.forward(loop)
    contests: list[Any] = list(dict.fromkeys(lineage(s, loop)[-1] for s in _events(loop)))
    if not all(_tests_data(s) and not is_exit_test(s) for s in contests):
        raise SchedulingError("it is no argmax")
    if not loop.proves(trips(loop) <= STRIP):
        proc, (_, loop) = strip_mine(proc, loop, STRIP)
    reader, loops = Lanes(proc.forward(loop)), [loop]
    outer = (s for s in writes_in([reader.loop]) if not reader.is_local(s))
    if len({lineage(s, reader.loop)[-1] for s in outer}) > 1 or _is_costly(reader.loop):
        place = Surroundings(reader.loop)
        for s in contests:
            proc = distribute(_with_scores_bound(proc, proc.forward(s)), s)
        loops = [s for s in place.block(proc) if isinstance(s, ForCursor)]
    parts = []
    # Both passes must see the very same scores, however their instructions are chosen.
    exact = options._replace(fma=False)
    for each in loops:
        if not _events(proc.forward(each)):
            parts.append(Part(each, options))
            continue
        proc = pick_winner(proc, each)
        gate = cast(IfCursor, proc.forward(each).next()).body()
        second = [s for s in gate if isinstance(s, ForCursor) and s != gate[0]]
        parts += [Part(each, exact), *(Part(s, exact._replace(interleave=1)) for s in second)]
    return proc, parts


def _is_costly(code: Cursor) -> bool:
    """Whether it is better kept than worked out again."""
    return any(
        e.name() != "abs"
        if isinstance(e, ExternFunctionCursor)
        else (isinstance(e, BinaryOpCursor) and e.type().is_numeric() and e.op() in "*/%")
        or (isinstance(e, ForCursor) and e != code)
        for e in walk(code)
    )


def _with_scores_bound(proc: Procedure, contest: IfCursor) -> Procedure:
    for score in filter(_is_costly, compared_data(contest.cond())):
        with suppress(SchedcError):
            same = [e for e in exprs_in(contest, ExprCursor) if e.is_same_as(score)]
            return bind_expr(proc, same, "score")
    return proc


def _by_screening(
    proc: Procedure, loop: ForCursor, options: Options
) -> tuple[Procedure, list[Part]]:
    """Vectors test a few trips ahead, and only a block that holds an event runs as it was."""
    loop = proc.forward(loop)
    rare = _rare(loop)
    if not rare:
        raise SchedulingError("nothing makes its events rare")
    tested = _tested(loop)
    kinds = [a.type() for a in reads_in(loop) if a.buffer() in tested and uses_variable(a, loop)]
    widest = max(kinds, key=ExoType.bits, default=ExoType.I32)
    block = max(SCREENED, options.interleave or 0) * options.platform.vector_width(widest)
    proc, blocks, _ = divided(proc, loop, block, [f"{loop.name()}o", loop.name()])
    loop = blocks.body()[0]
    proc = screen_trips(proc, loop, rare, _counter(options, widest.bits(), block * len(rare)))
    choice = cast(IfCursor, proc.forward(loop).next())
    usual = list(choice.body()) if choice.orelse() else []
    return proc, [Part(cast(ForCursor, s), options) for s in (loop, *usual)]


def _counter(options: Options, width: int, most: int) -> str:
    """A type that counts so far, and takes no more room than the data unless it must."""
    held = {kind.type for kind in options.platform.library.registers}
    fitting = (f"ui{size}" for size in (8, 16) if size >= width and most < 1 << size)
    return next(filter(held.__contains__, fitting), "i64" if width == 64 else "i32")


def _rare(loop: ForCursor) -> list[StmtCursor]:
    """A statement of each branch that changes what a test reads, and so soon stops being taken.

    Of an `if` that does so on both sides, only the side that leaves the loop counts.
    """
    exits, tested = list(_exit_tests(loop)), _tested(loop)
    flags = {a.buffer() for s in exits for a in accesses(s.cond())}
    sides: dict[tuple[IfCursor, bool], dict[StmtCursor, bool]] = {}
    for s in (s for s in shared_writes(loop) if s.buffer() in tested):
        held = [*loops_around(s, loop), s][0]
        if _tests_data(branch := held.parent()) and branch not in exits:
            sides.setdefault((branch, held in branch.body()), {})[held] = s.buffer() in flags
    return [
        next(iter(writes))
        for (branch, side), writes in sides.items()
        if (branch, not side) not in sides or any(writes.values())
    ]


def _exit_tests(scope: StmtCursor) -> Iterator[IfCursor]:
    for s in filter(is_exit_test, inner_stmts(scope)):
        yield from (s, *_exit_tests(s))
