"""Arithmetic on data as a value: `Data`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral, Real

from schedc.errors import SchedcValueError, entry_point
from schedc.handles.indices import Expression, index_node
from schedc.ir import build
from schedc.ir.extern import Extern
from schedc.ir.nodes import Alloc, Cast, Const, Expr, Op, Param, Read, Window
from schedc.ir.operators import OPERATORS
from schedc.ir.scalars import SCALARS_BY_NAME, Scalar
from schedc.ir.traverse import parts_of
from schedc.syntax.affine import control_in
from schedc.syntax.externs import check_extern_call


def _binary(symbol: str, order: int = 1) -> Callable[[Data, object], Data]:
    return lambda a, b: Data.apply(symbol, *(a, b)[::order])


@entry_point
class Data(Expression):
    """An expression that computes a number, as the right side of an assignment does.

    It is made from a number, an `Index`, or a cursor to an expression or a scalar; by Python's
    operators on those; or by `apply`. Nothing is simplified, and operators mean what they do in a
    procedure.
    """

    def __init__(self, value: object) -> None:
        match e := getattr(value, "_node", None):
            case None if isinstance(value, Real) and not isinstance(value, bool):
                self._node = build.literal(
                    int(value) if isinstance(value, Integral) else float(value)
                )
            case Param(shape=()) | Alloc(shape=()) if e.type.is_data:
                self._node = Read(e.name, (), e.type)
            case _ if isinstance(e, Expr) and e.type.is_data and not isinstance(e, Window):
                self._node = e
            case _:
                self._node = _as_data(index_node(value))

    @staticmethod
    def apply(operation: str | Extern, *operands: object) -> Data:
        """An operator such as `">>"` or `"neg"`, a function such as `"min"`, an extern, or a cast
        such as `"i16"`."""
        args = [Data(operand)._node for operand in operands]
        if isinstance(operation, Extern):
            check_extern_call(call := build.extern_call(operation, args))
            return Data._of(call)
        kind, known = SCALARS_BY_NAME.get(str(operation)), OPERATORS.get(str(operation))
        if kind and kind.is_data and len(args) == 1:
            return Data._of(Cast(control_in(args[0]) or args[0], kind))
        if known and known.arity == len(args) and not (known.gives_bool or operation == "if"):
            return Data._of(build.op(operation, *args))
        raise SchedcValueError(f"there is no operation {operation!r} on {len(args)} numbers")

    __add__, __radd__ = _binary("+"), _binary("+", -1)
    __sub__, __rsub__ = _binary("-"), _binary("-", -1)
    __mul__, __rmul__ = _binary("*"), _binary("*", -1)
    __truediv__, __rtruediv__ = _binary("/"), _binary("/", -1)
    __floordiv__, __rfloordiv__ = _binary("//"), _binary("//", -1)
    __mod__, __rmod__ = _binary("%"), _binary("%", -1)
    __and__, __rand__ = _binary("&"), _binary("&", -1)
    __or__, __ror__ = _binary("|"), _binary("|", -1)
    __xor__, __rxor__ = _binary("^"), _binary("^", -1)
    __lshift__, __rlshift__ = _binary("<<"), _binary("<<", -1)
    __rshift__, __rrshift__ = _binary(">>"), _binary(">>", -1)

    def __neg__(self) -> Data:
        return Data.apply("neg", self)


def _as_data(index: Expr) -> Expr:
    """Its arithmetic is then that of the data in it, if it has any."""
    match index:
        case Const(value):
            return build.literal(value)
        case Cast(data):
            return data
        case Read():  # its type is settled when it is used
            return replace(index, type=Scalar.R)
        case Op(name, args) if {Read, Cast} & set(map(type, parts_of(args))):
            return build.op("//" if name == "/" else name, *map(_as_data, args))
    return Cast(index, Scalar.LITERAL)
