"""What the rewrites of loops and ifs share: headers, trip counts, and the no-ops beside them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from schedc.analysis.checks import check_stmts
from schedc.analysis.context import Context
from schedc.analysis.usage import index_reads, written_fields
from schedc.handles.procedure import Procedure
from schedc.handles.upkeep import as_refusal
from schedc.ir.binding import free_symbols, rename
from schedc.ir.build import (
    Operand,
    add,
    as_expr,
    constant_value,
    fresh,
    op,
    or_pass,
    pass_stmt,
    sub,
)
from schedc.ir.hints import without_noops
from schedc.ir.node import LoopMode, Sym
from schedc.ir.nodes import Expr, For, If, Read, ReadConfig, Stmt
from schedc.ir.paths import Region
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, walk_expr, walk_exprs
from schedc.rewrites.editing import edit

Scope = TypeVar("Scope", For, If)


def restructure(
    proc: Procedure, region: Region, stmts: Sequence[Stmt], *, merges_noops: bool = False
) -> Procedure:
    """`edit`, for the same statements under new loops and ifs.

    Their bounds follow from the old ones, unless they rest on what is known about a config field.
    """
    reprove = any(map(written_fields, stmts))
    return edit(proc, region, stmts, reprove=reprove, merges_noops=merges_noops)


# Building


def branch(cond: Expr, body: Iterable[Stmt], orelse: Iterable[Stmt] = ()) -> If:
    return If(cond, or_pass(body), tuple(orelse), span=cond.span)


def header(scope: Scope) -> Scope:
    """The loop or if with nothing in it."""
    if isinstance(scope, If):
        return replace(scope, body=(pass_stmt(),), orelse=())
    return replace(scope, body=(pass_stmt(),))


def twin(scope: Scope) -> Scope:
    """A second loop or if of the same header. The statements in it keep their identities."""
    if isinstance(scope, If):
        return fresh(scope)
    name = scope.name.copy()
    return replace(scope, name=name, body=rename(scope.body, {scope.name: name}), tag=object())


def with_shared_mode(context: Context, loop: For, other: For) -> For:
    """A loop that has taken in `other` keeps a mode that both had, or `par` where that is safe."""
    if loop.mode is other.mode:
        return loop
    from schedc.analysis.races import find_race

    if loop.mode is LoopMode.PAR and not find_race(context, loop):
        return loop
    return replace(loop, mode=LoopMode.SEQ)


# Trips


def extent(loop: For) -> Expr:
    """`hi - lo`. It may be negative if the loop is bounded by data."""
    return loop.hi if constant_value(loop.lo) == 0 else sub(loop.hi, loop.lo)


def trip_count(context: Context, loop: For) -> Expr:
    if index_reads((loop.lo, loop.hi)) and not context.proves(op("<=", loop.lo, loop.hi)):
        return op("max", 0, extent(loop))
    return extent(loop)


def on_trip(loop: For, number: Operand) -> Expr:
    """The loop variable's value on a trip, counted from 0."""
    return as_expr(number) if constant_value(loop.lo) == 0 else add(loop.lo, number)


def runs(loop: For) -> Expr:
    return op(">", loop.hi, loop.lo)


def once(context: Context, loop: For) -> Block:
    """The body without its loop, under an `if` unless the loop is sure to run."""
    return loop.body if context.proves(runs(loop)) else (branch(runs(loop), loop.body),)


def uses(stmts: Block, variable: Sym) -> bool:
    """Whether anything but a no-op mentions the variable."""
    return variable in free_symbols(stmts) and variable in free_symbols(without_noops(stmts))


# Checks


def _reads_state(e: Expr) -> bool:
    """Indices from data do not count: nothing writes their buffers."""
    return any(
        isinstance(part, ReadConfig) or (isinstance(part, Read) and part.type.is_data)
        for part in walk_expr(e)
    )


def require_unchanged(context: Context, exprs: Iterable[Expr], by: Stmt) -> None:
    """Refuse unless the bounds or conditions have one value before, during and after `by`."""
    for e in filter(_reads_state, exprs):
        from schedc.analysis.dependence import require_commute

        test = branch(e if e.type is Scalar.BOOL else op("==", e, 0), ())
        require_commute(
            context,
            [by],
            [test],
            f"`{expr_text(e)}` keeps its value, which this rewrite would read at another time",
            hint="move the write out of the way first",
        )


def require_valid_header(context: Context, scope: Scope) -> None:
    """Refuse unless a new or moved header reads within bounds, and a loop's range is in order."""
    with as_refusal():
        check_stmts(context, [header(scope)])


# No-ops


def can_cross(noop: Stmt, stmt: Stmt) -> bool:
    """Whether a no-op's operands mean the same before, within and after the statement."""
    written = written_fields(stmt)
    reads = (e for e in walk_exprs([noop]) if isinstance(e, ReadConfig))
    return not written or all((e.config, e.field) not in written for e in reads)


class Beside(NamedTuple):
    """The no-ops on each side of the one other statement of a list, ready to move into it."""

    before: Block
    after: Block

    @staticmethod
    def of(stmt: Stmt, block: Block) -> Beside:
        position = block.index(stmt)
        sides = block[:position], block[position + 1 :]
        return Beside(*(tuple([s for s in side if can_cross(s, stmt)]) for side in sides))

    def round(self, stmts: Block) -> Block:
        return (*self.before, *stmts, *self.after)
