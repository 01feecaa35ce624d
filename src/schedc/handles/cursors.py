"""The kinds of cursor, and how to move between them.

A cursor is a procedure and a place in it. The classes for particular statements and expressions
are in statement_cursors.py and expression_cursors.py.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from operator import index
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from schedc.cursors.forwarding import Trail
from schedc.cursors.places import (
    BlockPlace,
    ExprListPlace,
    ExprPlace,
    GapPlace,
    ParamPlace,
    Place,
    StmtPlace,
    expr_at,
    operands_at,
    owner_at,
)
from schedc.cursors.showing import marked_text
from schedc.errors import (
    InvalidCursorError,
    SchedcIndexError,
    SchedcTypeError,
    SchedcValueError,
    Span,
    entry_point,
)
from schedc.handles import queries
from schedc.handles.indices import Algebra, Index
from schedc.handles.types import ExoType, public_type
from schedc.handles.windows import Window
from schedc.ir import nodes
from schedc.ir.equivalence import same_exprs
from schedc.ir.hints import is_hint_scope, is_noop
from schedc.ir.listing import underlined_listing
from schedc.ir.nodes import Assign, Expr, Interval, Reduce, Stmt
from schedc.ir.paths import Path, Region, block_around, sibling, stmts_in
from schedc.ir.printing import expr_text, stmt_head
from schedc.ir.traverse import Block

if TYPE_CHECKING:
    from schedc.handles.procedure import Procedure

_CLASSES: dict[object, type[Cursor]] = {}
"""The cursor class for each class of place or node, and for the special forms of `Op`."""


class Cursor(Algebra):
    """A place in one version of a procedure.

    Arithmetic on a cursor to an index, a loop or a control argument gives an `Index`.
    """

    def __init_subclass__(cls, points_at: tuple[object, ...] = ()) -> None:
        super().__init_subclass__()
        _CLASSES.update(dict.fromkeys(points_at, cls))
        entry_point(cls)

    def __init__(self, proc: Procedure, place: Place, node: object = None) -> None:
        self._proc = proc
        self._place = place
        self._node = node

    @cached_property
    def _trail(self) -> Trail:
        return Trail(self.proc()._version, self._place)

    def _at(self, place: Place) -> Any:
        return cursor_at(self.proc(), place)

    @entry_point
    def proc(self) -> Procedure:
        return self._proc

    @entry_point
    def parent(self) -> Cursor:
        """The expression or statement that holds this. It is invalid at the top level."""
        match self._place:
            case ExprListPlace(owner, route):
                holder = cursor_at(self._proc, owner)
                is_target = route == (0,) and isinstance(holder._node, Assign | Reduce)
                return self._at(ExprPlace(owner, route)) if route and not is_target else holder
            case ExprPlace(owner, route):
                parent = cursor_at(self._proc, ExprListPlace(owner, route[:-1])).parent()
                if isinstance(parent._node, Interval):
                    outer = parent.parent()  # a slice is a part of its window, and no node itself
                    return outer if isinstance(outer._node, nodes.Window) else parent
                return parent
            case StmtPlace() | BlockPlace() | GapPlace() if len(self._place.region.start) > 1:
                return cursor_at(self._proc, StmtPlace(self._place.region.start[:-1]))
        return InvalidCursor()

    @entry_point
    def find(self, pattern: str, many: bool = False) -> Any:
        """Search within this code, itself included."""
        return self.proc()._find(pattern, many, self._place)

    def __eq__(self, other: object) -> bool:
        same_proc = isinstance(other, Cursor) and self._proc is other._proc
        return same_proc and self._place == cast(Cursor, other)._place

    def __hash__(self) -> int:
        return hash((id(self._proc), self._place))

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return cursor_at, (self._proc, self._place)

    def _summary(self) -> str:
        """A few words of the code, for a message or for a step's arguments."""
        return str(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} `{self._summary()}`>"

    def _in_context(self) -> str:
        """The procedure's code, with this place marked."""
        items = self if isinstance(self, ExprListCursor) else [self]
        culprits = tuple((cast(Expr, item._node), "") for item in items)
        return underlined_listing(self._proc._ir, culprits) or repr(self)

    def _repr_html_(self) -> str:
        from schedc.handles.display.highlighting import code_block, styled

        return styled(code_block(self._in_context()))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self) if printer.indentation else self._in_context())


class InvalidCursor(Cursor):
    """What navigation gives when there is nothing there. It is the only false cursor."""

    def __init__(self) -> None:
        super().__init__(cast("Procedure", None), cast(Place, None))

    def proc(self) -> Procedure:
        raise InvalidCursorError(
            "this cursor is invalid: it points at nothing",
            hint="`prev`, `next`, `parent` and `orelse` give one when there is nothing there; "
            "test for it with `if cursor:`",
        )

    def __bool__(self) -> bool:
        return False

    def __reduce__(self) -> tuple[Any, ...]:
        return InvalidCursor, ()

    def __str__(self) -> str:
        return str(self.proc())

    def __repr__(self) -> str:
        return "InvalidCursor()"

    def _in_context(self) -> str:
        return repr(self)


def cursor_at(proc: Procedure, place: Place) -> Cursor:
    node: object
    match place:
        case StmtPlace() | ParamPlace():
            node = owner_at(proc._ir, place)
            return _CLASSES[type(node)](proc, place, node)
        case ExprPlace():
            node = expr_at(proc._ir, place)
            return _CLASSES[queries.form_of(node)](proc, place, node)
    return _CLASSES[type(place)](proc, place)


def _count(value: object, name: str) -> int:
    if not isinstance(value, int) or isinstance(value, bool):
        raise SchedcTypeError(f"`{name}` must be an int, not {value!r}")
    return value


Item = TypeVar("Item", bound=Cursor)


class ListCursorPrototype(Cursor, Generic[Item]):
    """A cursor to several things in a row: it has a length, and can be indexed and sliced."""

    def __len__(self) -> int:
        raise NotImplementedError

    def _item(self, position: int) -> Item:
        raise NotImplementedError

    def _slice(self, positions: range) -> Any:
        return [self._item(position) for position in positions]

    def __iter__(self) -> Iterator[Item]:
        return map(self._item, range(len(self)))

    def __getitem__(self, key: int | slice) -> Any:
        try:
            chosen = range(len(self))[key if isinstance(key, slice) else index(key)]
        except IndexError:
            raise SchedcIndexError(f"there is no position {key} among {len(self)}") from None
        except (TypeError, ValueError):
            raise SchedcTypeError(f"expected an int or a slice of ints, not {key!r}") from None
        return self._slice(chosen) if isinstance(chosen, range) else self._item(chosen)


class StmtCursorPrototype(Cursor):
    """A statement, a block or a gap."""

    _place: StmtPlace | BlockPlace | GapPlace

    @property
    def _region(self) -> Region:
        return self._place.region

    @property
    def _path(self) -> Path:
        """The first statement, or the gap."""
        return self._place.region.start

    @property
    def _stmts(self) -> Block:
        return stmts_in(self._proc._ir, self._region)

    def proves(self, condition: object) -> bool:
        """Whether a control condition is sure to hold just before this. False means unproved."""
        return queries.proves(self._proc._ir, self._path, condition)

    def resolve_index(self, value: object, simplify: bool = True) -> Index:
        """What a string or an index means just before this, as simple as it can be made here."""
        return Index._of(queries.resolved(self._proc._ir, self._path, value, "index", simplify))

    def resolve_window(self, value: object) -> Window:
        """`resolve_index`, for a part of a buffer such as `"A[i, 0:4]"`."""
        e = queries.resolved(self._proc._ir, self._path, value, "operand", True)
        if not isinstance(e, nodes.Read | nodes.Window):
            raise SchedcTypeError(f"expected a window such as `A[i, 0:4]`, not `{expr_text(e)}`")
        return Window._of(e)

    def limits(self, value: object) -> tuple[int | None, int | None]:
        """Numbers that an index is never below, and never above, just before this; or None."""
        return queries.limits(self._proc._ir, self._path, value)

    def lookup(self, name: str) -> Cursor:
        """The argument, allocation, window or loop that a name means just before this.

        It is invalid if the name is not in scope.
        """
        place = queries.declaration_named(self._proc._ir, self._path, name)
        return cursor_at(self._proc, place) if place else InvalidCursor()

    def __str__(self) -> str:
        return marked_text(self._proc._ir, self._place)

    def _in_context(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        return f"```python\n{self}\n```"


class StmtCursor(StmtCursorPrototype):
    """One statement."""

    _place: StmtPlace
    _node: Stmt

    def _operand(self, *route: int) -> ExprCursor:
        return cast(ExprCursor, self._at(ExprPlace(self._place, route)))

    def before(self) -> GapCursor:
        return GapCursor(self._proc, GapPlace(self._path, after=False))

    def after(self) -> GapCursor:
        return GapCursor(self._proc, GapPlace(self._path, after=True))

    def prev(self, dist: int = 1) -> Cursor:
        """The statement `dist` places earlier in the same list, or an invalid cursor."""
        return self.next(-_count(dist, "dist"))

    def next(self, dist: int = 1) -> Cursor:
        """The statement `dist` places later in the same list, or an invalid cursor."""
        path = sibling(self._path, _count(dist, "dist"))
        exists = 0 <= path[-1][1] < len(block_around(self._proc._ir, path))
        return cursor_at(self._proc, StmtPlace(path)) if exists else InvalidCursor()

    def as_block(self) -> BlockCursor:
        return BlockCursor(self._proc, BlockPlace(self._region))

    def expand(self, delta_lo: int | None = None, delta_hi: int | None = None) -> BlockCursor:
        return self.as_block().expand(delta_lo, delta_hi)

    def is_ancestor_of(self, other: Cursor) -> bool:
        """Whether the other cursor lies within this statement, or is this statement."""
        if not isinstance(other, Cursor):
            raise SchedcTypeError(f"expected a cursor, not {other!r}")
        while other and other != self:
            other = other.parent()
        return bool(other)

    def is_noop(self) -> bool:
        """Whether it is `pass`, `noop(...)` or a call of an instruction that is only those."""
        return is_noop(self._node)

    def is_hint_scope(self) -> bool:
        """Whether it is a loop or an if that holds only hints, and so has no effects either."""
        return is_hint_scope(self._node)

    def heading(self) -> str:
        """Its first line, for a message."""
        return stmt_head(self._node)

    def span(self) -> Span | None:
        """Where it was written, for the `at` of an error."""
        return self._node.span

    def _summary(self) -> str:
        return self.heading()


class BlockCursor(StmtCursorPrototype, ListCursorPrototype[StmtCursor], points_at=(BlockPlace,)):
    """One or more adjacent statements."""

    _place: BlockPlace

    def __len__(self) -> int:
        return self._region.length

    def _item(self, position: int) -> StmtCursor:
        return cast(StmtCursor, self._at(StmtPlace(sibling(self._path, position))))

    def _slice(self, positions: range) -> Cursor | list[StmtCursor]:
        if positions.step != 1:
            raise SchedcIndexError("the statements of a block are adjacent, so it takes no step")
        if not positions:
            return []
        start = sibling(self._path, positions.start)
        return BlockCursor(self._proc, BlockPlace(Region(start, len(positions))))

    def before(self) -> GapCursor:
        return self._item(0).before()

    def after(self) -> GapCursor:
        return self._item(len(self) - 1).after()

    def as_block(self) -> BlockCursor:
        return self

    def anchor(self) -> Cursor:
        return self.parent()

    def expand(self, delta_lo: int | None = None, delta_hi: int | None = None) -> BlockCursor:
        """With up to that many more statements before and after. None takes all that there are."""
        room_before = self._path[-1][1]
        room_after = len(block_around(self._proc._ir, self._path)) - room_before - len(self)
        before = room_before if delta_lo is None else min(_count(delta_lo, "delta_lo"), room_before)
        after = room_after if delta_hi is None else min(_count(delta_hi, "delta_hi"), room_after)
        if before < 0 or after < 0:
            raise SchedcValueError(
                "a block cannot expand by a negative count", hint="slice it to make it smaller"
            )
        region = Region(sibling(self._path, -before), before + len(self) + after)
        return BlockCursor(self._proc, BlockPlace(region))

    def _summary(self) -> str:
        heads = [stmt_head(s) for s in self._stmts[:: max(len(self) - 1, 1)]]
        return ("; " if len(self) == 2 else "; ...; ").join(heads)


class GapType(Enum):
    """The side of its statement that a gap is on."""

    Before = auto()
    After = auto()


class GapCursor(StmtCursorPrototype, points_at=(GapPlace,)):
    """The place just before or just after a statement."""

    _place: GapPlace

    def anchor(self) -> StmtCursor:
        return cast(StmtCursor, self._at(StmtPlace(self._place.anchor)))

    def type(self) -> GapType:
        return GapType.After if self._place.after else GapType.Before

    def _summary(self) -> str:
        return f"{self.type().name.lower()} {self.anchor()._summary()}"


class ExprCursorPrototype(Cursor):
    """An expression or a list of them."""

    _place: ExprPlace | ExprListPlace

    @property
    def _path(self) -> Path:
        """The statement that holds it. For an argument's extent, the start of the body."""
        owner = self._place.owner
        return owner.path if isinstance(owner, StmtPlace) else (("body", 0),)


class ExprCursor(ExprCursorPrototype):
    """`str` gives its source."""

    _place: ExprPlace
    _node: Expr

    def _operand(self, *route: int) -> ExprCursor:
        place = ExprPlace(self._place.owner, (*self._place.route, *route))
        return cast(ExprCursor, self._at(place))

    def _operands(self) -> ExprListCursor:
        return ExprListCursor(self._proc, ExprListPlace(self._place.owner, self._place.route))

    def type(self) -> ExoType:
        return public_type(self._node.type)

    def constant(self) -> int | None:
        """The value of an index expression, if it is known to have only one here."""
        return queries.constant(self._proc._ir, self._path, self._node)

    def is_same_as(self, other: ExprCursor) -> bool:
        """Whether both are the same expression over the very same variables."""
        if not isinstance(other, ExprCursor):
            raise SchedcTypeError(f"expected a cursor to an expression, not {other!r}")
        return same_exprs(self._node, other._node)

    def __str__(self) -> str:
        return expr_text(self._node)


class ExprListCursor(
    ExprCursorPrototype, ListCursorPrototype[ExprCursor], points_at=(ExprListPlace,)
):
    """Indices, arguments or extents. It may be empty."""

    _place: ExprListPlace

    def __len__(self) -> int:
        return len(operands_at(owner_at(self._proc._ir, self._place.owner), self._place.route))

    def _item(self, position: int) -> ExprCursor:
        place = ExprPlace(self._place.owner, (*self._place.route, position))
        return cast(ExprCursor, self._at(place))

    def __str__(self) -> str:
        return ", ".join(map(str, self))
