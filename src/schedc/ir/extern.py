"""The `Extern` protocol: scalar functions that a library defines in C."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from schedc.errors import SchedcTypeError, UnsupportedError
from schedc.ir.scalars import Scalar


def extern_precision(kind: Scalar) -> Scalar:
    """The type in which an extern is called. C arithmetic on 16-bit floats is not portable."""
    return Scalar.F32 if kind.is_float and kind.bits < 32 else kind


class Extern_Typecheck_Error(SchedcTypeError):
    """Arguments that an extern does not accept."""


STOCK_EXTERNS: dict[str, Extern] = {}
"""Those of `libs.externs`, by name. An expression string may name one without importing it."""


class Extern:
    """Subclass it, and bind an instance to the name that procedures use."""

    builtin: ClassVar[str | None] = None  # the built-in operator that a call stands for, if any
    is_stock: ClassVar[bool] = False  # one of `libs.externs`, whose meaning rewrites may rely on
    picks_argument = False  # its C gives one of its arguments or 0, and so needs no conversion

    def __init__(self, name: str) -> None:
        self._name = name
        if self.is_stock:
            STOCK_EXTERNS[name] = self

    def name(self) -> str:
        return self._name

    def typecheck(self, args: Sequence[Any]) -> Any:
        """The result's type, which is the `.type` of an argument; or `Extern_Typecheck_Error`."""
        raise self._lacks("typecheck", "be called")

    def compile(self, args: Sequence[str], prim_type: str) -> str:
        """A C expression, given the arguments as C and their C type."""
        raise self._lacks("compile", "be emitted as C")

    def globl(self, prim_type: str) -> str:
        """File-level C, emitted once for each C type with which the extern is called."""
        return ""

    def interpret(self, args: Sequence[Any]) -> Any:
        """The result on Python numbers. The interpreter rounds it to the call's type."""
        raise self._lacks("interpret", "be interpreted")

    def _lacks(self, method: str, purpose: str) -> UnsupportedError:
        return UnsupportedError(
            f"extern `{self.name()}` cannot {purpose}",
            hint=f"define `{method}` in {type(self).__name__}",
        )
