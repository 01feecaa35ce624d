"""Loops in which only the last trip to act leaves a trace, as in an argmax."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from schedc.analysis.context import Context
from schedc.analysis.dependence import require_no_conflict
from schedc.analysis.effects import Effects
from schedc.analysis.usage import tests_data
from schedc.errors import SchedulingError
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import ForCursor
from schedc.ir import build
from schedc.ir.binding import expr_symbols, substitute
from schedc.ir.build import fresh
from schedc.ir.equivalence import same_exprs
from schedc.ir.hints import solid
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Assign, Cast, Expr, For, If, Op, Param, Read, Reduce, Stmt
from schedc.ir.operators import MIRRORED
from schedc.ir.paths import splice
from schedc.ir.precision import depends_on_use
from schedc.ir.reductions import COMBINERS, is_element
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import (
    Block,
    blocks,
    map_expr,
    map_stmts,
    walk_expr,
    walk_stmts,
    with_operands,
)
from schedc.rewrites.buffers.reindexing import extents
from schedc.rewrites.control.scopes import branch, extent, on_trip, require_unchanged
from schedc.rewrites.editing import edit, require_room
from schedc.rewrites.expressions.exactness import require_chosen_precisions
from schedc.rewrites.vectors import probing
from schedc.rewrites.vectors.predication import require_plain_writes
from schedc.rewrites.vectors.probing import loop_like
from schedc.rewrites.vectors.temporaries import Temporaries

_ORDERS = {">": "max", ">=": "max", "<": "min", "<=": "min"}


class _Contest(NamedTuple):
    """The test `score OP record`, under which `setter` makes the record equal to the score."""

    test: Expr
    score: Expr
    op: str
    record: Expr
    setter: Assign
    holder: Expr  # the record's read of what the setter writes


def pick_winner(proc: Procedure, loop: ForCursor) -> Procedure:
    node, context = loop._node, Context.at(proc._ir, loop._path)
    probing.require_sequential(node)
    require_plain_writes(node.body)
    require_chosen_precisions(node.body)
    require_unchanged(context, [node.lo, node.hi], node)
    require_room(proc, node.body, 3)
    local = probing.declared_in([node])
    path, writes = _acting_branch(node, local)
    contest = _contest(context.inside(node), local, path[-1], writes)
    require_no_trace(context, node, writes, contest)

    def probe(result: Read, combiner: str, value: Expr, *tests: Expr) -> Stmt:
        """A loop that reduces `value` over the trips that pass every test but the contest."""
        update: Stmt = Assign(result, build.op(combiner, fresh(result), value), node.span)
        if contest:
            guards = [*_other_tests(path[-1], contest), *tests]
            update = branch(build.conjunction(guards), [update]) if guards else update
            body = map_stmts(node.body, lambda s: update if s is path[-1] else s)
        else:
            body = map_stmts(node.body, lambda s: update if s is writes[0] else s)
        return loop_like(node, probing.sliced(body, result.name, local))

    temporaries, stmts, search = Temporaries(proc._ir), list[Stmt](), list[Stmt]()
    is_short = context.proves(build.op("<=", extent(node), Scalar.I32.limits[1]))
    kind, ties = Scalar.I32 if is_short else Scalar.I64, list[Expr]()
    if contest:
        own, order = contest.score.type, _ORDERS[contest.op]
        top = temporaries.bind("top", COMBINERS[order].identity(own), own, stmts, node.span)
        stmts.append(probe(fresh(top), order, contest.score))
        ties.append(build.op("==", contest.score, fresh(top)))
    choice = "min" if contest and "=" not in contest.op else "max"
    trip = temporaries.bind("winner", COMBINERS[choice].identity(kind), kind, search, node.span)
    number = build.sub(node.name, node.lo) if node.hi is not extent(node) else node.name
    search.append(probe(fresh(trip), choice, Cast(build.as_expr(number), kind), *ties))
    search.append(_one_trip(node, trip, _without_tests(node.body, path, writes[0])))
    if contest:
        stmts.append(branch(build.op(contest.op, top, _clamped(context, contest)), search))
    stmts = stmts or search
    stmts[2] = replace(stmts[2], tag=node.tag)
    result = edit(proc, loop._region, stmts, reprove=True)
    if contest:
        guarded = walk_stmts([stmts[2]]) if _other_tests(path[-1], contest) else ()
        probing.require_reads_set(result._ir, guarded)
        gate = branch(build.op(contest.op, contest.record, contest.record), ())
        probing.require_reads_set(splice(proc._ir, loop._region, [gate]), [gate])
    return result


def _acting_branch(loop: For, local: set[Sym]) -> tuple[list[If], list[Assign]]:
    """The `if`s down to the one branch that writes anything outside the loop, and those writes."""

    def writes_in(stmts: Iterable[Stmt]) -> list[Assign | Reduce]:
        writes = (s for s in stmts if isinstance(s, Assign | Reduce))
        return [s for s in writes if s.target.name not in local]

    writes, path, block = writes_in(walk_stmts(loop.body)), list[If](), loop.body
    while writes and not (path and writes_in(block) == writes):
        sides = [(s, inner) for s in block if isinstance(s, If) for _, inner in blocks(s)]
        found = [(s, inner) for s, inner in sides if writes_in(walk_stmts(inner)) == writes]
        if not found:
            break
        path.append(found[0][0])
        block = found[0][1]
    if not path or writes_in(block) != writes:
        message = f"the writes of loop `{loop.name}` must all be in one branch of an `if`"
        raise SchedulingError(message, at=loop)
    for s in writes:
        if isinstance(s, Reduce) or expr_symbols(s.target) & local:
            raise SchedulingError("a later trip would not overwrite this", at=s)
    return path, [s for s in writes if isinstance(s, Assign)]


def _contest(context: Context, local: set[Sym], test: If, writes: list[Assign]) -> _Contest | None:
    if solid(test.orelse):
        return None
    inner = (s.target.name for s in walk_stmts(test.body) if isinstance(s, Assign | Reduce))
    changed = local.intersection(inner)
    for e in build.conjuncts([test.cond]):
        if not isinstance(e, Op) or e.op not in _ORDERS:
            continue
        for op, (score, record) in (e.op, e.args), (MIRRORED[e.op], e.args[::-1]):
            is_typed = score.type.is_data and not (score.type.is_literal or depends_on_use(score))
            if is_typed and not expr_symbols(score) & changed and not expr_symbols(record) & local:
                for s in writes:
                    holders = [part for part in walk_expr(record) if is_element(part, s.target)]
                    if len(holders) == 1 and _sets_record(context, s, record, score):
                        return _Contest(e, score, op, record, s, holders[0])
    return None


def _sets_record(context: Context, s: Assign, record: Expr, score: Expr) -> bool:
    """Whether the write is sure to leave the record exactly equal to the score."""
    if is_element(record, s.target):
        is_stored = same_exprs(s.rhs, score) or same_exprs(Cast(s.rhs, score.type), score)
        return is_stored and score.type is s.target.type
    kind = s.target.type
    if not (isinstance(s.rhs, Cast) and s.rhs.type.is_literal and kind.is_integer):
        return False
    index = s.rhs.arg

    def stored(e: Expr) -> Expr:
        return (
            index if isinstance(e, Cast) and e.type.is_index and is_element(e.arg, s.target) else e
        )

    if not (index.type.is_index and same_exprs(map_expr(record, stored), score)):
        return False
    fits = build.op("<=", kind.limits[0], index), build.op("<=", index, kind.limits[1])
    return kind is Scalar.I64 or context.proves(build.conjunction(fits))


def _clamped(context: Context, contest: _Contest) -> Expr:
    """The record, with its place clamped to its array. That changes nothing where a trip would have
    read it, and spares each later rewrite a proof by induction."""

    def within(index: Expr, length: Expr) -> Expr:
        if not (isinstance(index, Cast) and index.arg is contest.holder):
            return index
        least = build.op("max", Cast(index.arg, Scalar.I64), build.literal(0))
        return replace(index, arg=build.op("min", least, _as_data(build.sub(length, 1))))

    def clamped(e: Expr) -> Expr:
        if not (isinstance(e, Read) and isinstance(context.declaration(e.name), Alloc | Param)):
            return e
        return with_operands(e, list(map(within, e.idx, extents(context, e.name))))

    return map_expr(contest.record, clamped)


def _as_data(index: Expr) -> Expr:
    value = build.constant_value(index)
    return Cast(index, Scalar.LITERAL) if value is None else build.literal(value)


def _other_tests(test: If, contest: _Contest) -> list[Expr]:
    return [e for e in build.conjuncts([test.cond]) if e is not contest.test]


def require_no_trace(
    context: Context, loop: For, writes: list[Assign], contest: _Contest | None
) -> None:
    """Nothing reads what a trip writes, but for the next contest, which reads the record alone."""
    effects, claim = Effects.of(context, [loop]), f"only one trip of loop `{loop.name}` matters"
    for s in writes:
        reads = effects.reads()
        if contest and s is contest.setter:
            test = next((a for a in reads if a.node is contest.holder), None)
            reads = Effects(context, [a for a in reads if a is not test])
        require_no_conflict(effects.under([s]).writes(), reads, claim, reductions_commute=False)


def _without_tests(body: Block, path: list[If], write: Assign) -> Block:
    """The body, for a trip that is known to act. A test on indices may keep an access in bounds."""
    tags = {s.tag for s in path}

    def taken(s: Stmt) -> Stmt | Block:
        if not isinstance(s, If) or s.tag not in tags or not tests_data(s.cond):
            return s
        if write not in walk_stmts(s.body):
            return s.orelse
        kept = [e for e in build.conjuncts([s.cond]) if not tests_data(e)]
        return branch(build.conjunction(kept), s.body) if kept else s.body

    return map_stmts(body, taken)


def _one_trip(loop: For, trip: Read, body: Block) -> Stmt:
    """The body on that trip, counted from 0, if the loop has it."""
    count = _as_data(extent(loop))
    found = [build.op("<=", build.literal(0), fresh(trip)), build.op("<", fresh(trip), count)]
    ends = fresh(trip), build.op("+", fresh(trip), build.literal(1))
    lo, hi = (Cast(e, Scalar.INDEX) for e in ends)
    body = substitute(body, {loop.name: on_trip(loop, loop.name)})
    return branch(build.conjunction(found), [replace(loop, lo=lo, hi=hi, body=body, tag=object())])
