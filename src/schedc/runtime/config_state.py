"""The values of config fields, as a caller passes them in and reads them back."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

from schedc.errors import SchedcTypeError, SchedcValueError, entry_point
from schedc.ir.config import Config, ConfigField
from schedc.ir.node import Number
from schedc.ir.numbers import convert
from schedc.ir.scalars import LEAST_SIZES, Scalar


@entry_point
class ConfigState(MutableMapping[ConfigField, Number]):
    """Config fields and their values, keyed by `(config, "field")`.

    Pass one before a call's arguments. The call starts from its values, and leaves there the
    values that the procedure wrote.
    """

    def __init__(self, values: Mapping[ConfigField, Number] | None = None) -> None:
        self._values: dict[ConfigField, Number] = {}
        self.update(values or {})

    def __setitem__(self, key: ConfigField, value: Number) -> None:
        match key:
            case (Config() as config, str(field)):
                kind = config.lookup_type(field)
                kind = Scalar.INDEX if kind.is_index else kind  # a size field may be zero
                self._values[key] = checked_number(value, kind, f"`{field_text(key)}`")
            case _:
                raise SchedcTypeError(
                    f"{key!r} does not name a config field",
                    hint='write `state[Cfg, "field"] = value`',
                )

    def __getitem__(self, key: ConfigField) -> Number:
        return self._values[key]

    def __delitem__(self, key: ConfigField) -> None:
        del self._values[key]

    def __iter__(self) -> Iterator[ConfigField]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        fields = ", ".join(f"{field_text(key)}={value}" for key, value in self.items())
        return f"ConfigState({fields})"


def field_text(key: ConfigField) -> str:
    return f"{key[0].name()}.{key[1]}"


def checked_number(value: Any, kind: Scalar, what: str) -> Number:
    """A Python or NumPy number as a value of type `kind`. Only floats are ever rounded."""
    if type(value) not in (int, float, bool) and getattr(value, "shape", None) == ():
        require_no_mask(value, what)
        value = value.item()
    if kind is Scalar.BOOL:
        if isinstance(value, int) and value in (0, 1):
            return bool(value)
        raise SchedcTypeError(f"{what} must be True or False, not {_shown(value)}")
    is_integer = hasattr(value, "__index__") and not hasattr(value, "__len__")
    wants_integer = kind.is_integer or kind.is_control
    fits = is_integer or (isinstance(value, float) and not wants_integer)
    if isinstance(value, bool) or not fits:
        wanted = "an integer" if wants_integer else "a number"
        raise SchedcTypeError(f"{what} must be {wanted}, not {_shown(value)}")
    number: Number = operator.index(value) if is_integer else value
    if not wants_integer:
        return convert(number, kind)
    least, greatest = kind.limits
    if kind in LEAST_SIZES and number < LEAST_SIZES[kind]:
        raise SchedcValueError(
            f"{what} is {number}, but a {kind} must be at least {LEAST_SIZES[kind]}",
            hint="a size that may be 0 is declared `natural`" if number == 0 else "",
        )
    if not least <= number <= greatest:
        raise SchedcValueError(f"{what} is outside the range of {kind}, {least} to {greatest}")
    return number


def require_no_mask(value: Any, what: str) -> None:
    """A masked element is not data, but a kernel would take it for some."""
    mask = getattr(value, "mask", None)
    hides = mask is not None and hasattr(mask, "tobytes") and b"\1" in mask.tobytes()
    if hides or hasattr(value, "get_mask"):  # the second is PyTorch's
        raise SchedcValueError(
            f"{what} has a mask, which a kernel would ignore",
            hint="fill the masked elements first, as in `x.filled(0)`",
        )


def _shown(value: object) -> str:
    return repr(value) if isinstance(value, int | float | None) else f"a {type(value).__name__}"
