"""Bringing a reduction to the form of a product: one update, of factors that are read directly."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from schedc import ExoType, Index, Procedure, SchedulingError, Window
from schedc.authoring import primitives
from schedc.authoring.cursors import (
    AllocCursor,
    AssignCursor,
    BinaryOpCursor,
    Cursor,
    ExprCursor,
    ForCursor,
    ReadCursor,
    ReduceCursor,
)
from schedc.errors import SchedcTypeError
from schedc.stdlib.arguments import expect_count
from schedc.stdlib.blocking.nest import Axis, Nest
from schedc.stdlib.lanes import spell_out_conversions
from schedc.stdlib.traversal import Use, Write, accesses, children, lineage, reads_in, writes_in

MOST_INLINED = 16


class Product:
    """A reduction, and the part that each loop of its nest plays. `sides` ends with the columns."""

    def __init__(self, proc: Procedure, update: Write, top: ForCursor, sides: list[ForCursor]):
        if not update.reduction():
            raise SchedulingError(f"`{update.heading()}` is not a reduction", at=update.span())
        is_nested = all(loop in lineage(update) and top in lineage(loop) for loop in sides)
        if len(set(sides)) < len(sides) or not is_nested:
            raise SchedulingError(
                f"the rows and columns must be two loops round it, within loop `{top.name()}`",
                at=update.span(),
            )
        self.nest = nest = Nest(*as_one_update(proc, update, top))
        self.top, self.sides = nest.axis_of(top), [nest.axis_of(loop) for loop in sides]
        self.summed = nest.summed(nest.below(self.top))
        if not self.summed or set(self.sides) & set(self.summed):
            raise SchedulingError(
                "the rows and columns must move the target, and some other loop must not",
                at=update.span(),
            )
        regroup(nest, self.sides)


def as_one_update(proc: Procedure, stmt: Write, within: ForCursor) -> tuple[Procedure, Write]:
    """With the sums beside it merged into it, no `R`, no local of the loop on its right, and a
    cast on each narrow integer."""
    for buffer in dict.fromkeys(use.buffer() for use in accesses(proc.forward(stmt))):
        if buffer.type() is ExoType.R:
            proc = primitives.set_precision(proc, buffer, "f32")
    proc, stmt = _as_sum(proc, stmt)
    for side in (0, 1), (1, 0):
        while len(pair := stmt.expand(*side)) == 2 and _are_alike(pair):
            proc = primitives.merge_writes(proc, pair)
            stmt = proc.forward(pair)[0]
    for _ in range(MOST_INLINED):
        if not (setter := next(_setters(proc.forward(stmt), proc.forward(within)), None)):
            break
        proc = primitives.inline_assign(proc, setter)
        with suppress(SchedulingError):
            proc = primitives.delete_buffer(proc, setter.buffer())
    reads = [use.type() for use in accesses(proc.forward(stmt).rhs())]
    if stmt.type() is ExoType.I32 and any(t.is_integer() and t.bits() < 32 for t in reads):
        was_sum = isinstance(stmt, ReduceCursor)
        proc = spell_out_conversions(proc, block := proc.forward(stmt).as_block())
        return _as_sum(proc, proc.forward(block)[0]) if was_sum else (proc, proc.forward(block)[0])
    return proc, proc.forward(stmt)


def _are_alike(stmts: Iterable[Cursor]) -> bool:
    return all(isinstance(s, ReduceCursor) for s in stmts) and len(set(map(Window, stmts))) == 1


def _as_sum(proc: Procedure, stmt: Write) -> tuple[Procedure, Write]:
    """`x = e + x` becomes `x += e`."""
    stmt = proc.forward(stmt)
    if isinstance(stmt, AssignCursor) and stmt.reduction() == "+" and is_op(stmt.rhs(), "+"):
        with suppress(SchedulingError):
            is_last = any(a.buffer() == stmt.buffer() for a in accesses(children(stmt.rhs())[1]))
            swapped = primitives.commute_expr(proc, stmt.rhs()) if is_last else proc
            proc = primitives.fold_into_reduce(swapped, stmt)
    return proc, proc.forward(stmt.as_block())[0]


def _setters(stmt: Write, within: ForCursor) -> Iterator[AssignCursor]:
    """The assignments that give the statement the scalars of the loop that it reads."""
    for read in accesses(stmt.rhs()):
        alloc = read.buffer()
        is_local = isinstance(alloc, AllocCursor) and within.is_ancestor_of(alloc)
        if isinstance(alloc, AllocCursor) and is_local and not alloc.is_tensor():
            match [write for write in writes_in(alloc.expand(0, None)) if write.buffer() == alloc]:
                case [AssignCursor() as setter] if setter.parent() in lineage(stmt):
                    yield setter


def is_op(e: Cursor, *names: str) -> bool:
    return isinstance(e, BinaryOpCursor) and e.op() in names


def regroup(nest: Nest, axes: list[Axis]) -> None:
    """Make each product of several factors one of two: all that the rows move, and all the rest."""
    for _ in range(MOST_INLINED):
        mixed = (e for e in _data(nest.stmt.rhs()) if len(nest.moving(e, axes)) == 2)
        for e in (e for e in mixed if is_op(e, "*")):
            sides = [len(nest.moving(part, axes)) for part in children(e)]
            inner = children(e)[sides.index(2)] if sides.count(2) == 1 else None
            if inner is None or not is_op(inner, "*") or inner.type() is not e.type():
                continue
            outer = children(e)[1 - sides.index(2)]
            wanted = nest.moving(outer, axes) or axes[:1]
            mates = [p for p in children(inner) if nest.moving(p, axes) in (wanted, [])]
            if mates:  # x * (mate * y) becomes (x * mate) * y
                swaps = [e] * (sides[0] == 2) + [inner] * (mates[0] != children(inner)[0])
                if swaps:
                    nest.apply(primitives.commute_expr, swaps)
                nest.apply(primitives.left_reassociate_expr, e)
                break
        else:
            return


def _data(e: ExprCursor) -> Iterator[ExprCursor]:
    """Its parts, outermost first, indices aside."""
    yield e
    for part in () if isinstance(e, ReadCursor) else children(e):
        yield from _data(part)


def operands(stmt: Write, is_whole: Callable[[ExprCursor], bool]) -> list[list[ExprCursor]]:
    """The largest parts of the right side that pass the test, each with its copies."""
    found: list[list[ExprCursor]] = []

    def visit(e: ExprCursor) -> None:
        is_apart = not any(is_target(read, stmt) for read in accesses(e))
        if not (is_apart and e.type().is_numeric() and is_whole(e)):
            for part in () if isinstance(e, ReadCursor) else children(e):
                visit(part)
        elif same := next((group for group in found if group[0].is_same_as(e)), None):
            same.append(e)
        else:
            found.append([e])

    visit(stmt.rhs())
    return found


def is_target(read: Cursor, stmt: Write) -> bool:
    return isinstance(read, ReadCursor) and Window(read) == Window(stmt)


def arrays(code: Cursor) -> list[ReadCursor]:
    """The elements that it reads at places that no data decides."""
    return [read for read in reads_in(code) if len(read.idx()) and not any(accesses(read.idx()))]


def is_dense(uses: Iterable[Use], loop: ForCursor) -> bool:
    """Whether the loop takes each array an element at a time, or more slowly."""
    for use in uses:
        *others, last = map(Index, use.idx()) if len(use.idx()) else [Index(0)]
        if any(i.depends_on(loop) for i in others) or last.coefficient(loop) not in (0, 1, None):
            return False
    return True


def name_of(e: ExprCursor) -> str:
    return next((read.name() for read in arrays(e)), "value")


def expect_tile(tile: Sequence[int]) -> None:
    if not isinstance(tile, list | tuple) or len(tile) != 2:
        raise SchedcTypeError(f"`tile` must be two numbers, not {tile!r}")
    for count in tile:
        expect_count(count, "tile")
