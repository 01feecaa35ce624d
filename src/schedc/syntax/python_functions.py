"""The functions of Python, `math` and NumPy that are no operator here, as those that are."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from functools import reduce

from schedc.errors import LimitError, SchedcTypeError, Span
from schedc.ir import build, literals
from schedc.ir.build import fresh
from schedc.ir.limits import MAX_STATEMENTS
from schedc.ir.nodes import Cast, Const, Expr, Op
from schedc.ir.operators import OPERATORS
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import map_expr, parts_of
from schedc.syntax.affine import control_in, is_division
from schedc.syntax.typecheck import TypeChecker, as_float, negated

MAX_EXPONENT = 64

_SPELLINGS = {
    "math": {"fabs": "abs"},
    "numpy": {"absolute": "abs", "fabs": "abs", "rint": "round", "around": "round", "power": "**"}
    | {f"{u}int{bits}": f"{u}i{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)}
    | {f"float{bits}": f"f{bits}" for bits in (16, 32, 64)}
    | {"max": "numpy.max", "min": "numpy.min", "amax": "numpy.max", "amin": "numpy.min"},
}


def library_name(value: object) -> str | None:
    """What a function or a type of `math` or NumPy is called in a procedure."""
    name = getattr(value, "__name__", None)
    for module, spellings in _SPELLINGS.items():
        if isinstance(name, str) and vars(sys.modules.get(module, math)).get(name) is value:
            return spellings.get(name, name)
    return None


def advice(name: str) -> str:
    """What to write for a function that a procedure does not have."""
    if name in ("len", "shape", "size", "ndim"):
        return "take the length as a `size` argument, as in `def f(n: size, x: f32[n])`"
    if name.removeprefix("numpy.") in ("sum", "prod", "mean", "dot", "max", "min", "any", "fsum"):
        return "write the loop, as in `s = 0.0` and then `for i in range(n): s += x[i]`"
    if name in ("argmax", "argmin"):
        return "write the loop, and in it `if x[i] > best:` with `best = x[i]` and `at = i`"
    if name in ("zeros", "ones", "empty", "full", "array", "zeros_like", "empty_like"):
        return "declare the buffer, as in `t: f32[n]`, and fill it in a loop"
    return "write it out with loops and the built-in functions, or define an `Extern`"


def power(base: Expr, exponent: Expr, span: Span | None) -> Expr:
    """`base ** exponent`."""
    times = _constant(exponent)
    if times is not None and (value := _constant(base)) is not None:
        return _constant_power(value, times, span)
    if times == 0.5:
        return build.op("sqrt", base, span=span)
    is_integer = _is_integer(base)
    is_whole = isinstance(times, int) or (literals.is_whole(times) and not is_integer)
    if times is not None and is_whole and abs(times) <= MAX_EXPONENT:
        return _repeated_product(base, int(times), span)
    if is_integer and _is_integer(exponent):
        raise SchedcTypeError(
            f"between integers, `**` needs a constant exponent of at most {MAX_EXPONENT}",
            at=span,
            hint=f"write `1 << {expr_text(exponent)}` for a power of two, or make the base a float",
        )
    return build.op("pow", base, exponent, span=span)


def _constant(e: Expr) -> int | float | None:
    """The value of literals alone, unless they are divided: `1 / 3` is 0 only beside an integer."""
    return None if any(map(is_division, parts_of([e]))) else literals.exact_value(e)


def _is_integer(e: Expr) -> bool:
    """Of an expression as it is written, before control and data are told apart."""
    if isinstance(e, Op) and not e.type.is_bool:
        keeps_integers = OPERATORS[e.op].on_signed is not None and not is_division(e)
        return keeps_integers and all(map(_is_integer, e.args))
    kind = literals.python_type(e) if e.type.is_literal else e.type
    return kind.is_integer or kind.is_control


def _constant_power(base: int | float, exponent: int | float, span: Span | None) -> Const:
    try:
        value = math.pow(base, exponent)
    except (OverflowError, ValueError):
        raise SchedcTypeError(f"`{base} ** {exponent}` is no finite number", at=span) from None
    if isinstance(base, int) and isinstance(exponent, int) and exponent >= 0:
        return Const(base**exponent, Scalar.INT, span)
    return Const(value, Scalar.LITERAL, span)


def _repeated_product(base: Expr, count: int, span: Span | None) -> Expr:
    if len(parts_of([base])) * abs(count) > MAX_STATEMENTS:
        raise LimitError("this power has too many factors", at=span, hint="name its base first")
    if count < 0:
        product = _repeated_product(base, -count, span)
        return build.op("/", build.literal(1.0), product, span=span)
    factors = [_copy(base) for _ in range(count)] or [Const(1, Scalar.INT, span)]
    return reduce(lambda a, b: build.op("*", a, b, span=span), factors)


def _copy(e: Expr) -> Expr:
    return map_expr(e, fresh)


def _test(types: TypeChecker, op: str, a: Expr, b: Expr) -> Op:
    return Op(op, types.comparison(op, a, b), Scalar.BOOL, a.span)


def _int(types: TypeChecker, x: Expr) -> Expr:
    value = types.data(x)
    if (number := literals.exact_value(value)) is not None and abs(number) < 1 << 63:
        return Cast(Const(int(number), Scalar.INT, x.span), Scalar.LITERAL)
    return control_in(value) or Cast(value, Scalar.INDEX, x.span)


def _float(types: TypeChecker, x: Expr) -> Expr:
    value = types.data(x)
    number = literals.exact_value(value)
    return as_float(value) if number is None else Const(float(number), Scalar.LITERAL, x.span)


_INFINITY = build.literal(math.inf)

LOWERED: dict[str, Callable[..., Expr]] = {
    "int": _int,
    "float": _float,
    "bool": lambda types, x: build.fresh(types.condition(x)),
    "isnan": lambda types, x: negated(_test(types, "==", x, _copy(x))),
    "isinf": lambda types, x: _test(types, "==", build.op("abs", x), _INFINITY),
    "isfinite": lambda types, x: _test(types, "<", build.op("abs", x), _INFINITY),
    "square": lambda types, x: _repeated_product(x, 2, x.span),
    "**": lambda types, x, y: power(x, y, x.span),
    "where": lambda types, test, a, b: build.op("if", a, types.condition(test), b),
    "clip": lambda types, x, lo, hi: build.op("minimum", build.op("maximum", x, lo), hi),
}
"""Each takes the type checker, and then the call's arguments."""
