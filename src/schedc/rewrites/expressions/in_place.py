"""Rewriting expressions in place."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from schedc.analysis.bit_vectors import same_integers
from schedc.analysis.checks import check_stmts
from schedc.analysis.context import Context
from schedc.analysis.flow import require_set
from schedc.cursors.places import ExprPlace, StmtPlace, walk_routes
from schedc.errors import SchedcTypeError, SchedulingError
from schedc.handles.cursors import BlockCursor, Cursor, ExprCursor, StmtCursor
from schedc.handles.fragments import Wanted, new_expression
from schedc.handles.procedure import Procedure
from schedc.handles.upkeep import as_refusal
from schedc.ir.build import constant_value, op, pass_stmt
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Assign,
    Expr,
    ExternCall,
    If,
    Interval,
    Op,
    Param,
    Proc,
    Read,
    Reduce,
    Stmt,
)
from schedc.ir.operators import OPERATORS
from schedc.ir.paths import Region, stmt_at, walk_paths
from schedc.ir.precision import settle_precision
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import blocks, operands, parts_of, walk_expr, with_block, with_operands
from schedc.rewrites.editing import edit, finish
from schedc.rewrites.expressions.exactness import cast, plainest, require_chosen_precisions
from schedc.rewrites.expressions.sites import at_each, rewritten, sites_of


def _sum_or_product(cursor: ExprCursor) -> Op:
    e = cursor._node
    if not (isinstance(e, Op) and e.op in ("+", "*")):
        raise SchedcTypeError(f"`{cursor}` is neither a sum nor a product", at=e)
    return e


def commute_expr(proc: Procedure, expr_cursors: list[ExprCursor]) -> Procedure:
    for cursor in expr_cursors:
        require_commutative(_sum_or_product(cursor))

    def swap(e: Expr) -> Expr:
        return with_operands(e, operands(e)[::-1])

    sites = sites_of(cursor._place for cursor in expr_cursors)
    return finish(proc, at_each(proc._ir, sites, lambda s, routes: rewritten(s, routes, swap)))


def require_commutative(e: Op) -> None:
    if not e.type.is_data:
        raise SchedcTypeError(
            f"`{expr_text(e)}` is a control expression", at=e, hint="use rewrite_expr"
        )
    if op(e.op, *e.args[::-1]).type.concrete is not e.type.concrete:
        raise SchedulingError(
            f"`{expr_text(e)}` mixes two types of one width, and takes that of its left operand",
            at=e,
            hint="use set_precision first",
        )


def left_reassociate_expr(proc: Procedure, expr: ExprCursor) -> Procedure:
    outer = _sum_or_product(expr)
    inner = outer.args[1]
    if not (isinstance(inner, Op) and inner.op == outer.op):
        raise SchedcTypeError(
            f"the right operand of `{expr}` must be another `{outer.op}`", at=inner
        )
    [(path, routes)] = sites_of([expr._place]).items()
    terms = outer.args[0], *inner.args

    def regrouped(a: Expr, b: Expr, c: Expr) -> Stmt:
        new = with_operands(outer, [with_operands(inner, [a, b]), c])
        return rewritten(stmt_at(proc._ir, path), routes, lambda _: new)

    result = regrouped(*terms)
    if outer.type.is_data:
        # Each partial result keeps the precision of the whole.
        alike = (Scalar.LITERAL, outer.type)
        explicit = regrouped(*(e if e.type in alike else cast(e, outer.type) for e in terms))
        result = plainest(explicit, [result])
    return edit(proc, Region(path), [result])


def rewrite_expr(proc: Procedure, expr_cursor: ExprCursor, new_expr: object) -> Procedure:
    old = expr_cursor._node
    if (old.type.is_data and not old.type.is_integer) or isinstance(old, Interval):
        raise SchedcTypeError(f"`{expr_cursor}` is not a control expression or an integer", at=old)
    [(path, routes)] = sites_of([expr_cursor._place]).items()
    value = proc.forward(new_expr) if isinstance(new_expr, Cursor) else new_expr
    wanted: Wanted = "data" if old.type.is_data else old.type
    if old.type is Scalar.INDEX and isinstance(stmt_at(proc._ir, path), Assign | Reduce):
        wanted = Param(Sym("subscript"), Scalar.INDEX, (), False, None)  # data may give it
    new = new_expression(proc._ir, path, value, wanted)
    stmt = rewritten(stmt_at(proc._ir, path), routes, lambda _: new)
    if old.type.is_data:
        require_same_integers(stmt_at(proc._ir, path), stmt, old, new)
        result = edit(proc, Region(path), [stmt], reprove=bool(_newly_read(old, new)))
        require_set(result._ir, path, _newly_read(old, new) | _tested(new), lambda read: True)
        return result
    context = Context.at(proc._ir, path)
    with as_refusal():
        context.require(
            op("==", old, new),
            f"`{expr_text(new)}` equals `{expr_text(old)}` here",
            culprits=[(old, "")],
            hint="add an assertion, or rewrite it under an `if` that makes it so",
        )
        require_valid_operands(context, stmt)
    return edit(proc, Region(path), [stmt])


def require_same_integers(before: Stmt, after: Stmt, old: Expr, new: Expr) -> None:
    if not isinstance(before, Assign | Reduce | If):
        raise SchedcTypeError("only the data of an assignment or an `if` can be rewritten", at=old)
    heads = [replace(s, body=(), orelse=()) if isinstance(s, If) else s for s in (before, after)]
    require_chosen_precisions(tuple(heads))
    if not same_integers(*settle_precision(Proc("", (), (), tuple(heads), None)).body):
        raise SchedulingError(
            f"cannot prove that `{expr_text(new)}` equals `{expr_text(old)}`",
            at=old,
            hint="they must be equal for every value of each type, with wrapping",
        )


def _newly_read(old: Expr, new: Expr) -> set[Sym]:
    """The buffers with elements that the new expression reads, and the old one might not."""
    lazy = (e for e in walk_expr(old) if isinstance(e, Op) and e.op in ("if", "and", "or"))
    sure = set(walk_expr(old)) if next(lazy, None) is None else set()
    return {e.name for e in walk_expr(new) if isinstance(e, Read) and e not in sure}


def _tested(new: Expr) -> set[Sym]:
    """The buffers that a comparison or an extern, which may hold one, is given."""
    tests = [e for e in walk_expr(new) if e.type.is_bool or isinstance(e, ExternCall)]
    return {e.name for e in parts_of(tests) if isinstance(e, Read)}


def require_valid_operands(context: Context, s: Stmt) -> None:
    """An equal value may still be written in a way that is not affine, or read out of bounds."""
    for _, e in walk_routes(s):
        if isinstance(e, Op) and e.op in ("*", "/", "%") and e.type.is_index:
            constants = e.args if e.op == "*" else e.args[1:]
            if all(constant_value(arg) is None for arg in constants):
                raise SchedulingError(f"`{expr_text(e)}` would not be affine")
    for field, _ in blocks(s):
        s = with_block(s, field, [pass_stmt()])
    check_stmts(context, [s])


def use_approx(proc: Procedure, cursor: list[ExprCursor | StmtCursor | BlockCursor]) -> Procedure:
    fast = {o.approximates: o.name for o in OPERATORS.values() if o.approximates}
    places = [
        place
        for target in cursor
        for place, e in _expressions_in(target)
        if isinstance(e, Op) and (e.op in fast or OPERATORS[e.op].approximates)
    ]
    if not places:
        raise SchedulingError(
            "there is no function here that has an approximate form",
            hint=f"those that have one are {', '.join(fast)}",
        )

    def approximate(e: Expr) -> Expr:
        return replace(e, op=fast[e.op]) if isinstance(e, Op) and e.op in fast else e

    new = at_each(proc._ir, sites_of(places), lambda s, routes: rewritten(s, routes, approximate))
    return finish(proc, new)


def _expressions_in(
    cursor: ExprCursor | StmtCursor | BlockCursor,
) -> Iterator[tuple[ExprPlace, Expr]]:
    if isinstance(cursor, ExprCursor):
        yield cursor._place, cursor._node
        for route, e in walk_routes(cursor._node, cursor._place.route):
            yield ExprPlace(cursor._place.owner, route), e
        return
    for top in cursor.as_block():
        for path, s in ((top._path, top._node), *walk_paths(top._node, top._path)):
            yield from ((ExprPlace(StmtPlace(path), route), e) for route, e in walk_routes(s))
