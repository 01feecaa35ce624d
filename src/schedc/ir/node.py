"""What all IR nodes share, and the plain values that they hold."""

from __future__ import annotations

import re
from dataclasses import dataclass, fields
from enum import Enum
from typing import Any, ClassVar, Final, Self

from schedc.errors import Span

Number = bool | int | float

_STRIDE = r"^\s*stride\(\s*(\w+)\s*,\s*(\d+)\s*\)\s*$"


class Sym:
    """A variable. Symbols compare by identity: two may share a name.

    Sets of symbols have no stable order, so never let one decide the order of any output.
    """

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text

    def copy(self) -> Sym:
        return Sym(self.text)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"{self.text}#{id(self) >> 4 & 0xFFFF:x}"


class LoopMode(Enum):
    """How a loop is to run, named as it is written. Its meaning is always the sequential one."""

    SEQ = "seq"
    PAR = "par"
    HARDWARE = "hwloop"
    BLOCK = "blocks"
    THREAD = "threads"


class Stored:
    """A dataclass that users' pickles hold. Some of those give its fields as slots."""

    def __setstate__(self, state: dict[str, Any] | tuple[None, dict[str, Any]]) -> None:
        vars(self).update(state[1] if isinstance(state, tuple) else state)


@dataclass(unsafe_hash=True, repr=False)
class InstrInfo(Stored):
    """The C side of an instruction."""

    template: str
    c_global: str = ""
    requires: tuple[str, ...] = ()  # the target features that its C needs, such as "avx2"
    reads_operands: bool = False  # a no-op whose C loads its operands, so they must be in bounds
    scope: str | None = None  # on a GPU, the threads that run it together: block, warp or team

    def pieces(self) -> list[tuple[str, str | None]]:
        """The template's stretches of C, each with the placeholder after it, as `x:stride0`."""
        from string import Formatter

        return [
            (text, name and re.sub(_STRIDE, r"\1:stride\2", f"{name}:{spec}" if spec else name))
            for text, name, spec, _ in Formatter().parse(self.template)
        ]


@dataclass(init=False, repr=False, eq=False, kw_only=True, slots=True)
class Node:
    """`tag` is the node's identity across rewrites: cursors follow it.

    A node that is rebuilt with other children keeps its tag, and a copy gets a new one. No two
    statements of a procedure share a tag.
    """

    span: Final[Span | None] = None
    tag: Final[object] = None  # None: make a new one

    operands: ClassVar[Any] = ()  # the expressions directly under it, in source order

    def rebuilt(self, new: tuple[Any, ...]) -> Self:
        """The node with other operands."""
        return self

    def __repr__(self) -> str:
        values = [repr(getattr(self, field.name)) for field in fields(self) if not field.kw_only]
        return f"{type(self).__name__}({', '.join(values)})"


class MemoNode(Node):
    """A node that remembers facts derived from it. Nodes never change, so none goes stale."""

    __slots__ = ("memo",)
    memo: dict[object, Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), {f.name: getattr(self, f.name) for f in fields(self)})


def _rebuild(kind: type[MemoNode], values: dict[str, Any]) -> MemoNode:
    return kind(**values)


def number_key(value: Number) -> object:
    """Tells apart what `==` does not (0.0 and -0.0; 2 and 2.0), and makes NaN equal itself."""
    return value.hex() if isinstance(value, float) else value
