"""`function`: procedures that are already scheduled, one for each element type."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from schedc.errors import SchedcTypeError, SchedcValueError, entry_point
from schedc.functions.base import Function, Variant
from schedc.functions.building import build_native, outputs_to_zero, progress
from schedc.functions.interface import Interface
from schedc.handles.procedure import Procedure
from schedc.ir.nodes import Param, Proc
from schedc.ir.printing import expr_text
from schedc.runtime import call_support
from schedc.runtime.arrays import dtype_name
from schedc.runtime.in_process import Loaded
from schedc.runtime.signature import Signature


@entry_point
def function(
    procs: Procedure | Sequence[Procedure],
    *,
    outputs: str | Sequence[str] = (),
    batch: str | None = None,
) -> Function:
    """A callable over one procedure, or over several that differ in their element types.

    It takes the parameters that are neither sizes nor `outputs`, and returns the outputs as the
    kind of array that it was given. `batch` names a size that is the first extent of arrays: any
    number of leading dimensions fold into it.
    """
    listed = list(procs) if isinstance(procs, list | tuple) else [procs]
    if not listed or not all(isinstance(p, Procedure) for p in listed):
        raise SchedcTypeError(
            f"`function` takes a procedure or a list of them, not {procs!r}",
            hint="a Python function needs `@proc`, or `@jit` in place of both",
        )
    return _Listed(listed, outputs, batch)


class _Listed(Function):
    def __init__(
        self, procs: Sequence[Any], outputs: str | Sequence[str], batch: str | None
    ) -> None:
        model = procs[0]._ir
        super().__init__(Interface(model, outputs, batch), model)
        self._procs: dict[Proc, Procedure] = {p._ir: p for p in procs}
        seen: dict[tuple[str, ...], Proc] = {}
        for proc in (p._ir for p in procs):
            _require_same_parameters(model, proc)
            types = tuple(map(_dtype_name, self._interface.typed_arrays(proc)))
            if types in seen:
                raise SchedcValueError(
                    f"`{seen[types].name}` and `{proc.name}` take arrays of the same types, "
                    "so no call could choose between them"
                )
            seen[types] = proc

    def _choose(self, types: Mapping[str, str]) -> Proc:
        candidates, chosen_by = list(self._procs), ""
        for at, param in enumerate(self._interface.typed_arrays(self._model)):
            wanted = {c: _dtype_name(self._interface.typed_arrays(c)[at]) for c in candidates}
            name, options = param.name.text, dict.fromkeys(wanted.values())
            if name in types and types[name] not in options:
                raise SchedcTypeError(
                    f"`{name}` must hold {' or '.join(options)}{chosen_by}, not {types[name]}",
                    at=param,
                    hint="a call never converts an array",
                )
            if name in types and len(options) > 1:
                candidates = [c for c in candidates if wanted[c] == types[name]]
                chosen_by = f" when `{name}` holds {types[name]}"
        return candidates[0]

    def _procedure(self, proc: Proc) -> Procedure:
        return self._procs[proc]

    def _load(self, proc: Proc) -> Variant:
        with progress(f"`{proc.name}`") as stage:
            stage("compiling")
            program, binary = build_native(self._procs[proc])
            kernel = Loaded(program.layout, binary, partial(call_support.build, program.compiler))
            return Variant(kernel, outputs_to_zero(self._procs[proc], self._interface.outputs))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Listed, ([*self._procs.values()], self._interface.outputs, self._interface.batch)


def _dtype_name(p: Param) -> str:
    return dtype_name(p.type.concrete)


def _require_same_parameters(model: Proc, proc: Proc) -> None:
    def outline(of: Proc) -> list[object]:
        written = Signature.of(of).written
        return [
            (p.name.text, p.type.is_data or p.type, [*map(expr_text, p.shape)], p.name in written)
            for p in of.params
        ]

    if outline(model) != outline(proc):
        raise SchedcValueError(
            f"`{model.name}` and `{proc.name}` differ in more than their element types",
            culprits=[(model, ""), (proc, "")],
            hint="give their parameters the same names, order and extents, and write the same ones",
        )
