"""Simplifying every expression of a procedure, and the loops and ifs whose outcome is certain."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.usage import index_reads, written_fields
from schedc.arith.terms import Formula, IsZero, Quotient, at_most, equal, negate
from schedc.handles.cursors import BlockCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import ForCursor
from schedc.ir.binding import substitute
from schedc.ir.build import as_expr, negation, op
from schedc.ir.hints import is_pass, is_required
from schedc.ir.node import LoopMode
from schedc.ir.nodes import (
    Assign,
    Const,
    Expr,
    For,
    If,
    Noop,
    Op,
    ReadConfig,
    Reduce,
    Stmt,
    WriteConfig,
)
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import (
    Block,
    blocks,
    operands,
    same_nodes,
    walk_expr,
    walk_stmts,
    with_block,
    with_operands,
)
from schedc.rewrites.editing import edit, finish
from schedc.rewrites.simplification.data_folding import fold_data
from schedc.rewrites.simplification.normal_form import Normalizer, SimplifyNormalizer, decided

Known = dict[Expr, Const]
"""What the enclosing `if e == literal` tests say."""


def simplify(proc: Procedure) -> Procedure:
    old = proc._ir
    context = Context.signature(old)
    asserts = [SimplifyNormalizer(context, {}).expr(assertion) for assertion in old.asserts]
    asserts = [a for a in asserts if not (isinstance(a, Const) and a.value)]
    new = with_block(old, "body", _Simplifier().block(old.body, context, {}))
    if not same_nodes(asserts, old.asserts):
        new = replace(new, asserts=tuple(asserts))
    return finish(proc, new)


def tidy(
    proc: Procedure, block: BlockCursor | None, keep_loops: bool | list[ForCursor]
) -> Procedure:
    block = block or proc.body()
    kept = keep_loops if isinstance(keep_loops, bool) else [s._node.tag for s in keep_loops]
    tidier = _Tidier(kept)
    stmts = tidier.block(block._stmts, Context.at(proc._ir, block._path), {})
    return edit(proc, block._region, stmts)


class _Simplifier:
    style: type[Normalizer] = SimplifyNormalizer
    spared = 0  # how many loops have stayed only because they were to be kept
    memo_key = "simple under"  # the facts under which a statement had nothing to simplify

    def block(self, stmts: Block, context: Context, known: Known) -> list[Stmt]:
        result: list[Stmt] = []
        normalizer = self.style(context, known)
        for s in stmts:
            if known and (fields := written_fields(s)):
                known = {
                    e: literal
                    for e, literal in known.items()
                    if not any(
                        isinstance(part, ReadConfig) and (part.config, part.field) in fields
                        for part in walk_expr(e)
                    )
                }
            setting = context.facts.formulas, known
            if s.memo.get(self.memo_key) == setting:
                result.append(s)
            else:
                if normalizer.context is not context or normalizer.known is not known:
                    normalizer = self.style(context, known)
                spared, new = self.spared, self._stmt(s, normalizer)
                if same_nodes(new, (s,)) and spared == self.spared:
                    s.memo[self.memo_key] = setting
                result += new
            context = context.after(s)
        return result

    def _stmt(self, s: Stmt, normalizer: Normalizer) -> list[Stmt]:
        context, known = normalizer.context, normalizer.known
        new = with_operands(s, [normalizer.expr(e) for e in operands(s)])
        match new:
            case Assign() | Reduce():
                rhs = fold_data(new.rhs, new.target.type.concrete)
                return [with_operands(new, [new.target, rhs])]
            case WriteConfig() if new.rhs.type.is_data:
                return [with_operands(new, [fold_data(new.rhs, new.config.lookup_type(new.field))])]
            case Noop():
                return [with_operands(new, [_folded_operand(e) for e in new.args])]
            case For():
                if index_reads(operands(s)) and not index_reads(operands(new)):
                    new = _with_ordered_bounds(context, new)
                return self.loop(new, context, known)
            case If():
                return self.branch(new, context, known)
        return [new]

    def loop(self, s: For, context: Context, known: Known) -> list[Stmt]:
        match s:
            case For(lo=Const(lo), hi=Const(hi)) if hi <= lo and _can_go(s.body):
                return []
        return self.inside_loop(s, context, known)

    def inside_loop(self, s: For, context: Context, known: Known) -> list[Stmt]:
        return [with_block(s, "body", self.block(s.body, context.inside(s), known))]

    def branch(self, s: If, context: Context, known: Known) -> list[Stmt]:
        match s:
            case If(Const(taken)) if _can_go(s.orelse if taken else s.body):
                return self.block(s.body if taken else s.orelse, context, known)
        then, otherwise = self.sides(s, context)
        body = self.block(s.body, then, known | _equality(s.cond))
        orelse = self.block(s.orelse, otherwise, known)
        return [with_block(with_block(s, "body", body), "orelse", orelse)]

    def sides(self, s: If, context: Context) -> tuple[Context, Context]:
        return context, context


class _Tidier(_Simplifier):
    style, memo_key = Normalizer, "tidy under"

    def __init__(self, kept: bool | list[object]) -> None:
        self.kept = kept if isinstance(kept, bool) else frozenset(kept)  # the loops' tags

    def loop(self, s: For, context: Context, known: Known) -> list[Stmt]:
        trips, facts = context.term(s.hi) - context.term(s.lo), context.facts
        # Bounds settle a loop's length, unless it follows from what divides what.
        proves = facts.proves if any(map(_is_divisibility, facts.formulas)) else facts.evidently
        is_dead = proves(at_most(trips, 0))
        # The start is read once, so it may stand for the variable only if no field can change it.
        if not is_dead and (written_fields(s) or not proves(equal(trips, 1))):
            result = self.inside_loop(s, context, known)
            return result if _unless_empty(result) or self._spares(s) else []
        if self._spares(s):  # within a dead loop, anything at all could be proved
            return [s] if is_dead else self.inside_loop(s, context, known)
        if is_dead:
            return [] if _can_go(s.body) else [s]
        return self.block(substitute(s.body, {s.name: s.lo}), context, known)

    def _spares(self, s: For) -> bool:
        """Whether a loop that could go is to stay."""
        is_kept = self.kept if isinstance(self.kept, bool) else s.tag in self.kept
        self.spared += is_kept
        return is_kept or s.mode not in (LoopMode.SEQ, LoopMode.PAR)

    def branch(self, s: If, context: Context, known: Known) -> list[Stmt]:
        cond = _undecided_part(s.cond, context)
        if isinstance(cond, Const) and not _can_go(s.orelse if cond.value else s.body):
            return [s]
        if cond == as_expr(True):
            known = known | _equality(s.cond)
        return _unless_empty(super().branch(with_operands(s, [cond]), context, known))

    def sides(self, s: If, context: Context) -> tuple[Context, Context]:
        return context.inside(s), context.inside(s, "orelse") if s.orelse else context


def _is_divisibility(fact: Formula) -> bool:
    return isinstance(fact, IsZero) and Quotient in map(type, fact.term.terms)


def _unless_empty(stmts: list[Stmt]) -> list[Stmt]:
    """Without the loops and ifs that hold nothing but `pass`."""
    return [
        s for s in stmts if not blocks(s) or not all(is_pass(t) for _, b in blocks(s) for t in b)
    ]


def _undecided_part(cond: Expr, context: Context) -> Expr:
    """The condition without the tests whose outcome is certain: a literal, if the whole is."""
    match cond:
        case Op("and" | "or" as joint, (first, second)):
            first = _undecided_part(first, context)
            reached = context.assuming(first if joint == "and" else negation(first))
            cond = decided(with_operands(cond, [first, _undecided_part(second, reached)]))
    if not isinstance(cond, Const):
        formula = context.formula(cond)
        for outcome, claim in (True, formula), (False, negate(formula)):
            if context.proves(claim):
                return as_expr(outcome)
    return cond


def _folded_operand(e: Expr) -> Expr:
    return e if e.type.is_control or e.type is Scalar.LITERAL else fold_data(e, e.type.concrete)


def _can_go(dead: Block) -> bool:
    return not any(map(is_required, walk_stmts(dead)))


def _with_ordered_bounds(context: Context, loop: For) -> For:
    """Only a loop that is bounded by data may have hi < lo, and this one no longer is."""
    if context.facts.evidently(context.formula(op("<=", loop.lo, loop.hi))):
        return loop
    return replace(loop, hi=op("max", loop.lo, loop.hi))


def _equality(cond: Expr) -> Known:
    match cond:
        case Op("==", (e, Const() as literal) | (Const() as literal, e)):
            # Data may change under the `if`, and a stride has no literal to stand for it.
            if all(part.type.is_control for part in walk_expr(e)) and e.type is not Scalar.STRIDE:
                return {e: literal}
    return {}
