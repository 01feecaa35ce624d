"""Giving an expression a name."""

from __future__ import annotations

from collections.abc import Callable

from schedc.analysis.checks import check_stmts
from schedc.analysis.context import Context
from schedc.analysis.usage import written_buffers
from schedc.cursors.locating import covering_region
from schedc.cursors.places import Route
from schedc.errors import SchedcTypeError, SchedulingError, warn
from schedc.handles.cursors import ExprCursor
from schedc.handles.procedure import Procedure
from schedc.ir.equivalence import same_exprs
from schedc.ir.hints import is_noop
from schedc.ir.memory import DRAM
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Call,
    Expr,
    ExternCall,
    Op,
    Proc,
    Read,
    Stmt,
    Window,
)
from schedc.ir.paths import Region, splice, stmt_at, stmts_in
from schedc.ir.precision import own_type
from schedc.ir.printing import expr_text
from schedc.ir.scalars import PRECISIONS, Scalar
from schedc.rewrites.editing import finish
from schedc.rewrites.expressions.exactness import cast, computes_alike, with_widened_operands
from schedc.rewrites.expressions.probes import probe_for, require_steady_probe
from schedc.rewrites.expressions.sites import Sites, at_each, rewritten, sites_of


def bind_expr(proc: Procedure, expr_cursors: list[ExprCursor], new_name: str) -> Procedure:
    e = expr_cursors[0]._node
    for cursor in expr_cursors:
        require_number(cursor)
    cursors = [cursor for cursor in expr_cursors if same_exprs(cursor._node, e)]
    if len(cursors) < len(expr_cursors):
        warn(f"bind_expr left alone the expressions that differ from `{expr_text(e)}`")
    sites = sites_of(cursor._place for cursor in cursors)
    region = covering_region(list(sites))
    kind, adapt = binding_type(proc._ir, sites, e)
    variable = Sym(new_name)
    binding = Assign(Read(variable, (), kind), e, span=e.span)
    if list(sites) != [region.start]:
        require_steady(proc._ir, sites, region, e)
        require_in_bounds(Context.at(proc._ir, region.start), e)

    def read(s: Stmt, routes: list[Route]) -> Stmt:
        return adapt(rewritten(s, routes, lambda old: Read(variable, (), kind, span=old.span)))

    declaration = Alloc(variable, kind, (), DRAM, span=e.span)
    new = splice(at_each(proc._ir, sites, read), Region(region.start, 0), [declaration, binding])
    in_call = any(isinstance(stmt_at(proc._ir, path), Call) for path in sites)
    return finish(proc, new, reprove=in_call)  # a callee may take an index from its argument


def require_number(cursor: ExprCursor) -> None:
    """It is one data value that the statement evaluates, and not a place."""
    e, holder = cursor._node, cursor.proc()._ir
    if not e.type.is_data:
        raise SchedcTypeError(
            f"`{cursor}` is a control expression, and only data can be bound", at=e
        )
    s = stmt_at(holder, cursor._path)
    if is_noop(s):
        raise SchedcTypeError("an operand of a no-op is not evaluated, so it cannot be bound", at=e)
    param = s.callee.params[cursor._place.route[0]] if isinstance(s, Call) else None
    if isinstance(e, Window) or (param and param.shape):
        raise SchedcTypeError(f"`{cursor}` is an array", at=e, hint="use stage_mem")
    if isinstance(s, Call) and param and param.name in written_buffers(s.callee):
        raise SchedulingError(f"`{s.callee.name}` writes `{cursor}`", at=e, hint="use stage_mem")


def require_steady(proc: Proc, sites: Sites, region: Region, e: Expr) -> None:
    """Before the region the expression has the value that it has at each use."""
    probe = probe_for(e, e.type)
    probed = at_each(proc, sites, lambda s, routes: rewritten(s, routes, lambda _: probe))
    require_steady_probe(Context.at(proc, region.start), stmts_in(probed, region), probe)


def require_in_bounds(context: Context, e: Expr) -> None:
    check_stmts(context, [Assign(Read(Sym(""), (), e.type), e)])


def binding_type(proc: Proc, sites: Sites, e: Expr) -> tuple[Scalar, Callable[[Stmt], Stmt]]:
    """A type through which the value can pass unharmed, and the casts that its uses then need."""
    leftmost = e
    while isinstance(leftmost, Op | ExternCall) and leftmost.args:
        leftmost = leftmost.args[0]
    own = [Scalar.R if t is Scalar.LITERAL else t for t in (leftmost.type, e.type, own_type(e))]
    of_context = (Scalar.F64, *PRECISIONS) if e.type is Scalar.LITERAL else ()
    for adapt in (lambda s: s), with_widened_operands:
        for kind in dict.fromkeys([*own, *of_context]):
            if _is_harmless(proc, sites, cast(e, kind), adapt):
                return kind, adapt
    raise SchedulingError(
        f"`{expr_text(e)}` has different precisions at these places",
        at=e,
        hint="bind it once for each precision",
    )


def _is_harmless(proc: Proc, sites: Sites, stored: Expr, adapt: Callable[[Stmt], Stmt]) -> bool:
    uses = [(stmt_at(proc, path), routes) for path, routes in sites.items()]
    return all(computes_alike(s, adapt(rewritten(s, at, lambda _: stored))) for s, at in uses)
