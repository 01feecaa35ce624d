"""Control expressions as values: `Index` and `Condition`.

They hold symbols and not names, so no declaration can capture one. They outlive the version of the
procedure that they came from, and may be used wherever their variables are in scope.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property, reduce
from operator import index as as_int
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from schedc.analysis.arithmetic import arithmetic
from schedc.analysis.normal_form import normalized
from schedc.arith.facts import Facts
from schedc.arith.terms import Affine, Lookup, mentions, number
from schedc.errors import SchedcTypeError, SchedcValueError, entry_point
from schedc.ir.binding import expr_symbols, substitute_expr
from schedc.ir.build import as_expr, constant_value, negation, op
from schedc.ir.node import Sym
from schedc.ir.nodes import Const, Expr, For, Interval, Op, Param, Read, Var
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.sums import sum_of

if TYPE_CHECKING:
    from schedc.handles.statement_cursors import ForCursor


class Algebra:
    """What can stand in a sum: an `Index`, a cursor to an index, a loop or a control argument."""

    def __add__(self, other: IndexLike) -> Index:
        return _apply("+", self, other)

    def __radd__(self, other: int) -> Index:
        return _apply("+", other, self)

    def __sub__(self, other: IndexLike) -> Index:
        return _apply("-", self, other)

    def __rsub__(self, other: int) -> Index:
        return _apply("-", other, self)

    def __mul__(self, other: IndexLike) -> Index:
        return _apply("*", self, other)

    def __rmul__(self, other: int) -> Index:
        return _apply("*", other, self)

    def __floordiv__(self, other: IndexLike) -> Index:
        return _apply("/", self, other)

    def __mod__(self, other: IndexLike) -> Index:
        return _apply("%", self, other)

    def __neg__(self) -> Index:
        return _apply("neg", self)

    def __lt__(self, other: IndexLike) -> Condition:
        return _compare("<", self, other)

    def __le__(self, other: IndexLike) -> Condition:
        return _compare("<=", self, other)

    def __gt__(self, other: IndexLike) -> Condition:
        return _compare(">", self, other)

    def __ge__(self, other: IndexLike) -> Condition:
        return _compare(">=", self, other)


IndexLike = Algebra | int


class Expression:
    """What `Index`, `Condition` and `Window` share. `str` gives the source."""

    _node: Expr

    @classmethod
    def _of(cls, e: Expr) -> Self:
        value = object.__new__(cls)
        value._node = e
        return value

    @entry_point
    def substitute(self, values: Mapping[Any, IndexLike]) -> Self:
        """With other values in the place of some variables, all at once: `{loop: loop + 1}`."""
        if not isinstance(values, Mapping):
            raise SchedcTypeError(f"expected a dict from loops to indices, not {values!r}")
        new = {_variable(key): index_node(value) for key, value in values.items()}
        return self._of(normalized(substitute_expr(self._node, new)))

    @entry_point
    def depends_on(self, variable: Algebra) -> bool:
        """Whether it mentions the variable of this loop, or this argument."""
        return _variable(variable) in expr_symbols(self._node)

    def __str__(self) -> str:
        return expr_text(self._node)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} `{self}`>"


class Bounds(NamedTuple):
    """Both ends are included. None stands for no bound that is known."""

    least: Index | None
    greatest: Index | None


@entry_point
class Index(Expression, Algebra):
    """An integer expression over the variables of a procedure.

    It is made from an int, a cursor to an index, a loop (its variable) or a control argument, or by
    `+ - * // %` on any of those, which gives it in normal form. A comparison gives a `Condition`.
    """

    def __init__(self, value: IndexLike) -> None:
        self._node = index_node(value)

    @cached_property
    def _term(self) -> Affine:
        return _meaning(self._node)

    def min(self: IndexLike, *others: IndexLike) -> Index:
        """The least of them: `a.min(b)`, or `Index.min(4, b)`."""
        return reduce(lambda a, b: _apply("min", a, b), others, Index(self))

    def max(self: IndexLike, *others: IndexLike) -> Index:
        """The greatest of them."""
        return reduce(lambda a, b: _apply("max", a, b), others, Index(self))

    def constant(self) -> int | None:
        """The number that it is whatever its variables are, or None."""
        return self._term.value

    def coefficient(self, variable: Algebra) -> int | None:
        """How much it grows when the variable grows by 1. None if that is not a constant."""
        name = _variable(variable)
        others = self._term.only(lambda atom: atom is not name)
        return None if mentions(others, [name]) else self._term.terms.get(name, 0)

    def terms(self) -> dict[Index, int]:
        """Its variables, quotients and other parts, with their coefficients."""
        return {Index._of(part): c for part, c in sum_of(normalized(self._node)).terms.items()}

    def offset(self) -> int:
        """What is added to its `terms`."""
        return sum_of(normalized(self._node)).constant

    def bounds(self, over: ForCursor | Iterable[ForCursor]) -> Bounds:
        """Its least and greatest value as these loops run, in terms of the other variables."""
        from schedc.analysis.footprint import extreme

        loops = nested_loops(over)
        ends = (extreme(self._node, loops, upper) for upper in (False, True))
        return Bounds(*(None if end is None else Index._of(end) for end in ends))

    def limits(self) -> tuple[int | None, int | None]:
        """Numbers that it is never below, and never above, whatever its variables are; or None."""
        return Facts().least(self._term), Facts().greatest(self._term)

    def __eq__(self, other: object) -> Condition:  # type: ignore[override]
        return _compare("==", self, other) if _is_index_like(other) else NotImplemented

    def __ne__(self, other: object) -> Condition:  # type: ignore[override]
        return ~(self == other) if _is_index_like(other) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._term if self._term.terms else self._term.constant)

    def __bool__(self) -> bool:
        return self.constant() != 0

    def __index__(self) -> int:
        if (value := self.constant()) is None:
            raise SchedcTypeError(f"`{self}` is not a constant")
        return value


_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "and": "or", "or": "and"}


@entry_point
class Condition(Expression):
    """A test of control values: a comparison of indices, or tests joined by `&`, `|` and `~`.

    To Python's `if`, `a == b` says whether the two are the same expression, and `a < b` is an error
    unless they differ by a constant. A cursor's `proves` asks what holds at a place.
    """

    def __init__(self, value: object) -> None:
        e = as_expr(value) if isinstance(value, bool) else getattr(value, "_node", None)
        if isinstance(e, Param):
            e = Var(e.name, e.type)
        if not isinstance(e, Expr) or not e.type.is_bool:
            raise SchedcTypeError(f"expected a condition, not {value!r}")
        self._node = e

    def _joined(self, name: str, other: object) -> Condition:
        a, b = self._node, Condition(other)._node
        for literal, rest in ((a, b), (b, a)):
            if isinstance(literal, Const):
                return Condition._of(rest if literal.value == (name == "and") else literal)
        return Condition._of(op(name, a, b))

    def __and__(self, other: object) -> Condition:
        return self._joined("and", other)

    def __or__(self, other: object) -> Condition:
        return self._joined("or", other)

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> Condition:
        match self._node:
            case Const(value):
                return Condition(not value)
            case Op("and" | "or" as name, (a, b)):
                return (~Condition._of(a))._joined(_OPPOSITES[name], ~Condition._of(b))
            case Op(name, (a, b)) if name in _OPPOSITES and a.type.is_index:
                return Condition._of(op(_OPPOSITES[name], a, b))
            case Op("==", (a, Const(False))) if a.type.is_bool:
                return Condition._of(a)
        return Condition._of(negation(self._node))

    def __bool__(self) -> bool:
        match self._node:
            case Const(value):
                return bool(value)
            case Op(name, (a, b)) if a.type.is_index:
                if (gap := (_meaning(a) - _meaning(b)).value) is not None:
                    return bool(constant_value(op(name, gap, 0)))
                if name == "==":
                    return False
            case Op("==", (Op("==") as equality, Const(False))):
                return not Condition._of(equality)
        raise SchedcTypeError(
            f"whether `{self}` holds depends on its variables",
            hint="ask `cursor.proves(...)`; join tests with `&` and `|`; use `Index.min` for `min`",
        )


def index_node(value: object) -> Expr:
    """The expression that a number, an `Index` or a cursor stands for."""
    match node := getattr(value, "_node", None):
        case For():
            return as_expr(node.name)
        case Param() if node.type.is_index:
            return Var(node.name, node.type)
        case _ if isinstance(node, Expr) and node.type.is_index and type(node) is not Interval:
            return node
        case None if hasattr(value, "__index__") and not isinstance(value, bool):
            least, most = Scalar.INDEX.limits
            if not least <= (whole := as_int(value)) <= most:
                raise SchedcValueError(f"{value} does not fit in an index, which has 64 bits")
            return as_expr(whole)
    hint = "`cursor.resolve_index(text)` reads a string" if isinstance(value, str) else ""
    if isinstance(node, Expr) and node.type.is_data:
        hint = "to compute with data, make the left operand a `Data`"
    raise SchedcTypeError(f"expected an index, not {value!r}", hint=hint)


def nested_loops(over: Any) -> list[For]:
    """The loops that one cursor or several point at, outermost first."""
    cursors = list(over) if isinstance(over, Iterable) else [over]
    if not all(isinstance(getattr(cursor, "_node", None), For) for cursor in cursors):
        raise SchedcTypeError(f"expected a loop or a list of loops, not {over!r}")
    return [cursor._node for cursor in sorted(cursors, key=lambda cursor: len(cursor._path))]


def _is_index_like(value: object) -> bool:
    try:
        return bool(index_node(value))
    except SchedcTypeError:
        return False


def _variable(value: object) -> Sym:
    if not isinstance(e := index_node(value), Var):
        raise SchedcTypeError(f"expected a loop or a control argument, not {value!r}")
    return e.name


def _apply(name: str, *operands: object) -> Index:
    e = op(name, *(index_node(operand) for operand in operands))
    values = [_meaning(arg) for arg in e.args]
    arithmetic(e, *values)  # refuses what is not affine
    args = [arg if v.terms else as_expr(v.constant) for arg, v in zip(e.args, values)]
    return Index._of(normalized(op(name, *args)))


def _compare(name: str, a: object, b: object) -> Condition:
    return Condition._of(op(name, index_node(a), index_node(b)))


def _meaning(e: Expr) -> Affine:
    """An index as a term, in which any two spellings of a sum or a remainder are one."""
    match e:
        case Var():
            return Affine.of(e.name)
        case Const(int(value)):
            return number(value)
        case Op():
            return arithmetic(e, *map(_meaning, e.args))
        case Read():
            return Affine.of(Lookup(e.name, tuple(map(_meaning, e.idx))))
    return Affine.of(Lookup(e))
