"""The calls that are timed, packed for another process."""

from __future__ import annotations

import importlib
import io
import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from schedc.errors import SchedcTypeError
from schedc.runtime.arrays import placed, placement
from schedc.runtime.config_state import require_no_mask

Call = Mapping[str, Any]
Inputs = Call | Sequence[Call] | Callable[[], Call | Sequence[Call]]

_UNPICKLABLE = (pickle.PicklingError, AttributeError, TypeError)


def pack_inputs(inputs: Inputs) -> bytes:
    """A function travels in place of its arrays if it can."""
    if callable(inputs):
        with suppress(ImportError, *_UNPICKLABLE):
            packed: bytes = importlib.import_module("cloudpickle").dumps(inputs)
            return packed
        inputs = inputs()
    calls, file = _calls(inputs), io.BytesIO()
    try:
        _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(calls)
    except _UNPICKLABLE as error:
        raise SchedcTypeError(
            f"the inputs cannot be sent to another process: {error}",
            hint="give NumPy arrays, or a function that makes the inputs",
        ) from None
    return file.getvalue()


def unpack_inputs(packed: bytes) -> list[Call]:
    inputs = pickle.loads(packed)
    return _calls(inputs() if callable(inputs) else inputs)


def _calls(inputs: object) -> list[Call]:
    calls: list[Any] = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    if not calls or not all(isinstance(call, Mapping) for call in calls):
        raise SchedcTypeError(
            "`inputs` must be a dict of arguments by name, or a list of such dicts",
            hint='such as {"x": x, "y": y}; sizes that the shapes determine may be left out',
        )
    return [dict(call) for call in calls]


class _Pickler(pickle.Pickler):
    """Keeps each array's strides and alignment, on which speed and asserts both depend."""

    def reducer_override(self, obj: Any) -> Any:
        if not isinstance(obj, np.ndarray) or not obj.size or obj.dtype.hasobject:
            return NotImplemented
        require_no_mask(obj, "an input")
        return placed, placement(obj)
