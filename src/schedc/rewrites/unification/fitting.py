"""The call that does what a block does, with the proof that it does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.analysis.instances import same_cell
from schedc.analysis.usage import tests_data
from schedc.arith.terms import Formula, all_of, equal, implies, negate
from schedc.errors import SchedulingError
from schedc.ir.binding import substitute
from schedc.ir.equivalence import same_exprs
from schedc.ir.hints import is_hint, is_required
from schedc.ir.nodes import Call, Expr, Proc, Stmt
from schedc.ir.traverse import walk_stmts
from schedc.rewrites.unification.inference import infer_arguments
from schedc.rewrites.unification.obligations import (
    Given,
    Obligation,
    Pair,
    SameElement,
    SameTruth,
    SameValue,
    SideBySide,
    mismatch,
)


class Fit(NamedTuple):
    call: Call
    hints: list[Stmt]  # the block's hints, as of its first trip, to stand before the call


def fit(
    context: Context, stmts: Sequence[Stmt], callee: Proc, args: tuple[Expr, ...] | None = None
) -> Fit:
    """The arguments are inferred unless given. The callee's preconditions are not proved here."""
    if args is None:
        unknowns = context.callee_with_unknowns(callee)
        args = infer_arguments(_walk(context, stmts, callee, unknowns), unknowns)
    call = Call(callee, args, False, span=stmts[0].span)
    walk = _walk(context, stmts, callee, context.callee(call))
    for obligation in walk.obligations:
        require_met(walk, call, obligation)
    hints = []
    for noop, loops in walk.spare_noops:
        require_mere_hint(noop, callee)
        for loop in reversed(loops):
            (noop,) = substitute([noop], {loop.name: loop.lo})
        if any(map(is_hint, walk_stmts([noop]))):
            hints.append(noop)
    return Fit(replace(call, required=walk.takes_required), hints)


def _walk(context: Context, stmts: Sequence[Stmt], callee: Proc, entry: Context) -> SideBySide:
    walk = SideBySide(callee, context)
    walk.blocks(entry, callee.body, context, stmts, Pair(callee.body[-1], stmts[-1], context))
    return walk


def require_met(walk: SideBySide, call: Call, obligation: Obligation) -> None:
    claim, context = _claim(walk, call, obligation), obligation.at.context
    if claim is False:
        mismatch(call.callee, obligation.at)
    if not context.proves(claim):
        why = "no arguments were found that make them equal"
        mismatch(call.callee, obligation.at, lambda: why + context.counterexample(negate(claim)))


def require_mere_hint(noop: Stmt, callee: Proc) -> None:
    if is_required(noop):
        raise SchedulingError(
            f"`{callee.name}` has no place for a required no-op in the block",
            at=noop,
            hint="replace the statements on each side of it separately",
        )


def _claim(walk: SideBySide, call: Call, obligation: Obligation) -> Formula:
    match obligation:
        case SameValue(theirs, ours):
            return equal(theirs, ours)
        case SameTruth(left, right):
            return left == right or all_of([implies(left, right), implies(right, left)])
        case SameElement(their_view, their_cell, our_view, our_cell):
            their_root, their_cell = their_view.locate(their_cell)
            our_root, our_cell = our_view.locate(our_cell)
            same_buffer = walk.locals.get(their_root, their_root) is our_root
            return same_buffer and same_cell(their_cell, our_cell)
        case Given(name, value):
            argument = next(a for p, a in zip(call.callee.params, call.args) if p.name is name)
            # A control value has an obligation of its own beside this one.
            has_another = value.type.is_control and not tests_data(value)
            return has_another or same_exprs(argument, value)
