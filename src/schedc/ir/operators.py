"""The operator table: each operator's spelling, typing and meanings, side by side."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from schedc.ir.scalars import Scalar, common_precision


class Operands(Enum):
    """The data that an operator accepts."""

    NONE = auto()
    ANY = auto()
    INTEGERS = auto()
    FLOATS = auto()


@dataclass(frozen=True, slots=True)
class Operator:
    name: str
    arity: int
    data: Operands
    precedence: int | None = None  # Python's binding strength; None if it is written as a call
    gives_bool: bool = False
    on_control: Callable[..., Any] | None = None  # its meaning on indices and booleans, if any
    approximates: str | None = None  # for `f(x, approx=True)`, the exact `f`

    def result_type(self, types: Sequence[Scalar]) -> Scalar:
        if self.gives_bool:
            return Scalar.BOOL
        return Scalar.INDEX if types[0].is_control else common_precision(types).promoted


COMPARISON_PRECEDENCE = 3
MATH_FUNCTIONS = ("exp2", "exp", "log2", "tanh", "rsqrt")

_TABLE = (
    Operator("or", 2, Operands.NONE, 1, gives_bool=True, on_control=operator.or_),
    Operator("and", 2, Operands.NONE, 2, gives_bool=True, on_control=operator.and_),
    Operator("<", 2, Operands.ANY, 3, gives_bool=True, on_control=operator.lt),
    Operator("<=", 2, Operands.ANY, 3, gives_bool=True, on_control=operator.le),
    Operator(">", 2, Operands.ANY, 3, gives_bool=True, on_control=operator.gt),
    Operator(">=", 2, Operands.ANY, 3, gives_bool=True, on_control=operator.ge),
    Operator("==", 2, Operands.ANY, 3, gives_bool=True, on_control=operator.eq),
    Operator("|", 2, Operands.INTEGERS, 4),
    Operator("^", 2, Operands.INTEGERS, 5),
    Operator("&", 2, Operands.INTEGERS, 6),
    Operator("<<", 2, Operands.INTEGERS, 7),
    Operator(">>", 2, Operands.INTEGERS, 7),
    Operator("+", 2, Operands.ANY, 8, on_control=operator.add),
    Operator("-", 2, Operands.ANY, 8, on_control=operator.sub),
    Operator("*", 2, Operands.ANY, 9, on_control=operator.mul),
    Operator("/", 2, Operands.ANY, 9, on_control=operator.floordiv),
    Operator("%", 2, Operands.NONE, 9, on_control=operator.mod),
    Operator("neg", 1, Operands.ANY, 10, on_control=operator.neg),
    Operator("max", 2, Operands.ANY, on_control=max),
    Operator("min", 2, Operands.ANY, on_control=min),
    Operator("abs", 1, Operands.ANY),
    Operator("sqrt", 1, Operands.FLOATS),
    Operator("fma", 3, Operands.FLOATS),
    *(Operator(name, 1, Operands.FLOATS) for name in MATH_FUNCTIONS),
    *(Operator(f"approx_{name}", 1, Operands.FLOATS, approximates=name) for name in MATH_FUNCTIONS),
)

OPERATORS = {op.name: op for op in _TABLE}
