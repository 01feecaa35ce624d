"""The dependence query: which statements must stay in order, and across which loops."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple, cast

from schedc.analysis import distances
from schedc.analysis.context import Context
from schedc.analysis.effects import Access
from schedc.analysis.races import find_race
from schedc.cursors.places import StmtPlace
from schedc.errors import SchedcTypeError, SchedcValueError, entry_point
from schedc.handles.cursors import BlockCursor, StmtCursor, cursor_at
from schedc.handles.statement_cursors import ForCursor, IfCursor
from schedc.ir.nodes import Stmt
from schedc.ir.paths import walk_paths

Kind = Literal["flow", "anti", "output", "reduction"]


class Dependence(NamedTuple):
    """Two statements that may touch one element, `source` first, and at least one to change it.

    `flow` is a write and then a read, `anti` a read and then a write, and `output` two writes.
    `reduction` is two updates by one operator, which may be reordered.
    """

    source: StmtCursor
    sink: StmtCursor
    buffer: str
    kind: Kind
    loops: tuple[ForCursor, ...]  # those of the code that are round both, outermost first
    directions: tuple[str, ...]  # in each loop, the source's trip against the sink's
    distances: tuple[int | None, ...]  # the sink's trip less the source's, where that is constant

    @property
    def carrier(self) -> ForCursor | None:
        """The outermost loop in which the two trips differ. None if there is no such loop."""
        return next((loop for loop, d in zip(self.loops, self.directions) if d != "="), None)

    def __str__(self) -> str:
        steps = zip(self.loops, self.directions, self.distances)
        vector = ", ".join(f"{s.name()}: {way if n is None else n}" for s, way, n in steps)
        ends = f"`{self.source.heading()}` to `{self.sink.heading()}`"
        return f"{self.kind} through {self.buffer} from {ends}" + f" ({vector})" * bool(vector)


@entry_point
def dependences(
    code: StmtCursor | BlockCursor, carried_by: ForCursor | None = None
) -> list[Dependence]:
    """Every dependence within the code that cannot be ruled out, or those that one loop carries.

    The loops round the code stay on one trip. An access within a callee counts as its call's.
    """
    if not isinstance(code, StmtCursor | BlockCursor):
        raise SchedcTypeError(f"expected a cursor to a statement or a block, not {code!r}")
    proc = code.proc()
    carrier = None if carried_by is None else proc.forward(carried_by)
    scopes = list(_scopes(code.as_block(), ()))
    if carried_by is not None:
        if not isinstance(carrier, ForCursor) or carrier not in dict(scopes):
            raise SchedcValueError(f"{carried_by!r} is not a loop of {code!r}")
        scopes = [(carrier, dict(scopes)[carrier])]
    paths = {s: path for path, s in walk_paths(proc._ir)}

    def cursor(s: Stmt) -> StmtCursor:
        return cast(StmtCursor, cursor_at(proc, StmtPlace(paths[s])))

    found: dict[Dependence, None] = {}
    for scope, outer in scopes:
        context = Context.at(proc._ir, scope._path)
        if isinstance(scope, ForCursor):
            pairs = distances.carried_by(context, scope._node)
        else:
            pairs = distances.between(context, scope._stmts)
        for a, b, steps in pairs:
            ends = cursor(a.stmts[-1]), cursor(b.stmts[-1])
            loops = (*outer, *(cast(ForCursor, cursor(step.loop)) for step in steps))
            ways = ("=",) * len(outer) + tuple(step.direction for step in steps)
            gaps = (0,) * len(outer) + tuple(step.distance for step in steps)
            found.update(
                {Dependence(*ends, a.name, k, loops, ways, gaps): None for k in _kinds(a, b)}
            )
    return list(found)


@entry_point
def carried(loop: ForCursor) -> Literal["nothing", "reduction", "order"]:
    """What ties a loop's trips together: nothing, reductions alone, or their order.

    This is far quicker than listing the loop's `dependences`.
    """
    if not isinstance(loop, ForCursor):
        raise SchedcTypeError(f"expected a cursor to a loop, not {loop!r}")
    context = Context.at(loop.proc()._ir, loop._path)
    if not find_race(context, loop._node):
        return "nothing"
    return "order" if find_race(context, loop._node, may_reduce=True) else "reduction"


def _scopes(
    block: BlockCursor, outer: tuple[ForCursor, ...]
) -> Iterator[tuple[BlockCursor | ForCursor, tuple[ForCursor, ...]]]:
    """Each list of statements and each loop, with the loops round it."""
    yield block, outer
    for s in block:
        if isinstance(s, ForCursor):
            yield s, outer
            yield from _scopes(s.body(), (*outer, s))
        elif isinstance(s, IfCursor):
            for branch in s.body(), s.orelse():
                yield from _scopes(branch, outer) if isinstance(branch, BlockCursor) else ()


def _kinds(a: Access, b: Access) -> list[Kind]:
    if a.combiner and a.combiner is b.combiner:
        return ["reduction"]
    cases: dict[Kind, bool] = {
        "flow": a.kind.writes and b.kind.reads,
        "anti": a.kind.reads and b.kind.writes,
        "output": a.kind.writes and b.kind.writes,
    }
    return [kind for kind, holds in cases.items() if holds]
