"""A function's call, in Python: its definition, and the source of its messages.

The C in fast_function.c makes the common valid calls by itself, and hands all others to this.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from schedc.errors import SchedcMemoryError, SchedcValueError
from schedc.functions.interface import Interface
from schedc.ir.node import Sym
from schedc.ir.nodes import Aligned, Const, Expr, Param, Proc, Stride
from schedc.ir.traverse import walk_expr
from schedc.runtime import arrays, foreign
from schedc.runtime.arrays import Array
from schedc.runtime.conditions import Arguments
from schedc.runtime.signature import Signature


def arrays_among(given: Mapping[str, Any], proc: Proc) -> dict[str, Array]:
    """Those of the data arguments that are arrays of any kind, as NumPy's."""
    found = {}
    for p in (p for p in proc.params if p.type.is_data and p.name.text in given):
        value = given[p.name.text]
        foreign.require_no_tangent(value, f"`{p.name}`")
        if p.shape and isinstance(value, np.generic) and p.name not in Signature.of(proc).written:
            value = np.asarray(value)  # a batch with no leading dimensions
        if (array := foreign.as_array(value, f"`{p.name}`")) is not None:
            found[p.name.text] = array
    return found


class Call:
    """One call of a function, with its inputs checked. `proc` has the call's element types."""

    def __init__(
        self, interface: Interface, proc: Proc, given: Mapping[str, Any], found: Mapping[str, Array]
    ) -> None:
        self.interface, self.given, self.signature = interface, given, Signature.of(proc)
        self.params = {p.name.text: p for p in proc.params}
        self.owned = dict(found)  # the caller's memory
        self.outputs: list[Any] = []
        self.leading = self._leading_shape()
        self._require_separate_updates()
        self.passed = {**given, **{name: self._fitted(name) for name in found}}
        outputs = {self.params[name].name for name in interface.outputs}
        inputs = [p for p in proc.params if p.name not in outputs]
        asserts = [e for e in self.signature.asserts if not _layouts_in(e)]
        self.inputs = Signature(proc, inputs, asserts).bind((), self.passed)

    def arguments(self, zeroed: Collection[str]) -> Arguments:
        """Allocate the outputs, and give all that the kernel takes."""
        for name in self.interface.outputs:
            self.outputs.append(self._allocate(name))
            if name in zeroed:
                arrays.bits_of(self.owned[name])[...] = 0
            self.passed[name] = self._fitted(name)
        for p in self.signature.buffers:
            if not self._meets_layout_asserts(p):
                self.passed[p.name.text] = self._relaid(p, self.passed[p.name.text])
        return self.signature.bind((), self.passed)

    def result(self) -> Any:
        """After the kernel has run: bring back what it wrote to copies, and give the outputs."""
        for name in self.interface.updated + self.interface.outputs:
            owned, passed = self.owned[name], self.passed[name]
            if not np.may_share_memory(owned, passed):
                arrays.bits_of(owned)[...] = arrays.bits_of(passed).reshape(owned.shape)
            foreign.note_write(self.given.get(name))
        return tuple(self.outputs) if self.outputs[1:] else next(iter(self.outputs), None)

    def _leading_shape(self) -> tuple[int, ...]:
        first: dict[tuple[int, ...], str] = {}
        for name in (name for name in self.interface.batched if name in self.owned):
            p, shape = self.params[name], self.owned[name].shape
            if (count := len(shape) - len(p.shape) + 1) < 0:
                message = f"`{name}` must have rank {len(p.shape) - 1} or more"
                raise SchedcValueError(f"{message}, but its shape is {shape}", at=p)
            first.setdefault(shape[:count], name)
            if len(first) > 1:
                wanted, other = next(iter(first.items()))
                raise SchedcValueError(
                    f"`{name}` must have the leading dimensions of `{other}`, {wanted}, "
                    f"but its shape is {shape}",
                    at=p,
                )
        return next(iter(first), ())

    def _require_separate_updates(self) -> None:
        """Copies would hide an overlap from the kernel's own checks."""
        updated = [name for name in self.interface.updated if name in self.owned]
        for a, b in combinations(updated, 2):
            if arrays.may_overlap(self.owned[a], self.owned[b]):
                raise SchedcValueError(f"`{a}` and `{b}` overlap in memory, and both are written")
        for name in updated:
            if not self.owned[name].flags.writeable or arrays.may_overlap_itself(self.owned[name]):
                raise SchedcValueError(
                    f"`{name}` is written, but it is read-only or its elements overlap",
                    at=self.params[name],
                    hint="pass a copy, or name it in `outputs`",
                )

    def _fitted(self, name: str) -> Array:
        """The array with its batch folded, and copied if the parameter cannot have its strides."""
        p, array = self.params[name], self.owned[name]
        if name in self.interface.batched:
            array = array.reshape(math.prod(self.leading), *array.shape[len(self.leading) :])
        fits = array.flags.aligned and (p.is_window or array.flags.c_contiguous)
        return array if fits else array.copy()

    def _allocate(self, name: str) -> Any:
        p = self.params[name]
        shape, dtype = [*map(self.inputs.value, p.shape)], arrays.dtype_of(p.type.concrete)
        if name in self.interface.batched:
            shape[:1] = self.leading
        try:
            if not any(foreign.is_tensor(self.given[other]) for other in self.given):
                self.owned[name] = np.empty(shape, dtype)
                return self.owned[name]
            tensor = sys.modules["torch"].empty(
                shape, dtype=foreign.torch_dtype(dtype), device="cpu"
            )
        except (MemoryError, ValueError, RuntimeError, TypeError) as error:
            message = f"the output `{name}`, of shape {tuple(shape)}, cannot be allocated: {error}"
            raise SchedcMemoryError(message, at=p) from None
        self.owned[name] = foreign.tensor_memory(tensor, f"`{name}`")
        return tensor

    def _meets_layout_asserts(self, p: Param) -> bool:
        array = self.passed[p.name.text]
        if not p.shape or not array.size:
            return True
        call = Arguments(self.inputs.controls, {**self.inputs.arrays, p.name: array})
        call.strides[p.name] = arrays.element_strides(array)
        conditions = [e for e in self.signature.asserts if p.name in _layouts_in(e)]
        # One that relates two layouts is met, if by anything, by two dense arrays.
        return all(
            call.value(e) if len(_layouts_in(e)) == 1 else array.flags.c_contiguous
            for e in conditions
        )

    def _relaid(self, p: Param, array: Array) -> Array:
        """A dense copy, with the alignment and the dimension of stride 1 that asserts ask for."""
        parts = [part for e in self.signature.asserts for part in walk_expr(e)]
        boundary = max([64, *(e.boundary for e in parts if isinstance(e, Aligned))])
        inner = array.ndim - 1
        for stride, wanted in self.signature.stride_demands:
            if stride.name is p.name and isinstance(wanted, Const) and wanted.value == 1:
                inner = stride.dim
        moved = np.moveaxis(array, inner, -1)
        room = np.empty(array.nbytes + boundary, np.uint8)
        room = room[-arrays.address(room) % boundary :][: array.nbytes]
        copy = room.view(array.dtype).reshape(moved.shape)
        arrays.bits_of(copy)[...] = arrays.bits_of(moved)
        return np.moveaxis(copy, -1, inner)


def _layouts_in(condition: Expr) -> set[Sym]:
    """The buffers whose strides or alignment it is about."""
    return {e.name for e in walk_expr(condition) if isinstance(e, Stride | Aligned)}
