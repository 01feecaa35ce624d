"""A procedure's extents and asserts, evaluated on the arguments of one call."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from schedc.errors import InternalError, SchedcValueError
from schedc.ir.build import conjuncts
from schedc.ir.config import ConfigField
from schedc.ir.node import Number, Sym
from schedc.ir.nodes import Aligned, Const, Expr, ForAll, Op, Read, ReadConfig, Stride, Var
from schedc.ir.operators import evaluator
from schedc.ir.printing import expr_text
from schedc.ir.traverse import walk_expr
from schedc.runtime.arrays import Array, address
from schedc.runtime.config_state import field_text

_ELEMENTWISE: dict[str, Any] = {"max": np.maximum, "min": np.minimum}
_GREATEST = (1 << 63) - 1
_SMALL = 1 << 31  # a product of two such numbers fits in 64 bits


@dataclass(slots=True)
class Arguments:
    """What one call passes. Strides count elements; a data scalar is an array of no dimensions."""

    controls: dict[Sym, Any] = field(default_factory=dict)
    arrays: dict[Sym, Array] = field(default_factory=dict)
    strides: dict[Sym, list[int]] = field(default_factory=dict)
    configs: Mapping[ConfigField, Number] = field(default_factory=dict)
    streams: dict[Sym, int | None] = field(default_factory=dict)  # of the arrays on a GPU
    fetched: dict[Sym, Array] = field(default_factory=dict)  # copies of those that checks read

    def value(self, e: Expr) -> Any:
        """The value of a control expression. Under `all(...)` it is an array of values."""
        match e:
            case Var():
                return self.controls[e.name]
            case Const():
                return e.value
            case Op():
                operands = [self.value(a) for a in e.args]
                function = evaluator(e.op, e.args[0].type)
                if e.type.is_index and np.ndarray in map(type, operands):
                    return _ELEMENTWISE.get(e.op, function)(*map(_safe_to_multiply, operands))
                return function(*operands)
            case Stride():
                return self.strides[e.name][e.dim]
            case Read():
                return self._element(e)
            case ReadConfig():
                return self._config_field(e)
            case Aligned():
                return address(self.arrays[e.name]) % e.boundary == 0
            case ForAll():
                return self._first_failure(e) is None
        raise InternalError(f"`{expr_text(e)}` is not a control expression")

    def why_false(self, e: Expr) -> str:
        """The values that make a condition false, as text."""
        match e:
            case ForAll():
                self.controls[e.name] = self._first_failure(e)
                part = next(c for c in conjuncts((e.body,)) if not self.value(c))
                if isinstance(part, ForAll):
                    return f"{e.name} = {self.controls[e.name]}, {self.why_false(part)}"
                return self.why_false(part)
            case Aligned():
                excess = address(self.arrays[e.name]) % e.boundary
                return f"`{e.name}` starts {excess} bytes past a {e.boundary}-byte boundary"
        leaves = (x for x in walk_expr(e) if isinstance(x, Var | Stride | Read | ReadConfig))
        return ", ".join({f"{expr_text(x)} = {self.value(x)}": None for x in leaves})

    def _first_failure(self, e: ForAll) -> int | None:
        lo, hi = self.value(e.lo), self.value(e.hi)
        if any(isinstance(x, ForAll) for x in walk_expr(e.body)):
            for self.controls[e.name] in range(lo, hi):
                if not self.value(e.body):
                    return int(self.controls[e.name])
        elif lo < hi:
            self.controls[e.name] = np.arange(lo, hi)
            holds = np.asarray(self.value(e.body), bool)
            if not holds.all():
                return int(lo + holds.argmin())
        return None

    def _element(self, e: Read) -> Any:
        array = self.fetched.get(e.name, self.arrays[e.name])
        indices = [np.asarray(self.value(i)) for i in e.idx]
        # An extent is read before the shapes and asserts that keep it in bounds are known to hold.
        if any(i.min() < 0 or i.max() >= extent for i, extent in zip(indices, array.shape)):
            values = ", ".join(filter(None, map(self.why_false, e.idx)))
            raise SchedcValueError(
                f"`{expr_text(e)}` is outside `{e.name}`, whose shape is {array.shape}"
                + (f", since {values}" if values else ""),
                at=e,
            )
        place = tuple(i.astype(np.int64) for i in indices)
        found = array[place]
        found = found.astype(np.int64) if found.max() <= _GREATEST else np.asarray(found, object)
        return found if found.ndim else int(found)

    def _config_field(self, e: ReadConfig) -> Number:
        key = e.config, e.field
        if key not in self.configs:
            raise SchedcValueError(
                f"an assert reads `{field_text(key)}`, which has no value",
                at=e,
                hint=f'pass `ConfigState({{({e.config.name()}, "{e.field}"): value}})` '
                "before the arguments",
            )
        return self.configs[key]


def _safe_to_multiply(values: Any) -> Any:
    """The values, as Python's unbounded integers if 64 bits might not do."""
    values = np.asarray(values)
    return values if values.min() > -_SMALL and values.max() < _SMALL else values.astype(object)
