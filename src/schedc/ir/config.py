"""Configs: named groups of global scalars."""

from __future__ import annotations

from collections.abc import Iterable

from schedc.errors import SchedcValueError, entry_point
from schedc.ir.scalars import Scalar


@entry_point
class Config:
    """Global state, declared with `@config`."""

    # Here, so that a config pickled without them has them too.
    is_per_thread = False
    erases: tuple[type, ...] = ()

    def __init__(self, name: str, fields: Iterable[tuple[str, Scalar]], readwrite: bool) -> None:
        self._name = name
        self._fields = dict(fields)
        self._readwrite = readwrite

    def name(self) -> str:
        return self._name

    def fields(self) -> list[tuple[str, Scalar]]:
        return list(self._fields.items())

    def has_field(self, fname: str) -> bool:
        return fname in self._fields

    def lookup_type(self, fname: str) -> Scalar:
        if fname not in self._fields:
            raise SchedcValueError(
                f"config {self._name} has no field `{fname}`",
                hint=f"its fields are {', '.join(self._fields)}",
            )
        return self._fields[fname]

    def is_allow_rw(self) -> bool:
        """Whether code outside instructions may read and write it."""
        return self._readwrite

    def __repr__(self) -> str:
        return f"<config {self._name}>"


ConfigField = tuple[Config, str]
