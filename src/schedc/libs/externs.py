"""The stock externs."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from schedc.authoring.extern import Extern, Extern_Typecheck_Error

__all__ = ["Extern", "expf", "fmaxf", "relu", "select", "sigmoid", "sin", "sqrt"]


class _Stock(Extern):
    """One C expression over named parameters, in which `{f}` is math.h's suffix for the type.

    Each C type gets a static function, so arguments are evaluated once and two files can link.
    """

    is_stock = True

    def __init__(self, name: str, params: str, c_result: str, meaning: Callable[..., Any]) -> None:
        super().__init__(name)
        self._params = params.split()
        self._c_result = c_result
        self._meaning = meaning
        self.picks_argument = "?" in c_result

    def __reduce__(self) -> str:
        return self.name()  # pickled by reference, since externs compare by identity

    def typecheck(self, args: Sequence[Any]) -> Any:
        if len(args) != len(self._params):
            wanted = f"{len(self._params)} argument{'s' * (len(self._params) > 1)}"
            raise Extern_Typecheck_Error(f"`{self.name()}` takes {wanted}, not {len(args)}")
        for position, arg in enumerate(args, 1):
            if not arg.type.is_real_scalar():
                raise Extern_Typecheck_Error(
                    f"argument {position} of `{self.name()}` must be scalar data, not {arg.type}"
                )
        return args[0].type

    def _c_name(self, prim_type: str) -> str:
        return f"schedc_extern_{self.name()}_{prim_type.removesuffix('_t')}"

    def globl(self, prim_type: str) -> str:
        params = ", ".join(f"{prim_type} {param}" for param in self._params)
        result = self._c_result.format(f="f" * (prim_type == "float"))
        computes_on_integers = "int" in prim_type and not self.picks_argument
        return (
            "#include <math.h>\n" * bool(re.search(r"[a-z]\(", result))
            + f"SCHEDC_INLINE {'double' if computes_on_integers else prim_type} "
            + f"{self._c_name(prim_type)}"
            + f"({params}) {{\n    return {result};\n}}"
        )

    def compile(self, args: Sequence[str], prim_type: str) -> str:
        return f"{self._c_name(prim_type)}({', '.join(args)})"

    def interpret(self, args: Sequence[Any]) -> Any:
        return self._meaning(*args)


class _Sqrt(_Stock):
    builtin = "sqrt"


def _exp(x: float) -> float:
    try:
        return math.exp(x)
    except OverflowError:
        return math.inf


sin = _Stock("sin", "x", "sin{f}(x)", lambda x: math.nan if math.isinf(x) else math.sin(x))
expf = _Stock("expf", "x", "exp{f}(x)", _exp)
sigmoid = _Stock("sigmoid", "x", "1 / (1 + exp(-(double)x))", lambda x: 1 / (1 + _exp(-x)))
sqrt = _Sqrt("sqrt", "x", "sqrt{f}(x)", lambda x: math.sqrt(x) if x >= 0 else math.nan)
relu = _Stock("relu", "x", "x > 0 ? x : 0", lambda x: x if x > 0 else 0)
# As C's: a NaN loses to a number. Spelt out so that every target picks the same zero.
fmaxf = _Stock("fmaxf", "x y", "y > x || x != x ? y : x", lambda x, y: y if y > x or x != x else x)
select = _Stock(
    "select", "a b y z", "SCHEDC_TESTED(a < b) ? y : z", lambda a, b, y, z: y if a < b else z
)
