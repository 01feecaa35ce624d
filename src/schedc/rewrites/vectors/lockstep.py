"""Running the trips of a short loop side by side, a statement at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from schedc.analysis.context import Context
from schedc.analysis.dependence import find_conflict, require_no_conflict
from schedc.analysis.effects import Effects
from schedc.analysis.flow import require_set
from schedc.analysis.instances import Instance
from schedc.arith.terms import Formula, all_of, at_most, equal, less
from schedc.errors import SchedulingError
from schedc.handles.procedure import Procedure
from schedc.handles.statement_cursors import AllocCursor, AssignCursor, ForCursor, ReduceCursor
from schedc.ir import build
from schedc.ir.binding import expr_symbols, stmt_symbols, substitute, substitute_expr
from schedc.ir.build import fresh
from schedc.ir.hints import (
    is_inert,
    is_noop,
    is_pass,
    is_required,
    solid,
    without_noops,
)
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Call,
    Expr,
    For,
    If,
    Op,
    Proc,
    Read,
    Reduce,
    Stmt,
    Stride,
    Var,
    Window,
    WindowStmt,
)
from schedc.ir.paths import walk_paths
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import (
    Block,
    blocks,
    map_exprs,
    operands,
    walk_expr,
    walk_exprs,
    walk_stmts,
    with_block,
    with_operands,
)
from schedc.rewrites.control.scopes import Beside, require_unchanged
from schedc.rewrites.editing import edit
from schedc.rewrites.simplification.normal_form import Normalizer
from schedc.rewrites.vectors.probing import declared_in


def spread_lanes(
    proc: Procedure,
    loop: ForCursor,
    lanes: int,
    buffers: Sequence[AllocCursor],
    joined: Sequence[AssignCursor | ReduceCursor],
) -> Procedure:
    context, node = Context.at(proc._ir, loop._path), loop._node
    count, body = _active_lanes(context, node, lanes)
    fits = [equal(context.term(node.lo), 0), at_most(context.term(node.hi), lanes)]
    context.require(
        all_of([*fits, less(0, context.term(count))]),
        f"loop `{node.name}` starts at 0 and has from 1 to {lanes} trips",
        culprits=[(node, "")],
        hint="divide_loop makes such loops",
    )
    require_separable(body)
    require_unchanged(context, [count], node)
    is_full = context.facts.evidently(at_most(lanes, context.term(count)))
    # The new loops run over all the lanes, so indices are simplified over no less.
    every_lane = context.over(build.loop(node.name, 0, lanes, body))
    body = _with_simple_indices(every_lane, body)
    active = build.loop(node.name, 0, build.op("min", count, lanes), body)
    runs = _runs(body, [cursor._node for cursor in joined])
    require_lanes_in_order(context, active, runs)
    vectors = {cursor._node.name for cursor in buffers}
    varying = vectors & declared_in(body)
    varying.update(*(_targets(s) for run in runs if run[1:] for s in run))
    spreader = _Spreader(context, active, lanes, None if is_full else count, varying, vectors)
    spread = _with_simple_indices(context, spreader.body(runs))
    result = edit(proc, loop._region, spread)
    require_spare_lanes_set(result._ir, spreader.unmasked)
    return result


def require_spare_lanes_set(proc: Proc, unmasked: set[object]) -> None:
    """Spare lanes run the statements with these tags too, and must not branch on unset values."""
    for path, s in walk_paths(proc) if unmasked else ():
        if s.tag in unmasked and isinstance(s, If):
            names = {e.name for e in walk_expr(s.cond) if isinstance(e, Read)}
            require_set(proc, path, names, lambda read: isinstance(read.stmts[-1], If))


def _active_lanes(context: Context, loop: For, lanes: int) -> tuple[Expr, Block]:
    """How many lanes do anything, which may come to more than there are, and what they do."""
    match solid(loop.body):
        case (If(Op("<", (position, limit)), body, orelse) as guard,) if not solid(orelse):
            if not position.type.is_index:
                return loop.hi, loop.body
            inner, first = context.over(loop), substitute_expr(position, {loop.name: 0})
            steps_by_one = (inner.term(position) - inner.term(first) - loop.name).value == 0
            is_fixed = loop.name not in expr_symbols(limit)
            if steps_by_one and is_fixed and context.constant(loop.hi) == lanes:
                return build.sub(limit, first), Beside.of(guard, loop.body).round(body + orelse)
    return loop.hi, loop.body


def _with_simple_indices(context: Context, block: Block) -> Block:
    """An index such as `(8 * io + i) / 32` must lose `i` to be seen as the same in every lane."""
    simple = []
    for s in block:
        new = with_operands(s, [Normalizer(context, {}).expr(e) for e in operands(s)])
        for field, inner in blocks(s):
            within = context.inside(s) if isinstance(s, For) else context
            new = with_block(new, field, _with_simple_indices(within, inner))
        simple.append(new)
        context = context.after(s)
    return tuple(simple)


def require_separable(body: Block) -> None:
    local = {s.name for s in walk_stmts(body) if isinstance(s, Alloc)}
    for s in walk_stmts(body):
        passes_local = isinstance(s, Call) and not is_noop(s) and stmt_symbols(s) & local
        if isinstance(s, WindowStmt) or passes_local or is_required(s):
            raise SchedulingError(
                "this statement cannot be run for several lanes at once",
                at=s,
                hint="inline calls and windows, and move required no-ops out of the loop",
            )
    for e in walk_exprs(without_noops(body)):
        if isinstance(e, Stride) and e.name in local:
            raise SchedulingError(f"the lanes would change the stride of `{e.name}`", at=e)


def require_lanes_in_order(context: Context, loop: For, runs: list[Block]) -> None:
    """A later lane's statement now runs before an earlier lane's next one."""

    def earlier_lane(a: Instance, b: Instance) -> Formula:
        return less(a[loop.name], b[loop.name])

    effects = Effects.of(context, [loop]).under(loop.body)
    if not find_conflict(effects, effects, earlier_lane, [loop.name]):
        return
    for run in runs:
        overtaking = loop.body[: loop.body.index(run[0]) + bool(blocks(run[0]))]
        require_no_conflict(
            effects.under(run),
            effects.under(overtaking),
            f"the trips of loop `{loop.name}` can run side by side",
            earlier_lane,
            [loop.name],
            hint="a trip needs what an earlier one does, unless they are a whole vector apart",
        )


def _runs(body: Block, joined: list[Assign | Reduce]) -> list[Block]:
    """The statements one by one, but for those that are joined to the one before."""
    left, runs = {s.tag: s for s in joined}, list[Block]()
    for s in body:
        last = next((run for run in reversed(runs) if solid(run)), ()) if s.tag in left else ()
        if last and isinstance(last[-1], Assign | Reduce):
            runs[runs.index(last)] += (s,)
            del left[s.tag]
        else:
            runs.append((s,))
    for s in left.values():
        raise SchedulingError("this does not follow a write, directly in the loop", at=s)
    return runs


class _Spreader:
    def __init__(
        self,
        context: Context,
        loop: For,
        lanes: int,
        count: Expr | None,
        varying: set[Sym],
        vectors: set[Sym],
    ) -> None:
        self.context, self.lane, self.lanes, self.count = context, loop.name, lanes, count
        allocs = [s for s in walk_stmts(loop.body) if isinstance(s, Alloc)]
        self.local = {s.name for s in allocs}
        self.arrays = {s.name for s in allocs if s.shape}
        self.varying, self.vectors = {loop.name, *varying}, vectors
        self.unmasked: set[object] = set()  # the tags of the `if`s that spare lanes run
        size = 0
        while size < len(self.varying):
            size = len(self.varying)
            for unit in self.units(loop.body):
                if not self.runs_once(unit):
                    self.varying |= _targets(unit) & self.local
        self.spread = self.varying & {s.name for s in self.units(loop.body) if isinstance(s, Alloc)}

    def is_shared_scope(self, s: Stmt) -> bool:
        """Whether it is a loop or an `if` that every lane goes through alike."""
        return bool(blocks(s)) and not any(expr_symbols(e) & self.varying for e in operands(s))

    def units(self, block: Block) -> Iterator[Stmt]:
        for s in solid(block):
            if self.is_shared_scope(s):
                for _, inner in blocks(s):
                    yield from self.units(inner)
            else:
                yield s

    def runs_once(self, s: Stmt) -> bool:
        writes_local = isinstance(s, Assign | Reduce) and s.target.name in self.local
        return writes_local and not stmt_symbols(s) & self.varying

    def body(self, runs: list[Block]) -> Block:
        made = ((self.over_lanes(run),) if run[1:] else self.block(run) for run in runs)
        return tuple([s for block in made for s in block])

    def block(self, block: Block) -> Block:
        return tuple([new for s in block for new in self.stmt(s)])

    def stmt(self, s: Stmt) -> Block:
        if is_inert(s):
            return () if is_pass(s) else substitute(self.indexed([s]), {self.lane: 0})
        if isinstance(s, Alloc):
            if stmt_symbols(s) & self.varying:
                raise SchedulingError(f"the size of `{s.name}` differs from lane to lane", at=s)
            lanes = (build.as_expr(self.lanes),) * (s.name in self.spread)
            return (replace(s, shape=s.shape + lanes),)
        if self.is_shared_scope(s):
            for field, block in blocks(s):
                s = with_block(s, field, self.block(block))
            return (s,)
        return (s if self.runs_once(s) else self.over_lanes((s,)),)

    def over_lanes(self, stmts: Block) -> Stmt:
        lane = self.lane.copy()
        body = substitute(self.indexed([self.masked(s) for s in stmts]), {self.lane: lane})
        return replace(build.loop(lane, 0, self.lanes, body), span=stmts[0].span)

    def masked(self, s: Stmt) -> Stmt:
        """What spare lanes leave in local buffers is never seen, so long as they stay in bounds."""
        if self.count is None:
            return s
        inside = solid(walk_stmts([s]))
        is_plain = all(isinstance(each, Assign | Reduce | If) for each in inside)
        is_private = is_plain and _targets(s) <= self.local
        if is_private and all(map(self.is_in_every_lane, walk_exprs(without_noops([s])))):
            self.unmasked |= {each.tag for each in inside if isinstance(each, If)}
            return s
        spare: Block = ()
        if is_private:
            places = dict.fromkeys(each.target for each in inside if isinstance(each, Assign))
            cleared = [e for e in places if isinstance(s, Assign) or not e.idx]
            spare = tuple(
                Assign(fresh(e), build.literal(0)) for e in cleared if self.is_in_every_lane(e)
            )
        return If(build.op("<", self.lane, self.count), (s,), spare, span=s.span)

    def is_in_every_lane(self, e: Expr) -> bool:
        """Lane 0 is active, so an element that it shares with the others is in bounds."""
        if isinstance(e, Op) and e.args[0].type.is_control and e.type is Scalar.BOOL:
            return self.lane not in expr_symbols(e)  # a test that lane 0 may not pass
        if isinstance(e, Op) and e.op == "if":
            return False  # it might test a value that a spare lane never set
        if not isinstance(e, Read) or self.lane not in expr_symbols(e):
            return True
        *others, last = e.idx
        if e.name in self.local or any(self.lane in expr_symbols(index) for index in others):
            return False
        has_room = self.context.buffer(e.name).shape[-1].value == self.lanes
        return e.name in self.vectors and has_room and isinstance(last, Var)

    def indexed(self, stmts: list[Stmt]) -> Block:
        def with_lane(e: Expr) -> Expr:
            if isinstance(e, Read | Window) and e.name in self.spread:
                if not e.idx and e.name in self.arrays:  # a hint names all of it
                    return e
                return replace(e, idx=(*e.idx, build.as_expr(self.lane)))
            return e

        return map_exprs(stmts, with_lane)


def _targets(s: Stmt) -> set[Sym]:
    return {each.target.name for each in walk_stmts([s]) if isinstance(each, Assign | Reduce)}
