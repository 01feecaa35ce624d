"""Proofs are over unbounded integers, and C has 64 bits. Nothing may tell the two apart.

Only a procedure that has a large literal, or an index from 64-bit data, is looked at closely.
Data may have any value of its type. docs/soundness.md states the limit on the other inputs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.analysis.integers import Computed
from schedc.analysis.tracking import tracking
from schedc.analysis.usage import computes_indices, index_buffers, index_reads
from schedc.analysis.views import Cell
from schedc.arith.terms import (
    Affine,
    Formula,
    Lookup,
    all_of,
    any_of,
    at_most,
    atoms,
    equal,
    within,
)
from schedc.errors import LimitError, warn
from schedc.ir.build import constant_value, literal, op
from schedc.ir.expansion import expansion
from schedc.ir.hints import is_noop
from schedc.ir.limits import require_expanded_count
from schedc.ir.nodes import (
    Alloc,
    Call,
    Cast,
    Const,
    Expr,
    For,
    ForAll,
    Interval,
    Op,
    Proc,
    Read,
    Stmt,
    Var,
)
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, blocks, walk_stmts, with_block, with_operands

LARGE = 1 << 24
MAX_ELEMENTS = 1 << 48

# An input is taken to lie within the first bound that the asserts allow.
_MODEST = (1 << 30, 1 << 40, 1 << 50, 1 << 62)
_TINY = tuple(1 << bits for bits in range(4, 64, 2))


# Each leaves more room than the last for the arithmetic that follows it.
_CLAMPS = (1 << 62, 1 << 58, 1 << 52)
_FITS = "within 64 bits"
_ENDLESS = 1 << 50  # no loop gets through so many trips


def within_64_bits(proc: Proc) -> Proc:
    """The procedure, with data clamped or reduced wherever that spares an index from overflow.

    What may still overflow draws a warning, and is refused if it does even for tiny arguments.
    """
    if _FITS in proc.memo:
        return proc
    wide = {p.name for p in proc.params if p.type.is_integer and p.type.bits == 64}
    takes_data = computes_indices(proc) or (wide and wide & index_buffers(proc))
    if not (takes_data or _has_large_literal(proc)):
        return proc
    try:
        body = _checked_body(proc, _MODEST)
    except LimitError as error:
        body = _checked_body(proc, _TINY)
        warn(f"the C of `{proc.name}` is wrong for large inputs: {error}")
    return with_block(proc, "body", body)


def known_to_fit(proc: Proc) -> Proc:
    """Mark a procedure whose indices are those of one that `within_64_bits` has given."""
    proc.memo[_FITS] = True
    return proc


def _checked_body(proc: Proc, bounds: Sequence[int]) -> Block:
    context, checker = _with_bounded_inputs(proc, bounds), _Checker(bounds[0])
    for assertion in proc.asserts:
        if not index_reads([assertion]):  # the others are not in the function's body
            checker.expr(context, assertion)
        context = context.assuming(assertion)
    return checker.block(tracking(context) if computes_indices(proc) else context, proc.body)


def _has_large_literal(proc: Proc) -> bool:
    """This runs at every emission, so it is one flat loop with few calls."""
    parts = list(proc.asserts)
    for s in walk_stmts(proc.body):
        parts += s.operands
        if type(s) is Alloc and s.shape[1:] and prod(map(_weight, s.shape)) >= LARGE:
            return True
    for e in parts:
        if type(e) is Op:
            parts += (args := e.args)
            is_nested = e.op == "*" and (type(args[0]) is Op or type(args[1]) is Op)
            if is_nested and e.type.is_control and _weight(e) >= LARGE:
                return True
        elif type(e) is Const:
            if e.type.is_control and abs(e.value) >= LARGE:
                return True
        elif type(e) is not Var:
            parts += e.operands
    return False


def _weight(e: Expr) -> int:
    """The greatest product of literal factors in an index."""
    if isinstance(e, Op):
        weights = map(_weight, e.args)
        return prod(weights) if e.op == "*" else max(weights)
    return max(abs(int(e.value)), 1) if isinstance(e, Const) else 1


def _bounded(term: Affine, bound: int) -> Formula:
    return all_of([at_most(-bound, term), at_most(term, bound)])


def _with_bounded_inputs(proc: Proc, bounds: Sequence[int]) -> Context:
    """Each array fits in memory and each argument is small, as far as the asserts allow."""
    context, asserted = Context.signature(proc), Context.entry(proc).facts
    choices = [
        [_bounded(Affine.of(p.name), bound) for bound in bounds]
        for p in proc.params
        if p.type.is_index
    ]
    choices += [[at_most(context.term(e), MAX_ELEMENTS)] for p in proc.params for e in p.shape]
    for options in choices:
        fact = next(filter(asserted.allows, options), True)
        context, asserted = context.assuming(fact), asserted.assume(fact)
    return context


class _Checker(NamedTuple):
    """Each method gives what it was given, mended if need be, or raises `LimitError`."""

    bound: int  # on strides and config fields

    def block(self, context: Context, stmts: Block) -> Block:
        result = []
        for s in stmts:
            # The address of a hint is computed so that it may wrap.
            result.append(s if is_noop(s) else self.stmt(context, s))
            context = context.after(s)
        return tuple(result)

    def stmt(self, context: Context, s: Stmt) -> Stmt:
        if isinstance(s, For):
            s = self.loop_head(context, s)
        else:
            s = with_operands(s, [self.expr(context, e) for e in s.operands])
        if isinstance(s, Call) and s.callee.instr is None:
            require_expanded_count(expansion(s.callee).statements, s)
            self.block(context.callee(s), s.callee.body)
        elif isinstance(s, Alloc):
            _require_allocatable(context, s)
        for field, block in blocks(s):
            s = with_block(s, field, self.block(context.inside(s, field), block))
        return s

    def loop_head(self, context: Context, s: For) -> For:
        def checked(bounds: Iterable[Expr]) -> For:
            return with_operands(s, [self.expr(context, e) for e in bounds])

        try:
            return checked(s.operands)
        except LimitError:
            for limit in _CLAMPS:
                bounds = [_clamped(context, e, limit) for e in s.operands]
                if context.proves(_same_trips(context.cell(s.operands), context.cell(bounds))):
                    with suppress(LimitError):
                        return checked(bounds)
            raise

    def expr(self, context: Context, e: Expr) -> Expr:
        try:
            return self.parts(context, e)
        except LimitError:
            for other in _alternatives(context, e):
                if context.proves(op("==", e, other)):
                    with suppress(LimitError):
                        return self.parts(context, other)
            raise

    def parts(self, context: Context, e: Expr) -> Expr:
        if isinstance(e, Interval):  # the end of a slice is not in the function's body
            return with_operands(e, [self.expr(context, e.lo), e.hi])
        if isinstance(e, ForAll):
            return e
        checked = {id(part): self.expr(inner, part) for inner, part in context.operands(e)}
        is_arithmetic = isinstance(e, Op) and e.op in ("+", "-", "*", "neg")
        if e.type.is_index and (is_arithmetic or _is_unsigned_64(context, e)):
            require_in_range(context, e, self.bound)
        return with_operands(e, [checked[id(part)] for part in e.operands])


def _alternatives(context: Context, e: Expr) -> Iterator[Expr]:
    """Other ways to write a comparison, an extreme or a division. Each may or may not be equal."""
    if not (isinstance(e, Op) and e.args[0].type.is_index):
        return
    first, last = e.args[0], e.args[-1]
    constant = constant_value(last)
    if _is_unsigned_64(context, first) and e.op in ("%", "/", "min") and constant is not None:
        name = "//" if e.op == "/" else e.op
        yield Cast(op(name, replace(first, type=Scalar.UI64), literal(constant)), Scalar.INDEX)
    if e.op == "%":
        yield op("%", _with_data(context, first, lambda value: op("%", value, last)), last)
    elif e.type.is_bool or e.op in ("max", "min"):
        yield from (_clamped(context, e, limit) for limit in _CLAMPS)


def _clamped(context: Context, e: Expr, limit: int) -> Expr:
    return _with_data(context, e, lambda value: op("max", op("min", value, limit), -limit))


def _with_data(context: Context, e: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """With each value changed that comes from data: an element, or a counter that one bounds."""
    if isinstance(e, Op):
        return with_operands(e, [_with_data(context, arg, change) for arg in e.args])
    if isinstance(e, Var):
        ends = [end for loop in context.loops if loop.variable is e.name for end in loop[1:]]
        return change(e) if any(type(a) is Lookup for end in ends for a in atoms(end)) else e
    return change(e) if isinstance(e, Read | Cast) else e


def _same_trips(old: Cell, new: Cell) -> Formula:
    (lo, hi), (new_lo, new_hi) = old, new
    are_empty = all_of([at_most(hi, lo), at_most(new_hi, new_lo)])
    are_endless = all_of([at_most(lo + _ENDLESS, hi), at_most(lo + _ENDLESS, new_hi)])
    return any_of(
        [are_empty, all_of([equal(lo, new_lo), any_of([equal(hi, new_hi), are_endless])])]
    )


def _is_unsigned_64(context: Context, e: Expr) -> bool:
    return type(e) is Read and context.buffer(e.name).storage.type is Scalar.UI64


def _require_allocatable(context: Context, s: Alloc) -> None:
    count = prod(max(context.facts.least(extent) or 1, 1) for extent in context.cell(s.shape))
    if count > MAX_ELEMENTS:
        raise LimitError(
            f"`{s.name}` has at least {count:,} elements; the limit is 2^48",
            at=s,
            hint="give it smaller extents",
        )


def require_in_range(context: Context, e: Expr, bound: int) -> None:
    least, greatest = Scalar.INDEX.limits
    term = context.term(e)
    fits = within(least, term, greatest + 1)
    terms = [term, *(end for loop in context.loops for end in (loop.lo, loop.hi))]
    lookups = dict.fromkeys(a for t in terms for a in atoms(t) if isinstance(a, Lookup))
    for atom in lookups:
        # A callee's variables are not followed here, but are when it is emitted itself.
        is_unfollowed = isinstance(atom.function, Computed) and context.values is None
        if atom.greatest is None or is_unfollowed:
            context = context.assuming(_bounded(Affine.of(atom), bound))
    has_data = any(atom.greatest is not None for atom in lookups)
    context.require(
        fits,
        f"`{expr_text(e)}` fits in an index, which has 64 bits",
        culprits=[(e, "")],
        hint="bound the data first, with an assert or an `if` that tests one element alone"
        if has_data
        else "use a smaller literal, or bound the arguments with an assert",
        error=LimitError,
    )
