"""Calling a launcher on arrays that are on a GPU. Nothing waits for the kernels."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from schedc.backend.gpu.launcher import is_read_by_host
from schedc.errors import SchedcTypeError, SchedcValueError, ToolchainError
from schedc.ir.node import Sym
from schedc.ir.nodes import Param, Proc, Read
from schedc.ir.traverse import walk_expr
from schedc.runtime import arrays
from schedc.runtime.arrays import Array
from schedc.runtime.conditions import Arguments
from schedc.runtime.device_arrays import DeviceArray, device_array
from schedc.runtime.program import Program
from schedc.runtime.signature import Signature


class _DeviceSignature(Signature):
    """The usual checks, on outlines, and on copies of the arrays that extents and asserts read."""

    def __init__(self, proc: Proc, fetch: Callable[[Arguments, Sym], Array]) -> None:
        super().__init__(proc)
        self.fetch = fetch
        self.on_device = [p for p in self.buffers if not is_read_by_host(proc, p)]
        tested = [*self.asserts, *(extent for p in self.buffers for extent in p.shape)]
        self.read = {part.name for e in tested for part in walk_expr(e) if isinstance(part, Read)}

    def _take(self, call: Arguments, given: Any) -> None:
        given = dict(given)
        for p in self.buffers:
            found = device_array(given[p.name], f"`{p.name}`")
            self._check_place(p, found, given[p.name])
            if found is not None:
                given[p.name], call.streams[p.name] = found
        super()._take(call, given)
        # Indices keep the kernel in bounds, so they are worth a copy and a wait.
        call.fetched = {name: self.fetch(call, name) for name in call.streams if name in self.read}

    def _check_place(self, p: Param, found: DeviceArray | None, value: object) -> None:
        if found is None and p in self.on_device:
            raise SchedcTypeError(
                f"`{p.name}` must be an array on the GPU, not a {type(value).__name__} on the host",
                at=p,
                hint="a call never copies: pass `tensor.cuda()` or `cupy.asarray(...)`",
            )
        if found is not None and p not in self.on_device:
            raise SchedcTypeError(
                f"`{p.name}` is a scalar that the host reads, but it is on the GPU",
                at=p,
                hint=f"pass a number, or declare it `{p.type}[1]`",
            )


class DeviceFunction:
    def __init__(self, program: Program, support: str, link_flags: Sequence[str]) -> None:
        self._name = program.proc.name
        self._signature = _DeviceSignature(program.proc, self._fetch)
        source = f"{program.unit.source}\n{support}"
        path = program.build({"kernel": source}, link_flags, ".so")
        try:
            self._library = ctypes.CDLL(str(path))
        except OSError as error:
            raise ToolchainError(f"{program.description} did not load: {error}") from None
        self._library.schedc_error_text.restype = ctypes.c_char_p
        self._launch = self._library[program.unit.function]

    def __call__(self, /, *args: Any, **kwargs: Any) -> None:
        call = self._signature.bind(args, kwargs)
        values = [_c_argument(call, p) for p in self._signature.params]
        with self._selected(call) as stream:
            self._check(self._launch(stream, *values), "could not be launched")

    @contextmanager
    def _selected(self, call: Arguments) -> Iterator[ctypes.c_void_p]:
        """Make the arrays' device the current one, and give their stream."""
        stream, device = ctypes.c_void_p(self._stream(call)), self._device(call)
        previous = None if device is None else self._library.schedc_swap_device(device)
        try:
            yield stream
        finally:
            if previous != device:
                self._library.schedc_swap_device(previous)

    def _stream(self, call: Arguments) -> int:
        streams = {name: stream for name, stream in call.streams.items() if stream is not None}
        hint = "make one stream current in both libraries"
        return self._common(streams, "stream", hint) or 0

    def _device(self, call: Arguments) -> int | None:
        placed = [name for name in call.streams if call.arrays[name].size]
        addresses = {name: arrays.address(call.arrays[name]) for name in placed}
        device_of = self._library.schedc_device_of
        devices = {name: device_of(ctypes.c_void_p(at)) for name, at in addresses.items()}
        for name in (name for name, device in devices.items() if device < 0):
            raise SchedcValueError(f"{self._name}: `{name}` is in no memory that a GPU has")
        return self._common(devices, "device", "move one of them")

    def _common(self, values: dict[Sym, int], what: str, hint: str) -> int | None:
        owners = {value: name for name, value in values.items()}
        if len(owners) > 1:
            places = " and ".join(f"`{name}` is on {what} {v}" for v, name in owners.items())
            raise SchedcValueError(f"{self._name}: {places}", hint=hint)
        return next(iter(owners), None)

    def _fetch(self, call: Arguments, name: Sym) -> Array:
        """A copy on the host, with the same strides."""
        outline = call.arrays[name]
        if not outline.size:
            return outline
        before, span = arrays.reach(outline.shape, arrays.element_strides(outline))
        start, size = arrays.address(outline) - before * outline.itemsize, span * outline.itemsize
        block = np.empty(size, np.uint8)
        places = map(ctypes.c_void_p, (arrays.address(block), start))
        with self._selected(call) as stream:
            status = self._library.schedc_fetch(*places, ctypes.c_size_t(size), stream)
        self._check(status, "could not read the indices that it must check")
        offset = before * outline.itemsize
        return np.ndarray(outline.shape, outline.dtype, block.data, offset, outline.strides)

    def _check(self, status: int, failure: str) -> None:
        if status:
            text = self._library.schedc_error_text(status).decode(errors="replace")
            raise ToolchainError(f"`{self._name}` {failure}: {text} (error {status})")


def _c_argument(call: Arguments, p: Param) -> object:
    if p.type.is_control:
        return ctypes.c_int64(call.controls[p.name])
    address = ctypes.c_void_p(arrays.address(call.arrays[p.name]))
    if p.is_window:
        return _window_type(len(p.shape))(address, tuple(call.strides[p.name]))
    return address


@cache
def _window_type(rank: int) -> type[ctypes.Structure]:
    class Window(ctypes.Structure):
        _fields_ = (("data", ctypes.c_void_p), ("strides", ctypes.c_int64 * rank))

    return Window
