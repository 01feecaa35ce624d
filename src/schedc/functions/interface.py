"""Which of a procedure's parameters a function takes, and which it returns."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from schedc.errors import SchedcTypeError, SchedcValueError
from schedc.ir.node import Sym
from schedc.ir.nodes import Param, Proc, Var
from schedc.ir.scalars import LEAST_SIZES
from schedc.runtime.signature import Signature, by_name, usage


class Interface:
    """It holds parameters by name, so it serves a procedure in each of its element types.

    arguments: what a call passes, in order. Last come the sizes that no shape determines.
    outputs: what it returns.
    updated: the arguments that it writes in place.
    batched: the arrays whose first extent is the batch.
    """

    def __init__(self, proc: Proc, outputs: str | Sequence[str], batch: str | None) -> None:
        self.name, self.batch = proc.name, batch
        self.outputs = _output_names(proc, outputs)
        passed = [p for p in proc.params if p.name.text not in self.outputs]
        taken = [p for p in passed if p.type not in LEAST_SIZES]
        self.arguments = [p.name.text for p in taken + _open_sizes(proc, passed)]
        self.updated = [p.name.text for p in taken if p.name in Signature.of(proc).written]
        self.batched = [p.name.text for p in proc.params if _leading_size(p) == (batch or "?")]
        if batch is not None and set(self.batched) <= set(self.outputs):
            _parameter(proc, batch, "batch")
            raise SchedcValueError(
                f"`batch` must name the first extent of an input, and `{batch}` is none's",
                at=proc,
                hint=f"as in `x: f32[{batch}, n]`",
            )

    def signature(self) -> inspect.Signature:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([inspect.Parameter(name, kind) for name in self.arguments])

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        if returned := [name for name in kwargs if name in self.outputs]:
            raise SchedcTypeError(
                f"`{returned[0]}` is an output, which the call allocates and returns",
                hint=usage(self.arguments),
            )
        given = by_name(self.arguments, args, kwargs)
        if missing := [f"`{name}`" for name in self.arguments if name not in given]:
            message = f"the call lacks {', '.join(missing)}"
            raise SchedcTypeError(message, hint=usage(self.arguments))
        return given

    def typed_arrays(self, proc: Proc) -> list[Param]:
        """The arguments whose element types choose a kernel. A number suits any type."""
        arrays = [p for p in proc.params if p.shape or p.name.text in self.updated]
        return [p for p in arrays if p.name.text in self.arguments]


def _leading_size(p: Param) -> str | None:
    first = p.shape[0] if p.shape else None
    return first.name.text if isinstance(first, Var) and first.type in LEAST_SIZES else None


def _parameter(proc: Proc, name: object, option: str) -> Param:
    if not isinstance(name, str):
        raise SchedcTypeError(f"`{option}` names parameters by strings, not by {name!r}")
    params = {p.name.text: p for p in proc.params}
    if name not in params:
        raise SchedcValueError(
            f"`{option}` names `{name}`, which is no parameter of `{proc.name}`",
            hint=f"it has {', '.join(params)}",
        )
    return params[name]


def _output_names(proc: Proc, outputs: str | Sequence[str]) -> list[str]:
    names = list(outputs) if isinstance(outputs, list | tuple) else [outputs]
    params = [_parameter(proc, name, "outputs") for name in names]
    for p in params:
        if p.name not in Signature.of(proc).written:
            raise SchedcValueError(f"`{p.name}` is never written, so it is no output", at=p)
        if names.count(p.name.text) > 1:
            raise SchedcValueError(f"`outputs` names `{p.name}` twice")
    return [p.name.text for p in params]


def _open_sizes(proc: Proc, passed: Sequence[Param]) -> list[Param]:
    """The sizes that a call must give, for the shapes of these parameters to fix the rest."""
    rules = Signature(proc, passed, ()).size_rules()
    sizes = [p for p in passed if p.type in LEAST_SIZES]
    known: set[Sym] = {p.name for p in passed if p.type not in LEAST_SIZES}
    chosen = []
    while unknown := [p for p in sizes if p.name not in known]:
        found = {rule.size.name for rule in rules if known.issuperset(rule.needs)} - known
        if not found:
            ruleless = [p for p in unknown if all(rule.size is not p for rule in rules)]
            chosen.append((ruleless or unknown)[-1])
        known |= found or {chosen[-1].name}
    return [p for p in sizes if p in chosen]
