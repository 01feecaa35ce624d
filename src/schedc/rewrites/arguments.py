"""The kinds of argument that an operation takes, with their shorthands.

Each is listed in `sched_op`, and gives the operation a value of the type that it is annotated with.
"""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import index
from typing import Any, TypeVar

from schedc.errors import SchedcTypeError, SchedcValueError, SchedulingError
from schedc.handles.cursors import (
    BlockCursor,
    Cursor,
    ExprCursor,
    GapCursor,
    StmtCursor,
)
from schedc.handles.fragments import Wanted, new_expression
from schedc.handles.procedure import Procedure, expand_shorthand
from schedc.handles.statement_cursors import (
    AllocCursor,
    ArgCursor,
    AssignCursor,
    CallCursor,
    ForCursor,
    IfCursor,
    ReduceCursor,
    WindowStmtCursor,
)
from schedc.handles.types import ExoType, scalar_of
from schedc.ir.config import Config
from schedc.ir.hints import nested, solid
from schedc.ir.memory import Memory, MemoryClass
from schedc.ir.nodes import Expr, For, Read, Window
from schedc.ir.printing import expr_text
from schedc.ir.scalars import SCALARS_BY_NAME, Scalar
from schedc.ir.traverse import walk_stmts
from schedc.rewrites.operation import Arguments, Kind

T = TypeVar("T")


def _mismatch(expected: str, value: object) -> SchedcTypeError:
    return SchedcTypeError(f"expected {expected}, not {value!r}")


# Plain values


def _instance_of(kind: type[T], expected: str) -> Callable[[Any, Arguments], T]:
    def convert(value: Any, arguments: Arguments) -> T:
        if not isinstance(value, kind):
            raise _mismatch(expected, value)
        return value

    return convert


BoolA = _instance_of(bool, "True or False")
StringA = _instance_of(str, "a string")
ProcA = _instance_of(Procedure, "a Procedure")
ConfigA = _instance_of(Config, "a config")


def AnyA(value: Any, arguments: Arguments) -> Any:
    return value


def IntA(value: Any, arguments: Arguments) -> int:
    if isinstance(value, bool) or not hasattr(type(value), "__index__"):
        raise _mismatch("an integer", value)
    least, most = Scalar.INDEX.limits
    if not least <= index(value) <= most:
        raise SchedcValueError("it does not fit in an index, which has 64 bits")
    return index(value)


def PosIntA(value: Any, arguments: Arguments) -> int:
    if (number := IntA(value, arguments)) < 1:
        raise _mismatch("a positive integer", value)
    return number


def NameA(value: Any, arguments: Arguments) -> str:
    if not (isinstance(value, str) and value.isidentifier()) or keyword.iskeyword(value):
        raise _mismatch("a valid name", value)
    return value


def MemoryA(value: Any, arguments: Arguments) -> MemoryClass:
    if not (isinstance(value, type) and issubclass(value, Memory)):
        raise _mismatch("a subclass of Memory", value)
    return value


def PrecisionA(value: Any, arguments: Arguments) -> Scalar:
    """A name such as `"f64"`, or an `ExoType`."""
    if not isinstance(value, str | ExoType):
        raise _mismatch('a precision such as "f32"', value)
    kind = scalar_of(value) if isinstance(value, ExoType) else SCALARS_BY_NAME.get(value)
    if kind is None or not kind.is_data:
        names = ", ".join(name for name, t in SCALARS_BY_NAME.items() if t.is_data)
        raise SchedcValueError(f"{value!r} is not a precision", hint=f"they are {names}")
    return kind


def ConfigFieldA(value: Any, arguments: Arguments) -> str:
    """A field of the argument named `config`."""
    arguments["config"].lookup_type(StringA(value, arguments))
    return str(value)


def EnumA(*options: str) -> Callable[[Any, Arguments], str]:
    def convert(value: Any, arguments: Arguments) -> str:
        if not isinstance(value, str) or value not in options:
            raise SchedcValueError(
                f"expected one of {', '.join(map(repr, options))}, not {value!r}"
            )
        return value

    return convert


def OptionalA(kind: Kind) -> Kind:
    return lambda value, arguments: None if value is None else kind(value, arguments)


def ListA(kind: Kind, length: int | None = None) -> Callable[[Any, Arguments], list[Any]]:
    def convert(value: Any, arguments: Arguments) -> list[Any]:
        if not isinstance(value, list | tuple):
            raise _mismatch("a list", value)
        if length is not None and len(value) != length:
            raise SchedcTypeError(f"expected a list of {length}, not of {len(value)}")
        return [kind(item, arguments) for item in value]

    return convert


def DictA(key: Kind, item: Kind) -> Callable[[Any, Arguments], dict[Any, Any]]:
    """None stands for an empty one."""

    def convert(value: Any, arguments: Arguments) -> dict[Any, Any]:
        if not isinstance(value, Mapping | None):
            raise _mismatch("a dict", value)
        return {key(k, arguments): item(v, arguments) for k, v in (value or {}).items()}

    return convert


def OneOrListA(kind: Kind) -> Callable[[Any, Arguments], list[Any]]:
    """Always gives a list."""
    return lambda value, arguments: ListA(kind)(
        value if isinstance(value, list | tuple) else [value], arguments
    )


# Cursors


@dataclass(eq=False, repr=False)
class CursorA:
    """A cursor of one of these classes, forwarded; or a pattern; or a name put in `shorthand`."""

    classes: tuple[type[Cursor], ...]
    expected: str
    shorthand: str | None = None

    def __call__(self, value: Any, arguments: Arguments) -> Any:
        proc: Procedure = arguments["proc"]
        if isinstance(value, Cursor):
            found = proc.forward(value)
        elif isinstance(value, str) and self.classes != (GapCursor,):
            found = proc.find(expand_shorthand(value, self.shorthand) if self.shorthand else value)
        else:
            raise _mismatch(f"a cursor to {self.expected}", value)
        if not isinstance(found, self.classes):
            raise _mismatch(f"a cursor to {self.expected}", found)
        return found


_LOOP = "for {} in _: _"

GapCursorA = CursorA((GapCursor,), "a gap, such as `stmt.before()`")
StmtCursorA = CursorA((StmtCursor,), "a statement")
ExprCursorA = CursorA((ExprCursor,), "an expression")
ForCursorA = CursorA((ForCursor,), "a loop", _LOOP)
IfCursorA = CursorA((IfCursor,), "an if")
ForOrIfCursorA = CursorA((ForCursor, IfCursor), "a loop or an if", _LOOP)
AssignCursorA = CursorA((AssignCursor,), "an assignment")
AssignOrReduceCursorA = CursorA((AssignCursor, ReduceCursor), "an assignment or a reduction")
AllocCursorA = CursorA((AllocCursor,), "an allocation", "{}: _")
WindowStmtCursorA = CursorA((WindowStmtCursor,), "a window statement", "{} = _")

_CALL = CursorA((CallCursor,), "a call", "{}(_)")
_DECLARATION = CursorA((ArgCursor, AllocCursor), "an argument or an allocation", "{}: _")
_STATEMENTS = CursorA((StmtCursor, BlockCursor), "a statement or a block")


def CallCursorA(value: Any, arguments: Arguments) -> CallCursor:
    """Also the callee's name, or the callee itself."""
    call: CallCursor = _CALL(value.name() if isinstance(value, Procedure) else value, arguments)
    return call


class ArgOrAllocCursorA:
    """An argument or an allocation. A name means the allocation, or else the argument."""

    def __call__(self, value: Any, arguments: Arguments) -> ArgCursor | AllocCursor:
        try:
            found: ArgCursor | AllocCursor = _DECLARATION(value, arguments)
        except SchedulingError as error:
            if not isinstance(value, str):
                raise
            name = value.partition(":")[0].strip()
            args: list[ArgCursor] = [a for a in arguments["proc"].args() if a.name() == name]
            if not args:
                raise SchedcTypeError(
                    f"there is no allocation or argument `{value}`", hint=error.hint
                ) from None
            return args[0]
        return found


@dataclass(eq=False, repr=False)
class BlockCursorA:
    """A block, a statement or a pattern. No-ops need not count towards `block_size`.

    With `many` it gives a list: of those in a list, or of all that a pattern matches.
    """

    many: bool = False
    block_size: int | None = None

    def __call__(self, value: Any, arguments: Arguments) -> Any:
        if not self.many:
            return self._block(value, arguments)
        values = arguments["proc"].find_all(value) if isinstance(value, str) else value
        return OneOrListA(self._block)(values, arguments)

    def _block(self, value: Any, arguments: Arguments) -> BlockCursor:
        block: BlockCursor = _STATEMENTS(value, arguments).as_block()
        stmts = block._stmts
        between_ends = min(len(stmts), 2) + len(solid(stmts[1:-1]))
        if self.block_size not in (None, len(stmts), len(solid(stmts)), between_ends):
            raise SchedcValueError(
                f"expected a block of {self.block_size} statements, not of {len(block)}",
                culprits=[(s, "") for s in block._stmts[:8]],
                hint="`stmt.expand(0, 1)` is a statement with the next one",
            )
        return block


_TWO_NAMES = r"\s*(\w+)\s+(\w+)\s*(?:#\s*(\d+))?\s*"


def NestedForCursorA(value: Any, arguments: Arguments) -> ForCursor:
    """A loop whose body, no-ops aside, is one loop. Also `i j` and `i j #1`."""
    if isinstance(value, str) and (names := re.fullmatch(_TWO_NAMES, value)):
        value = _find_nest(arguments["proc"], names[1], names[2], int(names[3] or 0))
    outer: ForCursor = ForCursorA(value, arguments)
    if [type(s) for s in nested(outer._node)] != [For]:
        raise SchedcValueError(
            f"the body of loop `{outer.name()}` must be one loop and nothing else",
            at=outer._node,
            hint="fission it first",
        )
    return outer


def _find_nest(proc: Procedure, outer: str, inner: str, number: int) -> ForCursor:
    def opens_with_inner(loop: ForCursor) -> bool:
        return any(isinstance(s, For) and s.name.text == inner for s in nested(loop._node)[:1])

    nests: list[ForCursor] = list(filter(opens_with_inner, proc.find_loop(outer, many=True)))
    if number >= len(nests):
        loops = (s for s in walk_stmts(proc._ir.body) if isinstance(s, For))
        pairs = [
            (s.name.text, t.name.text) for s in loops for t in nested(s)[:1] if isinstance(t, For)
        ]
        pairs.sort(key=lambda pair: -len({outer, inner}.intersection(pair)))
        listed = "".join(f"\n    {a} {b}" for a, b in list(dict.fromkeys(pairs))[:4])
        raise SchedulingError(
            f"found {len(nests)} loops `{outer}` that open with a loop `{inner}`, "
            f"so there is no match #{number}",
            hint=f"the nearest candidates are{listed}" if pairs else "no loop opens with another",
        )
    return nests[number]


def ExprCursorsA(all_matches: bool) -> Callable[[Any, Arguments], list[ExprCursor]]:
    """A cursor, a list of them, or a pattern that means all its matches or only the first."""

    def convert(value: Any, arguments: Arguments) -> list[ExprCursor]:
        if isinstance(value, str) and all_matches:
            value = arguments["proc"].find_all(value)
        cursors = list(dict.fromkeys(OneOrListA(ExprCursorA)(value, arguments)))
        if not cursors:
            raise SchedcValueError("the list of expressions is empty")
        return cursors

    return convert


# New expressions, resolved just before the cursor in the argument named `anchor`


def NewExprA(anchor: str, wanted: Wanted = "index") -> Callable[[Any, Arguments], Expr]:
    """A number, a string, an `Index`, `Condition` or `Window`, or a cursor to what to copy."""

    def convert(value: Any, arguments: Arguments) -> Expr:
        proc = arguments["proc"]
        value = proc.forward(value) if isinstance(value, Cursor) else value
        return new_expression(proc._ir, arguments[anchor]._path, value, wanted)

    return convert


def WindowExprA(anchor: str) -> Callable[[Any, Arguments], Window | Read]:
    """A window; or a `Read`, for one element or for a bare name."""

    def convert(value: Any, arguments: Arguments) -> Window | Read:
        e = NewExprA(anchor, "operand")(value, arguments)
        if not isinstance(e, Window | Read) or not e.type.is_data:
            raise _mismatch("a window such as `A[i, 0:4]`", expr_text(e))
        return e

    return convert
