"""Breaking statements into single operations, and moving those that never change out of a loop."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Set
from dataclasses import replace
from functools import partial

from schedc.analysis.checks import check_stmts
from schedc.analysis.context import Context
from schedc.analysis.dependence import require_no_conflict
from schedc.analysis.effects import Effects
from schedc.analysis.usage import indexing_data
from schedc.errors import SchedcTypeError, SchedcValueError, SchedulingError
from schedc.handles.cursors import ExprCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import AssignCursor, ForCursor
from schedc.ir import build
from schedc.ir.binding import expr_symbols
from schedc.ir.equivalence import same_exprs
from schedc.ir.hints import is_noop
from schedc.ir.memory import MemoryClass
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Bitcast,
    Call,
    Cast,
    Const,
    Expr,
    ExternCall,
    For,
    Op,
    Read,
    Reduce,
    Stmt,
    WindowStmt,
)
from schedc.ir.numbers import convert
from schedc.ir.paths import Path, stmt_at
from schedc.ir.precision import depends_on_use
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import (
    map_expr,
    map_exprs,
    map_operands,
    map_stmts,
    operands,
    walk_expr,
    walk_stmts,
    with_operands,
)
from schedc.rewrites.editing import edit
from schedc.rewrites.expressions.exactness import with_widened_operands
from schedc.rewrites.vectors.partial_reductions import trip_modulo
from schedc.rewrites.vectors.temporaries import Temporaries

Route = tuple[int, ...]

_STEMS = {"+": "sum", "-": "difference", "*": "product", "/": "quotient", "neg": "negated"}


def bind_operands(
    proc: Procedure, loop: ForCursor, exprs: list[ExprCursor], memories: list[MemoryClass]
) -> Procedure:
    if len(exprs) != len(memories):
        raise SchedcValueError(f"there are {len(exprs)} expressions and {len(memories)} memories")
    homes: dict[Path, dict[Route, list[MemoryClass]]] = {}
    for e, memory in zip(exprs, memories):
        require_operand(e, loop)
        homes.setdefault(e._path, {}).setdefault(e._place.route, []).append(memory)
    by_tag = {stmt_at(proc._ir, path).tag: routes for path, routes in homes.items()}
    temporaries = Temporaries(proc._ir)

    def split(s: Stmt) -> list[Stmt]:
        if not isinstance(s, Assign | Reduce):
            return [s]
        routes, stmts = by_tag.get(s.tag, {}), list[Stmt]()
        known: dict[tuple[Expr, MemoryClass], Read] = {}

        def bound(e: Expr, route: Route) -> Expr:
            e = with_operands(e, [bound(part, (*route, k)) for k, part in enumerate(operands(e))])
            for memory in routes.get(route, ()):
                if (e, memory) not in known:
                    stem = _stem(e, memory)
                    known[e, memory] = temporaries.bind(stem, e, e.type, stmts, s.span, memory)
                e = build.fresh(known[e, memory])
            return e

        last = with_operands(s, [s.target, bound(s.rhs, (1,))])
        return [_implicit(with_widened_operands(each)) for each in (*stmts, last)]

    return edit(proc, loop._region, map_stmts([loop._node], split))


def require_operand(e: ExprCursor, loop: ForCursor) -> None:
    """A literal has no type of its own, so a scalar could not be relied on to keep its value."""
    within = loop.is_ancestor_of(e) and e._place.route[0] == 1
    if not (within and isinstance(stmt_at(e.proc()._ir, e._path), Assign | Reduce)):
        raise SchedcTypeError(f"`{e}` is not on the right of an assignment in loop `{loop.name()}`")
    if _has_test(stmt_at(e.proc()._ir, e._path).operands[1]):
        raise SchedcTypeError(
            f"`{e}` stands in a statement that may not evaluate all its parts",
            at=e._node,
            hint="use lift_conditional first",
        )
    is_open = e._node.type is Scalar.LITERAL or depends_on_use(e._node)
    if is_open or not e._node.type.is_data:
        raise SchedcTypeError(
            f"`{e}` has no precision", at=e._node, hint="spell_out_conversions gives literals one"
        )


def _stem(e: Expr, memory: MemoryClass) -> str:
    match e:
        case Read():
            return f"{e.name}_v" if memory.is_register() else f"{e.name}_s"
        case Cast(Const()):
            return "constant"
        case Cast() | Bitcast():
            return _stem(e.arg, memory) if isinstance(e.arg, Op) else f"as_{e.type}"
        case Op():
            return _STEMS.get(e.op) or (f"{e.op}_v" if e.op.isidentifier() else "bits")
        case ExternCall():
            return "result"
    return "value"


def _implicit(s: Stmt) -> Stmt:
    if not isinstance(s, Assign):
        return s
    kind, value = s.target.type, map_expr(s.rhs, _with_plain_literals)
    # Without its cast, an operator on literals alone would be worked in another precision.
    if isinstance(value, Cast) and value.type is kind and value.arg.type.is_data:
        is_open = value.arg.type is Scalar.LITERAL and not isinstance(value.arg, Const)
        value = value if is_open else value.arg
    match value:
        case Op("+", (own, addend)) if same_exprs(own, s.target) and addend.type is kind:
            return Reduce(s.target, addend, span=s.span, tag=s.tag)
    return with_operands(s, [s.target, value])


def _with_plain_literals(e: Expr) -> Expr:
    """A whole, positive literal takes the precision of the operand on its left."""
    match e:
        case Op(args=(left, Cast(Const(value) as number) as right)) if left.type is right.type:
            kind = left.type
            if number.type.is_control:  # what a loop's variable has become
                return e
            if kind.is_integer:
                number = replace(number, value=convert(value, kind))
            if not kind.is_narrow_integer or 0 <= value <= kind.limits[1]:
                return with_operands(e, [left, number])
    return e


def hoist_scalars(
    proc: Procedure, loop: ForCursor, assignments: list[AssignCursor], copies: list[int] | None
) -> Procedure:
    copies = [1] * len(assignments) if copies is None else copies
    if len(copies) != len(assignments):
        raise SchedcValueError(f"there are {len(assignments)} assignments and {len(copies)} counts")
    node, context = loop._node, Context.at(proc._ir, loop._path)
    inside = list(walk_stmts([node]))
    declared = {s.name: s for s in inside if isinstance(s, Alloc | WindowStmt | For)}
    writes = Counter(s.target.name for s in inside if isinstance(s, Assign | Reduce))
    passed = [s for s in inside if isinstance(s, Call | WindowStmt) and not is_noop(s)]
    writes.update(name for s in passed for e in operands(s) for name in expr_symbols(e))
    written = Effects.of(context, [node]).writes()
    before: list[Stmt] = []
    homes: dict[Sym, Alloc] = {}  # where each hoisted scalar now lives
    known: dict[object, Alloc] = {}

    def relocated(e: Expr, trip: Callable[[int], Expr]) -> Expr:
        if isinstance(e, Read) and (home := homes.get(e.name)):
            idx = tuple(trip(build.constant_value(extent) or 1) for extent in home.shape)
            return replace(e, name=home.name, idx=idx)
        return e

    # Any read that the one assignment does not reach found the scalar unset.
    for s, count in zip((cursor._node for cursor in assignments), copies):
        alloc = require_set_once(s, declared.pop(s.target.name, None), writes)
        require_invariant(context, s, written, declared.keys() | {alloc.name}, homes.keys())
        first = map_expr(s.rhs, partial(relocated, trip=lambda _: build.as_expr(0)))
        home = replace(alloc, shape=(build.as_expr(count),) * (count > 1))
        homes[alloc.name] = known.setdefault((alloc.type, alloc.mem, count, first), home)
        if homes[alloc.name] is home:
            lane = Sym("lane")
            moved = map_operands(s, partial(relocated, trip=partial(_copy_for, lane, count)))
            before += [home, build.loop(lane, 0, count, [moved]) if count > 1 else moved]

    def is_moved(s: Stmt) -> bool:
        name = s.target.name if isinstance(s, Assign) else s.name if isinstance(s, Alloc) else None
        return name in homes

    rest = map_stmts([node], lambda s: () if is_moved(s) else s)
    rest = map_exprs(rest, partial(relocated, trip=partial(trip_modulo, node)))
    return edit(proc, loop._region, [*before, *rest])


def _copy_for(lane: Sym, lanes: int, copies: int) -> Expr:
    """Which of a scalar's copies a lane reads. They are all equal."""
    return build.as_expr(lane if copies == lanes else 0)


def require_set_once(s: Assign, declaration: Stmt | None, writes: Counter[Sym]) -> Alloc:
    if not isinstance(declaration, Alloc) or declaration.shape or writes[s.target.name] > 1:
        raise SchedulingError("this is not the one write to a scalar of the loop's own", at=s)
    return declaration


def require_invariant(
    context: Context, s: Assign, written: Effects, changing: Set[Sym], hoisted: Set[Sym]
) -> None:
    """What the assignment reads is in bounds before the loop, and unchanged by it."""
    value = map_expr(s.rhs, lambda e: _without(e, hoisted))
    if expr_symbols(value) & changing or _has_test(value) or indexing_data([s.rhs]) & hoisted:
        raise SchedulingError("this value cannot be computed before the loop", at=s.rhs)
    claim = f"the loop leaves `{expr_text(s.rhs)}` unchanged"
    require_no_conflict(written, Effects.of_expr(context, value), claim)
    for e in walk_expr(value):
        if isinstance(e, Read) and e.idx:
            check_stmts(context, [Assign(e, build.literal(0))])


def _has_test(e: Expr) -> bool:
    """Such an expression must not be moved to where what it tests may be unset."""
    return any(part.type.is_bool for part in walk_expr(e))


def _without(e: Expr, names: Set[Sym]) -> Expr:
    return build.literal(0) if isinstance(e, Read) and e.name in names else e
