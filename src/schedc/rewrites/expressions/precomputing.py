"""Computing an expression ahead, for every trip of some loops, into an array."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from schedc.analysis.checks import check_stmts
from schedc.analysis.context import Context
from schedc.arith.facts import Facts
from schedc.cursors.places import Route
from schedc.errors import SchedcError, SchedcValueError, SchedulingError
from schedc.handles.cursors import ExprCursor, StmtCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import ForCursor
from schedc.handles.upkeep import as_refusal
from schedc.ir import build
from schedc.ir.binding import clone, expr_symbols
from schedc.ir.build import fresh
from schedc.ir.equivalence import same_exprs
from schedc.ir.memory import DRAM
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Cast,
    Const,
    Expr,
    For,
    If,
    Op,
    Read,
    ReadConfig,
    Stmt,
    WindowStmt,
)
from schedc.ir.paths import Path, Region, ancestors, splice
from schedc.ir.precision import depends_on_use
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, map_expr, walk_expr, walk_stmts
from schedc.rewrites.buffers.reindexing import allocatable
from schedc.rewrites.control.scopes import branch, extent, require_unchanged
from schedc.rewrites.editing import finish
from schedc.rewrites.expressions.bind_expr import binding_type, require_number, require_steady
from schedc.rewrites.expressions.exactness import cast
from schedc.rewrites.expressions.sites import at_each, rewritten, sites_of

_LONGEST_TILE = 1 << 16


def precompute(
    proc: Procedure,
    expr_cursors: list[ExprCursor],
    scope: StmtCursor,
    loops: list[ForCursor],
    new_name: str,
    multiples: list[int] | None,
    precision: Scalar | None,
) -> Procedure:
    e, nest = expr_cursors[0]._node, [loop._node for loop in loops]
    for cursor in expr_cursors:
        require_number(cursor)
    sites = sites_of(cursor._place for cursor in expr_cursors)
    if len(sites) > 1 or not all(same_exprs(cursor._node, e) for cursor in expr_cursors):
        raise SchedcValueError("the cursors must be copies of one expression, in one statement")
    if multiples is not None and len(multiples) != len(loops):
        raise SchedcValueError(f"`multiples` needs {len(loops)} numbers, one for each loop")
    (path,), context = sites, Context.at(proc._ir, scope._path)
    require_nested(scope, loops, path)
    inner = {s.name for s in walk_stmts([scope._node]) if isinstance(s, Alloc | WindowStmt | For)}
    bounds = [bound for loop in nest for bound in (loop.lo, loop.hi)]
    hidden = inner - {loop.name for loop in nest}
    require_known([e], hidden)
    require_known(bounds, inner)
    require_unchanged(context, bounds, scope._node)
    require_steady(proc._ir, sites, scope._region, e)

    kind, adapt = binding_type(proc._ir, sites, e)
    if precision is not None:
        require_exact(e, kind, precision)
    shape = [_extent(context, *pair) for pair in zip(nest, multiples or [1] * len(nest))]
    alloc = Alloc(Sym(new_name), precision or kind, allocatable(context, tuple(shape)), DRAM)
    element = Read(alloc.name, tuple(map(_trip, nest)), alloc.type, span=e.span)
    tests = [t for t in _tests_round(proc, path, scope._path) if not expr_symbols(t) & hidden]
    filling = _filling(context.after(alloc), nest, Assign(element, e), tests, bool(multiples))
    padding = _padding(context, nest, alloc, multiples or ())

    def value(_: Expr) -> Expr:
        copy = map_expr(element, fresh)
        return copy if alloc.type is kind else cast(copy, kind)

    def read(s: Stmt, routes: list[Route]) -> Stmt:
        return adapt(rewritten(s, routes, value))

    made = [replace(alloc, span=e.span), *padding, *filling]
    return finish(proc, splice(at_each(proc._ir, sites, read), Region(scope._path, 0), made))


def require_nested(scope: StmtCursor, loops: Sequence[ForCursor], path: Path) -> None:
    paths = [loop._path for loop in loops]
    chain = [path[:depth] for depth in range(len(scope._path), len(path) + 1)]
    if chain[:1] != [scope._path] or len(set(paths).intersection(chain[:-1])) < len(paths):
        raise SchedulingError(
            "the loops must be different ones, round the expression and within `scope`",
            at=scope._node,
        )


def require_known(exprs: Sequence[Expr], hidden: set[Sym]) -> None:
    for e in exprs:
        if names := sorted(map(str, expr_symbols(e) & hidden)):
            raise SchedulingError(
                f"`{expr_text(e)}` uses `{names[0]}`, which is not known before the scope",
                at=e,
                hint="list that loop, take a smaller scope, or use resize_loop or inline_assign",
            )


def require_exact(e: Expr, kind: Scalar, precision: Scalar) -> None:
    if precision is kind:
        return
    if kind.is_integer and precision.is_integer and not depends_on_use(e):
        (least, most), (lowest, highest) = _limits(e), precision.limits
        if lowest <= least and most <= highest:
            return
    raise SchedulingError(f"could not prove that {precision} holds `{expr_text(e)}`", at=e)


def _limits(e: Expr) -> tuple[int, int]:
    """Of an integer, or of a whole literal."""
    if isinstance(e, Const):
        return int(e.value), int(e.value)
    parts = e.args if isinstance(e, Op) else (e.arg,) if isinstance(e, Cast) else ()
    lowest, highest = e.type.limits
    if not all(part.type.is_integer or _is_whole(part) for part in parts):
        return lowest, highest
    match getattr(e, "op", type(e).__name__), *map(_limits, parts):
        case "Cast", (least, most):
            pass
        case "+", (a, b), (c, d):
            least, most = a + c, b + d
        case "-", (a, b), (c, d):
            least, most = a - d, b - c
        case "&", _, (c, d) if c >= 0:
            least, most = 0, d
        case ">>", (a, b), (c, d) if c == d and 0 <= c < 32:
            least, most = a >> c, b >> c
        case _:
            least, most = lowest, highest
    return (least, most) if lowest <= least and most <= highest else (lowest, highest)


def _is_whole(e: Expr) -> bool:
    return isinstance(e, Const) and isinstance(e.value, int)


def _trip(loop: For) -> Expr:
    is_from_zero = build.constant_value(loop.lo) == 0
    return build.as_expr(loop.name) if is_from_zero else build.sub(loop.name, loop.lo)


def _rounded(count: Expr, multiple: int) -> Expr:
    if multiple == 1:
        return count
    return build.mul(build.div(build.add(count, multiple - 1), multiple), multiple)


def _extent(context: Context, loop: For, multiple: int) -> Expr:
    """A constant, if the loop's own bounds give a modest one."""
    most = Facts().greatest(context.term(extent(loop)))
    if most is None or most > _LONGEST_TILE:
        return _rounded(extent(loop), multiple)
    return build.as_expr(max(-(-most // multiple), 1) * multiple)


def _tests_round(proc: Procedure, path: Path, scope: Path) -> Iterator[Expr]:
    """Those of indices, from the scope inwards, that hold wherever the statement runs."""
    for at, s in ancestors(proc._ir, path)[len(scope) - 1 :]:
        if isinstance(s, If) and path[len(at)][0] == "body":
            for test in build.conjuncts([s.cond]):
                if not any(e.type.is_data or isinstance(e, ReadConfig) for e in walk_expr(test)):
                    yield test


def _nest(loops: Sequence[tuple[For, Expr, Expr]], s: Stmt) -> Block:
    for loop, lo, hi in reversed(loops):
        s = replace(build.loop(loop.name, lo, hi, [s]), span=loop.span)
    return clone([s])


def _filling(
    context: Context, loops: Sequence[For], store: Assign, tests: list[Expr], clears: bool
) -> Block:
    """A test of none of the loops is kept only if the expression may be out of bounds without."""
    variables = {loop.name for loop in loops}

    def under(kept: list[Expr]) -> Block:
        otherwise = [Assign(store.target, build.literal(0.0))] * clears
        s = branch(build.conjunction(kept), [store], otherwise) if kept else store
        nest = _nest([(loop, loop.lo, loop.hi) for loop in loops], s)
        with as_refusal():
            check_stmts(context, nest)
        return nest

    try:
        return under([test for test in tests if expr_symbols(test) & variables])
    except SchedcError:
        return under(tests)


def _padding(
    context: Context, loops: Sequence[For], alloc: Alloc, multiples: Sequence[int]
) -> Iterator[Stmt]:
    """For each dimension, a nest that clears what lies past its last trip."""
    counts, zero = [extent(loop) for loop in loops], build.as_expr(0)
    counts = [n if context.proves(build.op(">=", n, 0)) else build.op("max", 0, n) for n in counts]
    ends = [_rounded(*pair) for pair in zip(counts, multiples)]
    element = Read(alloc.name, tuple(build.as_expr(loop.name) for loop in loops), alloc.type)
    for dim, (count, end) in enumerate(zip(counts, ends)):
        if not context.proves(build.op("==", count, end)):
            others = [(loop, zero, hi) for k, (loop, hi) in enumerate(zip(loops, ends)) if k != dim]
            clearing = Assign(element, build.literal(0.0))
            yield from _nest([(loops[dim], count, end), *others], clearing)
