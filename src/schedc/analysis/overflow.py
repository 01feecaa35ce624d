"""Proofs are over unbounded integers, and C has 64 bits. Large literals must not tell them apart.

Only a procedure that has one is looked at closely. docs/soundness.md states the limit.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod

from schedc.analysis.context import Context
from schedc.arith.terms import Affine, Formula, Lookup, all_of, at_most, atoms, negate, within
from schedc.errors import LimitError, warn
from schedc.ir.expansion import expansion
from schedc.ir.hints import is_noop
from schedc.ir.limits import require_expanded_count
from schedc.ir.nodes import Alloc, Call, Const, Expr, For, ForAll, If, Interval, Op, Proc, Stmt, Var
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, blocks, walk_stmts

LARGE = 1 << 24
MAX_ELEMENTS = 1 << 48

# An input is taken to lie within the first bound that the asserts allow.
_MODEST = (1 << 30, 1 << 40, 1 << 50, 1 << 62)
_TINY = tuple(1 << bits for bits in range(4, 64, 2))


def check_index_range(proc: Proc) -> None:
    """Warn of index arithmetic that may pass 64 bits, and refuse it if even tiny inputs do that."""
    if _has_large_literal(proc):
        try:
            _check_proc(proc, _MODEST)
        except LimitError as error:
            _check_proc(proc, _TINY)
            warn(f"the C of `{proc.name}` is wrong for large inputs: {error}")


def _check_proc(proc: Proc, bounds: Sequence[int]) -> None:
    context = _with_bounded_inputs(proc, bounds)
    for assertion in proc.asserts:
        _check_expr(context, assertion, bounds[0])
        context = context.assuming(assertion)
    _check_block(context, proc.body, bounds[0])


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


def _check_block(context: Context, stmts: Block, bound: int) -> None:
    for s in stmts:
        if not is_noop(s):  # the address of a hint is computed so that it may wrap
            _check_stmt(context, s, bound)
        context = context.after(s)


def _check_stmt(context: Context, s: Stmt, bound: int) -> None:
    for e in s.operands:
        _check_expr(context, e, bound)
    if isinstance(s, For | If):
        for field, block in blocks(s):
            _check_block(context.inside(s, field), block, bound)
    elif isinstance(s, Call) and s.callee.instr is None:
        require_expanded_count(expansion(s.callee).statements, s)
        _check_block(context.callee(s), s.callee.body, bound)
    elif isinstance(s, Alloc):
        count = prod(max(context.facts.least(extent) or 1, 1) for extent in context.cell(s.shape))
        if count > MAX_ELEMENTS:
            raise LimitError(
                f"`{s.name}` has at least {count:,} elements; the limit is 2^48",
                at=s,
                hint="give it smaller extents",
            )


def _check_expr(context: Context, e: Expr, bound: int) -> None:
    parts: Iterable[Expr] = e.operands
    match e:
        case Op("and" | "or", (first, second)):  # C evaluates the second only if it must
            _check_expr(context, first, bound)
            test = context.formula(first)
            context, parts = context.assuming(test if e.op == "and" else negate(test)), [second]
        case ForAll():
            return  # it is not in the function's body
        case Interval():
            parts = [e.lo]  # nor is the end of a slice
    for part in parts:
        _check_expr(context, part, bound)
    if isinstance(e, Op) and e.type.is_index and e.op in ("+", "-", "*", "neg"):
        require_in_range(context, e, bound)


def require_in_range(context: Context, e: Expr, bound: int) -> None:
    least, greatest = Scalar.INDEX.limits
    term = context.term(e)
    fits = within(least, term, greatest + 1)
    # Strides, config fields and indices from data are inputs too.
    terms = [term, *(end for loop in context.loops for end in (loop.lo, loop.hi))]
    for atom in dict.fromkeys(a for t in terms for a in atoms(t) if isinstance(a, Lookup)):
        context = context.assuming(_bounded(Affine.of(atom), bound))
    context.require(
        fits,
        f"`{expr_text(e)}` fits in an index, which has 64 bits",
        culprits=[(e, "")],
        hint="use a smaller literal, or bound the arguments with an assert",
        error=LimitError,
    )
