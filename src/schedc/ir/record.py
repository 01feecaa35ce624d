"""Immutable records that are quick to declare and to make."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(*, eq: bool = True, kw_only: bool = False) -> Callable[[type[T]], type[T]]:
    """A slotted dataclass that is frozen for mypy alone.

    Freezing at run time makes each instance several times slower to make, and a schedule makes
    them by the hundred thousand.
    """

    def declare(kind: Any) -> Any:
        kind.__doc__ = kind.__doc__ or kind.__name__  # or dataclass writes one, slowly
        if "__repr__" not in vars(kind):
            kind.__repr__ = _shown
        return dataclass(slots=True, repr=False, eq=eq, unsafe_hash=eq, kw_only=kw_only)(kind)

    return declare


def _shown(self: Any) -> str:
    values = [repr(getattr(self, f.name)) for f in fields(self) if f.repr]
    return f"{type(self).__name__}({', '.join(values)})"
