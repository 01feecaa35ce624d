"""Simplifying every expression of a procedure, and the loops and ifs that literals decide."""

from __future__ import annotations

from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.usage import index_reads, written_fields
from schedc.handles.procedure import Procedure
from schedc.ir.build import op
from schedc.ir.hints import is_required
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
    operands,
    same_nodes,
    walk_expr,
    walk_stmts,
    with_block,
    with_operands,
)
from schedc.rewrites.editing import finish
from schedc.rewrites.operation import sched_op
from schedc.rewrites.simplification.data_folding import fold_data
from schedc.rewrites.simplification.normal_form import Normalizer

__all__ = ["simplify"]

Known = dict[Expr, Const]
"""What the enclosing `if e == literal` tests say."""


@sched_op([])
def simplify(proc: Procedure) -> Procedure:
    """Put the indices and conditions of the body and the asserts in normal form, and fold literals.

    A sum becomes its constant, then its terms by rising coefficient, ties by name. The ranges of
    loops settle `/`, `%`, `max` and `min` where they can. Under `if e == 3`, `e` becomes `3`. An if
    on a literal is resolved, and a loop with literal bounds and no trips goes. Guards that are
    merely provable are left to `eliminate_dead_code`.

    No result changes by a bit, so on floats `x + 0.0` and `x * 0.0` stay.

    Example:
        def clear(n: size, x: f32[n, 4]):
            for i in seq(0, n):
                for j in seq(0, 2 + 2):
                    x[(4 * i + j) / 4, (4 * i + j) % 4] = 0.0

        p = simplify(p)
    """
    old = proc._ir
    context = Context.signature(old)
    asserts = [Normalizer(context, {}).expr(assertion) for assertion in old.asserts]
    asserts = [a for a in asserts if not (isinstance(a, Const) and a.value)]
    new = with_block(old, "body", _block(old.body, context, {}, old.params))
    if not same_nodes(asserts, old.asserts):
        new = replace(new, asserts=tuple(asserts))
    return finish(proc, new)


def _block(stmts: Block, context: Context, known: Known, setting: tuple[object, ...]) -> list[Stmt]:
    """`setting` holds the signature and the ranges of the enclosing loops.

    A statement remembers the setting in which nothing in it could be simplified.
    """
    result: list[Stmt] = []
    normalizer = Normalizer(context, known)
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
        if s.memo.get("simple in") == (setting, known):
            result.append(s)
        else:
            if normalizer.context is not context or normalizer.known is not known:
                normalizer = Normalizer(context, known)
            new = _stmt(s, normalizer, setting)
            if same_nodes(new, (s,)):
                s.memo["simple in"] = setting, known
            result += new
        context = context.after(s)
    return result


def _stmt(s: Stmt, normalizer: Normalizer, setting: tuple[object, ...]) -> list[Stmt]:
    context, known = normalizer.context, normalizer.known
    new = with_operands(s, [normalizer.expr(e) for e in operands(s)])
    match new:
        case Assign() | Reduce():
            return [with_operands(new, [new.target, fold_data(new.rhs, new.target.type.concrete)])]
        case WriteConfig() if new.rhs.type.is_data:
            return [with_operands(new, [fold_data(new.rhs, new.config.lookup_type(new.field))])]
        case Noop():
            return [with_operands(new, [_folded_operand(e) for e in new.args])]
        case For(lo=Const(lo), hi=Const(hi)) if hi <= lo and _can_go(new.body):
            return []
        case For():
            if index_reads(operands(s)) and not index_reads(operands(new)):
                new = _with_ordered_bounds(context, new)
            inner = (*setting, new.name, new.lo, new.hi)
            return [with_block(new, "body", _block(new.body, context.inside(new), known, inner))]
        case If(Const(taken)) if _can_go(new.orelse if taken else new.body):
            return _block(new.body if taken else new.orelse, context, known, setting)
        case If():
            body = _block(new.body, context, known | _equality(new.cond), setting)
            orelse = _block(new.orelse, context, known, setting)
            return [with_block(with_block(new, "body", body), "orelse", orelse)]
    return [new]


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
