"""The table of math functions. A row here and a sequence of its name make a new built-in."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from schedc.ir import reals
from schedc.ir.scalars import FloatFormat

Domain = Callable[[FloatFormat], tuple[float, float]]


class MathFunction(NamedTuple):
    """A function on floats, whose C is the sequence of its name.

    One that has a `domain` is within `ULPS` on every input, and has an `approx=True` form that is
    within `APPROX_ULPS` where its first operand lies in the domain. One that has none is exact.
    """

    name: str
    python: Callable[..., float]  # in double precision, with IEEE 754's special values
    domain: Domain | None = None
    arity: int = 1

    @property
    def forms(self) -> tuple[str, ...]:
        """The names of its operators."""
        return (self.name, f"approx_{self.name}") if self.domain else (self.name,)


ULPS, APPROX_ULPS = 2, 4


def _finite(form: FloatFormat) -> tuple[float, float]:
    return -form.greatest, form.greatest


def _positive_normal(form: FloatFormat) -> tuple[float, float]:
    return 2.0 ** (1 - form.bias), form.greatest


def _above_minus_one(form: FloatFormat) -> tuple[float, float]:
    return -1 + 0.5 ** (form.fraction_bits + 1), form.greatest


def _exponents(form: FloatFormat) -> tuple[float, float]:
    return 1 - form.bias, form.bias


def _natural_exponents(form: FloatFormat) -> tuple[float, float]:
    return (1 - form.bias) * math.log(2), form.bias * math.log(2)


def moderate_angles(form: FloatFormat) -> tuple[float, float]:
    """Those from which three floats' worth of pi take whole quarter turns exactly enough."""
    limit = 2.0 ** (17 if form.fraction_bits < 52 else 26)
    return -limit, limit


_TABLE = (
    MathFunction("exp2", reals.exp2, _exponents),
    MathFunction("exp", reals.exp, _natural_exponents),
    MathFunction("expm1", reals.expm1, _finite),
    MathFunction("log2", reals.log2, _positive_normal),
    MathFunction("log", reals.log, _positive_normal),
    MathFunction("log1p", reals.log1p, _above_minus_one),
    MathFunction("pow", reals.power, _positive_normal, arity=2),
    MathFunction("rsqrt", reals.rsqrt, _positive_normal),
    MathFunction("sin", reals.sin, moderate_angles),
    MathFunction("cos", reals.cos, moderate_angles),
    MathFunction("tanh", math.tanh, _finite),
    MathFunction("erf", math.erf, _finite),
    MathFunction("floor", reals.whole(math.floor)),
    MathFunction("ceil", reals.whole(math.ceil)),
    MathFunction("trunc", reals.whole(math.trunc)),
    MathFunction("round", reals.whole(round)),
)

MATH_FUNCTIONS = {function.name: function for function in _TABLE}
