"""The functions of leeway.h as IR expressions, and reading their results back."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from schedc.ir.extern import Extern
from schedc.ir.math_functions import MATH_FUNCTIONS
from schedc.ir.nodes import Cast, Const, Expr, ExternCall
from schedc.ir.numbers import FORMATS, decode
from schedc.ir.operators import Operator
from schedc.ir.scalars import Scalar
from schedc.runtime.arrays import Array
from schedc.runtime.program import shipped_source

_LOOSE, _FLAGS, _ANY = 1, 31, 1e300  # as in leeway.h
_MARGIN = 2  # for the terms of second order that the bounds leave out


class _Function(Extern):
    def compile(self, args: Sequence[str], prim_type: str) -> str:
        return f"{self.name()}({', '.join(args)})"

    def globl(self, prim_type: str) -> str:
        return shipped_source("equivalence/leeway.h")


_function = cache(_Function)


def double(operand: Expr | float) -> Expr:
    if isinstance(operand, int | float):
        return Const(float(operand), Scalar.F64)
    return operand if operand.type is Scalar.F64 else Cast(operand, Scalar.F64)


def call(name: str, *operands: Expr | float) -> Expr:
    return ExternCall(_function(f"leeway_{name}"), tuple(map(double, operands)), Scalar.F64)


def format_of(kind: Scalar) -> tuple[float, float, float]:
    """The unit roundoff, the least positive value and the greatest finite one."""
    if kind is Scalar.E8M0:
        return 0.5, 2.0**-127, 2.0**127
    form = FORMATS[kind]
    return 0.5 ** (form.fraction_bits + 1), decode(1, kind), decode(form.overflow - 1, kind)


def domain_of(op: Operator, kind: Scalar) -> tuple[float, float]:
    """The inputs on which a math function keeps to its bound."""
    domain = MATH_FUNCTIONS[op.approximates].domain if op.approximates else None
    form = FORMATS[Scalar.F64 if kind is Scalar.F64 else Scalar.F32]
    return domain(form) if domain else (-math.inf, math.inf)


def tolerance(first: Array, second: Array) -> tuple[Array, Array]:
    """From both procedures' leeways: where the results may differ, and by how much."""
    words = np.stack([first, second]).view(np.uint64)
    bounds = (words & ~np.uint64(_FLAGS)).view(np.float64).sum(axis=0)
    is_loose = np.asarray((words & np.uint64(_LOOSE)).any(axis=0))
    return is_loose, np.where(bounds < _ANY, _MARGIN * bounds, np.inf)
