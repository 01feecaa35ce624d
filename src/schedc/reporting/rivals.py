"""The arrays that a race runs on, how a rival is called, and whether it agrees with the kernel."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np

from schedc.errors import NotEquivalentError, SchedcTypeError
from schedc.handles.procedure import Procedure
from schedc.runtime import arrays, foreign
from schedc.runtime.arrays import Array, bits_of
from schedc.runtime.kernel import Kernel

_POSITIONAL = inspect.Parameter.POSITIONAL_ONLY


class Field:
    """Arguments by name. Its `arrays` are those of them that have memory, as NumPy's."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = dict(values)
        seen = {name: foreign.as_array(value, f"`{name}`") for name, value in values.items()}
        self.arrays = {name: array for name, array in seen.items() if array is not None}

    def copy(self) -> Field:
        """Each array keeps its kind, its strides and its place in a page: speed depends on them."""
        values = dict(self.values)
        for name, array in self.arrays.items():
            values[name] = arrays.placed(*arrays.placement(array)) if array.size else array
            if foreign.is_tensor(self.values[name]):
                signed = values[name].view(f"i{array.itemsize}")
                values[name] = sys.modules["torch"].from_numpy(signed).view(self.values[name].dtype)
        return Field(values)

    def restorer(self, saved: Mapping[str, Array]) -> Callable[[], None]:
        """What gives those arrays these contents again."""
        named = [name for name in saved if self.arrays[name].flags.writeable]
        pairs = [(bits_of(self.arrays[name]), bits_of(saved[name])) for name in named]

        def restore() -> None:
            for array, contents in pairs:
                array[...] = contents

        return restore

    def contents(self, names: Iterable[str]) -> dict[str, Array]:
        return {name: self.arrays[name].copy() for name in names if name in self.arrays}


def differing(these: Mapping[str, Array], those: Mapping[str, Array]) -> list[str]:
    return [
        name for name in these if not np.array_equal(bits_of(these[name]), bits_of(those[name]))
    ]


def arguments_for(
    name: str, rival: Callable[..., Any], values: Mapping[str, Any], read: Sequence[str]
) -> tuple[list[Any], dict[str, Any]]:
    """The inputs that a rival names. If its names are its own, it gets them in order.

    `read` are the arguments that the kernel only reads, which go first.
    """
    if not callable(rival):
        raise SchedcTypeError(f"the rival `{name}` must be callable, not a {type(rival).__name__}")
    if isinstance(rival, Procedure | Kernel):
        return [], dict(values)
    try:
        parameters = inspect.signature(rival).parameters
    except ValueError:  # a built-in function
        return ([] if isinstance(rival, partial) else [values[key] for key in read]), {}
    kinds = {p.kind for p in parameters.values()}
    named = [p for p in parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    needed = [p.name for p in named if p.default is p.empty]
    if not needed and isinstance(rival, partial):
        return [], {}
    if all(key in values and parameters[key].kind is not _POSITIONAL for key in needed):
        if inspect.Parameter.VAR_KEYWORD in kinds:
            return [], dict(values)
        if needed or inspect.Parameter.VAR_POSITIONAL not in kinds:
            return [], {p.name: values[p.name] for p in named if p.name in values}
    order = [*read, *(key for key in values if key not in read and type(values[key]) is not int)]
    if len(needed) > len(order):
        raise SchedcTypeError(
            f"the rival `{name}` takes ({', '.join(needed)}), "
            f"but the inputs are ({', '.join(values)})"
        )
    return [values[key] for key in order[: len(needed) or len(read)]], {}


def results_by_name(returned: Any, names: Sequence[str]) -> dict[str, Any]:
    """What a call returned, if that is one value for each name."""
    if isinstance(returned, Mapping):
        return {name: returned[name] for name in names if name in returned}
    values = returned if isinstance(returned, tuple) else () if returned is None else (returned,)
    return dict(zip(names, values)) if len(values) == len(names) else {}


def require_agreement(
    rival: str, found: Mapping[str, Any], expected: Mapping[str, Array], tolerance: float | None
) -> None:
    for name, ours in expected.items():
        value = found[name].detach() if foreign.is_tensor(found.get(name)) else found.get(name)
        array = foreign.as_array(value, f"the result of `{rival}`")
        theirs = np.asarray(value) if array is None else array
        if value is None or theirs.size != ours.size:
            problem = "no value" if value is None else f"shape {theirs.shape}, not {ours.shape},"
            raise NotEquivalentError(
                f"the rival `{rival}` gives {problem} for `{name}`",
                hint=f"it must return ({', '.join(expected)}), or write to them",
            )
        wrong = ~_close(ours, theirs := theirs.reshape(ours.shape), tolerance)
        if wrong.any():
            at = tuple(np.argwhere(wrong)[0].tolist())
            raise NotEquivalentError(
                f"the rival `{rival}` disagrees with the kernel in {wrong.sum():,} of the "
                f"{wrong.size:,} elements of `{name}`: at {list(at)} it gives {theirs[at]}, "
                f"and the kernel {ours[at]}",
                hint="if that is only rounding, pass a larger `tolerance`",
            )


def _close(ours: Array, theirs: Array, tolerance: float | None) -> Array:
    """An error is measured against the element and the mean one, since a sum may cancel."""
    if tolerance is None and ours.dtype.kind in "iu":
        return np.asarray(ours == theirs)
    if tolerance is None:
        inexact = [a.dtype for a in (ours, theirs) if a.dtype.kind not in "iubO"]
        tolerance = max(float(ml_dtypes.finfo(dtype).eps) for dtype in inexact) ** 0.5
    with np.errstate(all="ignore"):
        a, b = ours.astype(np.float64), theirs.astype(np.float64)
        typical = np.abs(a[np.isfinite(a)]).sum() / max(a.size, 1)
        return np.asarray(np.isclose(b, a, tolerance, tolerance * typical, equal_nan=True))
