"""Places within one version of a procedure: plain addresses that hold no node.

None is ever changed. They are not frozen, which would make them three times as slow to build.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from schedc.ir.node import Stored
from schedc.ir.nodes import Expr, Param, Proc, Stmt
from schedc.ir.paths import Path, Region, sibling, stmt_at
from schedc.ir.traverse import N, operands, with_operands

Route = tuple[int, ...]
"""Steps down from a statement or a parameter, each a position in `traverse.operands`.

An assignment's target is at `(0,)` and its right side at `(1,)`. A parameter's operands are its
extents.
"""


@dataclass(unsafe_hash=True, repr=False)
class StmtPlace(Stored):
    path: Path

    @property
    def region(self) -> Region:
        return Region(self.path)


@dataclass(unsafe_hash=True, repr=False)
class BlockPlace(Stored):
    """One or more adjacent statements."""

    region: Region


@dataclass(unsafe_hash=True, repr=False)
class GapPlace(Stored):
    """Just before or just after the statement at `anchor`, which it follows through rewrites."""

    anchor: Path
    after: bool

    @property
    def region(self) -> Region:
        return Region(sibling(self.anchor, self.after), 0)


@dataclass(unsafe_hash=True, repr=False)
class ParamPlace(Stored):
    position: int


@dataclass(unsafe_hash=True, repr=False)
class ParamListPlace(Stored):
    positions: range


Owner = StmtPlace | ParamPlace


@dataclass(unsafe_hash=True, repr=False)
class ExprPlace(Stored):
    owner: Owner
    route: Route


@dataclass(unsafe_hash=True, repr=False)
class ExprListPlace(Stored):
    """All the operands of the node at `route`: indices, arguments or extents. It may be empty."""

    owner: Owner
    route: Route = ()


Place = StmtPlace | BlockPlace | GapPlace | ParamPlace | ParamListPlace | ExprPlace | ExprListPlace


def owner_at(proc: Proc, owner: Owner) -> Stmt | Param:
    if isinstance(owner, ParamPlace):
        return proc.params[owner.position]
    return stmt_at(proc, owner.path)


def children(node: Stmt | Param | Expr) -> tuple[Expr, ...]:
    return node.shape if isinstance(node, Param) else operands(node)


def operands_at(node: Stmt | Param, route: Route) -> tuple[Expr, ...]:
    found = children(node)
    for position in route:
        found = operands(found[position])
    return found


def expr_at(proc: Proc, place: ExprPlace) -> Expr:
    return operands_at(owner_at(proc, place.owner), place.route[:-1])[place.route[-1]]


def walk_routes(node: Stmt | Param | Expr, route: Route = ()) -> Iterator[tuple[Route, Expr]]:
    """Every expression strictly under the node at `route`, outer first, left to right."""
    for position, e in enumerate(children(node)):
        yield (*route, position), e
        yield from walk_routes(e, (*route, position))


def edit_expr(node: N, route: Route, rewrite: Callable[[Expr], Expr]) -> N:
    """The node with the expression at `route` rewritten."""
    new = list(operands(node))
    position, rest = route[0], route[1:]
    new[position] = edit_expr(new[position], rest, rewrite) if rest else rewrite(new[position])
    return with_operands(node, new)
