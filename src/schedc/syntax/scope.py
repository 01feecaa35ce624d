"""What each name means at a point in a procedure."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from schedc.errors import Span
from schedc.ir import build
from schedc.ir.binding import Declaration
from schedc.ir.node import Sym
from schedc.ir.nodes import Alloc, Const, Expr, Interval, Param, Stmt, WindowStmt
from schedc.ir.scalars import Scalar
from schedc.syntax.python_scope import PythonScope

UNDEFINED: Any = object()


@dataclass(eq=False, repr=False)
class Variable:
    """A name that the procedure declares. Python code inside the procedure sees it as this."""

    name: Sym
    type: Scalar  # for a local with no declaration, a guess until the body ends
    shape: tuple[Expr, ...] = ()
    argument: Sym | None = None  # the parameter that it is, or that it is a window of
    root: Sym | None = None  # for a window, the parameter or allocation under it


@dataclass(eq=False, repr=False)
class QuotedExpr:
    """The Python value of `~{e}`. Its types are settled where it is spliced in."""

    expr: Expr


@dataclass(eq=False, repr=False)
class Alias(QuotedExpr):
    """What `j = 2 * i` or `eps = 1e-5` binds: an expression that no statement can change."""

    span: Span | None = None


@dataclass(eq=False, repr=False)
class QuotedBlock:
    """The Python value that `with schedc as name:` binds."""

    statements: tuple[Stmt, ...]


def _extent(part: Interval) -> Expr:
    starts_at_zero = isinstance(part.lo, Const) and part.lo.value == 0
    return part.hi if starts_at_zero else build.sub(part.hi, part.lo)


class Scope:
    """Layers of names, innermost last, over the Python scope. The innermost binding wins."""

    def __init__(self, python: PythonScope, precision: Scalar = Scalar.R) -> None:
        self.python = python
        self.precision = precision  # what `R` stands for
        self.layers: list[dict[str, Any]] = [{}]
        self.variables: dict[Sym, Variable] = {}  # all that were ever declared
        self.live: dict[Sym, None] = {}  # those of the blocks still open, hidden ones included

    def lookup(self, name: str) -> Any:
        """A `Variable`, a Python value, or `UNDEFINED`."""
        for layer in reversed(self.layers):
            if name in layer:
                return layer[name]
        return self.python.get(name, UNDEFINED)

    def lookup_python(self, name: str) -> Any:
        """What a name means where no variable can stand, as in `name(...)`."""
        for layer in reversed(self.layers):
            if name in layer and not isinstance(layer[name], Variable):
                return layer[name]
        return self.python.get(name, UNDEFINED)

    def resolved(self, kind: Scalar) -> Scalar:
        return self.precision if kind is Scalar.R else kind

    def bind(self, variable: Variable) -> None:
        self.layers[-1][variable.name.text] = self.variables[variable.name] = variable
        self.live[variable.name] = None

    def declare(self, d: Declaration) -> None:
        match d:
            case Param():
                self.bind(Variable(d.name, d.type, d.shape, d.name))
            case Alloc():
                self.bind(Variable(d.name, d.type, d.shape))
            case WindowStmt():
                shape = tuple([_extent(part) for part in d.rhs.idx if isinstance(part, Interval)])
                base = self.variables[d.rhs.name]
                self.bind(
                    Variable(d.name, d.rhs.type, shape, base.argument, base.root or base.name)
                )
            case _:
                self.bind(Variable(d.name, Scalar.INDEX))

    @contextmanager
    def layer(self, names: dict[str, Any]) -> Iterator[None]:
        self.layers.append(names)
        try:
            yield
        finally:
            self.layers.pop()

    @contextmanager
    def block(self) -> Iterator[None]:
        """What is declared within ends with it."""
        outer = len(self.live)
        self.layers.append({})
        try:
            yield
        finally:
            self.layers.pop()
            while len(self.live) > outer:
                self.live.popitem()
