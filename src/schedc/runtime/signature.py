"""What a procedure demands of a call, checked in Python.

This is the definition of a valid call, and the source of every message. The C in fast_call.c
accepts the common valid calls by itself, and hands all others to this module.
"""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from schedc.analysis.effects import written_buffers
from schedc.errors import SchedcError, SchedcTypeError, SchedcValueError
from schedc.ir.binding import expr_symbols
from schedc.ir.build import conjuncts
from schedc.ir.hints import noop_only_params
from schedc.ir.node import Sym
from schedc.ir.nodes import Expr, Op, Param, Proc, Stride, Var
from schedc.ir.printing import expr_text
from schedc.ir.scalars import Scalar
from schedc.ir.sums import sum_of
from schedc.runtime import arrays
from schedc.runtime.arrays import Array
from schedc.runtime.conditions import Arguments
from schedc.runtime.config_state import ConfigState, checked_number
from schedc.runtime.foreign import as_array, note_write


class SizeRule(NamedTuple):
    """One extent, `slope * size + rest`, from which `size` follows once `needs` are known."""

    size: Param
    buffer: Param
    dim: int
    slope: int
    needs: tuple[Sym, ...]


class Signature:
    """The parameters and asserts of one procedure, or those of them that are named."""

    def __init__(
        self,
        proc: Proc,
        params: Sequence[Param] | None = None,
        asserts: Sequence[Expr] | None = None,
    ) -> None:
        self.name = proc.name
        self.params = proc.params if params is None else params
        self.asserts = tuple(conjuncts(proc.asserts if asserts is None else asserts))
        self.controls = tuple(p for p in self.params if p.type.is_control)
        self.buffers = tuple(p for p in self.params if p.type.is_data)
        self.written = written_buffers(proc)
        self.unused = noop_only_params(proc)
        windows = {p.name for p in self.buffers if p.is_window}
        demands = filter(None, map(_stride_demand, self.asserts))
        self.stride_demands = [demand for demand in demands if demand[0].name in windows]
        self.exclusive_pairs = [
            (a, b)
            for a, b in combinations(self.buffers, 2)
            if a.name in self.written or b.name in self.written
        ]

    @staticmethod
    def of(proc: Proc) -> Signature:
        found: Signature | None = proc.memo.get("signature")
        if found is None:
            found = proc.memo["signature"] = Signature(proc)
        return found

    def size_rules(self) -> list[SizeRule]:
        rules = []
        for buffer in self.buffers:
            for dim, extent in enumerate(buffer.shape):
                symbols = expr_symbols(extent)
                used = [p for p in self.controls if p.name in symbols]
                for size in used:
                    if growth := slope(extent, size.name):
                        needs = tuple(p.name for p in used if p is not size)
                        rules.append(SizeRule(size, buffer, dim, growth, needs))
        return rules

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Arguments:
        """Check a call, and give its arguments with the sizes that it left out."""
        call = Arguments()
        if args and type(args[0]) is ConfigState:
            call.configs, args = args[0], args[1:]
        try:
            given = self._by_name(args, kwargs)
            self._take(call, given)
            if len(call.controls) < len(self.controls):
                self._infer_sizes(call)
            for buffer in self.buffers:
                self._check_shape(call, buffer)
            self._check_overlap(call)
            self._choose_free_strides(call)
            for condition in self.asserts:
                _check_assert(call, condition)
        except SchedcError as error:
            error.operation = self.name
            raise
        for name in self.written & given.keys():
            note_write(given[name])
        return call

    def _by_name(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[Sym, Any]:
        names = [p.name.text for p in self.params]
        named = by_name(names, args, kwargs)
        given = {p.name: named[p.name.text] for p in self.params if p.name.text in named}
        if missing := [f"`{p.name}`" for p in self.buffers if p.name not in given]:
            raise SchedcTypeError(
                f"the call lacks {', '.join(missing)}",
                hint=f"{usage(names)}; "
                "sizes may be left out only where the arrays are given by keyword",
            )
        return given

    def _take(self, call: Arguments, given: Mapping[Sym, Any]) -> None:
        for p in self.params:
            if p.type.is_data:
                call.arrays[p.name] = self._buffer(p, given[p.name])
            elif p.name in given:
                may_be_zero = p.type is Scalar.SIZE and p.name in self.unused
                kind = Scalar.NATURAL if may_be_zero else p.type
                call.controls[p.name] = checked_number(given[p.name], kind, f"`{p.name}`")

    def _buffer(self, p: Param, value: Any) -> Array:
        kind, is_written = p.type.concrete, p.name in self.written
        array = value if type(value) is np.ndarray else as_array(value, f"`{p.name}`")
        if array is None:
            if not p.shape and not is_written:
                return arrays.scalar_array(checked_number(value, kind, f"`{p.name}`"), kind)
            example = "np.asarray(values, {})" if p.shape else "np.zeros((), {})"
            raise SchedcTypeError(
                f"`{p.name}` {'is written, so it ' * is_written}must be an array, "
                f"not a {type(value).__name__}",
                at=p,
                hint=f"pass `{example.format(repr(arrays.dtype_of(kind).name))}`",
            )
        _check_element_type(p, array)
        if not p.shape and array.shape == (1,):
            array = array.reshape(())
        if array.ndim != len(p.shape):
            raise SchedcValueError(
                f"`{p.name}` must have rank {len(p.shape)}, but its shape is {array.shape}",
                at=p,
            )
        _check_layout(p, array, is_written)
        return array

    def _infer_sizes(self, call: Arguments) -> None:
        known, rules = call.controls, self.size_rules()
        while rule := next(
            (r for r in rules if r.size.name not in known and all(n in known for n in r.needs)),
            None,
        ):
            extent = rule.buffer.shape[rule.dim]
            length = call.arrays[rule.buffer.name].shape[rule.dim]
            known[rule.size.name] = 0
            size, remainder = divmod(length - call.value(extent), rule.slope)
            source = f"dimension {rule.dim} of `{rule.buffer.name}`"
            if remainder:
                raise SchedcValueError(
                    f"{source} is {length}, which is not `{expr_text(extent)}` "
                    f"for any `{rule.size.name}`",
                    at=rule.buffer,
                )
            what = f"`{rule.size.name}`, taken from {source},"
            known[rule.size.name] = checked_number(size, rule.size.type, what)
        for p in self.controls:
            if p.name not in known:
                raise SchedcTypeError(
                    f"the call lacks `{p.name}`, and no shape determines it",
                    at=p,
                    hint=f"pass `{p.name}=...`",
                )

    def _check_shape(self, call: Arguments, p: Param) -> None:
        array = call.arrays[p.name]
        shape = tuple([call.value(extent) for extent in p.shape])
        if array.shape != shape:
            sizes = ", ".join(dict.fromkeys(filter(None, map(call.why_false, p.shape))))
            raise SchedcValueError(
                f"`{p.name}` must have shape {shape}, not {array.shape}"
                + (f", since {sizes}" if sizes else ""),
                at=p,
            )
        dense = not p.is_window
        call.strides[p.name] = (
            arrays.dense_strides(shape) if dense else arrays.element_strides(array)
        )

    def _choose_free_strides(self, call: Arguments) -> None:
        """Any stride describes a dimension that is never stepped along."""
        for stride, wanted in self.stride_demands:
            array = call.arrays[stride.name]
            if array.shape[stride.dim] == 1 or not array.size:
                call.strides[stride.name][stride.dim] = call.value(wanted)

    def _check_overlap(self, call: Arguments) -> None:
        for a, b in self.exclusive_pairs:
            if arrays.may_overlap(call.arrays[a.name], call.arrays[b.name]):
                raise SchedcValueError(
                    f"`{a.name}` and `{b.name}` overlap in memory, and "
                    f"`{a.name if a.name in self.written else b.name}` is written",
                    culprits=[(a, ""), (b, "")],
                    hint="pass a copy of the input, or a separate output",
                )


def usage(names: Sequence[str]) -> str:
    return f"its arguments are ({', '.join(names)})"


def by_name(names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of a call, each under its parameter's name. Some may be missing."""
    if len(args) > len(names):
        raise SchedcTypeError(f"got {len(args)} arguments, not {len(names)}", hint=usage(names))
    given = dict(zip(names, args))
    for keyword in kwargs:
        if keyword not in names:
            near = difflib.get_close_matches(keyword, names, 1)
            hint = f"did you mean `{near[0]}`?" if near else usage(names)
            raise SchedcTypeError(f"there is no argument `{keyword}`", hint=hint)
        if keyword in given:
            raise SchedcTypeError(f"`{keyword}` was given twice", hint=usage(names))
    return {**given, **kwargs}


def slope(e: Expr, size: Sym) -> int | None:
    """By how much `e` grows with `size`; None if that is not a constant."""
    terms = {part: c for part, c in sum_of(e).terms.items() if size in expr_symbols(part)}
    return sum(terms.values()) if all(isinstance(part, Var) for part in terms) else None


def _check_element_type(p: Param, array: Array) -> None:
    wanted = arrays.dtype_of(p.type.concrete)
    if array.dtype != wanted:
        order = "" if array.dtype.isnative else " in the wrong byte order"
        raise SchedcTypeError(
            f"`{p.name}` must hold {wanted.name}, not {array.dtype.name}{order}",
            at=p,
            hint=f'a call never converts an array: use `.astype("{wanted.name}")`',
        )


def _check_layout(p: Param, array: Array, is_written: bool) -> None:
    flags = array.flags
    if not flags.aligned:
        problem, hint = "has elements that are not aligned to their size", "pass a copy"
    elif not p.is_window and not flags.c_contiguous:
        problem = f"must be dense and row-major, but its strides are {array.strides} bytes"
        hint = f"pass `np.ascontiguousarray(...)`, or declare a window: `[{p.type}][...]`"
    elif is_written and not flags.writeable:
        problem = "is written, but the array is read-only"
        hint = "pass a writable array; an export from before DLPack 1.0 counts as read-only"
    elif is_written and arrays.may_overlap_itself(array):
        problem, hint = "is written, but its elements overlap one another", "pass a copy"
    else:
        return
    raise SchedcValueError(f"`{p.name}` {problem}", at=p, hint=hint)


def _stride_demand(condition: Expr) -> tuple[Stride, Expr] | None:
    """The two sides of a condition that fixes a stride."""
    match condition:
        case Op(op="==", args=(Stride() as stride, other) | (other, Stride() as stride)):
            return stride, other
    return None


def _check_assert(call: Arguments, condition: Expr) -> None:
    if not call.value(condition):
        values = call.why_false(condition)
        raise SchedcValueError(
            f"the arguments break `assert {expr_text(condition)}`{': ' * bool(values)}{values}",
            at=condition,
        )
