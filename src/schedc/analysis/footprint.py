"""The values that indices take as loops run, and so the box of a buffer that code touches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.analysis.normal_form import normalized
from schedc.ir.binding import expr_symbols, stmt_symbols
from schedc.ir.build import add, as_expr, div, interval, op, sub
from schedc.ir.hints import is_noop
from schedc.ir.node import Sym
from schedc.ir.nodes import Expr, For, Interval, Op, Read, Stmt, Var, Window
from schedc.ir.sums import Sum, expr_of, sum_of
from schedc.ir.traverse import blocks, parts_of

_MOST_CASES = 3  # each `min` that a sum is moved into doubles its length


class Use(NamedTuple):
    """An element or a window, with those of the code's loops that are round it."""

    access: Read | Window
    context: Context
    loops: tuple[For, ...]

    def ends(self, dim: int) -> tuple[Expr | None, Expr | None]:
        """The first and the last index that it takes in a dimension, where they can be found."""
        if not self.access.idx:
            return None, None
        index = self.access.idx[dim]
        first, last = (
            (index.lo, sub(index.hi, 1)) if isinstance(index, Interval) else (index, index)
        )
        return (
            extreme(normalized(first, self.context), self.loops, upper=False),
            extreme(normalized(last, self.context), self.loops, upper=True),
        )

    def is_fixed(self, dim: int) -> bool:
        """Whether it has one index in the dimension, on every trip."""
        if not self.access.idx or isinstance(index := self.access.idx[dim], Interval):
            return False
        return expr_symbols(index).isdisjoint(loop.name for loop in self.loops)


def located(
    context: Context, stmts: Sequence[Stmt], loops: tuple[For, ...] = (), about: Sym | None = None
) -> Iterator[tuple[Stmt, Context, tuple[For, ...]]]:
    """Each statement at any depth, or each that mentions `about`, with the loops round it."""
    for s in stmts:
        if about is None or about in stmt_symbols(s):
            yield s, context, loops
            inner = (*loops, s) if isinstance(s, For) else loops
            for field, block in blocks(s):
                yield from located(context.inside(s, field), block, inner, about)
        context = context.after(s)


def uses_in(context: Context, stmts: Sequence[Stmt], buffer: Sym) -> list[Use]:
    """Where the statements name the buffer, no-ops aside."""
    return [
        Use(e, inner, loops)
        for s, inner, loops in located(context, stmts, about=buffer)
        for e in ([] if is_noop(s) else parts_of(s.operands))
        if isinstance(e, Read | Window) and e.name is buffer
    ]


def hull(context: Context, uses: Sequence[Use], shape: Sequence[Expr]) -> list[Expr]:
    """For each dimension of one buffer, a point or an interval that holds what the uses touch."""
    box: list[Expr] = []
    for dim, extent in enumerate(shape):
        firsts, lasts = zip(*(use.ends(dim) for use in uses))
        lo, hi = _outermost(context, firsts, "<="), _outermost(context, lasts, ">=")
        if lo and lo == hi and all(use.is_fixed(dim) for use in uses):
            box.append(lo)
        else:
            box.append(interval(lo or 0, normalized(add(hi, 1)) if hi else extent))
    return box


def _outermost(context: Context, ends: Sequence[Expr | None], beyond: str) -> Expr | None:
    """The end that provably lies beyond all the others, if there is one."""
    known = [end for end in ends if end and all(map(context.declares, expr_symbols(end)))]
    if len(known) < len(ends):
        return None
    best, *others = candidates = list(dict.fromkeys(known))
    for end in others:
        best = end if context.proves(op(beyond, end, best)) else best
    is_outermost = all(context.proves(op(beyond, best, end)) for end in candidates)
    return normalized(best, context) if is_outermost else None


def extreme(e: Expr, loops: Sequence[For], upper: bool) -> Expr | None:
    """A bound that holds on every trip of the loops, given outermost first. None if there is none.

    Inner variables go first, so that what their ranges share with the index cancels.
    """
    for loop in reversed(loops):
        if (bound := _without(normalized(e), loop, upper)) is None:
            return None
        e = bound
    return normalized(e)


def _without(e: Expr, loop: For, upper: bool) -> Expr | None:
    total = sum_of(e)
    moving = total.only(lambda part: loop.name in expr_symbols(part))
    choices = [part for part in moving.terms if isinstance(part, Op) and part.op in ("min", "max")]
    if len(moving.terms) > 1 and 0 < len(choices) <= _MOST_CASES:
        # `4 * i + min(4, n - 4 * i)` is `min(4 * i + 4, n)`, whose bound is tighter.
        choice, factor = choices[0], total.terms[choices[0]]
        rest = total - Sum[Expr]({choice: factor})
        name = choice.op if factor > 0 else "max" if choice.op == "min" else "min"
        cases = [expr_of(rest.plus(sum_of(arg), factor)) for arg in choice.args]
        return _end_of_part(op(name, *cases), loop, upper)
    bound = total - moving
    for part, factor in moving.terms.items():
        if (end := _end_of_part(part, loop, upper == (factor > 0))) is None:
            return None
        bound = bound.plus(sum_of(end), factor)
    return expr_of(bound)


def _end_of_part(part: Expr, loop: For, upper: bool) -> Expr | None:
    match part:
        case Var():
            return sub(loop.hi, 1) if upper else loop.lo
        case Op("%", (_, divisor)):
            return sub(divisor, 1) if upper else as_expr(0)
        case Op("/", (numerator, divisor)):
            end = _without(numerator, loop, upper)
            return end and div(end, divisor)
        case Op("min" | "max", args):
            a, b = (_without(arg, loop, upper) for arg in args)
            if a and b:
                return op(part.op, a, b)
            if upper == (part.op == "min"):  # either operand bounds it
                return a or b
    return None
