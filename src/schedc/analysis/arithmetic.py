"""What the control operators mean, as affine terms and formulas."""

from __future__ import annotations

from collections.abc import Callable

from schedc.arith.terms import ZERO, Affine, Formula, at_most, choice, equal, less
from schedc.errors import SchedcTypeError
from schedc.ir.nodes import Op
from schedc.ir.printing import expr_text

COMPARISONS: dict[str, Callable[[Affine, Affine], Formula]] = {
    "<": less,
    "<=": at_most,
    ">": lambda a, b: less(b, a),
    ">=": lambda a, b: at_most(b, a),
    "==": equal,
}


def arithmetic(e: Op, a: Affine, b: Affine = ZERO) -> Affine:
    match e.op:
        case "+":
            return a.plus(b)
        case "-":
            return a.plus(b, -1)
        case "neg":
            return -a
        case "*" if not (a.terms and b.terms):
            return a * b.constant if a.terms else b * a.constant
        case "/" | "%" if not b.terms and b.constant > 0:
            return a // b.constant if e.op == "/" else a % b.constant
        case "max":
            return choice(less(a, b), b, a)
        case "min":
            return choice(less(b, a), b, a)
    raise SchedcTypeError(
        f"`{expr_text(e)}` is not affine",
        at=e,
        hint="one side of `*` must be a constant, and a divisor a positive constant",
    )
