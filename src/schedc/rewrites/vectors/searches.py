"""Skipping trips that would do nothing: those before a rare event, and those after the last."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.dependence import require_no_conflict
from schedc.analysis.effects import Effects
from schedc.analysis.exit_tests import exit_tests
from schedc.analysis.instances import Instance
from schedc.analysis.usage import written_names
from schedc.arith.terms import Formula, at_most, equal, less
from schedc.errors import SchedcValueError, SchedulingError
from schedc.handles.cursors import StmtCursor
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import ForCursor, IfCursor
from schedc.ir import build
from schedc.ir.binding import clone, expr_symbols, rename
from schedc.ir.build import fresh
from schedc.ir.hints import is_required, solid, without_noops
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Assign, For, If, Param, Read, Reduce, Stmt
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, blocks, exprs_in, map_stmts, walk_stmts
from schedc.rewrites.control.scopes import branch, extent, require_unchanged
from schedc.rewrites.editing import edit, require_room
from schedc.rewrites.vectors import probing
from schedc.rewrites.vectors.predication import require_plain_writes
from schedc.rewrites.vectors.probing import cleared, is_zero, loop_like, scalar
from schedc.rewrites.vectors.temporaries import Temporaries


def screen_trips(
    proc: Procedure, loop: ForCursor, rare: list[StmtCursor], precision: Scalar | None
) -> Procedure:
    node, context = loop._node, Context.at(proc._ir, loop._path)
    kind, tags, exits = precision or Scalar.I32, {s._node.tag for s in rare}, _exit_tests(node)
    probing.require_sequential(node)
    require_unchanged(context, [node.lo, node.hi], node)
    require_countable(context, loop, rare, kind)
    require_room(proc, node.body, 3)
    body = exits[-1].body if exits else node.body
    usual = _without_branches(body, tags)
    require_plain_writes((*usual, *filter(is_required, walk_stmts(node.body))))
    for test in exits:
        require_unchanged(context, [test.cond], replace(node, body=usual))

    temporaries, setup = Temporaries(proc._ir), list[Stmt]()
    hits = temporaries.declare("hits", kind, setup)
    marked = _without_branches(
        body, tags, lambda: Reduce(scalar(hits, kind), build.literal(1), node.span)
    )
    outer = _scalars_written(context, usual)
    probe = probing.sliced(marked, hits, probing.declared_in(body) | outer.keys())
    require_tests_unchanged(context.after_all(setup), replace(node, body=marked), probe)
    read = {e.name for e in exprs_in(probe) if isinstance(e, Read)}
    copies = {
        name: temporaries.bind(f"{name}_ahead", scalar(name, own), own, setup, node.span).name
        for name, own in outer.items()
        if name in read
    }
    counting = replace(loop_like(node, rename(probe, copies)), tag=node.tag)
    no_hit, careful = is_zero(scalar(hits, kind)), fresh(node)
    if not written_names(replace(node, body=usual)):
        choice = branch(build.negation(no_hit), [careful])
    else:
        choice = branch(no_hit, [loop_like(node, usual)], [careful])
    stmts: Block = (*setup, cleared(scalar(hits, kind)), counting, choice)
    early = list(walk_stmts([counting]))
    for test in reversed(exits):
        stmts = (branch(test.cond, stmts),)
        early += stmts
    result = edit(proc, loop._region, stmts, reprove=True)
    probing.require_reads_set(result._ir, early)
    return result


def _exit_tests(loop: For) -> list[If]:
    """Hints beside them do not count."""
    tags = {s.tag for s in exit_tests(replace(loop, body=without_noops(loop.body)))}
    return [s for s in walk_stmts(loop.body) if isinstance(s, If) and s.tag in tags]


def _without_branches(
    block: Block, holding: set[object], in_place: Callable[[], Stmt] | None = None
) -> Block:
    """An `if` with a branch that holds a statement of these tags gives way to its other branch.

    With `in_place`, its test comes first, and runs that if the branch would have been taken.
    """

    def other_side(s: Stmt) -> Stmt | Block:
        if not isinstance(s, If):
            return s
        sides = [(side, any(t.tag in holding for t in side)) for side in (s.body, s.orelse)]
        if not any(is_rare for _, is_rare in sides):
            return s
        rest = tuple([t for side, is_rare in sides if not is_rare for t in side])
        if not in_place:
            return rest
        body, orelse = ([in_place()] * is_rare for _, is_rare in sides)
        return branch(s.cond, body, orelse), *rest

    return map_stmts(block, other_side)


def require_countable(
    context: Context, loop: ForCursor, rare: list[StmtCursor], kind: Scalar
) -> None:
    if not kind.is_integer:
        raise SchedcValueError(f"`precision` must be an integer type, not {kind}")
    for s in rare:
        around = holder = s.parent()
        while isinstance(around, IfCursor):
            around = around.parent()
        if around != loop or holder == loop:
            raise SchedulingError(
                f"this must be under an `if` in loop `{loop.name()}`, and in no other loop",
                at=s._node,
            )
    context.require(
        at_most(context.term(extent(loop._node)) * len(rare), kind.limits[1]),
        f"{kind} can count the trips of loop `{loop.name()}`",
        hint="divide_loop it first",
    )


def _scalars_written(context: Context, block: Block) -> dict[Sym, Scalar]:
    """Those from outside the block. Nothing else can be a view of one."""
    local = probing.declared_in(block)
    targets = (s.target for s in walk_stmts(block) if isinstance(s, Assign | Reduce))
    outer = (e for e in targets if not e.idx and e.name not in local)
    return {e.name: e.type for e in outer if isinstance(context.declaration(e.name), Alloc | Param)}


def require_tests_unchanged(context: Context, marked: For, probe: Block) -> None:
    """No write that the probe leaves out may come before one of its reads of the same element."""

    def in_earlier_trip(a: Instance, b: Instance) -> Formula:
        return less(a[marked.name], b[marked.name])

    def in_same_trip(a: Instance, b: Instance) -> Formula:
        return equal(a[marked.name], b[marked.name])

    effects, kept = Effects.of(context, [marked]), {s.tag for s in walk_stmts(probe)}
    reads = effects.reads().where(lambda a: a.stmts[-1].tag in kept)
    order = {s: position for position, s in enumerate(walk_stmts([marked]))}
    for write in effects.writes().where(lambda a: a.stmts[-1].tag not in kept):
        start = order[write.stmts[-1]] if len(write.loops) == 1 else -1
        later = Effects(context, [a for a in reads if order[a.stmts[-1]] > start])
        for these, when in (reads, in_earlier_trip), (later, in_same_trip):
            require_no_conflict(
                Effects(context, [write]),
                these,
                f"the tests of loop `{marked.name}` can be made before its trips are run",
                when,
                [marked.name],
                reductions_commute=False,
            )


def stop_when_idle(proc: Procedure, loop: ForCursor, guard: IfCursor) -> Procedure:
    node, setup = loop._node, list[Stmt]()
    probing.require_sequential(node)
    require_plain_writes(node.body)
    nest = _nest_down_to(node, guard._node)
    require_same_in_each_trip(node, nest)
    name = Temporaries(proc._ir).declare("busy", Scalar.I32, setup)
    busy = [scalar(name, Scalar.I32) for _ in range(5)]
    probe: Stmt = Assign(busy[0], build.op("|", busy[1], build.literal(1)), node.span)
    for scope in reversed(nest):
        bare = replace(scope, orelse=()) if isinstance(scope, If) else scope
        probe = replace(bare, body=(probe,))
    (probe,) = clone([probe])
    trip = branch(build.negation(is_zero(busy[2])), [*node.body, cleared(busy[3]), probe])
    stmts = [*setup, Assign(busy[4], build.literal(1)), replace(node, body=(trip,))]
    result = edit(proc, loop._region, stmts, reprove=True)
    probing.require_reads_set(result._ir, walk_stmts([probe]))
    return result


def _nest_down_to(loop: For, guard: If) -> list[For | If]:
    nest: list[For | If] = []
    while guard not in nest:
        match solid((nest[-1] if nest else loop).body):
            case [For() | If() as scope] if not any(solid(inner) for _, inner in blocks(scope)[1:]):
                nest.append(scope)
            case _:
                raise SchedulingError(
                    f"all the work of loop `{loop.name}` must be under this `if`, with no `else`",
                    at=guard,
                )
    return nest


def require_same_in_each_trip(loop: For, nest: list[For | If]) -> None:
    for scope in nest:
        if isinstance(scope, For):
            probing.require_sequential(scope)
        if any(loop.name in expr_symbols(e) for e in scope.operands):
            raise SchedulingError(f"this depends on the trip of loop `{loop.name}`", at=scope)
