"""Conversions and operators on NumPy scalars, by the rules of docs/numbers.md."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from fractions import Fraction

import ml_dtypes
import numpy as np

FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
INTEGERS = {
    f"{sign}i{bits}": getattr(np, f"{sign}int{bits}")
    for bits in (8, 16, 32, 64)
    for sign in ("", "u")
}
STORAGE = {
    "f8e4m3": ml_dtypes.float8_e4m3fn,
    "f8e5m2": ml_dtypes.float8_e5m2,
    "e8m0": ml_dtypes.float8_e8m0fnu,
}
TYPES = FLOATS | INTEGERS | STORAGE
LIMITS = {kind: (int(np.iinfo(kind).min), int(np.iinfo(kind).max)) for kind in INTEGERS.values()}
_FORMATS = {kind: ml_dtypes.finfo(kind) for kind in (FLOATS | STORAGE).values()}


class Undecided(Exception):
    """A branch or an index depends on a value that the rules leave open."""


class Unknown:
    """A value that the rules leave open. What is computed from one is open too."""

    def __bool__(self):
        raise Undecided

    __int__ = __bool__

    def allows(self, value):
        return True


OPEN = Unknown()


@dataclass(frozen=True)
class Near(Unknown):
    """The result of a math function, known to within its bound until it is used."""

    kind: type
    exact: float
    ulps: float

    def allows(self, value):
        value, largest = float(value), float(_FORMATS[self.kind].max)
        if math.isnan(self.exact) or math.isnan(value):
            return math.isnan(self.exact) and math.isnan(value)
        exact, value = (min(max(each, -largest), largest) for each in (self.exact, value))
        return abs(value - exact) <= self.ulps * _ulp(self.kind, exact)


def plain(value):
    """A NumPy scalar as the Python number that equals it."""
    if type(value) in (int, float):
        return value
    return int(value) if type(value) in LIMITS else float(value)


def _ulp(kind, value):
    form = _FORMATS[kind]
    exponent = math.frexp(value)[1] - 1 if value else form.minexp
    return math.ldexp(1, max(exponent, form.minexp) - form.nmant)


def _to_float(kind, value):
    if kind is STORAGE["e8m0"]:
        if not 0 < value < 1.5 * 2.0**127:
            return kind(math.nan)
        power = 2.0 ** (math.frexp(value)[1] - 1)
        return kind(max(power * (1 + (value >= 1.5 * power)), 2.0**-127))
    if abs(value) >= 2**1024 - 2**970:
        return kind(math.inf if value > 0 else -math.inf)
    if value != value or float(direct := kind(float(value))) == value:
        return kind(float(value))
    step = Fraction(_ulp(kind, float(value)))
    nearest = abs(round(Fraction(value) / step)) * step
    size = float(nearest) if nearest <= float(_FORMATS[kind].max) else math.inf
    return kind(size if value > 0 else -size) if kind is not np.float64 else direct


def _to_integer(kind, value):
    least, most = LIMITS[kind]
    if type(value) is int:
        return kind((value - least) % (most - least + 1) + least)
    return kind(0 if value != value else int(min(max(value, least), most)))


@np.errstate(all="ignore")
def converted(kind, value):
    return (_to_integer if kind in LIMITS else _to_float)(kind, plain(value))


def truncated_quotient(a, b):
    return 0 if b == 0 else int(Fraction(a, b))


def _fused(a, b, c):
    kind, (a, b, c) = type(a), map(float, (a, b, c))
    if not (math.isfinite(a) and math.isfinite(b)):
        return kind(a * b + c)
    exact = Fraction(a) * Fraction(b) + Fraction(c) if math.isfinite(c) else c
    return _to_float(kind, exact or (a * b + c if a == 0 or b == 0 else 0.0))


def _floored(function, a, b):
    return converted(type(a), function(np.float64(a), np.float64(b)))


_SHARED = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "neg": operator.neg}
_SHARED |= {"abs": abs, "max": max, "min": min}
_SHARED |= {"maximum": lambda a, b: b if b != b else max(a, b)}
_SHARED |= {"minimum": lambda a, b: b if b != b else min(a, b)}
ROUNDINGS = {"floor": np.floor, "ceil": np.ceil, "trunc": np.trunc, "round": np.rint}
_ON_FLOATS = _SHARED | {"div": operator.truediv, "sqrt": np.sqrt, "fma": _fused}
_ON_FLOATS |= ROUNDINGS | {"mod": lambda a, b: _floored(np.remainder, a, b)}
_ON_FLOATS |= {"floor_div": lambda a, b: _floored(np.floor_divide, a, b)}
_ON_INTEGERS = _SHARED | {
    **dict.fromkeys(ROUNDINGS, int),
    "div": truncated_quotient,
    "floor_div": lambda a, b: b and a // b,
    "mod": lambda a, b: b and a % b,
    "invert": operator.invert,
    "bit_and": operator.and_,
    "bit_or": operator.or_,
    "bit_xor": operator.xor,
    "shift_left": lambda a, b: a << b if 0 <= b < 64 else 0,
    "shift_right": lambda a, b: a >> (b if 0 <= b < 64 else 64),
}
_UNROUNDED = {name: _ON_FLOATS[name] for name in ("add", "sub", "mul", "div")}
_UNROUNDED |= {"fma": lambda a, b, c: a * b + c}

MATH = {"exp2": np.exp2, "exp": np.exp, "log2": np.log2, "tanh": np.tanh}
MATH |= {"log": np.log, "log1p": np.log1p, "expm1": np.expm1, "sin": np.sin, "cos": np.cos}
MATH |= {"rsqrt": lambda x: 1 / np.sqrt(x), "erf": math.erf, "pow": np.power}

EXACT_EXTERNS = {
    "relu": lambda x: x if x > 0 else 0,
    "fmaxf": lambda x, y: y if y > x or x != x else x,
    "boosted": lambda x: x * 4,
}
MATH_EXTERNS = {"expf": np.exp, "sigmoid": lambda x: 1 / (1 + np.exp(-x))}


def _is_in_approximate_range(name, kind, x):
    form = _FORMATS[kind if kind is np.float64 else np.float32]
    if name in ("exp2", "exp"):
        return form.minexp <= x / (1 if name == "exp2" else math.log(2)) <= form.maxexp - 1
    if name in ("sin", "cos"):
        return abs(x) <= 2.0 ** (26 if kind is np.float64 else 17)
    if name in ("tanh", "erf", "expm1", "log1p"):
        return (-1 if name == "log1p" else -math.inf) < x < math.inf
    return float(form.tiny) <= x <= float(form.max)


def _is_subnormal(value):
    return type(value) is np.float32 and 0 < abs(float(value)) < 2.0**-126


@dataclass(frozen=True)
class Arithmetic:
    """The operations. Each flag leaves open the values that one permitted change can reach.

    A math function is always known only to within its bound.

    grouping: a sum or a product that is inexact or not finite, and the extreme of a NaN.
    precision: those, and whatever else is rounded.
    subnormals: an f32 operation with a subnormal operand or result.
    """

    grouping: bool = False
    precision: bool = False
    subnormals: bool = False

    def rounded(self, literal):
        return OPEN if self.precision else literal

    def convert(self, kind, value):
        if type(value) is kind:
            return value
        if isinstance(value, Unknown):
            return OPEN
        result = converted(kind, value)
        is_rounded = self.precision and kind not in LIMITS and plain(result) != plain(value)
        return OPEN if is_rounded else result

    def bitcast(self, kind, value):
        if isinstance(value, Unknown) or value != value:
            return OPEN
        if (self.grouping or self.precision) and type(value) not in LIMITS and value == 0:
            return OPEN
        return np.array(value).view(kind)[()]

    def apply(self, name, *operands):
        if self._hides(*operands):
            return OPEN
        kind = type(operands[0])
        if kind in LIMITS:
            return _to_integer(kind, _ON_INTEGERS[name](*map(int, operands)))
        result = kind(_ON_FLOATS[name](*operands))
        return OPEN if self._hides(result) or self._may_vary(name, result, operands) else result

    def test(self, relation, a, b):
        return OPEN if self._hides(a, b) else getattr(operator, relation)(plain(a), plain(b))

    def select(self, a, b, if_less, otherwise):
        is_less = self.test("lt", a, b)
        return OPEN if is_less is OPEN else if_less if is_less else otherwise

    def function(self, name, *operands, approx=False):
        """A math function or an extern: computed in double precision, and then converted."""
        if self._hides(*operands):
            return OPEN
        kind = type(operands[0])
        if name in EXACT_EXTERNS:
            result = self.convert(kind, EXACT_EXTERNS[name](*map(plain, operands)))
            return OPEN if self._hides(result) else result
        exact = float((MATH | MATH_EXTERNS)[name](*map(np.float64, operands)))
        result = converted(kind, exact)
        if kind in LIMITS:
            return result if exact < 2**20 or exact > 2**65 else OPEN
        if approx and not _is_in_approximate_range(name, kind, float(operands[0])):
            return OPEN
        if self.precision or self._hides(result) or (name == "sigmoid" and exact < 2.0**-126):
            return OPEN
        ulps = 4 if approx or name in MATH_EXTERNS else 2
        return Near(kind, exact, {2: 1, 4: ulps, 8: ulps + 1}[result.itemsize])

    def _hides(self, *values):
        return any(
            isinstance(value, Unknown) or (self.subnormals and _is_subnormal(value))
            for value in values
        )

    def _may_vary(self, name, result, operands):
        if not (self.grouping or self.precision):
            return False
        if name in ("max", "min", "maximum", "minimum"):
            return any(value != value for value in operands)
        if name in ("div", "floor_div") and operands[1] == 0:  # whose sign may have changed
            return True
        if name not in _UNROUNDED or (name == "div" and not self.precision):
            return self.precision and name in ("sqrt", "floor_div", "mod")
        if not all(math.isfinite(value) for value in (result, *operands)):
            return True
        if name == "mul" and result == 0 and max(map(abs, operands)) > 1:
            return True  # without the zero, a product of such factors may overflow
        return _UNROUNDED[name](*(Fraction(float(value)) for value in operands)) != float(result)
