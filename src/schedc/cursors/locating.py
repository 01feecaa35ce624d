"""Finding, in one version of a procedure, what stood at a place in another."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter, indexOf

from schedc.cursors.places import Route, operands_at, walk_routes
from schedc.ir.nodes import Param, Proc, Stmt
from schedc.ir.paths import Path, Region, block_around, node_at, stmt_at, walk_paths
from schedc.ir.traverse import Block

_tag_of = attrgetter("tag")


@lru_cache(maxsize=4)
def _paths_by_tag(proc: Proc) -> dict[object, Path]:
    return {s.tag: path for path, s in walk_paths(proc)}


def locate(proc: Proc, tag: object, guess: Path) -> Path | None:
    """Where the statement with this tag is. It is looked for at `guess` and beside it first."""
    try:
        block = block_around(proc, guess)
        field, position = guess[-1]
        if position >= len(block) or block[position].tag is not tag:
            position = indexOf(map(_tag_of, block), tag)
    except (AttributeError, IndexError, ValueError):
        return _paths_by_tag(proc).get(tag)
    return (*guess[:-1], (field, position))


def locate_holder(old: Proc, path: Path, new: Proc) -> Path | None:
    """Where the loop, if or procedure that directly held a statement now is."""
    return locate(new, stmt_at(old, path[:-1]).tag, path[:-1]) if len(path) > 1 else ()


def heirs(old: Proc, path: Path, new: Proc) -> list[Path]:
    """The statements that one step put in the place of the one that it removed from `path`.

    They are the newcomers that follow the same surviving statement in the same list.
    """
    holder = locate_holder(old, path, new)
    if holder is None:
        return []
    field, position = path[-1]
    before = block_around(old, path)
    after: Block = getattr(node_at(new, holder), field, ())
    positions = {s.tag: k for k, s in enumerate(after)}
    earlier_survivors = (s for s in reversed(before[:position]) if s.tag in positions)
    start = end = next((positions[s.tag] + 1 for s in earlier_survivors), 0)
    old_tags = set(map(_tag_of, before))
    while end < len(after) and after[end].tag not in old_tags:
        end += 1
    return [(*holder, (field, k)) for k in range(start, end)]


def covering_region(paths: Sequence[Path]) -> Region:
    """The smallest run of statements that holds all of these."""
    first, depth = paths[0], 0
    while all(
        len(path) > depth + 1
        and path[depth] == first[depth]
        and path[depth + 1][0] == first[depth + 1][0]
        for path in paths
    ):
        depth += 1
    field = first[depth][0]
    positions = [path[depth][1] for path in paths]
    start = min(positions)
    return Region((*first[:depth], (field, start)), max(positions) - start + 1)


def locate_expr(old: Stmt | Param, route: Route, new: Stmt | Param) -> Route | None:
    """Where the expression at `route` in one version of a statement is in another.

    Substitution puts one node in several places. Such a tag is sought only under its old parent.
    """
    if not route or old is new:
        return route
    tag = operands_at(old, route[:-1])[route[-1]].tag
    if sum(e.tag is tag for _, e in walk_routes(old)) == 1:
        found = [at for at, e in walk_routes(new) if e.tag is tag]
        return route if route in found else next(iter(found), None)
    parent = locate_expr(old, route[:-1], new)
    if parent is None:
        return None
    were = [k for k, e in enumerate(operands_at(old, route[:-1])) if e.tag is tag]
    are = [k for k, e in enumerate(operands_at(new, parent)) if e.tag is tag]
    if len(are) == len(were):
        return (*parent, are[were.index(route[-1])])
    return (*parent, route[-1]) if route[-1] in are else None


def locate_replacement(old: Stmt | Param, route: Route, new: Stmt | Param) -> Route | None:
    """Where the expression is that one step put in the place of the one at `route`."""
    parent = locate_expr(old, route[:-1], new)
    if parent is None or len(operands_at(old, route[:-1])) != len(operands_at(new, parent)):
        return None
    return (*parent, route[-1])
