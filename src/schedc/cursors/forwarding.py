"""Following a place from one version of a procedure to a later one.

Nodes keep their tags through rewrites, so what survives is found in the later version directly,
however many steps lie between. History is consulted only for what is gone: a bisection finds the
step that removed it, and that step's two versions show what took its place.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from schedc.cursors.history import Version
from schedc.cursors.locating import (
    covering_region,
    heirs,
    locate,
    locate_expr,
    locate_holder,
    locate_replacement,
)
from schedc.cursors.places import (
    BlockPlace,
    ExprListPlace,
    ExprPlace,
    GapPlace,
    Owner,
    ParamListPlace,
    ParamPlace,
    Place,
    Route,
    StmtPlace,
    expr_at,
    owner_at,
)
from schedc.errors import InternalError, InvalidCursorError
from schedc.ir.paths import Path, sibling, stmt_at
from schedc.ir.printing import expr_text, stmt_head

Sighting = tuple[Version, Path]
"""A statement, by where it stood in some version."""


class Trail:
    """Forwards one place, remembering what last stood in for it.

    Code that is replaced at every step of a long schedule is then not traced from the start again.
    """

    def __init__(self, version: Version, place: Place) -> None:
        self.version = version
        self.place = place
        self.last_members: tuple[Version, list[Path]] | None = None
        self.last_expr: tuple[Version, ExprPlace] | None = None

    def forward(self, target: Version) -> Place:
        """The place in `target`, which must descend from the version that this trail starts at."""
        match place := self.place:
            case StmtPlace() | ParamPlace():
                return _forward_owner(self.version, place, target)
            case ParamListPlace():
                return place
            case GapPlace():
                return GapPlace(_forward_stmt(self.version, place.anchor, target), place.after)
            case BlockPlace():
                return self._forward_block(place, target)
            case ExprListPlace(owner, ()):
                return ExprListPlace(_forward_owner(self.version, owner, target))
            case ExprPlace() | ExprListPlace():
                found = self._forward_expr(ExprPlace(place.owner, place.route), target)
                return replace(place, owner=found.owner, route=found.route)

    def _forward_block(self, place: BlockPlace, target: Version) -> BlockPlace:
        start, length = place.region
        known = self.last_members
        if not known or not target.descends_from(known[0]):
            known = self.version, [sibling(start, k) for k in range(length)]
        members = _members(*known, target)
        self.last_members = target, members
        if not members:
            raise _stale_statement((self.version, start), target)
        if len({(path[:-1], path[-1][0]) for path in members}) > 1:
            # The block was parted. It keeps what is still within the list that it was in.
            holder = locate_holder(self.version.proc, start, target.proc)
            if holder is not None:
                members = [m for m in members if _lies_in(m, holder, start[-1][0])] or members
        return BlockPlace(covering_region(members))

    def _forward_expr(self, place: ExprPlace, target: Version) -> ExprPlace:
        version, last = self.version, self.last_expr
        if last and target.descends_from(last[0]):
            version, place = last
        owner = _forward_owner(version, place.owner, target)
        while (route := _route_in(version, place, target)) is None:
            version, place = _replacement(version, place, target)
            self.last_expr = version, place
        return ExprPlace(owner, route)


def _lies_in(path: Path, holder: Path, field: str) -> bool:
    depth = len(holder)
    return len(path) > depth and path[:depth] == holder and path[depth][0] == field


def _path_in(sighting: Sighting, target: Version) -> Path | None:
    version, path = sighting
    return locate(target.proc, stmt_at(version.proc, path).tag, path)


def _forward_stmt(version: Version, path: Path, target: Version) -> Path:
    found = _path_in((version, path), target)
    if found is None:
        raise _stale_statement((version, path), target)
    return found


def _forward_owner(version: Version, owner: Owner, target: Version) -> Owner:
    # Only a new lineage changes the list of parameters, and no cursor crosses into one.
    if isinstance(owner, ParamPlace):
        return owner
    return StmtPlace(_forward_stmt(version, owner.path, target))


def _removal(
    start: Version, target: Version, find: Callable[[Version], object]
) -> tuple[Version, Version]:
    """The versions before and after the step since which `find` has given None."""
    after = target.earliest(lambda version: version.depth > start.depth and find(version) is None)
    if after.parent is None:
        raise InternalError("a cursor was forwarded to a version that does not descend from it")
    return after.parent, after


def _members(version: Version, paths: list[Path], target: Version) -> list[Path]:
    """Where these statements are in `target`, each removed one giving way to its heirs."""
    members: list[Path] = []
    pending = [(version, path) for path in reversed(paths)]
    seen = set()
    while pending:
        version, path = sighting = pending.pop()
        tag = stmt_at(version.proc, path).tag
        if tag in seen:
            continue
        seen.add(tag)
        if found := locate(target.proc, tag, sibling(members[-1], 1) if members else path):
            members.append(found)
        else:
            before, after = _statement_removal(sighting, target)
            last = _forward_stmt(version, path, before)
            pending += [(after, heir) for heir in reversed(heirs(before.proc, last, after.proc))]
    return members


def _statement_removal(sighting: Sighting, target: Version) -> tuple[Version, Version]:
    return _removal(sighting[0], target, lambda version: _path_in(sighting, version))


def _route_in(version: Version, place: ExprPlace, target: Version) -> Route | None:
    owner = _forward_owner(version, place.owner, target)
    old, new = owner_at(version.proc, place.owner), owner_at(target.proc, owner)
    return locate_expr(old, place.route, new)


def _replacement(version: Version, place: ExprPlace, target: Version) -> tuple[Version, ExprPlace]:
    """What first replaced an expression that is not in `target`."""
    before, after = _removal(version, target, lambda later: _route_in(version, place, later))
    old = owner_at(before.proc, _forward_owner(version, place.owner, before))
    owner = _forward_owner(version, place.owner, after)
    last = _route_in(version, place, before)
    route = last and locate_replacement(old, last, owner_at(after.proc, owner))
    if not route:
        raise _stale(expr_text(expr_at(version.proc, place)), after)
    return after, ExprPlace(owner, route)


def _stale_statement(sighting: Sighting, target: Version) -> InvalidCursorError:
    version, path = sighting
    return _stale(stmt_head(stmt_at(version.proc, path)), _statement_removal(sighting, target)[1])


def _stale(code: str, removed_in: Version) -> InvalidCursorError:
    step = removed_in.step
    cause = f"{step} at {step.caller}" if step and step.caller else str(step or "a rewrite")
    return InvalidCursorError(
        f"the cursor points at `{code}`, which was removed by {cause}",
        hint="find the new code with a pattern, or keep a cursor to a statement that survives; "
        "a block cursor (`as_block()`) also follows what replaces its statements",
    )
