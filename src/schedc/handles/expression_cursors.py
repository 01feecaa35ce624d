"""Cursors to each kind of expression."""

from __future__ import annotations

from schedc.handles.cursors import ExprCursor, ExprListCursor
from schedc.handles.statement_cursors import NameUse
from schedc.ir.config import Config
from schedc.ir.node import Number, Sym
from schedc.ir.nodes import (
    Bitcast,
    Cast,
    Const,
    ExternCall,
    Interval,
    Op,
    Read,
    ReadConfig,
    Stride,
    Var,
    Window,
)
from schedc.ir.operators import OPERATORS
from schedc.ir.paths import Path


class _NamingCursor(ExprCursor, NameUse):
    _node: Var | Read | Window | Stride

    def _use(self) -> tuple[Path, Sym]:
        return self._path, self._node.name


class ReadCursor(_NamingCursor, points_at=(Var, Read)):
    """A variable, a buffer or an element of one."""

    _node: Var | Read

    def idx(self) -> ExprListCursor:
        return self._operands()


class WindowExprCursor(_NamingCursor, points_at=(Window,)):
    """`x[i, 2:6]`."""

    _node: Window

    def idx(self) -> list[ExprCursor | tuple[ExprCursor, ExprCursor]]:
        """For each dimension a point, or the two bounds of a slice."""
        return [(e.lo(), e.hi()) if isinstance(e, RangeCursor) else e for e in self._operands()]


class StrideExprCursor(_NamingCursor, points_at=(Stride,)):
    """`stride(x, 0)`."""

    _node: Stride

    def dim(self) -> int:
        return self._node.dim


class ReadConfigCursor(ExprCursor, points_at=(ReadConfig,)):
    """`Cfg.field`."""

    _node: ReadConfig

    def config(self) -> Config:
        return self._node.config

    def field(self) -> str:
        return self._node.field


class LiteralCursor(ExprCursor, points_at=(Const,)):
    """A number, `True` or `False`."""

    _node: Const

    def value(self) -> Number:
        return self._node.value


class RangeCursor(ExprCursor, points_at=(Interval,)):
    """`seq(lo, hi)`, as an operand of a no-op."""

    _node: Interval

    def lo(self) -> ExprCursor:
        return self._operand(0)

    def hi(self) -> ExprCursor:
        return self._operand(1)


class UnaryMinusCursor(ExprCursor, points_at=("prefix",)):
    """`-e`."""

    _node: Op

    def arg(self) -> ExprCursor:
        return self._operand(0)


class BinaryOpCursor(ExprCursor, points_at=("infix",)):
    """`a + b`, or any other operator between two operands."""

    _node: Op

    def op(self) -> str:
        return self._node.op

    def lhs(self) -> ExprCursor:
        return self._operand(0)

    def rhs(self) -> ExprCursor:
        return self._operand(1)


class ExternFunctionCursor(ExprCursor, points_at=(ExternCall, "call")):
    """A call of an extern, or of a built-in such as `max` or `exp2`."""

    _node: ExternCall | Op

    def name(self) -> str:
        if isinstance(self._node, ExternCall):
            return self._node.function.name()
        return OPERATORS[self._node.op].approximates or self._node.op

    def args(self) -> ExprListCursor:
        return self._operands()

    def is_approx(self) -> bool:
        """Whether it is written with `approx=True`."""
        return isinstance(self._node, Op) and OPERATORS[self._node.op].approximates is not None


class ConditionalCursor(ExternFunctionCursor, points_at=("conditional",)):
    """`a if c else b`. It is also seen as a call named `if`, with those three in that order."""

    def then(self) -> ExprCursor:
        return self._operand(0)

    def cond(self) -> ExprCursor:
        return self._operand(1)

    def otherwise(self) -> ExprCursor:
        return self._operand(2)


class CastCursor(ExprCursor, points_at=(Cast, Bitcast)):
    """`f16(x)` or `bitcast(f16, x)`. `type()` is the type that it gives.

    A control value among data, and data as an index, have one too, even where none is written.
    """

    _node: Cast | Bitcast

    def arg(self) -> ExprCursor:
        return self._operand(0)

    def is_bitcast(self) -> bool:
        return isinstance(self._node, Bitcast)
